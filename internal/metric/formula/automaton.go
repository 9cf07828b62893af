package formula

import (
	"encoding/binary"
	"math"
	"math/bits"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// automaton tells whether a pattern matches, with one look-up for each character.
// Package regexp takes time in proportion to the pattern times the text, and for
// even a small pattern that worst case is more than an analyst may have in all.
type automaton struct {
	// Characters that the pattern cannot tell apart are one class.
	classes   int
	nearClass [farRunes]uint8
	starts    []rune  // of the runs of characters that have one class, in order
	classOf   []uint8 // of each run
	firstFar  int     // the run that holds farRunes

	next       []uint16 // for each state, the state that follows on each class
	matchesEnd []bool   // for each state, whether the pattern matches if the text ends there
	first      int      // the state before any text

	reach int // the most bytes that it reads before it has an answer; anyLength if there is no most
}

// Two states are answers, and end the search.
const (
	noMatch = iota
	match
	answers
)

const (
	farRunes = 0x800   // the first character of three bytes
	maxTable = 1 << 14 // entries in next, which then stays in the processor's nearest cache
)

func (a *automaton) matches(text []byte) bool {
	state := a.first
	for i := 0; i < len(text) && state >= answers; {
		r := rune(text[i])
		size := 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(text[i:])
		}
		i += size

		var class uint8
		switch {
		case r < farRunes:
			class = a.nearClass[r]
		default:
			class = a.classOf[a.firstFar+runHolding(a.starts[a.firstFar:], r)]
		}
		state = int(a.next[state*a.classes+int(class)])
	}
	return a.matchesEnd[state]
}

func runHolding(starts []rune, r rune) int {
	run, isStart := slices.BinarySearch(starts, r)
	if isStart {
		return run
	}
	return run - 1
}

// byteWork returns the worst case of reading one byte.
func (a *automaton) byteWork() float64 {
	searchSteps := bits.Len(uint(len(a.starts) - a.firstFar - 1))
	return automatonByteWork + farSearchWork*float64(searchSteps)
}

// builder makes an automaton by the subset construction.
type builder struct {
	*automaton
	program *syntax.Prog
	samples []rune // a character of each class

	states []threads
	known  map[string]int // each state's number, by its key
	effort int
}

// threads is a state: where in the program a match may have got to.
type threads struct {
	steps  []uint32
	before rune // stands for the last character, as ^ and \b see it; -1 at the start
}

// newAutomaton returns nil if the automaton would be too large, or take more than
// the given effort to make. It also returns the effort that it spent.
func newAutomaton(program *syntax.Prog, mostEffort int) (*automaton, int) {
	b := &builder{automaton: &automaton{first: answers}, program: program, known: map[string]int{}}
	if !b.findClasses(mostEffort) {
		return nil, b.effort
	}

	b.states = make([]threads, answers)
	b.next = make([]uint16, answers*b.classes)
	b.matchesEnd = []bool{noMatch: false, match: true}
	b.stateOf(threads{before: -1})
	for state := answers; state < len(b.states); state++ { // which grows
		for _, r := range b.samples {
			b.next = append(b.next, uint16(b.follow(b.states[state], r)))
			if len(b.states)*b.classes > maxTable || b.effort > mostEffort {
				return nil, b.effort
			}
		}
		_, matched := b.advance(b.states[state], -1)
		b.matchesEnd = append(b.matchesEnd, matched)
	}

	b.cutDeadEnds()
	b.reach = anyLength
	if characters := b.longestPath(b.first, make([]int, len(b.states))); characters < endless {
		b.reach = utf8.UTFMax * characters
	}
	return b.automaton, b.effort
}

// findClasses sorts all characters into classes. It returns false if it gives up.
func (b *builder) findClasses(mostEffort int) bool {
	// ^, $ and \b tell line ends and the characters of words from the rest.
	starts := []rune{0, '\n', '\n' + 1, '0', '9' + 1, 'A', 'Z' + 1, '_', '_' + 1, 'a', 'z' + 1, farRunes}
	var readers []*syntax.Inst
	for i := range b.program.Inst {
		step := &b.program.Inst[i]
		if !readsCharacter(step) {
			continue
		}
		b.effort += len(step.Rune)
		if b.effort > mostEffort {
			return false
		}
		readers = append(readers, step)
		starts = appendStarts(starts, step)
	}
	slices.Sort(starts)
	b.starts = slices.Clone(slices.Compact(starts))

	classes := map[string]int{}
	for _, r := range b.starts {
		b.effort += len(readers)
		signature := []byte{byte(asSeenByAnchors(r))}
		for i, step := range readers {
			if step.MatchRune(r) {
				signature = binary.AppendUvarint(signature, uint64(i))
			}
		}
		class, known := classes[string(signature)]
		if !known {
			class = len(b.samples)
			classes[string(signature)] = class
			b.samples = append(b.samples, r)
		}
		if class > math.MaxUint8 || b.effort > mostEffort {
			return false
		}
		b.classOf = append(b.classOf, uint8(class))
	}

	b.classes = len(b.samples)
	b.firstFar = runHolding(b.starts, farRunes)
	for r := range rune(farRunes) {
		b.nearClass[r] = b.classOf[runHolding(b.starts, r)]
	}
	b.effort += farRunes
	return true
}

