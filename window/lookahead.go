package window

import "sync"

// lookahead loads people's records into the processor's cache.
type lookahead struct {
	records []record
	asked   []int // of each of those, its place among the people
	sum     int64
}

// packedLookahead is that for packed people. It can take many times the memory of a
// small table, and one person can open many of those, so tables only borrow it.
type packedLookahead struct {
	numbers []int
	blocks  []placeInBlock
	tails   []*byte
	sum     int64
}

var packedLookaheads = sync.Pool{New: func() any { return new(packedLookahead) }}

type placeInBlock struct {
	block *block
	place int
}

const cacheLine = 64

// load reads each person's slot, and then the ends and the middle of their record,
// which can lie in three cache lines. The loops that wait for memory have no branch,
// so their loads overlap. Go has no prefetch, and one in assembly is no faster,
// so it reads the values, and adds them up to keep the loads alive.
func (l *lookahead) load(t *table, people []Person) {
	var sum int64
	for _, p := range people {
		sum += int64(t.index[t.index.home(p.Hi)])
	}
	l.records = l.records[:0]
	l.asked = l.asked[:0]
	for n, p := range people {
		for i := t.index.home(p.Hi); t.index[i] != 0; i = t.index.after(i) {
			if s := t.index[i]; s.mayBe(p) {
				l.records = append(l.records, t.record(s.ref()))
				l.asked = append(l.asked, n)
				break
			}
		}
	}
	last := t.size(t.firstRoom) - 1
	for _, r := range l.records {
		sum += r[0] + r[last/2] + r[last]
	}
	l.sum = sum
}

// loadCells follows load, with a cell for each of its people. It reads the end of each
// one's entries, where a new one would go, and the slot of their finder that would lead to an old one.
func (l *lookahead) loadCells(t *table, cells []Cell) {
	sum := l.sum
	for i, r := range l.records {
		sum += r[t.size(min(r.cells()+1, r.room()))-1]
		if f := t.finder(r); len(f) > 0 {
			slot, _ := f.search(cells[l.asked[i]])
			sum += int64(f.at(slot))
		}
	}
	l.sum = sum
}

// load reads each person's slot in the roster, then their block, and then its bytes.
func (l *packedLookahead) load(k *packed, people []Person) {
	var sum int64
	x := k.roster.index
	for _, p := range people {
		sum += int64(x[x.home(p.Hi)])
	}
	l.numbers = l.numbers[:0]
	for _, p := range people {
		for i := x.home(p.Hi); x[i] != 0; i = x.after(i) {
			if x[i].mayBe(p) {
				l.numbers = append(l.numbers, int(x[i].ref()))
				break
			}
		}
	}
	l.blocks = l.blocks[:0]
	for _, number := range l.numbers {
		sum += int64(k.roster.tokens[number].Lo)
		if b := k.find(number); b != nil {
			l.blocks = append(l.blocks, placeInBlock{b, number % inABlock})
		}
	}
	for _, at := range l.blocks {
		sum += int64(at.block.changed)
	}
	// A record that grows moves all those after it.
	l.tails = l.tails[:0]
	for _, at := range l.blocks {
		data := at.block.data
		for i := at.block.start(at.place); i < len(data)+cacheLine-1 && len(data) > 0; i += cacheLine {
			l.tails = append(l.tails, &data[min(i, len(data)-1)])
		}
	}
	for _, line := range l.tails {
		sum += int64(*line)
	}
	l.sum = sum
}

func (l *lookahead) prefetch(t *table, people []Person) {
	l.load(t, people)
	if t.packed != nil {
		borrowed := packedLookaheads.Get().(*packedLookahead)
		borrowed.load(t.packed, people)
		packedLookaheads.Put(borrowed)
	}
}

func (t *table) prefetch(people []Person) { t.ahead.prefetch(t, people) }
