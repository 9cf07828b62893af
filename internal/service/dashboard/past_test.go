package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/noisefloor-dp/noisefloor/internal/cli"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// shopInParis has run over 1 to 7 and 22 to 30 November 2024, in which day d has 100+d people, in the hour after
// midnight. Its metric daily has since left the configuration. The runs draw real noise, at a scale
// below 1/40, so the chance that any count that is checked is off is below one in a million.
func shopInParis(t *testing.T) *Service {
	const hourly = "name: hourly, window: 1h, epsilon: 100, max_cells: 1, renoise: 0, measures: [{name: people, kind: people}]"
	const daily = "name: daily, window: 1d, epsilon: 100, max_cells: 1, renoise: 0, measures: [{name: people, kind: people}, {name: back, kind: retention, after: [1d]}]"
	inParis := func(metrics ...string) string {
		return With(Shop("k: 0, budget: {period: 1d, epsilon: 10000, delta: 0.01}", metrics...), "{field: ts}", "{field: ts, zone: Europe/Paris}")
	}
	s := NewService(t)
	configuration := WriteFile(t, s.Dir, "run.yaml", inParis(hourly, daily))
	date := func(day int) time.Time {
		return time.Date(2024, 11, day, 0, 30, 0, 0, Must(time.LoadLocation("Europe/Paris")))
	}
	for _, days := range [][2]int{{1, 8}, {22, 31}} {
		var events strings.Builder
		for day := days[0]; day < days[1]; day++ {
			events.WriteString(Crowd("a", 100+day, date(day), "/"))
		}
		args := []string{
			"run", "-c", configuration, "--from", date(days[0]).Format(time.DateOnly), "--to", date(days[1]).Format(time.DateOnly),
			WriteFile(t, s.Dir, "events.jsonl", events.String()),
		}
		Equal(t, "the run's exit code", cli.Main(args), 0)
	}
	s.Clock.Set(time.Since(Day).String()) // the runs have stamped the store with the real time
	Check(t, s.Start(inParis(hourly)))
	return s
}

