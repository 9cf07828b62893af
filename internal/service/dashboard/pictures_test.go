package dashboard_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// set gives a control of a metric's page a value, as choosing or typing it would.
func (b tab) set(name, value string) {
	b.t.Helper()
	b.await(`((control) => {
		control.value = %[2]q;
		return control.value === %[2]q && control.dispatchEvent(new Event("change", {bubbles: true}));
	})(document.querySelector('.controls [name=%[1]q]'))`, name, value)
}

// shows waits until the elements that match a selector have some texts, without their intervals.
func (b tab) shows(selector, texts string) {
	b.t.Helper()
	b.await(`[...document.querySelectorAll(%q)].map((e) => e.innerText.replace(/ ?(±\S+|\([^)]* to [^)]*\))/g, "").replace(/\s+/g, " ").trim()).join("; ") === %q`, selector, texts)
}

// downloadCSV presses the button, and returns the lines of the file, which must have a name.
func (b tab) downloadCSV(name string) [][]string {
	b.t.Helper()
	dir := b.t.TempDir()
	Must(chromedp.Call(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir}))
	b.press("Download CSV")
	var data []byte
	Eventually(b.t, name, func() bool {
		data, _ = os.ReadFile(filepath.Join(dir, name)) // it is not there until it is whole
		return len(data) > 0
	})
	return Must(csv.NewReader(strings.NewReader(string(data))).ReadAll())
}

// shopWithPictures has three whole hours. In each, 22 pages have 20 people or more who spend 10,
// /whale has 12 who spend 500, and /rare has 3, who are too few to show. Half of /p21's are new each hour.
func shopWithPictures(t *testing.T) *Service {
	const common = "window: 1h, per: window, max_cells: 1, "
	s := Serve(t, Shop("k: 5, max_future: 4h, budget: {period: 1d, epsilon: 20000, delta: 0.01}",
		common+"name: sales, epsilon: 100, renoise: 0, group_by: [page], totals: true, measures: ["+
			"{name: people, kind: people}, {name: revenue, kind: sum, field: amount, max_total: 500}]",
		common+"name: shapes, epsilon: 100, renoise: 0, measures: ["+
			"{name: spend, kind: histogram, field: amount, bins: [5, 100], max_events: 1}, {name: people, kind: people}, {name: back, kind: retention, after: [1h, 2h]}, "+
			"{name: path, kind: funnel, steps: [{name: view, where: amount > 0}, {name: buy, where: amount > 50}]}]",
		common+"name: noisy, epsilon: 10, renoise: 1, group_by: [page], measures: [{name: revenue, kind: sum, field: amount, max_total: 500}]"))
	for _, hour := range []string{"9h", "10h", "11h"} {
		at := At(hour)
		events := []string{With(Crowd("w", 12, at, "/whale"), `"amount":10`, `"amount":500`), Crowd("r", 3, at, "/rare"), Crowd("n"+hour, 41, at, "/p21")}
		for i := range 22 {
			events = append(events, Crowd(fmt.Sprint("p", i, "-"), 20+i, at, With(fmt.Sprintf("/p%02d", i), "/p20", "=1+1;@x")))
		}
		s.Send(events...)
	}
	s.Clock.Set("12h1m")
	s.AwaitRows("shapes", 4)
	return s
}

