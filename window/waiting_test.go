package window_test

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/window"
)

const (
	windowsInScope = 6
	unit           = 1 << 20
)

var ladder = window.Ladder{Lowest: -4, PerDoubling: 2, Rungs: 40}

func open(kind window.Kind) window.Track {
	return window.Track{Kind: kind, Min: -window.Unbounded, Max: window.Unbounded, Paced: true}
}

func waiting(t *testing.T, l window.Layout) *window.Waiting {
	t.Helper()
	w, err := window.NewWaiting(l)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func group(n int) window.Group {
	return window.Group{Digest: rand.NewPCG(uint64(n), 2).Uint64(), Key: fmt.Append(nil, n)}
}

func closing(through int64) window.Closing {
	return window.Closing{Through: through, Last: through == windowsInScope}
}

// place names one cell's increments.
type place struct {
	start int64
	group string
}

func settle(w *window.Waiting, through int64, limits ...window.Limit) map[place][]int64 {
	cells := map[place][]int64{}
	w.Settle(closing(through), limits, func(start int64, group string, increment []int64) {
		cells[place{start, group}] = slices.Clone(increment)
	})
	return cells
}

func length(l float64) window.Limit { return window.Limit{Lengths: []float64{l}} }

func randomLayout(r *rand.Rand) window.Layout {
	l := window.Layout{MaxCells: 1 + r.IntN(12), Unit: 1 << (12 + r.IntN(19)), Squares: r.IntN(2) == 0, Running: r.IntN(2) == 0}
	kinds := []window.Kind{window.People, window.Count, window.Sum, window.Mean, window.Variance, window.Histogram, window.Quantile, window.Capped}
	if !l.Running {
		kinds = slices.Insert(kinds, 1, window.Funnel)
	}
	for _, kind := range kinds {
		t := open(kind)
		t.Filtered = kind != window.Capped && r.IntN(3) == 0
		t.Within = r.Int64N(2) * 50
		t.Paced = r.IntN(3) > 0
		if kind == window.Histogram || kind == window.Quantile || kind == window.Funnel {
			t.Bins = 3
		}
		if kind != window.People && kind != window.Capped && kind != window.Sum {
			t.MaxEvents = r.Int64N(3)
		}
		if r.IntN(3) == 0 {
			t.Min = float64(r.IntN(10) - 5)
			t.Max = t.Min + 7
		}
		if r.IntN(4) == 0 {
			continue
		}
		track := len(l.Tracks)
		l.Tracks = append(l.Tracks, t)
		for part := range t.Parts() {
			l.Questions = append(l.Questions, window.Question{Topic: window.Lengths, Track: track, Part: part, Grid: ladder})
			l.Questions = append(l.Questions, window.Question{Topic: window.Shortages, Track: track, Part: part, Grid: ladder})
		}
		l.Questions = append(l.Questions, window.Question{Topic: window.Values, Track: track, Grid: ladder}, window.Question{Topic: window.Cuts, Track: track})
	}
	l.Questions = append(l.Questions, window.Question{Topic: window.Groups}, window.Question{Topic: window.Arrivals})
	return l
}

// awkward returns a number of any size, and now and then one that is no number.
func awkward(r *rand.Rand) float64 {
	special := []float64{0, math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64, math.SmallestNonzeroFloat64, 1, 1, 1, math.Sqrt2}
	if r.IntN(4) == 0 {
		return special[r.IntN(len(special))]
	}
	return r.NormFloat64() * math.Pow(10, float64(r.IntN(6)-2))
}

// randomLimits are as a learner that has gone wrong might give them.
func randomLimits(r *rand.Rand, l window.Layout) (limits []window.Limit) {
	for _, t := range l.Tracks {
		limit := window.Limit{Centre: awkward(r), Edges: []float64{-1, 1}}
		for range t.Parts() {
			limit.Lengths = append(limit.Lengths, math.Abs(awkward(r)))
		}
		limits = append(limits, limit)
	}
	return limits
}

// step is an event, or else a survey and the closing of some windows.
type step struct {
	person, group int
	start         int64
	values        []int64

	through int64
	limits  []window.Limit
}

// randomScope has events in any order, for every window that is still open.
func randomScope(r *rand.Rand, l window.Layout, people int) (steps []step) {
	for closed := int64(0); closed < windowsInScope; {
		for range r.IntN(30 * people) {
			e := step{person: r.IntN(people), group: r.IntN(4), start: closed + r.Int64N(windowsInScope-closed)}
			for _, t := range l.Tracks {
				switch {
				case t.Filtered && r.IntN(3) == 0:
					e.values = append(e.values, window.Skipped)
				case t.Kind == window.Histogram:
					e.values = append(e.values, r.Int64N(5)-1)
				case t.Kind == window.Funnel:
					e.values = append(e.values, window.FunnelEvent(100*e.start+r.Int64N(100), uint16(r.IntN(8))))
				case t.Reads():
					e.values = append(e.values, window.Real(awkward(r)))
				}
			}
			steps = append(steps, e)
		}
		closed = min(closed+1+r.Int64N(3), windowsInScope)
		steps = append(steps, step{through: closed, limits: randomLimits(r, l)})
	}
	return steps
}

// outcome is all that comes out of a scope.
type outcome struct {
	cells       map[place][]int64
	early, last [][]int64
}

func addAll(totals, counts [][]int64) [][]int64 {
	if totals == nil {
		totals = make([][]int64, len(counts))
	}
	for i := range counts {
		if counts[i] != nil {
			totals[i] = addUp(totals[i], counts[i])
		}
	}
	return totals
}

// play gives a table the events of those whom it wants. between may swap the table after each step.
func play(w *window.Waiting, steps []step, wanted func(person int) bool, between func(*window.Waiting) *window.Waiting) outcome {
	o := outcome{cells: map[place][]int64{}}
	for _, s := range steps {
		if s.through == 0 && wanted(s.person) {
			w.Add(person(s.person), group(s.group), s.start, s.values)
		}
		if s.through > 0 {
			c := closing(s.through)
			for round := range 3 {
				ask := window.Ask{Closing: c, Arrivals: round == 0, Values: round == 1, Early: !c.Last, End: windowsInScope}
				counts := w.Survey(ask, s.limits)
				if c.Last {
					o.last = addAll(o.last, counts)
				} else {
					o.early = addAll(o.early, counts)
				}
			}
			maps.Copy(o.cells, settle(w, s.through, s.limits...))
		}
		if between != nil {
			w = between(w)
		}
	}
	return o
}

func everyone(int) bool { return true }

func total(numbers []int64) (sum int64) {
	for _, n := range numbers {
		sum += max(n, -n)
	}
	return sum
}

func TestNoOrderOfEventsAndNoBoundTakesAPersonPastTheirAllowance(t *testing.T) {
	var nearlyAll int
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 3))
		l := randomLayout(r)
		steps := randomScope(r, l, 1)
		o := play(waiting(t, l), steps, everyone, nil)
		if !l.Running && seed%3 == 0 { // the same events, in a window that slides
			l.Slides = 2 + r.IntN(4)
			o = slide(t, l, steps, r.Int64N(windowsInScope), randomLimits(r, l))
		}

		// What an allowance counts as a cell.
		cells := map[place][][]int64{}
		for at, increment := range o.cells {
			if l.Running {
				at.start = 0
			}
			cells[at] = append(cells[at], increment)
		}
		if len(cells) > l.MaxCells {
			t.Fatalf("seed %d: the person is in %d cells of %d", seed, len(cells), l.MaxCells)
		}
		sizes := func(from, to int) (sizes []int64) {
			for _, increments := range cells {
				var size int64
				for _, increment := range increments {
					size += total(increment[from:to])
				}
				sizes = append(sizes, size)
			}
			return sizes
		}
		if slices.ContainsFunc(sizes(0, 1), func(counted int64) bool { return counted != 1 }) {
			t.Fatalf("seed %d: the person counts towards k %v times in their cells", seed, sizes(0, 1))
		}

		from := 1
		for i, track := range l.Tracks {
			for range track.Parts() {
				to := from + max(track.Bins, 1)
				used, allowed := new(big.Int), big.NewInt(l.Unit)
				for _, size := range sizes(from, to) {
					term := big.NewInt(size)
					if l.Squares {
						term.Mul(term, term)
					}
					used.Add(used, term)
				}
				if l.Squares {
					allowed.Mul(allowed, allowed)
				}
				if used.Cmp(allowed) > 0 {
					t.Fatalf("seed %d: in track %d the person used %v of %v", seed, i, used, allowed)
				}
				if used.Int64() > allowed.Int64()/100*99 {
					nearlyAll++
				}
				from = to
			}
		}
		for _, counts := range slices.Concat(o.early, o.last) {
			if total(counts) > 1 {
				t.Fatalf("seed %d: the person is in a histogram %d times", seed, total(counts))
			}
		}
	}
	if nearlyAll < 1000 {
		t.Errorf("only %d allowances were used up, so their edge is hardly tested", nearlyAll)
	}
}

