package formula

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestModGivesWhatTheLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers := []float64{0, math.Copysign(0, -1), 1, -1, 3, 0.1, -7.5, 1 << 53, math.MaxFloat64, 5e-324, 3e-320, 2.3e-308, math.Inf(1), math.Inf(-1), math.NaN()}
	for range 60 {
		numbers = append(numbers, math.Float64frombits(random.Uint64()), math.Float64frombits(random.Uint64()>>12), math.Round(random.NormFloat64()*1e5)/100)
	}
	for _, x := range numbers {
		for _, y := range numbers {
			got := mod(x, y)
			want := math.Mod(x, y)
			bothNaN := math.IsNaN(got) && math.IsNaN(want)
			if math.Float64bits(got) != math.Float64bits(want) && !bothNaN {
				t.Fatalf("%v %% %v: got %v, want %v", x, y, got, want)
			}
		}
	}
}

func TestLargeWholeNumbersCompareExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	derived := map[string]string{"other": "a", "chosen": "true ? a : 0"}
	for _, near := range []string{
		"9007199254740992", "7312345678901234561", "7312345678901235000", "9223372036854775808", "18446744073709551616",
		"100000000000000000000000", "340282366920938463463374607431768211456",
	} {
		for range 20 {
			a, _ := new(big.Int).SetString(near, 10)
			a.Add(a, big.NewInt(random.Int64N(5)-2))
			b := new(big.Int).Add(a, big.NewInt(random.Int64N(3)-1))
			if random.IntN(2) == 0 {
				a.Neg(a)
				b.Neg(b)
			}
			order := a.Cmp(b)
			rest := new(big.Int).Rem(a, big.NewInt(1009))

			r := record{"a": a.String(), "b": b.String(), "price": b.String() + ".0", "none": ""}
			cases := map[string]any{`a % 1009`: float64(rest.Int64())}
			for _, left := range []string{"a", "other", "chosen", "(none ?? a)", "int(a)", "-(-a)", a.String()} {
				for _, right := range []string{"b", "price", b.String()} {
					cases[left+" == "+right] = order == 0
					cases[left+" != "+right] = order != 0
					cases[left+" < "+right] = order < 0
					cases[left+" <= "+right] = order <= 0
					cases[left+" > "+right] = order > 0
					cases[left+" >= "+right] = order >= 0
					cases[fmt.Sprintf("%s in [1, %s, 2]", left, right)] = order == 0
				}
			}
			cases[`min(a, b) == a`] = order <= 0
			cases[`max(a, b) == a`] = order >= 0
			r.check(t, derived, cases)
		}
	}
}

func TestALargeWholeNumberIsOneNumberHoweverItIsWritten(t *testing.T) {
	r := record{"a": "9,223,372,036,854,775,807", "b": " +9223372036854775807.00", "c": "9.223372036854775807e18", "one": "1", "d": "1e30"}
	r.check(t, nil, map[string]any{
		`a == 2**63 - 1`: true, `a < 2**63`: true, `a == 2**63 - 2`: false, `b == 0x7fff_ffff_ffff_ffff`: true, `c == 9_223_372_036_854_775_807`: true,
		`c < 0x8000000000000000`: true, `"é" != "" && a != 9223372036854775808`: true, `d == one * 1e30`: true, `d == 10**30`: true,
	})
}
