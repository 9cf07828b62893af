package catalog

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/window"
)

// TableName names a version's allowances for some whole scopes, as a cluster's
// shards keep them. Allowances that are destroyed never get their name back.
type TableName struct {
	Span window.Span `json:"span"`
	Name string      `json:"name"`
}

// Tables returns the present names of the version's allowances.
func (v *Version) Tables() []TableName {
	if v.TableNames == nil {
		return []TableName{{spans.Always, v.ID()}}
	}
	return v.TableNames
}

// renameTables gives the scopes of a span a new name. The span must begin with
// the oldest open scope or have no end, so that no name is left in two pieces.
func (v *Version) renameTables(span window.Span) {
	names := []TableName{{span, v.ID() + "/" + strings.ToLower(rand.Text()[:12])}}
	before := window.Span{Start: v.Closed, End: span.Start}
	after := spans.From(span.End)
	for _, old := range v.Tables() {
		for _, outside := range []window.Span{before, after} {
			if spans.Meet(old.Span, outside) {
				names = append(names, TableName{spans.Overlap(old.Span, outside), old.Name})
			}
		}
	}
	v.TableNames = slices.DeleteFunc(names, func(t TableName) bool { return t.Span.End <= v.Closed })
}

// Routes returns a route for each masking under which the version reads events, by its name.
func (v *Version) Routes() map[string]Route {
	routes := map[string]Route{}
	reads := window.Span{Start: v.From, End: v.Until}
	for i, m := range v.Maskings {
		if !spans.Meet(reads, v.MaskedSpan(i)) {
			continue
		}
		name := fmt.Sprintf("%s/%x/%.8s", v.ID(), uint64(m.From), m.Metric.Fingerprint)
		routes[name] = Route{m.Metric.Definition, v.Terms, m.Fields, spans.Overlap(reads, v.MaskedSpan(i)), m.LabelTokens}
	}
	return routes
}
