package mechanism

import (
	"iter"
	"math"
	"slices"
	"strings"
)

// Aggregate holds the cells of one window. It is not safe for concurrent use.
//
// A cell takes its noise once, before it is first checkpointed or released, and
// later increments are added on top. No method returns a total without it.
type Aggregate struct {
	plan  *Plan
	noise Noise

	groups groupIndex
	cells  []cell  // by the group's number
	totals []int64 // Width for each cell

	changed  []int // the cells that the next checkpoint must write
	sweep    sweep
	released bool
}

type cell struct {
	people  int32 // exact, or enough
	noised  bool  // its totals hold their noise, and must never take more
	changed bool
}

// enough is the people count of a cell that is known only to have reached
// max(K, 1), which is all that a checkpoint tells.
const enough = math.MaxInt32

// Cell is one group of a release.
type Cell struct {
	Group  string
	Values []Estimate // one for each measure, or each bin of a Histogram; nil for a declared group that is suppressed
}

// sortByGroup hides the order in which groups arrived, which would tell who came first.
func sortByGroup(cells []Cell) {
	slices.SortFunc(cells, func(a, b Cell) int { return strings.Compare(a.Group, b.Group) })
}

// NewAggregate returns an empty window, for a plan that has no Steps.
func NewAggregate(plan *Plan, noise Noise) *Aggregate {
	return &Aggregate{plan: plan, noise: noise}
}

// Add adds an increment, made by allowances with the plan's bounds, to a group.
func (a *Aggregate) Add(group []byte, increment []int64) {
	a.mustBeOpen()
	i := a.cellOf(group)
	c := &a.cells[i]
	totals := a.totalsOf(i)
	if a.countsPeople() && c.people != enough {
		c.people = int32(min(int64(c.people)+increment[0], enough))
	}
	// A people count that is never released has no noise, so it is not kept among the totals.
	if a.plan.scales[0] > 0 {
		totals[0] += increment[0]
	}
	for j := 1; j < len(totals); j++ {
		if increment[j] != 0 { // most of a histogram's are 0, and their totals need not be loaded
			totals[j] += increment[j]
		}
	}
	if !c.changed {
		c.changed = true
		a.changed = append(a.changed, i)
	}
}

// Remove takes a person out of a group, by the increment that undoes theirs. It
// needs the number of people who are left, which a restored cell does not know.
func (a *Aggregate) Remove(group []byte, undo []int64, left int) {
	a.Add(group, undo)
	if a.countsPeople() {
		a.cells[a.cellOf(group)].people = int32(min(left, enough))
	}
}

func (a *Aggregate) countsPeople() bool { return a.plan.scales[0] > 0 || a.plan.params.Selects() }

// Groups yields the groups that have a cell. They are as secret as a checkpoint.
func (a *Aggregate) Groups() iter.Seq[string] { return a.groups.all() }

// Release returns the cells that may show, sorted by group, and destroys the
// aggregate: changing, checkpointing or releasing it again panics. If the plan's
// groups are declared, pass them, and each is listed whether it shows or not.
func (a *Aggregate) Release(declared []string) []Cell { return a.ReleaseUnder(nil, declared) }

// ReleaseUnder is [Aggregate.Release] for a plan that [Plan.Waits]. It needs the very
// bounds under which the increments were made, and gives values only for the
// measures that [Plan.Shows] under them.
func (a *Aggregate) ReleaseUnder(learned Learned, declared []string) []Cell {
	a.mustBeOpen()
	selection := a.plan.selectionAt(a.plan.hardest, learned)
	var out []Cell
	if a.plan.params.Declared {
		// The list comes from the declaration alone. A group that nobody was in
		// gets a cell of zeros, so that it takes noise like any other.
		for _, group := range slices.Compact(slices.Sorted(slices.Values(declared))) {
			i := a.cellOf([]byte(group))
			out = append(out, Cell{group, a.read(i, selection, learned)})
		}
	} else {
		for i := range a.cells {
			if values := a.read(i, selection, learned); values != nil {
				out = append(out, Cell{string(a.groups.key(i)), values})
			}
		}
		sortByGroup(out)
	}
	// A second release would be a second draw on the same true totals.
	clear(a.totals)
	*a = Aggregate{released: true}
	return out
}

// read returns a cell's estimates, or nil if it must stay hidden. No draw
// is made for a total that will never be read.
func (a *Aggregate) read(i int, selection *selection, learned Learned) []Estimate {
	c := a.cells[i]
	totals := a.totalsOf(i)
	selects := a.plan.params.Selects()
	// A cell must pass two tests. The first, on the exact count, keeps the promise
	// that no group below k shows. Alone, it would tell that a cell has reached k.
	if selects && int64(c.people) < a.plan.params.floor() {
		return nil
	}
	tested := selection.accumulator
	if !c.noised {
		a.addNoise(totals, 0, tested+1)
	}
	// The second, on the noised count, hides that: a cell of exactly k people
	// passes it only with the chance that delta pays for.
	if selects && totals[tested] < selection.least {
		return nil
	}
	if !c.noised {
		a.addNoise(totals, tested+1, len(totals))
	}
	return a.plan.estimates(totals, a.plan.hardest, selection, learned)
}

// addNoise gives each of totals[from:to] a draw of its own.
func (a *Aggregate) addNoise(totals []int64, from, to int) {
	for j := from; j < to; j++ {
		if scale := a.plan.scales[j]; scale > 0 {
			totals[j] += a.noise(Draw{Law: a.plan.params.Law, Scale: scale, Concentrated: a.plan.params.Rho > 0})
		}
	}
}

// Bytes returns roughly the memory that the aggregate holds.
func (a *Aggregate) Bytes() int64 {
	return a.groups.bytes() + 8*int64(cap(a.totals)+cap(a.cells)+cap(a.changed))
}

// cellOf returns the number of a group's cell, which it makes if need be.
func (a *Aggregate) cellOf(group []byte) int {
	i, isNew := a.groups.number(group)
	if isNew {
		a.cells = append(a.cells, cell{})
		a.totals = append(a.totals, make([]int64, a.plan.Width())...)
	}
	return i
}

func (a *Aggregate) totalsOf(i int) []int64 {
	width := a.plan.Width()
	return a.totals[i*width : (i+1)*width]
}

func (a *Aggregate) mustBeOpen() {
	if a.released {
		panic("mechanism: the aggregate was already released")
	}
}
