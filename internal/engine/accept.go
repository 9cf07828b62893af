package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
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
	_ = d.take(b, time.Time{}, func() (isTaken bool, err error) { // only a failed commit is an error, and that stops the engine
		d.moveTo(b.Position)
		if d.account.Tripped() {
			d.added++
			b.Drops.AddMany(drop.Key{Reason: drop.Stopped}, int64(len(b.Events)))
			return false, nil
		}
		return true, nil
	})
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
		return Accepted{}, fmt.Errorf("workers hold the allowances of %s, so its requests must go through a gateway", d.Name)
	}
	if d.settings.ClosesOnLoad() {
		return Accepted{}, config.Errorf("", "the windows of %s wait for their files, so it takes no single events; load them with noisefloor run", d.Name)
	}
	var accepted Accepted
	err := d.take(r.Batch, r.Arrived, func() (isTaken bool, err error) {
		if d.account.Tripped() {
			return false, ErrTripped
		}
		accepted = Accepted{LateBefore: d.lateBefore(r.Arrived)}
		if r.Key != "" {
			accepted, err = d.checkReceipt(r, accepted)
		}
		return err == nil && !accepted.Repeated, err
	})
	if err != nil {
		return Accepted{}, err
	}
	return accepted, d.Sync()
}

// take gives a batch to the archive, the exports and the live metrics, unless admit
// turns it away. Unless arrived is zero, the windows that were due by then take none of it.
//
// Only admit, and what else must be at one cut with the log, runs under the dataset's lock.
func (d *Dataset) take(b *ingest.Batch, arrived time.Time, admit func() (isTaken bool, err error)) error {
	size := b.SelectedBytes()
	if err := d.makeRoomInLog(size); err != nil {
		return err
	}
	d.gate.RLock()
	defer d.gate.RUnlock()
	d.bounders <- struct{}{}
	defer func() { <-d.bounders }()
	d.bounding.RLock()
	defer d.bounding.RUnlock()

	d.mu.Lock()
	isTaken, err := admit()
	if !isTaken {
		d.mu.Unlock()
		return err
	}
	if d.settings.EventID != "" {
		d.repeats.leaveOut(b, d.countsFrom())
	}
	d.keep(b)
	entry := d.logEntry(size)
	d.mu.Unlock()

	d.count(b, arrived, entry)
	if entry != nil {
		d.loggedEvents.Add(int64(entry.Events()))
	}
	return nil
}

// keep gives a batch that has no repeats to the archive and the exports. It needs the dataset's lock.
func (d *Dataset) keep(b *ingest.Batch) {
	d.added++
	if d.settings.Archive != nil {
		d.archive.Add(b, d.keptFrom())
	}
	for _, c := range b.Copies {
		if c.Records > 0 {
			c.Data = slices.Clone(c.Data)
			d.copies = append(d.copies, c)
		}
	}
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
