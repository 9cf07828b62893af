// Package alert tells on-call of trouble. Each change of an alert is stored
// first and then sent, in order, until its receiver takes it.
//
// So a restart neither loses a change nor resolves an alert whose cause remains.
// An alert may be read by anyone in a chat, so none holds an exact count or a field's value.
package alert

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

const (
	lookEvery = 250 * time.Millisecond
	storeKey  = "alerts"
	// A receiver that stays down loses its oldest changes past this.
	mostQueued = 1000
	// So many resolved alerts are kept for admins to read.
	mostResolved = 200
)

// alert is one kind of trouble with one thing. It holds no exact count.
type alert struct {
	Name     string            `json:"name"`
	Severity string            `json:"severity"`
	Labels   map[string]string `json:"labels,omitempty"`
	Summary  string            `json:"summary"`
	Since    time.Time         `json:"since"`
	Resolved time.Time         `json:"resolved,omitzero"`
}

func (a alert) key() string {
	labels, _ := json.Marshal(a.Labels) // of strings, in order
	return a.Name + string(labels)
}

// state is what outlives a restart.
type state struct {
	Firing map[string]alert   `json:"firing"`
	Queued map[string][]alert `json:"queued"` // by receiver
	// Resolved is the latest alerts that are over, oldest first.
	Resolved []alert `json:"resolved,omitempty"`
	// Instance is the name that this store's alerts have if the configuration gives none.
	Instance string `json:"instance,omitempty"`
}

// Watcher looks for trouble and reports it.
type Watcher struct {
	engine    *engine.Engine
	monitor   *ops.Monitor
	tokens    *auth.Tokens
	receivers []*receiver
	from      sender

	// Only Run's own goroutine uses these.
	pending map[string]time.Time      // when each condition was first seen
	intake  map[string][]intakeSample // by dataset, oldest first
	late    map[string][]lateSample   // the same

	// mu guards the state, which each receiver's goroutine shares. Only Run's
	// goroutine changes Firing, so that one may read it without the lock.
	mu sync.Mutex
	state
}

// NewWatcher loads the alerts that were firing, and those not yet delivered.
func NewWatcher(e *engine.Engine, monitor *ops.Monitor, tokens *auth.Tokens) (*Watcher, *config.Error) {
	receivers, mistake := newReceivers(e.Config().Alerts)
	if mistake != nil {
		return nil, mistake
	}
	w := &Watcher{
		engine:    e,
		monitor:   monitor,
		tokens:    tokens,
		receivers: receivers,
		intake:    map[string][]intakeSample{},
		late:      map[string][]lateSample{},
		state:     state{Firing: map[string]alert{}, Queued: map[string][]alert{}},
	}
	if _, err := e.Store.Read(storeKey, &w.state); err != nil {
		return nil, config.Errorf("alerts", "the stored alerts cannot be read: %v", err)
	}
	// A receiver that has left the configuration loses its queue, and a new one hears what is firing.
	queued := map[string][]alert{}
	for _, r := range w.receivers {
		queue, known := w.Queued[r.name]
		if !known {
			queue = w.firing()
		}
		queued[r.name] = queue
		monitor.AlertsLost(r.name, 0) // so that it has a series from the start
	}
	w.Queued = queued
	w.rememberDrift()
	if w.Instance == "" && len(receivers) > 0 {
		w.Instance = newInstance()
		w.save() // nothing else runs yet
	}
	named := e.Config().Alerts.Instance
	w.from = sender{instance: cmp.Or(named, w.Instance), isNamed: named != ""}
	return w, nil
}

// newInstance makes a name for the life of the store. The host's name
// alone would not do: a container's changes, and two services can share a machine.
func newInstance() string {
	host, _ := os.Hostname() // the rest is enough without it
	return cmp.Or(host, "noisefloor") + "-" + strings.ToLower(rand.Text()[:6])
}

// Run watches and sends until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	var senders sync.WaitGroup
	defer senders.Wait()
	for _, r := range w.receivers {
		senders.Go(func() { w.deliver(ctx, r) })
	}
	for {
		_, released := w.engine.Releases.Newest()
		now := w.engine.Now()
		w.update(w.conditions(now), now)
		if !wait.ForNews(ctx, released, lookEvery) {
			return
		}
	}
}

// update fires the conditions that have lasted, and resolves the alerts whose
// conditions have gone. One that holds but has not yet lasted keeps its alert
// firing, so a restart resolves nothing.
func (w *Watcher) update(conditions []condition, now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var changes []alert
	pending := map[string]time.Time{}
	for _, c := range conditions {
		key := c.key()
		firstSeen := w.pending[key]
		if firstSeen.IsZero() {
			firstSeen = now
		}
		pending[key] = firstSeen
		if _, firing := w.Firing[key]; !firing && now.Sub(firstSeen) >= c.lasts {
			c.Since = now.UTC()
			w.Firing[key] = c.alert
			changes = append(changes, c.alert)
			w.engine.Log.Warn("an alert is firing", "alert", c.Name, "summary", c.Summary)
		}
	}
	for _, a := range w.firing() {
		if _, holds := pending[a.key()]; !holds {
			delete(w.Firing, a.key())
			a.Resolved = now.UTC()
			changes = append(changes, a)
			w.Resolved = append(w.Resolved, a)
			w.engine.Log.Info("an alert is resolved", "alert", a.Name, "summary", a.Summary)
		}
	}
	w.pending = pending
	w.Resolved = w.Resolved[max(0, len(w.Resolved)-mostResolved):]
	if len(changes) == 0 {
		return
	}
	for name, queue := range w.Queued {
		queue = append(queue, changes...)
		excess := max(0, len(queue)-mostQueued)
		if excess > 0 {
			w.monitor.AlertsLost(name, excess)
			w.engine.Log.Error("a receiver's queue is full, so it loses its oldest alerts", "sink", name, "lost", excess)
		}
		w.Queued[name] = queue[excess:]
	}
	w.save()
}

// firing returns the alerts that are firing, in a fixed order.
func (s *state) firing() (alerts []alert) {
	for _, key := range slices.Sorted(maps.Keys(s.Firing)) {
		alerts = append(alerts, s.Firing[key])
	}
	return alerts
}

// save stores the state. If the store has failed, the alerts still go out. The caller holds mu.
func (w *Watcher) save() {
	b := w.engine.Store.NewBatch()
	b.Put(storeKey, w.state)
	if err := w.engine.Store.Commit(b); err != nil {
		w.engine.Log.Error("the alerts could not be stored", "error", err)
	}
}
