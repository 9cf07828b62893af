package mechanism

import (
	"bytes"
	"hash/maphash"
	"iter"
)

// groupIndex numbers groups from 0, in the order in which they come. Unlike a map, it
// allocates nothing for each group, and holds no pointer for the collector to follow.
// Its zero value is empty.
type groupIndex struct {
	keys []byte // end to end
	ends []int  // of each group's key
	// slots is a hash table with linear probing, which is at most half full. Its size is a power of two.
	slots []slot
}

type slot struct {
	hash   uint32
	number uint32 // the group's, plus 1; 0 if the slot is free
}

// groupSeed is random, so that nobody can choose labels that collide.
var groupSeed = maphash.MakeSeed()

// number returns a group's number, and reports whether it has only now been given one.
func (g *groupIndex) number(key []byte) (number int, isNew bool) {
	if 2*len(g.ends) >= len(g.slots) {
		g.grow()
	}
	hash := uint32(maphash.Bytes(groupSeed, key))
	mask := uint32(len(g.slots) - 1)
	at := hash & mask
	for ; g.slots[at].number != 0; at = (at + 1) & mask {
		number = int(g.slots[at].number - 1)
		if g.slots[at].hash == hash && bytes.Equal(g.key(number), key) {
			return number, false
		}
	}
	g.keys = append(g.keys, key...)
	g.ends = append(g.ends, len(g.keys))
	g.slots[at] = slot{hash, uint32(len(g.ends))}
	return len(g.ends) - 1, true
}

func (g *groupIndex) grow() {
	old := g.slots
	g.slots = make([]slot, max(4, 2*len(old)))
	mask := uint32(len(g.slots) - 1)
	for _, s := range old {
		if s.number == 0 {
			continue
		}
		at := s.hash & mask
		for g.slots[at].number != 0 {
			at = (at + 1) & mask
		}
		g.slots[at] = s
	}
}

// key returns a group's key, which must not be changed.
func (g *groupIndex) key(number int) []byte {
	start := 0
	if number > 0 {
		start = g.ends[number-1]
	}
	return g.keys[start:g.ends[number]]
}

func (g *groupIndex) all() iter.Seq[string] {
	return func(yield func(string) bool) {
		for number := range g.ends {
			if !yield(string(g.key(number))) {
				return
			}
		}
	}
}

func (g *groupIndex) bytes() int64 { return int64(cap(g.keys) + 8*cap(g.ends) + 8*len(g.slots)) }
