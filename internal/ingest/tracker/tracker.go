// Package tracker turns the requests of analytics SDKs into events, each a JSON
// object: Segment's and RudderStack's, OpenTelemetry's logs, and Snowplow's.
//
// An event follows from its own bytes, its request's envelope and the time at
// which the request came. A batch may mix people, so one that cannot be read is
// dropped alone. That is why no library parses a whole request here: Protobuf's
// refuses it for one string that is not UTF-8, and JSON's for one NaN or one deep
// value. A request is only cut into its events, and each is then parsed by itself.
package tracker

import (
	"io"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/encode"
)

// Request is what an SDK sent.
type Request struct {
	Body     []byte // unpacked
	Received time.Time
	// MaxBytes bounds [Events.Size], past which the error is [decode.ErrTooLarge].
	// Each event gets a copy of the envelope, so the body's size is no bound.
	MaxBytes int64
}

// Events is the events of one request, in order, the unreadable ones included. Beside
// an error there may be those that came before it, which only say how much work was done.
type Events struct {
	records  []decode.Record
	size     int64
	maxBytes int64
}

// recordOverhead is what an event takes besides its text, so that empty ones count too.
const recordOverhead = 64

// Len returns the number of events.
func (e *Events) Len() int { return len(e.records) }

// Size returns about how many bytes the events take.
func (e *Events) Size() int64 { return e.size }

// add appends an event, or else the reason that it could not be read.
func (e *Events) add(event decode.Node, fault drop.Reason) error {
	record := decode.Record{Line: int64(len(e.records) + 1), Fault: fault}
	if fault == drop.None {
		record.Data = encode.JSON(nil, event)
	}
	e.records = append(e.records, record)
	e.size += int64(len(record.Data)) + recordOverhead
	if e.size > e.maxBytes {
		return decode.ErrTooLarge
	}
	return nil
}

// Open returns the events as a stream, in which an event's line is its place in the request.
func (e *Events) Open(o decode.Options) (*decode.Stream, error) {
	return decode.NewStream(decode.JSON, o.Decimal, &reader{left: e.records, paths: o.Paths}), nil
}

// reader gives all of the events as one chunk.
type reader struct {
	left  []decode.Record
	paths []string
}

func (r *reader) Next(c *decode.Chunk) error {
	if len(r.left) == 0 {
		return io.EOF
	}
	c.Records = append(c.Records[:0], r.left...)
	r.left = nil
	return nil
}

func (r *reader) NewParser() decode.Parser { return decode.NewJSONParser(r.paths) }

func (*reader) CanProject(string) bool { return true }

func (*reader) Close() {}

// transit is the most that a request is taken to spend on its way. A clock that
// seems to be out by less is right. To correct it would only add the network's
// jitter, and could move an event that a server dated at midnight to the day before.
const transit = 5 * time.Second

// corrected returns when something happened, given what a device's clock said then and on sending.
func (r Request) corrected(happened, sent time.Time) time.Time {
	if r.Received.Sub(sent).Abs() <= transit {
		return happened
	}
	return r.Received.Add(happened.Sub(sent))
}
