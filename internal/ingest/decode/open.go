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
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge means that an input passed Options.MaxBytes.
var ErrTooLarge = errors.New("the input is too large")

// peekSize is how much of an input's start settles its format and its line ending.
const peekSize = 64 << 10

// unsupported is the advice for other kinds of file, by their first bytes.
var unsupported = map[string]string{
	"PK\x03\x04":       "this is a zip archive or a spreadsheet; unpack it, or save it as CSV",
	"\xd0\xcf\x11\xe0": "this is a spreadsheet; save it as CSV",
	"\xfd7zX":          "this is compressed with xz; unpack it, or use gzip or zstd",
	"BZh":              "this is compressed with bzip2; unpack it, or use gzip or zstd",
	"Obj\x01":          "this is an Avro file, and Avro is read only from Kafka; convert it to Parquet or JSON Lines",
}

// readers has buffers of peekSize. A request of one event would otherwise spend most of its time on making them.
var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, peekSize) }}

// buffers is the readers that one input has borrowed.
type buffers []*bufio.Reader

func (b *buffers) over(r io.Reader) *bufio.Reader {
	in := readers.Get().(*bufio.Reader)
	in.Reset(r)
	*b = append(*b, in)
	return in
}

func (b *buffers) giveBack() {
	for _, in := range *b {
		in.Reset(nil)
		readers.Put(in)
	}
	*b = nil
}

// Open reads CSV, JSON or a log, perhaps compressed, as far as the first record.
// The name, which may be empty, is only a hint at the format.
func Open(r io.Reader, name string, o Options) (*Stream, error) {
	var borrowed buffers
	in := borrowed.over(r)
	magic, _ := in.Peek(4) // a failed read comes back with the next one
	if o.Format == Parquet || string(magic) == ParquetMagic {
		return nil, errors.New("this is Parquet, which only files may be; send JSON Lines, a JSON array or CSV")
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
	s, err := openText(text, name, o, &borrowed)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = errors.New("this zstd needs a window of more than 128 MiB; unpack it, or compress it without --long")
	}
	if err != nil {
		closeText()
		return nil, err
	}
	s.close = func() {
		closeText() // first, since a decompressor may be reading ahead
		borrowed.giveBack()
	}
	return s, nil
}

// ParquetMagic is how a Parquet file starts.
const ParquetMagic = "PAR1"

// IsParquet reports whether an input is Parquet, and returns the reader to go on with.
func IsParquet(r io.Reader) (io.Reader, bool) {
	magic := make([]byte, 4)
	if file, ok := r.(io.ReaderAt); ok {
		if _, err := file.ReadAt(magic, 0); err == nil {
			return r, string(magic) == ParquetMagic
		}
	}
	in := bufio.NewReader(r)
	magic, _ = in.Peek(4) // a failed read comes back with the next one
	return in, string(magic) == ParquetMagic
}

func decompress(in io.Reader, magic []byte) (io.Reader, func(), error) {
	isGzip := bytes.HasPrefix(magic, []byte{0x1f, 0x8b})
	isZstd := string(magic) == "\x28\xb5\x2f\xfd"
	isSkippableZstdFrame := len(magic) == 4 && magic[0]&0xf0 == 0x50 && string(magic[1:]) == "\x2a\x4d\x18"
	switch {
	case isGzip:
		z, err := gzip.NewReader(in)
		return z, func() {}, err
	case isZstd || isSkippableZstdFrame:
		z, err := zstd.NewReader(in, zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, nil, err
		}
		return z, z.Close, nil
	}
	return in, func() {}, nil
}

func openText(r io.Reader, name string, o Options, borrowed *buffers) (*Stream, error) {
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
	in := borrowed.over(r)
	// Plain UTF-8 with no byte-order mark skips the transformer and its copying.
	first, _ := in.Peek(2)
	bom := slices.Contains([]string{"\xef\xbb", "\xff\xfe", "\xfe\xff"}, string(first))
	if enc != encoding.Nop || bom {
		in = borrowed.over(transform.NewReader(in, unicode.BOMOverride(enc.NewDecoder())))
	}
	head, err := in.Peek(peekSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.HasPrefix(head, []byte("PAR1\x15")) {
		return nil, errors.New("this is a Parquet file that was compressed again; unpack it")
	}

	sc := &scanner{r: in, line: 1, longest: MaxRecord}
	start := bytes.TrimSpace(head)
	empty := len(start) == 0 && len(head) < peekSize
	sc.newline = '\n' // in a log, a visitor might supply any other
	switch format := formatOf(o.Format, name, start); {
	case empty || format == JSON:
		sc.newline = jsonNewline(head)
		s := openJSON(sc, start, o)
		s.Layout.Empty = empty
		return s, nil
	case format.IsLog() && bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(start, '\r') >= 0:
		// To cut at those would let a visitor write lines, wherever a server leaves one unescaped.
		return nil, errors.New(`this log's lines end in a carriage return alone; change those to line feeds, as with tr '\r' '\n'`)
	case format == Combined:
		return openCombined(sc, o)
	case format == W3C:
		return openW3C(sc, start, o), nil
	}
	sc.newline = csvNewline(head)
	sc.longest = longestRow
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
	// Python's latin-1 and utf-8-sig are not among the standard's labels.
	label := strings.ToLower(name)
	label = strings.ReplaceAll(label, "latin-", "latin")
	label = strings.TrimSuffix(label, "-sig")
	enc, err := htmlindex.Get(label)
	if err != nil {
		return nil, fmt.Errorf("%q is not a known encoding; try utf-8, windows-1252, utf-16le, shift_jis or gb18030", name)
	}
	if enc == unicode.UTF8 {
		return encoding.Nop, nil
	}
	return enc, nil
}

func formatOf(configured Format, name string, head []byte) Format {
	if configured == CSV || configured == JSON || configured.IsLog() {
		return configured
	}
	name = strings.ToLower(name)
	name = strings.TrimSuffix(name, ".gz")
	name = strings.TrimSuffix(name, ".zst")
	switch filepath.Ext(name) {
	case ".csv", ".tsv":
		return CSV
	case ".json", ".jsonl", ".ndjson":
		return JSON
	}
	switch {
	case bytes.HasPrefix(head, []byte("{")) || startsArray(head):
		return JSON
	case startsW3C(head):
		return W3C
	case startsCombined(head):
		return Combined
	}
	return CSV
}

// limited fails past its limit, where [io.LimitReader] would pass for the end of input.
type limited struct {
	r    io.Reader
	left int64
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	l.left -= int64(n)
	if l.left < 0 {
		return 0, ErrTooLarge
	}
	return n, err
}
