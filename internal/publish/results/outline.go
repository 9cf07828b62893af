package results

import (
	"math"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// outlineReach bounds the windows that an outline reads in search of one with values.
const outlineReach = 10_000

// Outline says where a metric's newest results lie, and what they hold. It follows
// from releases alone, so a metric that is not registered has one too.
type Outline struct {
	Zone    string       `json:"zone"`
	Newest  Window       `json:"newest,omitzero" doc:"Its newest window, whatever the status"`
	Shown   Window       `json:"shown,omitzero" doc:"The newest with values, if that is among the newest 10,000"`
	Step    int64        `json:"step,omitempty" doc:"The seconds from one window's end to the next one's"`
	Columns rows.Columns `json:"columns" doc:"Of the windows from shown to newest"`
	Adds    []string     `json:"adds,omitempty" doc:"The values that a roll-up keeps"`

	Dataset string `json:"-"`
}

// Window is the time that one release covers.
type Window struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// ReadOutline returns the outline, but for its zone, of the releases that the reader may see.
func ReadOutline(log Log, metric string, visible func(dataset string) bool) (*Outline, error) {
	o := &Outline{}
	var read int
	err := log.BrowseBack(metric, math.MinInt64, math.MaxInt64, func(stored paged.Release) (bool, error) {
		r := stored.Head
		if !visible(r.Dataset) {
			return true, nil
		}
		read++
		window := Window{r.Start.UTC(), r.End.UTC()}
		if read == 1 {
			o.Dataset = r.Dataset
			o.Newest = window
			o.Step = r.End.Unix() - r.Start.Unix()
		}
		// Sliding windows are longer than their step, which only two of them tell.
		if apart := o.Newest.End.Unix() - r.End.Unix(); read == 2 && r.Sliding && apart > 0 {
			o.Step = min(o.Step, apart)
		}
		if o.Shown.End.IsZero() {
			o.take(r)
			if r.Status == sink.Released || r.Total != nil && r.Total.Status == sink.Released {
				o.Shown = window
			}
		}
		return read < 2 || o.Shown.End.IsZero() && read < outlineReach, nil
	})
	return o, err
}

// take adds a release's values. Where versions disagree on whether one adds up, the first taken decides.
func (o *Outline) take(r sink.Release) {
	kept, _ := summable(r.Measures)
	for _, m := range kept {
		if !m.Hidden && !r.Sliding && r.Since.IsZero() && !slices.Contains(o.Columns.Measures, m.Name) {
			o.Adds = append(o.Adds, m.Name)
		}
	}
	o.Columns.Add(r)
}

// startOfLast returns where the last n windows of a range start, and whether it has earlier ones.
func startOfLast(log Log, q Query, from, to int64, visible func(dataset string) bool) (start int64, cut bool, err error) {
	var read int
	err = log.BrowseBack(q.Name, from, to, func(r paged.Release) (bool, error) {
		if !visible(r.Head.Dataset) {
			return true, nil
		}
		read++
		cut = read > q.Last
		if !cut {
			start = r.Head.Start.Unix()
		}
		return !cut, nil
	})
	if !cut {
		start = from
	}
	return start, cut, err
}
