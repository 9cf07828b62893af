package results

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/engine/accumulate"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// counter releases counts of people with the real mechanism, and seeded noise.
type counter struct {
	plan   *mechanism.Plan
	random *rand.Rand
}

func newCounter(t *testing.T, law mechanism.Law, epsilon float64) counter {
	plan, err := mechanism.Calibrate(mechanism.Params{
		Epsilon: epsilon, Delta: 1e-6, K: 5, MaxCells: 1, Law: law, Measures: []mechanism.Measure{{Kind: mechanism.People}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return counter{plan, rand.New(rand.NewPCG(3, 4))}
}

func (c counter) noise(d mechanism.Draw) int64 {
	if d.Law == mechanism.Gaussian {
		return int64(math.Round(d.Scale * c.random.NormFloat64()))
	}
	return int64(math.Round(d.Scale * (c.random.ExpFloat64() - c.random.ExpFloat64())))
}

// release returns an hour with so many groups of one size, labelled by their number's
// hundreds and the rest. They add up, as a count of one event for each person does.
func (c counter) release(h, groups int, size int64) sink.Release {
	aggregate := mechanism.NewAggregate(c.plan, c.noise)
	for group := range groups {
		aggregate.Add([]byte(strconv.Itoa(100+group)), []int64{size})
	}
	r := sink.Release{
		Start: hour(h), End: hour(h + 1), Status: sink.Released, Renoise: 0.25, GroupBy: []string{"hundreds", "units"},
		Measures: []sink.Measure{{Name: "n", Whole: true, Adds: true}},
	}
	for _, cell := range aggregate.Release(nil) {
		cut := len(cell.Group) - 2
		r.Cells = append(r.Cells, sink.Cell{Labels: []string{cell.Group[:cut], cell.Group[cut:]}, Estimates: []sink.Estimate{accumulate.Published(cell.Values[0])}})
	}
	return r
}

// shareChanged returns the share of comparisons that say up or down, of at least 1,500.
func shareChanged(t *testing.T, log listed, value string) float64 {
	t.Helper()
	var compared, changed float64
	for _, row := range mustRead(t, log, Query{From: "3600", Compare: Previous}, View{}).Rows {
		if change, has := row.Comparison.Values[value]; has {
			compared++
			if change.Direction != sink.WithinNoise {
				changed++
			}
		}
	}
	if compared < 1500 {
		t.Fatalf("only %v rows were compared", compared)
	}
	return changed / compared
}

// Of 8,000 comparisons, a rate of 5% passes 6.5% with a chance under 1e-7 (Chernoff). The
// other limits are further from their rates, and all together fail less often than that.
func TestComparisonsRaiseFewFalseAlarmsAndSeeAPlainChange(t *testing.T) {
	const groups = 8000
	for _, law := range []mechanism.Law{mechanism.Laplace, mechanism.Gaussian} {
		for _, epsilon := range []float64{0.05, 3} {
			c := newCounter(t, law, epsilon)
			for where, size := range map[string]int64{"far above": 100_000, "at": c.plan.Threshold()} {
				log := listed{c.release(0, groups, size), c.release(1, groups, size)}
				served := shareChanged(t, log, "n")
				log[0].Renoise = 0
				log[1].Renoise = 0
				released := shareChanged(t, log, "n")
				t.Logf("%s, epsilon %v, %s the threshold: %.4f as served, %.4f as released", law, epsilon, where, served, released)
				if served > released || released > 0.065 || epsilon == 0.05 && size == 100_000 && served < 0.02 {
					t.Errorf("%s, epsilon %v, %s the threshold: %.4f false alarms as served, and %.4f as released", law, epsilon, where, served, released)
				}
			}
			more := int64(4*c.plan.Margin(0, 0)) + 3
			if seen := shareChanged(t, listed{c.release(0, 1500, 100_000), c.release(1, 1500, 100_000+more)}, "n"); seen < 0.95 {
				t.Errorf("%s, epsilon %v: a change of four margins was seen %.3f of the time", law, epsilon, seen)
			}
		}
	}
}

// Of 10,000 comparisons, a rate of 5% passes 6.5% with a chance under 1e-9 (Chernoff).
func TestComparisonsAllowForWhatIsNotIndependentNoise(t *testing.T) {
	const groups = 10_000
	c := newCounter(t, mechanism.Laplace, 0.05)
	each := func(r sink.Release, change func(i int, cell *sink.Cell)) sink.Release {
		r.Renoise = 0
		for i := range r.Cells {
			change(i, &r.Cells[i])
		}
		return r
	}
	hourOf := func(h int, size int64) sink.Release {
		return each(c.release(h, groups, size), func(int, *sink.Cell) {})
	}

	// The worst that one stream could do is to turn its noise round.
	first := hourOf(0, 100_000)
	second := each(hourOf(1, 100_000), func(i int, cell *sink.Cell) {
		e := first.Cells[i].Estimates[0]
		cell.Estimates[0].Value = 200_000 - e.Value
		cell.Estimates[0].Low = 200_000 - e.High
		cell.Estimates[0].High = 200_000 - e.Low
	})
	first.Since = hour(0)
	second.Since = hour(0)

	// A tighter bound cuts off 500, and says so.
	cut := each(hourOf(1, 99_500), func(_ int, cell *sink.Cell) {
		cell.Estimates[0].Shortfall = 500
		cell.Estimates[0].High += 500
	})

	// Growth divides each hour by the one before, so one hour's noise is in two ratios.
	growth := func(now, before sink.Release) sink.Release {
		now.Measures = []sink.Measure{now.Measures[0], {Name: "before", Whole: true, Hidden: true}, {Name: "growth", Formula: quotient("n", "before")}}
		return each(now, func(i int, cell *sink.Cell) {
			cell.Estimates = []sink.Estimate{cell.Estimates[0], before.Cells[i].Estimates[0], {}}
		})
	}
	middle := growth(hourOf(0, 100_000), hourOf(0, 100_000))

	for name, share := range map[string]float64{
		"running totals": shareChanged(t, listed{first, second}, "n"),
		"a shortfall":    shareChanged(t, listed{hourOf(0, 100_000), cut}, "n"),
		"a lagged ratio": shareChanged(t, listed{middle, growth(hourOf(1, 100_000), middle)}, "growth"),
	} {
		if share > 0.065 {
			t.Errorf("%s: %.4f false alarms", name, share)
		}
	}
}

// Groups just below the threshold show only when their noise is positive, so a sum of
// those that show is too large by far more than its noise. Each interval reaches over
// eight deviations past that bias, so this fails by luck with a chance far under 1e-9.
func TestASumOfManySmallGroupsAllowsForTheLuckThatShowedThem(t *testing.T) {
	c := newCounter(t, mechanism.Laplace, 0.5)
	size := c.plan.Threshold() - 1
	r := c.release(0, 20_000, size)
	total := sink.Estimate{Value: float64(20_000 * size), Low: float64(20_000 * size), High: float64(20_000 * size)}
	r.Total = &sink.Release{Status: sink.Released, Measures: r.Measures, Cells: []sink.Cell{{Estimates: []sink.Estimate{total}}}}

	rows := mustRead(t, listed{r}, Query{SumOver: []string{"units"}, Rows: "groups,rest"}, View{}).Rows
	var missed int
	for _, row := range rows {
		truth := float64(size) * float64(row.Summed)
		if row.Rest {
			truth = float64(size) * float64(20_000-len(r.Cells))
		}
		if v := row.Values["n"]; truth < v.Low || truth > v.High {
			missed++
			if row.Rest {
				t.Error("the rest is not in its interval")
			}
		}
	}
	if len(rows) != 201 || missed > 10 {
		t.Errorf("%d of %d intervals missed", missed, len(rows))
	}
}
