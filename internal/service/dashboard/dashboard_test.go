package dashboard_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const hostile = `<img src=x onerror=console.log(1)>`

// pixelsOfFirstLine counts the chart's pixels in the first series' colour, solid
// for its line and faint for its band.
const pixelsOfFirstLine = `((canvas) => {
	const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
	return pixels.filter((alpha, i) => i %% 4 == 3 && alpha == %d && pixels[i-2] > pixels[i-3] + 100).length;
})(document.querySelector("canvas"))`

func TestAnAnalystRegistersAMetricAndWatchesItDrainTheBudget(t *testing.T) {
	t.Parallel()
	s := Serve(t, Shop("k: 5, budget: {epsilon: 5, delta: 1e-4}"))
	b := open(t, s.Client, "/#token="+s.As(`{"name":"ann","role":"analyst"}`).Token)
	b.sees("No metrics yet")
	Equal(t, "the address, once the token is taken", b.eval("location.hash"), "#/")

	b.press("Register one")
	b.sees("1% of the budget each window", "epsilon 5 of 5 left")
	b.enter("name", "visits")
	b.enter("description", hostile)
	b.enter("window", "an hour")
	b.await(`document.querySelector("[name=window][aria-invalid=true] + small").innerText.includes("such as 30s")`)
	b.enter("window", "1h")
	b.enter("epsilon", "6")
	b.sees("refused", "epsilon 5 left of 5, and this needs 6")
	b.enter("epsilon", "0.5")
	b.tick("input[value=page]")
	b.sees("error on people, times its learned bound")
	b.eval(`document.querySelector("section > details").open = true`)
	b.enter("max_cells", "1")
	b.sees("0.5 epsilon each window", "±6 error on people", "The threshold is 28 people")
	Equal(t, "spent so far", s.Budget().LifetimeEpsilonSpent, 0)
	b.press("Register")
	b.press("Register, and pay")
	b.sees("Waiting for the first window to close", hostile)

	s.Clock.Set("9h1m")
	b.sees("No group has reached the threshold of 28 people")
	for hour := 9; hour < 12; hour++ {
		at := At(fmt.Sprint(hour, "h"))
		s.Send(Crowd("a", 10*hour, at, hostile), Crowd("b", 40, at, "/home"), Crowd("c", 4, at, "/rare"))
		s.Clock.Set(fmt.Sprint(hour+1, "h1m"))
		b.await(`/^\d+ ±/.test(document.querySelector("tbody td.number").innerText) && document.querySelector("caption").innerText.includes("%s to")`, at.Format("15:04"))
	}
	b.sees(hostile, "/home")
	b.await(pixelsOfFirstLine+" > 100 && "+pixelsOfFirstLine+" > 1000", 255, 0x33)
	Equal(t, "images, and the rare page", b.eval(`[document.querySelectorAll("main img").length, document.body.innerText.includes("/rare")]`), "[0 false]")

	b.press("Budget")
	b.sees("breaker closed", "visits v1 2", "ann 2", "At this rate it runs out at")
	Equal(t, "an analyst's controls", b.eval(`document.querySelectorAll("main button").length`), "0")
	s.Clock.Set("17h1m")
	b.sees("breaker warning", "Over 80% of the lifetime budget")
	s.Clock.Set("19h1m")
	b.sees("breaker open")
	b.press("Metrics")
	b.await(`document.querySelector(".backdrop .is-exhausted")`)
}

