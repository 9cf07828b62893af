package api

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// document is a response that is already written out.
type document struct {
	ContentType string `header:"Content-Type"`
	Next        string `header:"Next-Cursor" doc:"Pass this as cursor to get the following page"`
	Body        []byte
}

func (s *server) resultRoutes() {
	op := operation("get-results", http.MethodGet, "/v1/metrics/{name}/results", "Read released rows, with fresh serving noise", readers...)
	page := s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[results.Page](), true, "")
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{
		"application/json": {Schema: page}, "text/csv": {Schema: &huma.Schema{Type: "string"}},
	}}}
	route(s, op, s.getResults)

	op = operation("get-gauges", http.MethodGet, "/v1/gauges", "Read the latest released values as Prometheus gauges", readers...)
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{"text/plain": {Schema: &huma.Schema{Type: "string"}}}}}
	route(s, op, func(ctx context.Context, _ *struct{}) (*document, error) {
		var body bytes.Buffer
		s.engine.Audit.Tally(audit.Record{Principal: grantOf(ctx).Name, Action: "results.read", Detail: "gauges"})
		err := results.WriteGauges(&body, s.engine.Releases, s.engine.Metrics.Names(), grantOf(ctx).Sees)
		return &document{ContentType: "text/plain; version=0.0.4; charset=utf-8", Body: body.Bytes()}, err
	})
}

func (s *server) getResults(ctx context.Context, q *results.Query) (*document, error) {
	view, err := s.viewOf(q)
	if err != nil {
		return nil, err
	}
	page, err := results.Read(interruptible{s.engine.Releases, ctx}, *q, view, grantOf(ctx).Sees)
	if err == nil && len(page.Rows) == 0 {
		err = s.whyNoRows(ctx, q.Name)
	}
	if err != nil {
		return nil, err
	}
	dataset := cmp.Or(page.Dataset, recordOf(ctx).Dataset) // an empty page names none
	s.engine.Audit.Tally(s.engine.Metrics.ReadRecord(q.Name, dataset, grantOf(ctx).Name))
	var body bytes.Buffer
	err = page.Write(&body, q.Format)
	return &document{results.ContentType(q.Format), page.Next, body.Bytes()}, err
}

// interruptible stops a long read once its request has ended.
type interruptible struct {
	results.Log
	ctx context.Context
}

func (l interruptible) Each(metric string, from, to int64, use func(sink.Release) bool) error {
	err := l.Log.Each(metric, from, to, func(r sink.Release) bool {
		return l.ctx.Err() == nil && use(r)
	})
	return cmp.Or(err, l.ctx.Err())
}

func (s *server) viewOf(q *results.Query) (view results.View, err error) {
	if q.Compare != "" && q.Compare != results.Previous {
		view.Lag, err = s.lagOf(q.Compare)
	}
	switch {
	case err != nil:
	case q.Rollup != "" && q.Trailing != "":
		return view, &results.BadQuery{Parameter: "trailing", Problem: "use it or rollup, and not both"}
	case q.Trailing != "":
		view.Trailing, err = s.reachOf(q.Trailing)
	case q.Rollup != "":
		size, err := window.ParseSize(q.Rollup)
		if err != nil {
			return view, &results.BadQuery{Parameter: "rollup", Problem: err.Error()}
		}
		view.Rollup = func(dataset string, t time.Time) (start, end time.Time) {
			span := window.Grid{Size: size, Zone: s.zoneOf(dataset)}.At(t.Unix())
			return time.Unix(span.Start, 0), time.Unix(span.End, 0)
		}
	}
	return view, err
}

var daysOrWeeks = regexp.MustCompile(`^([1-9]\d{0,3})([dw])$`)

// reachOf counts days and weeks of daily windows on the calendar, where a day can have 23 or 25 hours.
func (s *server) reachOf(text string) (results.Reach, error) {
	var length config.Duration
	var days int
	if match := daysOrWeeks.FindStringSubmatch(text); match != nil {
		days, _ = strconv.Atoi(match[1]) // it is digits
		if match[2] == "w" {
			days *= 7
		}
		length.Duration = time.Duration(days) * 24 * time.Hour
	} else if err := length.UnmarshalText([]byte(text)); err != nil || length.Duration < time.Second {
		return nil, &results.BadQuery{Parameter: "trailing", Problem: "must be a length of time, such as 15m or 7d"}
	}
	return func(last sink.Release) time.Time {
		if days > 0 && last.End.Sub(last.Start) > 20*time.Hour {
			return last.End.In(s.zoneOf(last.Dataset)).AddDate(0, 0, -days)
		}
		return last.End.Add(-length.Duration)
	}, nil
}

var calendarLag = regexp.MustCompile(`^([1-9]\d{0,3})(d|w|mo|y)$`)

// lagOf goes back by days and longer on the calendar, to the same time on the wall clock.
func (s *server) lagOf(text string) (results.Lag, error) {
	match := calendarLag.FindStringSubmatch(text)
	if match == nil {
		length, err := time.ParseDuration(text)
		if err != nil || length < time.Second || length%time.Second != 0 {
			return nil, &results.BadQuery{Parameter: "compare", Problem: "must be previous, or how long before, such as 1h, 1d, 1w or 1mo"}
		}
		return func(_ string, t time.Time) (time.Time, bool) { return t.Add(-length), true }, nil
	}
	n, _ := strconv.Atoi(match[1]) // it is digits
	days := n * map[string]int{"d": 1, "w": 7}[match[2]]
	months := n * map[string]int{"mo": 1, "y": 12}[match[2]]
	return func(dataset string, t time.Time) (time.Time, bool) {
		t = t.In(s.zoneOf(dataset))
		earlier := t.AddDate(0, -months, -days)
		// AddDate moves on from a day or an hour that does not exist.
		return earlier, earlier.Hour() == t.Hour() && (months == 0 || earlier.Day() == t.Day())
	}, nil
}

func (s *server) zoneOf(dataset string) *time.Location {
	if d := s.engine.Config().Dataset(dataset); d != nil {
		return d.Time.Zone.Location
	}
	return time.UTC
}

// whyNoRows returns nil if the metric is one that the reader may see. A metric
// that was deleted, or only ever run over files, is known by its releases.
func (s *server) whyNoRows(ctx context.Context, name string) error {
	_, err := s.getMetric(ctx, &named{name})
	if !errors.Is(err, engine.ErrNotFound) {
		return err
	}
	latest, ok, err := s.engine.Releases.Latest(name)
	if err != nil {
		return err
	}
	if !ok {
		return engine.NoSuchMetric(name)
	}
	return maySeeMetric(ctx, name, latest.Dataset)
}
