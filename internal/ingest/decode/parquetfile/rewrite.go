package parquetfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// What a rewrite holds in memory, before compression.
const (
	rewriteGroup = 32 << 20
	rewriteRow   = 64 << 20
	valueSize    = 24 // of a parquet.Value, without its bytes
)

// ColumnRule says what becomes of one leaf. The zero rule copies it.
type ColumnRule struct {
	// Drop removes the leaf, and any group that this leaves empty. A map goes
	// with its key or its value.
	Drop bool
	// Change makes the leaf a string column. It is given each value that
	// [decode.Parser.Whole] would not read as Missing, whose Text lasts for that call. A
	// Missing result is written as null, or as "" where the leaf cannot be null.
	Change func(decode.Value) decode.Value
}

// Rewrite copies a Parquet file to w, a row at a time, with its columns
// in the same order and of the same shapes and types. Key-value metadata,
// statistics and bloom filters can hold values, so none is copied.
//
// It asks column once for each leaf, by a dotted path without list wrappers, in
// which a map has the parts key and value. It calls keep with each row's number,
// from 1, and its values at o.Paths. If keep returns true, the row's changes
// follow before the next call, and the values last until then.
//
// After an error, what was written is not a whole file.
func Rewrite(w io.Writer, r io.Reader, o decode.Options, column func(path string) ColumnRule, keep func(row int64, values []decode.Value) bool) error {
	f, err := newFileReader(r, r, o)
	if err != nil {
		return err
	}
	defer f.closeGroup()
	rw := &rewriter{from: f, values: make([]decode.Value, len(o.Paths))}
	if err := rw.readSchema(); err != nil {
		return err
	}
	root := newOutputNode(f.schema, column)
	if root == nil {
		return errors.New("every column would be dropped, and a Parquet file needs one; keep or mask a column")
	}
	if err := rw.start(w, root); err != nil {
		return err
	}
	// The caller's functions run outside catchDamage, so their panics stay their own.
	for {
		more, err := rw.read()
		if err != nil {
			return err
		}
		if !more {
			return rw.finish()
		}
		if keep(f.row, rw.values) {
			rw.change()
			if err := rw.write(); err != nil {
				return err
			}
		}
	}
}

type rewriter struct {
	from   *fileReader
	to     *parquet.Writer //nolint:staticcheck // its successor panics on the maps of older writers
	leaves []*outputLeaf   // by the input's column; nil where it is dropped

	paths, text []byte
	values      []decode.Value
	row         parquet.Row
	rowSize     int
	groupSize   int
}

type outputLeaf struct {
	*outputNode
	index  int
	values []parquet.Value // of the row under way
}

func (rw *rewriter) readSchema() (err error) {
	defer catchDamage(&err)
	rw.from.readWhole()
	return nil
}

func (rw *rewriter) start(w io.Writer, root *outputNode) (err error) {
	defer catchDamage(&err)
	rw.leaves = make([]*outputLeaf, len(rw.from.whole.columns))
	// Version 1 pages and plain encoding are what every reader knows.
	options := []parquet.WriterOption{parquet.NewSchema(root.Name(), root), parquet.DataPageVersion(1), parquet.Compression(&parquet.Zstd)}
	for i, leaf := range root.appendLeaves(nil) {
		rw.leaves[leaf.Index()] = &outputLeaf{outputNode: leaf, index: i}
		if leaf.half {
			// The library would order them as bytes, and a reader that trusted those bounds would skip rows.
			options = append(options, parquet.SkipPageBounds(leaf.Path()...), parquet.SkipPageStatistics(leaf.Path()...))
		}
	}
	rw.to = parquet.NewWriter(w, options...)
	return nil
}

func (rw *rewriter) read() (more bool, err error) {
	defer catchDamage(&err)
	f := rw.from
	if !f.openGroup() {
		return false, nil
	}
	rw.paths, err = f.appendPaths(rw.paths[:0])
	if err != nil {
		return false, err
	}
	f.Project(rw.paths, rw.values)
	for _, leaf := range rw.leaves {
		if leaf != nil {
			leaf.values = leaf.values[:0]
		}
	}
	rw.rowSize = 0
	err = f.walk(rw)
	if rw.rowSize > rewriteRow {
		err = fmt.Errorf("row %d is over %d MiB, too large to rewrite; drop its largest column", f.row+1, rewriteRow>>20)
	}
	f.endRow()
	return true, err
}

func (*rewriter) mark(*rowField, byte) {}

func (rw *rewriter) padding() error { return spend(&rw.from.room, 1) }

func (rw *rewriter) value(c *columnReader, v parquet.Value, _ bool) error {
	size := 0
	if kind := v.Kind(); kind == parquet.ByteArray || kind == parquet.FixedLenByteArray {
		size = len(v.ByteArray())
	}
	if leaf := rw.leaves[c.index]; leaf != nil {
		rw.rowSize += valueSize + size
		if rw.rowSize > rewriteRow {
			return decode.ErrTooLarge
		}
		leaf.values = append(leaf.values, v.Clone())
	}
	return spend(&rw.from.room, valueHead+size)
}

// change makes the row to write. Dropping a leaf moves no other leaf's levels.
func (rw *rewriter) change() {
	rw.row = rw.row[:0]
	for i, leaf := range rw.leaves {
		if leaf == nil {
			continue
		}
		for _, v := range leaf.values {
			repetition := v.RepetitionLevel()
			definition := v.DefinitionLevel()
			if leaf.change != nil && definition == leaf.MaxDefinitionLevel() {
				result := rw.changed(rw.from.whole.columns[i], v, leaf.change)
				v = parquet.ByteArrayValue(result.Text)
				if result.Kind == decode.Missing && leaf.Optional() {
					v = parquet.NullValue()
					definition--
				}
				rw.rowSize += len(result.Text)
			}
			rw.row = append(rw.row, v.Level(repetition, definition, leaf.index))
		}
	}
}

func (rw *rewriter) changed(c *columnReader, v parquet.Value, change func(decode.Value) decode.Value) decode.Value {
	rw.text = c.appendValue(rw.text[:0], &v)
	value, _ := cutValue(rw.text)
	if value.Kind != decode.Missing { // as NaN is
		value = change(decode.Value{Kind: value.Kind, Text: readable(value.Text)})
	}
	if value.Kind == decode.Missing {
		return decode.Value{}
	}
	return decode.Value{Kind: decode.Text, Text: append([]byte{}, readable(value.Text)...)} // change may use its memory again
}

func (rw *rewriter) write() (err error) {
	defer catchDamage(&err)
	if _, err := rw.to.WriteRows([]parquet.Row{rw.row}); err != nil {
		return err
	}
	rw.groupSize += rw.rowSize
	if rw.groupSize < rewriteGroup {
		return nil
	}
	rw.groupSize = 0
	return rw.to.Flush()
}

func (rw *rewriter) finish() (err error) {
	defer catchDamage(&err)
	return rw.to.Close()
}
