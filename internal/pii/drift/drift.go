// Package drift samples live events, and notices where they no longer fit their
// policy: a field that has no class, or personal values in one that is public.
//
// It only advises: no finding changes how an event is masked. A finding never
// holds a value, and there is a limit on how many are kept.
package drift

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/pii/discover"
)

const (
	perSecond    = 500
	mostFindings = 20 // of each sort, in a dataset
	longestText  = 16 << 10
	remembered   = 24 * time.Hour
	// A finding that comes from elsewhere with no name cannot be checked against the
	// policy, so it lasts only this long unless it is seen again.
	rememberedUnnamed = time.Hour
)

// Finding is a field that needs an operator's eye. It holds no value, and no key
// that could be one: the keys of a map are chosen by the data, and can be names.
type Finding struct {
	Field string // ends in [discover.AnyKey] where a key is withheld
	Kind  string // of the personal values in a public field; empty if the field has no class
}

// IsUnnamed reports whether the field's own key is withheld.
func (f Finding) IsUnnamed() bool {
	return f.Field == discover.AnyKey || strings.HasSuffix(f.Field, "."+discover.AnyKey)
}

// isLike reports whether two findings are of one sort: personal values, a new field that is named, or one that is not.
func (f Finding) isLike(other Finding) bool {
	return (f.Kind == "") == (other.Kind == "") && f.IsUnnamed() == other.IsUnnamed()
}

// sighting is the last time that a finding was seen.
type sighting struct {
	expires time.Time
	key     string // the column key of its real path, which never leaves the watch
}

// Watch samples one dataset. It is safe for concurrent use.
type Watch struct {
	now      func() time.Time
	limiter  *rate.Limiter // of records
	requests *rate.Limiter // of those that get one look when it has run out

	mu      sync.Mutex
	policy  *mask.Policy
	fields  map[string]config.Field // by column key, and also each path that leads to one
	found   map[Finding]sighting
	numbers map[string]int // for each field, the bare numbers that look personal less those that do not
}

// New returns a watch that has seen nothing.
func New(now func() time.Time) *Watch {
	return &Watch{
		now: now, limiter: rate.NewLimiter(perSecond, perSecond), requests: rate.NewLimiter(perSecond, perSecond),
		found: map[Finding]sighting{}, numbers: map[string]int{},
	}
}

// Wanted returns how many of so many records to look at now. So that a busy sender
// cannot crowd out a quiet one, that is at least one, unless requests themselves come too fast.
func (w *Watch) Wanted(records int) int {
	now := w.now()
	n := min(records, int(w.limiter.TokensAt(now)))
	w.limiter.AllowN(now, n)
	if n < 1 && !w.requests.AllowN(now, 1) {
		return 0
	}
	return min(records, max(n, 1))
}

// leadsOn marks a path that has no class, but has fields beneath it that do.
var leadsOn = config.Field{Class: "beneath"}

// follow indexes a policy's fields, unless it has a policy as new. The caller holds mu.
func (w *Watch) follow(p *mask.Policy) {
	if w.policy != nil && w.policy.Version >= p.Version {
		return
	}
	fields := map[string]config.Field{}
	for _, name := range p.Dataset.EventOptions().Paths {
		fields[decode.ColumnKey(name)] = config.Field{Class: config.Sensitive}
	}
	for name, f := range p.Dataset.FieldsInRecords() {
		if !p.Dataset.Person.Has(name) {
			fields[decode.ColumnKey(config.FieldPath(name))] = f
		}
	}
	for _, path := range slices.Collect(maps.Keys(fields)) {
		for i := range len(path) {
			if _, listed := fields[path[:i]]; path[i] == '.' && !listed {
				fields[path[:i]] = leadsOn
			}
		}
	}
	w.policy = p
	w.fields = fields
}

// See looks at a record from a sender of whom nothing is known.
func (w *Watch) See(p *mask.Policy, record decode.Node) { w.From(Sender{}).See(p, record) }

