package api

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// Receipt is the reply to a request of events. It follows from the request
// and the clock: it never tells what bounding or a filter left out, since that
// would depend on other events.
type Receipt struct {
	Received int64     `json:"received"`
	Accepted int64     `json:"accepted" doc:"Events with a person and a time, now on disk"`
	Dropped  []Dropped `json:"dropped,omitempty"`
	TooOld   int64     `json:"too_old_to_archive,omitempty" doc:"Of those accepted, the ones that the archive no longer takes"`
	InArrays []Dropped `json:"in_arrays,omitempty" doc:"Of those accepted, the ones in which a listed field leads into an array. A metric that reads the field drops them"`

	Late       int64      `json:"late,omitempty" doc:"Of those accepted, the ones whose window in some metric had closed"`
	LateBefore *time.Time `json:"late_before,omitempty" doc:"The late events are exactly those that are dated before this"`
}

// Dropped is the events of a request that were unusable for one reason.
type Dropped struct {
	Reason string  `json:"reason"`
	Field  string  `json:"field,omitempty" doc:"The field at fault, if there is one"`
	Why    string  `json:"why"`
	Events int64   `json:"events"`
	Lines  []int64 `json:"lines" doc:"The first few"`
}

// receiptFor sums up a batch, or refuses one in which no record is usable. A
// sender takes any 200 for success, and would lose its events unawares.
func receiptFor(b *ingest.Batch) (*Receipt, error) {
	drops := sendersDrops(b)
	if b.Records > 0 && len(b.Events) == 0 {
		return nil, unusable(drops)
	}
	return &Receipt{
		Received: b.Records,
		Accepted: b.Usable(),
		Dropped:  describeDrops(drops),
		InArrays: describeDrops(b.InArrays.Counts()),
	}, nil
}

// sendersDrops leaves out what one metric or export has dropped, which would tell the sender of it.
func sendersDrops(b *ingest.Batch) []*drop.Count {
	return slices.DeleteFunc(b.Drops.Counts(), func(c *drop.Count) bool { return c.Metric != "" })
}

func describeDrops(counts []*drop.Count) []Dropped {
	var all []Dropped
	for _, c := range counts {
		dropped := Dropped{Reason: c.Reason.Code(), Field: c.Field, Why: c.Reason.String(), Events: c.Events}
		for _, place := range c.First {
			dropped.Lines = append(dropped.Lines, place.Line)
		}
		all = append(all, dropped)
	}
	return all
}

// unusable is the refusal of a request whose records were all dropped.
func unusable(drops []*drop.Count) error {
	first := drops[0]
	someWereRead := slices.ContainsFunc(drops, func(c *drop.Count) bool { return !c.Reason.Unreadable() })
	if !someWereRead {
		status := http.StatusBadRequest
		if first.Reason == drop.TooLarge {
			status = http.StatusRequestEntityTooLarge
		}
		return huma.NewError(status, fmt.Sprintf("no event could be read; line %d is %v. Send JSON Lines, a JSON array or CSV", first.First[0].Line, first.Reason))
	}

	var causes []string
	for _, c := range drops {
		place := fmt.Sprintf("line %d", c.First[0].Line)
		if c.Field != "" {
			place += fmt.Sprintf(", field %q", c.Field)
		}
		causes = append(causes, fmt.Sprintf("%s (%s): %v.", c.Reason.Code(), place, c.Reason))
	}
	message := "no event is usable, so nothing was taken. " + strings.Join(causes, " ")
	if slices.ContainsFunc(drops, lacksPersonOrTime) {
		message += " Each event needs the dataset's person and time fields. If the events are wrapped in an envelope, " +
			"such as Segment's batch or OTLP's resourceLogs, send it to the dataset's route for that tracker: segment/v1/batch or otlp/v1/logs. " +
			"For any other envelope, name its array in the dataset's input.wrapper"
	}
	return huma.Error400BadRequest(message)
}

func lacksPersonOrTime(c *drop.Count) bool {
	return c.Reason == drop.NoPerson || c.Reason == drop.NoTime || c.Reason == drop.IntoArray
}
