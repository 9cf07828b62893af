package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// target is the person whom the attack is after.
const target = "target"

const day = 24 * time.Hour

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
// of a scenario side by side, each with its own people and groups, its own metric or its own turn.
type run struct {
	scenario   scenario
	bug        bug
	copies     int
	withTarget bool
	noise      mechanism.Noise
	config     *config.Config
	metrics    []*metric.Metric

	disk, beforeRelease *vfs.MemFS
	store               *store.Store
	engine              *engine.Engine
	now                 time.Time
	starts, reads       int
	file                []byte // the events so far, if the scenario is over files

	seen view
	err  error // the first; later steps do nothing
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
	if r.engine, err = engine.Open(r.store, r.config, options); r.ok(err) && !r.scenario.files {
		r.ok(r.engine.Start(r.metrics))
	}
}

func (r *run) stop() {
	if r.store != nil {
		r.ok(r.store.Close())
	}
	r.store = nil
}

func (r *run) registerAgain() {
	if by := (catalog.Owner{Name: "admin"}); r.err == nil && r.ok(r.engine.Metrics.Delete(r.metrics[0].Name(), by)) {
		_, err := r.engine.Metrics.Register(context.Background(), r.metrics[0], by)
		r.ok(err)
	}
}

func (r *run) send(events ...event) {
	for _, e := range events {
		at := r.now.Add(e.ahead)
		onFirstDay := !at.Before(firstDay) && at.Sub(firstDay) < day
		differs := e.who == target && (r.scenario.ever || onFirstDay)
		if r.err != nil || differs && !r.withTarget {
			continue
		}
		if r.scenario.files {
			r.file = append(r.file, r.lines(e, at)...)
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
	for i := range r.copies / len(r.metrics) {
		when := at.Add(time.Duration(i) * r.scenario.turn)
		label := i
		if r.scenario.turn > 0 {
			label = 0
		}
		for person := range max(e.people, 1) {
			for _, cell := range cmp.Or(e.cells, "a") {
				lines = fmt.Appendf(lines, `{"user":"%s-%d-%d","ts":%d,"copy":%d,"cell":"%c","amount":%v}`+"\n", e.who, i, person, when.Unix(), label, cell, e.amount)
			}
		}
	}
	return lines
}

func collect(router *ingest.Router, body []byte) (*ingest.Batch, error) {
	reader, err := decode.Open(bytes.NewReader(body), "", router.Options())
	if err != nil {
		return nil, err
	}
	return router.Collect("audit", reader)
}

// accept does what a request over HTTP does.
func accept(e *engine.Engine, body []byte) error {
	batch, err := collect(e.Dataset("web").Router(), body)
	if err == nil {
		_, err = e.Dataset("web").Accept(engine.Request{Batch: batch})
	}
	return err
}

// readAt moves the clock, releases what is then due, and notes all that is stored.
// Over files that is one run, so do it only once.
func (r *run) readAt(sinceFirstDay time.Duration) {
	if r.err != nil {
		return
	}
	r.now = firstDay.Add(sinceFirstDay + time.Duration(r.copies-1)*r.scenario.turn)
	r.reads++
	if r.bug.forgets {
		r.beforeRelease = r.disk.CrashClone(vfs.CrashCloneCfg{})
	}
	if r.scenario.files {
		r.ok(r.runFile())
	} else {
		r.ok(r.engine.Dataset("web").CloseDue(r.now))
	}
	for i := range r.metrics {
		if !r.scenario.surveysAlone {
			r.noteRows(i)
		}
		if r.scenario.apart {
			r.noteSurveys(i)
		}
	}
}

// runFile does what the command run does.
func (r *run) runFile() error {
	pass, err := r.engine.Dataset("web").NewRun(r.metrics, window.Span{Start: firstDay.Add(r.scenario.from).Unix(), End: r.now.Unix()}, false)
	if err != nil {
		return err
	}
	router, stages := pass.Intake()
	batch, err := collect(router, r.file)
	if err != nil {
		return err
	}
	for _, stage := range stages {
		stage(batch)
	}
	_, err = pass.Commit()
	return err
}
