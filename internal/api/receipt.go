package api

import (
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
)

// Receipt is the reply to a request of events. It follows from the request
// and the clock: it never tells what bounding or a filter left out, since that
// would depend on other events.
type Receipt struct {
	Received int64     `json:"received"`
	Accepted int64     `json:"accepted" doc:"Events with a person and a time, now on disk"`
	Dropped  []Dropped `json:"dropped,omitempty"`
	TooOld   int64     `json:"too_old_to_archive,omitempty" doc:"Of those accepted, the ones that the archive no longer takes"`

	Late       int64      `json:"late,omitempty" doc:"Of those accepted, the ones whose window in some metric had closed"`
	LateBefore *time.Time `json:"late_before,omitempty" doc:"The late events are exactly those that are dated before this"`
}

// Dropped is the events of a request that were unusable for one reason.
type Dropped struct {
	Reason string  `json:"reason"`
	Why    string  `json:"why"`
	Events int64   `json:"events"`
	Lines  []int64 `json:"lines" doc:"The first few"`
}

// receiptFor sums up a batch, or refuses one that holds nothing like an event.
func receiptFor(b *ingest.Batch) (*Receipt, error) {
	receipt := &Receipt{Received: b.Records, Accepted: int64(len(b.Events))}
	var unreadable int64
	for _, c := range b.Drops.Counts() {
		if c.Metric != "" {
			continue
		}
		dropped := Dropped{Reason: c.Reason.Code(), Why: c.Reason.String(), Events: c.Events}
		for _, place := range c.First {
			dropped.Lines = append(dropped.Lines, place.Line)
		}
		if receipt.Dropped = append(receipt.Dropped, dropped); c.Reason.Unreadable() {
			unreadable += c.Events
		}
	}
	if b.Records == 0 || unreadable < b.Records {
		return receipt, nil
	}
	first, status := receipt.Dropped[0], http.StatusBadRequest
	if first.Reason == drop.TooLarge.Code() {
		status = http.StatusRequestEntityTooLarge
	}
	return nil, huma.NewError(status, fmt.Sprintf("no event could be read; line %d is %s. Send JSON Lines, a JSON array or CSV", first.Lines[0], first.Why))
}
