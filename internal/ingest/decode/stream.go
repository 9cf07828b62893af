package decode

// Stream is one open input. One goroutine reads its chunks, in order.
type Stream struct {
	Format    Format
	Delimiter string  // of a CSV file
	Decimal   Decimal // how its numbers are written
	Wrapper   string  // as it was set or guessed
	Layout    Layout

	next       func(*Chunk) error
	newParser  func() Parser
	canProject func(path string) bool // nil if every path will do
	close      func()
}

// Layout is what it takes to write a file like the one that was read.
type Layout struct {
	Header    []string // of a CSV file
	Array     bool     // the JSON is one array
	Empty     bool     // the file has no text, and so no format of its own
	CRLF, BOM bool
}

// FormatReader is what another package supplies to make a [Stream] of its format.
// Each method is as the stream's.
type FormatReader interface {
	Next(c *Chunk) error
	NewParser() Parser
	CanProject(path string) bool
	Close()
}

// NewStream returns the stream of a format that another package reads.
func NewStream(format Format, decimal Decimal, r FormatReader) *Stream {
	return &Stream{Format: format, Decimal: decimal, next: r.Next, newParser: r.NewParser, canProject: r.CanProject, close: r.Close}
}

// Next fills c with the next records, or returns [io.EOF]. Any other error
// means that the rest of the input cannot be trusted.
func (s *Stream) Next(c *Chunk) error { return s.next(c) }

// NewParser returns a parser for the stream's records.
func (s *Stream) NewParser() Parser { return s.newParser() }

// CanProject reports whether a path to a value, found in a whole record, would do
// for Options.Paths. One that leads into a Parquet map would not.
func (s *Stream) CanProject(path string) bool { return s.canProject == nil || s.canProject(path) }

// Close frees the decompressor and the buffers, after which nothing more may be read. It does not close the reader.
func (s *Stream) Close() { s.close() }
