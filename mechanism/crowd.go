package mechanism

import (
	"math"
	"slices"
)

// Everything here post-processes noised histograms, so privacy does not rest on it.

// crowd is a histogram of people, as well as its noise lets it be known.
type crowd struct {
	counts    []float64
	noised    []float64 // the counts before they were cleaned
	pooled    float64   // the answers that it is the mean of
	deviation float64   // of each count
	heavy     float64   // how much further than Gaussian noise a count's noise can reach
}

// pool returns the mean of some answers to one question.
func pool(answers []Answer, law Law) crowd {
	n := float64(len(answers))
	c := crowd{counts: make([]float64, len(answers[0].Counts)), pooled: n}
	var variance float64
	for _, a := range answers {
		for bin, count := range a.Counts {
			c.counts[bin] += float64(count) / n
		}
		// The last term is for rounding, which at most doubles a draw. Without that
		// limit one person would stay lost in the noise, however large the budget.
		variance += a.Scale*a.Scale + min(1.0/12, 3*a.Scale*a.Scale)
		if law == Laplace {
			variance += a.Scale * a.Scale
			c.heavy = max(c.heavy, 10*a.Scale/n)
		}
	}
	c.deviation = math.Sqrt(variance) / n
	return c
}

const (
	// A run of bins is taken to hold people if its total is this many deviations above 0.
	// Noise alone does that about twice in 10^8 tries, and a histogram has some thousands.
	clearly = 5.5
	// A bin beside such a run is taken in if it, and those between, hold this many
	// deviations each, and more for each step from the run. A real tail thins out, so a
	// long one that is barely above the noise is more likely to be luck.
	probably = 0.5
	perStep  = 0.25

	longestRun = 32
)

// strongest returns the run of bins that stands furthest above its noise, and how
// far, where 1 is just clear.
func (c crowd) strongest() (from, to int, strength float64) {
	before := make([]float64, len(c.counts)+1)
	for bin, count := range c.counts {
		before[bin+1] = before[bin] + count
	}
	for run := 1; run <= longestRun; run *= 2 {
		needed := clearly*c.deviation*math.Sqrt(float64(run)) + c.heavy
		for start := 0; start+run <= len(c.counts); start++ {
			if s := (before[start+run] - before[start]) / needed; s > strength {
				from = start
				to = start + run
				strength = s
			}
		}
	}
	return from, to, strength
}

// cleaned returns the crowd with 0 in every bin that may hold only noise, and
// reports whether anyone is left. Most bins are empty, and their noise would
// otherwise add up to a tail that is not there.
func (c crowd) cleaned() (clean crowd, anyone bool) {
	clean = c
	clean.noised = c.counts
	clean.counts = make([]float64, len(c.counts))
	c.counts = slices.Clone(c.counts)
	for {
		from, to, strength := c.strongest()
		if strength < 1 {
			return clean, anyone
		}
		anyone = true
		first, last := c.core(from, to)
		first = c.fringe(first, -1)
		last = c.fringe(last, +1)
		for bin := first; bin <= last; bin++ {
			clean.counts[bin] += c.counts[bin]
			c.counts[bin] = 0
		}
	}
}

// core returns a run's first and last bins that hold anyone to speak of. Runs come
// in few lengths, so one can reach past its people.
func (c crowd) core(from, to int) (first, last int) {
	mean := sum(c.counts[from:to]) / float64(to-from)
	least := min(3*c.deviation, mean)
	first = from
	for first < to-1 && c.counts[first] < least {
		first++
	}
	last = to - 1
	for last > first && c.counts[last] < least {
		last--
	}
	return first, last
}

// fringe returns the furthest bin in one direction that probably belongs with a given one.
func (c crowd) fringe(edge, direction int) int {
	var excess, most float64
	needed := probably
	for bin := edge + direction; bin >= 0 && bin < len(c.counts); bin += direction {
		excess += c.counts[bin] - needed*c.deviation
		needed += perStep
		if excess > most {
			most = excess
			edge = bin
		}
	}
	return edge
}

func (c crowd) people() float64 { return sum(c.counts) }

// passedBy returns the point that so many people lie above, where bin i runs from i-1 to i.
func (c crowd) passedBy(people float64) float64 {
	var above float64
	for bin, count := range slices.Backward(c.counts) {
		if above+count > people {
			return float64(bin) - (people-above)/count
		}
		above += count
	}
	return -1
}

// above is the inverse of passedBy.
func (c crowd) above(point float64) (people float64) {
	for bin, count := range c.counts {
		people += count * min(max(float64(bin)-point, 0), 1)
	}
	return max(people, 0)
}

func (c crowd) median() float64 { return c.passedBy(c.people() / 2) }

// visible returns about the fewest people whom the noise lets be told from none.
func (c crowd) visible() float64 { return min(max(1.5*c.deviation, 1), c.people()/3) }
