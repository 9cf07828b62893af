package privacyreport

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/window"
)

// guarantee is what a dataset's budget promises.
type guarantee struct {
	Period    string // in words; empty if the budget is for all time
	Budget    loss   // of one period, or of all time
	Stretches []stretch
	Limit     string // the lifetime's epsilon, if a budget with periods has one
	Spent     loss
	IsZCDP    bool
	Overspent *overspent
}

type stretch struct {
	Name string
	loss
}

type overspent struct {
	Start time.Time
	loss
}

// loss is an epsilon and a delta.
type loss struct{ epsilon, delta float64 }

func (l loss) Epsilon() string { return roundedUp(l.epsilon) }
func (l loss) Delta() string   { return roundedUp(l.delta) }

// Guesses returns how often in 100, at most, anyone can tell which of two equally
// likely neighbouring inputs gave the results. Under (epsilon, delta) their total
// variation distance is at most (e^epsilon - 1 + 2 delta) / (e^epsilon + 1), and
// the best guess is right half of one plus that.
func (l loss) Guesses() int {
	odds := math.Exp(-l.epsilon)
	return int(min(100, math.Ceil(100*(1+l.delta*odds)/(1+odds))))
}

// Verdict puts [loss.Guesses] in words.
func (l loss) Verdict() string {
	switch guesses := l.Guesses(); {
	case guesses <= 75:
		return "strong"
	case guesses <= 90:
		return "moderate"
	case guesses < 100:
		return "weak"
	}
	return "next to none"
}

// firstWeak returns the shortest stretch over which the guarantee says next to nothing, if there is one.
func (g guarantee) firstWeak() string {
	for _, s := range g.Stretches {
		if s.Guesses() == 100 {
			return s.Name
		}
	}
	return ""
}

func guaranteeOf(d *config.Dataset, b report.Budget) guarantee {
	month := loss{b.MonthEpsilon, b.MonthDelta}
	g := guarantee{Budget: month, Spent: loss{b.LifetimeEpsilonSpent, b.LifetimeDeltaSpent}, IsZCDP: b.Accounting == config.ZCDP}
	day := month
	if b.Period != nil {
		g.Period = each(b.Period.Length)
		g.Budget = loss{b.Period.Epsilon, b.Period.Delta}
		// The ledger gives a day's figure only where periods do not simply add up.
		periods := float64(periodsInADay(d.Budget.Period.Size))
		day = loss{min(month.epsilon, periods*b.Period.Epsilon), min(month.delta, periods*b.Period.Delta)}
		if b.DayEpsilon > 0 {
			day = loss{b.DayEpsilon, b.DayDelta}
		}
		if b.LifetimeEpsilon != nil {
			g.Limit = roundedUp(max(*b.LifetimeEpsilon, b.LifetimeEpsilonSpent))
		}
	}
	g.Stretches = []stretch{{"a day", day}, {"a month (30 days)", month}, {"a year (365 days)", loss{b.YearEpsilon, b.YearDelta}}}
	if c := b.Overspent; c != nil {
		g.Overspent = &overspent{c.Start, loss{c.EpsilonSpent, c.DeltaSpent}}
	}
	return g
}

func periodsInADay(period window.Size) int64 {
	grid := window.Grid{Size: period, Zone: time.UTC}
	start := grid.At(0).Start
	return grid.Count(window.Span{Start: start, End: start + 24*60*60})
}

// roundedUp writes a loss to three digits with no exponent, and never as less than it is.
func roundedUp(x float64) string {
	if x <= 0 {
		return "0"
	}
	unit := math.Pow10(int(math.Floor(math.Log10(x))) - 2)
	const slack = 1e-6 // for the error of the division
	digits := fmt.Sprintf("%.3g", math.Ceil(x/unit-slack)*unit)
	rounded, _ := strconv.ParseFloat(digits, 64) // it was just printed
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
