package main

import (
	"cmp"
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

const (
	copiesInARun = 1000
	// Each of a finding's two rates lies outside its bound with at most this chance.
	doubt = 1e-9
	bins  = 16
)

// feature is one number that a reader can see of a copy.
type feature struct {
	read        int
	window      int64
	version     int
	cell, value string
}

// view is all that a reader saw: for each feature, its value in each copy.
type view map[feature][]float64

// hidden stands for a number that did not show.
var hidden = math.Inf(-1)

// column returns a feature's values, of which there are then at least n.
func (v view) column(f feature, n int) []float64 {
	for len(v[f]) < n {
		v[f] = append(v[f], hidden)
	}
	return v[f]
}

// finding is the claim, and what the attack proves.
type finding struct {
	pairs          int
	epsilon, delta float64
	bound          float64
}

func (a audit) attack(s scenario, b bug, pairs int) (f finding, err error) {
	f.pairs = max(pairs, 100)
	copies := min(f.pairs, copiesInARun)
	f.pairs -= f.pairs % copies
	c, err := configure(s, b, copies)
	if err != nil {
		return f, err
	}
	metrics, err := metric.CompileAll(c)
	if err != nil {
		return f, err
	}

	views, claims := [2]view{{}, {}}, [2]finding{}
	var sides errgroup.Group
	for side := range views {
		sides.Go(func() error {
			for done := 0; done < f.pairs; done += copies {
				r := &run{bug: b, copies: copies, withTarget: side == 1, noise: a.noise, config: c, metric: metrics[0], disk: vfs.NewCrashableMem(), now: firstDay, seen: view{}}
				r.restart()
				s.script(r)
				claims[side].epsilon, claims[side].delta = r.charged()
				if r.stop(); r.err != nil {
					return r.err
				}
				for key, values := range r.seen {
					views[side][key] = append(views[side].column(key, done), values...)
				}
			}
			return nil
		})
	}
	if err := sides.Wait(); err != nil {
		return f, err
	}
	f.epsilon, f.delta = min(claims[0].epsilon, claims[1].epsilon), min(claims[0].delta, claims[1].delta)
	f.bound = lowerBound(views, f.pairs, f.delta)
	return f, nil
}

// lowerBound learns a guess at whether the target was there, and judges it on
// outputs that it has not seen. If a guess is made at the rate p on one input and
// q on its neighbour, then p <= e^epsilon q + delta, which bounds epsilon.
func lowerBound(views [2]view, n int, delta float64) float64 {
	learn, choose := n/5, 2*n/5
	scores := score(views, n, learn)
	best, found := math.Inf(-1), 0.0
	for _, sign := range []float64{1, -1} { // a high score is for the target, and a low one against
		likely, unlikely := scores[1], scores[0]
		if sign < 0 {
			likely, unlikely = unlikely, likely
		}
		bound := func(cut float64, from, to int) float64 {
			rate := func(scores []float64) (share float64) {
				for _, s := range scores[from:to] {
					if sign*s >= sign*cut {
						share++
					}
				}
				return share / float64(to-from)
			}
			return math.Log(max(limit(rate(likely), to-from, 0)-delta, 0) / limit(rate(unlikely), to-from, 1))
		}
		for _, cut := range quantiles(likely[learn:choose], 200) {
			if promise := bound(cut, learn, choose); promise > best {
				best, found = promise, bound(cut, choose, n)
			}
		}
	}
	return max(found, 0)
}

// score adds up, for each copy, how much likelier each of its values was with the target than without.
func score(views [2]view, n, learn int) (scores [2][]float64) {
	scores = [2][]float64{make([]float64, n), make([]float64, n)}
	for side := range views {
		for f := range views[side] {
			views[1-side].column(f, n)
		}
	}
	for f := range views[0] {
		columns := [2][]float64{views[0].column(f, n), views[1].column(f, n)}
		edges := quantiles(slices.Concat(columns[0][:learn], columns[1][:learn]), bins)
		bin := func(v float64) int {
			i, _ := slices.BinarySearch(edges, v)
			return i
		}
		var counts [2][bins + 1]float64
		for side, column := range columns {
			for _, v := range column[:learn] {
				counts[side][bin(v)]++
			}
		}
		for side, column := range columns {
			for i, v := range column {
				scores[side][i] += math.Log((counts[1][bin(v)] + 1) / (counts[0][bin(v)] + 1))
			}
		}
	}
	return scores
}

// quantiles returns up to n different values, evenly spread by rank, in order.
func quantiles(values []float64, n int) []float64 {
	sorted, out := slices.SortedFunc(slices.Values(values), cmp.Compare), make([]float64, n)
	for i := range out {
		out[i] = sorted[i*len(sorted)/n]
	}
	return slices.Compact(out)
}

// limit returns the furthest, towards 0 or 1, that a true rate can be from one
// seen in n trials, by Chernoff's bound.
func limit(seen float64, n int, towards float64) float64 {
	term := func(a, b float64) float64 {
		if a == 0 {
			return 0
		}
		return a * math.Log(a/b)
	}
	near, far := seen, towards
	for range 50 {
		if p := (near + far) / 2; float64(n)*(term(seen, p)+term(1-seen, 1-p)) < -math.Log(doubt) {
			near = p
		} else {
			far = p
		}
	}
	return far
}
