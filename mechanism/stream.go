package mechanism

import (
	"math"
	"math/bits"
	"slices"
)

// A stream is correlated noise for one accumulator's totals so far, over all the
// steps of a period. Its steps count from the period's first, and never from a
// group's first event, which would show when that was.
type stream interface {
	// shapeAt returns the noise of the total at one step.
	shapeAt(step int) shape
	// noisiest returns the shape that a plan's margins and threshold are quoted for.
	noisiest() shape
	// total returns the noised total up to a step, which is later than any before.
	// It keeps its draws in memory, of which it returns the first that it changed.
	total(step int, past history, memory *[]int64, draw func(factor float64) int64) (total int64, changedFrom int)
}

// A stream's noise is drawn in steps of 2^-fineBits of a unit. On so fine a grid
// the discrete laws have the tails of the continuous ones.
const (
	fineBits       = 24
	fine           = 1 << fineBits
	maxStreamScale = 1 << 28
)

// history is one accumulator of a group's increments, which are in the order of their steps.
type history struct {
	words []int64 // for each step that has any: the step, then an increment
	width int     // of an increment
	at    int     // this accumulator's place in an increment
	total int64   // up to the step that is being released
}

// root is the square-root factorisation of the matrix of prefix sums, A = C·C,
// for Gaussian noise (Fichtenberger, Henzinger and Upadhyay, 2023).
//
// Each step releases y = (C·x + z)[step], in whole numbers, with z discrete
// Gaussian. A person's increments x have absolute values that add up to their
// bound, so C·x moves by at most that times the length of C's first column, which
// is its longest. All the steps together are then one Gaussian mechanism, also
// when later events depend on earlier releases (Denisov and others, 2022). The
// total, (C·y)[step], only post-processes y.
type root struct {
	exact  []float64 // C's first column
	scaled []int64   // the same in fine steps, which is the C that is applied to x
	length []float64 // of scaled, as far as each step
}

func newRoot(steps int) *root {
	r := &root{}
	c := 1.0 // the coefficients are those of the series of (1-x)^(-1/2)
	squares := 0.0
	for i := range steps {
		scaled := math.Round(c * fine)
		squares += scaled * scaled
		r.exact = append(r.exact, c)
		r.scaled = append(r.scaled, int64(scaled))
		r.length = append(r.length, math.Sqrt(squares)/fine)
		c *= float64(2*i+1) / float64(2*i+2)
	}
	return r
}

// sensitivity is the length of the column that is really applied, raised past
// any floating-point error.
func (r *root) sensitivity() float64 { return r.length[len(r.length)-1] * (1 + 0x1p-30) }

func (r *root) shapeAt(step int) shape { return shape{r.sensitivity() * r.length[step], 0} }
func (r *root) noisiest() shape        { return r.shapeAt(len(r.length) - 1) }

// The memory holds y, each as the bits of a float64.
func (r *root) total(step int, past history, memory *[]int64, draw func(float64) int64) (total int64, changedFrom int) {
	y := *memory
	// Each y[t] is drawn once and then kept. Its noise and its data are added as
	// integers, and only the noised sum becomes a float, whose rounding so tells nothing.
	for t := len(y); t <= step; t++ {
		var sum wide
		sum.add(draw(r.sensitivity()*fine), 1)
		for i := 0; i < len(past.words) && past.words[i] <= int64(t); i += 1 + past.width {
			age := int64(t) - past.words[i]
			sum.add(r.scaled[age], past.words[i+1+past.at])
		}
		if len(y) == cap(y) { // there can be millions of these, so they do not double
			room := min(len(r.exact), max(step+1, len(y)+len(y)/4+8))
			y = append(make([]int64, 0, room), y...)
		}
		y = append(y, int64(math.Float64bits(sum.float())))
	}
	// From here on it is post-processing.
	var sum float64
	for t, c := range r.exact[:step+1] {
		sum += c * math.Float64frombits(uint64(y[step-t]))
	}
	changedFrom = len(*memory)
	*memory = y
	return toUnits(sum, 1.0/fine), changedFrom
}

// wide is a signed integer of 128 bits.
type wide struct{ high, low uint64 }

// add adds a product.
func (w *wide) add(a, b int64) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	high -= uint64(a>>63&b) + uint64(b>>63&a) // from an unsigned product to a signed one
	var carry uint64
	w.low, carry = bits.Add64(w.low, low, 0)
	w.high += high + carry
}

func (w wide) float() float64 {
	return (float64(int64(w.high))+float64(w.low>>63))*0x1p64 + float64(int64(w.low))
}

// tree is the k-ary tree with subtraction, for Laplace noise (Andersson, Pagh,
// Steiner and Torkamani, 2024).
//
// A step lies in one node of each level, so the noised nodes together are a
// Laplace mechanism with height times the sensitivity. The total up to a step is
// a signed sum of nodes, by the digits of its number in balanced base k. Their
// true values add up to the true total, so this adds only their noise to that.
type tree struct{ steps, k, height int }

// newTree picks the height at which the variance, about height³·k, is least.
func newTree(steps int) (best tree) {
	for height := 1; height <= 8; height++ {
		k := int(math.Pow(float64(2*steps+1), 1/float64(height))) | 1
		for math.Pow(float64(k), float64(height)) < float64(2*steps+1) {
			k += 2
		}
		if height == 1 || height*height*height*k < best.height*best.height*best.height*best.k {
			best = tree{steps, k, height}
		}
	}
	return best
}

// path returns the nodes of a step, each named by the edge that it leads to,
// and negative if it is subtracted.
func (t tree) path(step int) (nodes []int64) {
	end := int64(step + 1)
	var at int64
	largest := int64(math.Round(math.Pow(float64(t.k), float64(t.height-1))))
	for size := largest; size > 0; size /= int64(t.k) {
		for 2*(end-at) > size {
			at += size
			nodes = append(nodes, at)
		}
		for 2*(at-end) > size {
			at -= size
			nodes = append(nodes, -at)
		}
	}
	return nodes
}

func (t tree) shapeAt(step int) shape { return shape{float64(t.height), len(t.path(step))} }

func (t tree) noisiest() (most shape) {
	for step := max(0, t.steps-100_000); step < t.steps; step++ { // no earlier one can have many more
		if s := t.shapeAt(step); s.draws > most.draws {
			most = s
		}
	}
	return most
}

// The memory holds the last path's nodes, each with its noise. The steps that use
// a node follow one another, so a node that has left the path is never drawn again.
func (t tree) total(step int, past history, memory *[]int64, draw func(float64) int64) (total int64, changedFrom int) {
	var next []int64
	var noise wide
	for _, node := range t.path(step) {
		var z int64
		kept := false
		for pair := range slices.Chunk(*memory, 2) {
			if pair[0] == node {
				z = pair[1]
				kept = true
			}
		}
		if !kept { // its law is symmetric, so its sign can be left in it
			z = draw(float64(t.height) * fine)
		}
		next = append(next, node, z)
		noise.add(z, 1)
	}
	*memory = next
	// Round the noise from fine steps to the nearest unit: add a half, and shift down.
	noise.add(fine/2, 1)
	rounded := int64(noise.high<<(64-fineBits) | noise.low>>fineBits)
	return past.total + rounded, 0
}
