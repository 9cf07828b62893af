package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Values lie from -valueBound to valueBound, which puts a quantile's bin edges at
// the multiples of 10, or from 0. The widths of these families are as a share of
// the measure's range, and only of the large cells.
const (
	valueBound = 320
	largeCell  = 20_000
)

// sample is the shape of a cell's values: the one at each share of its events, rising.
type sample struct {
	name string
	min  float64
	at   func(share float64) float64
}

var samples = []sample{
	{"even", -valueBound, func(u float64) float64 { return valueBound * (2*u - 1) }},
	{"skewed", 0, func(u float64) float64 { return min(valueBound, -20*math.Log1p(-u)) }},
	{"all on an edge", -valueBound, func(float64) float64 { return 10 }},
	{"all just under an edge", -valueBound, func(float64) float64 { return 9.9999 }},
	{"all at the bound", 0, func(float64) float64 { return valueBound }},
	{"ratings", 0, func(u float64) float64 { return math.Ceil(5 * u) }},
	{"two crowds", -valueBound, func(u float64) float64 { return math.Copysign(300, u-0.51) }},
}

// cellSizes pairs numbers of events with epsilons, from a cell that noise drowns
// to one that it hardly touches.
var cellSizes = []struct {
	events  int
	epsilon float64
}{{10, 1}, {20, 12}, {60, 2}, {300, 1}, {largeCell, 1}}

// truthOf returns the least and the greatest that a measure of sorted values may be taken to be.
type truthOf func(sorted []float64) (lowest, highest float64)

// bounds says how a measure of values comes by its bounds.
type bounds bool

const (
	typedBounds   bounds = false
	learnedBounds bounds = true
)

func (b bounds) quantiles(law mechanism.Law, rows int) ([]coverage, error) {
	var cases []coverage
	for _, q := range []float64{0.01, 0.5, 0.95} {
		more, err := b.valueCases(law, rows, mechanism.Measure{Kind: mechanism.Quantile, Q: q}, func(sorted []float64) (float64, float64) {
			rank := q * float64(len(sorted)-1)
			return sorted[int(rank)], sorted[int(math.Ceil(rank))]
		})
		if err != nil {
			return nil, err
		}
		cases = append(cases, more...)
	}
	return cases, nil
}

func (b bounds) means(law mechanism.Law, rows int) ([]coverage, error) {
	return b.valueCases(law, rows, mechanism.Measure{Kind: mechanism.Mean}, func(values []float64) (float64, float64) {
		mean := meanOf(values, func(v float64) float64 { return v })
		return mean, mean
	})
}

func (b bounds) variances(law mechanism.Law, rows int) ([]coverage, error) {
	return b.valueCases(law, rows, mechanism.Measure{Kind: mechanism.Variance}, func(values []float64) (float64, float64) {
		mean := meanOf(values, func(v float64) float64 { return v })
		variance := meanOf(values, func(v float64) float64 { return (v - mean) * (v - mean) })
		return variance, variance
	})
}

func meanOf(values []float64, of func(float64) float64) float64 {
	var total float64
	for _, v := range values {
		total += of(v)
	}
	return total / float64(len(values))
}

// valueCases covers a measure on each sample, at each size. Every cell shows:
// the threshold's noise is independent of these measures'.
func (b bounds) valueCases(law mechanism.Law, rows int, m mechanism.Measure, truth truthOf) ([]coverage, error) {
	var cases []coverage
	for _, s := range samples {
		m.Min, m.Max = s.min, valueBound
		m.MaxEvents = 1
		within := [2]float64{m.Min, m.Max}
		if m.Kind == mechanism.Variance {
			within = [2]float64{0, (m.Max - m.Min) * (m.Max - m.Min) / 4}
		}
		for _, size := range cellSizes {
			params := mechanism.Params{Epsilon: size.epsilon, Delta: 1e-6, MaxCells: 1, Declared: true, Law: law, Measures: []mechanism.Measure{m}}
			values := s.values(size.events)
			served := sink.Measure{Within: &within}
			var cells []mechanism.Cell
			var err error
			if b == learnedBounds {
				served.Within = nil
				if m.Kind == mechanism.Variance {
					served.Within = &[2]float64{0, window.Unbounded}
				}
				cells, err = learnedCells(params, s, values, rows)
			} else {
				cells, err = typedCells(params, values, rows)
			}
			if err != nil {
				return nil, err
			}
			unit := within[1] - within[0]
			if size.events < largeCell {
				unit = math.Inf(1)
			}
			lowest, highest := truth(values)
			name := fmt.Sprintf("%s, %d events, epsilon %v, q %v", s.name, size.events, size.epsilon, m.Q)
			cases = append(cases, cover(name, served, cells, lowest, highest, unit))
		}
	}
	return cases, nil
}

func typedCells(p mechanism.Params, values []float64, rows int) ([]mechanism.Cell, error) {
	plan, err := mechanism.Calibrate(p)
	if err != nil {
		return nil, err
	}
	totals, err := totalsOf(plan, values)
	if err != nil {
		return nil, err
	}
	return releaseCopies(plan, seededNoise(), rows, totals), nil
}

// personNumber returns a token. That is a hash, so its bits must be well mixed.
func personNumber(i int) window.Person {
	return window.Person{Hi: uint64(i+1) * 0x9e3779b97f4a7c15, Lo: uint64(i+1) * 0xbf58476d1ce4e5b9}
}

func (s sample) values(n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = s.at((float64(i) + 0.5) / float64(n))
	}
	slices.Sort(values)
	return values
}

// totalsOf returns the true totals of a cell in which each person has one of the values.
func totalsOf(plan *mechanism.Plan, values []float64) ([]int64, error) {
	allowances, err := window.NewAllowances(plan.Bounds())
	if err != nil {
		return nil, err
	}
	totals := make([]int64, plan.Width())
	increment := make([]int64, plan.Width())
	for i, v := range values {
		allowances.Add(personNumber(i), 0, []int64{plan.Units(0, v)}, increment)
		for j := range totals {
			totals[j] += increment[j]
		}
	}
	return totals, nil
}