// walk looks at the node at a path, which lies in the given listed field.
func (w SenderWatch) walk(n decode.Node, path, name string, field config.Field) {
	if isOpen(field) && len(n.Text) > 0 {
		w.search(name, n.Text)
	}
	for _, child := range n.Children {
		if n.Kind == decode.Array {
			w.walk(child, path, name, field)
			continue
		}
		below := strings.TrimPrefix(path+"."+child.Name, ".")
		own, listed := w.fields[decode.ColumnKey(below)]
		switch {
		case listed && (own.Class != leadsOn.Class || field.Class == leadsOn.Class):
			w.walk(child, below, below, own)
		case field.Class != leadsOn.Class:
			w.walk(child, below, name, field)
		case child.Name != "":
			w.noteUnlisted(child, path, below)
		}
	}
}

// printable names a new key that lies in a path which the policy spells out. Any
// nested object may be a map, so only a common name at the top is given.
func printable(path, key string) string {
	switch {
	case path != "":
		return path + "." + discover.AnyKey
	case discover.IsCommonName(key):
		return key
	}
	return discover.AnyKey
}

func isOpen(f config.Field) bool { return f.Class == config.Public && f.Mask.Kind == "" }

// search notes the personal values in the text of a public field.
func (w *Watch) search(field string, text []byte) {
	spans := w.policy.Finder.Find(text[:min(len(text), longestText)])
	// One order number in forty passes for a card, so bare numbers must agree.
	if len(strings.Trim(string(text), "0123456789")) == 0 && len(text) > 8 {
		vote := -1
		if len(spans) > 0 {
			vote = 1
		}
		// The lead is capped, so that a field which changes is soon noticed.
		w.numbers[field] = min(max(w.numbers[field]+vote, -10), 10)
		if w.numbers[field] <= 0 {
			return
		}
	}
	for _, span := range spans {
		w.note(Finding{field, string(span.Kind)}, field, remembered)
	}
}

// note keeps or renews a finding, unless there are already too many of its sort.
func (w *Watch) note(f Finding, path string, lasts time.Duration) {
	alike := 0
	for other := range w.found {
		if other != f && other.isLike(f) {
			alike++
		}
	}
	if alike < mostFindings {
		w.found[f] = sighting{expires: w.now().Add(lasts), key: decode.ColumnKey(path)}
	}
}

// Remember takes a finding from before a restart, or from a cluster's worker.
func (w *Watch) Remember(f Finding) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if f.IsUnnamed() {
		w.note(f, f.Field, rememberedUnnamed)
	} else {
		w.note(f, f.Field, remembered)
	}
}

// Printable returns a finding that was stored or sent by another process, without
// any key that this one would withhold.
func (w *Watch) Printable(p *mask.Policy, f Finding) Finding {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.follow(p)
	return w.withhold(f)
}

func (w *Watch) withhold(f Finding) Finding {
	if f.Kind != "" { // the field is one that the policy lists
		return f
	}
	var path string
	for end := range len(f.Field) {
		if f.Field[end] != '.' {
			continue
		}
		if _, known := w.fields[decode.ColumnKey(f.Field[:end])]; known {
			path = f.Field[:end]
		}
	}
	return Finding{Field: printable(path, f.Field)}
}

// Findings returns those of the last day that a policy has not settled.
func (w *Watch) Findings(p *mask.Policy) []Finding {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.follow(p)
	maps.DeleteFunc(w.found, func(f Finding, seen sighting) bool {
		field, listed := w.fields[seen.key]
		settled := f.Kind == "" && listed || f.Kind != "" && !isOpen(field)
		return settled || w.now().After(seen.expires)
	})
	var findings []Finding
	for f := range w.found {
		findings = append(findings, w.withhold(f))
	}
	slices.SortFunc(findings, func(a, b Finding) int { return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Kind, b.Kind)) })
	return slices.Compact(findings)
}
