package sip

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dchest/siphash"
)

// Stored tokens were made one at a time by the library, so no sum may differ from its.
func TestQueuedSumsAreTheLibrarysInOrder(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	key := [2]uint64{random.Uint64(), random.Uint64()}
	narrow := New64(key)
	wide := New128(key)
	var room [100]byte // used again, since a queue must not keep a text
	for count := range 300 {
		var wantNarrow, wantWide [][2]uint64
		for range count {
			text := room[:random.IntN(len(room))]
			_, _ = source.Read(text)
			narrow.Add(text)
			wide.Add(text)
			first, second := siphash.Hash128(key[0], key[1], text)
			wantWide = append(wantWide, [2]uint64{first, second})
			wantNarrow = append(wantNarrow, [2]uint64{siphash.Hash(key[0], key[1], text)})
		}
		if !slices.Equal(narrow.Sums(), wantNarrow) || !slices.Equal(wide.Sums(), wantWide) {
			t.Fatalf("the sums of %d texts are not the library's", count)
		}
	}
}
