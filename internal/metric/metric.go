// Package metric checks a metric's definition against its dataset, and compiles
// it into windows, a calibrated plan, a price and what to read from each event.
//
// Compiling reads the definition and the dataset's settings, and never an event,
// so all that it says, refusals included, is safe to show an analyst.
//
// Definitions are stored and compiled again at each start. So one that has compiled
// must go on compiling, with the same [Metric.Fingerprint].
package metric

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Metric is a compiled definition. It never changes.
type Metric struct {
	Definition config.Metric
	Dataset    *config.Dataset
	Terms      Terms
	// Fingerprint is the same for two definitions that release the same thing.
	Fingerprint string

	Measures []Measure // the plan's
	derived  []derived // its ratios and formulas

	// Windows is the steps of a sliding window. Each stands for the window that ends with it; see [Metric.Covers].
	Windows   window.Grid
	Scopes    window.Grid // the periods if PerPeriod, else Windows
	PerPeriod bool
	Grace     time.Duration // how long a live window waits after its end
	MaxCells  int
	Steps     int // of a running total: the most windows in a period
	Slides    int // of a sliding window: the steps in it
	Plan      *mechanism.Plan
	Price     budget.Price
	params    mechanism.Params

	// Total is the same metric with no groups, if it asks for totals. It reads the same
	// Values, and this one's Price covers it.
	Total *Metric

	originCosts []budget.Cost // what each of Measures costs the period that it looks back to

	Pick *Pick // nil if every row is kept

	BackfillFrom int64 // if the definition has one

	// ExportTokens is set for a scope that format 1 opened. Its cells are labelled with
	// the tokens that exports have, and a group's label cannot change in mid-scope.
	ExportTokens bool

	Selector
}

// Terms is what a metric takes from its dataset's settings. A registered metric
// keeps its terms, since its open scopes were paid for under them.
type Terms struct {
	K     int     `json:"k"`
	Delta float64 `json:"delta"`

	MaxCells int  `json:"max_cells,omitempty"` // if its definition leaves that out, and a person can touch several
	Shared   bool `json:"shared,omitempty"`    // some of its measures share a draw, which none did in format 1

	// What a scope spends, where that follows from the budget: Epsilon for a share
	// under basic accounting, and Rho under zCDP.
	Epsilon float64 `json:"epsilon,omitempty"`
	Rho     float64 `json:"rho,omitempty"`
	// Noise is the definition's or the default, under zCDP, where the fingerprint does not tell them apart.
	Noise mechanism.Law `json:"noise,omitempty"`
}

// Limits on a definition.
const (
	maxMeasures = 64
	maxGroupBy  = 16
	maxGroups   = 100_000

	maxDescription = 2000 // characters

	maxDeclaredDraws   = 500_000    // groups × accumulators
	maxDeclaredHistory = 20_000_000 // and × steps, for a Gaussian running total
	maxPeriods         = 10_000     // in a window, each of which it charges
)

// Compile checks and compiles a definition under the dataset's present terms.
func Compile(def config.Metric, dataset *config.Dataset) (*Metric, *config.Error) {
	return compile(def, dataset, nil)
}

// Recompile compiles a registered definition under the terms that it has.
func Recompile(def config.Metric, dataset *config.Dataset, terms Terms) (*Metric, *config.Error) {
	return compile(def, dataset, &terms)
}

// CompileIn compiles a definition for the dataset that it names.
func CompileIn(c *config.Config, def config.Metric) (*Metric, *config.Error) {
	def, err := Translate(def, Schema(c, AnyDataset))
	if err != nil {
		return nil, err
	}
	dataset := c.Dataset(def.Dataset)
	if dataset == nil {
		return nil, config.Errorf("dataset", "there is no dataset %q; %s", def.Dataset, config.Suggest(def.Dataset, c.DatasetNames()))
	}
	return Compile(def, dataset)
}

// CompileAll compiles the metrics of a configuration file, and checks its other filters.
func CompileAll(c *config.Config) ([]*Metric, error) {
	return CompileSome(c, func(config.Metric) bool { return true })
}

// CompileSome is [CompileAll] for the metrics that are wanted.
func CompileSome(c *config.Config, isWanted func(config.Metric) bool) ([]*Metric, error) {
	if err := CheckFilters(c); err != nil {
		return nil, err
	}
	var metrics []*Metric
	for i, def := range c.Metrics {
		if !isWanted(def) {
			continue
		}
		m, err := CompileIn(c, def)
		if err == nil && slices.ContainsFunc(c.Metrics[:i], func(other config.Metric) bool { return other.Name == def.Name }) {
			err = config.Errorf("name", "another metric has this name; rename one")
		}
		if err != nil {
			return nil, c.Locate(err.Under("metrics[%d]", i))
		}
		metrics = append(metrics, m)
	}
	return metrics, nil
}

// Name returns the metric's name.
func (m *Metric) Name() string { return m.Definition.Name }

// ReadsTokens reports whether the metric uses a field whose mask is token.
func (m *Metric) ReadsTokens() bool {
	return slices.ContainsFunc(m.Fields, func(name string) bool { return m.Policy[name].Mask.Kind == config.MaskToken })
}

// Renoise returns the serving noise, as a share of the release's.
func (m *Metric) Renoise() float64 { return *cmp.Or(m.Definition.Renoise, new(0.25)) }

