package main

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"
)

const (
	copiesInARun  = 1000
	metricsInARun = 25 // where each copy is a metric
	turnsInARun   = 50 // where each has its own stretch of time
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
	bin         int // of a survey, from 1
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

// shows reports whether the view has any bin of a survey, or else any value of a row.
func (v view) shows(surveys bool) bool {
	for f := range v {
		if (f.bin > 0) == surveys {
			return true
		}
	}
	return false
}

// claim is what the ledger charged for one copy.
type claim struct {
	loss  float64 // epsilon, or rho
	inRho bool
	delta float64 // beside rho, the thresholds' alone
}

// finding is the claim, and the least loss that the attack proves.
type finding struct {
	claim
	pairs int
	bound float64
}

func (a audit) attack(s scenario, b bug, pairs int) (f finding, err error) {
	f.pairs = max(pairs, 100)
	copies := min(f.pairs, copiesInARun)
	if s.apart {
		f.pairs = max(pairs, metricsInARun)
		copies = metricsInARun
	}
	if s.turn > 0 {
		copies = turnsInARun
	}
	f.pairs -= f.pairs % copies
	c, metrics, err := configure(s, b, copies)
	if err != nil {
		return f, err
	}

	views := [2]view{{}, {}}
	var claims [2]claim
	var sides errgroup.Group
	for side := range views {
		sides.Go(func() error {
			for done := 0; done < f.pairs; done += copies {
				r := &run{scenario: s, bug: b, copies: copies, withTarget: side == 1, noise: a.noise, config: c, metrics: metrics, disk: vfs.NewCrashableMem(), now: firstDay.Add(s.begins), seen: view{}}
				r.restart()
				s.script(r)
				claims[side] = r.charged()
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
	if (s.k == 0 || s.apart) && !views[1].shows(s.surveysAlone) {
		return f, errors.New("nothing showed, so nothing was tested")
	}
	f.claim = claim{min(claims[0].loss, claims[1].loss), s.zcdp, min(claims[0].delta, claims[1].delta)}
	if s.apart {
		sift(views, f.pairs)
	}
	f.bound = lowerBound(views, f.pairs, f.claim)
	return f, nil
}

// leastLoss returns the least loss, in the claim's terms, at which a guess can be
// made at the rate p on one input and at the lower rate q on its neighbour.
func (c claim) leastLoss(p, q float64) float64 {
	p = max(p-c.delta, 0)
	if !c.inRho {
		return math.Log(p / q) // since p <= e^epsilon q + delta
	}
	// Apart from a chance of delta on each input, zCDP keeps the Rényi divergence of
	// each order alpha within alpha rho. A guess only post-processes, so that holds
	// for its two rates too. Leaving out that chance can raise q this far.
	q /= 1 - c.delta
	if p <= q {
		return 0
	}
	var rho float64
	for alpha := 1.01; alpha < 20; alpha *= 1.1 {
		moment := p*math.Pow(p/q, alpha-1) + (1-p)*math.Pow((1-p)/(1-q), alpha-1)
		rho = max(rho, math.Log(moment)/(alpha-1)/alpha)
	}
	return rho
}

// learnedFrom returns how many of n copies the attacker learns from. No guess is judged on those.
func learnedFrom(n int) int { return n / 5 }

// sift drops the features in which the attacker sees no difference. Surveys have
// hundreds of bins, and what it would learn from their noise would drown the few that tell.
func sift(views [2]view, n int) {
	const clearly = 3.5 // deviations
	learn := learnedFrom(n)
	fill(views, n)
	for f := range views[0] {
		without := views[0][f][:learn]
		with := views[1][f][:learn]
		edges := quantiles(slices.Concat(without, with), bins)
		var difference, squares float64
		for i := range learn {
			low, _ := slices.BinarySearch(edges, without[i])
			high, _ := slices.BinarySearch(edges, with[i])
			difference += float64(high - low)
			squares += float64((high - low) * (high - low))
		}
		if math.Abs(difference) <= clearly*math.Sqrt(squares) {
			delete(views[0], f)
			delete(views[1], f)
		}
	}
}

// fill gives both views all the features, for n copies.
func fill(views [2]view, n int) {
	for side := range views {
		for f := range views[side] {
			views[side].column(f, n)
			views[1-side].column(f, n)
		}
	}
}

// lowerBound learns a guess at whether the target was there, and judges it on
// outputs that it has not seen. It returns the least loss that explains how well it did.
func lowerBound(views [2]view, n int, c claim) float64 {
	learn := learnedFrom(n)
	choose := 2 * learn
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
			return c.leastLoss(limit(rate(likely), to-from, 0), limit(rate(unlikely), to-from, 1))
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
	fill(views, n)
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
