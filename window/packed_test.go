package window_test

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/window"
)

func packedAllowances(t *testing.T, b window.Bounds, roster *window.Roster) *window.Allowances {
	t.Helper()
	a := allowances(t, b)
	a.Pack(roster)
	return a
}

func TestPackingChangesNothingThatAPersonMayAdd(t *testing.T) {
	const people = 40
	eachScope(t, 60, func(r *rand.Rand, b window.Bounds) {
		b.MaxCells += 20 * r.IntN(2) // so that some people outgrow the bench
		roster := window.NewRoster()
		plain, packed, d := allowances(t, b), packedAllowances(t, b, roster), disk{}
		neighbour := packedAllowances(t, bounds(2), roster)
		for round := range 120 {
			for range r.IntN(1 + 100*(round%2)) {
				e := randomEvent(r, b, people)
				e.cell = window.Cell(r.IntN(30))
				if want, got := e.addTo(plain, b), e.addTo(packed, b); !slices.Equal(got, want) {
					t.Fatalf("packed, an event added %v, and not %v", got, want)
				}
				event{person: r.IntN(50 * people)}.addTo(neighbour, bounds(2))
			}
			if gone := person(r.IntN(people)); round%20 == 0 && !reflect.DeepEqual(maps.Collect(packed.Remove(gone)), maps.Collect(plain.Remove(gone))) {
				t.Fatal("packed, a removal undoes something else")
			}
			d.save(packed)
			if r.IntN(10) == 0 {
				packed = packedAllowances(t, b, roster)
				for _, part := range d.parts {
					if err := packed.Restore(part); err != nil {
						t.Fatal(err)
					}
				}
			}
		}
		want := slices.Sorted(plain.Cells())
		if !slices.Equal(slices.Sorted(packed.Cells()), want) || !slices.Equal(slices.Sorted(d.load(t, b).Cells()), want) {
			t.Error("packed or restored, people are in other cells")
		}
	})
}

func TestPackingChangesNothingOfWhatWaits(t *testing.T) {
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 9))
		l := randomLayout(r)
		steps := randomScope(r, l, 5)
		fresh := func() *window.Waiting {
			w := waiting(t, l)
			w.Pack(window.NewRoster())
			return w
		}
		var parts [][]byte
		sometimesRestart := func(w *window.Waiting) *window.Waiting {
			if r.IntN(60) > 0 {
				return w
			}
			w.Checkpoint(func(part []byte) { parts = append(parts, slices.Clone(part)) })
			w = fresh()
			for _, part := range parts {
				if err := w.Restore(part); err != nil {
					t.Fatal(err)
				}
			}
			return w
		}
		if !reflect.DeepEqual(play(fresh(), steps, everyone, sometimesRestart), play(waiting(t, l), steps, everyone, nil)) {
			t.Fatalf("seed %d: packed, the scope comes out otherwise", seed)
		}
	}
}

func TestCellsPastThoseWithShortNamesAreKeptApart(t *testing.T) {
	const people = 3000
	b := bounds(1, count(2))
	a := packedAllowances(t, b, window.NewRoster())
	for round, want := range [][]int64{{1, 1}, {0, 1}, {0, 0}} {
		for n := range people {
			if got := (event{person: n, cell: window.Cell(n)}).addTo(a, b); !slices.Equal(got, want) {
				t.Fatalf("event %d of person %d added %v", round, n, got)
			}
		}
	}
}

func TestTablesThatShareARosterTakeAFifthOfTheMemory(t *testing.T) {
	const people, tables = 10_000, 10
	b := bounds(4, count(5), sum(0, 1000))
	roster := window.NewRoster()
	var plainBytes, packedBytes int64
	for range tables {
		plain, packed := allowances(t, b), packedAllowances(t, b, roster)
		for n := range 3 * people {
			e := event{person: n % people, cell: window.Cell(n % 101), values: []int64{int64(n % 900)}}
			e.addTo(plain, b)
			e.addTo(packed, b)
		}
		plainBytes += plain.Bytes()
		packedBytes += packed.Bytes()
	}
	if packedBytes += roster.Bytes(); 5*packedBytes > plainBytes {
		t.Errorf("packed they take %d bytes, and otherwise %d", packedBytes, plainBytes)
	}
}

func TestTwoTablesShareOutWhatOneHasStored(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 10))
		l := randomLayout(r)
		steps := randomScope(r, l, 6)
		first := slices.IndexFunc(steps, func(s step) bool { return s.through > 0 })
		whole := waiting(t, l)
		play(whole, steps[:first], everyone, nil)
		var parts [][]byte
		whole.Checkpoint(func(part []byte) { parts = append(parts, slices.Clone(part)) })

		for half := range 2 {
			isInHalf := func(person int) bool { return person%2 == half }
			w := waiting(t, l)
			for _, part := range parts {
				if err := w.Adopt(part, func(p window.Person) bool { return isInHalf(int(p.Lo)) }); err != nil {
					t.Fatal(err)
				}
			}
			if !reflect.DeepEqual(play(w, steps[first:], isInHalf, nil), play(waiting(t, l), steps, isInHalf, nil)) {
				t.Fatalf("seed %d: half of the people come out otherwise than if they had been alone", seed)
			}
		}
	}
}

// One person can open a table in each of many windows, after any number of others have come.
func TestALonePersonsTableStaysSmallBesideALongRoster(t *testing.T) {
	const others = 200_000
	roster := window.NewRoster()
	crowded := packedAllowances(t, bounds(1), roster)
	increment := make([]int64, 1)
	for i := range others {
		crowded.Add(person(i), 1, nil, increment)
	}
	lone := packedAllowances(t, bounds(1), roster)
	lone.Add(person(others), 1, nil, increment)
	if got := lone.Bytes(); got > 3000 {
		t.Errorf("it holds %d bytes", got)
	}
	for table, want := range map[*window.Allowances]int{crowded: others, lone: 1} {
		if got := len(slices.Collect(table.Cells())); got != want {
			t.Errorf("a table of %d people yields %d", want, got)
		}
	}
}

// Bytes does not count the room for looking ahead, so a table must not keep that.
func TestOnePersonsManyEventsLeaveNoRoomBehindInAPackedTable(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // which empties the pools
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	same := slices.Repeat([]window.Person{person(1)}, 256)
	tables := make([]*window.Allowances, 1000)
	for i := range tables {
		tables[i] = packedAllowances(t, bounds(1), window.NewRoster())
		tables[i].Add(same[0], 1, nil, make([]int64, 1))
	}
	before := heap()
	for _, a := range tables {
		a.Prefetch(same)
	}
	if each := (heap() - before) / int64(len(tables)); each > 1000 {
		t.Errorf("each table has grown by %d bytes", each)
	}
	runtime.KeepAlive(tables)
}
