package tracker

import (
	"cmp"
	"math"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// logRecord is one of OpenTelemetry's log records, from either encoding.
type logRecord struct {
	time, observed uint64 // in nanoseconds, or 0 if unknown
	// fields is the rest, under the names that the event has. Attributes are an object
	// whose keys keep their dots, which a path such as attributes.user.id matches.
	fields decode.Node
	fault  drop.Reason
}

// logOrigin is a resource or a scope. If it cannot be read, only its own records are dropped.
type logOrigin struct {
	fields decode.Node
	fault  drop.Reason
}

// event returns the record as an event. The protocol has no time of sending, so no clock is corrected.
func (l logRecord) event(r Request, resource, scope logOrigin) (decode.Node, drop.Reason) {
	event := l.fields
	happened := r.Received
	if nanoseconds := cmp.Or(l.time, l.observed); nanoseconds != 0 {
		happened = time.Unix(0, int64(min(nanoseconds, math.MaxInt64)))
	}
	set(&event, "timestamp", timeNode(happened))
	set(&event, "resource", resource.fields)
	set(&event, "scope", scope.fields)
	return event, cmp.Or(l.fault, resource.fault, scope.fault)
}
