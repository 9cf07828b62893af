package mechanism

import (
	"iter"
	"maps"
	"slices"
)

// Totals holds the running totals of one period's groups. It is not safe for
// concurrent use. Its history is exact, so it is as secret as allowances are.
type Totals struct {
	plan  *Plan
	noise Noise

	index  map[string]*series
	groups []*series
	next   int // the first step that has not been released
	bytes  int64

	changed []*series
	sweep   sweep
}

// series is one group.
type series struct {
	group   string
	history []int64   // for each step that has any: the step, then its increment
	memory  [][]int64 // each accumulator's draws; nil until it is first read
	shown   bool      // it has passed a step's threshold

	totals []int64 // of history[:summed]
	summed int

	changed    bool
	stepsFrom  int   // the first word of history that has changed since the last checkpoint
	memoryFrom []int // and of each memory
}

func (s *series) ensureMemory() {
	if s.memory == nil {
		s.memory = make([][]int64, len(s.totals))
		s.memoryFrom = make([]int, len(s.totals))
	}
}

// NewTotals returns an empty period, for a plan that has Steps.
func NewTotals(plan *Plan, noise Noise) *Totals {
	return &Totals{plan: plan, noise: noise, index: map[string]*series{}}
}

// Add adds an increment, made by allowances with the plan's bounds, to a group at
// a step, counted from 0. It panics if that step or a later one has been released.
func (t *Totals) Add(group []byte, step int, increment []int64) {
	if step < t.next {
		panic("mechanism: that step was already released")
	}
	s := t.index[string(group)]
	if s == nil {
		s = t.addSeries(string(group))
	}
	at := t.find(s, step)
	for i, v := range increment {
		s.history[at+1+i] += v
	}
	t.touch(s)
	s.stepsFrom = min(s.stepsFrom, at)
}

// find returns where a step is in a history, and makes room for it if need be.
func (t *Totals) find(s *series, step int) int {
	size := 1 + t.plan.Width()
	at := len(s.history)
	for at > 0 && s.history[at-size] >= int64(step) {
		at -= size
	}
	if at == len(s.history) || s.history[at] != int64(step) {
		s.history = append(s.history, make([]int64, size)...)
		copy(s.history[at+size:], s.history[at:])
		clear(s.history[at : at+size])
		s.history[at] = int64(step)
		t.bytes += int64(10 * size)
	}
	return at
}

func (t *Totals) addSeries(group string) *series {
	s := &series{group: group, totals: make([]int64, t.plan.Width())}
	t.index[group] = s
	t.groups = append(t.groups, s)
	t.bytes += int64(200 + len(group) + 8*len(s.totals))
	return s
}

// touch queues a group for the next checkpoint, once.
func (t *Totals) touch(s *series) {
	if !s.changed {
		s.changed = true
		t.changed = append(t.changed, s)
	}
}

// Release returns the groups that may show at a step, sorted. Steps are released
// in order, each at most once, and are below the plan's Steps; any other panics.
// If the plan's groups are declared, pass them, and each is listed whether it
// shows or not.
//
// A group that has shown goes on showing. That depends on earlier releases alone.
func (t *Totals) Release(step int, declared []string) []Cell {
	return t.ReleaseUnder(nil, step, declared)
}

// ReleaseUnder is to [Totals.Release] what [Aggregate.ReleaseUnder] is to
// [Aggregate.Release]. The bounds must be the same for every step of the period.
func (t *Totals) ReleaseUnder(learned Learned, step int, declared []string) []Cell {
	if step < t.next || step >= t.plan.params.Steps {
		panic("mechanism: that step was already released, or is past the period's last")
	}
	t.next = step + 1
	shape := t.plan.stream.shapeAt(step)
	groups := t.groups
	if t.plan.params.Declared {
		groups = nil
		for _, group := range slices.Compact(slices.Sorted(slices.Values(declared))) {
			if t.index[group] == nil {
				t.addSeries(group)
			}
			groups = append(groups, t.index[group])
		}
	}
	var out []Cell
	selection := t.plan.selectionAt(shape, learned)
	noised := make([]int64, t.plan.Width())
	for _, s := range groups {
		if t.read(s, step, selection.test, noised) {
			out = append(out, Cell{s.group, t.plan.estimates(noised, shape, selection, learned)})
		} else if t.plan.params.Declared {
			out = append(out, Cell{Group: s.group})
		}
	}
	sortByGroup(out)
	return out
}

// read reports whether a group shows, and if so fills noised. A stream's earlier
// steps are drawn when it is first read, which is as good as having drawn them then.
func (t *Totals) read(s *series, step int, test test, noised []int64) bool {
	width := t.plan.Width()
	for ; s.summed < len(s.history) && s.history[s.summed] <= int64(step); s.summed += 1 + width {
		for i := range s.totals {
			s.totals[i] += s.history[s.summed+1+i]
		}
	}
	// The same two tests as in [Aggregate.read]: first the exact count against k.
	if test.least > 0 && s.totals[0] < t.plan.params.floor() {
		return false
	}
	t.touch(s) // its draws must be stored, or a restart would make them again
	s.ensureMemory()
	for i, scale := range t.plan.scales {
		if scale > 0 {
			noised[i] = t.noisedTotal(s, i, step)
		}
		// Then the noised total that comes first, against the threshold.
		// A group that stays hidden takes no draws for the others.
		if i != test.accumulator {
			continue
		}
		if test.least == 0 || noised[i] >= test.least {
			s.shown = true
		}
		if !s.shown {
			return false
		}
	}
	return true
}

// noisedTotal returns one accumulator of a group at a step, and notes which of its draws are new.
func (t *Totals) noisedTotal(s *series, accumulator, step int) int64 {
	scale := t.plan.scales[accumulator]
	draw := func(factor float64) int64 {
		return t.noise(Draw{Law: t.plan.params.Law, Scale: factor * scale, Running: true})
	}
	past := history{words: s.history, width: t.plan.Width(), at: accumulator, total: s.totals[accumulator]}
	memory := &s.memory[accumulator]
	held := cap(*memory)
	total, changedFrom := t.plan.stream.total(step, past, memory, draw)
	s.memoryFrom[accumulator] = min(s.memoryFrom[accumulator], changedFrom)
	t.bytes += 8 * int64(cap(*memory)-held)
	return total
}

// Groups yields the groups that have had an event. They are as secret as a checkpoint.
func (t *Totals) Groups() iter.Seq[string] { return maps.Keys(t.index) }

// Bytes returns roughly the memory that the totals hold.
func (t *Totals) Bytes() int64 { return t.bytes }