func TestWhatRunsReleasedIsFoundAndShownInTheDatasetsZone(t *testing.T) {
	t.Parallel()
	s := shopInParis(t)
	b := open(t, s.Client, "/")
	Must(chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Europe/London"}))
	b.eval(`location.hash = "#token=%s"`, AdminToken)

	// A registered metric opens on its latest release, and a long range finds all of its windows.
	b.sees("this is the latest release", "Nov 30, 2024, 23:00 to 00:00 · Europe/Paris time")
	b.set("range", fmt.Sprint(3660*86400))
	b.await(`document.querySelector(".backdrop .is-pending")`)
	b.keys(".plot", kb.Home)
	b.shows(".tooltip > *", "Nov 1, 2024, 00:00 to 01:00; Everyone 101")

	// One that only a run released is in the list, and no line crosses the days between the runs.
	b.sees("Past results")
	b.tick(`.metric-list [href$=daily]`)
	b.sees("daily past results", "Everyone 130")
	const inked = `((canvas) => canvas.getContext("2d").getImageData(Math.round(canvas.width * %v), 0, 1, canvas.height).data
		.some((red, i, all) => i %% 4 == 0 && all[i + 3] > 0 && all[i + 1] > red + 100))(document.querySelector("canvas"))`
	b.await(inked+" && "+inked, 0.15, 0.85)
	Equal(t, "ink in the gap", b.eval(inked, 0.5), "false")

	b.set("measure", "back")
	b.shows(".cohorts tbody tr:last-child", "Nov 29, 2024 129")
	b.set("measure", "people")
	b.sees("Everyone 130")

	b.set("from", "2024-11-02")
	b.await(`location.hash.includes("from=2024-11-01T23:00:00Z")`)
	b.set("to", "2024-11-02")
	b.sees("From (Europe/Paris time)", "Nov 2, 2024 · Europe/Paris time", "Everyone 102")
	lines := b.downloadCSV("daily_2024-11-02_Europe-Paris.csv")
	Equal(t, "the lines", len(lines), 2)
	Contains(t, strings.Join(lines[1], ","), "daily,2024-11-02T00:00:00+01:00,2024-11-03T00:00:00+01:00,released,false,102,", ",Europe/Paris")

	b.set("from", "2024-11-05")
	b.sees("From is later than To")
	b.eval(`location.hash = "#/metrics/hourly?from=2024-11-05T00:00:00Z&to=2024-11-02T00:00:00Z"`)
	b.await(`document.querySelector("h1").innerText.startsWith("hourly") && document.querySelector(".explanation").innerText.includes("From is later than To")`)

	// A link cannot pass a running metric off as a query, whose Cancel would delete it.
	b.eval(`location.hash = %q`, `#/answers/..\metrics\hourly`)
	b.sees("There is no such answer")

	// A metric of the configuration says that it will return, and keeps its results meanwhile.
	b.eval(`location.hash = "#/metrics/hourly"`)
	b.sees("this is the latest release")
	b.eval(`void (window.confirm = (question) => { window.asked = question; return true; })`)
	b.press("Delete")
	b.sees("hourly past results", "Nov 30, 2024")
	Contains(t, b.eval("window.asked"), "it will return when the service next starts")

	// Dates are read and written on the zone's calendar, also where its clocks change.
	b.eval(`void import("./assets/times.js").then((times) => { window.times = times; })`)
	b.await("window.times")
	for text, want := range map[string]string{
		"2026-03-29":       "2026-03-29T00:00:00+01:00",
		"2026-03-29T02:30": "2026-03-29T03:30:00+02:00",
		"2026-10-25T02:30": "2026-10-25T02:30:00+02:00",
		"2026-10-25T03:00": "2026-10-25T03:00:00+01:00",
	} {
		Equal(t, text, b.eval(`times.withOffset(times.timeOf(%q, "Europe/Paris"), "Europe/Paris")`, text), want)
	}
	b.eval(`location.hash = "#/sql"`) // which does not refresh itself
	b.sees("Ask in SQL")
	b.eval(monthlyRetention)
	b.shows(".cohorts tbody tr", "Jan 1, 2026 to Jan 31, 2026 1; Feb 1, 2026 to Feb 28, 2026 2; Mar 1, 2026 to Mar 31, 2026 3")
}

// A retention table's months are the calendar's, so February's cohort meets those who came back in March.
const monthlyRetention = `void import("./assets/retention.js").then(({retentionTable}) => {
	const start = (month) => Date.UTC(2026, month) / 1000;
	const frames = [1, 2, 3].map((month) => {
		const row = {status: "released", values: {"back.1mo": {value: month, low: month, high: month}}};
		return {start: start(month), end: start(month + 1), served: [row], rows: new Map([["{}", row]])};
	});
	const scene = {measure: "back", values: ["back.1mo"], zone: "UTC", order: [], mostGroups: 8, tooltip: {explains: (element) => element}};
	document.querySelector("main").replaceChildren(retentionTable(frames, scene, {}));
})`

func TestAWindowSaysThatItWaitsForItsFilesUntilTheyCome(t *testing.T) {
	t.Parallel()
	s := Serve(t, Shop("closing: load, "+Roomy, "name: daily, window: 1d, epsilon: 10, max_cells: 1, renoise: 0, measures: [{name: people, kind: people}]"))
	load := func(day, people int) {
		from := Day.AddDate(0, 0, day)
		route := fmt.Sprintf("POST /v1/datasets/shop/loads?from=%s&to=%s", from.Format(time.DateOnly), from.AddDate(0, 0, 1).Format(time.DateOnly))
		s.Want(http.StatusOK, route, Crowd("a", people, from.Add(time.Hour), "/"))
	}
	load(-3, 30)
	load(-1, 10)
	b := open(t, s.Client, "/#token="+AdminToken)
	b.sees("Waiting for the files of Feb 28, 2026.", "waiting for files", "Everyone 10")
	load(-2, 20)
	b.await(`!document.querySelector(".is-waiting")`)
	b.keys(".plot", kb.End+kb.ArrowLeft)
	b.shows(".tooltip > *", "Feb 28, 2026; Everyone 20")
}
