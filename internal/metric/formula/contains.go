package formula

import (
	"bytes"
	"slices"
)

// shortNeedle is the longest text for which bytes.Contains takes time in
// proportion to the haystack. For a longer one it hashes, with a fixed hash, and
// chosen text makes it compare the whole needle at every place.
const shortNeedle = 31

func (c *Compiler) contains(haystack, needle *part) *part {
	haystack = c.limited(haystack)
	work := joinWork + searchByteWork*float64(haystack.longest)
	if needle.longest > shortNeedle {
		work = joinWork + longSearchByteWork*float64(haystack.longest+min(needle.longest, haystack.longest))
	}
	return flagPart(work, func(e *Event) bool {
		text := haystack.text(e)
		wanted := needle.text(e)
		if len(wanted) <= shortNeedle || len(wanted) >= len(text) {
			return bytes.Contains(text, wanted)
		}
		return e.containsLong(text, wanted)
	}, haystack, needle)
}

// containsLong is the search of Knuth, Morris and Pratt, whose time is in
// proportion to the two lengths.
func (e *Event) containsLong(text, needle []byte) bool {
	// borders[i] is the length of the longest proper prefix of needle[:i+1] that also ends it.
	e.borders = slices.Grow(e.borders[:0], len(needle))
	borders := e.borders[:len(needle)]
	extend := func(matched int32, next byte) int32 {
		for matched > 0 && needle[matched] != next {
			matched = borders[matched-1]
		}
		if needle[matched] == next {
			matched++
		}
		return matched
	}

	borders[0] = 0
	for i := 1; i < len(needle); i++ {
		borders[i] = extend(borders[i-1], needle[i])
	}
	var matched int32
	for _, next := range text {
		matched = extend(matched, next)
		if int(matched) == len(needle) {
			return true
		}
	}
	return false
}