func TestEachStatusLooksDifferent(t *testing.T) {
	t.Parallel()
	s := Serve(t, Shop("k: 5, budget: {period: 1d, epsilon: 1000, delta: 0.01}",
		"name: hourly, window: 1h, epsilon: 100, max_cells: 1, renoise: 0, where: amount > 0, derive: {none: amount * 0}, measures: [{name: total, kind: sum, field: none, max_total: 1}]"))
	s.Send(Crowd("a", 20, At("8h"), "/"), Crowd("b", 20, At("9h"), "/"))
	for i, action := range []string{"", "", "", "metrics/hourly/suspend", "metrics/hourly/resume datasets/shop/breaker/trip"} {
		for path := range strings.FieldsSeq(action) {
			s.Want(http.StatusOK, "POST /v1/"+path, "")
		}
		s.Clock.Set(fmt.Sprint(9+i, "h1m"))
		s.AwaitRows("hourly", i+1)
	}
	b := open(t, s.Client, "/#token="+s.As(`{"name":"wall","role":"viewer"}`).Token)
	b.await(`document.querySelector(".backdrop .status")`)
	const areas = `[...document.querySelectorAll(".backdrop .status")]`
	Equal(t, "the windows that are marked", b.eval(areas+`.map((area) => area.className.split("is-")[1])`), "[partial suppressed lost exhausted pending]")
	Equal(t, "their looks", b.eval(`new Set(`+areas+`.map((area) => getComputedStyle(area).backgroundImage)).size`), "5")

	b.do(chromedp.Focus(chromedp.CSS(".plot")))
	for _, want := range []string{"out of budget", "not counted", "too few to show", "Everyone 0 ±0.0599"} {
		b.do(chromedp.KeyEvent(kb.ArrowLeft))
		b.await(`document.querySelector(".groups tbody").innerText.replace(/\s+/g, " ").includes(%q)`, want)
	}
	b.await(pixelsOfFirstLine+" > 100", 255) // zero is a line, and not a gap

	chosen := b.eval(`document.querySelector("caption").innerText`)
	s.Clock.Set("22h1m")
	b.await(areas + `.at(-1).ariaLabel.includes("22:00 to")`)
	Equal(t, "the chosen window, once others have closed", b.eval(`document.querySelector("caption").innerText`), chosen)
}

func TestAnAdminSignsInAndRunsTheService(t *testing.T) {
	t.Parallel()
	s := Serve(t, Shop(Roomy, Hourly+", group_by: [page]"))
	s.Send(Crowd("a", 20, At("9h"), "=1+1"))
	s.Clock.Set("10h1m")
	b := open(t, s.Client, "/")
	for _, try := range [][2]string{{"wrong", "unknown, expired or revoked"}, {AdminToken, "=1+1 20 ±0"}} {
		b.keys("input[type=password]", try[0]+kb.Enter)
		b.sees(try[1])
	}

	downloads := t.TempDir()
	Must(chromedp.Call(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: downloads}))
	b.press("Download CSV")
	Eventually(t, "the download", func() bool {
		data, _ := os.ReadFile(filepath.Join(downloads, "hourly_2026-03-02_UTC.csv"))
		return strings.Contains(string(data), "released,false,'=1+1,20,20,20")
	})

	b.keys("[name=range]", kb.End)
	b.set("from", "2020-01-01T00:00")
	b.set("to", "2021-01-01T00:00")
	b.sees("No window in this range")

	b.press("Edit")
	b.enter("measures[1].max_events", "7")
	b.enter("measures[0].name", "buyers")
	b.sees("count as at most 7", "replaces version 1 of hourly")
	b.press("Register")
	b.press("Register, and pay")
	b.sees("hourly pending", "version 1", "page people views", "=1+1 20 ±0")
	Contains(t, s.Want(http.StatusOK, "GET /v1/metrics/hourly", "").Body, `"renoise":0,"measures":[{"name":"buyers","kind":"people"},{"name":"views","kind":"count","max_events":7}]`)
	b.press("Suspend")
	b.sees("hourly suspended")
	b.press("Delete")
	b.sees("hourly past results")

	b.press("Budget")
	b.press("Trip the breaker")
	b.press("Trip it")
	b.sees("An admin has tripped the breaker", "Nothing is spent while the breaker is tripped")
	b.press("Reset the breaker")
	b.sees("breaker closed", "900 epsilon free")
	b.enter("epsilon", "1500"+kb.Enter)
	b.press("Raise it")
	b.sees("1,400 epsilon free")

	s.Stop()
	b.sees("The service cannot be reached")
}

func TestEveryPageFitsAPhoneInBothThemes(t *testing.T) {
	t.Parallel()
	s := Serve(t, Shop(Roomy, Hourly+", group_by: [page]"))
	s.Send(Crowd("a", 20, At("9h"), strings.Repeat("long", 100)))
	s.Clock.Set("10h1m")
	b := open(t, s.Client, "/#token="+AdminToken)
	b.do(chromedp.EmulateViewport(360, 740))
	for _, page := range [][2]string{{"Metrics", "longlong"}, {"Budget", "hourly v1"}, {"New metric", "The threshold|Every cell shows"}, {"Wall", "longlong"}} {
		b.press(page[0])
		b.await(`document.title.startsWith(%q) && new RegExp(%q).test(document.body.innerText)`, page[0], page[1])
		Equal(t, "the width of "+page[0], b.eval("document.documentElement.scrollWidth <= innerWidth"), "true")
		Equal(t, "controls with no name", b.eval(`[...document.querySelectorAll("input, select, textarea")].filter((c) => !c.labels.length).length`), "0")
	}
	b.press("Leave")
	const background = "getComputedStyle(document.body).backgroundColor"
	before := b.eval(background)
	b.press("◐")
	b.await(background+" != %q", before)
}

