package mechanism_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/mechanism"
)

func FuzzAStoredPartIsRefusedOrCanBeReleased(f *testing.F) {
	plans := make([]*mechanism.Plan, 3)
	for i := range plans {
		plan, err := mechanism.Calibrate(mechanism.Params{
			Epsilon: 50, Delta: 0.01, K: 2, MaxCells: 1, Steps: min(i, 1) * 4, Law: []mechanism.Law{mechanism.Laplace, mechanism.Laplace, mechanism.Gaussian}[i],
			Measures: []mechanism.Measure{{Kind: mechanism.Mean, Max: 9, MaxEvents: 1}},
		})
		if plans[i] = plan; err != nil {
			f.Fatal(err)
		}
	}
	noise, increment := func(mechanism.Draw) int64 { return 1 }, []int64{50, 3, 50}
	for i, plan := range plans {
		seed := func(part []byte) { f.Add(uint8(i), slices.Clone(part)) }
		if i == 0 {
			a := mechanism.NewAggregate(plan, noise)
			a.Add([]byte("g"), increment)
			a.Checkpoint(seed)
			continue
		}
		totals := mechanism.NewTotals(plan, noise)
		totals.Add([]byte("g"), 0, increment)
		totals.Release(0, nil)
		totals.Checkpoint(seed)
	}

	f.Add(uint8(2), []byte("\x02g\x64\x00\x00\x00")) // at step 50 of 4

	f.Fuzz(func(t *testing.T, which uint8, part []byte) {
		defer func() { // a part may rightly say that step 4, the varint 8, comes next
			if p := recover(); p != nil && (!strings.Contains(fmt.Sprint(p), "already released") || !slices.Contains(part, 8)) {
				panic(p)
			}
		}()
		var cells []mechanism.Cell
		if plan := plans[which%3]; which%3 == 0 {
			if a := mechanism.NewAggregate(plan, noise); a.Restore(part) == nil {
				cells = a.Release(nil)
			}
		} else if totals := mechanism.NewTotals(plan, noise); totals.Restore(part) == nil {
			cells = totals.Release(3, nil)
		}
		for i, c := range cells {
			if v := c.Values[0]; !(v.Low <= v.High) || i > 0 && cells[i-1].Group >= c.Group {
				t.Fatalf("the release is %+v", cells)
			}
		}
	})
}
