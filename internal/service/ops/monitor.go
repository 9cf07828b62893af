// Package ops is what operators alone may see of a running service: exact
// counts, lag and failures, in the log and for Prometheus. None of it holds a
// field's value, and none of it reaches the API.
package ops

import (
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// Monitor gathers what the parts of the service report. It is safe for concurrent use.
type Monitor struct {
	engine *engine.Engine
	log    *slog.Logger

	// The engine is never called with mu held, so a slow commit holds up no report.
	mu     sync.Mutex
	inputs map[string]*input
	sinks  map[string]error // of each one's last write
	tasks  map[Task]error   // of each one's last run

	files      []config.Credential
	token      config.Credential // Vault's, if there is one
	alertsLost map[string]int64  // by receiver
}

// A Task is work in the background whose failure on-call must hear of.
type Task string

// The tasks.
const (
	PolicyReload Task = "policy_reload"
	KeyRotation  Task = "key_rotation"
	KeyRewrap    Task = "key_rewrap"
)

// Intake is how many records a dataset has read, and how many of them no metric could use.
type Intake struct{ Records, Dropped int64 }

// input is what is known of one dataset's input.
type input struct {
	Intake
	drops     drop.Tally // since the service started
	unlogged  drop.Tally // since the last LogDrops
	shortage  error      // why it is paused, or nil
	sourceErr error
	hasSource bool
	lag       int64     // offsets not yet read
	lost      int64     // offsets that are gone from the topic
	lostAt    time.Time // when offsets were last found to be gone
	cluster   *Cluster  // nil unless workers read it
}

// NewMonitor returns a monitor that logs where the engine does.
func NewMonitor(e *engine.Engine) *Monitor {
	m := &Monitor{
		engine:     e,
		log:        e.Log,
		inputs:     map[string]*input{},
		sinks:      map[string]error{},
		alertsLost: map[string]int64{},
		tasks:      map[Task]error{PolicyReload: nil, KeyRotation: nil}, // so that each has a series from the start
	}
	for _, name := range e.Config().DatasetNames() {
		m.inputs[name] = &input{}
	}
	return m
}

// Count takes note of a batch that the engine has been given.
func (m *Monitor) Count(dataset string, b *ingest.Batch) {
	m.Add(dataset, Intake{b.Records, b.Unused()}, b.Drops.Counts())
}

// Add takes note of records that were read, here or by a worker.
func (m *Monitor) Add(dataset string, more Intake, drops []*drop.Count) {
	m.mu.Lock()
	defer m.mu.Unlock()
	in := m.inputs[dataset]
	in.Records += more.Records
	in.Dropped += more.Dropped
	for _, c := range drops {
		in.drops.AddCount(c)
		in.unlogged.AddCount(c)
	}
}

// LogDrops logs the drops since it was last called, a line for each reason.
func (m *Monitor) LogDrops() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, in := range m.inputs {
		for _, c := range in.unlogged.Counts() {
			attrs := []any{"dataset", name, "events", c.Events, "reason", c.Reason.Code(), "why", c.Reason.String()}
			for _, pair := range [][2]string{{"field", c.Field}, {"metric", c.Metric}, {"first", Places(c.First)}} {
				if pair[1] != "" {
					attrs = append(attrs, pair[0], pair[1])
				}
			}
			if c.Reason.Routine() {
				m.log.Debug("messages passed over", attrs...)
			} else {
				m.log.Warn("events dropped", attrs...)
			}
		}
		in.unlogged.Reset()
	}
}

// SinkState records the outcome of a write, and logs any change.
func (m *Monitor) SinkState(name string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.logChange(m.sinks[name], err, "sink", name)
	m.sinks[name] = err
}

// AlertsLost counts changes of alerts that a receiver will never hear.
func (m *Monitor) AlertsLost(receiver string, changes int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.alertsLost[receiver] += int64(changes)
}

// TaskState records how a task last went.
func (m *Monitor) TaskState(task Task, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tasks[task] = err
}

// Failing reports whether a task failed when it last ran.
func (m *Monitor) Failing(task Task) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.tasks[task] != nil
}

// ForgetSink forgets a sink that is no longer configured.
func (m *Monitor) ForgetSink(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.sinks, name)
}

// SourceState records whether a dataset's topic can be read, and logs any change.
func (m *Monitor) SourceState(dataset string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	in := m.inputs[dataset]
	m.logChange(in.sourceErr, err, "source", dataset)
	in.sourceErr = err
	in.hasSource = true
}

func (m *Monitor) logChange(was, err error, kind, name string) {
	switch {
	case err == nil && was != nil:
		m.log.Info("a "+kind+" works again", kind, name)
	case err != nil && was == nil:
		m.log.Error("a "+kind+" is failing, and will be tried again", kind, name, "error", err)
	}
}

// SourceLag records how many offsets a dataset's topic is ahead.
func (m *Monitor) SourceLag(dataset string, lag int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inputs[dataset].lag = lag
}

// OffsetsLost reports offsets that are gone from a dataset's topic, whether or
// not they had been read. A loss of unknown size counts as one offset.
func (m *Monitor) OffsetsLost(dataset string, offsets int64, message string, attrs ...any) {
	m.log.Error(message, append([]any{"dataset", dataset}, attrs...)...)
	now := m.engine.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inputs[dataset].lost += max(offsets, 1)
	m.inputs[dataset].lostAt = now
}

// LastLoss returns when a dataset last lost offsets, or the zero time if it has
// lost none since the service started.
func (m *Monitor) LastLoss(dataset string) time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.inputs[dataset].lostAt
}

// Sinks returns the outcome of the last write to each sink that has been tried.
func (m *Monitor) Sinks() map[string]error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.sinks)
}

// Late returns how many events each of a dataset's metrics has lost for coming late, since the service started.
func (m *Monitor) Late(dataset string) map[string]int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	late := map[string]int64{}
	for _, c := range m.inputs[dataset].drops.Counts() {
		if c.Reason == drop.Late {
			late[c.Metric] += c.Events
		}
	}
	return late
}

// Intake returns a dataset's counts since the service started.
func (m *Monitor) Intake(dataset string) Intake {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.inputs[dataset].Intake
}
