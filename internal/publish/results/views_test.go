package results

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/sink"
)

func hour(h int) time.Time { return time.Unix(int64(h)*3600, 0).UTC() }

func seesAll(string) bool { return true }

var (
	byTwoHours = func(_ string, t time.Time) (time.Time, time.Time) {
		return t.Truncate(2 * time.Hour), t.Truncate(2 * time.Hour).Add(2 * time.Hour)
	}
	lastTwoHours = func(last sink.Release) time.Time { return last.End.Add(-2 * time.Hour) }
)

func lagOf(d time.Duration) Lag {
	return func(_ string, t time.Time) (time.Time, bool) { return t.Add(-d), true }
}

func quotient(of, to string) *sink.Formula {
	return &sink.Formula{Operator: "/", Operands: []sink.Formula{{Name: of}, {Name: to}}}
}

// shopHour returns an exact release. Each cell is written "FR ios 40 4", with its views and
// its sales, or "FR ios" if it is suppressed. Half as many people as views are in it.
func shopHour(h int, total string, cells ...string) sink.Release {
	r := sink.Release{Metric: "m", Start: hour(h), End: hour(h + 1), Status: sink.Released, Measures: []sink.Measure{
		{Name: "sales", Adds: true, Whole: true, Hidden: true},
		{Name: "views", Adds: true, Whole: true},
		{Name: "people", Whole: true},
		{Name: "rate", Formula: quotient("sales", "views")},
		{Name: "each", Formula: quotient("views", "people")},
	}}
	cellOf := func(labels int, text string) sink.Cell {
		words := strings.Fields(text)
		cell := sink.Cell{Labels: words[:labels]}
		var views, sales float64
		if _, err := fmt.Sscan(strings.Join(words[labels:], " "), &views, &sales); err == nil {
			for _, x := range []float64{sales, views, views / 2, 0, 0} {
				cell.Estimates = append(cell.Estimates, sink.Estimate{Value: x, Low: x, High: x})
			}
		}
		return cell
	}
	all := r
	all.Cells = []sink.Cell{cellOf(0, total)}
	r.Total = &all
	r.GroupBy = []string{"country", "app"}
	for _, text := range cells {
		r.Cells = append(r.Cells, cellOf(2, text))
	}
	return r
}

var shop = listed{
	shopHour(0, "200 20", "DE ios 20 2", "FR ios 40 4", "FR web 60 16", "IS web"),
	shopHour(1, "300 30", "DE ios 30 8", "FR ios 50 6", "FR web 50 4"),
	shopHour(2, "320 40", "DE ios 30 3", "DE web 10 1", "FR ios 100 5", "FR web 60 3"),
	{Metric: "m", Start: hour(3), End: hour(4), Status: sink.Exhausted},
}

