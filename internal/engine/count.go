package engine

import (
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
	"github.com/noisefloor-dp/noisefloor/internal/engine/wal"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// count bounds a batch for each live metric, and fills its entry in the log, if it has one.
// The caller shares bounding, so no version changes and no commit cuts meanwhile. It does not hold the dataset's lock.
func (d *Dataset) count(b *ingest.Batch, arrived time.Time, entry *wal.Entry) {
	err := b.EachSelected(func(selected *ingest.Batch) {
		d.archive.LeaveOutBarred(selected)
		c := d.newCounting(selected, len(d.live))
		for _, l := range d.live {
			open := spans.Overlap(l.Open(), spans.From(d.openFrom(l, arrived)))
			if !c.match(l, open) {
				d.countMissed(l, selected, open, entry)
			}
		}
		c.run(entry)
	})
	if err != nil { // it was read once without one, and half a request must never be stored
		d.engine.fail(err)
	}
}

// counting is the selections of one batch, each with the live metric that it was made for.
type counting struct {
	dataset *Dataset
	batch   *ingest.Batch
	next    int // the selection after the last that was matched, which is likely the next metric's

	// These have one element for each of those selections.
	metrics []*liveMetric
	work    []bound.Work
}

func (d *Dataset) newCounting(b *ingest.Batch, metrics int) *counting {
	return &counting{
		dataset: d,
		batch:   b,
		metrics: make([]*liveMetric, 0, metrics),
		work:    make([]bound.Work, 0, metrics),
	}
}

// match finds what the batch has for a metric, of the events that are dated within
// open. It reports whether the batch was routed for that metric at all.
func (c *counting) match(l *liveMetric, open window.Span) (routed bool) {
	for masking := range l.Maskings {
		s := c.selectionOf(l.Maskings[masking].Metric)
		routed = routed || s != nil
		if s == nil || len(s.Rows) == 0 {
			continue
		}
		takes := spans.Overlap(open, l.MaskedSpan(masking))
		c.metrics = append(c.metrics, l)
		c.work = append(c.work, bound.Work{Allowances: l.allowances, Selection: s, Open: takes, Cells: cells{l}})
	}
	return routed
}

func (c *counting) selectionOf(m *metric.Metric) *ingest.Selection {
	all := c.batch.Selections
	if c.next >= len(all) || all[c.next].Metric != m {
		found := slices.IndexFunc(all, func(s ingest.Selection) bool { return s.Metric == m })
		if found < 0 {
			return nil
		}
		c.next = found
	}
	c.next++
	return &all[c.next-1]
}

// run bounds and logs what has been matched, and counts the events that came too late.
func (c *counting) run(entry *wal.Entry) {
	if len(c.work) == 0 {
		return
	}
	c.dataset.lanes.Add(c.batch, c.work)
	if entry != nil {
		logged := make([]ingest.Logged, len(c.work))
		for i, l := range c.metrics {
			logged[i] = ingest.Logged{Name: l.id, Selection: c.work[i].Selection, Used: c.work[i].Used}
		}
		entry.Add(c.batch, logged)
	}
	for i, l := range c.metrics {
		late := c.work[i].Outside()
		// Around a takeover, each version or masking leaves the other's events to it, and those are not late.
		if late > 0 && !l.Succeeded() && l.From <= c.dataset.now() && len(l.Maskings) == 1 {
			c.batch.Drops.AddMany(drop.Key{Reason: drop.Late, Metric: l.Name()}, late)
		}
	}
}

// countMissed gives a new version the events of a batch that was routed just before
// it was registered. It can do so only from their archived form.
func (d *Dataset) countMissed(l *liveMetric, b *ingest.Batch, open window.Span, entry *wal.Entry) {
	if len(b.RowEnds) == 0 || l.Suspended() {
		return
	}
	again := ingest.NewRouter(d.Policy(), []*metric.Metric{l.Newest()}, d.engine.Now).Reroute(b)
	d.archive.LeaveOutBarred(again)
	c := d.newCounting(again, 1)
	c.match(l, open)
	c.run(entry)
}
