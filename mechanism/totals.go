package mechanism

import (
	"iter"
	"slices"
)

// Totals holds the running totals of one period's groups. It is not safe for
// concurrent use. Its history is exact, so it is as secret as allowances are.
type Totals struct {
	plan  *Plan
	noise Noise

	index  groupIndex
	groups []*series // by their numbers
	next   int       // the first step that has not been released
	bytes  int64

	changed []*series
	sweep   sweep
}

// series is one group.
type series struct {
	number  int       // in the index
	history []int64   // for each step that has any: the step, then its increment
	memory  [][]int64 // each accumulator's draws; nil until it is first read
	shown   bool      // it has passed a step's threshold

	// Most groups never reach k, so until one is first read only its people are added up.
	people  int64 // of history[:counted]
	counted int
	totals  []int64 // of history[:summed]
	summed  int

	changed    bool
	stepsFrom  int   // the first word of history that has changed since the last checkpoint
	memoryFrom []int // and of each memory
}

func (s *series) ensureMemory(width int) {
	if s.memory == nil {
		s.totals = make([]int64, width)
		s.memory = make([][]int64, width)
		s.memoryFrom = make([]int, width)
	}
}

// NewTotals returns an empty period, for a plan that has Steps.
func NewTotals(plan *Plan, noise Noise) *Totals {
	return &Totals{plan: plan, noise: noise}
}

// Add adds an increment, made by allowances with the plan's bounds, to a group at
// a step, counted from 0. It panics if that step or a later one has been released.
func (t *Totals) Add(group []byte, step int, increment []int64) {
	if step < t.next {
		panic("mechanism: that step was already released")
	}
	s := t.seriesOf(group)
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

// seriesOf returns a group's series, which it makes if need be.
func (t *Totals) seriesOf(group []byte) *series {
	number, isNew := t.index.number(group)
	if isNew {
		t.groups = append(t.groups, &series{number: number})
		t.bytes += int64(170 + 8*t.plan.Width())
	}
	return t.groups[number]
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
			groups = append(groups, t.seriesOf([]byte(group)))
		}
	}
	var out []Cell
	selection := t.plan.selectionAt(shape, learned)
	noised := make([]int64, t.plan.Width())
	for _, s := range groups {
		if t.read(s, step, selection.test, noised) {
			out = append(out, Cell{string(t.index.key(s.number)), t.plan.estimates(noised, shape, selection, learned)})
		} else if t.plan.params.Declared {
			out = append(out, Cell{Group: string(t.index.key(s.number))})
		}
	}
	sortByGroup(out)
	return out
}

// read reports whether a group shows, and if so fills noised. A stream's earlier
// steps are drawn when it is first read, which is as good as having drawn them then.
func (t *Totals) read(s *series, step int, test test, noised []int64) bool {
	width := t.plan.Width()
	for ; s.counted < len(s.history) && s.history[s.counted] <= int64(step); s.counted += 1 + width {
		s.people += s.history[s.counted+1]
	}
	// The same two tests as in [Aggregate.read]: first the exact count against k.
	if test.least > 0 && s.people < t.plan.params.floor() {
		return false
	}
	t.touch(s) // its draws must be stored, or a restart would make them again
	s.ensureMemory(width)
	for ; s.summed < s.counted; s.summed += 1 + width {
		for i := range s.totals {
			s.totals[i] += s.history[s.summed+1+i]
		}
	}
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
func (t *Totals) Groups() iter.Seq[string] { return t.index.all() }

// Bytes returns roughly the memory that the totals hold.
func (t *Totals) Bytes() int64 { return t.index.bytes() + t.bytes }
