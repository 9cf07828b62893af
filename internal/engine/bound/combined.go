package bound

import "github.com/noisefloor-dp/noisefloor/window"

// Combined is a [Receiver] that adds increments up by cell, and holds them until
// they can be passed on. They are exact, and as secret as allowances. The zero
// Combined is empty.
type Combined struct {
	windows map[window.Span]*combinedWindow
	last    *combinedWindow // likely the next increment's too
	bytes   int64
}

type combinedWindow struct {
	window.Span
	index  map[string]int // of each group's first total
	totals []int64
}

// Add adds an increment to its cell's.
func (c *Combined) Add(w window.Span, group []byte, increment []int64) {
	if c.last == nil || c.last.Span != w {
		c.last = c.window(w)
	}
	cells := c.last
	at, known := cells.index[string(group)]
	if !known {
		cells.index[string(group)] = len(cells.totals)
		cells.totals = append(cells.totals, increment...)
		const perCell = 48 // its place in the index
		c.bytes += int64(perCell + len(group) + 8*len(increment))
		return
	}
	for i, v := range increment {
		cells.totals[at+i] += v
	}
}

func (c *Combined) window(w window.Span) *combinedWindow {
	if c.windows == nil {
		c.windows = map[window.Span]*combinedWindow{}
	}
	if c.windows[w] == nil {
		c.windows[w] = &combinedWindow{Span: w, index: map[string]int{}}
	}
	return c.windows[w]
}

// MoveTo gives each cell's sum to out, and leaves c empty.
func (c *Combined) MoveTo(out Receiver) {
	var key []byte
	for _, w := range c.windows {
		width := len(w.totals) / len(w.index)
		for group, at := range w.index {
			key = append(key[:0], group...)
			out.Add(w.Span, key, w.totals[at:at+width])
		}
	}
	*c = Combined{}
}

// Bytes returns roughly the memory that the sums hold.
func (c *Combined) Bytes() int64 { return c.bytes }
