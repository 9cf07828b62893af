package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// project is a configuration file.
type project struct {
	file   string
	config *config.Config
}

func projectFlag(cmd *cobra.Command) *project {
	p := &project{}
	cmd.PersistentFlags().StringVarP(&p.file, "config", "c", "noisefloor.yaml", "the configuration `file`")
	return p
}

// load reads the file. Every command checks all of it, so that a mistake shows early.
// SQL alone waits until a command needs its metric, since its parser takes a second or two to start.
func (p *project) load() (err error) {
	p.config, err = config.Load(p.file)
	if err != nil {
		return err
	}
	_, err = metric.CompileSome(p.config, func(def config.Metric) bool { return def.SQL == "" })
	return err
}

// loadDataset reads the file, and returns a dataset, or with no name its only one.
func (p *project) loadDataset(name string) (*config.Dataset, error) {
	if err := p.load(); err != nil {
		return nil, err
	}
	names := p.config.DatasetNames()
	if name == "" && len(names) > 1 {
		return nil, usagef("%s has several datasets; choose one with --dataset: %s", p.file, strings.Join(names, ", "))
	}
	if d := p.config.Dataset(cmp.Or(name, names[0])); d != nil {
		return d, nil
	}
	return nil, noDataset(p.file, p.config, name)
}

func noDataset(file string, c *config.Config, name string) error {
	return usagef("--dataset: %s has no dataset %q; %s", file, name, config.Suggest(name, c.DatasetNames()))
}

func datasetFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("dataset", "", "the `dataset`, if there are several")
}

// hasStore is also true of a store that has been deleted, since its ledger still counts.
func (p *project) hasStore() bool { return store.Exists(engine.StoreOptions(p.config)) }

// withEngine holds the store for the length of a call.
func (p *project) withEngine(use func(*engine.Engine) error) (err error) {
	s, err := store.Open(engine.StoreOptions(p.config))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	e, err := engine.Open(s, p.config, engine.Options{})
	if err != nil {
		return err
	}
	if err := e.Keys().Refresh(); err != nil { // a store that only commands open must keep up with Vault too
		slog.Warn("the master key could not be rewrapped, so do not raise min_decryption_version", "error", err)
	}
	useErr := use(e)
	flushErr := e.Audit.Flush(true) // what failed is audited too
	return cmp.Or(useErr, flushErr)
}

// localOrRemote calls local with the engine or, while serve holds the store, remote.
func (p *project) localOrRemote(local func(*engine.Engine) error, remote func(*client) error) error {
	if p.config == nil {
		if err := p.load(); err != nil {
			return err
		}
	}
	locked := p.withEngine(local)
	if !errors.Is(locked, store.ErrLocked) {
		return locked
	}
	c, err := newClient(p.config, os.Getenv("NOISEFLOOR_URL"))
	if err != nil {
		return fmt.Errorf("%w, so this goes through its API: %w", locked, err)
	}
	return remote(c)
}

// ask is localOrRemote for what takes one request. Both local and the request must fill out.
func (p *project) ask(ctx context.Context, method, path string, in, out any, local func(*engine.Engine) error) error {
	return p.localOrRemote(local, func(c *client) error { return c.call(ctx, method, path, in, out) })
}

// keys returns the store's keys, and the secret behind its tokens, whether or
// not serve holds it. If there is no store it makes one.
func (p *project) keys() (*keyring.Ring, keyring.Secret, error) {
	if err := p.withEngine((*engine.Engine).Checkpoint); err != nil && !errors.Is(err, store.ErrLocked) {
		return nil, nil, err
	}
	return store.Peek(engine.StoreOptions(p.config))
}

// selection is the flags that choose among a project's metrics.
type selection struct {
	names   []string
	dataset string
}

func selectionFlags(cmd *cobra.Command) *selection {
	s := &selection{}
	cmd.Flags().StringSliceVar(&s.names, "metric", nil, "only this `metric`; may be repeated")
	cmd.Flags().StringVar(&s.dataset, "dataset", "", "only the metrics of this `dataset`")
	return s
}

// choose returns the chosen metrics. To read files they must share a dataset.
func (s *selection) choose(p *project, forFiles bool) ([]*metric.Metric, error) {
	chosen, err := metric.CompileSome(p.config, func(def config.Metric) bool { return s.names == nil || slices.Contains(s.names, def.Name) })
	if err != nil {
		return nil, err
	}
	chosen = slices.DeleteFunc(chosen, func(m *metric.Metric) bool { return s.dataset != "" && s.dataset != m.Dataset.Name })
	var known []string
	for _, def := range p.config.Metrics {
		known = append(known, def.Name)
	}
	for _, name := range s.names {
		if !slices.Contains(known, name) {
			return nil, usagef("--metric: %s has no metric %q; %s", p.file, name, config.Suggest(name, known))
		}
	}
	switch {
	case s.dataset != "" && p.config.Dataset(s.dataset) == nil:
		return nil, noDataset(p.file, p.config, s.dataset)
	case len(chosen) == 0:
		return nil, usagef("%s has no metric to work on; add one under metrics:", p.file)
	case forFiles && slices.ContainsFunc(chosen, func(m *metric.Metric) bool { return m.Dataset != chosen[0].Dataset }):
		return nil, usagef("the metrics belong to several datasets; say which the files are for, with --dataset or --metric")
	}
	return chosen, nil
}
