package config

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Sinks is where releases go, besides the API.
type Sinks struct {
	Redis      *Redis    `json:"redis"`
	Kafka      *Kafka    `json:"kafka"`
	File       *File     `json:"file"`
	Postgres   *Database `json:"postgres"`
	ClickHouse *Database `json:"clickhouse"`
}

// Names returns the names of the sinks that are set, in order.
func (s Sinks) Names() (names []string) {
	set := map[string]bool{
		"redis":      s.Redis != nil,
		"kafka":      s.Kafka != nil,
		"file":       s.File != nil,
		"postgres":   s.Postgres != nil,
		"clickhouse": s.ClickHouse != nil,
	}
	for name, isSet := range set {
		if isSet {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Redis is the cache of short-lived, re-noised results.
type Redis struct {
	URL      Secret    `json:"url"`
	Password Secret    `json:"password"`
	TLS      *TLS      `json:"tls"`
	TTL      *Duration `json:"ttl"`

	Cluster  bool      `json:"cluster"`  // the URL's server is a node of a cluster
	Sentinel *Sentinel `json:"sentinel"` // the URL's server is a sentinel, and the rest of the URL is for the master
	Nodes    []string  `json:"nodes"`    // more nodes or sentinels, in case that one is down
}

// Sentinel is how to ask Redis's sentinels for a master.
type Sentinel struct {
	Master   string `json:"master" short:"yes"`
	Username Secret `json:"username"`
	Password Secret `json:"password"`
}

// File is a JSON Lines file that gets each released row.
type File struct {
	Path Path `json:"path" short:"yes"`
}

// Database is a table, in PostgreSQL or ClickHouse, with a row for each released value.
type Database struct {
	URL      Secret `json:"url"`
	Password Secret `json:"password"`
	TLS      *TLS   `json:"tls"`
	Table    string `json:"table"`
}

func (s *Sinks) settle() *Error {
	if err := s.Redis.settle(); err != nil {
		return err.Under("sinks.redis")
	}
	if s.File != nil && s.File.Path == "" {
		return Errorf("sinks.file.path", "name the file, such as releases.jsonl")
	}
	if s.Kafka != nil {
		if err := s.Kafka.check(); err != nil {
			return err.Under("sinks.kafka")
		}
	}
	if err := s.Postgres.settle("postgres://noisefloor@127.0.0.1:5432/reports"); err != nil {
		return err.Under("sinks.postgres")
	}
	if err := s.ClickHouse.settle("http://noisefloor@127.0.0.1:8123/reports"); err != nil {
		return err.Under("sinks.clickhouse")
	}
	if s.ClickHouse != nil && strings.Contains(s.ClickHouse.Table, ".") {
		return Errorf("sinks.clickhouse.table", "give only the table's name, and put the database at the end of the url")
	}
	return nil
}

func (r *Redis) settle() *Error {
	if r == nil {
		return nil
	}
	r.TTL = r.TTL.or(30 * time.Second)
	switch {
	case r.TTL.Duration < time.Second:
		return Errorf("ttl", "must be 1s or more")
	case r.URL.IsZero():
		return Errorf("url", "give the server, such as redis://127.0.0.1:6379/0")
	case r.Cluster && r.Sentinel != nil:
		return Errorf("sentinel", "a cluster has no sentinels; give cluster or sentinel, and not both")
	case r.Sentinel != nil && r.Sentinel.Master == "":
		return Errorf("sentinel.master", "give the name by which the sentinels know the master, such as mymaster")
	case len(r.Nodes) > 0 && !r.Cluster && r.Sentinel == nil:
		return Errorf("nodes", "say what they are, with cluster: true or with sentinel")
	}
	for i, node := range r.Nodes {
		if _, _, err := net.SplitHostPort(node); err != nil || strings.ContainsAny(node, "/@") {
			return Errorf(fmt.Sprintf("nodes[%d]", i), "give a host and a port, such as 10.0.0.2:6379")
		}
	}
	return nil
}

// tableName takes what a query can name without quotes, in any database.
var tableName = regexp.MustCompile(`^([a-z_][a-z0-9_]{0,62}\.)?[a-z_][a-z0-9_]{0,62}$`)

func (d *Database) settle(example string) *Error {
	if d == nil {
		return nil
	}
	d.Table = cmp.Or(d.Table, "noisefloor_results")
	if d.URL.IsZero() {
		return Errorf("url", "give the database, such as %s", example)
	}
	if !tableName.MatchString(d.Table) {
		return Errorf("table", "use up to 63 small letters, digits and underscores, as in noisefloor_results")
	}
	return nil
}
