package bound

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Lanes shares a dataset's people out, so that several cores can bound them at once.
//
// A person's token decides their lane, and each metric has a table in every lane. What a
// person may add depends on their own events alone, so the tables together let through
// just what one would.
type Lanes struct {
	all   []*lane
	turns atomic.Uint32 // so that batches that come together start in different lanes
}

// lane guards its table of each metric, while events are added.
type lane struct {
	mu      sync.Mutex
	packs   bool
	rosters map[window.Span]*window.Roster // one for all the scopes that have a span

	// These are room for one metric's part of a batch.
	own        ingest.Selection
	places     []int32 // of own's rows, in the whole selection
	used       []bool  // the work's
	increments Increments
}

// NewLanes returns so many empty lanes, at most 256.
func NewLanes(n int) *Lanes {
	ls := &Lanes{}
	for range n {
		ls.all = append(ls.all, &lane{rosters: map[window.Span]*window.Roster{}})
	}
	return ls
}

// fewestPacked is the number of metrics from which their tables are packed. That makes
// each take twice as long, and a fifth of the memory, which is no gain for one or two.
const fewestPacked = 3

// Expect says how many metrics there are, for the scopes that open from now on. No events may be added meanwhile.
func (ls *Lanes) Expect(metrics int) {
	for _, l := range ls.all {
		l.packs = metrics >= fewestPacked
	}
}

// of returns a person's lane. It leaves alone the token's top bits, by which a table finds them.
func (ls *Lanes) of(p window.Person) int {
	return int(uint64(uint32(p.Hi^p.Lo)) * uint64(len(ls.all)) >> 32)
}

func (l *lane) roster(scope window.Span) *window.Roster {
	if l.rosters[scope] == nil {
		l.rosters[scope] = window.NewRoster()
	}
	return l.rosters[scope]
}

// Work is what a batch has for one metric.
type Work struct {
	Allowances *Split
	Selection  *ingest.Selection
	Open       window.Span
	// Cells takes increments. It may be called from several goroutines at once.
	Cells interface{ AddAll(*Increments) }

	// Used says of each row, once it is added, whether it has changed anything. One
	// that its person's allowance had no room for has not, and need not be stored.
	Used    []bool
	outside int64
}

// Outside returns how many of the selected events were not dated within Open.
func (w *Work) Outside() int64 { return w.outside }

// rowsWorthCores is the least work, in rows, for which a batch has its lanes run at once.
const rowsWorthCores = 4096

// Add bounds a batch for each metric. It is safe for concurrent use, but not with
// any method of a [Split]. A person's events in one batch are taken in their order.
func (ls *Lanes) Add(b *ingest.Batch, work []Work) {
	laneOf := make([]uint8, len(b.Events))
	var hasEvents [256]bool
	for i, event := range b.Events {
		laneOf[i] = uint8(ls.of(event.Person))
		hasEvents[laneOf[i]] = true
	}
	rows := 0
	for i := range work {
		rows += len(work[i].Selection.Rows)
	}
	used := make([]bool, rows)
	for i := range work {
		n := len(work[i].Selection.Rows)
		work[i].Used, used = used[:n], used[n:]
	}
	if rows >= rowsWorthCores {
		inParallel(len(ls.all), func(number int) { ls.all[number].add(number, b, laneOf, work) })
		return
	}
	first := int(ls.turns.Add(1))
	for i := range ls.all {
		if number := (first + i) % len(ls.all); hasEvents[number] {
			ls.all[number].add(number, b, laneOf, work)
		}
	}
}

func (l *lane) add(number int, b *ingest.Batch, laneOf []uint8, work []Work) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range work {
		w := &work[i]
		l.used = w.Used
		// A piece at a time, so that a large request leaves no large buffers behind.
		for from := 0; from < len(w.Selection.Rows); from += rowsWorthCores {
			l.pick(uint8(number), laneOf, w.Selection, from)
			outside := w.Allowances.tables[number].Add(b, &l.own, w.Open, &l.increments)
			if outside > 0 {
				atomic.AddInt64(&w.outside, outside)
			}
			if len(l.increments.cells) > 0 {
				w.Cells.AddAll(&l.increments)
			}
		}
	}
}

// pick fills own with the lane's rows in one piece of a selection.
func (l *lane) pick(number uint8, laneOf []uint8, s *ingest.Selection, from int) {
	width := len(s.Metric.Values)
	piece := s.Rows[from:min(from+rowsWorthCores, len(s.Rows))]
	rows := slices.Grow(l.own.Rows[:0], len(piece))[:len(piece)]
	values := slices.Grow(l.own.Values[:0], len(piece)*width)[:len(piece)*width]
	l.places = slices.Grow(l.places[:0], len(piece))[:len(piece)]
	// Each row is copied, and the next overwrites it unless it is the lane's. A branch
	// on that would be mispredicted half of the time.
	n := 0
	for i, row := range piece {
		rows[n] = row
		l.places[n] = int32(from + i)
		for v := range width {
			values[n*width+v] = s.Values[(from+i)*width+v]
		}
		var isOwn int
		if laneOf[row.Event] == number {
			isOwn = 1
		}
		n += isOwn
	}
	l.own = ingest.Selection{Metric: s.Metric, Rows: rows[:n], Values: values[:n*width]}
}

// inParallel calls do with each number below n, all at once, and waits for them.
func inParallel(n int, do func(number int)) {
	var others sync.WaitGroup
	for number := 1; number < n; number++ {
		others.Go(func() { do(number) })
	}
	do(0)
	others.Wait()
}

// Bytes returns roughly the memory of some metrics' allowances, with their rosters.
// It is safe to call while events are added.
func (ls *Lanes) Bytes(metrics []*Split) (total int64) {
	for number, l := range ls.all {
		l.mu.Lock()
		rosters := map[*window.Roster]bool{}
		for _, s := range metrics {
			total += s.tables[number].Bytes()
			s.tables[number].noteRosters(rosters)
		}
		for roster := range rosters {
			total += roster.Bytes()
		}
		l.mu.Unlock()
	}
	return total
}

// KeepOnly lets go of the rosters that none of some metrics uses. No events may be added meanwhile.
func (ls *Lanes) KeepOnly(metrics []*Split) {
	for number, l := range ls.all {
		inUse := map[*window.Roster]bool{}
		for _, s := range metrics {
			s.tables[number].noteRosters(inUse)
		}
		maps.DeleteFunc(l.rosters, func(_ window.Span, r *window.Roster) bool { return !inUse[r] })
	}
}

func (t *Table) noteRosters(in map[*window.Roster]bool) {
	for part := range t.parts() {
		for _, s := range part.scopes {
			if s.roster != nil {
				in[s.roster] = true
			}
		}
	}
}
