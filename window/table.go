package window

import (
	"iter"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/bigslice"
)

// table maps a person to their entries, one for each cell that they touched.
//
// A Go map of slices would take several times the memory and give the garbage
// collector a pointer to follow for each person. Here a person is one record of
// plain words, so a lookup reads one slot of the index and then one record.
//
// Records are never freed. One that runs out of room is copied to a larger one
// and marked as moved, so a ref to a person is good only until the next addEntry.
//
// A table may keep most of its people packed instead (packed.go). Their refs are good
// only until the next person is looked up, and a change lasts only once it is marked.
type table struct {
	width     int // words in an entry; the first is the cell's name
	maxCells  int
	headWidth int // words that a record has for the person as a whole
	firstRoom int // entries in a new record

	// codec stores an entry's words after its name. If it is nil, they are stored as they are.
	codec entryCodec

	index   index
	people  int       // who have a record
	records int       // people, and the records that they moved out of
	pages   [][]int64 // records, oldest first
	words   int64     // capacity of all pages

	packed *packed // nil if everyone has a record

	tracking bool // whether changed is kept; not before the first checkpoint
	changed  []ref
	sweep    sweep

	ahead lookahead
}

// A ref locates a record: its page, then its offset in the page.
type ref uint64

const (
	offsetBits = 20
	firstPage  = 64 // words; pages double from here, so small scopes stay small
)

// A record is the person's token, a header, a head, room for some entries and perhaps a finder.
type record []int64

const (
	headerWord = 2 // after the two words of the token
	headStart  = 3

	countBits   = 20 // the header holds the entries used, the room, then flags
	countMask   = 1<<countBits - 1
	flagChanged = 1 << (2 * countBits)
	flagMoved   = flagChanged << 1
	flagBlocked = flagChanged << 2
)

func (r record) person() Person { return Person{uint64(r[0]), uint64(r[1])} }
func (r record) cells() int     { return int(r[headerWord] & countMask) }
func (r record) room() int      { return int(r[headerWord] >> countBits & countMask) }
func (r record) moved() bool    { return r[headerWord]&flagMoved != 0 }
func (r record) blocked() bool  { return r[headerWord]&flagBlocked != 0 }
func (r record) forget()        { r[headerWord] &^= countMask }
func (r record) block()         { r[headerWord] = r[headerWord]&^countMask | flagBlocked }

func newTable(width, maxCells int) table {
	return table{width: width, maxCells: maxCells, firstRoom: min(4, maxCells), index: newIndex()}
}

func (t *table) record(at ref) record {
	return t.pages[at>>offsetBits][at&(1<<offsetBits-1):]
}

// size returns the words in a record up to the end of so many entries.
func (t *table) size(room int) int { return headStart + t.headWidth + room*t.width }

func (t *table) head(at ref) []int64 { return t.record(at)[headStart:t.size(0)] }

func (t *table) entries(at ref) []int64 {
	r := t.record(at)
	return r[t.size(0):t.size(r.cells())]
}

// keepEntries shortens a person's entries to their first n.
func (t *table) keepEntries(at ref, n int) {
	clear(t.entries(at)[n*t.width:])
	r := t.record(at)
	r.forget()
	r[headerWord] |= int64(n)
	t.refill(at)
}

// inPage yields the record of each person in a page. None may be added meanwhile.
func (t *table) inPage(page int) iter.Seq[ref] {
	return func(yield func(ref) bool) {
		for at := ref(page << offsetBits); at>>offsetBits == ref(page); at = t.next(at) {
			if !t.record(at).moved() && !yield(at) {
				return
			}
		}
	}
}

// all yields everyone. None may be added meanwhile.
func (t *table) all() iter.Seq[ref] {
	return func(yield func(ref) bool) {
		for page := range t.pages {
			for at := range t.inPage(page) {
				if !yield(at) {
					return
				}
			}
		}
		t.allPacked(yield)
	}
}

// entry returns the person's entry for c, or nil. The newest is the likeliest.
func (t *table) entry(at ref, c Cell) []int64 {
	entries := t.entries(at)
	if r := t.record(at); r.room() > mostScanned {
		return t.finder(r).find(c, entries, t.width)
	}
	for i := len(entries) - t.width; i >= 0; i -= t.width {
		if Cell(entries[i]) == c {
			return entries[i : i+t.width]
		}
	}
	return nil
}

