package parquetfile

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

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// maxPiped is how much Parquet is read into memory when it is not in a file.
const maxPiped = 512 << 20

// fileReader reads only the columns that are asked for, and lays each row out
// as a kind, a length and the text of each value. The whole row follows, if it
// is wanted.
type fileReader struct {
	file     *io.SectionReader
	schema   *schemaNode
	unpacker unpacker
	flat     []string // the paths that can be projected
	names    []string
	columns  []*columnReader // nil for a path that the file lacks
	whole    *rowField       // nil unless whole rows are read
	open     []*columnReader // all that are read, for either purpose
	groups   []rowGroup
	clips    bool  // values too large for a record are not needed whole, as they are in a rewrite
	left     int64 // rows in the group under way
	row      int64 // how many have been read
	room     int64 // bytes that may yet be laid out, since a small file can hold a billion rows
}

type columnReader struct {
	index  int
	text   func(dst []byte, v parquet.Value) ([]byte, decode.Kind)
	pages  chunkReader
	buf    [batchSize]parquet.Value
	values []parquet.Value

	isVerbatim bool // its values are their own text
	isNumeric  bool // they fit in a word
	// A column that is sorted, as times are, repeats its last number.
	lastNumber uint64
	lastLayout []byte
}

func newColumnReader(leaf *schemaNode) *columnReader {
	storage := storageOf(leaf.element)
	return &columnReader{
		index:      leaf.column.Index(),
		text:       textOf(leaf),
		pages:      chunkReader{column: leaf.column, storage: storage},
		isVerbatim: storage.Kind() == parquet.ByteArray && isVerbatim(leaf),
		isNumeric:  slices.Contains([]parquet.Kind{parquet.Int32, parquet.Int64, parquet.Float, parquet.Double}, storage.Kind()),
	}
}

// Open checks a file's footer. It reads raw in place
// if that can seek. Otherwise it reads all of buffered, which is raw and any bytes
// that the caller has peeked at, into memory.
func Open(raw io.Reader, buffered io.Reader, o decode.Options) (s *decode.Stream, err error) {
	defer catchDamage(&err)
	f, err := newFileReader(raw, buffered, o)
	if err != nil {
		return nil, err
	}
	f.clips = true
	if o.Whole || len(o.Paths) == 0 {
		f.readWhole()
	}
	return decode.NewStream(decode.Parquet, o.Decimal, f), nil
}

func newFileReader(raw io.Reader, buffered io.Reader, o decode.Options) (f *fileReader, err error) {
	defer catchDamage(&err)
	at, size, err := randomAccess(raw, buffered, o.MaxBytes)
	if err != nil {
		return nil, err
	}
	footer, err := readFooter(at, size)
	if err != nil {
		return nil, err
	}
	empty, err := footer.openSchema()
	if err != nil {
		return nil, err
	}
	schema, _ := newSchemaNode(empty.Root(), empty.Metadata().Schema)

	var flat []string
	leaves := schema.appendFlatLeaves(nil)
	for _, leaf := range leaves {
		flat = append(flat, strings.Join(leaf.column.Path(), "."))
	}
	columns, missing, err := decode.FindColumns(flat, o)
	if err != nil {
		return nil, err
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("there is no column %s; the file has %s (lists and maps are not read)", decode.QuoteColumns(missing), strings.Join(flat, ", "))
	}

	f = &fileReader{
		file: io.NewSectionReader(at, 0, size), schema: schema, unpacker: unpacker{room: maxHeld}, groups: footer.RowGroups,
		flat: flat, names: o.Paths, columns: make([]*columnReader, len(o.Paths)),
	}
	f.room = cmp.Or(o.MaxBytes, math.MaxInt64)
	for i, column := range columns {
		if column >= 0 {
			f.columns[i] = newColumnReader(leaves[column])
			f.open = append(f.open, f.columns[i])
		}
	}
	return f, nil
}

// readWhole has every column read.
func (f *fileReader) readWhole() {
	f.whole = f.schema.record(place{depth: 1})
	for _, c := range f.whole.columns {
		c.pages.levelled = true
	}
	f.open = append(f.open, f.whole.columns...)
}

// CanProject reports whether a path leads to a leaf that is in no list or map.
func (f *fileReader) CanProject(path string) bool { return slices.Contains(f.flat, path) }

// NewParser returns the reader itself. Parsing reads only what is fixed once the
// file is open, so any number of goroutines can share it.
func (f *fileReader) NewParser() decode.Parser { return f }

// Close frees the buffers of the row group under way.
func (f *fileReader) Close() { f.closeGroup() }

