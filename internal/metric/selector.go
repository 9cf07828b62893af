package metric

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/metric/formula"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// Selector is what a metric takes from an event. It can name only fields whose
// class allows that.
type Selector struct {
	Fields   []string                  // a formula's field numbers index this
	Views    []formula.Views           // how each of Fields is read
	Policy   map[string]config.Field   // the type and the mask of each, as they were when it was compiled
	Where    func(*formula.Event) bool // nil keeps every event
	Labels   []Label                   // one for each of group_by
	Values   []Value                   // one for each measure that reads a value from the event
	Declared []string                  // sorted keys of the only groups; nil if events decide them
	Work     time.Duration             // the worst case of all that the metric does for one event
}

// Label is one part of a group's key: a field, or a derived name.
type Label struct {
	Name  string
	Field int // if the label is a field's text as it stands; else -1
	formula.Label
}

// Value is what a measure reads of an event.
type Value struct {
	Name    string // of its field or derived name, or else the measure's own
	Measure int
	Where   func(*formula.Event) bool // nil takes every event

	// A measure has at most one of these.
	Number func(*formula.Event) float64
	Steps  []func(*formula.Event) bool // of a funnel
	Origin func(*formula.Event) bool   // of a retention: whether one can return from the event
}

// The most bytes of text that a formula searches, joins or compares.
const (
	maxMetricText = 4096
	// Only the operator writes filters, and they must not lose a record for its size.
	maxFilterText = 4 * decode.MaxRecord
)

// NewFilter compiles the row filter of an export or an archive, which may read what a metric may.
func NewFilter(where string, dataset *config.Dataset) (*Selector, *config.Error) {
	s, err := newSelector(config.Metric{Where: where}, nil, dataset, maxFilterText)
	return &s, err
}

// CheckFilters checks the filters of a configuration's exports and archives.
func CheckFilters(c *config.Config) error {
	for i := range c.Datasets {
		d := &c.Datasets[i]
		filters := map[string]string{}
		for j, x := range d.Exports {
			filters[fmt.Sprintf("exports[%d]", j)] = x.Where
		}
		if d.Archive != nil {
			filters["archive"] = d.Archive.Where
		}
		for _, path := range sortedKeys(filters) {
			if _, err := NewFilter(filters[path], d); err != nil {
				return c.Locate(err.Under("datasets[%d].%s", i, path))
			}
		}
	}
	return nil
}

// newSelector compiles a definition's formulas, and its Work is theirs alone.
func newSelector(def config.Metric, measures []Measure, dataset *config.Dataset, maxText int) (Selector, *config.Error) {
	var s Selector
	if len(def.Derive) > formula.MaxDerived {
		return s, config.Errorf("derive", "there can be at most %d", formula.MaxDerived)
	}
	names := formula.Names{
		Derived: def.Derive,
		Field:   func(name string) (formula.Type, error) { return usable(dataset, name) },
		Zone:    dataset.Time.Zone.Location,
	}
	c := formula.NewCompiler(names, maxText)
	if name, err := c.CheckDerived(); err != nil {
		return s, config.Errorf("derive."+name, "%v", err)
	}

	if strings.TrimSpace(def.Where) != "" {
		where, err := c.Filter(def.Where)
		if err != nil {
			return s, config.Errorf("where", "%v", err)
		}
		s.Where = where
	}
	for i, name := range def.GroupBy {
		label, err := c.Label(name)
		if slices.Index(def.GroupBy, name) < i || i >= maxGroupBy {
			err = fmt.Errorf("list each field once, and at most %d", maxGroupBy)
		}
		if err != nil {
			return s, config.Errorf(fmt.Sprintf("group_by[%d]", i), "%v", err)
		}
		field := -1
		if _, derived := def.Derive[name]; !derived && label.Type == formula.Text {
			field = slices.Index(c.Fields(), name)
		}
		s.Labels = append(s.Labels, Label{name, field, label})
	}
	for i, measure := range measures {
		value, err := compileValue(c, measure)
		if err != nil {
			return s, err
		}
		value.Measure = i
		s.Values = append(s.Values, value)
	}

	s.Fields = c.Fields()
	s.Views = c.Views()
	s.Work = c.Work()
	s.Policy = map[string]config.Field{}
	for _, name := range s.Fields {
		s.Policy[name] = config.Field{Type: dataset.Fields[name].Type, Mask: dataset.Fields[name].Mask}
	}
	err := s.declare(def.Groups)
	return s, err
}

