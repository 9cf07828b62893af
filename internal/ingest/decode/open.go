package decode

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge means that an input passed Options.MaxBytes.
var ErrTooLarge = errors.New("the input is too large")

// Stream is one open input.
type Stream struct {
	Format    Format
	Delimiter string  // of a CSV file
	Decimal   Decimal // how its numbers are written
	Layout    Layout

	next      func(*Chunk) error
	newParser func() Parser
	close     func()
}

// Layout is what it takes to write a file like the one that was read.
type Layout struct {
	Header    []string // of a CSV file
	Array     bool     // the JSON is one array
	CRLF, BOM bool
}

// Next fills c with the next records, or returns [io.EOF]. Any other error
// means that the rest of the input cannot be trusted.
func (s *Stream) Next(c *Chunk) error { return s.next(c) }

// NewParser returns a parser for the stream's records.
func (s *Stream) NewParser() Parser { return s.newParser() }

// Close frees the decompressor. It does not close the reader.
func (s *Stream) Close() { s.close() }

const peekSize = 64 << 10

// unsupported is the advice for other kinds of file, by their first bytes.
var unsupported = map[string]string{
	"PK\x03\x04":       "this is a zip archive or a spreadsheet; unpack it, or save it as CSV",
	"\xd0\xcf\x11\xe0": "this is a spreadsheet; save it as CSV",
	"\xfd7zX":          "this is compressed with xz; unpack it, or use gzip or zstd",
	"BZh":              "this is compressed with bzip2; unpack it, or use gzip or zstd",
	"Obj\x01":          "this is an Avro file, and Avro is read only from Kafka; convert it to Parquet or JSON Lines",
}

// Open reads as far as the first record. The name, which may be empty, is only
// a hint at the format.
func Open(r io.Reader, name string, o Options) (*Stream, error) {
	in := bufio.NewReaderSize(r, peekSize)
	magic, _ := in.Peek(4) // a failed read comes back with the next one
	if o.Format == Parquet || string(magic) == "PAR1" {
		return openParquet(r, in, o)
	}
	for start, advice := range unsupported {
		if strings.HasPrefix(string(magic), start) {
			return nil, errors.New(advice)
		}
	}
	text, closeText, err := decompress(in, magic)
	if err != nil {
		return nil, err
	}
	s, err := openText(text, name, o)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = errors.New("this zstd needs a window of more than 128 MiB; unpack it, or compress it without --long")
	}
	if err != nil {
		closeText()
		return nil, err
	}
	s.close = closeText
	return s, nil
}

// IsParquet reports whether an input is Parquet, and returns the reader to go on with.
func IsParquet(r io.Reader) (io.Reader, bool) {
	magic := make([]byte, 4)
	if file, ok := r.(io.ReaderAt); ok {
		if _, err := file.ReadAt(magic, 0); err == nil {
			return r, string(magic) == "PAR1"
		}
	}
	in := bufio.NewReader(r)
	magic, _ = in.Peek(4) // a failed read comes back with the next one
	return in, string(magic) == "PAR1"
}

func decompress(in io.Reader, magic []byte) (io.Reader, func(), error) {
	switch {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		z, err := gzip.NewReader(in)
		return z, func() {}, err
	case string(magic) == "\x28\xb5\x2f\xfd", len(magic) == 4 && magic[0]&0xf0 == 0x50 && string(magic[1:]) == "\x2a\x4d\x18":
		z, err := zstd.NewReader(in, zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, nil, err
		}
		return z, z.Close, nil
	}
	return in, func() {}, nil
}

func openText(r io.Reader, name string, o Options) (*Stream, error) {
	if o.MaxBytes > 0 {
		r = &limited{r, o.MaxBytes}
	}
	if o.Text != nil {
		r = io.TeeReader(r, o.Text)
	}
	enc, err := Encoding(o.Encoding)
	if err != nil {
		return nil, err
	}
	in := bufio.NewReaderSize(r, peekSize)
	// Plain UTF-8 with no byte-order mark skips the transformer and its copying.
	first, _ := in.Peek(2)
	bom := slices.Contains([]string{"\xef\xbb", "\xff\xfe", "\xfe\xff"}, string(first))
	if enc != encoding.Nop || bom {
		in = bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(enc.NewDecoder())), peekSize)
	}
	head, err := in.Peek(peekSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.HasPrefix(head, []byte("PAR1\x15")) {
		return nil, errors.New("this is a Parquet file that was compressed again; unpack it")
	}

	sc, start := &scanner{r: in, line: 1, longest: MaxRecord}, bytes.TrimSpace(head)
	if empty := len(start) == 0 && len(head) < peekSize; empty || formatOf(o.Format, name, start) == JSON {
		sc.newline = jsonNewline(head)
		return openJSON(sc, start, o), nil
	}
	sc.newline, sc.longest = csvNewline(head), longestRow
	s, err := openCSV(sc, o)
	if err == nil {
		s.Layout.BOM = bom
	}
	return s, err
}

// Encoding looks up the name of a character encoding. UTF-8 passes through
// untouched, so that a bad byte is reported and not replaced.
func Encoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return encoding.Nop, nil
	}
	enc, err := htmlindex.Get(strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(name), "latin-", "latin"), "-sig"))
	if err != nil {
		return nil, fmt.Errorf("%q is not a known encoding; try utf-8, windows-1252, utf-16le, shift_jis or gb18030", name)
	}
	if enc == unicode.UTF8 {
		return encoding.Nop, nil
	}
	return enc, nil
}

func formatOf(configured Format, name string, head []byte) Format {
	if configured == CSV || configured == JSON {
		return configured
	}
	name = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".zst")
	switch filepath.Ext(name) {
	case ".csv", ".tsv":
		return CSV
	case ".json", ".jsonl", ".ndjson":
		return JSON
	}
	if bytes.HasPrefix(head, []byte("{")) || startsArray(head) {
		return JSON
	}
	return CSV
}

type limited struct {
	r    io.Reader
	left int64
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	if l.left -= int64(n); l.left < 0 {
		return 0, ErrTooLarge
	}
	return n, err
}
