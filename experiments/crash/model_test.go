package crash

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
)

var long = flag.Bool("long", false, "run at length, as make crash does")

func ifLong(full, short int) int {
	if *long {
		return full
	}
	return short
}

func TestMain(m *testing.M) {
	RunWithRoles(m, map[string]Role{"serve": ServeRole(marked), "serve on a small disk": onASmallDisk})
}

const mark = 1_000_000

// marked is noise that leaves the true total in a value's last six digits, and
// shows in the others if it was drawn again.
//
// Only the metric takings has Gaussian noise. Its cells get none. Its surveys get half
// of the real thing, which differs at each draw. With all of it, about one histogram in
// 50,000 has an empty bin that passes for people, and these tests draw tens of thousands.
// With half that takes 11 deviations, so they fail by luck with a chance below 1e-18.
func marked(d mechanism.Draw) int64 {
	switch {
	case d.Law != mechanism.Gaussian:
		return mark * (1 + rand.Int64N(1e9))
	case d.Running:
		return mechanism.Secure(d) / 2
	}
	return 0
}

// views has one allowance for the day, and drain pays for each window until the lifetime budget runs out.
const (
	views    = "name: views, window: 1h, epsilon: 1, max_cells: 2, renoise: 0, measures: [{name: people, kind: people}, {name: views, kind: count, max_events: 3}]"
	drain    = "name: drain, window: 1h, per: window, epsilon: 1, renoise: 0, measures: [{name: people, kind: people}]"
	maxCells = 2
	maxViews = 3
)

func budgetOf(lifetime int) string {
	return fmt.Sprintf("k: 0, budget: {period: 1d, epsilon: 100, lifetime_epsilon: %d}", lifetime)
}

// model is what the metric views must come to.
type model struct {
	cells map[string]map[int]int // by day and person, the views in each hour
}

// add notes an event, and returns it as JSON. A person's hours must come in order.
func (m *model) add(person string, hour int) string {
	if m.cells == nil {
		m.cells = map[string]map[int]int{}
	}
	key := fmt.Sprint(hour/24, "/", person)
	if m.cells[key] == nil {
		m.cells[key] = map[int]int{}
	}
	if cells := m.cells[key]; cells[hour] > 0 || len(cells) < maxCells {
		cells[hour] = min(cells[hour]+1, maxViews)
	}
	return Event(person, Day.Add(time.Duration(hour)*time.Hour), "/")
}

func (m *model) totals(hour int) (people, views int64) {
	for _, cells := range m.cells {
		people += int64(min(cells[hour], 1))
		views += int64(cells[hour])
	}
	return people, views
}

// check holds a row of views to the model.
func (m *model) check(t *testing.T, row sink.Row) {
	t.Helper()
	people, views := m.totals(int(row.Start.Sub(Day).Hours()))
	got := []any{row.Status, int64(row.Values["people"].Value) % mark, int64(row.Values["views"].Value) % mark}
	Equal(t, fmt.Sprint("the status, people and views of ", row.Start), got, []any{sink.Released, people, views})
}

// witness is a reader who remembers all that they were shown.
type witness struct {
	releases map[string]string
	spent    float64
	limit    float64

	surveys map[string]string // each histogram of takings
	rho     float64           // spent by till
}

func newWitness(limit int) *witness {
	return &witness{releases: map[string]string{}, surveys: map[string]string{}, limit: float64(limit)}
}

// see takes all of a metric's rows. None may have changed or gone.
func (w *witness) see(t *testing.T, rows []sink.Row) {
	t.Helper()
	for i, row := range rows {
		w.seeOne(t, row)
		if i > 0 && !row.Start.Equal(rows[i-1].End) {
			t.Errorf("after the window to %v comes one from %v", rows[i-1].End, row.Start)
		}
	}
	if len(rows) > 0 && w.releases[fmt.Sprint(rows[0].Metric, rows[len(rows)-1].End.Unix())] != "" {
		t.Errorf("a release of %s has gone", rows[0].Metric)
	}
}

func (w *witness) seeOne(t *testing.T, row sink.Row) {
	t.Helper()
	key := fmt.Sprint(row.Metric, row.Start.Unix())
	now := fmt.Sprint(Brief([]sink.Row{row}), " under the bounds ", row.Bounds)
	if before, seen := w.releases[key]; seen && before != now {
		t.Errorf("a window of %s has two releases: %s, and %s", row.Metric, before, now)
	}
	w.releases[key] = now
}

func (w *witness) seeSpending(t *testing.T, spent float64) {
	t.Helper()
	if spent < w.spent || spent > w.limit {
		t.Errorf("spending went from %v to %v, with a limit of %v", w.spent, spent, w.limit)
	}
	w.spent = spent
}
