package decode

import (
	"github.com/parquet-go/parquet-go"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// rowLayout appends a whole row to buf as marks and values. The names are left
// to the schema.
type rowLayout struct {
	buf   []byte
	start int
	room  *int64
	fault drop.Reason
}

func (l *rowLayout) mark(f *parquetField, mark byte) {
	if mark == markStart && f.depth > MaxDepth && l.fault == drop.None {
		l.fault = drop.TooDeep
	}
	l.buf = append(l.buf, mark)
	l.trim()
}

func (l *rowLayout) value(c *parquetColumn, v parquet.Value, present bool) error {
	if present {
		l.buf = c.appendValue(l.buf, &v)
		l.trim()
	}
	return spend(l.room, 0)
}

func (l *rowLayout) padding() error { return spend(l.room, 1) }

// trim keeps nothing of a faulty row, whose rest must still be walked to find
// the next. What it throws away counts against the room all the same.
func (l *rowLayout) trim() {
	size := len(l.buf) - l.start
	if size > MaxRecord {
		l.fault = drop.TooLarge
	}
	if l.fault != drop.None {
		*l.room -= int64(max(size-2, 0))
		l.buf = append(l.buf[:l.start], markFault, byte(l.fault))
	}
}

// cutNode takes a field from the front of what a rowLayout wrote.
func (f *parquetField) cutNode(record []byte) (n Node, rest []byte) {
	n.Name, rest = f.name, record[1:]
	if record[0] == markNull {
		return n, rest
	}
	switch f.shape {
	case leafShape:
		n.Value, rest = cutValue(record)
		n.Text = readable(n.Text)
	case structShape:
		n.Kind, n.Children = Object, make([]Node, len(f.children))
		for i, child := range f.children {
			n.Children[i], rest = child.cutNode(rest)
		}
	case listShape:
		n.Kind = Array
		n.Children, rest = f.cutEntries(rest)
	case mapShape:
		n.Kind = Object
		n.Children, rest = f.cutEntries(rest)
		n.Children = lastOfEachName(n.Children)
	}
	return n, rest
}

func (f *parquetField) cutEntries(record []byte) (entries []Node, rest []byte) {
	for record[0] != markEnd {
		var entry Node
		if entry, record = f.children[0].cutNode(record); f.shape == mapShape {
			key := string(entry.Text)
			if entry = (Node{}); len(f.children) > 1 { // a map may have keys alone
				entry, record = f.children[1].cutNode(record)
			}
			entry.Name = key
		}
		entries = append(entries, entry)
	}
	return entries, record[1:]
}
