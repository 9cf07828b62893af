package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// target is the person whom the attack is after.
const target = "target"

var firstDay = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC) // a Monday

// event stands for some events in each copy of a scenario.
type event struct {
	who    string
	people int    // how many such; 1 if it is 0
	cells  string // an event in each of these; "a" if it is empty
	amount float64
	ahead  time.Duration // of the clock
}

// run is one engine from its start to its end, from JSON to stored rows. It holds many copies
// of a scenario side by side, each with its own people and groups.
type run struct {
	bug        bug
	copies     int
	withTarget bool
	noise      mechanism.Noise
	config     *config.Config
	metric     *metric.Metric

	disk, beforeRelease *vfs.MemFS
	store               *store.Store
	engine              *engine.Engine
	now                 time.Time
	starts, reads       int

	seen view
	err  error // the first; later steps do nothing
}

func configure(s scenario, b bug, copies int) (*config.Config, error) {
	c, err := config.Parse("/noisefloor.yaml", fmt.Appendf(nil, `
datasets:
  - {name: web, person: user, time: {field: ts}, k: %d, grace: 0s, max_catchup: 30d, budget: {period: 1d, epsilon: 10, delta: 0.01}, fields: {copy: public, cell: public, amount: internal}}
metrics:
  - {name: m, dataset: web, epsilon: 1, group_by: [copy, cell], %s}`, s.k, s.metric))
	if err != nil {
		return nil, err
	}
	// More than a file may give: a scenario pays many times, at a delta that is large enough to measure.
	c.Datasets[0].Budget.Delta = 0.1
	m := &c.Metrics[0]
	*m.MaxCells *= max(b.moreCells, 1)
	for i := 0; s.k == 0 && i < copies; i++ {
		for _, cell := range s.cells {
			m.Groups = append(m.Groups, []config.Label{config.Label(strconv.Itoa(i)), config.Label(cell)})
		}
	}
	return c, nil
}

func (r *run) ok(err error) bool {
	r.err = cmp.Or(r.err, err)
	return r.err == nil
}

// restart cuts the power, and starts the engine as serve does.
func (r *run) restart() {
	if r.bug.forgets && r.beforeRelease != nil {
		r.disk = r.beforeRelease
	}
	r.disk = r.disk.CrashClone(vfs.CrashCloneCfg{})
	if r.stop(); r.err != nil {
		return
	}
	options := engine.Options{Now: func() time.Time { return r.now }, Noise: r.noise}
	if r.bug.noise != nil {
		options.Noise = func(d mechanism.Draw) int64 { return r.bug.noise(r.noise, d) }
	}
	if r.starts++; r.bug.newTokens {
		options.Tokeniser = func(secret keyring.Secret, dataset string) mask.Tokeniser {
			return mask.NewTokeniser(secret.Derive(strconv.Itoa(r.starts)), dataset)
		}
	}
	var err error
	if r.store, err = store.Open(store.Options{Dir: "/data", KeysDir: "/keys", FS: r.disk}); !r.ok(err) {
		return
	}
	if r.engine, err = engine.Open(r.store, r.config, options); r.ok(err) {
		r.ok(r.engine.Start([]*metric.Metric{r.metric}))
	}
}

func (r *run) stop() {
	if r.store != nil {
		r.ok(r.store.Close())
	}
	r.store = nil
}

func (r *run) registerAgain() {
	if by := (catalog.Owner{Name: "admin"}); r.err == nil && r.ok(r.engine.Metrics.Delete("m", by)) {
		_, err := r.engine.Metrics.Register(context.Background(), r.metric, by)
		r.ok(err)
	}
}

func (r *run) send(events ...event) {
	for _, e := range events {
		at := r.now.Add(e.ahead)
		if r.err != nil || e.who == target && !r.withTarget && at.Sub(firstDay) < 24*time.Hour {
			continue
		}
		if r.bug.watermark {
			r.now = at
			r.ok(r.engine.Dataset("web").CloseDue(at))
		}
		r.ok(accept(r.engine, r.lines(e, at)))
		r.now = at.Add(-e.ahead)
	}
}

func (r *run) lines(e event, at time.Time) []byte {
	var lines []byte
	for i := range r.copies {
		for person := range max(e.people, 1) {
			for _, cell := range cmp.Or(e.cells, "a") {
				lines = fmt.Appendf(lines, `{"user":"%s-%d-%d","ts":%d,"copy":%[2]d,"cell":"%[5]c","amount":%v}`+"\n", e.who, i, person, at.Unix(), cell, e.amount)
			}
		}
	}
	return lines
}

// accept does what a request over HTTP does.
func accept(e *engine.Engine, body []byte) error {
	router := e.Dataset("web").Router()
	reader, err := decode.Open(bytes.NewReader(body), "", router.Options())
	if err != nil {
		return err
	}
	batch, err := router.Collect("audit", reader)
	if err == nil {
		_, err = e.Dataset("web").Accept(engine.Request{Batch: batch})
	}
	return err
}

// readAt moves the clock, and notes every stored row. Those have no serving noise, so no reader sees more.
func (r *run) readAt(sinceFirstDay time.Duration) {
	if r.err != nil {
		return
	}
	r.now, r.reads, r.beforeRelease = firstDay.Add(sinceFirstDay), r.reads+1, r.disk.CrashClone(vfs.CrashCloneCfg{})
	r.ok(r.engine.Dataset("web").CloseDue(r.now))
	versions := map[time.Time]int{}
	r.ok(r.engine.Releases.Each("m", math.MinInt64, math.MaxInt64, func(release sink.Release) bool {
		versions[release.Start]++
		for _, row := range release.Rows() {
			i, _ := strconv.Atoi(row.Group["copy"]) // a row with no group has no values
			for name, v := range row.Values {
				r.seen.column(feature{r.reads, release.Start.Unix(), versions[release.Start], row.Group["cell"], name}, r.copies)[i] = v.Value
			}
		}
		return true
	}))
}

// charged returns what the ledger says that the first day cost.
func (r *run) charged() (epsilon, delta float64) {
	if r.err != nil {
		return 0, 0
	}
	b := r.engine.Dataset("web").Budget.Report()
	for _, period := range b.Periods {
		if period.Start.Equal(firstDay) {
			return period.EpsilonSpent, period.DeltaSpent
		}
	}
	return 0, 0
}
