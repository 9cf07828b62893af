package window_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/window"
)

// This is why the period of an origin pays only for the track that looks back to it.
func TestAnOriginChangesNothingButItsOwnTrack(t *testing.T) {
	var changed int
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 16))
		l := window.Layout{MaxCells: 1 + r.IntN(8), Unit: unit, Squares: r.IntN(2) == 0}
		l.Tracks = []window.Track{open(window.People), open(window.Returning), open(window.Returning), open(window.Capped)}
		for track := range 3 {
			l.Questions = append(l.Questions, window.Question{Topic: window.Lengths, Track: track, Grid: ladder}, window.Question{Topic: window.Cuts, Track: track})
		}
		events := randomScope(r, l, 2)
		origins := window.NewOrigins(l)
		for i, e := range events {
			if e.through == 0 {
				events[i].values = []int64{r.Int64N(4), r.Int64N(4)}
				origins.Add(person(e.person), group(r.IntN(4)), e.start-100, events[i].values)
			}
		}
		// Only the first of the two tracks loses its origins.
		playWith := func(first *window.Origins) outcome {
			w := waiting(t, l)
			w.LookBack(func(returning int, start int64) window.Origin {
				return window.Origin{Table: []*window.Origins{first, origins}[returning], Start: start - 100}
			})
			return play(w, events, everyone, nil)
		}
		with, without := playWith(origins), playWith(nil)
		for at, increment := range with.cells {
			if increment[2] != without.cells[at][2] {
				changed++
			}
			increment[2] = 0
			if !slices.Equal(increment, without.cells[at]) {
				t.Fatalf("seed %d: with origins the cell has %v, and without %v", seed, increment, without.cells[at])
			}
		}
		for i, q := range l.Questions {
			if q.Track != 1 && !slices.Equal(with.last[i], without.last[i]) {
				t.Fatalf("seed %d: origins changed the answer to %+v", seed, q)
			}
		}
	}
	if changed < 50 {
		t.Errorf("origins changed only %d cells", changed)
	}
}
