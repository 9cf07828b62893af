package main

import "github.com/noisefloor-dp/noisefloor/mechanism"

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
	noSwap    bool // a scope across periods costs each only what it costs the lifetime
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
	{name: "no charge for a swap across periods", scenario: swappedSign, pairs: 8000, noSwap: true},

	{name: "a bound learned with no noise", scenario: learnedLive, pairs: 500, noise: inSurveys(0)},
	{name: "a fifth of the noise in early surveys", scenario: earlySurveys, pairs: 600, slow: true, noise: inSurveys(0.2)},
	{name: "a survey drawn again after a restart", scenario: surveyAndRestarts, pairs: 1000, slow: true, forgets: true},

	{name: "too low a threshold on the hidden count", scenario: hiddenCount, noise: lifted},
	{name: "too low a threshold on a typed count", scenario: testedCount, noise: lifted},
	{name: "too low a threshold on learned people", scenario: learnedPeople, pairs: 600, noise: lifted},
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
