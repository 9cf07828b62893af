package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// project is a configuration file and its metrics.
type project struct {
	file    string
	config  *config.Config
	metrics []*metric.Metric
}

func projectFlag(cmd *cobra.Command) *project {
	p := &project{}
	cmd.PersistentFlags().StringVarP(&p.file, "config", "c", "noisefloor.yaml", "the configuration `file`")
	return p
}

// load reads the file. Every command checks all of it, so that a mistake shows early.
func (p *project) load() (err error) {
	if p.config, err = config.Load(p.file); err == nil {
		p.metrics, err = metric.CompileAll(p.config)
	}
	return err
}

func (p *project) storeOptions() store.Options {
	return store.Options{Dir: string(p.config.DataDir), KeysDir: string(p.config.Keys.Dir)}
}

// withEngine holds the store for the length of a call.
func (p *project) withEngine(use func(*engine.Engine) error) (err error) {
	s, err := store.Open(p.storeOptions())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	e, err := engine.Open(s, p.config, engine.Options{})
	if err != nil {
		return err
	}
	return use(e)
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
	var known []string
	var chosen []*metric.Metric
	for _, m := range p.metrics {
		known = append(known, m.Name())
		if (s.names == nil || slices.Contains(s.names, m.Name())) && (s.dataset == "" || s.dataset == m.Dataset.Name) {
			chosen = append(chosen, m)
		}
	}
	for _, name := range s.names {
		if !slices.Contains(known, name) {
			return nil, usagef("--metric: %s has no metric %q; %s", p.file, name, config.Suggest(name, known))
		}
	}
	switch {
	case s.dataset != "" && p.config.Dataset(s.dataset) == nil:
		return nil, usagef("--dataset: %s has no dataset %q; %s", p.file, s.dataset, config.Suggest(s.dataset, p.config.DatasetNames()))
	case len(chosen) == 0:
		return nil, usagef("%s has no metric to work on; add one under metrics:", p.file)
	case forFiles && slices.ContainsFunc(chosen, func(m *metric.Metric) bool { return m.Dataset != chosen[0].Dataset }):
		return nil, usagef("the metrics belong to several datasets; say which the files are for, with --dataset or --metric")
	}
	return chosen, nil
}
