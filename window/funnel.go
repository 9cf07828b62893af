package window

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
)

// Events come in any order, so a Funnel cannot follow a person as they go. It keeps
// a mark for each second in which they did each step, and reads those when the window closes.
//
// A step keeps at most marksPerStep. Past that, time is cut into buckets, which double in
// length until keeping only the first and the last mark of each is enough. What is kept
// is then a function of the set of the person's events, whatever their order. It is a
// part of that set, so it can lose someone a step, and never give them one.
const marksPerStep = 128

// FunnelEvent returns the value of an event for a Funnel. steps has a bit for each
// step that the event is, from the lowest.
func FunnelEvent(time int64, steps uint16) int64 {
	if steps == 0 {
		return NoValue
	}
	return min(max(time, -timeOffset+1), timeOffset-1)<<MaxFunnelSteps | int64(steps)
}

// A mark is a step and a time in one word, so that marks sort by step and then by time.
const (
	timeBits   = 44
	timeOffset = 1 << (timeBits - 1) // which makes a time positive
)

func markOf(step int, time int64) int64 { return int64(step)<<timeBits | time }
func stepOfMark(mark int64) int         { return int(mark >> timeBits) }
func timeOfMark(mark int64) int64       { return mark & (1<<timeBits - 1) }

// A Funnel's words in an entry are a header, and room for a few marks. The header is
//
//	0 to inlineMarks  the number of marks that follow it
//	below 0           the complement of the place of a spill, which has all the marks
//	any more          inlineMarks plus the furthest step, in a sliding window's merged entry
const (
	headerOfMarks = 0
	inlineMarks   = 5
	funnelWords   = 1 + inlineMarks
)

// spills holds the marks of entries that have no room for them.
type spills struct {
	all   []*spill
	free  []int
	bytes int64
}

type spill struct {
	marks []int64
	// levels says, for each step, that its buckets are 2^level seconds long.
	levels [MaxFunnelSteps]uint8
}

const spillWords = 8 // besides its marks

func (s *spill) bytes() int64 { return 8 * int64(spillWords+cap(s.marks)) }

func (s *spills) marks(words []int64) []int64 {
	header := words[headerOfMarks]
	if header < 0 {
		return s.all[^header].marks
	}
	return words[1:][:header]
}

// keep stores a spill, and returns the header that leads to it.
func (s *spills) keep(sp *spill) (header int64) {
	s.bytes += sp.bytes()
	at := len(s.all)
	if last := len(s.free) - 1; last >= 0 {
		at = s.free[last]
		s.free = s.free[:last]
	} else {
		s.all = append(s.all, nil)
	}
	s.all[at] = sp
	return ^int64(at)
}

// release frees the spill that a header leads to, if it leads to one.
func (s *spills) release(header int64) {
	if header < 0 {
		s.bytes -= s.all[^header].bytes()
		clear(s.all[^header].marks)
		s.all[^header] = nil
		s.free = append(s.free, int(^header))
	}
}

// add adds a [FunnelEvent] to a track's words.
func (s *spills) add(t *track, words []int64, value int64) {
	if value == NoValue {
		return
	}
	time := timeOfMark(value>>MaxFunnelSteps + timeOffset)
	for steps := uint16(value) & (1<<t.Bins - 1); steps != 0; steps &= steps - 1 {
		s.insert(t, words, markOf(bits.TrailingZeros16(steps), time))
	}
}

