// Package results answers readers from the stored releases, with fresh serving
// noise each time. It can reach nothing else.
//
// Every number that it serves goes through [sink.Release.Renoised]. Filtering, ranking,
// paging, summing and comparing only post-process releases, so no read costs any budget.
package results

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// Log is the stored releases.
type Log interface {
	Browse(metric string, from, to int64, use paged.Visit) error     // the windows that start in [from, to), oldest first
	BrowseBack(metric string, from, to int64, use paged.Visit) error // the same, newest first
	Latest(metric string) (latest sink.Release, ok bool, err error)
}

// Query asks for a metric's rows.
type Query struct {
	Name     string `path:"name"`
	From     string `query:"from" doc:"Windows that start at or after this: RFC 3339, a date in UTC, or epoch milliseconds"`
	To       string `query:"to" doc:"Windows that start before this"`
	Top      int    `query:"top" minimum:"0" doc:"Only this many groups of each window: the largest by the first value, or by the one that by names"`
	By       string `query:"by" maxLength:"256" doc:"The value that top ranks by, or a histogram, for the sum of its bins"`
	Last     int    `query:"last" minimum:"0" maximum:"1000000" doc:"Only this many of the range's windows, the newest, counted before any are summed"`
	Rollup   string `query:"rollup" doc:"Sum the windows in each stretch of this length, such as 1h or 1d, or with all, those from from to to. It is free"`
	Trailing string `query:"trailing" doc:"At each window's end, sum the windows of this much time before it, such as 15m. It is free"`

	Group   []string `query:"group,explode" maxItems:"1000" doc:"Only the groups with this label, written FIELD:LABEL. Repeat it for several labels or fields"`
	SumOver []string `query:"sum_over,explode" maxItems:"16" doc:"Add up the groups that showed and differ only in this field. It may be repeated, and is free"`
	Rows    string   `query:"rows" doc:"Which rows to give, with commas between: groups, total, and rest for the total less the groups given. By default groups and, with no group filter, total"`
	Compare string   `query:"compare" doc:"Compare each row with the window before (previous), or with the one this long before, such as 1d, 1w or 1mo. It is free"`

	Limit  int    `query:"limit" minimum:"1" maximum:"100000" default:"10000" doc:"Rows in a page"`
	Cursor string `query:"cursor" doc:"The next of the page before"`
	Format string `query:"format" enum:"json,flat,csv,described" default:"json" doc:"flat and csv have one column for each label and number. described is json, with the dataset's zone and the order of the columns"`
}

// Page is some rows, oldest first.
type Page struct {
	Rows []sink.Row `json:"rows"`
	Next string     `json:"next,omitempty" doc:"Pass this as cursor to get the following page"`

	Cut   bool     `json:"cut,omitempty" doc:"The range has earlier windows, which last left out"`
	Notes []string `json:"notes,omitempty" doc:"What a sum or a comparison leaves out, and why"`

	Dataset string `json:"-"`
	columns rows.Columns
}

// Described is a page, with what it takes to lay its rows out.
type Described struct {
	Page
	Zone    string       `json:"zone"`
	Columns rows.Columns `json:"columns"`
}

// Describe returns the page, as one of a dataset in a zone.
func (p *Page) Describe(zone *time.Location) *Described {
	return &Described{*p, zone.String(), p.columns}
}

// AsMade is releases that take no serving noise. It is for the operator, who holds the store.
type AsMade struct{ Log }

// Browse is as the log's.
func (l AsMade) Browse(metric string, from, to int64, use paged.Visit) error {
	return l.Log.Browse(metric, from, to, func(r paged.Release) (bool, error) {
		r.Head.Renoise = 0
		if r.Head.Total != nil {
			r.Head.Total = new(*r.Head.Total) // the log may keep the one that it has given
			r.Head.Total.Renoise = 0
		}
		return use(r)
	})
}

// BadQuery is a parameter that cannot be read.
type BadQuery struct{ Parameter, Problem string }

func (e *BadQuery) Error() string { return e.Parameter + ": " + e.Problem }

// View is those of a query's parameters that take a calendar to read.
type View struct {
	Rollup   Stretch
	Trailing Reach
	Lag      Lag // nil unless compare states one
}

func (v View) sumsWindows() bool { return v.Rollup != nil || v.Trailing != nil }

