package window_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/window"
)

// slide returns what comes out of the window that ends with a step. Its blocks come from checkpoints.
func slide(t *testing.T, l window.Layout, events []step, last int64, limits []window.Limit) outcome {
	blocks := map[int64]*window.Waiting{}
	for _, e := range events {
		if block := e.start / int64(l.Slides); e.through == 0 {
			if blocks[block] == nil {
				blocks[block] = waiting(t, l)
			}
			blocks[block].Add(person(e.person), group(e.group), e.start, e.values)
		}
	}
	for number, block := range blocks {
		blocks[number] = restored(t, l, block)
	}
	later := last / int64(l.Slides)
	s := window.Slide{Layout: l, Blocks: [2]*window.Waiting{blocks[later-1], blocks[later]}, LastStep: last}
	o := outcome{cells: map[place][]int64{}}
	for _, values := range []bool{true, false} {
		o.last = addAll(o.last, s.Survey(window.Ask{Closing: window.Closing{Last: true}, Values: values}, limits))
	}
	s.Settle(limits, func(start int64, group string, increment []int64) {
		o.cells[place{start, group}] = slices.Clone(increment)
	})
	return o
}

func restored(t *testing.T, l window.Layout, w *window.Waiting) *window.Waiting {
	again := waiting(t, l)
	w.Checkpoint(func(part []byte) {
		if err := again.Restore(part); err != nil {
			t.Fatal(err)
		}
	})
	return again
}

// This is why a sliding window charges only the periods that it covers.
func TestNoEventOutsideASlidingWindowBearsOnIt(t *testing.T) {
	var cells int
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 11))
		l := randomLayout(r)
		l.Running = false
		l.MaxCells = 1 + r.IntN(4)
		l.Slides = 2 + r.IntN(4)
		if seed%2 == 0 { // only people, whose steps share entries
			l.Tracks = []window.Track{{Kind: window.People}, {Kind: window.People, Filtered: true}, {Kind: window.Capped}}
			l.Questions = []window.Question{{Topic: window.Cuts}, {Topic: window.Groups}, {Topic: window.Lengths, Track: 1, Grid: ladder}}
		}
		events := randomScope(r, l, 3)
		limits := randomLimits(r, l)
		last := r.Int64N(windowsInScope)
		inside := slices.DeleteFunc(slices.Clone(events), func(e step) bool { return e.start > last || e.start <= last-int64(l.Slides) })

		got := slide(t, l, events, last, limits)
		if want := slide(t, l, inside, last, limits); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: with the other steps' events it gives %v, and without them %v", seed, got, want)
		}
		cells += len(got.cells)
	}
	if cells < 400 {
		t.Errorf("only %d cells were compared", cells)
	}
}

func TestASlidingWindowAddsUpAsAPlainOneDoes(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 12))
		typedSum := window.Track{Kind: window.Sum, Min: 2, Max: 20, Filtered: true}
		typedCount := window.Track{Kind: window.Count, MaxEvents: 3}
		histogram, quantile := open(window.Histogram), open(window.Quantile)
		histogram.Bins, quantile.Bins = 3, 3
		l := window.Layout{MaxCells: 4, Unit: unit, Tracks: []window.Track{typedSum, typedCount, open(window.Variance), histogram, quantile}}
		limits := []window.Limit{length(4096), length(4096), {Lengths: []float64{4096, 4096, 4096}, Centre: 1}, length(4096), {Lengths: []float64{4096}, Edges: []float64{1, 3}}}

		var events []step
		plain := waiting(t, l)
		for range 16 { // which a quantile's sample holds whole
			v := window.Real(float64(r.IntN(8) - 2))
			e := step{person: r.IntN(2), group: r.IntN(2), start: 2 + r.Int64N(3), values: []int64{v, v, r.Int64N(3), v}}
			if r.IntN(2) == 0 {
				e.values[0] = window.Skipped
			}
			events = append(events, e)
			plain.Add(person(e.person), group(e.group), 0, e.values)
		}
		l.Slides = 3
		got := slide(t, l, events, 4, limits).cells
		for at, want := range settle(plain, windowsInScope, limits...) {
			if !slices.EqualFunc(got[at], want, func(a, b int64) bool { return max(a-b, b-a) <= 2 }) { // for rounding
				t.Fatalf("seed %d: sliding gives %v, and a plain window %v", seed, got[at], want)
			}
		}
	}
}

func TestSomeoneWhoComesEveryDayTakesOneEntryInABlock(t *testing.T) {
	bytesFor := func(days int64) int64 {
		w := waiting(t, window.Layout{MaxCells: 5, Unit: unit, Slides: 30, Tracks: []window.Track{{Kind: window.People}}})
		for day := range days {
			for i := range 1000 {
				w.Add(person(i), group(0), day, nil)
			}
		}
		return w.Bytes()
	}
	if once, daily := bytesFor(1), bytesFor(30); daily != once {
		t.Errorf("thirty days take %d bytes, and one takes %d", daily, once)
	}
}
