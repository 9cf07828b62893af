package dashboard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/noisefloor-dp/noisefloor/internal/service/boards"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// exact has next to no noise, and a margin that still tells no change from some.
const exact = "window: 1h, epsilon: 100, max_cells: 4, renoise: 0, measures: [{name: people, kind: people}, {name: views, kind: count, max_events: 1}]"

// serveFourHours releases the hours from 09:00 to 13:00. The same people come in each: 20, 20, 30 and 30 to /home, and 10 to /help.
func serveFourHours(t *testing.T) *Service {
	s := Serve(t, Shop(Roomy, "name: everyone, "+exact, "name: pages, group_by: [page], "+exact))
	for i, crowd := range []int{20, 20, 30, 30} {
		at := At(fmt.Sprint(9+i, "h"))
		s.Send(Crowd("a", crowd, at, "/home"), Crowd("b", 10, at, "/help"))
		s.Clock.Set(fmt.Sprint(10+i, "h1m"))
		s.AwaitRows("everyone", i+2)
	}
	return s
}

// hurry makes the page's long waits a fiftieth as long, and its refreshes a fifth, from its next load on.
func (b tab) hurry() {
	Must(chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{RunImmediately: new(true), Source: `{
		const [timeout, interval] = [setTimeout, setInterval];
		window.setTimeout = (work, wait) => timeout(work, wait / (wait > 1000 ? 50 : 5));
		window.setInterval = (work, wait) => interval(work, wait / 50);
	}`}))
}

// pick chooses from a menu.
func (b tab) pick(name, value string) {
	b.t.Helper()
	b.await(`((menu) => {
		menu.value = %q;
		return menu.value === %[1]q && ["input", "change"].every((type) => menu.dispatchEvent(new Event(type, {bubbles: true})));
	})(document.querySelector(%q))`, value, "select[name='"+name+"']")
}

// cardSays waits until the card at a place, from 0, matches a pattern.
func (b tab) cardSays(place int, pattern string) {
	b.t.Helper()
	b.await(`new RegExp(%q).test(document.querySelectorAll(".board-card")[%d].innerText.replace(/\s+/g, " "))`, pattern, place)
}

func TestAnAnalystBuildsSharesAndDeletesABoard(t *testing.T) {
	t.Parallel()
	s := serveFourHours(t)
	ann := s.As(`{"name":"ann","role":"analyst"}`)
	b := open(t, s.Client, "/#/boards?token="+ann.Token)
	b.hurry()
	b.press("New board")
	b.enter("title", hostile)
	b.press("Save")
	b.sees("needs at least one panel")
	b.press("Add a panel")
	b.press("Add a panel")
	b.pick("panel.measure", "views")
	b.pick("panel.picture", "latest")
	b.pick("panel.size", "medium")
	b.enter("panel.title", "Takings")
	b.enter("panel.unit", "EUR")
	b.cardSays(1, "Takings .* €40")
	b.tick(".is-chosen [aria-label='Move earlier']")
	b.cardSays(0, "Takings")
	b.press("Remove")
	b.press("Undo")
	b.do(chromedp.Reload())
	b.sees("your unsaved changes")
	b.press("Save")
	b.press("Share")
	saved := Decode[struct{ Boards []boards.Board }](ann.Want(http.StatusOK, "GET /v1/boards", "")).Boards[0]
	Equal(t, "the panels", saved.Panels, []boards.Panel{
		{Metric: "everyone", Title: "Takings", Size: "medium", Measure: "views", Picture: "latest", Unit: "EUR"},
		{Metric: "everyone"},
	})
	Equal(t, "the link", b.eval(`document.querySelector("[name=link]").value`), s.URL+"/#/boards/"+saved.ID)
	b.sees(hostile)
	Equal(t, "images", b.eval(`document.querySelectorAll("main img").length`), "0")

	b.eval(`location.hash = "#/metrics/pages?measure=views"`)
	b.press("Add to a board")
	b.press("Add")
	b.press("Open the board")
	b.cardSays(2, "pages .*views.*/home")

	b.press("Edit")
	b.enter("title", "Mine")
	path := "/v1/boards/" + saved.ID
	revision := Decode[boards.Board](s.Want(http.StatusOK, "GET "+path, "")).Revision
	s.Want(http.StatusOK, "PUT "+path, `{"title":"Theirs","last":3600,"panels":[{"metric":"pages"}],"revision":"`+revision+`"}`)
	b.press("Save")
	b.sees("Someone else has changed this board")
	b.press("Save mine as a copy")
	b.await(`document.title.startsWith("Mine")`)
	b.press("Edit")
	b.press("Delete")
	b.press("Delete it")
	b.await(`[...document.querySelectorAll(".board-list h2")].map((title) => title.innerText).join() == "Theirs"`)
}