// Read returns one page, from the releases of the datasets that the reader may see.
func Read(log Log, q Query, view View, visible func(dataset string) bool) (*Page, error) {
	from, fromErr := parseTime("from", q.From, math.MinInt64)
	to, toErr := parseTime("to", q.To, math.MaxInt64)
	kinds, kindsErr := q.kinds()
	pages, cursorErr := newPager(q.Cursor, q.Limit)
	if err := cmp.Or(fromErr, toErr, kindsErr, cursorErr); err != nil {
		return nil, err
	}
	if err := q.check(); err != nil {
		return nil, err
	}
	if q.Rollup == All {
		if min(from, to) < firstWritable || max(from, to) > lastWritable { // they become the row's own times
			return nil, &BadQuery{"rollup", "with all, from and to must lie in the years 1 to 9999"}
		}
		start, end := time.Unix(from, 0), time.Unix(to, 0)
		view.Rollup = func(string, time.Time) (time.Time, time.Time) { return start, end }
		log = endingBy{log, to}
	}
	var cut bool
	if q.Last > 0 && q.Cursor == "" { // a cursor already lies among those windows
		var err error
		if from, cut, err = startOfLast(log, q, from, to, visible); err != nil {
			return nil, err
		}
	}
	if q.Cursor != "" {
		from = max(from, pages.start)
	}

	rd := newReader(log, q, view, visible)
	var hasTotal, lacksTotal bool
	err := rd.each(from, to, func(g grouped) (more bool, err error) {
		hasTotal = hasTotal || g.Head.Total != nil
		lacksTotal = lacksTotal || g.Head.Total == nil && len(g.Head.Measures) > 0
		if g.Release, err = rd.top(g.Release); err != nil {
			return false, err
		}
		pieces, err := rd.piecesOf(g, kinds)
		if err != nil {
			return false, err
		}
		pages.endsSoon = rd.isSpent()
		return pages.take(g.Head.Start.Unix(), pieces)
	})
	if err != nil {
		return nil, err
	}

	// Only an answer that has seen all of its range knows that no version has what was asked for.
	sawAll := q.Cursor == "" && pages.next == ""
	needsTotal := q.Rows != "" && !slices.Equal(kinds, []string{ofGroups})
	switch {
	case q.Cursor == "" && rd.notes.nothingAdds != nil && !rd.notes.anyAdds:
		return nil, rd.notes.nothingAdds
	case sawAll && rd.filter.misfit != nil && !rd.filter.anyFits:
		return nil, rd.filter.misfit
	case sawAll && needsTotal && lacksTotal && !hasTotal:
		return nil, &BadQuery{"rows", "this metric has no total; register it with totals: true"}
	case needsTotal && lacksTotal:
		rd.notes.add("Some windows have no total, because they are of a version without totals: true.")
	}

	for i := range pages.pieces {
		pages.pieces[i].serve()
	}
	if q.Compare != "" {
		rd.notes.add(onlyOurNoise)
		if err := rd.compare(pages); err != nil {
			return nil, err
		}
	}
	page := &Page{Rows: []sink.Row{}, Next: pages.next, Cut: cut, Notes: rd.notes.list}
	page.columns = pages.columns
	page.columns.Summed = view.sumsWindows()
	page.columns.OverGroups = len(q.SumOver) > 0
	page.columns.Rest = slices.Contains(kinds, ofRest)
	page.columns.Compared = q.Compare != ""
	for _, p := range pages.pieces {
		page.Rows = append(page.Rows, p.rows...)
		page.Dataset = p.window.Head.Dataset
	}
	return page, nil
}

// check refuses parameters that make no sense together.
func (q Query) check() error {
	switch {
	case q.By != "" && q.Top == 0:
		return &BadQuery{"by", "it says what top ranks by, so give top too"}
	case q.Rollup != All:
		return nil
	case q.From == "" || q.To == "":
		return &BadQuery{"rollup", "all sums the windows between from and to, so give both"}
	case q.Compare != "" || q.Last > 0:
		return &BadQuery{"rollup", "all cannot go with compare or last; give a length, such as 1w"}
	}
	return nil
}

// kinds returns the kinds of row that a query wants. A total is of all groups, so
// beside some chosen ones it would mislead, unless it is asked for.
func (q Query) kinds() ([]string, error) {
	switch {
	case q.Rows == "" && len(q.Group) > 0:
		return []string{ofGroups}, nil
	case q.Rows == "":
		return []string{ofGroups, ofTotal}, nil
	}
	kinds := strings.Split(q.Rows, ",")
	for _, kind := range kinds {
		if kind != ofGroups && kind != ofRest && kind != ofTotal {
			return nil, &BadQuery{"rows", "list some of groups, rest and total, as in rows=groups,rest"}
		}
	}
	slices.Sort(kinds) // which is also the order of their rows
	return slices.Compact(kinds), nil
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
