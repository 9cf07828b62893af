package main

import (
	"errors"
	"strconv"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// firstDay is when a crowd's first day starts, in Unix seconds.
var firstDay = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC).Unix()

// sendEvent sends an event of the day that starts at a time.
func (f *feed) sendEvent(day int64, e event) {
	from := len(f.text)
	f.text = append(f.text, `{"ts":`...)
	f.text = strconv.AppendInt(f.text, day+int64(e.second), 10)
	f.text = append(f.text, `,"user":"u`...)
	f.text = strconv.AppendInt(f.text, int64(e.person), 10)
	f.text = append(f.text, `","group":"`...)
	f.text = strconv.AppendInt(f.text, int64(e.group), 10)
	f.text = append(f.text, `","value":`...)
	f.text = strconv.AppendFloat(f.text, e.value, 'g', -1, 64)
	f.text = append(f.text, '}')
	f.endLine(from)
}

// run releases one day as the command run does, on a new store, and scores it.
func (b board) run(c crowd, into scores) error {
	later := func() time.Time { return time.Unix(firstDay+2*secondsInDay, 0) }
	return withEngine(b.yaml, later, func(e *engine.Engine, metrics []*metric.Metric) error {
		run, err := e.Dataset(dataset).NewRun(metrics, window.Span{Start: firstDay, End: firstDay + secondsInDay}, false)
		if err != nil {
			return err
		}
		router, stages := run.Intake()
		f := newFeed(router, func(batch *ingest.Batch) {
			for _, stage := range stages {
				stage(batch)
			}
		})
		for _, event := range c.inOrder() {
			f.sendEvent(firstDay, event)
		}
		f.flush()

		results, err := run.Commit()
		if err != nil {
			return err
		}
		rows := map[string][]sink.Row{}
		for name, ofMetric := range results {
			for result := range ofMetric {
				rows[name] = append(rows[name], result.Rows()...)
			}
		}
		return into.add(b.tiles, rows, c)
	})
}

// serve starts the metrics live at midnight, on a new store, and scores each of
// some days in turn. A quarter of an hour's events arrive just before it ends.
func (b board) serve(days []crowd, into []scores) error {
	now := time.Unix(firstDay, 0)
	return withEngine(b.yaml, func() time.Time { return now }, func(e *engine.Engine, metrics []*metric.Metric) error {
		if err := e.Start(metrics); err != nil {
			return err
		}
		d := e.Dataset(dataset)
		f := newFeed(d.Router(), d.Add)
		for i, c := range days {
			day := firstDay + int64(i)*secondsInDay
			events := c.inOrder()
			for end := int32(quarterHour); end <= secondsInDay; end += quarterHour {
				now = time.Unix(day+int64(end)-1, 0)
				for len(events) > 0 && events[0].second < end {
					f.sendEvent(day, events[0])
					events = events[1:]
				}
				f.flush()
				now, _ = d.NextDue()
				if err := errors.Join(e.Shortages()[dataset], d.CloseDue(now)); err != nil {
					return err
				}
			}

			rows, err := b.storedRows(e, day)
			if err != nil {
				return err
			}
			if err := into[i].add(b.tiles, rows, c); err != nil {
				return err
			}
		}
		return nil
	})
}

// storedRows returns each metric's rows for the day that starts at a time.
func (b board) storedRows(e *engine.Engine, day int64) (rows map[string][]sink.Row, err error) {
	rows = map[string][]sink.Row{}
	for _, t := range b.tiles {
		err = errors.Join(err, e.Releases.Each(t.name(), day, day+secondsInDay, func(r sink.Release) bool {
			rows[r.Metric] = append(rows[r.Metric], r.Rows()...)
			return true
		}))
	}
	return rows, err
}
