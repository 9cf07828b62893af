package query

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Question is a request that has been checked: a query for the engine, and what is
// then done with its releases. That is all post-processing.
type Question struct {
	engine.Query

	definition config.Metric // as it was asked, with what its SQL stands for
	request    Request       // as it was sent
	identity   string
	meaning    string // the identity that it would have with no name or description
	asked      window.Span
	present    int64 // the end of the second in which it was asked

	pick     *metric.Pick
	decimals map[string]int
}

// answer is what is stored of a query. It has releases or else, if those were worked on, rows.
type answer struct {
	engine.Answer
	Rows       []sink.Row     `json:"rows,omitempty"`
	Definition *config.Metric `json:"definition,omitempty"` // if it was SQL
	Columns    rows.Columns   `json:"columns,omitzero"`     // of Rows, if the releases are gone
}

// Explain adds to a quote what is peculiar to the question.
func (q Question) Explain(quote report.Quote) report.Quote {
	keptRunning := quote.KeptRunning() // which a query never is
	quote.Words = slices.DeleteFunc(quote.Words, func(line string) bool { return line == keptRunning })
	if q.isWhole() {
		words := fmt.Sprintf("It has no bucket of time, so each group gets one row for the whole range. "+
			"That is one window of %s, of which only the range is read and paid for.", quote.Window)
		quote.Words = slices.Insert(quote.Words, 1, words)
		if quote.Translation != nil {
			quote.Translation.Window = ""
		}
	}
	return quote
}

// finish dates, picks and rounds the rows of the engine's answer.
func (q Question) finish(from engine.Answer) answer {
	a := answer{Answer: from}
	if q.definition.SQL != "" {
		a.Definition = &q.definition
	}
	if q.isWhole() {
		q.dateWhole(&a.Releases[0], a.Read)
	}
	if q.pick == nil && q.decimals == nil {
		return a
	}

	if q.pick != nil {
		a.Rows = q.pick.Rows(a.Releases)
	} else {
		a.Rows = a.rows()
	}
	a.Columns = a.columns()
	a.Releases = nil
	for _, row := range a.Rows {
		for name, places := range q.decimals {
			if v, has := row.Values[name]; has {
				row.Values[name] = rounded(v, places)
			}
		}
	}
	return a
}

// dateWhole gives the one release of a whole range the time that was read, in place of its window's.
func (q Question) dateWhole(r *sink.Release, read window.Span) {
	r.Start = time.Unix(read.Start, 0).UTC()
	r.End = time.Unix(read.End, 0).UTC()
	r.Partial = read != q.asked || read.End > q.present
	if r.Total != nil {
		q.dateWhole(r.Total, read)
	}
}

// rounded rounds an interval outwards, so that it holds all that it did.
func rounded(v sink.Value, places int) sink.Value {
	power := math.Pow10(max(places, -places))
	to := func(round func(float64) float64, x float64) float64 {
		if places < 0 {
			return round(x/power)*power + 0 // adding 0 turns -0 into 0
		}
		if nearest := math.Round(x*power) / power; nearest == x { // or the product's error could move it a step
			return x
		}
		return round(x*power)/power + 0
	}
	return sink.Value{Value: to(math.Round, v.Value), Low: to(math.Floor, v.Low), High: to(math.Ceil, v.High)}
}

func (a answer) rows() []sink.Row {
	all := a.Rows
	for _, release := range a.Releases {
		all = append(all, release.Rows()...)
	}
	return all
}

// columns returns the order of the groups and the values, which rows do not have.
func (a answer) columns() rows.Columns {
	c := a.Columns
	for _, release := range a.Releases {
		c.Add(release)
	}
	if a.Definition != nil { // a value that no window has learned a bound for is a column still
		c.Join(rows.Columns{Groups: a.Definition.GroupBy})
		for _, output := range metric.Outputs(*a.Definition) {
			if !output.Hidden {
				c.Join(rows.Columns{Measures: []string{output.Name}})
			}
		}
	}
	return c
}

// fill gives a reply the answer as it is. It gets no serving noise, so that a retry can be told from a new query.
func (a answer) fill(reply *Reply) {
	reply.Rows = a.rows()
	reply.Columns = new(a.columns())
	reply.Cost = &a.Cost
	reply.Warning = a.Warning
	reply.Definition = a.Definition
}

// Reply returns the reply to a question that the engine has answered over files.
func (q Question) Reply(a engine.Answer) Reply {
	reply := Reply{State: Done, Periods: a.Cost.Periods, Dataset: q.definition.Dataset}
	q.finish(a).fill(&reply)
	return reply
}
