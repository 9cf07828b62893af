package metric

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// kinds lists the settings that each kind of measure needs, the bounds that are
// learned if any of them is left out, and what else it may have.
var kinds = map[mechanism.Kind]struct {
	needs, bounds, may []string
	example            string
}{
	mechanism.People: {example: "{name: buyers, kind: people}"},
	mechanism.Capped: {example: "{name: at_cap, kind: capped}"},
	mechanism.Count:  {bounds: []string{"max_events"}, example: "{name: views, kind: count, max_events: 20}"},
	mechanism.Sum: {
		needs: []string{"field"}, bounds: []string{"max_total"}, may: []string{"min_total"},
		example: "{name: revenue, kind: sum, field: amount, min_total: 0, max_total: 500}",
	},
	mechanism.Mean: {
		needs: []string{"field"}, bounds: []string{"min", "max", "max_events"},
		example: "{name: basket, kind: mean, field: quantity, min: 0, max: 50, max_events: 10}",
	},
	mechanism.Variance: {
		needs: []string{"field"}, bounds: []string{"min", "max", "max_events"},
		example: "{name: spread, kind: variance, field: quantity, min: 0, max: 50, max_events: 10}",
	},
	mechanism.Quantile: {
		needs: []string{"field"}, bounds: []string{"min", "max", "max_events"}, may: []string{"q"},
		example: "{name: p95, kind: quantile, q: 0.95, field: ms, min: 0, max: 5000, max_events: 10}",
	},
	mechanism.Histogram: {
		needs: []string{"field", "bins"}, bounds: []string{"max_events"},
		example: "{name: ms, kind: histogram, field: ms, bins: [100, 300, 1000], max_events: 10}",
	},
	mechanism.Funnel: {
		needs: []string{"steps"}, may: []string{"within"},
		example: `{name: path, kind: funnel, within: 1h, steps: [{name: view, where: event == "view"}, {name: buy, where: event == "purchase"}]}`,
	},
	mechanism.Retention: {needs: []string{"after"}, may: []string{"from"}, example: "{name: back, kind: retention, after: [1d, 7d]}"},
	kindRatio:           {needs: []string{"of", "to"}, may: []string{"lag"}, example: "{name: conversion, kind: ratio, of: buyers, to: visitors}"},
	kindFormula:         {needs: []string{"formula"}, example: "{name: margin, kind: formula, formula: 100 * (revenue - cost) / revenue}"},
}

// These kinds count nothing. They are worked out from a release.
const (
	kindRatio   mechanism.Kind = "ratio"
	kindFormula mechanism.Kind = "formula"
)

func isDerived(def config.Measure) bool {
	return def.Kind == string(kindRatio) || def.Kind == string(kindFormula)
}

// Measure is one of a plan's measures. Those are the definition's, but for ratios and
// formulas. Each offset of a retention is one, with a name such as back.7d.
type Measure struct {
	config.Measure
	place  int    // in the definition
	offset offset // of a retention
}

// Is reports whether the measure is of some kind.
func (m Measure) Is(kind mechanism.Kind) bool { return m.Kind == string(kind) }

// mistake lays a mistake in one of the measure's settings at its place in the definition.
func (m Measure) mistake(setting string, err any) *config.Error {
	return config.Errorf(setting, "%v", err).Under("measures[%d]", m.place)
}

// checkMeasures checks that each measure has the settings of its kind, and sets the
// metric's Measures. It returns those for package mechanism, which checks their values.
func (m *Metric) checkMeasures() ([]mechanism.Measure, *config.Error) {
	defs := m.Definition.Measures
	tooMany := config.Errorf("measures", "there can be at most %d, counting each offset of a retention; split the metric", maxMeasures)
	if len(defs) > maxMeasures {
		return nil, tooMany
	}
	for i, def := range defs {
		err := checkMeasure(def)
		if err == nil && slices.ContainsFunc(defs[:i], func(other config.Measure) bool { return other.Name == def.Name }) {
			err = config.Errorf("name", "another measure has this name; rename one")
		}
		switch {
		case err != nil, isDerived(def):
		case m.outlastsWindow(def.Within):
			err = config.Errorf("within", "a funnel's steps must lie in one window, of %v; choose at most that, or a longer window, which may slide", m.WindowSize())
		case len(m.Measures)+len(def.After) > maxMeasures:
			return nil, tooMany
		case def.Kind == string(mechanism.Retention):
			err = m.addOffsets(Measure{Measure: def, place: i})
		default:
			m.Measures = append(m.Measures, Measure{Measure: def, place: i})
		}
		if err != nil {
			return nil, err.Under("measures[%d]", i)
		}
	}
	if len(m.Measures) > maxMeasures {
		return nil, tooMany
	}
	var measures []mechanism.Measure
	for _, measure := range m.Measures {
		measures = append(measures, convert(measure.Measure))
	}
	return measures, nil
}

// outlastsWindow reports whether a funnel's time limit promises more than a window can see.
func (m *Metric) outlastsWindow(within string) bool {
	limit, _ := parseWithin(within) // it has been checked
	second, _ := window.ParseSize("1s")
	length := m.WindowSize().Holds(second) // 0 for months, whose lengths differ
	return length > 0 && limit > length
}

