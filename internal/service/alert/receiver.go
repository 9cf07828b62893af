package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
)

const (
	sendTimeout = 5 * time.Second
	longestWait = 30 * time.Second
)

// receiver is one place that hears of alerts.
type receiver struct {
	name, url string
	body      func(alert) any
	// remind is how often it must hear a firing alert again, if it forgets them.
	remind time.Duration
}

func newReceivers(c config.Alerts) (receivers []*receiver, _ *config.Error) {
	for secret, r := range map[*config.Secret]*receiver{
		&c.Webhook:      {name: "webhook", body: forSlack},
		&c.Alertmanager: {name: "alertmanager", body: forAlertmanager, remind: time.Minute},
	} {
		if secret.IsZero() {
			continue
		}
		address, err := secret.Reveal()
		if err != nil {
			return nil, config.Errorf("alerts."+r.name, "%v", err)
		}
		if !isWebURL(address) {
			return nil, config.Errorf("alerts."+r.name, "must be a URL that starts with http:// or https://")
		}
		r.url = address
		if secret == &c.Alertmanager { // its URL may be given with or without the route
			r.url = strings.TrimSuffix(strings.TrimRight(r.url, "/"), alertsRoute) + alertsRoute
		}
		receivers = append(receivers, r)
	}
	return receivers, nil
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// forSlack has the text that chat services show, and fields for programs, which they ignore.
func forSlack(a alert) any {
	status := "firing"
	if !a.Resolved.IsZero() {
		status = "resolved"
	}
	return struct {
		Text   string `json:"text"`
		Status string `json:"status"`
		alert
	}{fmt.Sprintf("[%s] %s", strings.ToUpper(status), a.Summary), status, a}
}

const alertsRoute = "/api/v2/alerts"

func forAlertmanager(a alert) any {
	labels := map[string]string{"alertname": a.Name, "severity": a.Severity}
	maps.Copy(labels, a.Labels)
	body := map[string]any{"labels": labels, "annotations": map[string]string{"summary": a.Summary}, "startsAt": a.Since}
	if !a.Resolved.IsZero() {
		body["endsAt"] = time.Unix(max(a.Resolved.Unix(), a.Since.Unix()+1), 0).UTC() // it refuses an end before the start
	}
	return []any{body}
}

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
		if err == nil {
			delay = lookEvery
		} else {
			delay = min(2*delay+lookEvery, longestWait)
		}
	}
}

// drain sends a receiver's queue, oldest first. A change leaves the queue only once it is taken.
func (w *Watcher) drain(ctx context.Context, r *receiver) error {
	for ctx.Err() == nil {
		w.mu.Lock()
		queue := w.Queued[r.name]
		w.mu.Unlock()
		if len(queue) == 0 {
			break
		}
		// A stop waits for this one, or it might be sent again after the restart.
		if err := r.send(context.WithoutCancel(ctx), queue[0]); err != nil {
			return err
		}
		w.mu.Lock()
		if left := w.Queued[r.name]; left[0].key() == queue[0].key() { // else it overflowed meanwhile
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
	for _, a := range firing {
		if err := r.send(ctx, a); err != nil {
			return err
		}
	}
	return nil
}

// A redirect would turn the POST into a GET, and lose the alert with a 200.
var client = &http.Client{
	Timeout:       sendTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (r *receiver) send(ctx context.Context, a alert) error {
	body, err := json.Marshal(r.body(a))
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err // a webhook's URL is its password
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d", response.StatusCode)
	}
	return nil
}
