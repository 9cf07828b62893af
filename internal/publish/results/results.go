// Package results answers readers from the stored releases, with fresh serving
// noise each time. It can reach nothing else.
//
// Every number that it serves goes through [sink.Release.Renoised]. Ranking, paging
// and summing windows only post-process releases, so no read costs any budget.
package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// Log is the stored releases.
type Log interface {
	Each(metric string, from, to int64, use func(sink.Release) bool) error
	Latest(metric string) (latest sink.Release, ok bool, err error)
}

// Query asks for a metric's rows.
type Query struct {
	Name     string `path:"name"`
	From     string `query:"from" doc:"Windows that start at or after this: RFC 3339, a date in UTC, or epoch milliseconds"`
	To       string `query:"to" doc:"Windows that start before this"`
	Top      int    `query:"top" minimum:"0" doc:"Only this many groups of each window: the largest by the first measure"`
	Rollup   string `query:"rollup" doc:"Sum the windows in each stretch of this length, such as 1h or 1d. It is free"`
	Trailing string `query:"trailing" doc:"At each window's end, sum the windows of this much time before it, such as 15m. It is free"`
	Limit    int    `query:"limit" minimum:"1" maximum:"100000" default:"10000" doc:"Rows in a page"`
	Cursor   string `query:"cursor" doc:"The next of the page before"`
	Format   string `query:"format" enum:"json,flat,csv" default:"json" doc:"flat and csv have one column for each label and number"`
}

// Page is some rows, oldest first.
type Page struct {
	Rows []sink.Row `json:"rows"`
	Next string     `json:"next,omitempty" doc:"Pass this as cursor to get the following page"`

	Notes []string `json:"notes,omitempty" doc:"What a roll-up or a trailing sum has left out, and why"`

	Dataset string `json:"-"`
	columns rows.Columns
}

// BadQuery is a parameter that cannot be read.
type BadQuery struct{ Parameter, Problem string }

func (e *BadQuery) Error() string { return e.Parameter + ": " + e.Problem }

// View is how a query's windows are summed, once its rollup or trailing has been read.
type View struct {
	Rollup   Stretch
	Trailing Reach
}

// Read returns one page, from the releases of the datasets that the reader may see.
func Read(log Log, q Query, view View, visible func(dataset string) bool) (*Page, error) {
	from, fromErr := parseTime("from", q.From, math.MinInt64)
	to, toErr := parseTime("to", q.To, math.MaxInt64)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	// A cursor is a window's start, and how many rows with that start have been given.
	var start int64
	var given int // rows with that start, on this page and those before
	var skip int  // those on the pages before
	if q.Cursor != "" {
		if _, err := fmt.Sscanf(q.Cursor, "%d.%d", &start, &skip); err != nil || skip < 0 {
			return nil, &BadQuery{"cursor", "pass the value of next unchanged"}
		}
		from = max(from, start)
	}

	page := &Page{Rows: []sink.Row{}}
	if view.Rollup != nil || view.Trailing != nil {
		sums := &combined{Log: log, visible: visible, rollup: view.Rollup, trailing: view.Trailing, left: map[string]bool{}}
		defer func() { page.Notes = sums.notes() }()
		log = sums
		page.columns.Summed = true
	}
	return page, log.Each(q.Name, from, to, func(r sink.Release) bool {
		if !visible(r.Dataset) {
			return true
		}
		if r.Start.Unix() != start {
			start = r.Start.Unix()
			given = 0
			skip = 0
		}
		r.Cells = top(r.Cells, q.Top)
		size := max(len(r.Cells), 1) // a window with no cell still has a row
		first := min(max(skip-given, 0), size)
		last := min(size, first+q.Limit-len(page.Rows))
		if first < last {
			r.Cells = r.Cells[min(first, len(r.Cells)):min(last, len(r.Cells))]
			page.Rows = append(page.Rows, r.Renoised()...)
			page.columns.Add(r)
			page.Dataset = r.Dataset
		}
		given += last
		if last < size {
			page.Next = fmt.Sprintf("%d.%d", start, given)
		}
		return page.Next == ""
	})
}

// top keeps the n largest cells, in their order. It ranks by the release, so
// that the same groups come back each time.
func top(cells []sink.Cell, n int) []sink.Cell {
	if n == 0 || len(cells) <= n {
		return cells
	}
	size := func(c sink.Cell) float64 {
		if len(c.Estimates) == 0 {
			return math.Inf(-1)
		}
		return c.Estimates[0].Value
	}
	cells = slices.Clone(cells)
	slices.SortStableFunc(cells, func(a, b sink.Cell) int { return cmp.Compare(size(b), size(a)) })
	slices.SortFunc(cells[:n], func(a, b sink.Cell) int { return slices.Compare(a.Labels, b.Labels) })
	return cells[:n]
}

// parseTime returns the first whole second that is not before a time.
func parseTime(parameter, text string, fallback int64) (int64, error) {
	if text == "" {
		return fallback, nil
	}
	if t, err := time.Parse("20060102", text); err == nil { // as seconds it would be in 1970
		return t.Unix(), nil
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		if n < 1e11 { // as milliseconds that would be before 1974
			return n, nil
		}
		return (n-1)/1000 + 1, nil
	}
	t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1)) // a URL turns + into a space
	if err != nil {
		t, err = time.Parse(time.DateOnly, text)
	}
	if err != nil {
		return 0, &BadQuery{parameter, "write it as 2026-03-02T09:00:00Z, 2026-03-02 or epoch milliseconds"}
	}
	return t.Add(time.Second - 1).Unix(), nil
}
