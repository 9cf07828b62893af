package sink_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/noisefloor-dp/noisefloor/sink"
)

var a, b = sink.Formula{Name: "a"}, sink.Formula{Name: "b"}

func do(left sink.Formula, operator string, right sink.Formula) sink.Formula {
	return sink.Formula{Operator: operator, Operands: []sink.Formula{left, right}}
}

func gaussian(value, deviation float64) sink.Estimate {
	return sink.Estimate{Value: value, Low: value - 1.96*deviation, High: value + 1.96*deviation, Scale: deviation}
}

func withFormula(f sink.Formula, x, y sink.Estimate) sink.Release {
	return sink.Release{
		Measures: []sink.Measure{{Name: "a"}, {Name: "f", Formula: &f}, {Name: "b", Hidden: true}},
		Cells:    []sink.Cell{{Estimates: []sink.Estimate{x, {}, y}}},
		Renoise:  0.25,
	}
}

// If each interval holds the truth 95% of the time, under 93% of 5,000 has a chance below 1e-9.
func TestAFormulasIntervalHoldsTheTruthAndIsNotNeedlesslyWide(t *testing.T) {
	const trials, x, y = 5000, 120.0, 400.0
	for name, c := range map[string]struct {
		formula sink.Formula
		truth   float64
	}{
		"a / b":       {do(a, "/", b), x / y},
		"a + a":       {do(a, "+", a), 2 * x},
		"a * b":       {do(a, "*", b), x * y},
		"(a - b) / b": {do(do(a, "-", b), "/", b), (x - y) / y},
		"a / (a + b)": {do(a, "/", do(a, "+", b)), x / (x + y)},
	} {
		r := rand.New(rand.NewPCG(1, 2))
		var held, heldByHalf float64
		for range trials {
			v := withFormula(c.formula, gaussian(x+15*r.NormFloat64(), 15), gaussian(y+20*r.NormFloat64(), 20)).Renoised()[0].Values["f"]
			if v.Low <= c.truth && c.truth <= v.High {
				held++
			}
			if math.Abs(v.Value-c.truth) <= (v.High-v.Low)/4 {
				heldByHalf++
			}
		}
		if held < 0.93*trials || heldByHalf > 0.85*trials {
			t.Errorf("%s: its interval held the truth %v times of %d, and half of it %v times", name, held, trials, heldByHalf)
		}
	}
}

func TestARatioIsThatOfItsOwnRow(t *testing.T) {
	r := withFormula(do(a, "/", sink.Formula{Number: 4}), gaussian(100, 30), gaussian(1, 1))
	values := r.Renoised()[0].Values
	if _, shows := values["b"]; shows || math.Abs(values["f"].Value-values["a"].Value/4) > 0.01 {
		t.Errorf("the row has %v", values)
	}
}

func TestARatioAllowsForWhatABoundCutOff(t *testing.T) {
	short := gaussian(100, 1)
	short.High += 50
	if v := withFormula(do(a, "/", b), short, gaussian(1000, 1)).Rows()[0].Values["f"]; v.Value != 0.1 || v.High < 0.15 || v.Low < 0.097 {
		t.Errorf("it is %v", v)
	}
}

func TestAFormulaHasNoValueWhereItWouldMeanNothing(t *testing.T) {
	for name, r := range map[string]sink.Release{
		"a divisor that may be 0":   withFormula(do(a, "/", b), gaussian(5, 1), gaussian(10, 6)),
		"a divisor that is 0":       withFormula(do(a, "/", sink.Formula{}), gaussian(5, 1), gaussian(10, 1)),
		"a value that is absent":    withFormula(do(a, "+", b), gaussian(5, 1), sink.Estimate{Absent: true}),
		"a result beyond a float64": withFormula(do(a, "*", b), gaussian(1e200, 1), gaussian(1e200, 1)),
	} {
		if values := r.Rows()[0].Values; len(values) != 1 {
			t.Errorf("%s: the row has %v", name, values)
		}
	}
}
