package window

import (
	"math"
	"math/bits"
	"slices"
)

// packed holds a table's small records as bytes, under their people's numbers in a roster.
//
// Most people have a few entries, whose words are mostly small, so a record shrinks
// to a tenth. To be read or changed, it is unpacked onto the bench: an ordinary record,
// which all the rest of the package can work on. Someone who outgrows the bench gets
// a record of their own for good, so the cost of an event stays bounded.
type packed struct {
	roster  *Roster
	shelves []*shelf // nil where nobody is packed
	people  int
	held    int64 // the bytes of the shelves, of their pages, and of those blocks' data

	bench   ref // flagged as moved, so that no walk over the records meets it
	benched int // the number of whoever was last put on it
	names   shortNames
	scratch []byte

	changedBlocks []int // by their first person's number
	changedPeople int
}

const (
	inABlock     = 16 // people
	blocksInPage = 8  // Go puts a header before a larger page, which would push each block across two cache lines
	inAPage      = inABlock * blocksInPage
	pagesOnShelf = 128
	onAShelf     = inAPage * pagesOnShelf

	// The bench has at most this many words. Each takes at most 11 bytes, so a block's ends fit 16 bits.
	mostPackedWords = 128
)

// block is some people whose numbers follow each other. Their records lie end to end, so
// one that grows only moves its neighbours along, and leaves no hole. It fills a cache line.
type block struct {
	data []byte
	ends [inABlock]uint16 // of each record in data; someone who is not packed has one of no length

	// These have a bit for each person.
	changed   uint16
	hasRecord uint16 // they have outgrown the bench
}

type blockPage [blocksInPage]block

// shelf has the pages that anybody is in. With one list of all pages, a person who came
// late to a long roster would make each table that they alone are in pay for all of it.
type shelf [pagesOnShelf]*blockPage

const (
	bytesInAPage  = 64 * blocksInPage
	bytesInAShelf = 8 * pagesOnShelf
)

func (b *block) start(place int) int {
	if place == 0 {
		return 0
	}
	return int(b.ends[place-1])
}

func (b *block) bytesOf(place int) []byte { return b.data[b.start(place):b.ends[place]] }

// usePacking is [Allowances.Pack]. It does nothing if not even one entry would fit the bench.
func (t *table) usePacking(r *Roster) {
	room := min(t.maxCells, mostScanned, (mostPackedWords-t.headWidth)/t.width)
	if room < 1 || t.records > 0 {
		return
	}
	t.firstRoom = min(t.firstRoom, room) // no record has less
	t.packed = &packed{roster: r, bench: t.allocate(Person{}, room)}
	t.record(t.packed.bench)[headerWord] |= flagMoved
}

func (t *table) isBench(at ref) bool { return t.packed != nil && at == t.packed.bench }

// unpack puts a person on the bench, with no entries if they are new. If they have a
// record of their own, it does nothing and returns false.
func (t *table) unpack(number int) bool {
	k := t.packed
	var from []byte
	if b := k.find(number); b != nil {
		if b.hasRecord>>(number%inABlock)&1 != 0 {
			return false
		}
		from = b.bytesOf(number % inABlock)
	}
	k.benched = number
	r := t.record(k.bench)
	p := k.roster.tokens[number]
	r[0] = int64(p.Hi)
	r[1] = int64(p.Lo)
	r[headerWord] &^= countMask | flagBlocked
	if len(from) == 0 {
		clear(r[headStart:t.size(0)])
		return true
	}

	// A record is its number of entries over a bit for being blocked, its head, and its entries.
	cells := int(from[0] >> 1)
	r[headerWord] |= int64(cells) | int64(from[0]&1)*flagBlocked
	from = unpackWords(r[headStart:t.size(0)], from[1:])
	for i := range cells {
		entry := r[t.size(i):t.size(i+1)]
		entry[0], from = k.names.read(from)
		from = unpackWords(entry[1:], from)
	}
	return true
}

// pack stores whoever is on the bench.
func (t *table) pack() {
	k := t.packed
	r := t.record(k.bench)
	first := byte(r.cells() << 1)
	if r.blocked() {
		first |= 1
	}
	out := packWords(append(k.scratch[:0], first), r[headStart:t.size(0)])
	for i := range r.cells() {
		entry := r[t.size(i):t.size(i+1)]
		out = packWords(k.names.append(out, entry[0]), entry[1:])
	}
	k.scratch = out
	k.replace(out)
}