func compileValue(c *formula.Compiler, measure Measure) (v Value, mistake *config.Error) {
	// filter returns nil for a formula that is left out.
	filter := func(setting, source string) func(*formula.Event) bool {
		if mistake != nil || strings.TrimSpace(source) == "" {
			return nil
		}
		holds, err := c.Filter(source)
		if err != nil {
			mistake = measure.mistake(setting, err)
		}
		return holds
	}
	v.Name = cmp.Or(measure.Field, measure.Name)
	v.Where = filter("where", measure.Where)
	for i, step := range measure.Steps {
		v.Steps = append(v.Steps, filter(fmt.Sprintf("steps[%d].where", i), step.Where))
	}
	if measure.Is(mechanism.Retention) {
		if v.Origin = filter("from", measure.From); v.Origin == nil {
			v.Origin = func(*formula.Event) bool { return true }
		}
	}
	if mistake != nil || measure.Field == "" {
		return v, mistake
	}
	number, err := c.Number(measure.Field)
	if err != nil {
		return v, measure.mistake("field", err)
	}
	v.Number = number
	return v, nil
}

// usable applies the field classes. It returns the field's declared type.
func usable(d *config.Dataset, name string) (formula.Type, error) {
	f, listed := d.Fields[name]
	switch {
	case d.Person.Has(name):
		return 0, fmt.Errorf("%q is the person field, which no metric may read; count people with kind: people", name)
	case !listed:
		hint := config.Suggest(name, sortedKeys(d.Fields))
		if !strings.HasPrefix(hint, "did you mean") {
			hint = "then the operator has approved it"
		}
		problem := fmt.Sprintf("the field %q has no class; add the line `%s: {class: public}` under the fields of dataset %s (%s)", name, name, d.Name, hint)
		return 0, &formula.UnlistedError{Name: name, Problem: problem}
	case f.Class == config.Confidential:
		return 0, fmt.Errorf("the field %q is confidential, so no metric may use it; choose another", name)
	case f.Mask.Kind == config.MaskDrop:
		return 0, fmt.Errorf("the field %q is dropped at ingest; choose another, or change its mask", name)
	case f.Class == config.Sensitive && f.Mask.Kind == "":
		return 0, fmt.Errorf("the field %q is sensitive, so a metric may use only its masked value; give it a mask, such as mask: token", name)
	case f.Mask.Kind != "" || f.Type == config.TypeString:
		return formula.Text, nil
	case f.Type == config.TypeNumber:
		return formula.Number, nil
	}
	return formula.Unknown, nil
}

// Field is a field that metrics may use.
type Field struct {
	Name string `json:"name"`
	Type string `json:"type,omitempty" enum:"number,string"`
}

// UsableFields returns the fields whose class lets a metric use them.
func UsableFields(d *config.Dataset) []Field {
	typeNames := map[formula.Type]string{formula.Number: config.TypeNumber, formula.Text: config.TypeString}
	fields := []Field{}
	for _, name := range sortedKeys(d.Fields) {
		if t, err := usable(d, name); err == nil {
			fields = append(fields, Field{name, typeNames[t]})
		}
	}
	return fields
}

// declare turns the listed groups into keys. A metric with no group_by has one
// group, which is known in advance too.
func (s *Selector) declare(groups [][]config.Label) *config.Error {
	switch {
	case len(groups) > 0 && len(s.Labels) == 0:
		return config.Errorf("groups", "needs group_by, to say which fields the labels belong to")
	case len(groups) > maxGroups:
		return config.Errorf("groups", "there can be at most %d", maxGroups)
	case len(s.Labels) == 0:
		s.Declared = []string{""}
	}
	for i, group := range groups {
		path := fmt.Sprintf("groups[%d]", i)
		if len(group) != len(s.Labels) {
			return config.Errorf(path, "needs one label for each of the %d in group_by", len(s.Labels))
		}
		var key []byte
		for j, label := range group {
			if j > 0 {
				key = append(key, Separator)
			}
			text := []byte(label)
			if s.Labels[j].Type == formula.Number {
				number, reason := decode.Value{Kind: decode.Number, Text: text}.Exact(decode.DecimalPoint)
				if reason != 0 {
					return config.Errorf(path, "%s is a number, so its label must be one", s.Labels[j].Name)
				}
				text = number.Append(nil)
			}
			text, ok := formula.Canonical(text)
			if !ok {
				return config.Errorf(path, "a label cannot hold a NUL character")
			}
			key = append(key, text...)
		}
		s.Declared = append(s.Declared, string(key))
	}
	slices.Sort(s.Declared)
	s.Declared = slices.Compact(s.Declared)
	return nil
}