// addEntry gives the person a zeroed entry for c. The record may move.
func (t *table) addEntry(at ref, c Cell) (ref, []int64) {
	if old := t.record(at); old.cells() == old.room() {
		p := old.person()
		contents := old[headStart:t.size(old.cells())]
		if t.isBench(at) {
			t.packed.leave()
		}
		at = t.addRecord(t.probe(p), p, min(2*old.room(), t.maxCells))
		t.record(at)[headerWord] |= int64(old.cells())
		copy(t.record(at)[headStart:], contents)
		clear(contents) // or a removal would leave this copy behind
		clear(t.finder(old))
		old[headerWord] |= flagMoved
		t.refill(at)
	}
	t.record(at)[headerWord]++
	entries := t.entries(at)
	entry := entries[len(entries)-t.width:]
	clear(entry)
	entry[0] = int64(c)
	if r := t.record(at); r.room() > mostScanned {
		t.finder(r).insert(c, r.cells()-1)
	}
	return at, entry
}

// remove empties a person's record and blocks it. It yields what undo makes of each entry.
func (t *table) remove(p Person, undo func(entry []int64) []int64) iter.Seq2[Cell, []int64] {
	at := t.findOrAdd(p)
	entries := slices.Clone(t.entries(at))
	clear(t.entries(at))
	clear(t.head(at))
	t.record(at).block()
	t.refill(at)
	t.markChanged(at)
	return func(yield func(Cell, []int64) bool) {
		for entry := range slices.Chunk(entries, t.width) {
			if !yield(Cell(entry[0]), undo(entry)) {
				return
			}
		}
	}
}

// drop takes a person out as if they had never come, token and all. Their slot stays,
// so that others can still be found, and leads to a record that is nobody's.
// It is not for a packed table, and nor is find.
func (t *table) drop(p Person) {
	if at, found := t.find(p); found {
		r := t.record(at)
		clear(r[:headerWord])
		r[headerWord] |= flagMoved
	}
}

// find returns a person's record, if they have one. It changes nothing.
func (t *table) find(p Person) (at ref, found bool) {
	s := *t.probe(p)
	return s.ref(), s != 0
}

func (t *table) findOrAdd(p Person) ref {
	if t.packed != nil && t.unpack(t.packed.roster.number(p)) {
		return t.packed.bench
	}
	s := t.probe(p)
	if *s != 0 {
		return s.ref()
	}
	return t.addRecord(s, p, t.firstRoom)
}

// addRecord gives a person a new, empty record, and puts it in their slot.
func (t *table) addRecord(s *slot, p Person, room int) ref {
	isNew := *s == 0
	at := t.allocate(p, room)
	*s = newSlot(p, at)
	if isNew {
		t.people++
		t.index.makeRoom(t.people)
	}
	return at
}

// probe returns the person's slot, or the empty one where they belong.
func (t *table) probe(p Person) *slot {
	for i := t.index.home(p.Hi); ; i = t.index.after(i) {
		s := &t.index[i]
		if *s == 0 || s.mayBe(p) && t.record(s.ref()).person() == p {
			return s
		}
	}
}

// allocate returns a new, empty record. A record never spans two pages.
func (t *table) allocate(p Person, room int) ref {
	size := t.size(room) + finderWords(room)
	last := len(t.pages) - 1
	if last < 0 || len(t.pages[last])+size > cap(t.pages[last]) {
		words := max(size, int(min(max(t.words, firstPage), 1<<offsetBits)))
		t.pages = append(t.pages, bigslice.Make[int64](0, words))
		t.words += int64(words)
		last++
	}
	t.records++
	offset := len(t.pages[last])
	t.pages[last] = t.pages[last][:offset+size]
	at := ref(last<<offsetBits | offset)
	r := t.record(at)
	r[0] = int64(p.Hi)
	r[1] = int64(p.Lo)
	r[headerWord] = int64(room) << countBits
	return at
}

// next returns the record after at, in the order of allocation.
func (t *table) next(at ref) ref {
	r := t.record(at)
	if size := t.size(r.room()) + finderWords(r.room()); size < len(r) {
		return at + ref(size)
	}
	return (at>>offsetBits + 1) << offsetBits
}

// markChanged queues a record for the next checkpoint, once.
func (t *table) markChanged(at ref) {
	if t.isBench(at) {
		t.pack()
		if t.tracking {
			t.packed.markChanged()
		}
		return
	}
	if t.flagChanged(at) {
		t.changed = append(t.changed, at)
	}
}

// flagChanged flags a record as changed, and reports whether it must now be queued.
func (t *table) flagChanged(at ref) bool {
	if !t.tracking {
		return false
	}
	r := t.record(at)
	isNew := r[headerWord]&flagChanged == 0
	r[headerWord] |= flagChanged
	return isNew
}

func (t *table) bytes() int64 {
	total := 8 * (t.words + int64(len(t.index)) + int64(cap(t.changed)))
	if t.packed != nil {
		total += t.packed.bytes()
	}
	return total
}