func TestWhatWaitsOfOnePersonChangesNobodyElses(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 4))
		l := randomLayout(r)
		steps := randomScope(r, l, 5)
		together := play(waiting(t, l), steps, everyone, nil)

		apart := outcome{cells: map[place][]int64{}}
		for only := range 5 {
			alone := play(waiting(t, l), steps, func(person int) bool { return person == only }, nil)
			for at, increment := range alone.cells {
				apart.cells[at] = addUp(apart.cells[at], increment)
			}
			apart.early = addAll(apart.early, alone.early)
			apart.last = addAll(apart.last, alone.last)
		}
		if !reflect.DeepEqual(together, apart) {
			t.Fatalf("seed %d: together they give %v, and apart %v", seed, together, apart)
		}
	}
}

func TestACrowdComesOutTheSameOnSeveralCoresAsOnOne(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range uint64(2) {
		r := rand.New(rand.NewPCG(seed, 9))
		l := randomLayout(r)
		for l.Running != (seed == 1) {
			l = randomLayout(r)
		}
		steps := randomScope(r, l, 1)
		// Enough come before each closing for several cores to share even one window's people.
		var crowd []step
		for closed := range int64(2) {
			for range 45_000 {
				e := steps[0]
				e.person = r.IntN(100_000)
				e.group = r.IntN(50)
				e.start = closed + r.Int64N(2)
				crowd = append(crowd, e)
			}
			crowd = append(crowd, step{through: closed + 1, limits: randomLimits(r, l)})
		}

		// The last closing is of a table restored from checkpoints, which must have every change.
		playOn := func(cores int) outcome {
			runtime.GOMAXPROCS(cores)
			restored := waiting(t, l)
			w := waiting(t, l)
			checkpoint := func() {
				w.Checkpoint(func(part []byte) {
					if err := restored.Restore(part); err != nil {
						t.Fatal(err)
					}
				})
			}
			checkpoint()
			o := play(w, crowd, everyone, nil)
			checkpoint()
			last := play(restored, steps[len(steps)-1:], everyone, nil)
			maps.Copy(o.cells, last.cells)
			o.last = last.last
			return o
		}
		one := playOn(1)
		if len(one.cells) != 150 || !reflect.DeepEqual(playOn(4), one) {
			t.Fatalf("seed %d: one core gives %d cells, and four give something else", seed, len(one.cells))
		}
	}
}

