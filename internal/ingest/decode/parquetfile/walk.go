package parquetfile

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// Parquet stores each leaf apart. A value's definition level tells how much of
// the way down to it is there, and its repetition level tells which list it
// goes on with. One walk puts rows together for both reading and rewriting, and
// checks that the columns agree.

// rowVisitor is told of one row, in the order in which JSON would have it.
type rowVisitor interface {
	mark(f *rowField, mark byte)
	// value is also given the values that stand in for a null or empty field
	// above them. Like padding, it may return ErrTooLarge to end the walk.
	value(c *columnReader, v parquet.Value, present bool) error
	padding() error
}

// The marks follow the kinds, since either can start a field in a record.
const (
	markNull  = byte(decode.Array) + 1 + iota
	markStart // of a struct, a list or a map
	markEnd   // of a list or a map
	markFault // in place of a row, before its drop.Reason
)

var errLevels = errors.New("its columns disagree about the shape of the row")

// walk reads the next row of every column.
func (f *fileReader) walk(to rowVisitor) error {
	err := f.whole.walk(to, 0)
	if err == nil && f.left == 1 {
		err = f.whole.wantEnd()
	}
	if err != nil && !errors.Is(err, decode.ErrTooLarge) {
		return f.damaged(err)
	}
	return err
}

// wantEnd fails if any column has values left after its row group's last row.
func (f *rowField) wantEnd() error {
	for _, c := range f.columns {
		more, err := c.more()
		if more {
			return errLevels
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// walk reads one field, whose first value in each column has the given repetition level.
func (f *rowField) walk(to rowVisitor, repetition int) error {
	level := 0
	if len(f.columns) > 0 { // a file may have none
		if err := f.columns[0].fill(); err != nil {
			return err
		}
		level = f.columns[0].values[0].DefinitionLevel()
	}
	switch {
	case f.optional && level < f.defined:
		to.mark(f, markNull)
		return f.take(to, repetition, f.defined-1, false)
	case f.shape == leafShape:
		return f.take(to, repetition, f.defined, true)
	}
	to.mark(f, markStart)
	if f.shape == structShape {
		return f.walkChildren(to, repetition)
	}
	defer to.mark(f, markEnd)
	if level <= f.defined {
		return f.take(to, repetition, f.defined, false)
	}
	return f.walkEntries(to, repetition)
}

func (f *rowField) walkChildren(to rowVisitor, repetition int) error {
	for _, child := range f.children {
		if err := child.walk(to, repetition); err != nil {
			return err
		}
	}
	return nil
}

// walkEntries reads the entries of a list or a map that has at least one.
func (f *rowField) walkEntries(to rowVisitor, repetition int) error {
	first := f.columns[0]
	for {
		if err := f.walkChildren(to, repetition); err != nil {
			return err
		}
		// Every entry but the first repeats at this field's own level.
		repetition = f.within + 1
		more, err := first.more()
		if !more || first.values[0].RepetitionLevel() != repetition {
			return err
		}
	}
}

// take reads one value of each column, which must have the given levels.
func (f *rowField) take(to rowVisitor, repetition, definition int, present bool) error {
	for _, c := range f.columns {
		if err := c.fill(); err != nil {
			return err
		}
		v := c.values[0]
		c.values = c.values[1:]
		if v.RepetitionLevel() != repetition || v.DefinitionLevel() != definition {
			return errLevels
		}
		err := to.value(c, v, present)
		if err == nil && !present {
			err = f.skipPadding(to, c, definition)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skipPadding is for DuckDB, which writes a null array of fixed size as that many nulls.
func (f *rowField) skipPadding(to rowVisitor, c *columnReader, definition int) error {
	for {
		more, err := c.more()
		if !more || c.values[0].RepetitionLevel() <= f.within || c.values[0].DefinitionLevel() != definition {
			return err
		}
		c.values = c.values[1:]
		if err := to.padding(); err != nil {
			return err
		}
	}
}

// more reports whether the row group has another value of c.
func (c *columnReader) more() (bool, error) {
	err := c.fill()
	if err == io.EOF { //nolint:errorlint // a wrapped one is a page cut short
		return false, nil
	}
	return err == nil, err
}
