package alert

import (
	"context"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
)

const longestWait = 30 * time.Second

// deliver sends a receiver its queue, trying ever less often while that fails.
func (w *Watcher) deliver(ctx context.Context, r *receiver) {
	var reminded time.Time
	for delay := time.Duration(0); wait.For(ctx, delay); {
		err := w.drain(ctx, r)
		now := w.engine.Now()
		reminderDue := r.remind > 0 && now.Sub(reminded).Abs() >= r.remind
		if err == nil && reminderDue {
			err = w.remind(ctx, r)
			if err == nil {
				reminded = now
			}
		}
		if ctx.Err() == nil {
			w.monitor.SinkState(r.name, err)
		}
		pause := pauseAfter(err, now)
		w.pause(ctx, now, pause)
		if err == nil || pause > 0 {
			delay = lookEvery
		} else {
			delay = min(2*delay+lookEvery, longestWait)
		}
	}
}

// pause waits until the engine's clock is so far from a time, in case it goes back too.
func (w *Watcher) pause(ctx context.Context, since time.Time, length time.Duration) {
	for w.engine.Now().Sub(since).Abs() < length {
		if !wait.For(ctx, lookEvery) {
			return
		}
	}
}

// drain sends a receiver's queue, oldest first. A change leaves the queue only once it or a stand-in is taken.
func (w *Watcher) drain(ctx context.Context, r *receiver) error {
	for ctx.Err() == nil {
		w.mu.Lock()
		queue := w.Queued[r.name]
		w.mu.Unlock()
		if len(queue) == 0 {
			break
		}
		a := queue[0]
		// A stop waits for this one, or it might be sent again after the restart.
		givenUp, err := r.offer(context.WithoutCancel(ctx), a, w.from)
		if err != nil {
			return err
		}
		if givenUp != nil {
			w.monitor.AlertsLost(r.name, 1)
			w.engine.Log.Error("a receiver refused an alert, so later ones go on without it", "sink", r.name, "alert", a.Name, "summary", a.Summary, "error", givenUp)
		}
		w.mu.Lock()
		if left := w.Queued[r.name]; left[0].key() == a.key() { // else it overflowed meanwhile
			w.Queued[r.name] = slices.Clone(left[1:])
			w.save()
		}
		w.mu.Unlock()
	}
	return nil
}

func (w *Watcher) remind(ctx context.Context, r *receiver) error {
	w.mu.Lock()
	firing := w.firing()
	w.mu.Unlock()
	if len(firing) == 0 { // so that a wrong address is found before it is needed
		return r.send(ctx, noAlerts)
	}
	for _, a := range firing {
		if _, err := r.offer(ctx, a, w.from); err != nil { // drain has reported any that is refused
			return err
		}
	}
	return nil
}
