package window_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/window"
)

// disk keeps only the parts that Checkpoint says are still needed.
type disk struct {
	parts   [][]byte
	lastLap int // parts up to the end of the latest lap
	laps    int
}

func (d *disk) save(a *window.Allowances) (written int) {
	if a.Checkpoint(func(part []byte) { d.parts, written = append(d.parts, slices.Clone(part)), written+len(part) }) {
		d.parts = d.parts[d.lastLap:]
		d.lastLap, d.laps = len(d.parts), d.laps+1
	}
	return written
}

func (d *disk) load(t *testing.T, b window.Bounds) *window.Allowances {
	t.Helper()
	a := allowances(t, b)
	for _, part := range d.parts {
		if err := a.Restore(part); err != nil {
			t.Fatal(err)
		}
	}
	return a
}

func TestRestartsChangeNothingThoughOldLapsAreDropped(t *testing.T) {
	const people = 60
	eachScope(t, 40, func(r *rand.Rand, b window.Bounds) {
		steady, restarted, d := allowances(t, b), allowances(t, b), disk{}
		for round := range 150 {
			for range r.IntN(12) {
				e := randomEvent(r, b, 1+round*people/150)
				if got, want := e.addTo(restarted, b), e.addTo(steady, b); !slices.Equal(got, want) {
					t.Errorf("round %d: %+v adds %v, want %v", round, e, got, want)
					return
				}
			}
			if gone := person(r.IntN(people)); r.IntN(15) == 0 {
				steady.Remove(gone)
				restarted.Remove(gone)
			}
			if d.save(restarted); r.IntN(15) == 0 {
				restarted = d.load(t, b)
			}
		}
		restarted = d.load(t, b)
		for p := range people { // removal reads out all that a table knows of a person
			if got, want := maps.Collect(restarted.Remove(person(p))), maps.Collect(steady.Remove(person(p))); !reflect.DeepEqual(got, want) {
				t.Errorf("person %d has added %v, want %v", p, got, want)
			}
		}
		if d.laps < 3 {
			t.Errorf("only %d laps ended, so little was dropped", d.laps)
		}
	})
}

func TestACheckpointCostsWhatChanged(t *testing.T) {
	const people, active = 20_000, 100
	b := bounds(1, count(50))
	a, d := allowances(t, b), disk{}
	for p := range people {
		event{person: p}.addTo(a, b)
	}
	whole := d.save(a)
	if len(d.parts) < 2 {
		t.Errorf("%d bytes came in one part", whole)
	}
	if idle := d.save(a); idle != 0 {
		t.Errorf("nothing changed, and %d bytes were written", idle)
	}
	for round := range 500 {
		for p := range 2 * active { // each person twice
			event{person: (round*active + p/2) % people}.addTo(a, b)
		}
		if written, most := d.save(a), 2*active*whole/people; written > most {
			t.Fatalf("%d people changed and %d bytes were written, want at most %d", active, written, most)
		}
	}
	// Two laps at most are kept, each with the table and as much again of changes.
	if kept := len(slices.Concat(d.parts...)); kept > 4*whole {
		t.Errorf("%d bytes have piled up for a table of %d", kept, whole)
	}
}

func TestADamagedPartIsRefused(t *testing.T) {
	b := bounds(3, sum(0, 1000))
	a, d := allowances(t, b), disk{}
	for cell := range window.Cell(3) {
		event{cell: cell, values: []int64{900}}.addTo(a, b)
	}
	d.save(a)
	part := d.parts[0]
	for n := 1; n < len(part); n++ {
		if err := allowances(t, b).Restore(part[:n]); !errors.Is(err, wire.ErrDamaged) {
			t.Errorf("cut to %d of %d bytes: %v", n, len(part), err)
		}
	}
	if err := allowances(t, bounds(2, sum(0, 1000))).Restore(part); !errors.Is(err, wire.ErrDamaged) {
		t.Errorf("with more cells than the bounds allow: %v", err)
	}
}