func brief(rows []sink.Row) string {
	var lines []string
	for _, row := range rows {
		words := append([]string{fmt.Sprint(row.Start.Hour(), "h")}, slices.Sorted(maps.Values(row.Group))...)
		for _, mark := range []struct {
			is   bool
			word string
		}{{row.Total, "total"}, {row.Rest, "rest"}, {row.Status != sink.Released, string(row.Status)}, {row.Summed > 0, fmt.Sprint("of ", row.Summed)}, {row.Partial, "partial"}} {
			if mark.is {
				words = append(words, mark.word)
			}
		}
		if v, has := row.Values["views"]; has {
			words = append(words, fmt.Sprint(v.Value))
		}
		if c := row.Comparison; c != nil && c.Status == sink.Compared {
			words = append(words, fmt.Sprintf("%+g %s", c.Values["views"].Difference.Value, c.Values["views"].Direction))
		} else if c != nil {
			words = append(words, "("+string(c.Status)+")")
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, "; ")
}

func mustRead(t *testing.T, log Log, q Query, view View) *Page {
	t.Helper()
	if q.Limit == 0 {
		q.Limit = 100_000
	}
	page, err := Read(log, q, view, seesAll)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func TestViewsCombineAndPagesOfAnySizeGiveTheSameRows(t *testing.T) {
	app := []string{"app"}
	for _, c := range []struct {
		query Query
		view  View
		want  string
	}{
		{Query{To: "1"}, View{}, "0h DE ios 20; 0h FR ios 40; 0h FR web 60; 0h IS web suppressed; 0h total 200"},
		{Query{Top: 1}, View{}, "0h FR web 60; 0h total 200; 1h FR ios 50; 1h total 300; 2h FR ios 100; 2h total 320; 3h exhausted"},
		{Query{Rows: "total"}, View{}, "0h total 200; 1h total 300; 2h total 320; 3h total exhausted"},
		{Query{Rows: "rest", To: "7200"}, View{}, "0h rest 80; 1h rest 170"},
		{Query{Rows: "total,rest,groups", Top: 1, To: "1"}, View{}, "0h FR web 60; 0h rest 140; 0h total 200"},
		{Query{Group: []string{"country:DE", "country:IS", "app:web"}}, View{}, "0h IS web suppressed; 1h suppressed; 2h DE web 10; 3h exhausted"},
		{Query{Group: []string{"country:FR"}, Rows: "rest", To: "1"}, View{}, "0h rest 100"},
		{Query{SumOver: app, To: "1"}, View{}, "0h DE of 1 partial 20; 0h FR of 2 partial 100; 0h IS suppressed; 0h total 200"},
		{Query{SumOver: []string{"app", "country"}, Rows: "groups", To: "1"}, View{}, "0h of 3 partial 120"},
		{Query{SumOver: []string{"country"}, Group: []string{"country:FR"}, Top: 1, To: "1"}, View{}, "0h web of 1 partial 60"},
		{Query{SumOver: app, Top: 1, Rows: "groups,rest,total"}, View{Rollup: byTwoHours},
			"0h FR of 2 partial 200; 0h rest 300; 0h total 500; 2h FR of 2 partial 160; 2h rest partial 160; 2h total partial 320"},
		{Query{Rows: "total", From: "0"}, View{Trailing: lastTwoHours}, "0h total 500; 1h total 620; 2h total partial 320"},

		{Query{Compare: Previous, Group: []string{"country:DE"}}, View{},
			"0h DE ios 20 (no_window); 1h DE ios 30 +10 up; 2h DE ios 30 +0 within_noise; 2h DE web 10 (hidden); 3h exhausted"},
		// The earlier window lies before from, and its group need not be among its top.
		{Query{Compare: "2h", From: "7200", To: "7201", Top: 1}, View{Lag: lagOf(2 * time.Hour)}, "2h FR ios 100 +60 up; 2h total 320 +120 up"},
		{Query{Compare: Previous, SumOver: app, Rows: "groups,rest", From: "3600", To: "7201"}, View{},
			"1h DE of 1 partial 30 +10 up; 1h FR of 2 partial 100 +0 within_noise; 1h rest 170 +90 up; " +
				"2h DE of 2 partial 40 (hidden); 2h FR of 2 partial 160 +60 up; 2h rest 120 (hidden)"},
		{Query{Compare: Previous, Rows: "rest", Top: 1, From: "7200", To: "7201"}, View{}, "2h rest 220 -30 down"},
		{Query{Compare: Previous, Rows: "total"}, View{Rollup: byTwoHours}, "0h total 500 (no_window); 2h total partial 320 (partial)"},
		{Query{Compare: "1h", Rows: "total", From: "3600", To: "3601"}, View{Trailing: lastTwoHours, Lag: lagOf(time.Hour)}, "1h total 620 +120 up"},
	} {
		all := mustRead(t, shop, c.query, c.view).Rows
		if got := brief(all); got != c.want {
			t.Errorf("%+v:\n got %s\nwant %s", c.query, got, c.want)
		}
		for limit := 1; limit <= len(all); limit++ {
			var rows []sink.Row
			q := c.query
			q.Limit = limit
			for more := true; more; more = q.Cursor != "" {
				page := mustRead(t, shop, q, c.view)
				rows = append(rows, page.Rows...)
				q.Cursor = page.Next
			}
			if !reflect.DeepEqual(rows, all) {
				t.Errorf("%+v: pages of %d give %s", c.query, limit, brief(rows))
			}
		}
	}
}

func TestASumsRatioIsTheRatioOfItsSums(t *testing.T) {
	for name, c := range map[string]struct {
		query Query
		view  View
		rate  float64
	}{
		"over windows": {Query{Group: []string{"country:DE"}}, View{Rollup: byTwoHours}, 10.0 / 50},
		"over groups":  {Query{Group: []string{"country:FR"}, SumOver: []string{"app"}}, View{}, 20.0 / 100},
		"the rest":     {Query{Group: []string{"country:FR"}, Rows: "rest"}, View{}, 0},
	} {
		page := mustRead(t, shop, c.query, c.view)
		values := page.Rows[0].Values
		if names := slices.Sorted(maps.Keys(values)); !slices.Equal(names, []string{"rate", "views"}) || values["rate"].Value != c.rate {
			t.Errorf("%s: got %v", name, values)
		}
		if !slices.ContainsFunc(page.Notes, func(note string) bool { return strings.HasPrefix(note, "each, people cannot be summed") }) {
			t.Errorf("%s: the notes are %q", name, page.Notes)
		}
	}

	// In the first hour sales had no bound, and no value.
	first := shopHour(0, "", "DE ios 20 2")
	first.Cells[0].Estimates[0].Absent = true
	row := mustRead(t, listed{first, shop[1]}, Query{}, View{Rollup: byTwoHours}).Rows[0]
	if _, has := row.Values["rate"]; has || row.Values["views"].Value != 50 {
		t.Errorf("a ratio of one window to two: %+v", row)
	}
}

func TestTopRanksByTheFirstValueThatRowsHave(t *testing.T) {
	r := shopHour(0, "", "DE ios 20 10", "FR ios 0 0", "FR web 60 16", "IS web")
	r.Measures[1].Hidden = true
	r.Measures[2].Hidden = true
	for n, want := range map[int]string{1: "0h DE ios", 2: "0h DE ios; 0h FR web", 3: "0h DE ios; 0h FR ios; 0h FR web"} {
		if got := brief(mustRead(t, listed{r}, Query{Top: n, Rows: "groups"}, View{}).Rows); got != want {
			t.Errorf("the top %d by rate are %s", n, got)
		}
	}
}

func TestWhatCannotBeAnsweredIsRefused(t *testing.T) {
	changed := func(change func(*sink.Release)) listed {
		r := shopHour(0, "200 20", "DE ios 20 2")
		change(&r)
		return listed{r}
	}
	onlyPeople := changed(func(r *sink.Release) { r.Measures[1].Adds = false })
	sliding := changed(func(r *sink.Release) { r.Sliding = true })
	for _, c := range []struct {
		log   listed
		query Query
		view  View
		want  string
	}{
		{shop, Query{Group: []string{"FR"}}, View{}, "group: write a field, a colon and a label, as in country:FR; this metric is grouped by country, app"},
		{shop, Query{SumOver: []string{"city"}}, View{}, `sum_over: there is no field "city"`},
		{shop, Query{Rows: "all"}, View{}, "rows: list some of"},
		{changed(func(r *sink.Release) { r.Total = nil }), Query{Rows: "groups,rest"}, View{}, "rows: this metric has no total"},
		{onlyPeople, Query{SumOver: []string{"app"}}, View{}, "sum_over: each, people, rate, views cannot be summed over groups: one person can be in several"},
		{onlyPeople, Query{Rows: "rest"}, View{}, "rows: each, people, rate, views cannot be summed"},
		{sliding, Query{}, View{Rollup: byTwoHours}, "rollup: these windows slide"},
		{sliding, Query{}, View{Trailing: lastTwoHours}, "trailing: these windows slide"},
	} {
		c.query.Limit = 10
		_, err := Read(c.log, c.query, c.view, seesAll)
		if bad, is := errors.AsType[*BadQuery](err); !is || !strings.HasPrefix(bad.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}

	// One window that lacks what is asked for does not spoil the others.
	other := changed(func(r *sink.Release) { r.GroupBy = []string{"city", "app"} })
	page := mustRead(t, append(other, shop[1]), Query{Group: []string{"country:DE"}}, View{})
	if brief(page.Rows) != "1h DE ios 30" || len(page.Notes) != 1 {
		t.Errorf("got %s, with %q", brief(page.Rows), page.Notes)
	}
	if got := brief(mustRead(t, append(onlyPeople, shop[1]), Query{Top: 1, Rows: "groups"}, View{Rollup: byTwoHours}).Rows); got != "0h FR ios partial 50" {
		t.Errorf("got %s", got)
	}
}

func TestWindowsAreComparedOnlyWithTheirLike(t *testing.T) {
	counted := func(since, start, end int, views string) sink.Release {
		r := *shopHour(0, views+" 0").Total
		r.Start = hour(start)
		r.End = hour(end)
		if since >= 0 {
			r.Since = hour(since)
		}
		return r
	}
	const none = -1
	sliding := listed{counted(none, 0, 2, "10"), counted(none, 1, 3, "20"), counted(none, 2, 4, "50")}
	running := listed{counted(0, 0, 1, "10"), counted(0, 1, 2, "30"), counted(2, 2, 3, "15"), counted(2, 3, 4, "20")}
	for _, c := range []struct {
		log  listed
		lag  Lag
		want string
	}{
		{sliding, nil, "0h 10 (no_window); 1h 20 (no_window); 2h 50 +40 up"},
		{sliding, lagOf(time.Hour), "0h 10 (no_window); 1h 20 +10 up; 2h 50 +30 up"},
		{running, nil, "0h 10 (no_window); 1h 30 +20 up; 2h 15 (no_window); 3h 20 +5 up"},
		{running, lagOf(2 * time.Hour), "0h 10 (no_window); 1h 30 (no_window); 2h 15 +5 up; 3h 20 -10 down"},
		{listed{counted(none, 0, 1, "10"), counted(none, 1, 5, "40")}, lagOf(time.Hour), "0h 10 (no_window); 1h 40 (no_window)"},
	} {
		if got := brief(mustRead(t, c.log, Query{Compare: Previous}, View{Lag: c.lag}).Rows); got != c.want {
			t.Errorf("got %s\nwant %s", got, c.want)
		}
	}
}

func TestFlatFormsMarkTotalsAndHoldNoHiddenMeasure(t *testing.T) {
	q := Query{From: "3600", To: "3601", Top: 1, SumOver: []string{"app"}, Rows: "groups,rest,total", Compare: Previous}
	var csv bytes.Buffer
	if err := mustRead(t, shop, q, View{}).Write(&csv, "csv"); err != nil {
		t.Fatal(err)
	}
	const window = "m,1970-01-01T01:00:00Z,1970-01-01T02:00:00Z,released,"
	for i, want := range []string{
		"metric,start,end,status,partial,summed_groups,total,rest,comparison,previous_start,country,views,views_low,views_high,views_previous," +
			"views_previous_low,views_previous_high,views_difference,views_difference_low,views_difference_high,views_change,rate,",
		window + "true,2,false,false,compared,1970-01-01T00:00:00Z,FR,100,100,100,100,100,100,0,0,0,within_noise,0.1,",
		window + "false,0,false,true,compared,1970-01-01T00:00:00Z,,200,200,200,100,100,100,100,100,100,up,0.1,",
		window + "false,0,true,false,compared,1970-01-01T00:00:00Z,,300,",
	} {
		if line := strings.Split(csv.String(), "\n")[i]; !strings.HasPrefix(line, want) || strings.Contains(line, "sales") {
			t.Errorf(" got %s\nwant %s", line, want)
		}
	}
}

func TestEveryPageOfAWindowHasTheSameColumns(t *testing.T) {
	header := func(q Query) string { return strings.Join(mustRead(t, shop, q, View{}).columns.Header(), ",") }
	if first, last := header(Query{Limit: 1}), header(Query{Limit: 1, Cursor: "0.4"}); first != last || !strings.Contains(first, ",total,country,") {
		t.Errorf("a group's page has %s, and the total's %s", first, last)
	}
	if got := header(Query{Rows: "rest", To: "1"}); got != "metric,start,end,status,partial,rest,views,views_low,views_high,rate,rate_low,rate_high" {
		t.Errorf("the rest alone has %s", got)
	}
}

type latest struct{ listed }

func (l latest) Latest(string) (sink.Release, bool, error) { return l.listed[0], true, nil }

func TestATotalHasGaugesOfItsOwn(t *testing.T) {
	var text bytes.Buffer
	if err := WriteGauges(&text, latest{shop}, []string{"m"}, seesAll); err != nil {
		t.Fatal(err)
	}
	if got := text.String(); !strings.Contains(got, `noisefloor_result_overall{measure="views",metric="m"} 200`) ||
		strings.Contains(got, `group_country=""`) || strings.Contains(got, "sales") {
		t.Error(got)
	}
}
