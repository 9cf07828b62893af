package window

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// visitor surveys or settles people, one at a time. What it does for a person reads
// and writes no other person's record, so several visitors can share a table.
type visitor struct {
	*Waiting
	person duePerson

	counts  [][]int64  // a survey's histograms
	totals  cellTotals // of the increments that it has settled
	changed []ref      // records that it has flagged, and that the table has yet to queue
	spent   []int64    // the headers of funnels that it has settled, whose spills have yet to be freed

	lookahead    lookahead
	met          map[Person]bool // see once
	knownOrigins map[originOf]Origin

	// These are room for merging a person's part in a sliding window.
	tokens []Person
	pieces []piece
	runs   [][]piece // of one group each
	merged []int64
	marks  []int64
}

// peoplePerVisitor is the fewest people who are worth a goroutine of their own.
const peoplePerVisitor = 20_000

// loadedAtOnce is how many people's records a visitor loads into the processor's cache together.
const loadedAtOnce = 256

// visitAll visits everyone once, on all cores if there are many people. It returns the visitors.
func (w *Waiting) visitAll(visit func(*visitor, ref)) []*visitor {
	if w.people.packed != nil {
		return w.inParallel(0, func(v *visitor, _, _ int) {
			for at := range w.people.all() {
				visit(v, at)
			}
		})
	}
	return w.visitPages(func(v *visitor, page int) {
		for at := range w.people.inPage(page) {
			visit(v, at)
		}
	})
}

// visitPages is visitAll for a page of records at a time.
func (w *Waiting) visitPages(visit func(v *visitor, page int)) []*visitor {
	var taken atomic.Int64 // pages
	return w.inParallel(w.people.people, func(v *visitor, _, _ int) {
		for page := int(taken.Add(1)) - 1; page < len(w.people.pages); page = int(taken.Add(1)) - 1 {
			visit(v, page)
		}
	})
}

// visitListed visits those who are listed as due in some windows. Someone who is
// listed twice is visited twice, but by the same visitor.
func (w *Waiting) visitListed(c Closing, visit func(*visitor, ref)) []*visitor {
	var listed []Person
	for start, people := range w.due {
		if start < c.Through {
			listed = append(listed, people...)
		}
	}
	return w.inParallel(len(listed), func(v *visitor, turn, turns int) {
		var mine []Person
		for some := range slices.Chunk(listed, loadedAtOnce*turns) {
			// These bits choose a slot of the index, so looking ahead loads no other visitor's record.
			mine = slices.DeleteFunc(append(mine[:0], some...), func(p Person) bool {
				return (p.Hi>>refBits)%uint64(turns) != uint64(turn)
			})
			v.lookahead.prefetch(&w.people, mine)
			for _, p := range mine {
				visit(v, w.people.findOrAdd(p)) // whoever is listed is there, so none is added
			}
		}
	})
}

// inParallel runs as many visitors as so many people are worth, and waits for them.
func (w *Waiting) inParallel(people int, work func(v *visitor, turn, turns int)) []*visitor {
	turns := min(1+people/peoplePerVisitor, runtime.GOMAXPROCS(0))
	if w.people.packed != nil { // it has one bench
		turns = 1
	}
	visitors := make([]*visitor, turns)
	for turn := range visitors {
		visitors[turn] = &visitor{Waiting: w, totals: newCellTotals(w.layout.Width()), knownOrigins: map[originOf]Origin{}}
	}
	var others sync.WaitGroup
	for turn := 1; turn < len(visitors); turn++ {
		others.Go(func() { work(visitors[turn], turn, len(visitors)) })
	}
	work(visitors[0], 0, len(visitors))
	others.Wait()

	for _, v := range visitors {
		w.people.changed = append(w.people.changed, v.changed...)
		for _, header := range v.spent {
			w.spills.release(header)
		}
	}
	return visitors
}

func (v *visitor) markChanged(at ref) {
	if v.people.isBench(at) {
		v.people.markChanged(at)
	} else if v.people.flagChanged(at) {
		v.changed = append(v.changed, at)
	}
}
