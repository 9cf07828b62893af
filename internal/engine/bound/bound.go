// Package bound keeps one metric's allowances. Events go in, and what each may add
// to its cell comes out. This is the only place where a person's part is bounded.
//
// Where the metric's plan waits, nothing comes out as events go in. They wait in
// the table until [Table.Settle] bounds their window.
//
// A sliding window and a retention read earlier events too, from tables that are kept
// for that (kept.go). A metric's total has a whole table of its own (total.go).
//
// A live metric has a table in each of its dataset's lanes (lanes.go, split.go), so that
// several cores can bound different people at once.
//
// It knows nothing of noise or of the ledger. All that it holds is exact, so it is
// secret, and is destroyed when its scope ends.
package bound

import (
	"iter"
	"math"

	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Receiver takes increments. It must keep neither the group nor the increment.
type Receiver interface {
	Add(w window.Span, group []byte, increment []int64)
}

// Table is the allowances of a metric's open scopes. It is not safe for concurrent use.
type Table struct {
	metric   *metric.Metric
	erasable bool
	lane     *lane            // nil unless it is part of a [Split]
	scopes   map[int64]*scope // by start
	steps    map[int64]*step  // of a running total, by start
	skipped  map[int64]bool   // windows, by start

	kept        map[int64]*kept // by start
	placed      map[int64]place // of a metric that looks back, by the window's start; they are slow to work out
	originsOnly int64           // earlier events are only remembered, for a retention to look back to

	total  *Table
	prefix string // of the names of its stored tables

	// Events come mostly in order, so the last one's window is likely the next one's too.
	last      place
	increment []int64
	ahead     []window.Person
	digests   []uint64 // of their groups
}

type scope struct {
	window.Span
	allowances *window.Allowances // unless the plan waits
	waiting    *window.Waiting    // if it does
	people                        // whichever of those it has
	roster     *window.Roster     // nil unless they are packed
	journal    journal.Journal
}

// people is what both kinds of allowances can do.
type people interface {
	Prefetch([]window.Person)
	Checkpoint(emit func(part []byte)) (passEnded bool)
	restorer
	Bytes() int64
}

// place is where an event's time puts it.
type place struct {
	window.Span
	takes window.Span // the time that it is for: its window, unless a query's range cuts that
	scope *scope      // nil if the window's own allowances take no events
	step  *step       // of a running total

	kept   *kept // if the metric looks back
	number int64 // of a sliding window's step
}

// New returns an empty table, from which nobody can be erased.
func New(m *metric.Metric) *Table {
	t := &Table{
		metric:      m,
		scopes:      map[int64]*scope{},
		steps:       map[int64]*step{},
		skipped:     map[int64]bool{},
		kept:        map[int64]*kept{},
		placed:      map[int64]place{},
		originsOnly: math.MinInt64,
		increment:   make([]int64, m.Width()),
	}
	if m.Total != nil {
		t.total = New(m.Total)
		t.total.prefix = journal.TotalPrefix
		t.total.increment = make([]int64, m.Width())
	}
	return t
}

// NewErasable returns an empty table that keeps what [Table.Erase] needs.
func NewErasable(m *metric.Metric) *Table {
	t := New(m)
	t.erasable = true
	return t
}

// Skip makes a window's events use no allowance and add nothing. It is for a
// window that has been released before.
func (t *Table) Skip(w window.Span) {
	for part := range t.parts() {
		part.skipped[w.Start] = true
	}
}

// Add bounds the selected events that are dated within open, and gives their
// increments to out. It returns how many were not within it.
func (t *Table) Add(b *ingest.Batch, s *ingest.Selection, open window.Span, out Receiver) (outside int64) {
	if t.total != nil {
		t.total.Add(b, s, open, out)
	}
	width := len(s.Metric.Values)
	waits := t.metric.Plan.Waits()
	for i, row := range s.Rows {
		event := &b.Events[row.Event]
		if !open.Contains(event.Time) {
			outside++
			continue
		}
		if !t.last.takes.Contains(event.Time) {
			t.last = t.placeAt(event.Time)
		}
		at := &t.last
		if i%lookAhead == 0 {
			t.prefetch(b, s.Rows[i:min(i+lookAhead, len(s.Rows))])
		}

		values := s.Values[i*width : (i+1)*width]
		var isUsed bool
		switch {
		case waits:
			group, counts := t.groupOf(b, row)
			isUsed = counts && at.addWaiting(event.Person, group, values)
		case at.scope == nil:
		case at.step != nil:
			isUsed = t.addRunning(at.step, b, row, values, out)
		default:
			isUsed = at.scope.allowances.Add(event.Person, b.Cell(row, at.Start), values, t.increment)
			if isUsed {
				out.Add(at.Span, b.Key(row), t.increment)
			}
		}
		if isUsed && t.lane != nil {
			t.lane.used[t.lane.places[i]] = true
		}
	}
	return outside
}

// lookAhead is how many people's allowances are loaded into the processor's cache together.
const lookAhead = 256

func (t *Table) prefetch(b *ingest.Batch, rows []ingest.Row) {
	t.ahead = t.ahead[:0]
	for _, row := range rows {
		t.ahead = append(t.ahead, b.Events[row.Event].Person)
	}
	if t.last.scope != nil {
		t.last.scope.Prefetch(t.ahead)
	}
	if s := t.last.scope; s != nil && s.waiting != nil && t.metric.MaxCells > 1 {
		t.digests = t.digests[:0]
		for _, row := range rows {
			t.digests = append(t.digests, b.Group(row).Digest)
		}
		s.waiting.PrefetchCells(t.digests, t.last.Start)
	}
	if t.last.kept != nil {
		t.last.kept.Prefetch(t.ahead)
	}
}

func (t *Table) placeAt(time int64) place {
	w := t.metric.Windows.At(time)
	at := place{Span: w, takes: w}
	switch {
	case t.metric.LooksBack():
		return t.placeLookingBack(at.Span, time)
	case t.skipped[at.Start]:
	case t.metric.Steps > 0 && t.metric.StepOf(at.Span) >= t.metric.Steps:
		// A step past the last comes only if the clocks go back by over an hour, as Antarctica/Troll's do.
	case t.metric.Steps == 0 || t.metric.Plan.Waits():
		at.scope = t.scopeAt(time)
	default:
		at.step = t.stepAt(at.Span)
		at.scope = at.step.scope
	}
	return at
}

func (t *Table) scopeAt(time int64) *scope {
	if s := t.last.scope; s != nil && s.Contains(time) {
		return s
	}
	span := t.metric.Scopes.At(time)
	s := t.scopes[span.Start]
	if s == nil {
		s = t.newScope(span)
		t.scopes[span.Start] = s
	}
	return s
}

func (t *Table) newScope(span window.Span) *scope {
	s := &scope{Span: span}
	var pack func(*window.Roster)
	if plan := t.metric.Plan; plan.Waits() {
		s.waiting = newWaiting(plan.Layout())
		s.waiting.LookBack(t.originOf)
		s.people = s.waiting
		pack = s.waiting.Pack
	} else {
		allowances, err := window.NewAllowances(plan.Bounds())
		if err != nil {
			panic(err) // a plan's bounds are valid
		}
		s.allowances = allowances
		s.people = allowances
		pack = allowances.Pack
	}
	if t.lane != nil && t.lane.packs {
		s.roster = t.lane.roster(span)
		pack(s.roster)
	}
	return s
}

// Scopes yields the scopes that have allowances, and the life of each table that is
// kept for later ones. Some come more than once. One may be ended meanwhile.
func (t *Table) Scopes() iter.Seq[window.Span] {
	return func(yield func(window.Span) bool) {
		for s := range t.Stored() {
			if !yield(s.Scope) {
				return
			}
		}
	}
}

// CloseWindow forgets what was kept for one window alone, and deletes its stored parts.
func (t *Table) CloseWindow(start int64, places journal.Places) {
	if s := t.steps[start]; s != nil {
		s.journal.Erase(places(s.scope.Span, stepTable(start)))
		delete(t.steps, start)
		t.last = place{}
	}
}

// EndScope destroys all that is held for one of [Table.Scopes], and deletes its stored parts.
func (t *Table) EndScope(span window.Span, places journal.Places) {
	for part := range t.parts() {
		part.endScope(span, places)
	}
}

func (t *Table) endScope(span window.Span, places journal.Places) {
	t.last = place{}
	if k := t.kept[span.Start]; k != nil && k.Life == span {
		k.journal.Erase(places(span, t.prefix+keptTable))
		delete(t.kept, span.Start)
		clear(t.placed)
	}
	s := t.scopes[span.Start]
	if s == nil || s.Span != span {
		return
	}
	for _, step := range t.steps {
		if step.scope == s {
			t.CloseWindow(step.Start, places)
		}
	}
	s.journal.Erase(places(s.Span, t.prefix+AllowancesTable))
	delete(t.scopes, span.Start)
}

// Bytes returns roughly the memory that the table holds, apart from any rosters.
func (t *Table) Bytes() int64 {
	const overhead = 400 // of a scope or a step with nothing in it
	total := overhead * int64(len(t.scopes)+len(t.steps)+len(t.kept))
	for _, s := range t.scopes {
		total += s.Bytes()
	}
	for _, k := range t.kept {
		total += k.Bytes()
	}
	for _, s := range t.steps {
		if s.additions != nil {
			total += s.additions.Bytes()
		}
	}
	if t.total != nil {
		total += t.total.Bytes()
	}
	return total
}
