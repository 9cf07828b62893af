package ingest

import (
	"encoding/binary"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// A batch is logged as its metrics took it, so that reading it back needs no policy and no
// formula. Like numbers lie together, and like metrics give the same bytes, so it compresses well:
//
//	the number of events; each one's token; each one's time, less the one before
//	the number of groups; each one's key, after its length
//	the number of selections; and for each
//	  its name after its length, its number of rows, and its values in a row
//	  each row's event, less the one before; each row's group, likewise; all the values
//
// A token is two words, little-endian, and every other number is a signed varint.

// Logged is one selection, of which only the rows that are used are logged.
type Logged struct {
	Name      string
	Selection *Selection
	Used      []bool

	Rows int // how many those were, once it has been appended
}

// AppendLogged appends some of a batch's selections. It leaves out any event or group that none of them uses.
func (b *Batch) AppendLogged(out []byte, selections []Logged) []byte {
	// These hold 1 for what is taken, and then its place among those.
	places := make([]int32, len(b.Events)+len(b.groups))
	events, groups := places[:len(b.Events)], places[len(b.Events):]
	withRows := 0
	for i := range selections {
		s := &selections[i]
		s.Rows = 0
		for n, row := range s.Selection.Rows {
			if s.Used[n] {
				events[row.Event] = 1
				groups[row.Group] = 1
				s.Rows++
			}
		}
		withRows += min(s.Rows, 1)
	}
	out = b.appendEvents(out, events)
	out = b.appendGroups(out, groups)
	out = appendNumber(out, withRows)
	for i := range selections {
		if selections[i].Rows > 0 {
			out = selections[i].appendRows(out, events, groups)
		}
	}
	return out
}

func appendNumber[N int | int32 | int64](out []byte, n N) []byte {
	return binary.AppendVarint(out, int64(n))
}

func countTaken(marks []int32) (n int32) {
	for _, mark := range marks {
		n += mark
	}
	return n
}

func (b *Batch) appendEvents(out []byte, taken []int32) []byte {
	out = appendNumber(out, countTaken(taken))
	for i, event := range b.Events {
		if taken[i] != 0 {
			out = binary.LittleEndian.AppendUint64(out, event.Person.Hi)
			out = binary.LittleEndian.AppendUint64(out, event.Person.Lo)
		}
	}
	var place int32
	var last int64
	for i, event := range b.Events {
		if taken[i] != 0 {
			out = appendNumber(out, event.Time-last)
			last = event.Time
			taken[i] = place
			place++
		}
	}
	return out
}

func (b *Batch) appendGroups(out []byte, taken []int32) []byte {
	firsts, repeats := b.mergeLongKeys(taken)
	out = appendNumber(out, countTaken(taken))
	var place int32
	for i, g := range b.groups {
		if taken[i] != 0 {
			out = append(appendNumber(out, g.end-g.start), b.keys[g.start:g.end]...)
			taken[i] = place
			place++
		}
	}
	for _, i := range repeats {
		taken[i] = taken[firsts[b.groups[i].start]]
	}
	return out
}

// mergeLongKeys leaves taken only the first group that has each long key, so that the log holds
// one copy of it, as the batch does. It returns those groups by their keys' starts, and the others.
func (b *Batch) mergeLongKeys(taken []int32) (firsts map[int]int, repeats []int) {
	if len(b.long) == 0 {
		return nil, nil
	}
	firsts = map[int]int{}
	for i, g := range b.groups {
		if taken[i] == 0 || g.end-g.start <= longKey {
			continue
		}
		if _, known := firsts[g.start]; known {
			taken[i] = 0
			repeats = append(repeats, i)
		} else {
			firsts[g.start] = i
		}
	}
	return firsts, repeats
}

func (s *Logged) appendRows(out []byte, events, groups []int32) []byte {
	rows := s.Selection.Rows
	width := len(s.Selection.Metric.Values)
	out = append(appendNumber(out, len(s.Name)), s.Name...)
	out = appendNumber(out, s.Rows)
	out = appendNumber(out, width)
	var last Row
	for n, row := range rows {
		if s.Used[n] {
			out = appendNumber(out, events[row.Event]-last.Event)
			last.Event = events[row.Event]
		}
	}
	for n, row := range rows {
		if s.Used[n] {
			out = appendNumber(out, groups[row.Group]-last.Group)
			last.Group = groups[row.Group]
		}
	}
	for n := 0; width > 0 && n < len(rows); n++ {
		if s.Used[n] {
			for _, value := range s.Selection.Values[n*width:][:width] {
				out = appendNumber(out, value)
			}
		}
	}
	return out
}

// ReadLogged reads what one call of [Batch.AppendLogged] wrote, and returns the name of each
// of its selections. Those have no Metric. digest is the dataset's for groups.
func ReadLogged(r *wire.Reader, digest func(key []byte) uint64) (b *Batch, names []string, err error) {
	b = &Batch{Events: make([]Event, readCount(r))}
	for i := range b.Events {
		b.Events[i].Person = window.Person{Hi: r.Uint64(), Lo: r.Uint64()}
	}
	var last int64
	for i := range b.Events {
		last += r.Varint()
		b.Events[i].Time = last
	}
	for range readCount(r) {
		key := r.Bytes(r.Varint())
		if string(key) == metric.TotalKey {
			b.addGroup(0, append(b.keys, key...))
		} else {
			b.addGroup(digest(key), append(b.keys, key...))
		}
	}
	for range readCount(r) {
		names = append(names, string(r.Bytes(r.Varint())))
		b.Selections = append(b.Selections, b.readSelection(r))
	}
	return b, names, r.Err
}

func (b *Batch) readSelection(r *wire.Reader) (s Selection) {
	s.Rows = make([]Row, readCount(r))
	width := readCount(r)
	var last Row
	for i := range s.Rows {
		last.Event += int32(r.Varint())
		s.Rows[i].Event = last.Event
	}
	for i := range s.Rows {
		last.Group += int32(r.Varint())
		s.Rows[i].Group = last.Group
		if uint32(s.Rows[i].Event) >= uint32(len(b.Events)) || uint32(last.Group) >= uint32(len(b.groups)) {
			r.Fail()
		}
	}
	if width*len(s.Rows) > len(r.Buf) {
		r.Fail()
		return s
	}
	s.Values = make([]int64, width*len(s.Rows))
	for i := range s.Values {
		s.Values[i] = r.Varint()
	}
	return s
}

// readCount reads a number of things that follow, each of at least a byte.
func readCount(r *wire.Reader) int {
	n := r.Varint()
	if n < 0 || n > int64(len(r.Buf)) {
		r.Fail()
		return 0
	}
	return int(n)
}
