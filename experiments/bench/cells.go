package main

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"syscall"
	"time"

	"github.com/google/differential-privacy/go/v3/noise"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// cellKind is a measure whose new cells are timed.
type cellKind struct {
	name, measure string
	cells         int
}

var cellKinds = []cellKind{
	{"count", "kind: count, max_events: 2", 200_000},
	{"quantile", "kind: quantile, field: ms, min: 0, max: 1000, max_events: 2", 40_000},
}

func (k cellKind) configuration(accounting string, law mechanism.Law, cumulative bool) string {
	return fmt.Sprintf(`data_dir: data
keys: {dir: keys}
datasets:
  - name: web
    person: user
    time: {field: ts}
    budget: {period: 1d, epsilon: 1, delta: 1e-5, accounting: %s}
    fields: {page: {class: public}, ms: {class: public}}
    max_future: 24h
    max_catchup: 48h
metrics:
  - {name: pages, dataset: web, window: 4h, share: 1, noise: %s, cumulative: %t, group_by: [page], max_cells: 4, measures: [{name: value, %s}]}
`, accounting, law, cumulative, k.measure)
}

// cells times what an event costs a live metric if it makes a new cell, beyond what it
// costs in an old one. It compares that with the cost under Google's sampler, which
// the first release drew from.
func (b *bench) cells() error {
	for _, kind := range cellKinds {
		fmt.Printf("A new cell of a %s, in processor time beyond an event in an old one, median of %d\n", kind.name, b.rounds)
		slow, err := b.newCell(kind.configuration("basic", mechanism.Laplace, false), kind.cells/10, googleLaplace)
		if err != nil {
			return err
		}
		note("with Google's sampler", slow, " µs")
		for _, accounting := range []string{"basic", "zcdp"} {
			for _, law := range []mechanism.Law{mechanism.Laplace, mechanism.Gaussian} {
				for _, cumulative := range []bool{false, true} {
					took, err := b.newCell(kind.configuration(accounting, law, cumulative), kind.cells, mechanism.Secure)
					if err != nil {
						return err
					}
					name := fmt.Sprintf("%s, %s", accounting, law)
					if cumulative {
						name += ", running total"
					}
					verdict(fmt.Sprintf("%s (%.1f µs), beside that", name, took), took/slow, "x", "<=", 0.1)
				}
			}
		}
	}
	return nil
}

func googleLaplace(d mechanism.Draw) int64 {
	x, err := noise.Laplace().AddNoiseFloat64(0, 1, d.Scale, 1, 0)
	if err != nil {
		panic(err) // a plan's scales are valid
	}
	return int64(math.Floor(x + 0.5))
}

// newCell returns the microseconds that each of so many events takes if it has a page
// of its own, less what it takes if they all have one.
func (b *bench) newCell(configuration string, events int, draw mechanism.Noise) (float64, error) {
	var extras []float64
	for range b.rounds {
		inOld, oldErr := b.fillCells(configuration, events, 1, draw)
		inNew, newErr := b.fillCells(configuration, events, events, draw)
		if err := errors.Join(oldErr, newErr); err != nil {
			return 0, err
		}
		extras = append(extras, (inNew-inOld).Seconds()*1e6/float64(events))
	}
	return quantile(extras, 0.5), nil
}

// fillCells gives the last window of a day one event from each of so many people, in synced
// batches of 1,000, and returns the processor time until it has closed. The five earlier windows
// close meanwhile. Each takes a checkpoint, so every cell is stored before it is released.
func (b *bench) fillCells(configuration string, events, pages int, draw mechanism.Noise) (time.Duration, error) {
	const earlierWindows = 5
	const window = 4 * time.Hour
	file, err := b.fresh(configuration)
	if err != nil {
		return 0, err
	}
	l, err := startLive(file, dayStart, false, func(o *engine.Options) { o.Noise = draw })
	if err != nil {
		return 0, err
	}
	defer l.store.Close()
	d := l.Dataset("web")
	batches, err := l.onePageEach(events, pages)
	if err != nil {
		return 0, err
	}
	closeWindow := func(number int) error {
		l.now.Store(dayStart.Add(time.Duration(number)*window + time.Minute).Unix())
		return d.CloseDue(l.clock())
	}

	runtime.GC()
	before := ownProcessorTime()
	for part := range earlierWindows {
		for _, batch := range batches[part*len(batches)/earlierWindows : (part+1)*len(batches)/earlierWindows] {
			d.Add(batch)
			if err := l.Checkpoint(); err != nil {
				return 0, err
			}
		}
		if err := closeWindow(part + 1); err != nil {
			return 0, err
		}
	}
	err = closeWindow(earlierWindows + 1)
	return ownProcessorTime() - before, errors.Join(err, l.Shortages()["web"])
}

// onePageEach returns the batches of so many people, who take the pages in turn.
func (l *live) onePageEach(people, pages int) (batches []*ingest.Batch, err error) {
	const batchSize = 1000
	worker := l.router.NewWorker(decode.NewJSONParser(l.router.Options().Paths), decode.JSON, "")
	for first := 0; first < people; first += batchSize {
		var records []decode.Record
		for i := first; i < min(first+batchSize, people); i++ {
			records = append(records, decode.Record{Data: appendEvent(nil, uint64(i), uint64(i%pages), dayEnd.Add(-time.Hour), 100+i%900)})
		}
		batch := l.router.NewBatch()
		worker.Route("", records, batch)
		if len(batch.Selections[0].Rows) != len(records) {
			return nil, errors.New("the metric did not take every event")
		}
		batches = append(batches, batch)
	}
	return batches, nil
}

func ownProcessorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
