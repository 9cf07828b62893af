package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/sink"
)

const (
	dataset   = "web"
	batchSize = 4096
)

// setup is one period of a dataset, with a window for each step.
type setup struct {
	steps          int
	window         time.Duration
	k              int
	epsilon, delta float64  // the budget
	metrics        []string // the settings of each, apart from its name, dataset and window
}

func metricName(i int) string { return "m" + strconv.Itoa(i) }

func (s setup) configuration() string {
	var b strings.Builder
	minutes := int(s.window.Minutes())
	fmt.Fprintf(&b, `data_dir: data
keys: {dir: keys}
limits: {max_state: 64GiB}
datasets:
  - name: %s
    person: user
    time: {field: ts}
    k: %d
    max_catchup: 48h # the clock moves a whole window at once
    budget: {period: %dm, epsilon: %v, delta: %v}
    fields: {key: {class: public}}
metrics:
`, dataset, s.k, s.steps*minutes, s.epsilon, s.delta)
	for i, settings := range s.metrics {
		fmt.Fprintf(&b, "  - {name: %s, dataset: %s, window: %dm, %s}\n", metricName(i), dataset, minutes, settings)
	}
	return b.String()
}

// live is the engine as serve runs it, with a clock that moves a step at a time.
type live struct {
	*engine.Engine
	window time.Duration
	start  time.Time // of the step under way
	now    time.Time

	worker *ingest.Worker
	batch  *ingest.Batch
	prefix []byte // of each event in this step
	text   []byte
	lines  []decode.Record
}

// run starts an engine at the start of a period, on a store that lasts until use returns.
func (s setup) run(use func(*live) error) (err error) {
	dir, err := os.MkdirTemp("", "noisefloor-accuracy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "noisefloor.yaml")
	if err := os.WriteFile(file, []byte(s.configuration()), 0o600); err != nil {
		return err
	}
	c, err := config.Load(file)
	if err != nil {
		return err
	}
	metrics, err := metric.CompileAll(c)
	if err != nil {
		return err
	}
	st, err := store.Open(engine.StoreOptions(c))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()

	periods, _ := c.Dataset(dataset).Periods()
	first := time.Unix(periods.At(time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC).Unix()).Start, 0)
	// A metric's first window is partial, so it starts with an empty one in the period before.
	l := &live{window: s.window, now: first.Add(-s.window)}
	l.begin(l.now)
	if l.Engine, err = engine.Open(st, c, engine.Options{Now: func() time.Time { return l.now }}); err != nil {
		return err
	}
	if err := l.Start(metrics); err != nil {
		return err
	}
	router := l.Dataset(dataset).Router()
	parser := decode.NewJSONParser(router.Options().Paths)
	l.worker = router.NewWorker(parser, decode.JSON, "")
	l.batch = router.NewBatch()
	if err := l.closeStep(); err != nil {
		return err
	}
	return use(l)
}

func (l *live) begin(start time.Time) {
	l.start = start
	l.prefix = fmt.Appendf(nil, `{"ts":"%s","user":"u`, start.UTC().Format(time.RFC3339))
}

// send adds a line of JSON to the step under way.
func (l *live) send(person, key int) {
	from := len(l.text)
	l.text = append(l.text, l.prefix...)
	l.text = strconv.AppendInt(l.text, int64(person), 10)
	l.text = append(l.text, `","key":"`...)
	l.text = strconv.AppendInt(l.text, int64(key), 10)
	l.text = append(l.text, `"}`...)
	l.lines = append(l.lines, decode.Record{Data: l.text[from:]})
	if len(l.lines) == batchSize {
		l.flush()
	}
}

func (l *live) flush() {
	l.worker.Route("", l.lines, l.batch)
	l.Dataset(dataset).Add(l.batch)
	l.batch.Reset()
	l.text = l.text[:0]
	l.lines = l.lines[:0]
}

// closeStep moves the clock past the step's grace, and releases it.
func (l *live) closeStep() error {
	l.flush()
	l.now, _ = l.Dataset(dataset).NextDue()
	l.begin(l.start.Add(l.window))
	return errors.Join(l.Shortages()[dataset], l.Dataset(dataset).CloseDue(l.now))
}

// read sets values, by key, to what a metric's stored release shows for the step
// that was last closed. A key that does not show is 0.
func (l *live) read(metric int, values []float64) (shown int, err error) {
	var r sink.Release
	err = l.Releases.Each(metricName(metric), l.start.Add(-l.window).Unix(), l.start.Unix(), func(found sink.Release) bool {
		r = found
		return false
	})
	if err != nil {
		return 0, err
	}
	if r.Partial || r.Status != sink.Released && r.Status != sink.Suppressed {
		return 0, fmt.Errorf("the window that ends at %v was not released whole: status %q, partial %t", l.start, r.Status, r.Partial)
	}
	clear(values)
	for _, cell := range r.Cells {
		key := 0
		if len(cell.Labels) > 0 {
			if key, err = strconv.Atoi(cell.Labels[0]); err != nil {
				return 0, err
			}
		}
		if len(cell.Estimates) > 0 {
			values[key] = cell.Estimates[0].Value
			shown++
		}
	}
	return shown, nil
}