// catchDamage turns the library's panics on a damaged file into an error.
func catchDamage(err *error) {
	if recover() != nil {
		*err = errDamaged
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
	data, err := io.ReadAll(io.LimitReader(buffered, min(limit, math.MaxInt64-1)+1))
	if int64(len(data)) > limit {
		err = fmt.Errorf("%w to read as Parquet from a pipe; name the file instead", decode.ErrTooLarge)
	}
	return bytes.NewReader(data), int64(len(data)), err
}

// Next lays out the next rows.
func (f *fileReader) Next(c *decode.Chunk) (err error) {
	defer catchDamage(&err)
	c.Records = c.Records[:0]
	c.Buf = c.Buf[:0]
	for len(c.Buf) < decode.ChunkSize && f.openGroup() {
		start := len(c.Buf)
		var fault drop.Reason
		c.Buf, err = f.appendPaths(c.Buf)
		if len(c.Buf)-start > decode.MaxRecord {
			fault = drop.TooLarge
		}
		if err == nil && f.whole != nil {
			layout := rowLayout{buf: c.Buf, start: len(c.Buf), room: &f.room, fault: fault}
			err = f.walk(&layout)
			c.Buf = layout.buf
			fault = layout.fault
		}
		if err != nil {
			return err
		}
		f.endRow()
		// If Buf has moved, earlier records still point into the old memory.
		c.Add(c.Buf[start:], f.row, fault)
	}
	if err := spend(&f.room, len(c.Buf)); err != nil {
		return err
	}
	if len(c.Records) == 0 {
		return io.EOF
	}
	return nil
}

func (f *fileReader) endRow() {
	f.left--
	f.row++
}

// spend takes bytes from what Options.MaxBytes leaves.
func spend(room *int64, bytes int) error {
	*room -= int64(bytes)
	if *room < 0 {
		return decode.ErrTooLarge
	}
	return nil
}

func (f *fileReader) appendPaths(dst []byte) ([]byte, error) {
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
		v := &c.values[0]
		c.values = c.values[1:]
		if f.clips && !c.isNumeric {
			clip(v)
		}
		dst = c.appendValue(dst, v)
	}
	return dst, nil
}

// damaged does not wrap its cause: an early io.EOF must not pass for the end of input.
func (f *fileReader) damaged(cause error) error {
	if why, ok := errors.AsType[unreadable](cause); ok {
		return fmt.Errorf("row %d: %w", f.row+1, why)
	}
	return fmt.Errorf("row %d: the Parquet file is damaged: %s", f.row+1, cause.Error())
}

// openGroup reports whether a row is left, and moves to the group that has it.
func (f *fileReader) openGroup() bool {
	for f.left <= 0 && len(f.groups) > 0 {
		f.closeGroup()
		for _, column := range f.open {
			column.pages.start(f.file, &f.unpacker, &f.groups[0].Columns[column.index])
		}
		f.left = f.groups[0].Rows
		f.groups = f.groups[1:]
	}
	return f.left > 0
}

func (f *fileReader) closeGroup() {
	for _, column := range f.open {
		column.pages.close()
		column.values = nil
	}
}

const valueHead = 5 // a kind and a 32-bit length

// fill makes sure of a next value. The bytes of earlier ones may be gone after it.
func (c *columnReader) fill() (err error) {
	if len(c.values) == 0 {
		clear(c.buf[:]) // or the values of a page that is closed would keep its memory
		c.values, err = c.pages.read(&c.buf)
	}
	return err
}

// clip cuts a value that is too large for a record down to one that still is, to spare copying it all.
func clip(v *parquet.Value) {
	if v.Kind() == parquet.ByteArray && len(v.ByteArray()) > decode.MaxRecord {
		*v = parquet.ByteArrayValue(v.ByteArray()[:decode.MaxRecord+1])
	}
}

// appendValue lays out a value.
func (c *columnReader) appendValue(dst []byte, v *parquet.Value) []byte {
	switch {
	case v.IsNull():
		return append(dst, make([]byte, valueHead)...)
	case c.isVerbatim:
		text := v.ByteArray()
		n := len(text)
		dst = append(dst, byte(decode.Text), byte(n), byte(n>>8), byte(n>>16), byte(n>>24))
		return append(dst, text...)
	case !c.isNumeric:
		return c.appendConverted(dst, v)
	}
	if c.lastLayout == nil || v.Uint64() != c.lastNumber {
		c.lastNumber = v.Uint64()
		c.lastLayout = c.appendConverted(c.lastLayout[:0], v)
	}
	return append(dst, c.lastLayout...)
}

func (c *columnReader) appendConverted(dst []byte, v *parquet.Value) []byte {
	head := len(dst)
	dst, kind := c.text(append(dst, make([]byte, valueHead)...), *v)
	dst[head] = byte(kind)
	binary.LittleEndian.PutUint32(dst[head+1:], uint32(len(dst)-head-valueHead))
	return dst
}

func cutValue(record []byte) (v decode.Value, rest []byte) {
	end := valueHead + int(binary.LittleEndian.Uint32(record[1:]))
	return decode.Value{Kind: decode.Kind(record[0]), Text: record[valueHead:end]}, record[end:]
}

// readable puts binary ids in hexadecimal.
func readable(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	return fmt.Appendf(nil, "0x%x", text)
}

// Project takes the values at the front of a row that Next laid out.
func (f *fileReader) Project(record []byte, out []decode.Value) drop.Reason {
	rest := record
	for i := range out {
		out[i], rest = cutValue(rest)
	}
	// A kind and the top of a length are ASCII, so if this is UTF-8, each text between those is.
	if !utf8.Valid(record[:len(record)-len(rest)]) {
		for i := range out {
			out[i].Text = readable(out[i].Text)
		}
	}
	return drop.None
}

// Whole returns the whole row if that was laid out, and else the projected values.
func (f *fileReader) Whole(record []byte) (decode.Node, drop.Reason) {
	row := decode.Node{Value: decode.Value{Kind: decode.Object}}
	for _, name := range f.names {
		var v decode.Value
		v, record = cutValue(record)
		if f.whole == nil {
			row.Children = append(row.Children, decode.Node{Name: name, Value: decode.Value{Kind: v.Kind, Text: readable(v.Text)}})
		}
	}
	if f.whole == nil {
		return row, drop.None
	}
	if record[0] == markFault {
		return decode.Node{}, drop.Reason(record[1])
	}
	row, _ = f.whole.cutNode(record)
	return row, drop.None
}
