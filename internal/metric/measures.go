package metric

import (
	"cmp"
	"maps"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// kinds lists the settings that each kind of measure needs and may have.
var kinds = map[mechanism.Kind]struct {
	needs, may []string
	example    string
}{
	mechanism.People: {example: "{name: buyers, kind: people}"},
	mechanism.Capped: {example: "{name: at_cap, kind: capped}"},
	mechanism.Count:  {needs: []string{"max_events"}, example: "{name: views, kind: count, max_events: 20}"},
	mechanism.Sum: {
		needs: []string{"field", "max_total"}, may: []string{"min_total"},
		example: "{name: revenue, kind: sum, field: amount, min_total: 0, max_total: 500}",
	},
	mechanism.Mean: {
		needs:   []string{"field", "min", "max", "max_events"},
		example: "{name: basket, kind: mean, field: quantity, min: 0, max: 50, max_events: 10}",
	},
}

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
		measures = append(measures, mechanism.Measure{
			Kind:      mechanism.Kind(def.Kind),
			MaxEvents: valueOf(def.MaxEvents),
			Min:       valueOf(cmp.Or(def.Min, def.MinTotal)),
			Max:       valueOf(cmp.Or(def.Max, def.MaxTotal)),
			Weight:    valueOf(def.Weight),
		})
	}
	return measures, nil
}

func checkMeasure(def config.Measure) *config.Error {
	kind, ok := kinds[mechanism.Kind(def.Kind)]
	if !ok {
		return config.Errorf("kind", "%q is not a kind of measure; %s", def.Kind, config.Suggest(def.Kind, sortedKeys(kinds)))
	}
	if def.Weight != nil && !(*def.Weight > 0) {
		return config.Errorf("weight", "must be above 0")
	}
	given := map[string]bool{
		"field": def.Field != "", "max_events": def.MaxEvents != nil,
		"min": def.Min != nil, "max": def.Max != nil, "min_total": def.MinTotal != nil, "max_total": def.MaxTotal != nil,
	}
	for _, name := range sortedKeys(given) {
		if given[name] && !slices.Contains(kind.needs, name) && !slices.Contains(kind.may, name) {
			return config.Errorf(name, "does not apply to kind %s; write it like %s", def.Kind, kind.example)
		}
	}
	for _, name := range kind.needs {
		if !given[name] {
			return config.Errorf(name, "is needed for kind %s, as in %s", def.Kind, kind.example)
		}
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
