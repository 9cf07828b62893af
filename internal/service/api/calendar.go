package api

import (
	"regexp"
	"strconv"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// ViewOf reads those of a query's parameters that take the datasets' calendars.
func ViewOf(c *config.Config, q results.Query) (view results.View, err error) {
	if q.Compare != "" && q.Compare != results.Previous {
		view.Lag, err = lagOf(c, q.Compare)
	}
	switch {
	case err != nil:
	case q.Rollup != "" && q.Trailing != "":
		return view, &results.BadQuery{Parameter: "trailing", Problem: "use it or rollup, and not both"}
	case q.Trailing != "":
		view.Trailing, err = reachOf(c, q.Trailing)
	case q.Rollup != "" && q.Rollup != results.All: // which takes no calendar
		size, err := window.ParseSize(q.Rollup)
		if err != nil {
			return view, &results.BadQuery{Parameter: "rollup", Problem: err.Error()}
		}
		view.Rollup = func(dataset string, t time.Time) (start, end time.Time) {
			span := window.Grid{Size: size, Zone: ZoneOf(c, dataset)}.At(t.Unix())
			return time.Unix(span.Start, 0), time.Unix(span.End, 0)
		}
	}
	return view, err
}

var daysOrWeeks = regexp.MustCompile(`^([1-9]\d{0,3})([dw])$`)

// reachOf counts days and weeks of daily windows on the calendar, where a day can have 23 or 25 hours.
func reachOf(c *config.Config, text string) (results.Reach, error) {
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
			return last.End.In(ZoneOf(c, last.Dataset)).AddDate(0, 0, -days)
		}
		return last.End.Add(-length.Duration)
	}, nil
}

var calendarLag = regexp.MustCompile(`^([1-9]\d{0,3})(d|w|mo|y)$`)

// lagOf goes back by days and longer on the calendar, to the same time on the wall clock.
func lagOf(c *config.Config, text string) (results.Lag, error) {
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
		t = t.In(ZoneOf(c, dataset))
		earlier := t.AddDate(0, -months, -days)
		// AddDate moves on from a day or an hour that does not exist.
		return earlier, earlier.Hour() == t.Hour() && (months == 0 || earlier.Day() == t.Day())
	}, nil
}

// ZoneOf returns a dataset's zone, or UTC for one that is no longer configured.
func ZoneOf(c *config.Config, dataset string) *time.Location {
	if d := c.Dataset(dataset); d != nil {
		return d.Time.Zone.Location
	}
	return time.UTC
}
