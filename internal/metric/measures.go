package metric

import (
	"cmp"
	"maps"
	"slices"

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
}

// checkMeasures checks that each measure has the settings of its kind, and converts
// them. Package mechanism checks their values.
func checkMeasures(defs []config.Measure) ([]mechanism.Measure, *config.Error) {
	if len(defs) > maxMeasures {
		return nil, config.Errorf("measures", "there can be at most %d; split the metric", maxMeasures)
	}
	var measures []mechanism.Measure
	for i, def := range defs {
		err := checkMeasure(def)
		if err == nil && slices.ContainsFunc(defs[:i], func(other config.Measure) bool { return other.Name == def.Name }) {
			err = config.Errorf("name", "another measure has this name; rename one")
		}
		if err != nil {
			return nil, err.Under("measures[%d]", i)
		}
		measures = append(measures, convert(def))
	}
	return measures, nil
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
	}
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
	return config.CheckName("name", def.Name)
}

func valueOf[T any](p *T) T { return *cmp.Or(p, new(T)) }

func sortedKeys[K ~string, V any](m map[K]V) []string {
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		keys = append(keys, string(key))
	}
	return keys
}
