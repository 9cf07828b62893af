package engine

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Why a request of events is not taken.
var (
	ErrKeyReused = errors.New("this Idempotency-Key was already used with a different body; use a new key for each request")
	ErrTripped   = errors.New("an admin has tripped the breaker; send the events again once it is reset")
)

// Router returns the router for the dataset's live metrics. Take it anew for each batch.
func (d *Dataset) Router() *ingest.Router { return d.router.Load() }

// Add takes a batch from a source that can be read again. The next commit stores
// it together with its position. Events that come too late are added to the
// batch's drops.
func (d *Dataset) Add(b *ingest.Batch) {
	d.gate.RLock()
	defer d.gate.RUnlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.add(b, time.Time{})
	d.moveTo(b.Position)
}

func (d *Dataset) moveTo(position json.RawMessage) {
	d.position = position
	d.positionMoved = true
}

// Position returns the position of the last batch that was given to [Dataset.Add], or nil.
func (d *Dataset) Position() json.RawMessage {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.position
}

// Request is the events of one request over HTTP.
type Request struct {
	Batch   *ingest.Batch
	Arrived time.Time // windows that were due by then take none of it; zero leaves that to their closing

	Key      string // if it is not empty and has been seen, the batch is not added again
	BodyHash []byte
}

// Accepted is what became of a request. It follows from the clock and the
// metrics' windows, and never from what any event held.
type Accepted struct {
	Repeated   bool
	LateBefore int64 // events dated earlier came too late for some metric
}

// Accept takes a request, and returns once it is on disk.
func (d *Dataset) Accept(r Request) (Accepted, error) {
	if err := context.Cause(d.engine.failed); err != nil {
		return Accepted{}, err
	}
	if d.isClustered() {
		return Accepted{}, config.Errorf("", "workers hold the allowances of %s, so it takes no events over HTTP; produce them to its Kafka topic", d.Name)
	}
	if d.settings.ClosesOnLoad() {
		return Accepted{}, config.Errorf("", "the windows of %s wait for their files, so it takes no single events; load them with noisefloor run", d.Name)
	}
	accepted, err := d.addRequest(r)
	if err != nil {
		return Accepted{}, err
	}
	return accepted, d.Sync()
}

func (d *Dataset) addRequest(r Request) (Accepted, error) {
	d.gate.RLock()
	defer d.gate.RUnlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.account.Tripped() {
		return Accepted{}, ErrTripped
	}
	accepted := Accepted{LateBefore: d.lateBefore(r.Arrived)}
	if r.Key != "" {
		var err error
		accepted, err = d.checkReceipt(r, accepted)
		if err != nil || accepted.Repeated {
			return accepted, err
		}
	}
	d.add(r.Batch, r.Arrived)
	return accepted, nil
}

// add gives a batch to the archive, the exports and the live metrics. Unless
// arrived is zero, the windows that were due by then take none of it.
func (d *Dataset) add(b *ingest.Batch, arrived time.Time) {
	d.added++
	if d.account.Tripped() {
		b.Drops.AddMany(drop.Key{Reason: drop.Stopped}, int64(len(b.Events)))
		return
	}
	if d.settings.EventID != "" {
		d.repeats.leaveOut(b, d.countsFrom())
	}
	d.count(b, arrived)
}

// count is add for a batch that has no repeats.
func (d *Dataset) count(b *ingest.Batch, arrived time.Time) {
	if d.settings.Archive != nil {
		d.archive.Add(b, d.keptFrom())
	}
	for _, c := range b.Copies {
		if c.Records > 0 {
			c.Data = slices.Clone(c.Data)
			d.copies = append(d.copies, c)
		}
	}
	err := b.EachSelected(func(selected *ingest.Batch) {
		d.archive.LeaveOutBarred(selected)
		for _, l := range d.live {
			open := spans.Overlap(l.Open(), spans.From(d.openFrom(l, arrived)))
			if !d.addSelections(l, selected, open) {
				d.addMissed(l, selected, open)
			}
		}
	})
	if err != nil { // it was read once without one, and half a request must never be stored
		d.engine.fail(err)
	}
}

// addSelections bounds what a batch has for a metric, of the events that are dated
// within open. It reports whether the batch was routed for that metric at all.
func (d *Dataset) addSelections(l *liveMetric, b *ingest.Batch, open window.Span) (routed bool) {
	for i := range b.Selections {
		s := &b.Selections[i]
		masking := slices.IndexFunc(l.Maskings, func(m catalog.Masking) bool { return m.Metric == s.Metric })
		if masking < 0 {
			continue
		}
		routed = true
		if len(s.Rows) == 0 {
			continue
		}
		outside := l.allowances.Add(b, s, spans.Overlap(open, l.MaskedSpan(masking)), l.receiver())

		// Around a takeover, each version or masking leaves the other's events to it, and those are not late.
		isAlone := !l.Succeeded() && l.From <= d.now() && len(l.Maskings) == 1
		if isAlone {
			b.Drops.AddMany(drop.Key{Reason: drop.Late, Metric: l.Name()}, outside)
		}
	}
	return routed
}

// addMissed gives a new version the events of a batch that was routed just before
// it was registered. It can do so only from their archived form.
func (d *Dataset) addMissed(l *liveMetric, b *ingest.Batch, open window.Span) {
	if len(b.RowEnds) == 0 || l.Suspended() {
		return
	}
	again := ingest.NewRouter(d.Policy(), []*metric.Metric{l.Newest()}, d.engine.Now).Reroute(b)
	d.archive.LeaveOutBarred(again)
	d.addSelections(l, again, open)
}

// openFrom returns the start of a metric's first window that was not yet due at a time.
//
// A due window may still be open, while it waits for an earlier request or for
// its topic. It takes no later request all the same, or how long one person's
// events took would decide whether other people's count.
func (d *Dataset) openFrom(l *liveMetric, at time.Time) int64 {
	if at.IsZero() {
		return math.MinInt64
	}
	return l.Metric().Windows.At(at.Add(-l.Grace()).Unix()).Start
}

// lateBefore returns the event time before which a request is too late for some running metric.
func (d *Dataset) lateBefore(arrived time.Time) int64 {
	before := int64(math.MinInt64)
	now := d.now()
	for _, l := range d.live {
		if l.State(now) != catalog.Running {
			continue
		}
		before = max(before, d.openFrom(l, arrived))
		if l.HasClosed { // the clock may have been set back
			before = max(before, l.Closed)
		}
	}
	return before
}
