package window

import (
	"math/bits"
	"slices"
)

// bitsBelow returns a word whose lowest n bits are set.
func bitsBelow(n int64) int64 { return 1<<min(max(n, 0), 64) - 1 }

func lowestBit(word int64) int64 { return int64(bits.TrailingZeros64(uint64(word))) }

// merge fills an empty entry with one group's pieces, oldest first, under the typed
// bounds. It answers the head's questions as the events would have.
func (v *visitor) merge(entry []int64, pieces []piece, lacksCells bool) {
	for i := range v.tracks {
		t := &v.tracks[i]
		totals := entry[t.totals:]
		var hasEvent, cut bool
		switch t.Kind {
		case Capped:
		case People:
			hasEvent = !t.Filtered || slices.ContainsFunc(pieces, func(p piece) bool { return p.entry[t.totals]&p.steps != 0 })
			if t.Filtered && hasEvent {
				totals[0] = 1
			}
		case Funnel:
			hasEvent = v.mergeFunnel(t, totals, pieces)
		case Sum:
			hasEvent, cut = t.mergeSum(totals, pieces)
		default:
			cut = t.mergeEvents(totals, pieces)
			cut = cut || slices.ContainsFunc(pieces, func(p piece) bool { return p.entry[cutsWord]&trackBit(i) != 0 })
			hasEvent = totals[0] > 0
		}

		if cut {
			entry[cellWord] |= entryCut
		}
		if t.cuts != nowhere && hasEvent {
			noteCut(v.person.head[t.cuts:], cut || lacksCells)
		}
		if t.values != nowhere && hasEvent {
			v.noteValue(t, pieces)
		}
	}
}

func (v *visitor) mergeFunnel(t *track, totals []int64, pieces []piece) (hasBegun bool) {
	v.marks = v.marks[:0]
	for _, p := range pieces {
		v.marks = append(v.marks, p.block.spills.marks(p.entry[t.totals:])...)
	}
	slices.Sort(v.marks)
	furthest := t.furthest(v.marks)
	if furthest > 0 {
		totals[headerOfMarks] = inlineMarks + int64(furthest)
	}
	return furthest > 0
}

// mergeSum clamps the window's total, and not each step's.
func (t *track) mergeSum(totals []int64, pieces []piece) (hasEvent, cut bool) {
	raw := t.kept
	if raw == nowhere {
		raw = t.totals
	}
	var total float64
	isPresent := !t.Filtered || t.kept == nowhere
	for _, p := range pieces {
		total += number(p.entry[raw])
		isPresent = isPresent || p.entry[t.kept+1] != 0
	}
	if !isPresent { // which adds 0, whatever the bounds
		return false, false
	}
	totals[0] = word(t.clamp(total))
	isRaised := t.Min >= 0 && total < t.Min
	return total != 0, t.clamp(total) != total && !isRaised
}

// mergeEvents merges a track that counts its events. Past MaxEvents it takes the
// earliest steps, and of the step that reaches the limit an even part.
func (t *track) mergeEvents(totals []int64, pieces []piece) (cut bool) {
	var all int64
	for _, p := range pieces {
		all += p.entry[t.totals]
	}
	kept := all
	if t.MaxEvents > 0 {
		kept = min(all, t.MaxEvents)
	}
	for _, p := range pieces {
		from := p.entry[t.totals:]
		taken := min(from[0], kept-totals[0])
		if taken <= 0 {
			continue
		}
		switch t.Kind {
		case Mean, Variance:
			t.mergeMoments(totals, from, taken)
		case Histogram:
			t.mergeBins(totals, from, taken)
		case Quantile:
			t.mergeSample(totals, from, taken, kept)
		default:
		}
		totals[0] += taken
	}
	return kept < all
}

func (t *track) mergeMoments(totals, from []int64, taken int64) {
	before := float64(totals[0])
	more := float64(taken)
	mean := number(from[1]) / float64(from[0])
	if t.Kind == Variance {
		squares := number(totals[2]) + number(from[2])*more/float64(from[0])
		if before > 0 { // Chan's rule for joining two sets
			distance := mean - number(totals[1])/before
			squares += distance * distance * before * more / (before + more)
		}
		totals[2] = word(squares)
	}
	totals[1] = word(number(totals[1]) + mean*more)
}

// mergeBins rounds the running total of the bins, so that it adds exactly taken.
func (t *track) mergeBins(totals, from []int64, taken int64) {
	var seen, added int64
	for bin := 1; bin <= t.Bins; bin++ {
		seen += from[bin]
		share := seen
		if taken < from[0] {
			share = seen * taken / from[0]
		}
		totals[bin] += share - added
		added = share
	}
}

// mergeSample fills the slots whose events lie in this piece. Slots stand for events
// that are spread evenly over all that are kept.
func (t *track) mergeSample(totals, from []int64, taken, kept int64) {
	slots := min(kept, int64(t.sampled()))
	sampled := min(from[0], int64(t.sampled()))
	for slot := range slots {
		if event := (2*slot+1)*kept/(2*slots) - totals[0]; event >= 0 && event < taken {
			totals[1+slot] = from[1+event*sampled/from[0]]
		}
	}
}

// noteValue offers the head's sample one value from each piece. A Mean or a Variance
// has kept none, so the step's mean stands in.
func (v *visitor) noteValue(t *track, pieces []piece) {
	words := v.person.head[t.values:]
	for _, p := range pieces {
		from := p.entry[t.totals:]
		if from[0] == 0 {
			continue
		}
		words[seenWord]++
		switch {
		case pick(v.person.token, words[seenWord]) != 0:
		case t.Kind == Quantile:
			words[sampleWord] = from[1]
		default:
			words[sampleWord] = word(number(from[1]) / float64(from[0]))
		}
	}
}
