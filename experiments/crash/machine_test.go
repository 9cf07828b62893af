package crash

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

const lifetime = 5

var (
	admin    = catalog.Owner{Name: "admin"}
	settings = Must(config.Parse("/noisefloor.yaml", []byte(With(Shop(budgetOf(lifetime)+", archive: {keep: 10d}", views), "metrics:\n", till))))
	metrics  = Must(metric.CompileAll(settings)) // takings and views
	drainer  = Must(metric.CompileAll(Must(config.Parse("/noisefloor.yaml", []byte(Shop(budgetOf(lifetime)+", archive: {keep: 10d}", drain))))))[0]
)

// machine is an engine whose store, archive and keys are all on one file system.
type machine struct {
	*engine.Engine
	store *store.Store
	clock Clock
}

func (m *machine) options(fs vfs.FS) (store.Options, engine.Options) {
	return store.Options{Dir: "/data", KeysDir: "/keys", FS: fs}, engine.Options{Now: m.clock.Now, Noise: marked, Sleep: new(Stopwatch).Sleep}
}

func (m *machine) start(fs vfs.FS) (err error) {
	where, options := m.options(fs)
	m.store, err = store.Open(where)
	if err != nil {
		return err
	}
	m.Engine, err = engine.Open(m.store, settings, options)
	if err != nil {
		return err
	}
	return m.Start(metrics)
}

func (m *machine) stop() {
	if m.store != nil {
		_ = m.store.Close() // its disk is thrown away
	}
	m.store = nil
	m.Engine = nil
}

func (m *machine) rows(name string) (rows []sink.Row, err error) {
	return rows, m.Releases.Each(name, math.MinInt64, math.MaxInt64, func(r sink.Release) bool {
		rows = append(rows, r.Rows()...)
		return true
	})
}

// show gives a witness all that the engine has published.
func (m *machine) show(t *testing.T, w *witness) {
	t.Helper()
	w.see(t, Must(m.rows("views")))
	w.see(t, Must(m.rows("drain")))
	w.see(t, Must(m.rows("takings")))
	if m.Failed().Err() == nil { // the service has stopped otherwise
		w.seeSurveys(t, m)
		w.seeSpending(t, m.Dataset("shop").Budget.Report().LifetimeEpsilonSpent)
	}
}

// step is a request. Whoever gets no answer makes it again.
type step func(*machine) error

// workload returns steps that use every kind of write, and what they must come to.
func workload() (steps []step, want *model) {
	want = &model{}
	for hour := 9; hour < 14; hour++ {
		for batch := range 2 {
			var events strings.Builder
			for person := range 6*(hour-8) + batch {
				for range 1 + person%3 {
					events.WriteString(want.add(fmt.Sprint("p", person), hour))
				}
			}
			if hour == 10 { // and not in the model, since they are erased in time
				events.WriteString(Event("gone", At("10h"), "/"))
			}
			key := fmt.Sprint(hour, batch)
			steps = append(steps, both(send("shop", key, events.String()), send("till", key, purchases(hour, batch))))
		}
		steps = append(steps, map[int][]step{9: {ask}, 10: {register, erase}, 11: rotate}[hour]...)
		steps = append(steps, closeAt(fmt.Sprint(hour+1, "h1m")))
	}
	return append(steps, func(m *machine) error { return errors.Join(m.Sweep(), m.Expire(), m.Audit.Flush(true)) }), want
}

// both makes two requests as one step. Each must be safe to make again.
func both(first, second step) step {
	return func(m *machine) error {
		if err := first(m); err != nil {
			return err
		}
		return second(m)
	}
}

func send(dataset, key, events string) step {
	return func(m *machine) error {
		router := m.Dataset(dataset).Router()
		batch := Must(router.Collect("test", Must(decode.Open(strings.NewReader(events), "", router.Options()))))
		_, err := m.Dataset(dataset).Accept(engine.Request{Batch: batch, Key: key, BodyHash: []byte(events)})
		return err
	}
}

func closeAt(clock string) step {
	return func(m *machine) error {
		m.clock.Set(clock)
		return errors.Join(m.Dataset("shop").CloseDue(m.clock.Now()), m.Dataset("till").CloseDue(m.clock.Now()))
	}
}

func register(m *machine) error {
	_, err := m.Metrics.Register(context.Background(), drainer, admin)
	return err
}

func erase(m *machine) error {
	_, err := m.Dataset("shop").Retention.Erase([]config.Label{"gone"}, "admin", false)
	return err
}

// ask pays for a query, unless it has. One that a crash cut short stays paid for.
func ask(m *machine) error {
	isQueries := func(h report.Holding) bool { return h.Holder == "queries of admin" }
	if slices.ContainsFunc(m.Dataset("shop").Budget.Report().Holders, isQueries) {
		return nil
	}
	q := engine.Query{Metric: metrics[1], Span: window.Span{Start: Day.Unix(), End: At("24h").Unix()}, By: admin}
	paid, err := m.Dataset(q.Metric.Dataset.Name).Queries.PayFor(q)
	if err != nil {
		return err
	}
	_, err = paid.Answer(context.Background())
	return err
}

var rotate = []step{
	func(m *machine) error { return m.Keys().Rotate("admin") },
	func(m *machine) error {
		if err := m.Keys().Rewrap(); err != nil {
			return err
		}
		if len(m.store.Ring().Versions()) == 1 {
			return nil
		}
		return m.Keys().Retire("admin", 0)
	},
}

// checkEnd holds a machine that has been through the workload to the model.
func (m *machine) checkEnd(t *testing.T, want *model) {
	t.Helper()
	rows := Must(m.rows("views"))
	Equal(t, "windows", len(rows), 5)
	for _, row := range rows {
		want.check(t, row)
	}
	var statuses []sink.Status
	for _, row := range Must(m.rows("drain")) {
		statuses = append(statuses, row.Status)
	}
	// The day and the query cost 1 each, which leaves three windows.
	Equal(t, "the windows of drain", statuses, []sink.Status{sink.Released, sink.Released, sink.Released, sink.Exhausted})
	Equal(t, "epsilon spent", m.Dataset("shop").Budget.Report().LifetimeEpsilonSpent, lifetime)
	_, err := m.Audit.Verify()
	Check(t, err)
}
