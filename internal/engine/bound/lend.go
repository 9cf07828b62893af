package bound

import (
	"maps"

	"github.com/noisefloor-dp/noisefloor/window"
)

// Lend moves some whole scopes to a table of their own, so that another goroutine can add
// their events. This table must not be asked about that time until [Table.TakeBack], or
// people would have a second allowance in it. It is not for a sliding window, whose steps share tables.
func (t *Table) Lend(span window.Span) *Table {
	lent := New(t.metric)
	t.lendTo(lent, span)
	return lent
}

func (t *Table) lendTo(lent *Table, span window.Span) {
	lent.skipped = t.skipped // which no longer changes
	lent.originsOnly = t.originsOnly
	moveWithin(span, t.scopes, lent.scopes)
	moveWithin(span, t.steps, lent.steps)
	moveWithin(span, t.kept, lent.kept)
	clear(t.placed)
	t.last = place{}
	if t.total != nil {
		t.total.lendTo(lent.total, span)
	}
}

func moveWithin[T any](span window.Span, from, to map[int64]T) {
	for start, v := range from {
		if span.Contains(start) {
			to[start] = v
			delete(from, start)
		}
	}
}

// TakeBack ends what [Table.Lend] began. The other table must not be used again.
func (t *Table) TakeBack(lent *Table) {
	for start, s := range lent.scopes {
		t.scopes[start] = s
		if s.waiting != nil { // its origins may be among the scopes that stayed here
			s.waiting.LookBack(t.originOf)
		}
	}
	maps.Copy(t.steps, lent.steps)
	maps.Copy(t.kept, lent.kept)
	if t.total != nil {
		t.total.TakeBack(lent.total)
	}
}
