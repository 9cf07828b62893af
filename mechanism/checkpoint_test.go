package mechanism_test

import (
	"encoding/binary"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// disk keeps only the parts that Checkpoint says are still needed.
type disk struct {
	parts   [][]byte
	lastLap int // parts up to the end of the latest lap
	laps    int
}

func (d *disk) save(a *mechanism.Aggregate) (written int) {
	if a.Checkpoint(func(part []byte) { d.parts, written = append(d.parts, slices.Clone(part)), written+len(part) }) {
		d.parts = d.parts[d.lastLap:]
		d.lastLap, d.laps = len(d.parts), d.laps+1
	}
	return written
}

func (d *disk) load(t *testing.T, plan *mechanism.Plan, noise mechanism.Noise) *mechanism.Aggregate {
	t.Helper()
	a := mechanism.NewAggregate(plan, noise)
	for _, part := range d.parts {
		if err := a.Restore(part); err != nil {
			t.Fatal(err)
		}
	}
	return a
}

// record spells out the stored form of the group "g".
func record(people int64, totals ...int64) []byte {
	b := binary.AppendVarint(append(binary.AppendVarint(nil, 1), 'g'), people)
	for _, v := range totals {
		b = binary.AppendVarint(b, v)
	}
	return b
}

func TestACheckpointHoldsNoisedTotalsAndPeopleCappedAtK(t *testing.T) {
	plan, d := calibrate(t, hiding(1, count(1), mean(0, 1, 1))), disk{}
	a := mechanism.NewAggregate(plan, (&spy{step: 1000}).draw)
	for _, step := range []struct {
		people int
		want   []byte
	}{
		{3, record(3, 1003, 2003, 3003, 4003)},
		{74, record(5, 1077, 2077, 3077, 4077)},
		{-1, record(5, 1076, 2076, 3076, 4076)},
	} {
		join(a, plan, "g", step.people)
		d.save(a)
		if got := d.parts[len(d.parts)-1]; !slices.Equal(got, step.want) {
			t.Errorf("after %d more people: got %x, want %x", step.people, got, step.want)
		}
	}
}

func TestACheckpointHoldsNoPeopleCountThatHasNoNoise(t *testing.T) {
	plan, d := calibrate(t, showing(1, count(1))), disk{}
	a := mechanism.NewAggregate(plan, fixed(1000))
	join(a, plan, "g", 77)
	if d.save(a); !slices.Equal(d.parts[0], record(0, 0, 1077)) {
		t.Errorf("got %x", d.parts[0])
	}
}

func TestRestartsNeverRedrawAndLoseNothingThoughOldLapsAreDropped(t *testing.T) {
	plan := calibrate(t, hiding(1, people))
	for seed := range uint64(20) {
		r, noise, d := rand.New(rand.NewPCG(seed, 0)), &spy{step: 1000}, disk{}
		a, joined, drawn := mechanism.NewAggregate(plan, noise.draw), map[string]int{}, map[string]int{}
		for round := range 200 {
			for range r.IntN(4) {
				group := strconv.Itoa(r.IntN(1 + round/4))
				if joined[group]++; joined[group] == 1 {
					drawn[group] = 1000 * len(joined)
				}
				join(a, plan, group, 1)
			}
			if d.save(a); r.IntN(20) == 0 {
				a = d.load(t, plan, noise.draw)
			}
		}
		want := map[string]float64{}
		for group, n := range joined {
			if n >= 5 {
				want[group] = float64(n + drawn[group])
			}
		}
		got := firstValues(d.load(t, plan, noise.draw).Release(nil))
		if !maps.Equal(got, want) || len(noise.draws) != len(joined) || d.laps < 3 {
			t.Fatalf("seed %d: %d draws for %d cells in %d laps\ngot  %v\nwant %v", seed, len(noise.draws), len(joined), d.laps, got, want)
		}
	}
}

func TestARemovalAfterARestartHidesNoCrowd(t *testing.T) {
	plan, d := calibrate(t, hiding(1, people)), disk{}
	a := mechanism.NewAggregate(plan, fixed(100))
	join(a, plan, "crowd", 50)
	join(a, plan, "few", 4)
	d.save(a)

	a = d.load(t, plan, nil)
	join(a, plan, "crowd", 1)
	join(a, plan, "crowd", -2)
	join(a, plan, "few", 1)
	join(a, plan, "few", -1)
	if got := firstValues(a.Release(nil)); !maps.Equal(got, map[string]float64{"crowd": 149}) {
		t.Errorf("got %v, want only the crowd, at 149", got)
	}
}

func TestACheckpointCostsWhatChanged(t *testing.T) {
	plan, d := calibrate(t, hiding(1, people)), disk{}
	a := mechanism.NewAggregate(plan, fixed(0))
	for i := range 1000 {
		join(a, plan, strconv.Itoa(1000+i), 1)
	}
	each := d.save(a) / 1000
	if idle := d.save(a); idle != 0 {
		t.Errorf("nothing changed, and %d bytes were written", idle)
	}
	join(a, plan, "1500", 20)
	if written := d.save(a); written > 2*each {
		t.Errorf("one cell of %d bytes changed, and %d were written", each, written)
	}
}

func TestADamagedPartIsRefused(t *testing.T) {
	plan, whole := calibrate(t, hiding(1, count(1))), record(5, 1000, 2000)
	damaged := [][]byte{record(-1, 0, 0), record(6, 0, 0), binary.AppendVarint(nil, -1)}
	for n := 1; n < len(whole); n++ {
		damaged = append(damaged, whole[:n])
	}
	for _, part := range damaged {
		if err := mechanism.NewAggregate(plan, nil).Restore(part); !errors.Is(err, wire.ErrDamaged) {
			t.Errorf("%x: %v", part, err)
		}
	}
}
