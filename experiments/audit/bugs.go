package main

import (
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// bug is a flaw that the audit must catch. Each is planted through what the
// engine is handed, so the program has no switch for it.
type bug struct {
	name, scenario string
	pairs          int  // enough to be sure of catching it
	slow           bool // the short form of the audit leaves it out

	noise     func(sound mechanism.Noise, d mechanism.Draw) int64
	moreCells int  // multiplies max_cells
	forgets   bool // a restart takes the disk back to before the last release
	newTokens bool // a restart changes the person tokens, and nobody pays again
	watermark bool // the latest timestamp moves the clock

	metric func(sound *metric.Metric) (*metric.Metric, error) // what the engine is handed in its place
}

var bugs = []bug{
	{name: "half the noise", scenario: plainCount, pairs: 16_000, noise: scaled(0.5)},
	// With this much added, every count of k people passes the threshold.
	{name: "a bare cut at k", scenario: aroundK, noise: func(sound mechanism.Noise, d mechanism.Draw) int64 { return sound(d) + 1000 }},
	{name: "no cap on cells", scenario: heavyPerson, pairs: 8000, moreCells: 4, noise: scaled(0.25)},
	{name: "a redraw after a restart", scenario: restarts, pairs: 2000, forgets: true},
	{name: "a refilled allowance", scenario: restarts, pairs: 3000, newTokens: true},
	{name: "a watermark", scenario: farFuture, watermark: true},

	{name: "half the noise, under zCDP", scenario: plainRho, pairs: 8000, noise: scaled(0.5)},
	{name: "no charge for a swap across periods", scenario: swappedSign, pairs: 8000, metric: noSwap},

	{name: "a bound learned with no noise", scenario: learnedLive, pairs: 500, noise: inSurveys(0)},
	{name: "a fifth of the noise in early surveys", scenario: earlySurveys, pairs: 600, slow: true, noise: inSurveys(0.2)},
	{name: "a survey drawn again after a restart", scenario: surveyAndRestarts, pairs: 1000, slow: true, forgets: true},

	{name: "too low a threshold on the hidden count", scenario: hiddenCount, noise: lifted},
	{name: "too low a threshold on a typed count", scenario: testedCount, noise: lifted},
	{name: "too low a threshold on learned people", scenario: learnedPeople, pairs: 600, noise: lifted},

	{name: "a funnel that adds to every step reached", scenario: wholeFunnel, slow: true, metric: everyStep},
	{name: "no charge for a step that moves", scenario: movedStep, slow: true, metric: noSwap},
	{name: "no charge to an origin", scenario: originAndReturn, pairs: 24_000, slow: true, metric: freeOrigins},
	{name: "sliding windows charged as one", scenario: slidingSwap, pairs: 36_000, slow: true, metric: asOneWindow},
	{name: "a total with the whole share", scenario: totalAndGroup, pairs: 24_000, slow: true, metric: wholeTotal},
}

// noSwap has a scope across periods cost each only what it costs the lifetime.
func noSwap(m *metric.Metric) (*metric.Metric, error) {
	m.Price.Across = m.Price.Inside
	return m, nil
}

// asOneWindow has all the sliding windows that cover a period cost it what one should.
func asOneWindow(m *metric.Metric) (*metric.Metric, error) {
	m.Price.Across = m.Price.Across.Part(1 / float64(m.Slides))
	return m, nil
}

// freeOrigins prices a metric for a dataset with no period, where an origin costs nothing more.
func freeOrigins(sound *metric.Metric) (*metric.Metric, error) {
	timeless := *sound.Dataset
	timeless.Budget.Period = config.Period{}
	m, err := metric.Recompile(sound.Definition, &timeless, sound.Terms)
	if err != nil {
		return nil, err
	}
	m.Dataset = sound.Dataset
	return m, nil
}

// everyStep counts each of a funnel's steps apart, each with the noise of one bin, at the funnel's price.
func everyStep(sound *metric.Metric) (*metric.Metric, error) {
	def := sound.Definition
	steps := def.Measures[0].Steps
	def.Measures = nil
	for _, step := range steps {
		def.Measures = append(def.Measures, config.Measure{Name: step.Name, Kind: string(mechanism.People), Where: step.Where})
	}
	def.Epsilon *= float64(len(steps))
	m, err := metric.Compile(def, sound.Dataset)
	if err != nil {
		return nil, err
	}
	m.Price = sound.Price
	return m, nil
}

// wholeTotal gives the total, which should have a quarter of what a scope spends, all of it.
func wholeTotal(m *metric.Metric) (*metric.Metric, error) {
	def := m.Definition
	def.Epsilon *= 4
	richer, err := metric.Compile(def, m.Dataset)
	if err != nil {
		return nil, err
	}
	m.Total = richer.Total
	return m, nil
}

// inSurveys scales the noise of surveys alone. Where there is no running total, only their draws are Running.
func inSurveys(by float64) func(mechanism.Noise, mechanism.Draw) int64 {
	return func(sound mechanism.Noise, d mechanism.Draw) int64 {
		if d.Running {
			return int64(by * float64(sound(d)))
		}
		return sound(d)
	}
}

// lifted adds five deviations to each cell, which is as if the threshold were that much lower.
func lifted(sound mechanism.Noise, d mechanism.Draw) int64 {
	if d.Running {
		return sound(d)
	}
	return sound(d) + int64(5*d.Scale)
}

func scaled(by float64) func(mechanism.Noise, mechanism.Draw) int64 {
	return func(sound mechanism.Noise, d mechanism.Draw) int64 {
		d.Scale *= by
		return sound(d)
	}
}
