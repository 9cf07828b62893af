package export

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"golang.org/x/text/encoding"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/anyfile"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/parquetfile"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/encode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
)

// ErrMixed means that inputs of different shapes were sent to one output.
var ErrMixed = errors.New("its format or columns differ from the file before; write each to its own with --output FOLDER, or use --format jsonl")

// Copier writes the masked records of files to one output, in their own format.
type Copier struct {
	Policy   *mask.Policy
	Audience ingest.Audience // its Encode is set for each file
	JSONL    bool            // whatever the input's format

	Read, Written int64
	Drops         drop.Tally
	Untimed       drop.Reason // why some time was redacted

	out       *bufio.Writer
	close     func() error // of the encoder under out, if there is one
	shape     *shape       // of the first file
	empty     bool         // no record has been written to out
	directive string       // the last #Fields in out
}

// shape is what files must share to be written as one.
type shape struct {
	format    decode.Format
	delimiter string
	decode.Layout
}

func (s shape) matches(other shape) bool {
	return s.format == other.format && s.delimiter == other.delimiter && slices.EqualFunc(s.Header, other.Header, decode.SameColumn)
}

// Begin starts an output.
func (c *Copier) Begin(w io.Writer) {
	c.out = bufio.NewWriter(w)
	c.close = nil
	c.shape = nil
	c.empty = true
	c.directive = ""
}

// End finishes the output.
func (c *Copier) End() error {
	if c.shape != nil && c.shape.Array {
		_, _ = c.out.WriteString("\n]\n") // Flush reports any failure
	}
	if err := c.out.Flush(); err != nil || c.close == nil {
		return err
	}
	return c.close()
}

func (c *Copier) router(encoder func([]byte, decode.Node) []byte) *ingest.Router {
	c.Audience.Encode = encoder
	return ingest.NewRouter(c.Policy, nil, time.Now).Copying(c.Audience)
}

// Copy adds a file to the output.
func (c *Copier) Copy(ctx context.Context, name string, r io.Reader) error {
	router := c.router(encode.JSON)
	options := router.FileOptions()
	r, isParquet := decode.IsParquet(r)
	if isParquet && !c.JSONL {
		return c.copyParquet(name, r, router, options)
	}
	stream, err := anyfile.Open(r, name, options)
	if err != nil {
		return err
	}
	defer stream.Close()
	return c.copyText(ctx, name, stream)
}

func (c *Copier) copyText(ctx context.Context, name string, stream *decode.Stream) error {
	if stream.Layout.Empty { // such as a log that was just rotated
		return nil
	}
	s := shape{stream.Format, stream.Delimiter, stream.Layout}
	encoder := encode.JSON
	if c.JSONL {
		s = shape{format: decode.JSON}
	}
	if c.JSONL && stream.Format == decode.CSV {
		encoder = namedCellsAsJSON
	}
	switch s.format {
	case decode.CSV:
		encoder = encode.CSV(s.delimiter)
	case decode.Combined:
		encoder = encode.Combined
	case decode.W3C:
		encoder = encode.W3C(s.delimiter)
	}
	if c.shape == nil {
		c.start(s, encoder)
	} else if !c.shape.matches(s) {
		return ErrMixed
	}
	return c.router(encoder).Pump(ctx, name, stream, []ingest.Stage{func(b *ingest.Batch) {
		c.count(b)
		for copied := range b.Copies[0].All() {
			record := copied.Record
			if s.format == decode.W3C {
				record = c.withoutSameDirective(record)
			}
			c.write(record)
		}
	}})
}

// namedCellsAsJSON leaves out a row's columns that have no name. They would share
// one key, and since no policy can list them, they hold nothing but redactions.
func namedCellsAsJSON(dst []byte, row decode.Node) []byte {
	row.Children = slices.DeleteFunc(row.Children, func(cell decode.Node) bool { return cell.Name == "" })
	return encode.JSON(dst, row)
}