func TestTheFormAndTheChartKnowRunningTotalsGaussianNoiseAndHistograms(t *testing.T) {
	t.Parallel()
	s := Serve(t, Shop(Roomy))
	b := open(t, s.Client, "/#/new?token="+AdminToken)
	choose := func(name, value string) {
		b.eval(`((s) => { s.value = %q; for (const type of ["input", "change"]) s.dispatchEvent(new Event(type, {bubbles: true})); return 0 })(document.querySelector(%q))`, value, "[name='"+name+"']")
	}
	b.enter("name", "sizes")
	b.enter("window", "1h")
	b.enter("epsilon", "1")
	choose("max_cells", "3")
	choose("cumulative", "yes")
	choose("noise", "gaussian")
	for _, kind := range []string{"quantile", "variance", "histogram"} {
		choose("measures[0].kind", kind)
		b.sees(map[string]string{"quantile": "% in rank", "variance": "error on variance", "histogram": "for each bin"}[kind], "total for the period so far")
	}
	b.tick(".measure summary")
	b.enter("measures[0].max_events", "5")
	b.sees("count as at most 5")
	b.press("Register")
	b.press("Register, and pay")
	b.sees("counted so far, every hour")
	b.tick("details summary")
	b.sees("gaussian noise")
	s.Send(Crowd("a", 700, At("9h"), "/"))
	s.Clock.Set("11h1m")
	b.sees("The period so far", "10 to 50")
	b.set("picture", "line")
	b.await(`/ [5-8]\d\d ±127/.test(document.querySelector("tbody").innerText.replace(/\s+/g, " "))`) // serving noise has a deviation of 16
	b.press("Wall")
	b.sees("Full screen", "The period so far", "10 to 50")
}

func TestTheFormNeedsNoBoundAndTheChartMarksATotalThatRunsLow(t *testing.T) {
	t.Parallel()
	s := Serve(t, Shop("k: 5, budget: {period: 1d, epsilon: 100, delta: 1e-5, accounting: zcdp}",
		"name: tight, window: 1h, per: window, share: 0.8, measures: [{name: views, kind: count, max_events: 2}]"))
	s.Send(strings.Repeat(Crowd("a", 500, At("9h"), "/"), 3))
	s.Clock.Set("10h1m")
	b := open(t, s.Client, "/#token="+AdminToken)
	b.tick("details summary")
	b.sees("80% of the budget", "* views runs low: up to ")
	b.await(`document.querySelector(".backdrop .is-low") && document.querySelector("tbody").innerText.includes("*")`)

	b.press("New metric")
	b.enter("name", "plain")
	b.press("Add a measure")
	b.sees("10% of the budget each period", "error on events, times its learned bound")
	b.press("Register")
	b.press("Register, and pay")
	b.sees("Waiting for the first window to close")
	Contains(t, s.Want(http.StatusOK, "GET /v1/metrics/plain", "").Body, `"share":0.1,"measures":[{"name":"people","kind":"people"},{"name":"events","kind":"count"}]`)
}

func TestAShareIsEditedAsAShareAndARaiseSaysThatDeltaIsShort(t *testing.T) {
	t.Parallel()
	s := Serve(t, Shop("k: 5, budget: {period: 1d, epsilon: 4, delta: 1e-5, accounting: zcdp}"))
	s.Want(http.StatusCreated, "POST /v1/metrics", `{"name":"visits","dataset":"shop","window":"1h","share":0.5,"measures":[{"name":"people","kind":"people"}]}`)
	b := open(t, s.Client, "/#/new/visits?token="+AdminToken)
	b.sees("A new version of visits", "50% of the budget each period")
	Equal(t, "the epsilon in the form", b.eval(`document.querySelector("[name=epsilon]").value`), "")

	b.press("Budget")
	b.sees("50% reserved", "50% free")
	b.enter("epsilon", "8")
	b.press("Change the budget")
	b.press("Raise it")
	b.sees("There is delta for a share of only 75%")
}
