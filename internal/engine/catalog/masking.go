package catalog

import (
	"maps"
	"reflect"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Masking is the types and masks under which a version reads the events from a time on.
type Masking struct {
	From   int64                   `json:"from"`
	Fields map[string]config.Field `json:"fields"`
	// LabelTokens is false only in format 1, where a metric read the tokens that exports have.
	LabelTokens bool `json:"label_tokens,omitempty"`

	Metric *metric.Metric `json:"-"` // the definition, compiled under these masks
}

func newMasking(from int64, m *metric.Metric) Masking {
	return Masking{From: from, Fields: m.Policy, LabelTokens: true, Metric: m}
}

// Metric returns the version as it is compiled for its first open window.
func (v *Version) Metric() *metric.Metric { return v.Maskings[0].Metric }

// Newest returns the version as it is compiled under the newest masks.
func (v *Version) Newest() *metric.Metric { return v.Maskings[len(v.Maskings)-1].Metric }

// MaskedSpan returns the event time that falls under one of the version's maskings.
func (v *Version) MaskedSpan(i int) window.Span {
	span := window.Span{Start: v.Maskings[i].From, End: forever}
	if i+1 < len(v.Maskings) {
		span.End = v.Maskings[i+1].From
	}
	return span
}

// NeedsRemask reports whether m, which is the version under the present policy, reads events differently.
func (v *Version) NeedsRemask(m *metric.Metric) bool {
	return !reflect.DeepEqual(m.Policy, v.Newest().Policy) || v.Newest().ExportTokens
}

// Remask has the version read events under m's masks. They can change its groups,
// so they start at a scope's boundary, by event time. Its allowances and its
// charges go on as they were, but for the scopes that it returns, which the caller
// must destroy.
func (v *Version) Remask(m *metric.Metric, now int64) (destroyed window.Span) {
	from := m.Scopes.At(max(now, v.Closed)).End
	if v.From > now { // it has yet to read anything that it will keep
		from = v.Closed
	}
	destroyed = v.dropScopesFrom(from)
	if m.Slides > 0 { // its steps are kept in blocks, which cannot be parted, so it starts again
		from = v.Closed
		destroyed = interrupt(v, Change{})
		v.MissedUntil(now)
	} else if m.LooksBack() { // nobody can be found under the groups that they had before
		v.MissedUntil(from - 1)
	}
	v.Maskings = slices.DeleteFunc(v.Maskings, func(old Masking) bool { return old.From >= from })
	v.Maskings = append(v.Maskings, newMasking(from, m))
	v.DropOldMaskings()
	return destroyed
}

// DropOldMaskings leaves first the masking of the oldest open window, and reports
// whether that is another than before.
func (v *Version) DropOldMaskings() (changed bool) {
	for len(v.Maskings) > 1 && v.Maskings[1].From <= v.Closed {
		v.Maskings = v.Maskings[1:]
		changed = true
	}
	return changed
}

// compileMaskings compiles a stored version under each of its maskings, if the
// present policy still lets it use those fields at all.
func (v *Version) compileMaskings(present *config.Dataset) error {
	if _, err := metric.Recompile(v.Definition, present, v.Terms); err != nil {
		return err
	}
	for i, stored := range v.Maskings {
		route := Route{Definition: v.Definition, Terms: v.Terms, Fields: stored.Fields, LabelTokens: stored.LabelTokens}
		m, err := route.Compile(present)
		if err != nil {
			return err
		}
		v.Maskings[i].Metric = m
	}
	return nil
}

// Route is what one version of a metric takes from the events of a stretch of
// time. It has all that a cluster's worker needs to compile it.
type Route struct {
	Definition  config.Metric           `json:"definition"`
	Terms       metric.Terms            `json:"terms"`
	Fields      map[string]config.Field `json:"fields"`
	Span        window.Span             `json:"span"`
	LabelTokens bool                    `json:"label_tokens,omitempty"` // as in its masking
}

// Compile compiles a route's metric under its own masks.
func (r Route) Compile(present *config.Dataset) (*metric.Metric, *config.Error) {
	then := *present
	then.Fields = map[string]config.Field{}
	maps.Copy(then.Fields, present.Fields)
	for name, f := range r.Fields {
		f.Class = config.Internal
		then.Fields[name] = f
	}
	m, err := metric.Recompile(r.Definition, &then, r.Terms)
	if err != nil {
		return nil, err
	}
	m.ExportTokens = !r.LabelTokens && m.ReadsTokens()
	return m, nil
}
