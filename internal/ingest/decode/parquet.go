package decode

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// maxPiped is how much Parquet is read into memory when it is not in a file.
const maxPiped = 512 << 20

// parquetFile reads only the columns that are asked for, and lays each row out
// as a kind, a length and the text of each value. The whole row follows, if it
// is wanted.
type parquetFile struct {
	file    *parquet.File
	flat    []string // the paths that can be projected
	names   []string
	columns []*parquetColumn // nil for a path that the file lacks
	whole   *parquetField    // nil unless whole rows are read
	open    []*parquetColumn // all that are read, for either purpose
	groups  []parquet.RowGroup
	left    int64 // rows in the group under way
	row     int64
	room    int64 // bytes that may yet be laid out, since a small file can hold a billion rows
}

type parquetColumn struct {
	index  int
	text   func(dst []byte, v parquet.Value) ([]byte, Kind)
	reader parquet.ColumnChunkValueReader
	buf    [256]parquet.Value
	values []parquet.Value
}

func newParquetColumn(index int, t parquet.Type) *parquetColumn {
	return &parquetColumn{index: index, text: textOf(t)}
}

func openParquet(raw io.Reader, buffered io.Reader, o Options) (s *Stream, err error) {
	defer catchDamage(&err)
	f, err := newParquetFile(raw, buffered, o)
	if err != nil {
		return nil, err
	}
	if o.Whole || len(o.Paths) == 0 {
		f.readWhole()
	}
	if err := f.checkPages(); err != nil {
		return nil, err
	}
	return &Stream{Format: Parquet, Decimal: o.Decimal, next: f.next, newParser: func() Parser { return f }, close: f.closeGroup}, nil
}

func newParquetFile(raw io.Reader, buffered io.Reader, o Options) (f *parquetFile, err error) {
	defer catchDamage(&err)
	at, size, err := randomAccess(raw, buffered, o.MaxBytes)
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(at, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, errors.New("not a whole Parquet file; copy or export it again") // the library would quote its bytes
	}

	var t table
	var leaves []parquet.LeafColumn
	for _, path := range file.Schema().Columns() {
		if leaf, _ := file.Schema().Lookup(path...); leaf.MaxRepetitionLevel == 0 {
			t.names, leaves = append(t.names, strings.Join(path, ".")), append(leaves, leaf)
		}
	}
	missing, err := t.find(o)
	if err != nil {
		return nil, err
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("there is no column %s; the file has %s (lists and maps are not read)", quoteAll(missing), strings.Join(t.names, ", "))
	}

	f = &parquetFile{file: file, flat: t.names, names: o.Paths, groups: file.RowGroups(), columns: make([]*parquetColumn, len(o.Paths))}
	f.room = cmp.Or(o.MaxBytes, math.MaxInt64)
	for i, column := range t.columns {
		if column >= 0 {
			f.columns[i] = newParquetColumn(leaves[column].ColumnIndex, leaves[column].Node.Type())
			f.open = append(f.open, f.columns[i])
		}
	}
	return f, nil
}

// readWhole has every column read, and returns the schema.
func (f *parquetFile) readWhole() *parquetNode {
	schema, _ := newParquetNode(f.file.Root(), f.file.Metadata().Schema)
	f.whole = schema.record(place{depth: 1})
	f.open = append(f.open, f.whole.columns...)
	return schema
}

// CanProject reports whether a path to a value, found in a whole record, would do
// for Options.Paths. One that leads into a Parquet map would not.
func (s *Stream) CanProject(path string) bool {
	return s.Format != Parquet || slices.Contains(s.newParser().(*parquetFile).flat, path)
}

// catchDamage turns the library's panics on a damaged file into an error.
func catchDamage(err *error) {
	if recover() != nil {
		*err = errDamagedParquet
	}
}

func randomAccess(raw, buffered io.Reader, limit int64) (io.ReaderAt, int64, error) {
	if file, ok := raw.(interface {
		io.ReaderAt
		io.Seeker
	}); ok {
		if size, err := file.Seek(0, io.SeekEnd); err == nil {
			return file, size, nil
		}
	}
	if limit == 0 {
		limit = maxPiped
	}
	data, err := io.ReadAll(&limited{buffered, limit})
	if errors.Is(err, ErrTooLarge) {
		err = fmt.Errorf("%w to read as Parquet from a pipe; name the file instead", err)
	}
	return bytes.NewReader(data), int64(len(data)), err
}

