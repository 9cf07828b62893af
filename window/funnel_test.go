package window_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/window"
)

type act struct {
	time int64
	step int
}

func funnelOf(within int64) window.Layout {
	return window.Layout{MaxCells: 1, Unit: unit, Tracks: []window.Track{{Kind: window.Funnel, Bins: 4, Within: within}}}
}

func filled(t *testing.T, within int64, acts []act) *window.Waiting {
	w := waiting(t, funnelOf(within))
	for i, a := range acts {
		w.Add(person(0), group(0), 0, []int64{window.FunnelEvent(a.time, 1<<a.step)})
		if i == len(acts)/2 {
			w = restored(t, funnelOf(within), w)
		}
	}
	return w
}

// furthest returns how many steps the funnel gives the person.
func furthest(t *testing.T, within int64, acts []act) int {
	bins := settle(filled(t, within, acts), windowsInScope, length(1))[place{0, "0"}][1:]
	if total(bins) > unit {
		t.Fatalf("the person is in the bins %v", bins)
	}
	return 1 + slices.Index(bins, unit)
}

// trueFurthest follows every start through the events in order of time.
func trueFurthest(within int64, acts []act) (most int) {
	acts = slices.SortedFunc(slices.Values(acts), func(a, b act) int { return int(a.time-b.time)*4 + a.step - b.step })
	for i, first := range acts {
		steps := 0
		for _, a := range acts[i:] {
			if first.step == 0 && a.step == steps && (within == 0 || a.time-first.time <= within) {
				steps++
			}
		}
		most = max(most, steps)
	}
	return most
}

func randomActs(r *rand.Rand, n int, seconds int64) (acts []act) {
	for range n {
		acts = append(acts, act{r.Int64N(seconds) - seconds/2, r.IntN(4)})
	}
	return acts
}

func TestAFunnelFollowsEventTimeInAnyOrder(t *testing.T) {
	seen := map[int]bool{}
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 13))
		within := r.Int64N(3) * 5
		acts := randomActs(r, 1+r.IntN(30), 1+r.Int64N(60))
		want := trueFurthest(within, acts)
		if got := furthest(t, within, acts); got != want {
			t.Fatalf("seed %d: %v reach step %d within %d, and not %d", seed, acts, want, within, got)
		}
		seen[want] = true
	}
	if len(seen) != 5 {
		t.Errorf("only these steps were reached: %v", seen)
	}
}

func TestPastItsCapAFunnelStillIgnoresOrderAndNeverGivesAStep(t *testing.T) {
	var lost int
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 14))
		within := 1 + r.Int64N(300)
		acts := randomActs(r, 1500, 86400)
		got := furthest(t, within, acts)
		r.Shuffle(len(acts), func(i, j int) { acts[i], acts[j] = acts[j], acts[i] })
		want := trueFurthest(within, acts)
		if shuffled := furthest(t, within, acts); shuffled != got || got > want {
			t.Fatalf("seed %d: step %d, or shuffled %d, where the truth is %d", seed, got, shuffled, want)
		}
		lost += want - got
	}
	if lost == 0 {
		t.Error("no step was lost, so the cap is not tested")
	}
}

func TestAFunnelHoldsLittleOfABusyPersonAndNothingOnceTheyAreGone(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 15))
	idle := filled(t, 60, randomActs(r, 2, 86400))
	busy := filled(t, 60, randomActs(r, 20_000, 86400))
	if most := idle.Bytes() + 2*8*int64(funnelOf(60).FunnelWords()); busy.Bytes() > most {
		t.Errorf("they take %d bytes, of at most %d", busy.Bytes(), most)
	}
	idle.Remove(person(0))
	busy.Remove(person(0))
	if busy.Bytes() != idle.Bytes() {
		t.Errorf("once removed they take %d bytes, and someone idle %d", busy.Bytes(), idle.Bytes())
	}
}