func convert(def config.Measure) mechanism.Measure {
	given := givenSettings(def)
	m := mechanism.Measure{
		Kind:      mechanism.Kind(def.Kind),
		MaxEvents: valueOf(def.MaxEvents),
		Min:       valueOf(cmp.Or(def.Min, def.MinTotal)),
		Max:       valueOf(cmp.Or(def.Max, def.MaxTotal)),
		Weight:    valueOf(def.Weight),
		Bins:      def.Bins,
		Q:         *cmp.Or(def.Q, new(0.5)),
		Field:     def.Field,
		Where:     strings.TrimSpace(def.Where),
		Steps:     len(def.Steps),
	}
	m.Within, _ = parseWithin(def.Within) // it has been checked
	m.Learn = slices.ContainsFunc(kinds[m.Kind].bounds, func(name string) bool { return !given[name] })

	// Beside a typed max_total, min_total is 0 by default. Where the bound is learned
	// nothing is assumed, so refunds and losses count in full.
	if m.Learn && m.Kind != mechanism.Count && m.Kind != mechanism.Histogram {
		m.Min = *cmp.Or(def.Min, def.MinTotal, new(-window.Unbounded))
		m.Max = *cmp.Or(def.Max, def.MaxTotal, new(window.Unbounded))
	}
	return m
}

func givenSettings(def config.Measure) map[string]bool {
	return map[string]bool{
		"field":      def.Field != "",
		"max_events": def.MaxEvents != nil,
		"q":          def.Q != nil,
		"bins":       def.Bins != nil,
		"min":        def.Min != nil,
		"max":        def.Max != nil,
		"min_total":  def.MinTotal != nil,
		"max_total":  def.MaxTotal != nil,
		"steps":      def.Steps != nil,
		"within":     def.Within != "",
		"after":      len(def.After) > 0,
		"from":       def.From != "",
		"of":         def.Of != "",
		"to":         def.To != "",
		"lag":        def.Lag != "",
		"formula":    def.Formula != "",
	}
}

func checkMeasure(def config.Measure) *config.Error {
	kind, ok := kinds[mechanism.Kind(def.Kind)]
	if !ok {
		return config.Errorf("kind", "%q is not a kind of measure; %s", def.Kind, config.Suggest(def.Kind, sortedKeys(kinds)))
	}
	if def.Weight != nil && !(*def.Weight > 0) {
		return config.Errorf("weight", "must be above 0")
	}
	given := givenSettings(def)
	for _, name := range sortedKeys(given) {
		if given[name] && !slices.Contains(slices.Concat(kind.needs, kind.bounds, kind.may), name) {
			return config.Errorf(name, "does not apply to kind %s; write it like %s", def.Kind, kind.example)
		}
	}
	for _, name := range kind.needs {
		if !given[name] {
			return config.Errorf(name, "is needed for kind %s, as in %s", def.Kind, kind.example)
		}
	}
	if def.MaxEvents != nil && *def.MaxEvents < 1 {
		return config.Errorf("max_events", "must be 1 or more; leave it out to have it learned")
	}
	if isDerived(def) && (def.Where != "" || def.Weight != nil) {
		return config.Errorf("kind", "a %s counts nothing itself, so it takes no where or weight; give those to the measures that it reads", def.Kind)
	}
	return cmp.Or(config.CheckName("name", def.Name), checkFunnel(def))
}

func checkFunnel(def config.Measure) *config.Error {
	if def.Steps != nil && (len(def.Steps) < 2 || len(def.Steps) > window.MaxFunnelSteps) {
		return config.Errorf("steps", "must list from 2 to %d", window.MaxFunnelSteps)
	}
	for i, step := range def.Steps {
		err := config.CheckName("name", step.Name)
		switch {
		case slices.ContainsFunc(def.Steps[:i], func(other config.Step) bool { return other.Name == step.Name }):
			err = config.Errorf("name", "another step has this name; rename one")
		case strings.TrimSpace(step.Where) == "":
			err = config.Errorf("where", `is needed, as in {name: buy, where: event == "purchase"}`)
		}
		if err != nil {
			return err.Under("steps[%d]", i)
		}
	}
	_, err := parseWithin(def.Within)
	return err
}

// parseWithin returns a funnel's time limit in seconds, or 0 if it has none.
func parseWithin(text string) (int64, *config.Error) {
	if text == "" {
		return 0, nil
	}
	size, err := window.ParseSize(text)
	second, _ := window.ParseSize("1s")
	if err != nil || size.Holds(second) == 0 {
		return 0, config.Errorf("within", "write a whole number of seconds, minutes, hours, days or weeks, such as 30m or 7d")
	}
	return size.Holds(second), nil
}

func valueOf[T any](p *T) T { return *cmp.Or(p, new(T)) }

func sortedKeys[K ~string, V any](m map[K]V) []string {
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		keys = append(keys, string(key))
	}
	return keys
}
