package window

import (
	"iter"
	"math"
	"time"
)

// Span is the stretch of time from Start up to, but not including, End.
type Span struct {
	Start, End int64
}

// Contains reports whether t lies in s.
func (s Span) Contains(t int64) bool { return s.Start <= t && t < s.End }

// Grid lays windows of one size end to end, by the clocks of one zone. Weeks
// start on Monday, and a day on which the clocks change is shorter or longer
// than 24 hours.
type Grid struct {
	Size Size           // must not be zero
	Zone *time.Location // must not be nil
}

// firstMonday is 5 January 1970, in days since the Unix epoch.
const firstMonday = 4

// At returns the window that holds t.
func (g Grid) At(t int64) Span {
	if g.Size.seconds > 0 {
		return Span{g.tickAtOrBefore(t), g.tickAfter(t)}
	}
	local := time.Unix(t, 0).In(g.Zone)
	var n int64
	if g.Size.days > 0 {
		_, offset := local.Zone()
		n = floorDiv(floorDiv(t+int64(offset), day)-firstMonday, g.Size.days)
	} else {
		n = floorDiv(int64(local.Year())*12+int64(local.Month())-1, g.Size.months)
	}
	s := Span{g.calendarStart(n), g.calendarStart(n + 1)}
	if t >= s.End { // the clocks went back over midnight, but the new day had begun
		s = Span{s.End, g.calendarStart(n + 2)}
	}
	return s
}

// Over yields the windows that share any time with s, in order.
func (g Grid) Over(s Span) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for t := s.Start; t < s.End; {
			w := g.At(t)
			if !yield(w) {
				return
			}
			t = w.End
		}
	}
}

// Count returns how many windows [Grid.Over] would yield, without visiting each.
func (g Grid) Count(s Span) int64 {
	var n int64
	for t := s.Start; t < s.End; n++ {
		t = g.At(t).End
		size := g.Size.seconds
		if size == 0 {
			continue
		}
		// While the zone's offset holds, windows are all one length. Skip all but
		// the last of those, which a change of the clocks may cut short.
		offset, steady := g.offsetAt(t)
		whole := (min(s.End, steady.End)-t)/size - 1
		if whole > 0 && floorMod(t+offset, size) == 0 {
			n += whole
			t += whole * size
		}
	}
	return n
}

// numberedFrom is a time in the window whose number is 0: 1 January 2024.
const numberedFrom = 1_704_067_200

// Number returns the place of the window that holds t, among all the grid's. Each
// window's is one more than that of the window before.
func (g Grid) Number(t int64) int64 {
	zero := g.At(numberedFrom).Start
	start := g.At(t).Start
	switch {
	case g.Size.seconds == 0: // no calendar strays by half a window from its mean
		return int64(math.Round(float64(start-zero) / g.Size.meanSeconds()))
	case start < zero:
		return -g.Count(Span{start, zero})
	}
	return g.Count(Span{zero, start})
}

// Nth returns the window that has a number.
func (g Grid) Nth(number int64) Span {
	const nearly = 2
	length := g.Size.meanSeconds()
	w := g.At(numberedFrom)
	away := number
	// A change of the clocks can add or drop a window, so one leap may not get there.
	for range 3 {
		if away > nearly || away < -nearly {
			w = g.At(w.Start + int64((float64(away)+0.5)*length))
			away = number - g.Number(w.Start)
		}
	}
	for ; away > 0; away-- {
		w = g.At(w.End)
	}
	for ; away < 0; away++ {
		w = g.At(w.Start - 1)
	}
	return w
}

// calendarStart returns the first instant of the nth run of days or months.
func (g Grid) calendarStart(n int64) int64 {
	midnight := (n*g.Size.days + firstMonday) * day
	if g.Size.months > 0 {
		midnight = time.Date(0, time.Month(n*g.Size.months+1), 1, 0, 0, 0, 0, time.UTC).Unix()
	}
	// Midnight can be skipped or repeated, so look for the first instant at
	// which the wall clock has reached it.
	for t := midnight - day; ; {
		offset, steady := g.offsetAt(t)
		if start := max(t, midnight-offset); start < steady.End {
			return start
		}
		t = steady.End
	}
}

// A tick is an instant at which the wall clock shows a multiple of the size, or
// jumps forward over one.

func (g Grid) tickAtOrBefore(t int64) int64 {
	for {
		offset, steady := g.offsetAt(t)
		if tick := t - floorMod(t+offset, g.Size.seconds); tick >= steady.Start {
			return tick
		}
		if g.isTick(steady.Start) {
			return steady.Start
		}
		t = steady.Start - 1
	}
}

func (g Grid) tickAfter(t int64) int64 {
	for {
		offset, steady := g.offsetAt(t)
		if tick := t - floorMod(t+offset, g.Size.seconds) + g.Size.seconds; tick < steady.End {
			return tick
		}
		t = steady.End
		if g.isTick(t) {
			return t
		}
	}
}

func (g Grid) isTick(t int64) bool {
	before, _ := g.offsetAt(t - 1)
	after, _ := g.offsetAt(t)
	size := g.Size.seconds
	return floorMod(t+after, size) == 0 || floorDiv(t+after, size) > floorDiv(t-1+before, size)
}

// offsetAt returns the zone's offset at t, and a span around t in which it holds.
func (g Grid) offsetAt(t int64) (offset int64, steady Span) {
	local := time.Unix(t, 0).In(g.Zone)
	_, seconds := local.Zone()
	start, end := local.ZoneBounds()
	steady = Span{math.MinInt64, math.MaxInt64}
	if !start.IsZero() {
		steady.Start = start.Unix()
	}
	if !end.IsZero() {
		steady.End = end.Unix()
	}
	if steady.End <= t { // ZoneBounds ends a leap year one day early
		steady.End += day
	}
	return int64(seconds), steady
}

func floorMod(a, b int64) int64 {
	a %= b
	if a < 0 {
		return a + b
	}
	return a
}

func floorDiv(a, b int64) int64 { return (a - floorMod(a, b)) / b }
