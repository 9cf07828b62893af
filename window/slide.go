package window

import (
	"cmp"
	"slices"
)

// A sliding window is the last Slides steps, and one ends with each step. Steps are
// numbered, and each run of Slides of them is a block, with a [Waiting] of its own. So
// a window reads the end of one block and the start of the next.
//
// A block's entry has a person's totals in one group and one step. If the layout only
// counts people there are no totals, and one entry has a bit for each of up to 64 steps.
//
// Each window gives each person a fresh allowance. What they add to it depends on their
// events in its own steps alone, which is why it charges no other period. So every limit
// here is on one step or on one window, and never on a block.

// An entry's words in a block, after its cellWord.
const (
	stepsWord    = 2 // a bit for each step that has an event, from the entry's first
	cutsWord     = 3 // a trackBit for each track whose typed bounds have cut anything off
	slidingWords = 4
)

func trackBit(track int) int64 { return 1 << (track % 64) }

// stepsInAnEntry returns how many steps share an entry. Entries start at its multiples.
func (w *Waiting) stepsInAnEntry() int64 {
	for i := range w.tracks {
		if kind := w.tracks[i].Kind; kind != People && kind != Capped {
			return 1
		}
	}
	return int64(min(w.layout.Slides, 64))
}

// groupsInAStep is one more than a window takes, so that it can tell when it cuts someone short.
func (w *Waiting) groupsInAStep() int { return w.layout.MaxCells + 1 }

// enterStep finds or makes a person's entry for a group in a step, if they may
// touch it. The record may move.
func (w *Waiting) enterStep(at ref, e *event, g Group, step int64) ref {
	first := step - floorMod(step, w.stepsInAnEntry())
	e.step = 1 << (step - first)
	name := cellName(g.Digest, first)
	e.entry = w.people.entry(at, name)
	if e.entry != nil && e.entry[stepsWord]&e.step != 0 {
		return at
	}
	if w.isStepFull(at, first, e.step) {
		e.entry = nil
		return at
	}
	if e.entry == nil {
		at, e.entry = w.people.addEntry(at, name)
		e.entry[cellWord] = int64(w.open.find(g, first)) << flagBits
		e.first = true
	}
	e.entry[stepsWord] |= e.step
	return at
}

func (w *Waiting) isStepFull(at ref, first, bit int64) bool {
	if w.people.record(at).cells() < w.groupsInAStep() {
		return false
	}
	groups := 0
	for entry := range slices.Chunk(w.people.entries(at), w.entryWidth) {
		if entry[stepsWord]&bit != 0 && w.open.startOf(entry) == first {
			groups++
		}
	}
	return groups >= w.groupsInAStep()
}

// Slide is one sliding window, with the blocks that it reads. Nothing may be added to
// them while its methods run, and it changes neither.
type Slide struct {
	Layout   Layout
	Blocks   [2]*Waiting // the earlier and the later; nil for one that has nobody
	LastStep int64
	Start    int64 // the time by which its cells are emitted
}

// Survey is as [Waiting.Survey]. It is never early.
func (s *Slide) Survey(a Ask, limits []Limit) [][]int64 {
	return s.Layout.addUp(a, s.visit(func(v *visitor) { v.survey(a, limits) }))
}

// Settle is as [Waiting.Settle]. Each call gives everyone a whole allowance, so call
// it only once for a window.
func (s *Slide) Settle(limits []Limit, emit func(start int64, group string, increment []int64)) {
	visitors := s.visit(func(v *visitor) { v.settlePerson(Closing{Last: true}, limits) })
	if len(visitors) > 0 {
		groupAt := func(place int) *openGroup { return &s.Blocks[place%2].open.all[place/2] }
		totalsOf(visitors).emit(groupAt, emit)
	}
}

// visit makes each person who has an event in the window the person at hand, once.
func (s *Slide) visit(use func(*visitor)) (visitors []*visitor) {
	for number, block := range s.Blocks {
		if block == nil {
			continue
		}
		visitors = append(visitors, block.visitPages(func(v *visitor, page int) {
			var some []ref
			for at := range block.people.inPage(page) {
				if s.hasEvent(block, at) {
					some = append(some, at)
				}
				if len(some) == loadedAtOnce {
					s.visitSome(v, number, some, use)
					some = some[:0]
				}
			}
			s.visitSome(v, number, some, use)
		})...)
	}
	return visitors
}

