// Package decode turns bytes into records: CSV, JSON, access logs and Avro, and the
// numbers and times inside them. Package parquetfile does the same for Parquet, and
// package anyfile opens a file that may be of either sort.
//
// A [Stream] cuts its input into records, in order, and any number of parsers
// then read them at once. How a record is read depends on the record, the
// file's header and the [Options], and never on another record. So a bad record is
// dropped alone, and where that cannot be made sure of, the whole read fails.
package decode

import (
	"io"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// Limits on one record.
const (
	MaxRecord = 1 << 20
	MaxDepth  = 64
)

// Kind is the shape of a value.
type Kind uint8

// The kinds. In CSV every value is Text or Missing.
const (
	Missing Kind = iota // absent, null or an empty cell
	Text
	Number // in JSON's syntax, and never rounded
	Bool
	Object
	Array
	// InArray stands for the value of a path that leads into an array. There may
	// be any number of those, so it must not pass for Missing.
	InArray
)

// Value is one field of a record. Text may point into the record's bytes.
type Value struct {
	Kind Kind
	Text []byte
}

// IsNested reports whether v is an object, an array or inside an array, and so has no text.
func (v Value) IsNested() bool { return v.Kind >= Object }

// Node is a whole record, or a part of one.
type Node struct {
	Name    string
	Aliases []string // earlier names, from an Avro schema
	Value
	Children []Node // of an Object or an Array
}

// Child returns an object's member with a name, which is Missing if there is none.
func (n Node) Child(name string) Node {
	for i := range n.Children {
		if n.Children[i].Name == name {
			return n.Children[i]
		}
	}
	return Node{}
}

// LastOfEachName settles an object's repeated keys, in place: the last one wins.
func LastOfEachName(nodes []Node) []Node {
	left := make(map[string]int, len(nodes))
	for _, n := range nodes {
		left[n.Name]++
	}
	return slices.DeleteFunc(nodes, func(n Node) bool {
		left[n.Name]--
		return left[n.Name] > 0
	})
}

// Parser reads the records of one stream. It is not safe for concurrent use.
type Parser interface {
	// Project fills out with the values at Options.Paths.
	Project(record []byte, out []Value) drop.Reason
	// Whole returns all of a record. It accepts the records that Project does.
	Whole(record []byte) (Node, drop.Reason)
}

// Record is one event, not yet parsed.
type Record struct {
	Data  []byte
	Line  int64
	Fault drop.Reason // set if it is already known to be unusable
}

// Chunk is a run of records, and the memory that they point into.
type Chunk struct {
	Records []Record
	Buf     []byte // for the stream alone, which writes over it each time that it fills the chunk
}

// Add appends a record. It sets the fields in place: a literal would be built on the
// stack and copied, which stalls the processor for longer than it takes to cut a line.
func (c *Chunk) Add(data []byte, line int64, fault drop.Reason) {
	c.Records = append(c.Records, Record{})
	r := &c.Records[len(c.Records)-1]
	r.Data = data
	r.Line = line
	r.Fault = fault
}

// ChunkSize lets a chunk and its batch stay in a core's cache, and leaves room there for the busiest people and cells.
const ChunkSize = 128 << 10

// Format names a kind of input.
type Format string

// The formats. JSON covers both JSON Lines and arrays.
const (
	Detect  Format = ""
	CSV     Format = "csv"
	JSON    Format = "json"
	Parquet Format = "parquet"

	Combined Format = "combined" // the access logs of nginx and Apache
	W3C      Format = "w3c"      // those of CloudFront and IIS
)

// IsLog reports whether a format is that of a web server's access log.
func (f Format) IsLog() bool { return f == Combined || f == W3C }

// HasColumns reports whether a format's fields are named once for all its records.
// Such names match whatever their case and stray spaces.
func (f Format) HasColumns() bool { return f == CSV || f == Parquet || f.IsLog() }

// Whitespace is the delimiter of columns aligned with spaces.
const Whitespace = "whitespace"

// Options says how to read an input, and what to take from each record.
type Options struct {
	Format    Format
	Encoding  string // a name from the WHATWG Encoding Standard; "" is UTF-8
	Delimiter string // one character or Whitespace; "" takes it from the header
	Decimal   Decimal
	Multiline *bool // whether a quoted cell of CSV may hold line breaks; nil leaves that to each row
	MaxBytes  int64 // after decompression; 0 is no limit

	// Wrapper is the path of an array whose elements are the events of a JSON object that has it.
	Wrapper string
	// GuessWrapper, for a first look at a file, finds Wrapper from the start of the JSON.
	GuessWrapper func(head []byte) string
	// Partitions are fields that a header need not have. [Stream.AddPartitions] gives them to the records.
	Partitions Partitions

	Paths    []string // columns, or dotted paths
	Required int      // how many of Paths, from the first, a header must have
	Whole    bool     // Parser.Whole must give every field, and not only Paths; implied if there are none

	// If TimeParts is not 0, Paths start with the person and then that many parts
	// of the time. By those a line of CSV is told from a later header, and from the text of a cell.
	TimeParts  int
	TimeFormat string

	// Text, if set, gets a copy of all that is read of CSV or JSON, once unpacked.
	Text io.Writer
}