func TestAHeadlineIsNotComparedAcrossAnEditOfWhatItCounts(t *testing.T) {
	t.Parallel()
	s := Serve(t, Shop(Roomy))
	const views = `{"name":"views","dataset":"shop","window":"1h","per":"window","epsilon":10,"max_cells":1,"measures":[{"name":"views","kind":"count","max_events":1}]}`
	s.Want(http.StatusCreated, "POST /v1/metrics", views)
	s.Clock.Set("23h")
	s.Send(Crowd("a", 20, At("23h"), "/home"), Crowd("b", 20, At("23h"), "/help"))
	s.Want(http.StatusCreated, "POST /v1/metrics", With(views, `"per"`, `"where":"page == '/home'","per"`))
	s.Clock.Set("24h1m")
	s.Send(Crowd("a", 20, At("24h"), "/home"), Crowd("b", 20, At("24h"), "/help"))
	s.Clock.Set("25h1m")
	board := Decode[boards.Board](s.Want(http.StatusCreated, "POST /v1/boards", `{"title":"Shop","last":3600,"panels":[{"metric":"views","picture":"latest"}]}`))
	b := open(t, s.Client, "/#/boards/"+board.ID+"?token="+AdminToken)
	b.cardSays(0, "00:00 to 01:00 .* Not compared, since the way of counting changed")
}

// hanging returns a client of a proxy for the service, which leaves requests unanswered while the flag is set.
func hanging(s *Service) (Client, *atomic.Bool) {
	hangs := new(atomic.Bool)
	forward := httputil.NewSingleHostReverseProxy(Must(url.Parse(s.URL)))
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hangs.Load() {
			<-r.Context().Done()
			return
		}
		forward.ServeHTTP(w, r)
	}))
	s.T.Cleanup(proxy.Close)
	return Client{T: s.T, URL: proxy.URL}, hangs
}

// inView reports whether the element of a selector is wholly on the screen, once the page is scrolled to its end.
const inView = `(scrollTo(0, 1e6), ((box) => box.height > 0 && box.top >= 0 && box.bottom <= innerHeight)(document.querySelector(%q).getBoundingClientRect()))`

func TestAWallShowsHonestHeadlinesAndSaysWhenTheyAreNotLive(t *testing.T) {
	t.Parallel()
	s := serveFourHours(t)
	board := Decode[boards.Board](s.Want(http.StatusCreated, "POST /v1/boards", `{"title":"Shop","last":7200,"panels":[
		{"metric":"everyone","measure":"views","picture":"headline"},
		{"metric":"everyone","measure":"people","picture":"headline"},
		{"metric":"pages","measure":"views","picture":"headline"},
		{"metric":"pages","picture":"latest","groups":["page:/rare"]},
		{"metric":"pages","groups":["colour:red"]}`+strings.Repeat(`,{"metric":"pages","size":"full"}`, 2)+`]}`))
	proxy, hangs := hanging(s)
	b := open(t, proxy, "/#/boards/"+board.ID+"?token="+s.As(`{"name":"wall","role":"viewer"}`).Token)
	b.hurry()
	b.cardSays(0, `11:00 to 13:00 · UTC 80 ±.* Up about 33% more than noise Change: \+20 ±`)
	b.cardSays(1, `Latest only: .* 12:00 to 13:00 · UTC 40 ±.* No clear change`) // people do not add up
	b.cardSays(2, `/home the largest group 60 ±`)                                // nor do groups
	b.cardSays(3, "Too few people")
	b.cardSays(4, "cannot be shown")

	b.press("Show as wall")
	b.sees("Screen 2 of")
	b.await(`((board) => board.scrollHeight <= board.clientHeight + 1 && board.scrollWidth <= board.clientWidth)(document.querySelector(".board"))`)
	b.await(`((box) => box.height > 0 && !document.elementFromPoint(box.x + 200, box.y + 50).closest(".card-body"))(
		document.querySelector(".board-row:not([hidden]) canvas").getBoundingClientRect())`) // a resting pointer reaches no chart

	b.eval("void document.exitFullscreen().catch(() => {})")
	b.do(chromedp.EmulateViewport(360, 740))
	b.await(`!document.querySelector(".board-row[hidden]") && document.documentElement.scrollWidth <= innerWidth`)
	b.eval(`window.patience = AbortSignal.timeout, AbortSignal.timeout = (wait) => (window.isImpatient = true, patience.call(AbortSignal, wait / 50)), 0`)
	b.await("window.isImpatient") // so no request that would wait its full time is still under way
	hangs.Store(true)
	b.sees("The service is not answering")
	b.await(inView+` && getComputedStyle(document.querySelector(".card-body")).opacity < 1`, "#trouble")
	hangs.Store(false)
	b.eval(`AbortSignal.timeout = patience, 0`)
	b.await(`document.querySelector("#trouble").hidden`)

	s.Clock.Set("2000h") // so long a leap that closing is held
	b.sees("These numbers are not live. New results were due at", "not live: overdue")
	b.await(inView+` && document.querySelectorAll(".is-stale").length == 7`, ".overdue")
	s.Clock.Set("14h1m")
	b.await(`document.querySelector(".overdue").hidden && !document.querySelector(".is-stale")`)
	b.cardSays(1, "13:00 to 14:00")

	s.Want(http.StatusNoContent, "DELETE /v1/tokens/wall", "")
	b.sees("This wall has stopped", "expired or revoked")
}
