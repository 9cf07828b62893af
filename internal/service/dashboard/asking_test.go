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

// inParis has the shop, with an archive and in another zone than the browser's, and a dataset with no archive.
var inParis = With(Shop(Roomy+", archive: {keep: 30d}"),
	"time: {field: ts}", "time: {field: ts, zone: Europe/Paris}",
	"metrics:\n", "  - {name: other, person: p, time: {field: t}, budget: {period: 1d, epsilon: 10, delta: 1e-5}}\nmetrics:\n")

// visit goes to a page as a link would. The page before is emptied first, so nothing of it is taken for the new one.
func (b tab) visit(address string) {
	b.t.Helper()
	b.eval(`void (document.querySelector("main").replaceChildren(), location.hash = %q)`, address)
}

// put gives a control a value at once, as pasting or choosing does.
func (b tab) put(selector, value string) {
	b.t.Helper()
	b.await(`((control) => {
		control.value = %q;
		return ["input", "change"].map((type) => control.dispatchEvent(new Event(type, {bubbles: true})));
	})(document.querySelector(%q))`, value, selector)
}

// declineWithEnter checks that Enter, pressed once more at a confirmation, only closes it.
func (b tab) declineWithEnter(cost string) {
	b.t.Helper()
	b.await(`document.querySelector("dialog[open]").innerText.includes(%q)`, cost)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.await(`!document.querySelector("dialog")`)
}

// saved presses a button, and returns the file that it downloads.
func (b tab) saved(button, name string) (text string) {
	b.t.Helper()
	folder := b.t.TempDir()
	Must(chromedp.Call(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: folder}))
	b.press(button)
	Eventually(b.t, "the download", func() bool {
		data, _ := os.ReadFile(filepath.Join(folder, name)) // it has this name once it is whole
		text = string(data)
		return text != ""
	})
	return text
}

// fitsAPhone checks the page that shows at a phone's width.
func (b tab) fitsAPhone() {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(360, 740))
	b.await("document.documentElement.scrollWidth <= 360")
	const unnamed = `[...document.querySelectorAll("input, select, textarea")].filter((c) => !c.labels.length && !c.ariaLabel).length`
	Equal(b.t, "controls with no name", b.eval(unnamed), "0")
	b.do(chromedp.EmulateViewport(1280, 900))
}

func TestAnAnalystAsks(t *testing.T) {
	t.Parallel()
	s := Serve(t, inParis)
	s.Send(Crowd("a", 300, At("-24h30m"), hostile), Crowd("b", 200, At("-24h30m"), "=1+1")) // on 1 March, in Paris
	b := open(t, s.Client, "/#/ask?token="+s.As(`{"name":"ann","role":"analyst","share":0.5}`).Token)
	for _, flow := range []func(*Service, tab){keepsAPaidAnswer, makesAnAnswerStand, pointsAtMistakesInSQL, mendsTheForm, showsANewReservation} {
		flow(s, b)
	}
}

const offersTheKeptAnswer = `document.querySelector("aside a").innerText == "Open the kept answer, free"`

func keepsAPaidAnswer(s *Service, b tab) {
	fillIn := func() {
		b.put("[name=window]", "1m")
		b.put("[name=epsilon]", "10")
		b.put("[name=max_cells]", "1")
		b.tick("input[value=page]")
		b.put("[name=from]", "2026-03-01")
		b.put("[name=to]", "2026-03-02")
		b.sees("10 epsilon for the past", "Europe/Paris time")
	}
	fillIn()
	b.keys("[name=to]", kb.Enter)
	b.declineWithEnter("It costs epsilon 10.")
	Equal(b.t, "spent by Enter", s.Budget().LifetimeEpsilonSpent, 0)
	b.keys("[name=to]", kb.Enter)
	b.press("Ask, and pay")
	b.sees("It cost epsilon 10.")

	b.do(chromedp.Reload())
	b.sees("Mar 1, 2026, Europe/Paris time", "1 to 1,000 of 1,441 rows", "00:30 to 00:31 "+hostile+" 300 ±", "=1+1 200 ±")
	b.press("Next")
	b.sees("1,001 to 1,441 of 1,441 rows", "23:59 to 00:00")
	b.put("[name=find]", "1+1")
	b.sees("1 row.")
	b.fitsAPhone()
	csv := b.saved("Download CSV", "answer.csv")
	Contains(b.t, csv, "2026-03-01T00:30:00+01:00,2026-03-01T00:31:00+01:00,released,false,'=1+1,200,")
	Equal(b.t, "the CSV's lines", strings.Count(csv, "\n"), 1+1441)

	b.press("Change the question")
	b.await(offersTheKeptAnswer)
	b.visit("#/ask")
	fillIn()
	b.await(offersTheKeptAnswer)
	b.keys("[name=to]", kb.Enter)
	b.sees("Asking again costs epsilon 10.")
	b.tick("dialog a")
	b.sees("Reading it again is free")
	Equal(b.t, "spent on one question", s.Budget().LifetimeEpsilonSpent, 10)
}

func makesAnAnswerStand(s *Service, b tab) {
	b.press("Past answers")
	b.sees("Your answers are kept")
	b.fitsAPhone()
	b.press("people by page")
	b.press("Make it a standing metric")
	b.declineWithEnter("It reserves 1% of the budget (epsilon 10) in every period")
	s.Want(http.StatusNotFound, "GET /v1/metrics/people_by_page", "")
	b.press("Make it a standing metric")
	b.press("Register, and pay")
	b.await(`location.hash.startsWith("#/metrics/people_by_page")`)
	Contains(b.t, s.Want(http.StatusOK, "GET /v1/metrics/people_by_page", "").Body, `"window":"1m"`, `"owner":"ann"`)
}

