// Package drift samples live events, and notices where they no longer fit their
// policy: a field that has no class, or personal values in one that is public.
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
	"github.com/noisefloor-dp/noisefloor/internal/decode"
	"github.com/noisefloor-dp/noisefloor/internal/mask"
)

const (
	perSecond    = 500
	mostFindings = 20 // of each of the two sorts, in a dataset
	longestText  = 16 << 10
	longestName  = 100
	remembered   = 24 * time.Hour
)

// Finding is a field that needs an operator's eye. It holds no value.
type Finding struct {
	Field string
	Kind  string // of the personal values in a public field; empty if the field has no class
}

// Watch samples one dataset. It is safe for concurrent use.
type Watch struct {
	now     func() time.Time
	limiter *rate.Limiter

	mu      sync.Mutex
	policy  *mask.Policy
	fields  map[string]config.Field // by column key, and also each path that leads to one
	found   map[Finding]time.Time   // when each was last seen
	numbers map[string]int          // for each field, the bare numbers that look personal less those that do not
}

// New returns a watch that has seen nothing.
func New(now func() time.Time) *Watch {
	return &Watch{now: now, limiter: rate.NewLimiter(perSecond, perSecond), found: map[Finding]time.Time{}, numbers: map[string]int{}}
}

// Wanted returns how many of so many records to look at now. It is always at least one.
func (w *Watch) Wanted(records int) int {
	now := w.now()
	n := min(records, int(w.limiter.TokensAt(now)))
	w.limiter.AllowN(now, n)
	return min(records, max(n, 1))
}

// leadsOn marks a path that has no class, but has fields beneath it that do.
var leadsOn = config.Field{Class: "beneath"}

func (w *Watch) follow(p *mask.Policy) {
	if w.policy != nil && w.policy.Version >= p.Version {
		return
	}
	fields := map[string]config.Field{}
	for _, name := range append([]string{p.Dataset.Person}, p.Dataset.Time.Field...) {
		fields[decode.ColumnKey(name)] = config.Field{Class: config.Sensitive}
	}
	for name, f := range p.Dataset.Fields {
		if !decode.SameColumn(name, p.Dataset.Person) {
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
	w.policy, w.fields = p, fields
}

// See looks at a record.
func (w *Watch) See(p *mask.Policy, record decode.Node) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.follow(p)
	w.walk(record, "", "", leadsOn)
}

// walk looks at the node at a path, which lies in the given listed field.
func (w *Watch) walk(n decode.Node, path, name string, field config.Field) {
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
		case child.Name != "": // only the topmost is named, since the keys beneath may be values
			scrubbed := string(w.policy.Finder.Scrub(nil, []byte(below[:min(len(below), longestText)])))
			w.note(Finding{Field: strings.ToValidUTF8(scrubbed[:min(len(scrubbed), longestName)], "")})
		}
	}
}

func isOpen(f config.Field) bool { return f.Class == config.Public && f.Mask.Kind == "" }

func (w *Watch) search(field string, text []byte) {
	spans := w.policy.Finder.Find(text[:min(len(text), longestText)])
	// One order number in forty passes for a card, so bare numbers must agree.
	if len(strings.Trim(string(text), "0123456789")) == 0 && len(text) > 8 {
		if w.numbers[field] = min(max(w.numbers[field]+2*min(len(spans), 1)-1, -10), 10); w.numbers[field] <= 0 {
			return
		}
	}
	for _, span := range spans {
		w.note(Finding{field, string(span.Kind)})
	}
}

func (w *Watch) note(f Finding) {
	alike := 0
	for other := range w.found {
		if other != f && (other.Kind == "") == (f.Kind == "") {
			alike++
		}
	}
	if alike < mostFindings {
		w.found[f] = w.now()
	}
}

// Remember takes a finding from before a restart.
func (w *Watch) Remember(f Finding) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.note(f)
}

// Findings returns those of the last day that a policy has not settled.
func (w *Watch) Findings(p *mask.Policy) []Finding {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.follow(p)
	maps.DeleteFunc(w.found, func(f Finding, seen time.Time) bool {
		field, listed := w.fields[decode.ColumnKey(f.Field)]
		return w.now().Sub(seen) > remembered || f.Kind == "" && listed || f.Kind != "" && !isOpen(field)
	})
	return slices.SortedFunc(maps.Keys(w.found), func(a, b Finding) int { return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Kind, b.Kind)) })
}
