package mechanism

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// weights returns each draw's part in each step's total, with the scale that it was drawn at.
func weights(s stream, steps int) (parts [][]float64, scale float64) {
	const large = 1 << 20
	for unit := 0; ; unit++ {
		var memory []int64
		var part []float64
		drawn := 0
		for step := range steps {
			total, _ := s.total(step, history{width: 1}, &memory, func(factor float64) int64 {
				if drawn, scale = drawn+1, factor/fine; drawn-1 == unit {
					return large * fine
				}
				return 0
			})
			part = append(part, float64(total)/large)
		}
		if unit == drawn {
			return parts, scale
		}
		parts = append(parts, part)
	}
}

func TestAStreamsNoiseIsWhatItsShapeSays(t *testing.T) {
	for _, steps := range []int{1, 7, 100} {
		for _, s := range []stream{newRoot(steps), newTree(steps), tree{steps, 7, 3}} {
			parts, scale := weights(s, steps)
			for step := range steps {
				var squares float64
				for _, part := range parts {
					squares += part[step] * part[step] * scale * scale
				}
				shape := s.shapeAt(step)
				if want := shape.factor * shape.factor * float64(max(shape.draws, 1)); !(math.Abs(squares/want-1) <= 1e-4) || shape.spread(1).Variance > s.noisiest().spread(1).Variance {
					t.Fatalf("%T of %d steps, at %d: the squares add up to %v, and its shape is %+v", s, steps, step, squares, shape)
				}
			}
		}
	}
}

// This is the tree's privacy: moving each node's noise by one person's part in
// that node hides them, and they have a part in one node of each level at most.
func TestEachStepIsInOneNodeOfEachLevelAndNoNodeIsDrawnTwice(t *testing.T) {
	for _, steps := range []int{1, 24, 288, 1440} {
		tree, covers, lastUsed := newTree(steps), map[int64][2]int64{}, map[int64]int{}
		for step := range steps {
			at := int64(0)
			for _, node := range tree.path(step) {
				edge := max(node, -node)
				span := [2]int64{min(at, edge), max(at, edge)}
				if earlier, used := covers[edge]; used && (earlier != span || lastUsed[edge] != step-1) || node < 0 != (edge < at) {
					t.Fatalf("%+v: at step %d the node %d covers %v, after %v at %d", tree, step, node, span, earlier, lastUsed[edge])
				}
				covers[edge], lastUsed[edge], at = span, step, edge
			}
			if at != int64(step+1) {
				t.Fatalf("%+v: the path of step %d ends at %d", tree, step, at)
			}
		}
		nodes := make([]int, steps)
		for _, span := range covers {
			for step := span[0]; step < min(span[1], int64(steps)); step++ {
				nodes[step]++
			}
		}
		if slices.Max(nodes) > tree.height {
			t.Errorf("%+v: a step is in %d nodes", tree, slices.Max(nodes))
		}
	}
}

func TestOnePersonMovesWhatTheRootReleasesByItsSensitivityAtMost(t *testing.T) {
	const steps = 300
	r := newRoot(steps)
	for _, first := range []int64{0, 1, 299} {
		var y []int64
		total, _ := r.total(steps-1, history{words: []int64{first, 1e6}, width: 1}, &y, func(float64) int64 { return 0 })
		var squares float64
		for _, bits := range y {
			squares += math.Pow(math.Float64frombits(uint64(bits))/1e6/fine, 2)
		}
		if length := math.Sqrt(squares); total != 1e6 || length > r.sensitivity() || first == 0 && length < r.sensitivity()*0.999999 {
			t.Errorf("from step %d: the total is %d and the length %v, of %v", first, total, length, r.sensitivity())
		}
	}
}

func TestWideSumsAreExact(t *testing.T) {
	r, want := rand.New(rand.NewPCG(1, 2)), new(big.Int)
	var w wide
	for range 1000 {
		a, b := int64(r.Uint64())>>r.IntN(64), int64(r.Uint64())>>(30+r.IntN(34))
		w.add(a, b)
		exact, _ := want.Add(want, new(big.Int).Mul(big.NewInt(a), big.NewInt(b))).Float64()
		if !(math.Abs(w.float()-exact) <= 1e-15*math.Abs(exact)) {
			t.Fatalf("got %v, want %v", w.float(), exact)
		}
	}
}
