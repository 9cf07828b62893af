package window

import "math/bits"

// Most people have a few entries, which are quickest to search in turn. The busiest have
// hundreds, and send a large part of all events. So a record with room for more than
// mostScanned ends in a finder: a hash table of its entries.
const mostScanned = 16

// finder has one word, of two slots, for each entry that its record has room for. So
// it is never more than half full, and a search always ends. A slot is empty, or holds 1
// more than an entry's number, under some bits of the hash of its name.
type finder []int64

const slotBits = 32

func finderWords(room int) int {
	if room > mostScanned {
		return room
	}
	return 0
}

// finder returns a record's finder, which is empty if it has none.
func (t *table) finder(r record) finder { return finder(r[t.size(r.room()):][:finderWords(r.room())]) }

// search returns the slot at which the search for a name starts, and the bits that its own would hold.
func (f finder) search(c Cell) (slot int, tag uint32) {
	high, low := bits.Mul64(uint64(c), golden)
	hash := high ^ low
	return int(hash >> 32 * uint64(2*len(f)) >> 32), uint32(hash) &^ countMask
}

func (f finder) at(slot int) uint32 { return uint32(f[slot/2] >> (slot % 2 * slotBits)) }

func (f finder) after(slot int) int {
	if slot+1 == 2*len(f) {
		return 0
	}
	return slot + 1
}

func (f finder) find(c Cell, entries []int64, width int) []int64 {
	for slot, tag := f.search(c); f.at(slot) != 0; slot = f.after(slot) {
		if held := f.at(slot); held&^countMask == tag {
			if entry := entries[int(held&countMask-1)*width:][:width]; Cell(entry[0]) == c {
				return entry
			}
		}
	}
	return nil
}

func (f finder) insert(c Cell, number int) {
	slot, tag := f.search(c)
	for f.at(slot) != 0 {
		slot = f.after(slot)
	}
	f[slot/2] |= int64(tag|uint32(number+1)) << (slot % 2 * slotBits)
}

// refill makes a record's finder anew, after its entries have moved or gone.
func (t *table) refill(at ref) {
	f := t.finder(t.record(at))
	if len(f) == 0 {
		return
	}
	clear(f)
	entries := t.entries(at)
	for number := range t.record(at).cells() {
		f.insert(Cell(entries[number*t.width]), number)
	}
}
