// Package config reads and checks the configuration file. Every mistake comes
// back as an [*Error] with the file, the line and the fix.
//
// A file is read in two steps. Binding (yaml.go) fills the structs by their json
// tags, and refuses any setting that it does not know. Then each part's settle
// method fills in its defaults and checks it. So whoever holds a [Config] need
// not check it again, and a pointer that has a default, such as a dataset's K, is never nil.
//
// A [Secret] is read only when it is used, and never prints.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Config is the whole file, with its defaults filled in.
type Config struct {
	DataDir     Path         `json:"data_dir"`
	Keys        Keys         `json:"keys"`
	Audit       Audit        `json:"audit"`
	LogLevel    string       `json:"log_level"`
	Listen      string       `json:"listen"`
	OpsListen   string       `json:"ops_listen"`
	OpsHosts    []string     `json:"ops_hosts"` // further names by which ops_listen is reached
	TLS         *Certificate `json:"tls"`
	BehindProxy bool         `json:"behind_proxy"` // a proxy in front provides TLS
	SignIn      *SignIn      `json:"sign_in"`
	Alerts      Alerts       `json:"alerts"`
	Limits      Limits       `json:"limits"`
	Discovery   Discovery    `json:"discovery"`
	Sinks       Sinks        `json:"sinks"`
	Cluster     *Cluster     `json:"cluster"`
	Datasets    []Dataset    `json:"datasets"`
	Metrics     []Metric     `json:"metrics"` // checked by package metric

	origin
}

// Limits is when input pauses, when releases expire and what an analyst may ask for.
type Limits struct {
	MaxState     Bytes     `json:"max_state" empty:"no"`
	MinFreeDisk  Bytes     `json:"min_free_disk" empty:"no"`
	KeepReleases *Duration `json:"keep_releases"`

	MaxCells          int `json:"max_cells" empty:"no"` // in an analyst's metric
	MetricsPerAnalyst int `json:"metrics_per_analyst" empty:"no"`
	RequestsPerSecond int `json:"requests_per_second" empty:"no"` // for each token
	EventsPerAddress  int `json:"events_per_address" empty:"no"`  // a second, with a public key
	UnmaskPerMinute   int `json:"unmask_per_minute" empty:"no"`   // values, past which a token is suspended
}

const maxFile = 4 << 20

// Load reads a configuration file.
func Load(file string) (*Config, error) {
	source, err := Read(file)
	if err != nil {
		return nil, err
	}
	return Parse(file, source)
}

// Read returns the text of a configuration file.
func Read(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, Errorf("", "%v; name the configuration with -c, or write one with noisefloor init", err)
	}
	defer f.Close()
	source, err := ReadSource(f)
	if err != nil {
		return nil, &Error{File: file, Problem: err.Error()}
	}
	return source, nil
}

// ReadSource reads the text of a configuration or of a metric.
func ReadSource(r io.Reader) ([]byte, error) {
	source, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFile+1))
	if len(source) > maxFile {
		return nil, errors.New("larger than 4 MiB; is this the right file?")
	}
	return source, err
}

// Parse reads a configuration as if it were in the given file.
func Parse(file string, source []byte) (*Config, error) {
	c := &Config{origin: origin{file: file, lines: map[string]int{}, addresses: addressesIn(source)}}
	if err := c.bind(source, c); err != nil {
		return nil, err
	}
	if err := c.settle(); err != nil {
		return nil, c.Locate(err)
	}
	return c, nil
}

// ParseMetric reads one metric's definition, in YAML or JSON.
func ParseMetric(file string, source []byte) (m Metric, err error) {
	if mistake := (origin{file: file, lines: map[string]int{}}).bind(source, &m); mistake != nil {
		return m, mistake
	}
	return m, nil
}

// Dataset returns the dataset of that name, or nil.
func (c *Config) Dataset(name string) *Dataset {
	for i := range c.Datasets {
		if c.Datasets[i].Name == name {
			return &c.Datasets[i]
		}
	}
	return nil
}

// DatasetNames returns the datasets' names, in the file's order.
func (c *Config) DatasetNames() []string {
	var names []string
	for _, d := range c.Datasets {
		names = append(names, d.Name)
	}
	return names
}