func TestWhatWaitsIsTheSameAfterAnyRestart(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 5))
		l := randomLayout(r)
		steps := randomScope(r, l, 4)

		var parts [][]byte
		var passStart int
		restart := func(w *window.Waiting) *window.Waiting {
			if r.IntN(5) > 0 {
				return w
			}
			if w.Checkpoint(func(part []byte) { parts = append(parts, slices.Clone(part)) }) {
				parts = parts[passStart:]
				passStart = len(parts)
			}
			if r.IntN(4) > 0 {
				return w
			}
			w = waiting(t, l)
			for _, part := range parts {
				if err := w.Restore(part); err != nil {
					t.Fatal(err)
				}
			}
			passStart = len(parts)
			return w
		}
		if got, want := play(waiting(t, l), steps, everyone, restart), play(waiting(t, l), steps, everyone, nil); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: with restarts it gives %v, and without %v", seed, got, want)
		}
	}
}

func sums(questions ...window.Question) window.Layout {
	return window.Layout{MaxCells: 10, Unit: unit, Squares: true, Tracks: []window.Track{open(window.Sum)}, Questions: questions}
}

func TestSomeoneOverTheirAllowanceKeepsTheirShape(t *testing.T) {
	w := waiting(t, sums())
	w.Add(person(0), group(0), 0, []int64{window.Real(300)})
	w.Add(person(0), group(0), 5, []int64{window.Real(-400)})
	want := map[place][]int64{{0, "0"}: {1, unit * 3 / 5}, {5, "0"}: {1, -unit * 4 / 5}}
	if got := settle(w, windowsInScope, length(50)); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAWindowTakesAtMostHalfOfWhatIsLeftAndTheLastTakesAll(t *testing.T) {
	w := waiting(t, sums())
	for i, square := range []float64{1 / 2.0, 1 / 4.0, 1 / 8.0, 1 / 16.0, 1 / 32.0, 1 / 32.0} {
		start := int64(i)
		w.Add(person(0), group(0), start, []int64{window.Real(1e6)})
		got := settle(w, start+1, length(1))[place{start, "0"}][1]
		if want := math.Sqrt(square) * unit; math.Abs(float64(got)-want) > 10 {
			t.Errorf("window %d took %d, and not %.0f", i, got, want)
		}
	}
}

func TestASurveyGivesTheLeastLengthThatCutsNothing(t *testing.T) {
	fine := window.Ladder{Lowest: 0, PerDoubling: 64, Rungs: 1000}
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 6))
		l := sums(window.Question{Topic: window.Lengths, Grid: fine})
		l.Squares = seed%2 == 0
		l.Running = seed%4 < 2
		l.MaxCells = 100
		var steps []step
		var offered float64
		for start := range int64(windowsInScope) {
			for range 1 + r.IntN(3) {
				v := 1 + 100*r.Float64()
				offered += v
				steps = append(steps, step{group: r.IntN(3), start: start, values: []int64{window.Real(v)}})
			}
			steps = append(steps, step{through: start + 1})
		}
		under := func(bound float64) (kept float64, needed int) {
			for i := range steps {
				steps[i].limits = []window.Limit{length(bound)}
			}
			o := play(waiting(t, l), steps, everyone, nil)
			for _, increment := range o.cells {
				kept += float64(increment[1]) / unit * bound / offered
			}
			return kept, slices.Index(o.last[0], 1)
		}
		_, rung := under(1)
		if kept, _ := under(fine.At(float64(rung))); kept < 0.9999 {
			t.Errorf("seed %d: the length that was needed keeps only %v", seed, kept)
		}
		if kept, _ := under(fine.At(float64(rung - 3))); kept > 0.9999 {
			t.Errorf("seed %d: a shorter length keeps %v too", seed, kept)
		}
	}
}

