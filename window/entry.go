package window

import "math"

// placed is a measure, with where its integers start in an increment and in a
// person's entry for a cell. There it keeps:
//
//	Count, Capped   what it has added
//	Sum             the raw total; if running, also what it has added, and the sum of its absolute increments
//	Mean, Variance  what it has added
//	Histogram       the events kept, then a byte for the bin of each
type placed struct {
	Measure
	increment, entry int
}

// place lays measures out. An entry starts with the cell's name and, if running,
// the step in which the person is counted.
func place(b Bounds) (measures []placed, entryWidth int) {
	increment := 1 // after the people count
	entry := 1     // after the cell's name
	if b.Running {
		entry++
	}
	for _, m := range b.Measures {
		measures = append(measures, placed{m, increment, entry})
		accumulators := len(m.most())
		increment += accumulators
		switch {
		case m.Kind == Histogram:
			entry += 1 + (int(m.MaxEvents)+7)/8
		case m.Kind == Sum && b.Running:
			entry += 3
		default:
			entry += accumulators
		}
	}
	return measures, entry
}

// bound adds an event to a person's entry for a cell, and writes the increments
// of all but the Capped. It reports whether a bound cut anything off.
func (a *Allowances) bound(entry []int64, first bool, values, increment []int64) (changed, cut bool) {
	changed = first
	for i := range a.measures {
		m := &a.measures[i]
		kept := entry[m.entry:]
		var added, cutOff bool
		switch m.Kind {
		case Count:
			added = kept[0] < m.MaxEvents
			if added {
				kept[0]++
				increment[m.increment] = 1
			}
			cutOff = !added
		case Sum:
			added, cutOff = m.addToSum(kept, increment[m.increment:], values[0], first, a.bounds.Running)
			values = values[1:]
		case Mean, Variance, Histogram:
			if values[0] != NoValue {
				added, cutOff = m.addValue(kept, increment[m.increment:], values[0])
			}
			values = values[1:]
		case Capped: // it follows from the others; see countAsCapped
		}
		changed = changed || added
		cut = cut || cutOff
	}
	return changed, cut
}

// countAsCapped adds the person to each Capped measure of a cell, and reports
// whether that is new. The entry remembers it, so they add at most 1.
func (a *Allowances) countAsCapped(entry, increment []int64) (counted bool) {
	for _, m := range a.capped {
		increment[m.increment] = 1 - entry[m.entry]
		entry[m.entry] = 1
		counted = counted || increment[m.increment] != 0
	}
	return counted
}

// addToSum gives the new clamped total less the old one. Such increments
// telescope: however many there are, they add up to one clamped total, which
// lies in [Min, Max].
func (m *placed) addToSum(kept, increment []int64, v int64, first, running bool) (changed, cut bool) {
	// An absent person has added 0, even where 0 lies outside [Min, Max].
	var before int64
	if !first {
		before = m.clamp(kept[0])
	}
	changed = v != NoValue && v != 0
	if changed {
		kept[0] = saturatingAdd(kept[0], v)
	}
	after := m.clamp(kept[0])
	if running {
		// Each step is seen, so going up and down again uses the allowance twice.
		// The total moves towards its target only as far as what is left allows.
		left := max(-m.Min, m.Max) - kept[2]
		before = kept[1]
		after = min(max(after, before-left), before+left)
		kept[1] = after
		kept[2] += max(after-before, before-after)
	}
	increment[0] = after - before
	return changed, after != kept[0]
}

// addValue adds one value to a Histogram, a Mean or a Variance. Each keeps only
// a person's first MaxEvents values, and one value adds at most 1 to a count
// and Reach to a sum. The products are what [Measure.most] returns.
func (m *placed) addValue(kept, increment []int64, v int64) (changed, cut bool) {
	if m.Kind == Histogram {
		if kept[0] == m.MaxEvents {
			return false, true
		}
		bin := min(max(v, 0), int64(m.Bins-1))
		kept[1+kept[0]/8] |= bin << (kept[0] % 8 * 8) // so that undo can find the bin
		kept[0]++
		increment[bin] = 1
		return true, false
	}
	if kept[1] == m.MaxEvents {
		return false, true
	}
	d := m.clamp(v) - m.Centre()
	increment[0] = d
	increment[1] = 1
	kept[0] += d
	kept[1]++
	if m.Kind == Variance {
		increment[2] = 2*d*d/m.Reach() - m.Reach()
		kept[2] += increment[2]
	}
	return true, m.clamp(v) != v
}

// undo returns the increment that takes back all that an entry has added.
func (a *Allowances) undo(entry []int64) []int64 {
	increment := make([]int64, len(a.bounds.Sensitivities()))
	increment[0] = -1
	for _, m := range a.measures {
		kept := entry[m.entry:]
		out := increment[m.increment:]
		switch {
		case m.Kind == Sum && a.bounds.Running:
			out[0] = -kept[1]
		case m.Kind == Sum:
			out[0] = -m.clamp(kept[0])
		case m.Kind == Histogram:
			for n := range kept[0] {
				bin := kept[1+n/8] >> (n % 8 * 8) & 0xff
				out[bin]--
			}
		default:
			for i := range m.most() {
				out[i] = -kept[i]
			}
		}
	}
	return increment
}

func (m Measure) clamp(v int64) int64 { return min(max(v, m.Min), m.Max) }

// saturatingAdd stops at the ends of an int64. A raw total that wrapped would
// jump from one bound to the other.
func saturatingAdd(a, b int64) int64 {
	switch sum := a + b; {
	case b > 0 && sum < a:
		return math.MaxInt64
	case b < 0 && sum > a:
		return math.MinInt64
	default:
		return sum
	}
}
