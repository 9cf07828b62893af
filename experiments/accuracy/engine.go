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

// configurationHead starts every configuration. The rest of the dataset follows it.
const configurationHead = `data_dir: data
keys: {dir: keys}
limits: {max_state: 64GiB}
datasets:
  - name: ` + dataset + `
    person: user
    time: {field: ts}
    grace: 10s
    max_catchup: 48h # the clock moves a whole window at once
`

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
	fmt.Fprintf(&b, configurationHead+`    k: %d
    budget: {period: %dm, epsilon: %v, delta: %v}
    fields: {key: {class: public}}
metrics:
`, s.k, s.steps*minutes, s.epsilon, s.delta)
	for i, settings := range s.metrics {
		fmt.Fprintf(&b, "  - {name: %s, dataset: %s, window: %dm, %s}\n", metricName(i), dataset, minutes, settings)
	}
	return b.String()
}

// withEngine opens an engine with real noise, on a store that lasts until use returns.
func withEngine(yaml string, now func() time.Time, use func(*engine.Engine, []*metric.Metric) error) (err error) {
	dir, err := os.MkdirTemp("", "noisefloor-accuracy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	c, err := config.Parse(filepath.Join(dir, "noisefloor.yaml"), []byte(yaml))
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
	e, err := engine.Open(st, c, engine.Options{Now: now})
	if err != nil {
		return err
	}
	return use(e, metrics)
}

// feed takes lines of JSON through a router, a batch at a time.
type feed struct {
	worker *ingest.Worker
	batch  *ingest.Batch
	take   ingest.Stage
	text   []byte
	lines  []decode.Record
}

func newFeed(router *ingest.Router, take ingest.Stage) *feed {
	parser := decode.NewJSONParser(router.Options().Paths)
	return &feed{worker: router.NewWorker(parser, decode.JSON, ""), batch: router.NewBatch(), take: take}
}

// endLine makes a line of the text from an offset on.
func (f *feed) endLine(from int) {
	f.lines = append(f.lines, decode.Record{Data: f.text[from:]})
	if len(f.lines) == batchSize {
		f.flush()
	}
}

func (f *feed) flush() {
	f.worker.Route("", f.lines, f.batch)
	f.take(f.batch)
	f.batch.Reset()
	f.text = f.text[:0]
	f.lines = f.lines[:0]
}

// live is the engine as serve runs it, with a clock that moves a step at a time.
type live struct {
	*engine.Engine
	*feed
	window time.Duration
	start  time.Time // of the step under way
	now    time.Time
	prefix []byte // of each event in this step
}

// run starts an engine at the start of a period, on a store that lasts until use returns.
func (s setup) run(use func(*live) error) error {
	l := &live{window: s.window}
	c, err := config.Parse("noisefloor.yaml", []byte(s.configuration()))
	if err != nil {
		return err
	}
	periods, _ := c.Dataset(dataset).Periods()
	first := time.Unix(periods.At(time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC).Unix()).Start, 0)
	// A metric's first window is partial, so it starts with an empty one in the period before.
	l.now = first.Add(-s.window)
	l.begin(l.now)
	return withEngine(s.configuration(), func() time.Time { return l.now }, func(e *engine.Engine, metrics []*metric.Metric) error {
		if err := e.Start(metrics); err != nil {
			return err
		}
		l.Engine = e
		l.feed = newFeed(e.Dataset(dataset).Router(), e.Dataset(dataset).Add)
		if err := l.closeStep(); err != nil {
			return err
		}
		return use(l)
	})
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
	l.endLine(from)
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
