package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/headroom"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/pii/drift"
)

// bounding is one way to bound the same count by page.
type bounding struct {
	name, accounting    string
	ofMetric, ofMeasure string // further settings, each after a comma
}

var (
	typedBasic = bounding{"typed bounds, basic ledger", "basic", ", max_cells: 4", ", max_events: 2"}
	typedZCDP  = bounding{"typed bounds, zCDP", "zcdp", ", max_cells: 4", ", max_events: 2"}
	learned    = bounding{"learned bounds, zCDP", "zcdp", "", ""}
)

func (w bounding) configuration(window string) string {
	return fmt.Sprintf(`data_dir: data
keys: {dir: keys}
datasets:
  - name: web
    person: user
    time: {field: ts}
    budget: {period: 1d, epsilon: 1, delta: 1e-5, accounting: %s}
    fields: {page: {class: public}}
    max_future: 24h # events are parsed before the clock is moved to them
    max_catchup: 48h
metrics:
  - {name: views, dataset: web, window: %s, share: 1, group_by: [page]%s, measures: [{name: views, kind: count%s}]}
`, w.accounting, window, w.ofMetric, w.ofMeasure)
}

// learned compares a metric that learns its bounds with the same one typed.
func (b *bench) learned() error {
	if b.events < 100 {
		return errors.New("-events must be at least 100")
	}
	file, err := b.zipfFile(b.events)
	if err != nil {
		return err
	}
	for _, how := range []string{"run", "live"} {
		for _, window := range []string{"1d", "1h"} {
			fmt.Printf("%d events, %s, in windows of %s, whole process, median of %d\n", b.events, how, window, b.rounds)
			var contenders []contender
			for _, w := range []bounding{typedBasic, typedZCDP, learned} {
				contenders = append(contenders, contender{w.name, b.wholeDay(how, w.configuration(window))})
			}
			t, err := b.race(file, contenders)
			if err != nil {
				return err
			}
			note("events a second with learned bounds", float64(b.events)/t[learned.name]/1e6, "M")
			verdict("beside "+typedBasic.name, t[typedBasic.name]/t[learned.name], "x", ">=", 0.8)
			verdict("beside "+typedZCDP.name, t[typedZCDP.name]/t[learned.name], "x", ">=", 0.8)
		}
	}
	return nil
}

func (b *bench) wholeDay(how, configuration string) func(string) (time.Duration, int64, error) {
	return func(file string) (time.Duration, int64, error) {
		c, err := b.fresh(configuration)
		switch {
		case err != nil:
			return 0, 0, err
		case how == "live":
			return timed(os.Args[0], "day", c, file)
		}
		return timed(filepath.Join(b.bin, "noisefloor"), "run", "-c", c, "--from", dayFrom, "--to", dayTo, "--format", "jsonl", file)
	}
}

// runDay takes a file through a live engine whose clock follows the events. So each
// window closes in its turn, with any survey that is due. It checkpoints every second.
func runDay(args []string) error {
	headroom.Keep()
	l, err := startLive(args[0], dayStart, false)
	if err != nil {
		return err
	}
	d := l.Dataset("web")
	synced := time.Now()
	add := func(b *ingest.Batch) {
		if len(b.Events) == 0 {
			return
		}
		// A failure of either commit comes back from the last one.
		l.now.Store(b.Events[0].Time)
		if due, _ := d.NextDue(); !due.After(l.clock()) {
			_ = d.CloseDue(l.clock())
		}
		d.Add(b)
		if time.Since(synced) > time.Second {
			_ = d.TrimLog()
			synced = time.Now()
		}
	}
	// The watch for drift samples so many events a second. By this clock that would be
	// a third of them, and would hide the work that is compared.
	router := l.router.Sampling(drift.New(time.Now))
	err = ingest.Files{Names: []string{args[1]}}.Feed(context.Background(), router.Into(add))
	l.now.Store(dayEnd.Add(time.Minute).Unix())
	return errors.Join(err, l.Shortages()["web"], d.CloseDue(l.clock()), l.store.Close())
}