// leave notes that whoever is on the bench is getting a record of their own.
func (k *packed) leave() {
	k.replace(nil)
	k.find(k.benched).hasRecord |= 1 << (k.benched % inABlock)
}

// replace gives whoever is on the bench other bytes.
func (k *packed) replace(record []byte) {
	b := k.findOrAdd(k.benched)
	place := k.benched % inABlock
	start := b.start(place)
	end := int(b.ends[place])
	growth := len(record) - (end - start)
	switch {
	case growth == 0:
		copy(b.data[start:], record)
		return
	case start == end:
		k.people++
	case len(record) == 0:
		k.people--
	}

	if size := len(b.data) + growth; size > cap(b.data) {
		// Append would double it. A quarter more leaves less unused, and Grow rounds that up to what it is given anyway.
		grown := append(slices.Grow([]byte(nil), size+size/4), b.data...)
		k.held += int64(cap(grown) - cap(b.data))
		clear(b.data) // or a removal would leave this copy behind
		b.data = grown
	}
	b.data = slices.Replace(b.data, start, end, record...)
	for i := place; i < inABlock; i++ {
		b.ends[i] += uint16(growth)
	}
}

// find returns the block of a number, or nil.
func (k *packed) find(number int) *block {
	n := uint(number) // which divides by a shift
	if n/onAShelf >= uint(len(k.shelves)) || k.shelves[n/onAShelf] == nil {
		return nil
	}
	page := k.shelves[n/onAShelf][n/inAPage%pagesOnShelf]
	if page == nil {
		return nil
	}
	return &page[n/inABlock%blocksInPage]
}

func (k *packed) findOrAdd(number int) *block {
	if b := k.find(number); b != nil {
		return b
	}
	at := number / onAShelf
	if at >= len(k.shelves) {
		k.shelves = append(k.shelves, make([]*shelf, at+1-len(k.shelves))...)
	}
	if k.shelves[at] == nil {
		k.shelves[at] = new(shelf)
		k.held += bytesInAShelf
	}
	k.shelves[at][number/inAPage%pagesOnShelf] = new(blockPage)
	k.held += bytesInAPage
	return k.find(number)
}

// next returns the first packed person's number from one on, or the greatest int.
func (k *packed) next(number int) int {
	for number < len(k.shelves)*onAShelf {
		switch b := k.find(number); {
		case b == nil:
			number += inAPage - number%inAPage
		case len(b.bytesOf(number%inABlock)) == 0:
			number++
		default:
			return number
		}
	}
	return math.MaxInt
}

// allPacked puts each packed person on the bench in turn, and yields that.
func (t *table) allPacked(yield func(ref) bool) {
	k := t.packed
	if k == nil {
		return
	}
	for number := k.next(0); number < math.MaxInt; number = k.next(number + 1) {
		t.unpack(number)
		if !yield(k.bench) {
			return
		}
	}
}

// markChanged queues whoever was last packed for the next checkpoint, once.
func (k *packed) markChanged() {
	b := k.find(k.benched)
	place := k.benched % inABlock
	if b.changed == 0 {
		k.changedBlocks = append(k.changedBlocks, k.benched-place)
	}
	if b.changed>>place&1 == 0 {
		b.changed |= 1 << place
		k.changedPeople++
	}
}

// takeChanged empties that queue, and yields the numbers in it. It must not be stopped early. k may be nil.
func (k *packed) takeChanged(yield func(number int) bool) {
	if k == nil {
		return
	}
	for _, first := range k.changedBlocks {
		for b := k.find(first); b.changed != 0; b.changed &= b.changed - 1 {
			yield(first + bits.TrailingZeros16(b.changed))
		}
	}
	k.changedBlocks = k.changedBlocks[:0]
	k.changedPeople = 0
}

func (k *packed) bytes() int64 {
	return k.held + int64(8*cap(k.shelves)+8*cap(k.changedBlocks)+cap(k.scratch)) + k.names.bytes()
}
