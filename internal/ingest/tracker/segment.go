package tracker

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// Batch is the call of Segment's that holds many events. Each of the others is a type of event.
const Batch = "batch"

var segmentCalls = []string{Batch, "track", "page", "screen", "identify", "group", "alias"}

// SegmentCall returns the call that the last part of a path stands for. The
// browser's SDK writes only its first letter, and some older ones call a batch import.
func SegmentCall(path string) (call string, known bool) {
	if path == "import" {
		return Batch, true
	}
	for _, call := range segmentCalls {
		if path == call || path == call[:1] {
			return call, true
		}
	}
	return "", false
}

// SegmentKey returns the write key that a body holds, or "".
func SegmentKey(body []byte) string {
	envelope, _ := cutObject(body, "writeKey") // the body's faults are for Segment to report
	return unquote(envelope["writeKey"])
}

// Segment reads a call of Segment's or RudderStack's. An event keeps its fields,
// apart from the write key, and its timestamp is corrected.
func Segment(r Request, call string) (*Events, error) {
	envelope, err := cutObject(r.Body, "batch", "context", "sentAt")
	if err != nil {
		return nil, err
	}
	events := &Events{maxBytes: r.MaxBytes}
	if call != Batch {
		return events, events.add(segmentEnvelope{Request: r, call: call}.event(r.Body))
	}
	if envelope["batch"] == nil {
		return nil, errors.New(`the body has no batch; send {"batch": [...]}, or send one event to track`)
	}

	shared := segmentEnvelope{Request: r, sentAt: textNode(unquote(envelope["sentAt"]))}
	if text := envelope["context"]; text != nil {
		var fault drop.Reason
		shared.context, fault = parse(text)
		if fault != drop.None {
			return nil, fmt.Errorf("the batch's context is %v", fault)
		}
	}
	return events, eachElement(envelope["batch"], func(text []byte) error { return events.add(shared.event(text)) })
}

// segmentEnvelope is what a request says of all its events.
type segmentEnvelope struct {
	Request
	call    string // empty in a batch, whose events give their own types
	sentAt  decode.Node
	context decode.Node
}

func (e segmentEnvelope) event(text []byte) (decode.Node, drop.Reason) {
	event, fault := parse(bytes.TrimPrefix(text, byteOrderMark))
	if fault != drop.None {
		return event, fault
	}
	set(&event, "writeKey", decode.Node{}) // or an export could copy it
	if e.call != "" {
		set(&event, "type", textNode(e.call))
	}
	if e.context.Kind == decode.Object {
		context := newObject()
		if own := member(event, "context"); own.Kind == decode.Object {
			context = own
		}
		context.Children = decode.LastOfEachName(slices.Concat(e.context.Children, context.Children))
		set(&event, "context", context)
	}
	e.date(&event)
	return event, drop.None
}

// date sets an event's timestamp.
//
// Segment's SDKs put the device's time in timestamp. RudderStack's put it in
// originalTimestamp, and a timestamp beside that is the caller's own word, as it
// is in an event that has been through either service. That one is left alone.
func (e segmentEnvelope) date(event *decode.Node) {
	set(event, "receivedAt", timeNode(e.Received))
	stated := member(*event, "timestamp")
	device := member(*event, "originalTimestamp")
	switch {
	case len(stated.Text) > 0 && len(device.Text) > 0:
		return
	case len(device.Text) == 0:
		device = stated
	}
	if len(device.Text) == 0 && !device.IsNested() {
		set(event, "timestamp", timeNode(e.Received))
		return
	}
	set(event, "originalTimestamp", device)

	// The envelope is written as it leaves, whereas an event may have waited in a queue.
	sent := cmp.Or(isoTime(e.sentAt), isoTime(member(*event, "sentAt")))
	happened := isoTime(device)
	if sent.IsZero() || happened.IsZero() {
		set(event, "timestamp", device) // for the dataset to read, or to drop as it would any bad time
		return
	}
	if !e.mayBeRetry(*event, sent) {
		happened = e.corrected(happened, sent)
	}
	set(event, "timestamp", timeNode(happened))
}

// longestRetry covers three waits for the longest Retry-After that a secret key is given, with their jitter.
const longestRetry = 2 * time.Minute

// mayBeRetry reports whether a server's request is behind the clock by no more than retries explain.
//
// RudderStack's SDK for Node sends the same bytes again, first sentAt included, and
// no header says so. A server has far more often waited than had a slow clock.
func (e segmentEnvelope) mayBeRetry(event decode.Node, sent time.Time) bool {
	behind := e.Received.Sub(sent)
	return string(member(event, "channel").Text) == "server" && behind > 0 && behind <= longestRetry
}

// isoTime reads ISO 8601 with an offset, and gives the zero time for anything else.
// Some SDKs write an unset time as just that.
func isoTime(value decode.Node) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, string(value.Text)); err == nil {
			return t.UTC()
		}
	}
	return time.Time{}
}
