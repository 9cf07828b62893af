package main

import "github.com/noisefloor-dp/noisefloor/mechanism"

// bug is a flaw that the audit must catch. Each is planted through what the
// engine is handed, so the program has no switch for it.
type bug struct {
	name, scenario string
	pairs          int // enough to be sure of catching it

	noise     func(sound mechanism.Noise, d mechanism.Draw) int64
	moreCells int  // multiplies max_cells
	forgets   bool // a restart takes the disk back to before the last release
	newTokens bool // a restart changes the person tokens, and nobody pays again
	watermark bool // the latest timestamp moves the clock
}

var bugs = []bug{
	{name: "half the noise", scenario: plainCount, pairs: 16_000, noise: scaled(0.5)},
	// With this much added, every count of k people passes the threshold.
	{name: "a bare cut at k", scenario: aroundK, noise: func(sound mechanism.Noise, d mechanism.Draw) int64 { return sound(d) + 1000 }},
	{name: "no cap on cells", scenario: heavyPerson, pairs: 8000, moreCells: 4, noise: scaled(0.25)},
	{name: "a redraw after a restart", scenario: restarts, pairs: 2000, forgets: true},
	{name: "a refilled allowance", scenario: restarts, pairs: 3000, newTokens: true},
	{name: "a watermark", scenario: farFuture, watermark: true},
}

func scaled(by float64) func(mechanism.Noise, mechanism.Draw) int64 {
	return func(sound mechanism.Noise, d mechanism.Draw) int64 {
		d.Scale *= by
		return sound(d)
	}
}