// settle fills in defaults and checks what is left.
func (c *Config) settle() *Error {
	c.DataDir = cmp.Or(c.DataDir, Path(filepath.Join(filepath.Dir(c.file), "data")))
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:8750")
	c.OpsListen = cmp.Or(c.OpsListen, "127.0.0.1:8751")
	c.Limits.MaxState = cmp.Or(c.Limits.MaxState, 4<<30)
	c.Limits.MinFreeDisk = cmp.Or(c.Limits.MinFreeDisk, 64<<20)
	c.Limits.MaxCells = cmp.Or(c.Limits.MaxCells, 1000)
	c.Limits.MetricsPerAnalyst = cmp.Or(c.Limits.MetricsPerAnalyst, 50)
	c.Limits.RequestsPerSecond = cmp.Or(c.Limits.RequestsPerSecond, 2000)
	c.Limits.EventsPerAddress = cmp.Or(c.Limits.EventsPerAddress, 50)
	c.Limits.UnmaskPerMinute = cmp.Or(c.Limits.UnmaskPerMinute, 100)
	c.Limits.KeepReleases = c.Limits.KeepReleases.or(400 * 24 * time.Hour)

	if len(c.Datasets) == 0 {
		return Errorf("datasets", "add at least one, with its name, person, time and budget")
	}
	if c.Limits.KeepReleases.Duration < time.Hour {
		return Errorf("limits.keep_releases", "must be 1h or more")
	}
	if min(c.Limits.MaxCells, c.Limits.MetricsPerAnalyst, c.Limits.RequestsPerSecond, c.Limits.UnmaskPerMinute) < 0 {
		return Errorf("limits", "max_cells, metrics_per_analyst, requests_per_second and unmask_per_minute must be 1 or more")
	}
	if c.Limits.EventsPerAddress < 0 {
		return Errorf("limits.events_per_address", "must be 1 or more")
	}
	if c.TLS != nil && (c.TLS.CertFile == "" || c.TLS.KeyFile == "") {
		return Errorf("tls", "needs cert_file and key_file")
	}
	err := cmp.Or(
		checkAddress("listen", c.Listen),
		checkAddress("ops_listen", c.OpsListen),
		c.Sinks.settle(),
		c.Discovery.settle(),
		c.Keys.settle(),
		c.Alerts.settle(),
		c.Audit.settle(),
		oneOf("log_level", c.LogLevel, "", "debug", "info", "warn", "error"),
	)
	if err != nil {
		return err
	}
	for i, name := range c.OpsHosts {
		if !hostPattern.MatchString(name) {
			return Errorf(fmt.Sprintf("ops_hosts[%d]", i), "must be a host's name with no scheme, port or wildcard, such as noisefloor.internal")
		}
	}
	for i := range c.Datasets {
		c.Datasets[i].MaxCells = c.Limits.MaxCells
		if err := c.Datasets[i].settle(); err != nil {
			return err.Under("datasets[%d]", i)
		}
		if slices.Index(c.DatasetNames(), c.Datasets[i].Name) < i {
			return Errorf(fmt.Sprintf("datasets[%d].name", i), "another dataset has this name; rename one")
		}
	}
	if c.SignIn != nil {
		if err := c.SignIn.settle(c.DatasetNames()); err != nil {
			return err.Under("sign_in")
		}
	}
	if err := c.settleCluster(); err != nil {
		return err
	}
	c.settleOwnTopics()
	return nil
}

func checkAddress(path, address string) *Error {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = net.LookupPort("tcp", port)
	}
	if err != nil {
		return Errorf(path, "must be a host and a port, such as 127.0.0.1:8750")
	}
	return nil
}

var hostPattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$`)

// CheckName checks the name of a dataset, a metric, a measure or a token. Names
// end up in URLs and in Redis keys.
func CheckName(path, name string) *Error {
	if !namePattern.MatchString(name) {
		return Errorf(path, "must be 1 to 64 letters, digits, dots, dashes or underscores, such as daily_sales")
	}
	return nil
}

// oneOf refuses a value that is not allowed. Allow "" for a setting that may be left out.
func oneOf[T ~string](path string, value T, allowed ...T) *Error {
	if slices.Contains(allowed, value) {
		return nil
	}
	var names []string
	for _, a := range allowed {
		if a != "" {
			names = append(names, string(a))
		}
	}
	return Errorf(path, "%q is not known; %s", value, Suggest(string(value), names))
}
