package window

import "github.com/noisefloor-dp/noisefloor/internal/base/bigslice"

// index leads from a token to a ref, by open addressing. Its length is a power of two.
type index []slot

// A slot is empty, or holds ref+1 under the top bits of the person's token.
type slot uint64

const (
	refBits = 36
	refMask = 1<<refBits - 1
)

func newIndex() index { return make(index, 8) }

func newSlot(p Person, at ref) slot { return slot(p.Hi&^refMask | uint64(at+1)) }
func (s slot) ref() ref             { return ref(s&refMask) - 1 }

// mayBe reports whether the bits that a slot keeps are those of a token.
func (s slot) mayBe(p Person) bool { return (uint64(s)^p.Hi)>>refBits == 0 }

// home is where the search for a token starts. It uses the bits that a slot
// keeps, so the index can grow without reading any token.
func (x index) home(token uint64) int {
	return int((token >> refBits) * uint64(len(x)) >> (64 - refBits))
}

func (x index) after(i int) int { return (i + 1) & (len(x) - 1) }

// makeRoom keeps an index of so many people at most five eighths full, so that a search always ends.
func (x *index) makeRoom(people int) {
	old := *x
	if people <= len(old)/8*5 {
		return
	}
	grown := index(bigslice.Make[slot](2*len(old), 2*len(old)))
	for _, s := range old {
		if s == 0 {
			continue
		}
		i := grown.home(uint64(s))
		for grown[i] != 0 {
			i = grown.after(i)
		}
		grown[i] = s
	}
	*x = grown
}
