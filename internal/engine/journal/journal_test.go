package journal_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// write checkpoints a table that emits a part for each letter, and returns the letters then stored.
func write(j *journal.Journal, stored StoredParts, letters string, completesPass bool) (held string) {
	j.Write(journal.Place{Parts: stored, Prefix: "t/"}, func(emit func([]byte)) bool {
		for _, letter := range []byte(letters) {
			emit([]byte{letter})
		}
		return completesPass
	})
	for _, name := range stored.Names() {
		held += string(stored[name])
	}
	return held
}

func TestPartsGoOnlyOnceAWholePassHasFollowedThem(t *testing.T) {
	var j journal.Journal
	stored := StoredParts{}
	Equal(t, "after the first pass", write(&j, stored, "ab", true), "ab")
	Equal(t, "during the second", write(&j, stored, "c", false), "abc")
	Equal(t, "after the second", write(&j, stored, "d", true), "cd")
	Equal(t, "the first and the next", []uint64{j.First, j.Next}, []uint64{2, 4})

	stored.Put("another table's", nil)
	j.Erase(journal.Place{Parts: stored, Prefix: "t/"})
	Equal(t, "after erasing", stored.Names(), []string{"another table's"})
}

func TestARestoredJournalKeepsEveryPartUntilItsOwnFirstPass(t *testing.T) {
	stored := StoredParts{journal.Name("t/", 7): []byte("a"), journal.Name("t/", 8): []byte("b")}
	var j journal.Journal
	Check(t, errors.Join(j.Restored(7), j.Restored(8)))
	Equal(t, "during the pass", write(&j, stored, "c", false), "abc")
	Equal(t, "after it", write(&j, stored, "d", true), "cd")
}

func TestAGapOrARepeatIsDamage(t *testing.T) {
	for _, numbers := range [][2]uint64{{0, 2}, {0, 0}, {5, 7}, {5, 5}, {5, 4}} {
		var j journal.Journal
		Check(t, j.Restored(numbers[0]))
		if err := j.Restored(numbers[1]); !errors.Is(err, wire.ErrDamaged) {
			t.Errorf("the parts %v gave %v", numbers, err)
		}
	}
}

func TestNamesSortAsTheirNumbersDo(t *testing.T) {
	var names []string
	for _, number := range []uint64{0, 9, 10, 15, 16, 256, 1 << 63} {
		names = append(names, journal.Name("t/", number))
	}
	Equal(t, "the names", slices.Sorted(slices.Values(names)), names)
}