func TestSomeoneRemovedWhileTheyWaitAddsNothingMore(t *testing.T) {
	w := waiting(t, sums(window.Question{Topic: window.Lengths, Grid: ladder}))
	w.Add(person(0), group(0), 0, []int64{window.Real(1)})
	settle(w, 1, length(8))
	w.Add(person(0), group(1), 1, []int64{window.Real(1)})
	w.Add(person(1), group(0), 1, []int64{window.Real(2)})
	if cells := w.Remove(person(0)); cells != 1 {
		t.Errorf("they were waiting in %d cells", cells)
	}
	w.Add(person(0), group(0), 1, []int64{window.Real(1)})

	if people := total(w.Survey(window.Ask{Closing: closing(2)}, []window.Limit{{}})[0]); people != 1 {
		t.Errorf("the survey counts %d people", people)
	}
	if got, want := settle(w, 2, length(8)), (map[place][]int64{{1, "0"}: {1, unit / 4}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestABusyPersonsCellsAreFoundAgainAfterSomeHaveBeenSettled(t *testing.T) {
	const groups = 300
	l := window.Layout{MaxCells: 2 * groups, Unit: unit, Tracks: []window.Track{{Kind: window.Count}}}
	w := waiting(t, l)
	visitAll := func(start int64) {
		for g := range groups {
			w.Add(person(0), group(g), start, nil)
		}
	}
	visitAll(0)
	visitAll(1)
	settle(w, 1, length(unit))
	visitAll(1)
	w = restored(t, l, w)
	visitAll(1)
	cells := settle(w, 2, length(unit))
	for g := range groups {
		if got := cells[place{1, fmt.Sprint(g)}]; !slices.Equal(got, []int64{1, 3}) {
			t.Fatalf("group %d has %v", g, got)
		}
	}
}