func (s *spills) insert(t *track, words []int64, mark int64) {
	step := stepOfMark(mark)
	marks := s.marks(words)
	at, known := slices.BinarySearch(marks, mark)
	if known {
		return
	}
	// With no time limit, only the earliest start and the latest finish can matter.
	if own := marksOfStep(marks, step); t.Within == 0 && len(own) > 0 {
		switch step {
		case 0:
			own[0] = min(own[0], mark)
			return
		case t.Bins - 1:
			own[0] = max(own[0], mark)
			return
		}
	}

	if words[headerOfMarks] >= 0 && len(marks) < inlineMarks {
		words[headerOfMarks]++
		marks = s.marks(words)
		copy(marks[at+1:], marks[at:])
		marks[at] = mark
		return
	}
	if words[headerOfMarks] >= 0 {
		words[headerOfMarks] = s.keep(&spill{marks: slices.Clone(marks)})
		clear(marks)
	}
	sp := s.all[^words[headerOfMarks]]
	s.bytes -= sp.bytes()
	sp.marks = slices.Insert(sp.marks, at, mark)
	sp.thin(step)
	s.bytes += sp.bytes()
}

func marksOfStep(marks []int64, step int) []int64 {
	from, _ := slices.BinarySearch(marks, markOf(step, 0))
	to, _ := slices.BinarySearch(marks, markOf(step+1, 0))
	return marks[from:to]
}

// thin leaves a step the first and the last mark of each bucket, and at most marksPerStep.
func (s *spill) thin(step int) {
	from, _ := slices.BinarySearch(s.marks, markOf(step, 0))
	own := marksOfStep(s.marks, step)
	kept := own
	for level := &s.levels[step]; ; *level++ {
		if *level > 0 {
			kept = endsOfBuckets(kept, *level)
		}
		if len(kept) <= marksPerStep {
			break
		}
	}
	s.marks = slices.Delete(s.marks, from+len(kept), from+len(own))
}

// endsOfBuckets moves the first and the last mark of each bucket to the front, and returns them.
func endsOfBuckets(marks []int64, level uint8) []int64 {
	kept := marks[:0]
	for _, mark := range marks {
		if n := len(kept); n >= 2 && kept[n-2]>>level == mark>>level {
			kept[n-1] = mark
		} else {
			kept = append(kept, mark)
		}
	}
	return kept
}

// furthest returns how many of a track's steps its words show in order.
func (s *spills) furthest(t *track, words []int64) int {
	if header := words[headerOfMarks]; header > inlineMarks {
		return int(header - inlineMarks)
	}
	return t.furthest(s.marks(words))
}

// furthest tries each start. Taking each next step as early as it can be taken
// leaves the most room for the rest, so no other choice gets further.
func (t *track) furthest(marks []int64) (most int) {
	for _, first := range marksOfStep(marks, 0) {
		start := timeOfMark(first)
		time := start
		steps := 1
		for ; steps < t.Bins; steps++ {
			next, _ := slices.BinarySearch(marks, markOf(steps, time))
			if next == len(marks) || stepOfMark(marks[next]) != steps {
				break
			}
			time = timeOfMark(marks[next])
			if t.Within > 0 && time-start > t.Within {
				break
			}
		}
		most = max(most, steps)
		if most == t.Bins || t.Within == 0 {
			break
		}
	}
	return most
}

// write follows an entry with a track's spill, if it has one.
func (s *spills) write(w *wire.Writer, words []int64) {
	if header := words[headerOfMarks]; header < 0 {
		sp := s.all[^header]
		w.Buf = append(w.Buf, sp.levels[:]...)
		w.Buf = binary.AppendVarint(w.Buf, int64(len(sp.marks)))
		writeWords(w, sp.marks)
	}
}

func (s *spills) read(r *wire.Reader, words []int64) {
	header := words[headerOfMarks]
	if header >= 0 && header <= inlineMarks {
		return
	}
	words[headerOfMarks] = 0
	sp := &spill{}
	copy(sp.levels[:], r.Bytes(MaxFunnelSteps))
	count := r.Varint()
	if header > 0 || count < 0 || count > MaxFunnelSteps*marksPerStep {
		r.Err = wire.ErrDamaged
		return
	}
	sp.marks = make([]int64, count)
	readWords(r, sp.marks)
	words[headerOfMarks] = s.keep(sp)
}