func (f *parquetFile) next(c *Chunk) (err error) {
	defer catchDamage(&err)
	c.Records, c.buf = c.Records[:0], c.buf[:0]
	for len(c.buf) < chunkSize && f.openGroup() {
		start := len(c.buf)
		var fault drop.Reason
		if c.buf, err = f.appendPaths(c.buf); len(c.buf)-start > MaxRecord {
			fault = drop.TooLarge
		}
		if err == nil && f.whole != nil {
			layout := rowLayout{buf: c.buf, start: len(c.buf), room: &f.room, fault: fault}
			err = f.walk(&layout)
			c.buf, fault = layout.buf, layout.fault
		}
		if err != nil {
			return err
		}
		f.left, f.row = f.left-1, f.row+1
		// If buf has moved, earlier records still point into the old memory.
		c.Records = append(c.Records, Record{Data: c.buf[start:], Line: f.row, Fault: fault})
	}
	if err := spend(&f.room, len(c.buf)); err != nil {
		return err
	}
	if len(c.Records) == 0 {
		return io.EOF
	}
	return nil
}

func spend(room *int64, bytes int) error {
	if *room -= int64(bytes); *room < 0 {
		return ErrTooLarge
	}
	return nil
}

func (f *parquetFile) appendPaths(dst []byte) ([]byte, error) {
	for _, c := range f.columns {
		if c == nil {
			dst = append(dst, make([]byte, valueHead)...)
			continue
		}
		if len(c.values) == 0 {
			if err := c.fill(); err != nil {
				return nil, f.damaged(err)
			}
		}
		dst = c.appendValue(dst, &c.values[0])
		c.values = c.values[1:]
	}
	return dst, nil
}

// damaged does not wrap its cause: an early io.EOF must not pass for the end of input.
func (f *parquetFile) damaged(cause error) error {
	return fmt.Errorf("row %d: the Parquet file is damaged: %s", f.row+1, cause.Error())
}

// openGroup reports whether a row is left, and moves to the group that has it.
func (f *parquetFile) openGroup() bool {
	for f.left <= 0 && len(f.groups) > 0 {
		f.closeGroup()
		for _, column := range f.open {
			column.reader = parquet.NewColumnChunkValueReader(f.groups[0].ColumnChunks()[column.index])
		}
		f.left, f.groups = f.groups[0].NumRows(), f.groups[1:]
	}
	return f.left > 0
}

func (f *parquetFile) closeGroup() {
	for _, column := range f.open {
		if column.reader != nil {
			_ = column.reader.Close() // it only frees buffers
			column.reader, column.values = nil, nil
		}
	}
}

const valueHead = 5 // a kind and a 32-bit length

// fill makes sure of a next value. The bytes of earlier ones may be gone after it.
func (c *parquetColumn) fill() error {
	for len(c.values) == 0 {
		n, err := c.reader.ReadValues(c.buf[:])
		if n == 0 && err != nil {
			return err
		}
		c.values = c.buf[:n]
	}
	return nil
}

func (c *parquetColumn) appendValue(dst []byte, v *parquet.Value) []byte {
	head := len(dst)
	dst = append(dst, make([]byte, valueHead)...)
	if !v.IsNull() {
		var kind Kind
		dst, kind = c.text(dst, *v)
		dst[head] = byte(kind)
		binary.LittleEndian.PutUint32(dst[head+1:], uint32(len(dst)-head-valueHead))
	}
	return dst
}

func cutValue(record []byte) (v Value, rest []byte) {
	end := valueHead + int(binary.LittleEndian.Uint32(record[1:]))
	return Value{Kind(record[0]), record[valueHead:end]}, record[end:]
}

// readable puts binary ids in hexadecimal.
func readable(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	return fmt.Appendf(nil, "0x%x", text)
}

func (f *parquetFile) Project(record []byte, out []Value) drop.Reason {
	for i := range out {
		if out[i], record = cutValue(record); !utf8.Valid(out[i].Text) { // spares most values a call
			out[i].Text = readable(out[i].Text)
		}
	}
	return drop.None
}

func (f *parquetFile) Whole(record []byte) (Node, drop.Reason) {
	row := Node{Value: Value{Kind: Object}}
	for _, name := range f.names {
		var v Value
		if v, record = cutValue(record); f.whole == nil {
			row.Children = append(row.Children, Node{Name: name, Value: Value{v.Kind, readable(v.Text)}})
		}
	}
	if f.whole == nil {
		return row, drop.None
	}
	if record[0] == markFault {
		return Node{}, drop.Reason(record[1])
	}
	row, _ = f.whole.cutNode(record)
	return row, drop.None
}