func pointsAtMistakesInSQL(s *Service, b tab) {
	b.visit("#/sql/standing")
	b.sees("Columns of shop", "10% of the budget each period") // of the example
	b.tick("[name=once]")
	const statement = "SELECT page, count(DISTINCT person) AS n -- 😀\nFROM shop WHERE ts >= '2026-03-01' AND ts < '2026-03-02'\nAND page <> '😀' AND amuont > 0 GROUP BY 1"
	b.put("[name=sql]", statement)
	b.sees("Line 3, column 21: the dataset shop lists no column")
	Equal(b.t, "what is marked", b.eval(`document.querySelector(".editor mark").textContent`), "amuont")
	b.press("Line 3, column 21")
	Equal(b.t, "what follows the caret", b.eval(`document.activeElement.value.substr(document.activeElement.selectionStart, 6)`), "amuont")
	b.fitsAPhone()

	b.put("[name=sql]", With(statement, "amuont", "amount"))
	b.tick("aside button.primary")
	b.press("Ask, and pay")
	b.sees("The answer", "Mar 1, 2026 =1+1")
	b.press("Change the question")
	b.await(offersTheKeptAnswer)
	b.press("Open the kept answer, free")
	b.press("Make it a standing metric")
	b.press("Change its name or settings first")
	b.enter("name", "pages")
	b.put("[name=backfill_from]", "2026-03-01")
	b.press("Register")
	b.sees("Filling its history costs epsilon")
	b.press("Register, and pay")
	b.sees(hostile)
	Contains(b.t, s.Want(http.StatusOK, "GET /v1/metrics/pages", "").Body, `"window":"1d"`, `amount`, `"group_by":["page"]`)
}

func mendsTheForm(s *Service, b tab) {
	marked := func(name, message string) {
		b.t.Helper()
		b.await(`document.querySelector(%q).innerText.includes(%q)`, fmt.Sprintf("[name=%q][aria-invalid] + small", name), message)
	}
	const isReady = `document.querySelector("aside .badge").innerText == "fits" && !document.querySelector("aside button.primary").disabled`
	b.visit("#/new")
	b.press("Register")
	marked("name", "Give it a name")
	b.put("[name=where]", "page == FR")
	marked("where", `put it in quotes: "FR"`)
	b.put("[name=where]", "")
	b.put(`[name="measures[0].name"]`, "")
	marked("measures[0].name", "Say what this number is called")
	b.put(`[name="measures[0].name"]`, "n")
	b.put("[name=max_cells]", "1.5")
	marked("max_cells", "Give a whole number")
	b.put("[name=max_cells]", "")

	// The other dataset has no archive and no field, so these two would jam its form.
	b.tick("input[value=page]")
	b.put("[name=groups]", "/home")
	b.put("[name=backfill_from]", "2026-03-01")
	b.put("[name=dataset]", "other")
	b.sees("other has epsilon 10 of 10 free")
	b.await(isReady)

	b.eval(`void (window.working = fetch, window.fetch = () => Promise.reject(new TypeError("Failed to fetch")))`)
	b.put("[name=name]", "small")
	b.sees("The service cannot be reached. Trying again")
	b.eval(`void (window.fetch = working)`)
	b.await(isReady)
	b.keys("[name=name]", kb.Enter)
	b.declineWithEnter("It reserves 10% of the budget (epsilon 1)")
	s.Want(http.StatusNotFound, "GET /v1/metrics/small", "")
}

func showsANewReservation(s *Service, b tab) {
	b.put("[name=epsilon]", "1")
	b.press("Register")
	b.press("Register, and pay")
	b.press("Edit")
	b.sees("A new version of small")
	b.enter("epsilon", "5"+kb.Enter)
	b.sees("(epsilon 5) in every period", "goes on until the period ends, at Mar 3, 2026, 00:00 UTC")
	b.press("Register, and pay")
	b.sees("Version 2 takes over at Mar 3, 2026, 00:00 UTC. From then it reserves 50% of the budget (epsilon 5) in every period.")
	b.press("Budget")
	b.sees("From Mar 3, 2026, 00:00 UTC 0 epsilon spent 5 epsilon reserved", "small v2 ann takes over then epsilon 5")
	b.sees("You may use 50% of this budget. This period 0% spent 10% reserved 40% left for you", "50% reserved 0% left for you")
	b.fitsAPhone()

	b.visit("#/new?token=" + AdminToken)
	b.put("[name=dataset]", "other")
	b.sees("From 2026-03-03, when a new reservation begins, it has epsilon 5 of 10 free")

	b.visit("#/budget?token=" + s.As(`{"name":"vic","role":"viewer"}`).Token)
	b.sees("There is budget for new numbers, as usual", "starts afresh at Mar 3, 2026, 00:00 Europe/Paris time")
	Equal(b.t, "jargon for a viewer", b.eval(`/epsilon|delta|breaker|rho|Admin|Ask/.test(document.body.innerText)`), "false")
	s.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/trip", "")
	b.sees("An admin has paused publishing")
	b.visit("#/admin/alerts")
	b.sees("This page is not for the role viewer")
}
