package repeat_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/repeat"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/window"
)

var ann, bob = window.Person{Hi: 1}, window.Person{Hi: 2}

func TestOnePersonsIDsPushOutOnlyTheirOwnOldest(t *testing.T) {
	var table repeat.Table
	table.Seen(bob, 1)
	for id := range uint64(repeat.Remembered) {
		table.Seen(ann, id+1)
	}
	full := table.Bytes()
	Equal(t, "a new id", table.Seen(ann, 5000), false)
	Equal(t, "the memory", table.Bytes(), full)
	Equal(t, "another person's", table.Seen(bob, 1), true)
	Equal(t, "the second oldest", table.Seen(ann, 2), true)
	Equal(t, "the oldest", table.Seen(ann, 1), false)
}

func TestATableThatIsReadBackAnswersAsOneThatNeverStopped(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var steady repeat.Table
	stored := repeat.NewStored()
	var parts [][]byte
	for step := range 2000 {
		for range random.IntN(20) {
			p, id := window.Person{Hi: random.Uint64N(3)}, random.Uint64N(3*repeat.Remembered)
			Equal(t, "seen", stored.Seen(p, id), steady.Seen(p, id))
		}
		if step%700 == 699 {
			steady.Erase([]window.Person{ann})
			stored.Erase([]window.Person{ann})
		}
		stored.Checkpoint(func() { parts = nil }, func(part []byte) { parts = append(parts, slices.Clone(part)) })
		Equal(t, "the parts are few", len(parts) < 150, true)
		if step%97 == 0 {
			stored = repeat.NewStored()
			for _, part := range parts {
				Check(t, stored.Restore(part))
			}
		}
	}
}
