package tune

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// limit is one typed bound, beside the amounts that it applies to. A lower bound
// has all its signs turned, so that it is an upper one too.
type limit struct {
	setting string
	sign    float64 // -1 for a lower bound
	bound   float64
	amounts []float64
}

func upperLimit(setting string, bound float64, amounts []float64) limit {
	return limit{setting: setting, sign: 1, bound: bound, amounts: amounts}
}

func lowerLimit(setting string, bound float64, amounts []float64) limit {
	turned := make([]float64, len(amounts))
	for i, amount := range amounts {
		turned[i] = -amount
	}
	return limit{setting: setting, sign: -1, bound: -bound, amounts: turned}
}

// tight reports whether some bound would make a total of the amounts run low.
// Amounts of 0 are left out, so that a few buyers are not lost among many visitors.
func (l limit) tight(bound float64) bool {
	var passed, counted, lost, all float64
	for _, amount := range l.amounts {
		if amount > bound {
			passed++
			lost += amount - bound
		}
		if amount != 0 || amount > bound {
			counted++
			all += math.Abs(amount)
		}
	}
	return passed > 0 && metric.RunsLow(passed/counted, lost/all)
}

// fit returns the least round bound above 0 that is not tight, or 0 if no amount is above 0.
func (l limit) fit() float64 {
	positive := slices.DeleteFunc(slices.Clone(l.amounts), func(amount float64) bool { return amount <= 0 })
	if len(positive) == 0 {
		return 0
	}
	slices.Sort(positive)
	bound := roundUp(positive[len(positive)/2])
	for l.tight(bound) {
		bound = roundUp(bound * 1.1)
	}
	return bound
}

// advice says what to do about the bound, or nothing if it suits the amounts.
func (l limit) advice() string {
	const loose = 3 // times what is needed
	fit := l.fit()
	typed := ""
	if fit > 0 {
		typed = fmt.Sprintf(", or write %s: %s", l.setting, show(l.sign*fit))
	}
	switch {
	case l.tight(l.bound) && l.setting == "min_total" && l.bound == 0:
		// That is its default beside max_total, so leaving it out would change nothing.
		return fmt.Sprintf(" Totals below 0 count as 0. Suggested: leave out min_total and max_total, so that the bound is learned%s.", typed)
	case l.tight(l.bound):
		return fmt.Sprintf(" %s is too tight. Suggested: leave it out, so that the bound is learned%s.", l.setting, typed)
	case fit > 0 && l.bound >= loose*fit:
		return fmt.Sprintf(" %s is looser than it needs to be. Suggested: leave it out, so that the bound is learned%s.", l.setting, typed)
	}
	return ""
}

// roundUp returns the first of 1, 2, 3, 5, 10, 20 and so on that reaches x, which
// is above 0. So a suggested bound is not somebody's exact value.
func roundUp(x float64) float64 {
	exponent := int(math.Floor(math.Log10(x)))
	for _, step := range []float64{1, 2, 3, 5} {
		bound := step * math.Pow10(exponent)
		if exponent < 0 {
			bound = step / math.Pow10(-exponent)
		}
		if bound >= x {
			return bound
		}
	}
	return math.Pow10(exponent + 1)
}

func show(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