// withoutSameDirective takes the #Fields off a request of a W3C log, unless they have changed.
func (c *Copier) withoutSameDirective(record []byte) []byte {
	directive, line, _ := bytes.Cut(record, []byte("\n"))
	if string(directive) == c.directive {
		return line
	}
	c.directive = string(directive)
	return record
}

// start writes what comes before the first record.
func (c *Copier) start(s shape, encoder func([]byte, decode.Node) []byte) {
	c.shape = &s
	switch {
	case s.Array:
		_ = c.out.WriteByte('[') // Flush reports any failure
	case s.BOM:
		_, _ = c.out.WriteRune('\ufeff')
	}
	// In the input's encoding, so that the same configuration reads it.
	if enc, _ := decode.Encoding(c.Policy.Dataset.Input.Encoding); enc != encoding.Nop && !s.BOM && !c.JSONL {
		raw := c.out
		encoded := encoding.ReplaceUnsupported(enc.NewEncoder()).Writer(raw)
		c.out = bufio.NewWriter(encoded)
		c.close = func() error {
			closeErr := encoded.(io.Closer).Close()
			return cmp.Or(closeErr, raw.Flush())
		}
	}
	if s.format == decode.W3C {
		_, _ = c.out.WriteString("#Version: 1.0\n")
	}
	if s.format != decode.CSV {
		return
	}
	// The header is masked as an empty row is, so that it loses the same columns.
	row := decode.Node{Value: decode.Value{Kind: decode.Object}}
	for _, name := range s.Header {
		row.Children = append(row.Children, decode.Node{Name: name})
	}
	c.Policy.View(c.Audience.Clearance, decode.CSV).Apply(&row, mask.NoTime)
	for i, column := range row.Children {
		row.Children[i].Text = []byte(column.Name)
	}
	c.write(encoder(nil, row))
	c.Written-- // the header is no record
}

func (c *Copier) write(record []byte) {
	before, after := "", "\n"
	switch {
	case c.shape.CRLF:
		after = "\r\n"
	case c.shape.Array && c.empty:
		before, after = "\n", ""
	case c.shape.Array:
		before, after = ",\n", ""
	}
	line := append(c.out.AvailableBuffer(), before...)
	line = append(line, record...)
	line = append(line, after...)
	_, _ = c.out.Write(line) // Flush reports any failure
	c.Written++
	c.empty = false
}

// count keeps the drops that cost a record. One with no person or time is still written.
func (c *Copier) count(b *ingest.Batch) {
	c.Read += b.Records
	c.Drops.Merge(&b.Drops)
	c.Drops.Remove(drop.NoPerson, drop.NoTime, drop.BadTime, drop.AmbiguousTime, drop.Future)
	for _, count := range b.Drops.Counts() {
		if count.Reason == drop.BadTime || count.Reason == drop.AmbiguousTime {
			c.Untimed = count.Reason
		}
	}
}

func (c *Copier) copyParquet(name string, r io.Reader, router *ingest.Router, options decode.Options) error {
	if c.shape != nil {
		return ErrMixed
	}
	c.shape = &shape{format: decode.Parquet}
	worker := router.NewWorker(nil, decode.Parquet, options.Decimal)
	batch := router.NewBatch()
	view := c.Policy.View(c.Audience.Clearance, decode.Parquet)
	defer c.count(batch)
	var at int64 // the time of the row under way, which is set before its columns are masked
	column := func(path string) parquetfile.ColumnRule {
		rule := view.Column(path)
		if rule.Drop || rule.Mask == nil || rule.Check { // a column in the clear keeps its type
			return parquetfile.ColumnRule{Drop: rule.Drop}
		}
		return parquetfile.ColumnRule{Change: func(v decode.Value) decode.Value { return rule.Mask(v, at) }}
	}
	options.Partitions = decode.PartitionsOf(name)
	fromFolders := options.Partitions.At(options.Paths, decode.Parquet)
	return parquetfile.Rewrite(c.out, r, options, column, func(row int64, values []decode.Value) (keep bool) {
		decode.Fill(values, fromFolders)
		at, keep = worker.Row(values, batch, drop.Place{Source: name, Line: row})
		if keep {
			c.Written++
		}
		return keep
	})
}
