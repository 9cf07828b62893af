package window_test

import (
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/window"
)

func FuzzAStoredPartIsRefusedOrWrittenBackTheSame(f *testing.F) {
	bounds := window.Bounds{MaxCells: 3, Measures: []window.Measure{{Kind: window.Count, MaxEvents: 2}, {Kind: window.Sum, Min: -5, Max: 9}}}
	seed, _ := window.NewAllowances(bounds)
	for i := range uint64(5) {
		seed.Add(window.Person{Hi: i % 2, Lo: 7}, window.Cell(i), []int64{4}, make([]int64, len(bounds.Sensitivities())))
	}
	seed.Remove(window.Person{Hi: 9})
	seed.Checkpoint(func(part []byte) { f.Add(slices.Clone(part)) })

	f.Fuzz(func(t *testing.T, part []byte) {
		_ = window.NewAdditions(bounds).Restore(part) // it must only not panic
		a, b := allowances(t, bounds), allowances(t, bounds)
		if a.Restore(part) != nil {
			return
		}
		// A checkpoint goes round the table as fast as that changes.
		for i, lapped := uint64(0), false; !lapped; i++ {
			a.Remove(window.Person{Hi: i * 0x9e3779b97f4a7c15, Lo: 1 << 63})
			lapped = a.Checkpoint(func(part []byte) {
				if err := b.Restore(part); err != nil {
					t.Fatal(err)
				}
			})
		}
		if got, want := slices.Sorted(b.Cells()), slices.Sorted(a.Cells()); !slices.Equal(got, want) {
			t.Fatalf("the cells %v came back as %v", want, got)
		}
	})
}
