package bound

import (
	"iter"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Split is a live metric's allowances: an erasable [Table] in each lane. Events
// come through [Lanes.Add]. Each method here is as the table's of that name, and
// needs the lanes to itself.
type Split struct {
	lanes  *Lanes
	tables []*Table
	// strays are the stored tables of some other number of lanes, until the next checkpoint replaces them.
	strays map[stray]*journal.Journal
}

// NewSplit returns a metric's empty allowances.
func NewSplit(m *metric.Metric, lanes *Lanes) *Split {
	s := &Split{strays: map[stray]*journal.Journal{}}
	for range lanes.all {
		s.tables = append(s.tables, NewErasable(m))
	}
	s.Join(lanes)
	return s
}

// Join moves the allowances to other lanes, of the same number. Scopes that are open keep the rosters that they have.
func (s *Split) Join(lanes *Lanes) {
	s.lanes = lanes
	for number, t := range s.tables {
		for part := range t.parts() {
			part.lane = lanes.all[number]
		}
	}
}

// Add is [Table.Add], for a metric that has its lanes to itself.
func (s *Split) Add(b *ingest.Batch, selection *ingest.Selection, open window.Span, out Receiver) (outside int64) {
	work := []Work{{Allowances: s, Selection: selection, Open: open, Cells: &lockedReceiver{out: out}}}
	s.lanes.Add(b, work)
	return work[0].outside
}

// Bytes is [Table.Bytes], with the rosters.
func (s *Split) Bytes() int64 { return s.lanes.Bytes([]*Split{s}) }

// Scopes is [Table.Scopes].
func (s *Split) Scopes() iter.Seq[window.Span] {
	return func(yield func(window.Span) bool) {
		for _, t := range s.tables {
			for scope := range t.Scopes() {
				if !yield(scope) {
					return
				}
			}
		}
	}
}

// LookBackOnlyBefore is [Table.LookBackOnlyBefore].
func (s *Split) LookBackOnlyBefore(time int64) {
	for _, t := range s.tables {
		t.LookBackOnlyBefore(time)
	}
}

// Survey is [Table.Survey]. A person is in one lane, and so in at most one bin of each sum.
func (s *Split) Survey(ask window.Ask, limits []window.Limit) (exact [][]int64) {
	each := make([][][]int64, len(s.tables))
	inParallel(len(s.tables), func(number int) { each[number] = s.tables[number].Survey(ask, limits) })
	exact = each[0]
	for _, more := range each[1:] {
		for question, bins := range more {
			for bin, people := range bins {
				exact[question][bin] += people
			}
		}
	}
	return exact
}

// Settle is [Table.Settle]. A cell may get an increment from each lane.
func (s *Split) Settle(c window.Closing, limits []window.Limit, from int64, out Receiver) {
	shared := &lockedReceiver{out: out}
	inParallel(len(s.tables), func(number int) { s.tables[number].Settle(c, limits, from, shared) })
}

// CloseWindow is [Table.CloseWindow].
func (s *Split) CloseWindow(start int64, places journal.Places) {
	for number, t := range s.tables {
		t.CloseWindow(start, s.placesOf(number, places))
	}
}

// EndScope is [Table.EndScope].
func (s *Split) EndScope(span window.Span, places journal.Places) {
	for number, t := range s.tables {
		t.EndScope(span, s.placesOf(number, places))
	}
}

// Expired is [Table.Expired].
func (s *Split) Expired(from int64) (lives []window.Span) {
	for _, t := range s.tables {
		lives = append(lives, t.Expired(from)...)
	}
	return lives
}

// Open is [Table.Open].
func (s *Split) Open(time int64) {
	for _, t := range s.tables {
		t.Open(time)
	}
}

// openEverywhere gives each lane every scope that any has. An erasure blocks a person
// in the scopes that are open, and their own lane may have had no event in one.
func (s *Split) openEverywhere() {
	for _, from := range s.tables {
		for _, t := range s.tables {
			t.openAs(from)
		}
	}
}

func (t *Table) openAs(other *Table) {
	for start := range other.scopes {
		t.scopeAt(start)
	}
	for start := range other.kept {
		t.keptAt(start)
	}
	if t.total != nil {
		t.total.openAs(other.total)
	}
}

// Erase is [Table.Erase].
func (s *Split) Erase(people []window.Person) (undos []Undo) {
	s.openEverywhere()
	for number, t := range s.tables {
		undos = append(undos, t.remove(s.inLane(number, people))...)
	}
	countLeft(undos, s.tables...)
	return undos
}

// EraseWaiting is [Table.EraseWaiting].
func (s *Split) EraseWaiting(people []window.Person, closed int64) (cells int) {
	s.openEverywhere()
	for number, t := range s.tables {
		cells += t.EraseWaiting(s.inLane(number, people), closed)
	}
	return cells
}

func (s *Split) inLane(number int, people []window.Person) []window.Person {
	return slices.DeleteFunc(slices.Clone(people), func(p window.Person) bool { return s.lanes.of(p) != number })
}

// RewriteKept is [Table.RewriteKept].
func (s *Split) RewriteKept(places journal.Places) (lives []window.Span) {
	for number, t := range s.tables {
		lives = append(lives, t.RewriteKept(s.placesOf(number, places))...)
	}
	return lives
}
