package parquetfile

import (
	"github.com/parquet-go/parquet-go"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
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

func (l *rowLayout) mark(f *rowField, mark byte) {
	if mark == markStart && f.depth > decode.MaxDepth && l.fault == drop.None {
		l.fault = drop.TooDeep
	}
	l.buf = append(l.buf, mark)
	l.trim()
}

func (l *rowLayout) value(c *columnReader, v parquet.Value, present bool) error {
	if present {
		clip(&v)
		l.buf = c.appendValue(l.buf, &v)
		l.trim()
	}
	return spend(l.room, 0) // trim cannot fail, so see here whether it used up the room
}

func (l *rowLayout) padding() error { return spend(l.room, 1) }

// trim keeps nothing of a faulty row, whose rest must still be walked to find
// the next. What it throws away counts against the room all the same.
func (l *rowLayout) trim() {
	size := len(l.buf) - l.start
	if size > decode.MaxRecord {
		l.fault = drop.TooLarge
	}
	if l.fault != drop.None {
		const faultSize = 2 // the mark and the reason, which are counted with the chunk
		*l.room -= int64(max(size-faultSize, 0))
		l.buf = append(l.buf[:l.start], markFault, byte(l.fault))
	}
}

// cutNode takes a field from the front of what a rowLayout wrote.
func (f *rowField) cutNode(record []byte) (n decode.Node, rest []byte) {
	n.Name = f.name
	rest = record[1:]
	if record[0] == markNull {
		return n, rest
	}
	switch f.shape {
	case leafShape:
		n.Value, rest = cutValue(record)
		n.Text = readable(n.Text)
	case structShape:
		n.Kind = decode.Object
		n.Children = make([]decode.Node, len(f.children))
		for i, child := range f.children {
			n.Children[i], rest = child.cutNode(rest)
		}
	case listShape:
		n.Kind = decode.Array
		n.Children, rest = f.cutEntries(rest)
	case mapShape:
		n.Kind = decode.Object
		n.Children, rest = f.cutEntries(rest)
		n.Children = decode.LastOfEachName(n.Children)
	}
	return n, rest
}

func (f *rowField) cutEntries(record []byte) (entries []decode.Node, rest []byte) {
	for record[0] != markEnd {
		var entry decode.Node
		entry, record = f.children[0].cutNode(record)
		if f.shape == mapShape {
			key := string(entry.Text)
			entry = decode.Node{}
			if len(f.children) > 1 { // a map may have keys alone
				entry, record = f.children[1].cutNode(record)
			}
			entry.Name = key
		}
		entries = append(entries, entry)
	}
	return entries, record[1:]
}