// visitSome is visit for some of a block's people who have an event in the window.
func (s *Slide) visitSome(v *visitor, number int, records []ref, use func(*visitor)) {
	v.tokens = v.tokens[:0]
	for _, at := range records {
		v.tokens = append(v.tokens, s.Blocks[number].people.record(at).person())
	}
	other := s.Blocks[1-number]
	if other != nil {
		v.lookahead.load(&other.people, v.tokens)
	}
	for i, at := range records {
		v.person.token = v.tokens[i]
		v.pieces = v.pieces[:0]
		if other != nil {
			if elsewhere, found := other.people.find(v.tokens[i]); found {
				s.collect(v, 1-number, elsewhere)
			}
		}
		if number == 1 && len(v.pieces) > 0 { // they were met in the earlier block
			continue
		}
		s.collect(v, number, at)
		v.gatherPieces(s.Start)
		use(v)
	}
}

// stepsOf returns the bits of an entry's steps that lie in the window, given its first.
func (s *Slide) stepsOf(first int64) int64 {
	end := s.LastStep + 1
	return bitsBelow(end-first) &^ bitsBelow(end-int64(s.Layout.Slides)-first)
}

func (s *Slide) hasEvent(block *Waiting, at ref) bool {
	entries := block.people.entries(at)
	for i := 0; i < len(entries); i += block.entryWidth {
		if entry := entries[i:]; entry[stepsWord]&s.stepsOf(block.open.startOf(entry)) != 0 {
			return true
		}
	}
	return false
}

// piece is an entry that has events in a sliding window.
type piece struct {
	entry    []int64
	block    *Waiting
	digest   uint64
	place    int   // of its group: twice that among its block's, plus the block's number
	steps    int64 // the bits of the entry's steps that are in the window
	earliest int64 // the first of those that has an event
}

// collect adds the pieces of a person's record in one block to the visitor's.
func (s *Slide) collect(v *visitor, number int, at ref) {
	block := s.Blocks[number]
	entries := block.people.entries(at)
	for i := 0; i < len(entries); i += block.entryWidth {
		entry := entries[i : i+block.entryWidth]
		first := block.open.startOf(entry)
		steps := s.stepsOf(first)
		if present := entry[stepsWord] & steps; present != 0 {
			v.pieces = append(v.pieces, piece{})
			p := &v.pieces[len(v.pieces)-1]
			p.entry = entry
			p.block = block
			p.digest = block.open.of(entry).digest
			p.place = 2*int(entry[cellWord]>>flagBits) + number
			p.steps = steps
			p.earliest = first + lowestBit(present)
		}
	}
}

// gatherPieces is gather for a sliding window. The person at hand gets a fresh head,
// and one entry for each of their first MaxCells groups.
func (v *visitor) gatherPieces(start int64) {
	p := &v.person
	v.sortIntoRuns()
	runs := v.runs[:min(len(v.runs), v.layout.MaxCells)]

	words := v.headWidth + len(runs)*v.entryWidth
	v.merged = slices.Grow(v.merged[:0], words)[:words]
	clear(v.merged)
	p.head = v.merged[:v.headWidth]
	p.entries = p.entries[:0]
	p.groups = p.groups[:0]
	p.cut = false
	p.head[touchedWord] = int64(len(runs))
	if v.groups != nowhere {
		p.head[v.groups+digestWord] = int64(runs[0][0].digest)
	}
	for i, run := range runs {
		entry := v.merged[v.headWidth+i*v.entryWidth:][:v.entryWidth]
		entry[0] = int64(cellName(run[0].digest, start))
		if i > 0 && i+1 == v.layout.MaxCells {
			entry[cellWord] |= entryCut // as in enter
		}
		v.merge(entry, run, len(runs) < len(v.runs))
		p.addEntry(entry, run[0].place, start)
	}
}

// sortIntoRuns parts the pieces by group. Groups, and each one's pieces, are in the order in which they came.
func (v *visitor) sortIntoRuns() {
	v.runs = v.runs[:0]
	if len(v.pieces) == 1 { // as it is for most people
		v.runs = append(v.runs, v.pieces)
		return
	}
	slices.SortFunc(v.pieces, func(a, b piece) int {
		if a.digest != b.digest {
			return cmp.Compare(a.digest, b.digest)
		}
		return cmp.Compare(a.earliest, b.earliest)
	})
	from := 0
	for i := range v.pieces {
		if i+1 == len(v.pieces) || v.pieces[i+1].digest != v.pieces[i].digest {
			v.runs = append(v.runs, v.pieces[from:i+1])
			from = i + 1
		}
	}
	// The order of a record's entries can depend on steps outside the window, so it
	// cannot say which groups came first. Within a step, the person's token decides.
	token := v.person.token.Lo
	slices.SortFunc(v.runs, func(a, b []piece) int {
		return cmp.Or(cmp.Compare(a[0].earliest, b[0].earliest), cmp.Compare(a[0].digest^token, b[0].digest^token))
	})
}
