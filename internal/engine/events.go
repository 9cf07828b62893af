package engine

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Why a request of events is not taken.
var (
	ErrKeyReused = errors.New("this Idempotency-Key was already used with a different body; use a new key for each request")
	ErrTripped   = errors.New("an admin has tripped the breaker; send the events again once it is reset")
)

// Add takes a batch from a source that can be read again, with the position
// that follows it. The next commit stores both. Events that come too late are
// added to the batch's drops.
func (e *Engine) Add(dataset string, b *ingest.Batch, position json.RawMessage) {
	d := e.datasets[dataset]
	d.gate.RLock()
	defer d.gate.RUnlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.add(d, b, time.Time{})
	d.position, d.positionMoved = position, true
}

// Position returns the position that was last given to [Engine.Add], or nil.
func (e *Engine) Position(dataset string) json.RawMessage {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.datasets[dataset].position
}

// add gives a batch to the archive, the exports and the live metrics. Unless
// arrived is zero, the windows that were due by then take none of it.
func (e *Engine) add(d *dataset, b *ingest.Batch, arrived time.Time) {
	e.added++
	if d.ledger.Tripped() {
		b.Drops.AddMany(drop.Key{Reason: drop.Stopped}, int64(len(b.Events)))
		return
	}
	if d.Archive != nil {
		d.archive.Add(b, d.keptFrom(e.Now()))
	}
	for _, c := range b.Copies {
		if c.Records > 0 {
			c.Data = slices.Clone(c.Data)
			d.copies = append(d.copies, c)
		}
	}
	err := b.EachSelected(func(selected *ingest.Batch) {
		d.archive.LeaveOutBarred(selected)
		for _, v := range d.live {
			open := v.open()
			open.Start = max(open.Start, d.openFrom(v, arrived))
			for i := range selected.Selections {
				e.addTo(v, selected, &selected.Selections[i], open)
			}
			e.addMissed(d, v, selected, open)
		}
	})
	if err != nil { // it was read once without one, and half a request must never be stored
		e.fail(err)
	}
}

// openFrom returns the start of a version's first window that was not yet due at a time.
//
// A due window may still be open, while it waits for an earlier request or for
// its topic. It takes no later request all the same, or how long one person's
// events took would decide whether other people's count.
func (d *dataset) openFrom(v *version, at time.Time) int64 {
	if at.IsZero() {
		return math.MinInt64
	}
	return v.job.metric.Windows.At(at.Add(-d.Grace.Duration).Unix()).Start
}

// lateBefore returns the event time before which a request is too late for some running metric.
func (d *dataset) lateBefore(arrived time.Time, now int64) int64 {
	before := int64(math.MinInt64)
	for _, v := range d.live {
		if v.From > now { // it is suspended, or has yet to start
			continue
		}
		before = max(before, d.openFrom(v, arrived))
		if v.HasClosed { // the clock may have been set back
			before = max(before, v.Closed)
		}
	}
	return before
}

// addTo gives a version the events of a selection that are dated within open,
// if the selection was made for it.
func (e *Engine) addTo(v *version, b *ingest.Batch, s *ingest.Selection, open window.Span) {
	i := slices.IndexFunc(v.Maskings, func(m masking) bool { return m.metric == s.Metric })
	if i < 0 || len(s.Rows) == 0 {
		return
	}
	outside := v.job.add(b, s, overlap(open, v.maskedSpan(i)))
	v.changed = true
	// Around a takeover, each version or masking leaves the other's events to it.
	if v.Until == forever && v.From <= e.Now().Unix() && len(v.Maskings) == 1 {
		b.Drops.AddMany(drop.Key{Reason: drop.Late, Metric: v.name()}, outside)
	}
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
func (e *Engine) Accept(dataset string, r Request) (Accepted, error) {
	if err := context.Cause(e.failed); err != nil {
		return Accepted{}, err
	}
	d := e.datasets[dataset]
	if e.clustered(d) {
		return Accepted{}, config.Errorf("", "workers hold the allowances of %s, so it takes no events over HTTP; produce them to its Kafka topic", dataset)
	}
	accepted, err := e.addRequest(d, r)
	if err != nil {
		return Accepted{}, err
	}
	return accepted, e.Sync()
}

func (e *Engine) addRequest(d *dataset, r Request) (Accepted, error) {
	d.gate.RLock()
	defer d.gate.RUnlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	if d.ledger.Tripped() {
		return Accepted{}, ErrTripped
	}
	accepted := Accepted{LateBefore: d.lateBefore(r.Arrived, e.Now().Unix())}
	if r.Key != "" {
		var err error
		accepted, err = e.checkReceipt(d, r, accepted)
		if err != nil || accepted.Repeated {
			return accepted, err
		}
	}
	e.add(d, r.Batch, r.Arrived)
	return accepted, nil
}