// compile takes the terms of a registered metric, or nil for a new one.
func compile(def config.Metric, dataset *config.Dataset, terms *Terms) (*Metric, *config.Error) {
	m := &Metric{Definition: def, Dataset: dataset}
	if err := config.CheckName("name", def.Name); err != nil {
		return nil, err
	}
	switch {
	case !slices.Contains([]mechanism.Law{"", mechanism.Laplace, mechanism.Gaussian, mechanism.Auto}, mechanism.Law(def.Noise)):
		return nil, config.Errorf("noise", "must be laplace, gaussian or auto")
	case !(m.Renoise() >= 0 && m.Renoise() <= 10):
		return nil, config.Errorf("renoise", "must be from 0 to 10; the default is 0.25, and 0 gives steady answers")
	case utf8.RuneCountInString(def.Description) > maxDescription:
		return nil, config.Errorf("description", "must be at most %d characters", maxDescription)
	}
	if terms == nil && def.Delta != nil { // a registered metric keeps the delta that it has
		if err := config.CheckDelta(*def.Delta); err != nil {
			return nil, err
		}
	}
	if err := m.layOut(); err != nil {
		return nil, err
	}
	if err := m.layOutGrace(terms == nil); err != nil {
		return nil, err
	}
	measures, err := m.checkMeasures()
	if err == nil {
		err = m.compileDerived()
	}
	if err == nil && def.BackfillFrom != "" {
		m.BackfillFrom, err = dataset.ParseTime("backfill_from", string(def.BackfillFrom))
	}
	if err != nil {
		return nil, err
	}
	if m.Selector, err = newSelector(def, m.Measures, dataset, maxMetricText); err != nil {
		return nil, err
	}
	if err := m.calibrate(measures, terms); err != nil {
		return nil, err
	}
	m.Values = slices.DeleteFunc(m.Values, func(v Value) bool { return !m.Plan.Reads(v.Measure) })
	m.Work += m.countingWork()
	if err := m.compilePick(); err != nil {
		return nil, err
	}
	m.Fingerprint = m.fingerprint(measures)
	if m.Total != nil {
		m.Total.Values = m.Values
	}
	return m, nil
}

// calibrate gives the metric its plan, its terms and its price.
func (m *Metric) calibrate(measures []mechanism.Measure, terms *Terms) *config.Error {
	params, err := m.shape(measures, terms)
	if err != nil {
		return err
	}
	if err := m.price(params, terms); err != nil {
		return err
	}
	most := maxDeclaredDraws / m.Plan.Width()
	if m.Steps > 0 && m.Plan.Law() == mechanism.Gaussian {
		most = min(most, maxDeclaredHistory/m.Plan.Width()/m.Steps)
	}
	if len(m.Declared) > most {
		return config.Errorf("groups", "with these measures and windows there can be at most %d, since each may need noise in every window; list fewer", most)
	}
	return nil
}

// ScopeName returns "period" or "window".
func (m *Metric) ScopeName() string {
	if m.PerPeriod {
		return "period"
	}
	return "window"
}

// paramError names a mistake that package mechanism found by its setting in the definition.
func (m *Metric) paramError(err error) *config.Error {
	e, ok := errors.AsType[*mechanism.ParamError](err)
	if !ok {
		return config.Errorf("", "%v", err)
	}
	out := config.Errorf(e.Name, "%s", e.Problem)
	if e.Measure < 0 {
		return out
	}
	measure := m.Measures[e.Measure]
	if (e.Name == "min" || e.Name == "max") && measure.Is(mechanism.Sum) {
		out.Path = e.Name + "_total"
	}
	return out.Under("measures[%d]", measure.place)
}

// fingerprint covers what decides a release, with defaults written out. It
// leaves out all that follows from the budget, so that raising the budget, or
// moving it to zCDP, does not make an old release look like another metric's.
//
// Fingerprints are stored, so the parts and their order must never change.
func (m *Metric) fingerprint(measures []mechanism.Measure) string {
	def := m.Definition
	law := m.Plan.Law()
	if m.Terms.Epsilon > 0 || m.Terms.Rho > 0 { // what auto picks follows from the budget
		law = cmp.Or(mechanism.Law(def.Noise), mechanism.Laplace)
	}
	parts := []any{def.Dataset, m.Windows.Size.String(), m.PerPeriod, def.Where, def.Epsilon, def.Delta, m.typedCells(), m.Terms.K, law, m.Steps}
	if def.Epsilon == 0 {
		parts = append(parts, "share", m.share())
	}
	parts = append(parts, append([]string{}, def.GroupBy...), m.Declared)
	for _, name := range sortedKeys(def.Derive) {
		parts = append(parts, name, def.Derive[name])
	}
	for i, x := range measures {
		parts = append(parts, m.Measures[i].Name, m.Measures[i].Field, x.Kind, x.MaxEvents, x.Min, x.Max, x.Q, x.Bins, cmp.Or(x.Weight, 1))
	}
	for _, name := range m.Fields {
		parts = append(parts, name, m.Policy[name])
	}
	if m.Slides > 0 || def.Totals {
		parts = append(parts, "slides", m.Slides, "totals", def.Totals)
	}
	for i, x := range def.Measures {
		further := config.Measure{Where: x.Where, Hidden: x.Hidden, Steps: x.Steps, Within: x.Within, After: x.After, From: x.From}
		if isDerived(x) {
			further = x
		}
		if !reflect.DeepEqual(further, config.Measure{}) {
			parts = append(parts, i, further)
		}
	}
	if m.Pick != nil {
		parts = append(parts, "having", def.Having, def.OrderBy, def.Limit, def.Offset)
	}
	text, _ := json.Marshal(parts) // calibration has refused every number that JSON cannot hold
	return fmt.Sprintf("%.16x", sha256.Sum256(text))
}