func readsCharacter(step *syntax.Inst) bool {
	return step.Op == syntax.InstRune || step.Op == syntax.InstRune1 || step.Op == syntax.InstRuneAny || step.Op == syntax.InstRuneAnyNotNL
}

// appendStarts appends the characters at which a step's answer can change.
func appendStarts(starts []rune, step *syntax.Inst) []rune {
	if len(step.Rune) == 1 {
		only := step.Rune[0]
		starts = append(starts, only, only+1)
		for r := unicode.SimpleFold(only); r != only; r = unicode.SimpleFold(r) { // it may ignore case
			starts = append(starts, r, r+1)
		}
		return starts
	}
	for pair := range slices.Chunk(step.Rune, 2) {
		starts = append(starts, pair[0])
		if pair[1] < unicode.MaxRune {
			starts = append(starts, pair[1]+1)
		}
	}
	return starts
}

// asSeenByAnchors returns one character for all that ^, $ and \b treat alike.
func asSeenByAnchors(r rune) rune {
	switch {
	case r == '\n':
		return '\n'
	case syntax.IsWordChar(r):
		return 'a'
	}
	return ' '
}

// follow returns the state after one more character.
func (b *builder) follow(from threads, r rune) int {
	steps, matched := b.advance(from, r)
	if matched {
		return match
	}
	slices.Sort(steps)
	return b.stateOf(threads{slices.Compact(steps), asSeenByAnchors(r)})
}

// advance runs every thread, and a new one from the start, until it has read r,
// which is -1 at the end of the text. It returns where they have got to, or that one
// matched before r.
func (b *builder) advance(from threads, r rune) (steps []uint32, matched bool) {
	const overhead = 10 // of making a state's key and looking it up

	b.effort += overhead
	anchors := syntax.EmptyOpContext(from.before, r)
	seen := make([]bool, len(b.program.Inst))
	pending := append(slices.Clone(from.steps), uint32(b.program.Start))
	for len(pending) > 0 {
		at := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[at] {
			continue
		}
		seen[at] = true
		b.effort++

		step := &b.program.Inst[at]
		switch step.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, step.Out, step.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, step.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(step.Arg)&^anchors == 0 {
				pending = append(pending, step.Out)
			}
		default:
			if step.MatchRune(r) {
				steps = append(steps, step.Out)
			}
		}
	}
	return steps, false
}

// stateOf returns a state's number, and gives it one if it is new.
func (b *builder) stateOf(t threads) int {
	key := []byte{byte(t.before)}
	for _, step := range t.steps {
		key = binary.AppendUvarint(key, uint64(step))
	}
	state, known := b.known[string(key)]
	if !known {
		state = len(b.states)
		b.known[string(key)] = state
		b.states = append(b.states, t)
	}
	return state
}

// cutDeadEnds turns each state from which no text can match into the answer no,
// so that ^/docs/ stops reading at the first character that differs.
func (b *builder) cutDeadEnds() {
	leadsTo := make([][]int, len(b.states)) // for each state, those that lead to it
	for i := answers * b.classes; i < len(b.next); i++ {
		leadsTo[b.next[i]] = append(leadsTo[b.next[i]], i/b.classes)
	}
	var pending []int
	alive := slices.Clone(b.matchesEnd)
	for state := range alive {
		if alive[state] {
			pending = append(pending, state)
		}
	}
	for i := 0; i < len(pending); i++ { // which grows
		for _, earlier := range leadsTo[pending[i]] {
			if !alive[earlier] {
				alive[earlier] = true
				pending = append(pending, earlier)
			}
		}
	}
	for i, state := range b.next {
		if !alive[state] {
			b.next[i] = noMatch
		}
	}
}

// endless is the length of a path that can go round a loop.
const endless = maxTable

// longestPath returns the most characters that can be read from a state on. The
// lengths are those found so far, or 0.
func (b *builder) longestPath(state int, lengths []int) int {
	if state < answers || lengths[state] != 0 {
		return lengths[state]
	}
	lengths[state] = endless // for any path that comes back here
	longest := 0
	for _, next := range b.next[state*b.classes:][:b.classes] {
		longest = max(longest, b.longestPath(int(next), lengths))
	}
	lengths[state] = min(longest+1, endless)
	return lengths[state]
}