func TestEachMeasureHasItsPictureAndTheAddressHoldsIt(t *testing.T) {
	t.Parallel()
	s := shopWithPictures(t)
	first := open(t, s.Client, "/#/metrics/sales?token="+s.As(`{"name":"vic","role":"viewer"}`).Token)
	step := func(name, address string, do func(b tab)) {
		t.Run(name, func(t *testing.T) {
			b := tab{t, first.ctx}
			b.eval(`location.hash = "#/metrics/none"`)
			b.sees("There is no metric none")
			b.eval(`location.hash = %q`, "#/metrics/"+address)
			do(b)
		})
	}
	first.sees("people in each hour")

	step("a viewer reads plain words", "sales?measure=revenue", func(b tab) {
		b.sees("A typical one here is off by at most", "95 times in 100", "Dates and times are in UTC")
		Equal(b.t, "jargon", b.eval(`document.querySelector("main").textContent.match(/epsilon|laplace|gaussian/i)`), "<nil>")
	})
	step("groups are ranked by the chosen measure", "sales", func(b tab) {
		b.shows(".groups tbody tr:first-child", "/p21 82 820")
		Equal(b.t, "the whale, by people", b.eval(`document.body.innerText.includes("/whale")`), "false")
		b.set("measure", "revenue")
		b.shows(".groups tbody tr:first-child", "/whale 12 6,000")
		b.shows(".legend li:nth-child(-n+2)", "All groups 13,150; /whale 6,000")
	})
	step("the address holds the view", "sales", func(b tab) {
		b.await(`document.querySelector("[name=rollup]").disabled`) // people do not add up
		b.set("measure", "revenue")
		b.sees("revenue in each hour")
		b.set("unit", "EUR")
		b.sees("€6,000")
		b.set("rollup", "1d")
		b.sees("revenue in each day")
		b.set("group.page", "/whale")
		b.shows(".legend li", "/whale €18,000 †") // the hour from 08:00 had too few
		Equal(b.t, "the address", b.eval("location.hash"), "#/metrics/sales?measure=revenue&rollup=1d&unit=EUR&group=page:%2Fwhale")
		b.do(chromedp.Reload())
		b.shows(".legend li", "/whale €18,000 †")
		b.eval("history.back()")
		b.shows(".legend li:nth-child(-n+2)", "All groups €39,450 †; /whale €18,000 †")
	})
	step("a filter that does not fit says so", "sales?group=colour:red", func(b tab) {
		b.sees("This cannot be shown", "grouped by page")
		b.press("colour is red ×")
		b.sees("/p21")
	})
	step("bars have the total and the rest", "sales?measure=revenue&picture=bars", func(b tab) {
		b.shows(".bars li:is(:first-child, .is-rest, .is-total)", "/whale 18,000; The rest 1,980; All groups 39,450")
		b.sees("09:00 to 12:00")
		b.await(`[...document.querySelectorAll(".bars li:not(.is-total)")].every((li) => li.querySelector(".whisker").getBoundingClientRect().width > 0)`)
		b.keys(".bars li:nth-last-child(3)", kb.Tab)
		b.sees("About 1,980, and very likely from")
		b.set("measure", "people")
		b.shows(".bars li:is(:first-child, .is-rest, .is-total)", "/p21 82; All groups 727")
		b.sees("11:00 to 12:00", "people cannot be added up")
	})
	step("a histogram, a funnel and a retention", "shapes", func(b tab) {
		b.shows(".bins li", "under 5 0; 5 to 100 2,145; 100 or more 36")
		b.set("measure", "path")
		b.shows(".steps li", "view 727; buy 12 1.7% of the step before")
		b.set("measure", "back")
		b.shows(".cohorts th", "Seen; People; 1 hour later; 2 hours later")
		b.shows(".cohorts tbody tr:nth-last-child(-n+2) td:not(:first-child)", "727; 686 94.4%; 686 94.4%; 727; 686 94.4%; ")
	})
	step("a tooltip answers keys and touch", "sales?measure=revenue&group=page:/whale", func(b tab) {
		b.sees("/whale 6,000")
		b.keys(".plot", kb.ArrowLeft+kb.ArrowLeft)
		b.shows(".tooltip > *", "Mar 2, 2026, 10:00 to 11:00; /whale 6,000")
		b.keys(".plot", kb.Escape)
		b.await(`document.querySelector(".tooltip").hidden`)
		var x, y float64
		Must(fmt.Sscan(b.eval(`((box) => (box.left + 0.3 * box.width) + " " + (box.top + 20))(document.querySelector(".u-over").getBoundingClientRect())`), &x, &y))
		Must(chromedp.Call(b.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: x, Y: y}}}))
		Must(chromedp.Call(b.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}}))
		b.shows(".tooltip > *", "Mar 2, 2026, 09:00 to 10:00; /whale 6,000")
	})
	step("a lone point has a band", "noisy?group=page:/p21&from=2026-03-02T09:00:00Z&to=2026-03-02T10:00:00Z", func(b tab) {
		b.await(pixelsOfFirstLine+" > 500", 0x33)
	})
	step("the CSV has the numbers of the screen", "noisy", func(b tab) {
		b.sees("/whale")
		b.eval(`void import("./assets/units.js").then((units) => { window.units = units; })`)
		b.await("window.units")
		lines := b.downloadCSV("noisy_2026-03-02_UTC.csv")
		Equal(b.t, "the header", strings.Join(lines[0][:9], ","), "metric,start,end,status,partial,page,revenue,revenue_low,revenue_high")
		lines = slices.DeleteFunc(lines, func(line []string) bool { return line[1] != "2026-03-02T11:00:00Z" })
		Equal(b.t, "the groups, with those that are not drawn", len(lines), 23)
		var written []string
		for _, line := range lines {
			value := b.eval(`((v) => v.value + " " + v.interval)(units.withInterval({value: %s, low: %s, high: %s}))`, line[6], line[7], line[8])
			written = append(written, line[5]+" "+value)
		}
		Contains(b.t, written, "'=1+1;'@x ")
		onScreen := b.eval(`[...document.querySelectorAll(".groups tbody tr")].map((tr) => tr.querySelector("bdi").innerText + " " + tr.querySelector(".estimate").textContent).join("\n")`)
		Contains(b.t, strings.ReplaceAll(strings.Join(written, "\n"), "'", ""), strings.Split(onScreen, "\n")...)
	})
	step("every picture fits a phone", "sales?picture=bars", func(b tab) {
		b.do(chromedp.EmulateViewport(360, 740))
		for _, view := range [][2]string{{"sales?measure=revenue&picture=bars", ".bars"}, {"shapes", ".bins"}, {"shapes?measure=path", ".steps"}, {"shapes?measure=back", ".cohorts"}} {
			b.eval(`location.hash = %q`, "#/metrics/"+view[0])
			b.await(`document.querySelector(%q) && document.querySelector("[name=measure]")`, view[1])
			Equal(b.t, "the width of "+view[0], b.eval("document.documentElement.scrollWidth <= innerWidth"), "true")
		}
	})

	s.Want(http.StatusCreated, "POST /v1/metrics", `{"name":"sales","dataset":"shop","window":"1h","per":"window","epsilon":100,"max_cells":1,"renoise":0,
		"derive":{"size":"amount > 50"},"group_by":["size"],"measures":[{"name":"buyers","kind":"people"}]}`)
	s.Clock.Set("23h")
	s.Send(Crowd("a", 30, At("24h"), "/"))
	s.Clock.Set("25h1m")
	step("each version is as it was", "sales?measure=people", func(b tab) {
		b.sees("version 2")
		b.shows(".groups tr", "size buyers; false 30")
		b.keys(".plot", kb.Home+kb.ArrowRight)
		b.sees("09:00 to 10:00 · UTC · version 1")
		b.shows(".groups tr:first-child", "page people revenue; /p21 82 820")
		b.set("measure", "buyers")
		b.shows(".legend li", "false 30")
		b.keys(".plot", kb.Home+kb.ArrowRight)
		b.shows(".groups th", "page; people; revenue")
		Equal(b.t, "rows that are said to be hidden", b.eval(`document.querySelectorAll(".groups .is-suppressed").length`), "0")
	})
}
