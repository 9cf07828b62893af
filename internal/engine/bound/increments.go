package bound

import (
	"sync"

	"github.com/noisefloor-dp/noisefloor/window"
)

// Increments is a [Receiver] that lists what it is given, so that a lane can hand
// many over at once, and hold its metric's lock only for that. They are exact.
type Increments struct {
	cells  []listed
	groups []byte
	values []int64
}

// listed is an increment's window, and where its group and its values end.
type listed struct {
	window              window.Span
	groupEnd, valuesEnd int
}

// Add lists an increment.
func (in *Increments) Add(w window.Span, group []byte, increment []int64) {
	in.groups = append(in.groups, group...)
	in.values = append(in.values, increment...)
	in.cells = append(in.cells, listed{w, len(in.groups), len(in.values)})
}

// MoveTo gives each increment to out, in order, and leaves the list empty.
func (in *Increments) MoveTo(out Receiver) {
	var last listed
	for _, c := range in.cells {
		out.Add(c.window, in.groups[last.groupEnd:c.groupEnd], in.values[last.valuesEnd:c.valuesEnd])
		last = c
	}
	in.cells = in.cells[:0]
	in.groups = in.groups[:0]
	in.values = in.values[:0]
}

// lockedReceiver lets several lanes give increments to one receiver.
type lockedReceiver struct {
	mu  sync.Mutex
	out Receiver
}

func (r *lockedReceiver) Add(w window.Span, group []byte, increment []int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.out.Add(w, group, increment)
}

func (r *lockedReceiver) AddAll(in *Increments) {
	r.mu.Lock()
	defer r.mu.Unlock()
	in.MoveTo(r.out)
}
