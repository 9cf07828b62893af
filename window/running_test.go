package window_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/window"
)

var everyKind = []window.Measure{
	{Kind: window.Sum, Min: -30, Max: 50},
	{Kind: window.Sum, Min: 10, Max: 20},
	{Kind: window.Variance, Min: -7, Max: 100, MaxEvents: 3},
	{Kind: window.Count, MaxEvents: 4},
	{Kind: window.Capped},
	{Kind: window.Histogram, Bins: 200, MaxEvents: 11},
}

const firstBin = 8

func TestAbsoluteIncrementsStayWithinTheBoundsAndCanBeUndone(t *testing.T) {
	for seed := range uint64(200) {
		r, bounds := rand.New(rand.NewPCG(seed, 0)), window.Bounds{MaxCells: 2, Measures: everyKind, Running: seed%2 == 0}
		most := bounds.Sensitivities()
		allowances, _ := window.NewAllowances(bounds)
		additions := window.NewAdditions(bounds)
		increment, net, moved := make([]int64, len(most)), make([]int64, len(most)), make([]int64, len(most))
		for range 60 {
			cell, values := window.Cell(r.IntN(3)), []int64{r.Int64N(101) - 50, r.Int64N(41) - 20, r.Int64N(300) - 100, r.Int64N(300) - 20}
			if allowances.Add(window.Person{}, cell, values, increment) {
				additions.Add(window.Person{}, cell, increment)
				for i, v := range increment {
					net[i], moved[i] = net[i]+v, moved[i]+max(v, -v)
				}
			}
		}
		var binned int64
		for i := range most {
			if i >= firstBin {
				binned += moved[i]
			}
			if max(net[i], -net[i]) > most[i] || bounds.Running && moved[i] > most[i] || binned > most[firstBin] {
				t.Fatalf("seed %d: accumulator %d moved by %d, in all by %d, and may by %d", seed, i, net[i], moved[i], most[i])
			}
		}
		for name, undo := range map[string]func(func(window.Cell, []int64) bool){"allowances": allowances.Remove(window.Person{}), "additions": additions.Remove(window.Person{})} {
			left := slices.Clone(net)
			for _, increment := range undo {
				for i, v := range increment {
					left[i] += v
				}
			}
			if slices.Min(left) != 0 || slices.Max(left) != 0 {
				t.Fatalf("seed %d: the %s leave %v", seed, name, left)
			}
		}
	}
}

func TestAPersonCountsFromTheirEarliestStep(t *testing.T) {
	allowances, _ := window.NewAllowances(window.Bounds{MaxCells: 1, Running: true})
	var moves []int64
	for _, start := range []int64{60, 120, 0, 0, -60} {
		allowances.Add(window.Person{}, 1, nil, make([]int64, 1))
		if was, moved := allowances.Arrive(window.Person{}, 1, start); moved {
			moves = append(moves, was, start)
		}
	}
	if !slices.Equal(moves, []int64{60, 0, 0, -60}) {
		t.Errorf("the moves are %v", moves)
	}
}
