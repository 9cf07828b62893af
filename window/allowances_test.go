package window_test

import (
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/window"
)

func allowances(t *testing.T, b window.Bounds) *window.Allowances {
	t.Helper()
	a, err := window.NewAllowances(b)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// person gives pairs of people the same high word, so that tokens collide.
func person(n int) window.Person {
	return window.Person{Hi: rand.NewPCG(uint64(n/2), 1).Uint64(), Lo: uint64(n)}
}

type event struct {
	person int
	cell   window.Cell
	values []int64
}

// addTo returns the event's increment, which is all zeros if it was turned away.
func (e event) addTo(a *window.Allowances, b window.Bounds) []int64 {
	increment := slices.Repeat([]int64{99}, len(b.Sensitivities())) // callers reuse theirs
	if !a.Add(person(e.person), e.cell, e.values, increment) {
		clear(increment)
	}
	return increment
}

func addUp(total, increment []int64) []int64 {
	if total == nil {
		total = make([]int64, len(increment))
	}
	for i, v := range increment {
		total[i] += v
	}
	return total
}

// randomBounds has up to 12 cells, so that records outgrow their room twice.
func randomBounds(r *rand.Rand) window.Bounds {
	b := bounds(1 + r.IntN(12))
	for range r.IntN(5) {
		low, events := r.Int64N(60)-40, 1+r.Int64N(4)
		high := low + 1 + r.Int64N(60)
		b.Measures = append(b.Measures, []window.Measure{count(events), sum(low, high), mean(low, high, events), capped}[r.IntN(4)])
	}
	return b
}

func randomEvent(r *rand.Rand, b window.Bounds, people int) event {
	e := event{person: r.IntN(people), cell: window.Cell(r.IntN(14)) - 1}
	for _, m := range b.Measures {
		if m.Kind == window.Sum || m.Kind == window.Mean {
			v := r.Int64N(61) - 30
			if r.IntN(8) == 0 {
				v = []int64{0, window.NoValue, math.MaxInt64, math.MinInt64 + 1}[r.IntN(4)]
			}
			e.values = append(e.values, v)
		}
	}
	return e
}

// eachScope calls f with many random bounds.
func eachScope(t *testing.T, n uint64, f func(r *rand.Rand, b window.Bounds)) {
	for seed := range n {
		r := rand.New(rand.NewPCG(seed, 0))
		if f(r, randomBounds(r)); t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}

// model is one person, the slow way: it keeps their events in each cell, and
// works out their whole contribution afresh. It never sees anybody else.
type model struct {
	cells  []window.Cell
	events map[window.Cell][][]int64
}

func (m *model) add(b window.Bounds, e event) {
	if !slices.Contains(m.cells, e.cell) {
		m.cells = append(m.cells, e.cell)
	}
	if slices.Index(m.cells, e.cell) < b.MaxCells {
		m.events[e.cell] = append(m.events[e.cell], e.values)
	}
}

func (m *model) contribution(b window.Bounds, c window.Cell) []int64 {
	events := m.events[c]
	if events == nil {
		return make([]int64, len(b.Sensitivities()))
	}
	out, column, flags := []int64{1}, 0, []int{}
	cut := b.MaxCells > 1 && slices.Index(m.cells, c) == b.MaxCells-1
	for _, bound := range b.Measures {
		clamp := func(v int64) int64 {
			cut = cut || v < bound.Min || v > bound.Max
			return min(max(v, bound.Min), bound.Max)
		}
		var total, n int64
		switch bound.Kind {
		case window.Count:
			n = int64(len(events))
			out, cut = append(out, min(n, bound.MaxEvents)), cut || n > bound.MaxEvents
		case window.Capped:
			flags, out = append(flags, len(out)), append(out, 0)
		case window.Sum:
			for _, values := range events {
				if v := values[column]; v != window.NoValue {
					total = saturate(total, v)
				}
				n = clamp(total)
			}
			out, column = append(out, n), column+1
		case window.Mean:
			for _, values := range events {
				if v := values[column]; v != window.NoValue && n < bound.MaxEvents {
					total, n = total+clamp(v)-bound.Centre(), n+1
				} else if v != window.NoValue {
					cut = true
				}
			}
			out, column = append(out, total, n), column+1
		}
	}
	for _, i := range flags {
		if cut {
			out[i] = 1
		}
	}
	return out
}

func saturate(a, b int64) int64 {
	switch exact := new(big.Int).Add(big.NewInt(a), big.NewInt(b)); {
	case exact.IsInt64():
		return exact.Int64()
	case exact.Sign() > 0:
		return math.MaxInt64
	}
	return math.MinInt64
}

func TestAllowancesAgreeWithASimpleModel(t *testing.T) {
	eachScope(t, 60, func(r *rand.Rand, b window.Bounds) {
		a, models := allowances(t, b), map[int]*model{}
		for range 1000 {
			e := randomEvent(r, b, 20)
			if models[e.person] == nil {
				models[e.person] = &model{events: map[window.Cell][][]int64{}}
			}
			m := models[e.person]
			got := addUp(m.contribution(b, e.cell), e.addTo(a, b))
			m.add(b, e)
			if want := m.contribution(b, e.cell); !slices.Equal(got, want) {
				t.Errorf("%+v: after %+v the person has added %v, want %v", b, e, got, want)
				return
			}
		}
	})
}

func TestWhateverAPersonSendsStaysWithinTheSensitivities(t *testing.T) {
	eachScope(t, 100, func(r *rand.Rand, b window.Bounds) {
		a, totals, limits := allowances(t, b), map[window.Cell][]int64{}, b.Sensitivities()
		for range 200 { // a window can close after any event
			e, increment := randomEvent(r, b, 1), make([]int64, len(limits))
			if a.Add(person(0), e.cell, e.values, increment) {
				totals[e.cell] = addUp(totals[e.cell], increment)
			}
			moved := make([]int64, len(limits))
			for _, total := range totals {
				for i, v := range total {
					moved[i] += max(v, -v)
				}
			}
			for i, limit := range limits {
				if moved[i] > limit || len(totals) > b.MaxCells {
					t.Errorf("%+v: moved %v in %d cells, past %v", b, moved, len(totals), limits)
					return
				}
			}
		}
	})
}

func TestOnePersonNeverAffectsAnother(t *testing.T) {
	eachScope(t, 20, func(r *rand.Rand, b window.Bounds) {
		crowded, alone := allowances(t, b), allowances(t, b)
		for i := range 200 {
			for _, people := range []int{1, 1, 5000, 5000, 5000} { // person 1 shares half a token with 0
				other := randomEvent(r, b, people)
				other.person++
				other.addTo(crowded, b)
			}
			crowded.Remove(person(2 + i))
			crowded.Prefetch([]window.Person{person(0), person(1), person(r.IntN(5000))})
			e := randomEvent(r, b, 1)
			if got, want := e.addTo(crowded, b), e.addTo(alone, b); !slices.Equal(got, want) {
				t.Errorf("%+v adds %v in a crowd and %v alone", e, got, want)
				return
			}
		}
	})
}

func TestIncrementsOfOnePersonInOneCell(t *testing.T) {
	const huge, none = math.MaxInt64, window.NoValue
	for name, c := range map[string]struct {
		bounds window.Bounds
		values []int64
		want   [][]int64
	}{
		"a count stops":               {bounds(1, count(2)), []int64{0, 0, 0}, [][]int64{{1, 1}, {0, 1}, {0, 0}}},
		"a sum telescopes":            {bounds(1, sum(0, 100)), []int64{80, 80, -50, -30}, [][]int64{{1, 80}, {0, 20}, {0, 0}, {0, -20}}},
		"a sum starts at its minimum": {bounds(1, sum(10, 20)), []int64{none, 4, 8}, [][]int64{{1, 10}, {0, 0}, {0, 2}}},
		"a sum saturates upwards":     {bounds(1, sum(-9, 9)), []int64{huge, huge, -huge}, [][]int64{{1, 9}, {0, 0}, {0, -9}}},
		"a sum saturates downwards":   {bounds(1, sum(-9, 9)), []int64{-huge, -huge, huge}, [][]int64{{1, -9}, {0, 0}, {0, 8}}},
		"a mean is centred":           {bounds(1, mean(10, 20, 2)), []int64{none, 12, 99, 15}, [][]int64{{1, 0, 0}, {0, -3, 1}, {0, 5, 1}, {0, 0, 0}}},
		"a person is capped once":     {bounds(1, capped, count(1)), []int64{0, 0, 0}, [][]int64{{1, 0, 1}, {0, 1, 0}, {0, 0, 0}}},
	} {
		a := allowances(t, c.bounds)
		for i, v := range c.values {
			if got := (event{values: []int64{v}}).addTo(a, c.bounds); !slices.Equal(got, c.want[i]) {
				t.Errorf("%s: event %d adds %v, want %v", name, i, got, c.want[i])
			}
		}
	}
}

func TestRemoveUndoesAPersonAndBlocksThem(t *testing.T) {
	eachScope(t, 50, func(r *rand.Rand, b window.Bounds) {
		a, totals := allowances(t, b), map[window.Cell][]int64{}
		for range r.IntN(60) { // sometimes none: a stranger is blocked too
			e := randomEvent(r, b, 1)
			totals[e.cell] = addUp(totals[e.cell], e.addTo(a, b))
		}
		for cell, undo := range a.Remove(person(0)) {
			totals[cell] = addUp(totals[cell], undo)
		}
		for range 30 {
			e := randomEvent(r, b, 1)
			totals[e.cell] = addUp(totals[e.cell], e.addTo(a, b))
		}
		for cell, total := range totals {
			if slices.Min(total) != 0 || slices.Max(total) != 0 {
				t.Errorf("%v is left in cell %d", total, cell)
			}
		}
		if again := maps.Collect(a.Remove(person(0))); len(again) > 0 {
			t.Errorf("a second removal takes %v", again)
		}
	})
}

func TestAPersonTakesLittleMemory(t *testing.T) {
	const people = 200_000 // enough to fill pages of the largest size
	b := bounds(3, count(5))
	a, increment := allowances(t, b), make([]int64, 2)
	if empty := a.Bytes(); empty > 1024 {
		t.Errorf("an empty scope holds %d bytes", empty)
	}
	for round := range 2 {
		for p := range people {
			if !a.Add(person(p), 7, nil, increment) || increment[0] != int64(1-round) {
				t.Fatalf("person %d adds %v in round %d", p, increment, round)
			}
		}
	}
	// A record is 72 bytes; the rest is the index and the last page's spare room.
	if each := a.Bytes() / people; each < 72 || each > 128 {
		t.Errorf("a person takes %d bytes", each)
	}
}
