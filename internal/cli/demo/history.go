package demo

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

//go:embed history.yaml
var metricsWithHistory []byte

// The first day that is shown has a monthly window behind it, so that is archived too.
const (
	daysShown    = 14
	daysArchived = daysShown + 29
)

// daysOf returns how many days of a metric's history are filled in. Each adds to the
// demo's start, so only the headlines that are sums get a second stretch to compare with.
func daysOf(m config.Metric) int {
	if m.Name == "revenue" || m.Name == "orders" {
		return 2 * daysShown
	}
	return daysShown
}

// fillHistory archives the visits up to a time, and registers their metrics with a
// backfill. It returns the metrics' names.
func (c client) fillHistory(ctx context.Context, now time.Time) (names []string, err error) {
	today := now.UTC().Truncate(day)
	if err := c.sendVisits(ctx, today.AddDate(0, 0, -daysArchived), now); err != nil {
		return nil, err
	}
	var metrics []config.Metric
	if err := yaml.UnmarshalWithOptions(metricsWithHistory, &metrics, yaml.Strict()); err != nil {
		return nil, err
	}
	for _, m := range metrics {
		m.Dataset = "visits"
		m.BackfillFrom = config.Label(today.AddDate(0, 0, -daysOf(m)).Format(time.DateOnly))
		body, err := json.Marshal(m)
		if err != nil {
			return nil, err
		}
		if err := c.call(ctx, http.MethodPost, "/v1/metrics", body, &struct{}{}); err != nil {
			return nil, fmt.Errorf("registering %s: %w", m.Name, err)
		}
		names = append(names, m.Name)
	}
	return names, nil
}

// sendVisits sends what visitors did in a stretch of time, a day to a request.
func (c client) sendVisits(ctx context.Context, from, to time.Time) error {
	for midnight := from.UTC().Truncate(day); midnight.Before(to); midnight = midnight.Add(day) {
		actions := slices.DeleteFunc(actionsOn(midnight), func(a action) bool { return a.at.Before(from) || !a.at.Before(to) })
		if len(actions) == 0 {
			continue
		}
		body := appendCSV([]byte(visitsHeader), actions)
		if err := c.call(ctx, http.MethodPost, "/v1/datasets/visits/events", body, &struct{}{}); err != nil {
			return err
		}
	}
	return nil
}
