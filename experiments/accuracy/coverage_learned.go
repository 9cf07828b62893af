package main

import (
	"errors"
	"strconv"

	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// lessons is how many times the bounds of one case are learned, each with new noise.
const lessons = 5

// learnedCells is the release of measures with no bound typed. The bounds are learned
// from a large cell of the same sample, as a small group's are from the whole crowd.
func learnedCells(p mechanism.Params, s sample, values []float64, rows int) (cells []mechanism.Cell, err error) {
	m := &p.Measures[0]
	m.Learn = true
	m.MaxEvents = 0
	m.Min = -window.Unbounded
	m.Max = window.Unbounded
	p.Windows = 1
	p.Groups = 1
	plan, err := mechanism.Calibrate(p)
	if err != nil {
		return nil, err
	}
	surveyed, err := waitingWith(plan, s.values(largeCell))
	if err != nil {
		return nil, err
	}

	noise := seededNoise()
	for range lessons {
		bounds := learnFrom(plan, surveyed, noise)
		if _, shows := plan.Shows(bounds, 0); !shows {
			return nil, errors.New("no bound was learned for " + s.name)
		}
		waiting, err := waitingWith(plan, values)
		if err != nil {
			return nil, err
		}
		aggregate := mechanism.NewAggregate(plan, noise)
		groups := make([]string, rows/lessons)
		waiting.Settle(wholeScope, bounds.Limits(), func(_ int64, _ string, totals []int64) {
			for i := range groups {
				groups[i] = strconv.Itoa(i)
				aggregate.Add([]byte(groups[i]), totals)
			}
		})
		cells = append(cells, aggregate.ReleaseUnder(bounds, groups)...)
	}
	return cells, nil
}

var wholeScope = window.Closing{Through: 1, Last: true}

// waitingWith returns a scope of one cell, in which each person has one of the values.
func waitingWith(plan *mechanism.Plan, values []float64) (*window.Waiting, error) {
	waiting, err := window.NewWaiting(plan.Layout())
	if err != nil {
		return nil, err
	}
	for i, v := range values {
		waiting.Add(personNumber(i), window.Group{}, 0, []int64{window.Real(v)})
	}
	return waiting, nil
}

// learnFrom surveys a scope as run does: first its values, and then the lengths about their centre.
func learnFrom(plan *mechanism.Plan, waiting *window.Waiting, noise mechanism.Noise) mechanism.Learned {
	survey := mechanism.Survey{Answers: make([]mechanism.Answer, len(plan.Layout().Questions))}
	bounds := make(mechanism.Learned, len(plan.Layout().Tracks))
	for _, values := range []bool{true, false} {
		exact := waiting.Survey(window.Ask{Closing: wholeScope, Values: values}, bounds.Limits())
		for i, answer := range plan.Answer(exact, false, noise) {
			if answer.Counts != nil {
				survey.Answers[i] = answer
			}
		}
		bounds = plan.Learn([]mechanism.Survey{survey}, nil, false)
	}
	return bounds
}
