package formula

import (
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// Event is what formulas see of one event. Its owner reads the event's values into
// Fields, and then calls Begin before each compiler's formulas. It is not safe for
// concurrent use.
type Event struct {
	Fields []Field
	// Time is in seconds since 1970. An export also sees records that have none, and Untimed then says why.
	Time    int64
	Untimed drop.Reason
	// Fault is why the formulas since Begin could not be worked out. If it has a
	// reason, what they returned means nothing.
	Fault Fault

	slots   []int   // in Fields, of each of the compiler's fields
	scratch []byte  // text that formulas have made; it only grows until the next Begin
	borders []int32 // room for containsLong
	memos   []memo
	turn    uint64 // counts the calls of Begin
}

// Fault is a reason to drop an event, and the number of the field at fault.
type Fault struct {
	Reason drop.Reason
	Field  int
}

// NoField is the Field of a fault that is no one field's.
const NoField = -1

// memo is the result of a shared part.
type memo struct {
	turn  uint64 // in which it holds
	fault Fault

	number  decode.Exact
	text    []byte
	flag    bool
	untyped *Field
}

// Begin turns to the formulas of a compiler, whose fields are in the given slots of Fields.
func (e *Event) Begin(slots []int) {
	e.slots = slots
	e.Fault = Fault{}
	e.scratch = e.scratch[:0]
	e.turn++
}

// Fail keeps the first fault, but any other outranks a missing value, which a
// measure forgives.
func (e *Event) Fail(reason drop.Reason, field int) {
	if e.Fault.Reason == drop.None || e.Fault.Reason == drop.NoValue {
		e.Fault = Fault{reason, field}
	}
}

// failIf is Fail for a reason that may be none.
func (e *Event) failIf(reason drop.Reason, field int) {
	if reason != drop.None {
		e.Fail(reason, field)
	}
}

func (e *Event) field(field int) *Field { return &e.Fields[e.slots[field]] }

// recall returns a part's result, which it works out if this turn has not. Every
// caller gets the part's fault, since the last may have been forgiven it.
func (e *Event) recall(id int, p *part) *memo {
	if id >= len(e.memos) || e.memos[id].turn != e.turn {
		e.remember(id, p)
	}
	m := &e.memos[id]
	e.failIf(m.fault.Reason, m.fault.Field)
	return m
}

func (e *Event) remember(id int, p *part) {
	earlier := e.Fault
	e.Fault = Fault{}
	m := memo{turn: e.turn}
	switch p.typ {
	case Number:
		m.number = p.number(e)
	case Flag:
		m.flag = p.flag(e)
	case untyped:
		m.untyped = p.untyped(e)
	default:
		m.text = p.text(e)
	}
	m.fault = e.Fault
	e.Fault = earlier

	if id >= len(e.memos) {
		e.memos = append(e.memos, make([]memo, id+1-len(e.memos))...)
	}
	e.memos[id] = m
}
