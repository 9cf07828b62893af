// Package alert tells on-call of trouble. Each change of an alert is stored
// first and then sent, in order, until its receiver takes it.
package alert

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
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

// book is what outlives a restart.
type book struct {
	Firing map[string]alert   `json:"firing"`
	Queued map[string][]alert `json:"queued"` // by receiver
}

// Watcher looks for trouble and reports it.
type Watcher struct {
	engine    *engine.Engine
	monitor   *ops.Monitor
	tokens    *auth.Tokens
	receivers []*receiver

	pending map[string]time.Time // when each condition was first seen
	intake  map[string][]intakeAt

	mu sync.Mutex
	book
}

// NewWatcher loads the alerts that were firing, and those not yet delivered.
func NewWatcher(e *engine.Engine, monitor *ops.Monitor, tokens *auth.Tokens) (*Watcher, *config.Error) {
	w := &Watcher{engine: e, monitor: monitor, tokens: tokens, intake: map[string][]intakeAt{}}
	var mistake *config.Error
	if w.receivers, mistake = newReceivers(e.Config().Alerts); mistake != nil {
		return nil, mistake
	}
	w.book = book{map[string]alert{}, map[string][]alert{}}
	if _, err := e.Store().Read(storeKey, &w.book); err != nil {
		return nil, config.Errorf("alerts", "the stored alerts cannot be read: %v", err)
	}
	queued := map[string][]alert{}
	for _, r := range w.receivers {
		var known bool
		if queued[r.name], known = w.Queued[r.name]; !known { // a new receiver hears what is firing
			queued[r.name] = w.firing()
		}
	}
	w.Queued = queued
	w.rememberDrift()
	return w, nil
}

// Run watches and sends until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	var senders sync.WaitGroup
	defer senders.Wait()
	for _, r := range w.receivers {
		senders.Go(func() { w.deliver(ctx, r) })
	}
	for more := true; more; {
		_, released := w.engine.Releases().Newest()
		now := w.engine.Now()
		w.update(w.conditions(now), now)
		more = wait.ForNews(ctx, released, lookEvery)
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
		if pending[key] = w.pending[key]; pending[key].IsZero() {
			pending[key] = now
		}
		if _, firing := w.Firing[key]; !firing && now.Sub(pending[key]) >= c.lasts {
			c.Since = now.UTC()
			w.Firing[key], changes = c.alert, append(changes, c.alert)
			w.engine.Log.Warn("an alert is firing", "alert", c.Name, "summary", c.Summary)
		}
	}
	for _, a := range w.firing() {
		if _, holds := pending[a.key()]; !holds {
			delete(w.Firing, a.key())
			a.Resolved = now.UTC()
			changes = append(changes, a)
			w.engine.Log.Info("an alert is resolved", "alert", a.Name, "summary", a.Summary)
		}
	}
	if w.pending = pending; len(changes) == 0 {
		return
	}
	for name, queue := range w.Queued {
		queue = append(queue, changes...)
		w.Queued[name] = queue[max(0, len(queue)-mostQueued):]
	}
	w.save()
}

func (b *book) firing() (alerts []alert) {
	for _, key := range slices.Sorted(maps.Keys(b.Firing)) {
		alerts = append(alerts, b.Firing[key])
	}
	return alerts
}

// save stores the book. If the store has failed, the alerts still go out.
func (w *Watcher) save() {
	b := w.engine.Store().NewBatch()
	b.Put(storeKey, w.book)
	if err := w.engine.Store().Commit(b); err != nil {
		w.engine.Log.Error("the alerts could not be stored", "error", err)
	}
}
