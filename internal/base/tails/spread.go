package tails

import (
	"math"
	"sync"
)

// Spread describes a sum of independent Laplace and normal draws, by its variance
// and by how heavy its tails are. The zero Spread is no noise.
type Spread struct {
	Variance float64
	heavy    float64 // the sum of the squares of the Laplace draws' variances
}

// Of returns the spread of so many Laplace draws of one scale or, if there are
// none, of a normal draw with that deviation.
func Of(scale, draws float64) Spread {
	if draws == 0 {
		return Spread{Variance: scale * scale}
	}
	each := 2 * scale * scale
	return Spread{draws * each, draws * each * each}
}

// Draws returns arguments for which [Of] gives this spread.
func (s Spread) Draws() (scale, draws float64) {
	if s.heavy <= 0 {
		return math.Sqrt(s.Variance), 0
	}
	draws = max(1, s.Variance*s.Variance/s.heavy)
	return math.Sqrt(s.Variance / draws / 2), draws
}

// Plus returns the spread of the sum of two.
func (s Spread) Plus(t Spread) Spread { return Spread{s.Variance + t.Variance, s.heavy + t.heavy} }

// Add is [Spread.Plus] for n draws of t. A negative n takes them out again.
func (s Spread) Add(t Spread, n float64) Spread {
	return Spread{s.Variance + n*t.Variance, s.heavy + n*t.heavy}
}

// Times returns the spread of the noise times a factor.
func (s Spread) Times(factor float64) Spread {
	square := factor * factor
	return Spread{s.Variance * square, s.heavy * square * square}
}

// Rounded returns a spread whose margins suit the noise once it is rounded to a
// whole number. Rounding adds a twelfth to the variance. Slight noise becomes 0
// or, rarely, a whole 1, and then three times the chance of a 1 covers that jump.
func (s Spread) Rounded() Spread {
	added := 1.0 / 12
	if s.Variance < 1 {
		scale, draws := s.Draws()
		jumps := 2 * Above(0.5/scale, int(math.Round(draws)))
		added = min(added, 3*jumps)
	}
	s.Variance += added
	return s
}

// exactUpTo is the most draws whose margin is worked out. Beyond it the margin
// nears the normal one in a straight line.
const exactUpTo = 32

// deviations holds the margin, in deviations, of each number of like draws, and first of a normal one.
var deviations = sync.OnceValue(func() (d [exactUpTo + 1]float64) {
	for n := range d {
		d[n] = Reach(Alpha/2, n) / math.Sqrt(Of(1, float64(n)).Variance)
	}
	return d
})

// Margin returns the size that the noise passes with the chance [Alpha]. For
// draws of unlike scales it is that of like ones with the same kurtosis, which is
// right to within 1%.
func (s Spread) Margin() float64 {
	d := deviations()
	_, draws := s.Draws()
	factor := d[0]
	if n := int(draws); n >= exactUpTo {
		factor += (d[exactUpTo] - d[0]) * exactUpTo / draws
	} else if n > 0 {
		// Between two whole numbers of draws, it is a straight line in 1/draws.
		factor = d[n] + (d[n+1]-d[n])*(draws-float64(n))*float64(n+1)/draws
	}
	return factor * math.Sqrt(max(s.Variance, 0))
}

// Above returns the chance that the sum of n Laplace draws of scale 1, or if n is
// 0 a standard normal draw, is above x.
func Above(x float64, n int) float64 {
	switch {
	case n == 0:
		return math.Erfc(x/math.Sqrt2) / 2
	case x < 0:
		return 1 - Above(-x, n)
	}
	// On each side of 0 the sum is a mixture of gamma laws of shapes 1 to n.
	var chance, gamma float64
	for j := range n {
		gamma += math.Exp(float64(j)*math.Log(max(x, 1e-300)) - x - logFactorial(j))
		chance += gamma * math.Exp(logFactorial(2*n-2-j)-logFactorial(n-1)-logFactorial(n-1-j)-float64(2*n-1-j)*math.Ln2)
	}
	return chance
}

func logFactorial(n int) float64 {
	log, _ := math.Lgamma(float64(n + 1))
	return log
}

// Reach returns an x, never too small, at which [Above] is the given chance.
func Reach(chance float64, n int) float64 {
	return Edge(0, float64(1000+4*n), func(x float64) bool { return Above(x, n)*(1+1e-9) >= chance })
}
