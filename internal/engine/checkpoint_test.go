package engine_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// storedCell reads the one cell in a window's newest part: its group, its
// capped people count and its accumulators.
func (r *rig) storedCell() (group string, numbers []int64) {
	Check(r.t, r.Checkpoint())
	newest := ""
	records := r.records("state/")
	for key := range records {
		if !strings.Contains(key, "/allowances") {
			newest = max(newest, key)
		}
	}
	part := Must(r.store.Unseal(newest, records[newest]))
	length, n := binary.Varint(part)
	group, part = string(part[n:n+int(length)]), part[n+int(length):]
	for len(part) > 0 {
		number, n := binary.Varint(part)
		numbers, part = append(numbers, number), part[n:]
	}
	return group, numbers
}

// Each draw has a scale of at least 4e8, so it is 0 less than twice in a billion.
func TestACheckpointHoldsNoisedTotals(t *testing.T) {
	r := newRig(t, Shop(With(Roomy, "k: 0", "k: 5"), With(Hourly, "epsilon: 100", "epsilon: 1e-8")+", group_by: [page]"))
	r.noise = nil
	r.restart()
	r.send(Crowd("a", 40, At("9h"), "/"))
	group, first := r.storedCell()
	if group != "/" || len(first) != 3 || first[0] != 5 || first[1] == 40 || first[2] == 40 {
		t.Fatalf("the checkpoint holds %q %v, for 40 people and k = 5", group, first)
	}

	r.restart()
	r.send(Crowd("b", 2, At("9h"), "/"))
	_, second := r.storedCell()
	Equal(t, "increments on top of the same noise", second, []int64{5, first[1] + 2, first[2] + 2})
}

func TestNoiseIsDrawnOnceForEachAccumulator(t *testing.T) {
	var draws atomic.Int64
	r := newRig(t, Shop(Roomy, Hourly))
	r.noise = func(mechanism.Draw) int64 { return 100 * draws.Add(1) }
	for i := range 3 {
		r.restart()
		r.send(Event(fmt.Sprint(i), At("9h"), "/"))
		Check(t, r.Checkpoint())
	}
	r.advance("10h1m")
	r.restart()
	r.advance("10h2m")
	r.shows("09:00 people=103 views=203 partial")
	Equal(t, "draws", draws.Load(), 2)
}

func TestAllowancesAndTheirKeyAreDestroyedWhenTheScopeEnds(t *testing.T) {
	r := newRig(t, Shop(Roomy, Hourly))
	r.lanes = 1
	r.restart()
	r.send(Crowd("a", 10, At("9h"), "/"))
	Check(t, r.Checkpoint())
	r.send(Crowd("a", 10, At("9h"), "/"))
	stolen := r.records("state/")
	r.advance("10h1m")
	if left := r.records("state/"); len(left) != 1 || len(stolen) != 3 {
		t.Fatalf("%d parts of %d are left after the window; only its allowances should be", len(left), len(stolen))
	}

	r.advance("24h1m")
	r.restart()
	Equal(t, "parts left", len(r.records("state/")), 0)
	for key, sealed := range stolen {
		if _, err := r.store.Unseal(key, sealed); !errors.Is(err, keyring.ErrLost) {
			t.Errorf("a copy of %s still opens", key)
		}
	}
}

// The model is a map of what each person has had accepted.
func TestPowerCutsLoseNothingAndRefillNothing(t *testing.T) {
	r, random := started(t, Shop(Roomy, Hourly)), rand.New(rand.NewPCG(1, 2))
	cells, views := map[int][]int{}, map[[2]int]int{}
	var want []string
	for hour := 9; hour < 14; hour++ {
		people, total := 0, 0
		for range 12 {
			var events []string
			for range 1 + random.IntN(60) {
				user := random.IntN(300)
				events = append(events, Event(fmt.Sprint(user), At(fmt.Sprint(hour, "h1m")), "/"))
				if len(cells[user]) < 2 && !slices.Contains(cells[user], hour) {
					cells[user], people = append(cells[user], hour), people+1
				}
				if cell := [2]int{user, hour}; slices.Contains(cells[user], hour) && views[cell] < 3 {
					views[cell], total = views[cell]+1, total+1
				}
			}
			if r.send(events...); random.IntN(4) == 0 {
				r.restart()
			}
		}
		r.advance(fmt.Sprint(hour+1, "h1m"))
		want = append(want, fmt.Sprintf("%02d:00 people=%d views=%d", hour, people, total))
	}
	want[0] += " partial"
	r.shows(strings.Join(want, "; "))
	r.hasSpent(100)
}

func TestASourcesPositionMovesWithItsEvents(t *testing.T) {
	r := started(t, Shop(Roomy, Hourly))
	r.shop().Add(r.batchAt("1", Event("ann", At("9h"), "/")))
	Check(t, r.shop().Sync())
	r.shop().Add(r.batchAt("2", Event("bob", At("9h"), "/")))
	r.restart()
	Equal(t, "the position", string(r.shop().Position()), "1")
	r.advance("10h1m")
	r.shows("09:00 people=1 views=1 partial")
}

func TestAnIdempotencyKeyOutlivesAPowerCut(t *testing.T) {
	r := started(t, Shop(Roomy, Hourly))
	for _, again := range []bool{false, true, true} {
		Equal(t, "repeated", Must(r.shop().Accept(engine.Request{Batch: r.batch(Event("ann", At("9h"), "/")), Key: "key", BodyHash: []byte("body")})).Repeated, again)
		r.restart()
	}
	if _, err := r.shop().Accept(engine.Request{Batch: r.batch(Event("bob", At("9h"), "/")), Key: "key", BodyHash: []byte("other")}); !errors.Is(err, engine.ErrKeyReused) {
		t.Errorf("the key with another body: %v", err)
	}
	r.advance("10h1m")
	r.shows("09:00 people=1 views=1 partial")
}

func TestOldPartsDoNotPileUp(t *testing.T) {
	r := newRig(t, Shop(Roomy, With(Hourly, "max_events: 3", "max_events: 1000")))
	r.lanes = 1
	r.restart()
	for range 200 {
		r.send(Crowd("a", 5, At("9h"), "/"))
		Check(t, r.Checkpoint())
	}
	if parts := len(r.records("state/")); parts > 4 {
		t.Errorf("%d parts hold five people and one cell", parts)
	}
}
