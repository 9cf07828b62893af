package dashboard_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// tab is a page in Chromium. Its test fails if a script throws, or the page
// tries what its policy forbids, such as loading from elsewhere.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// harmless is a request that is refused or cut off, which the page handles, or
// a remark on how the tests read its pixels or click its buttons.
var harmless = regexp.MustCompile("Failed to load resource|TimeoutError|signal timed out|requestFullscreen|Failed to fetch|willReadFrequently")

func open(t *testing.T, c Client, address string) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(Program(t, "chromium")), chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithErrorf(func(string, ...any) {}))
	messages, dialogs := chromedp.Console(ctx), chromedp.Events(ctx, page.JavascriptDialogOpening)
	var listeners sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		listeners.Wait()
	})
	listeners.Go(func() {
		for m, err := range messages {
			if err == nil && !harmless.MatchString(m.Text) {
				t.Error("the console says:", m)
			}
		}
	})
	listeners.Go(func() {
		for range dialogs {
			_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true}) // what follows the answer is what is checked
		}
	})
	ctx, giveUp := context.WithTimeout(ctx, 3*time.Minute)
	t.Cleanup(giveUp)
	b := tab{t, ctx}
	t.Cleanup(func() {
		if t.Failed() {
			text, err := b.try("document.body.innerText")
			t.Log("the page says:", strings.Fields(text), err)
		}
	})
	b.do(chromedp.Navigate(c.URL + address))
	return b
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	Check(b.t, chromedp.Do(b.ctx, actions...))
}

// try returns the value of a script, as it prints.
func (b tab) try(script string) (string, error) {
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[any](script))
	return fmt.Sprint(value), err
}

// eval is try for a script that must not throw.
func (b tab) eval(script string, args ...any) string {
	b.t.Helper()
	value, err := b.try(fmt.Sprintf(script, args...))
	Check(b.t, err)
	return value
}

func (b tab) await(script string, args ...any) {
	b.t.Helper()
	script = fmt.Sprintf(script, args...)
	Eventually(b.t, script, func() bool {
		value, _ := b.try("Boolean(" + script + ")") // it throws until the page has what it looks for
		return value == "true"
	})
}

// sees waits for texts to show. Any run of spaces counts as one.
func (b tab) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await(`document.body.innerText.replace(/\s+/g, " ").includes(%q)`, text)
	}
}

// press clicks the link or button with the given words.
func (b tab) press(words string) {
	b.t.Helper()
	path := fmt.Sprintf(`//*[self::a or self::button][not(@disabled)][normalize-space()=%q]`, words)
	b.await(clickOnceReachable+`(document.evaluate(%q, document).iterateNext())`, path)
}

// tick clicks a checkbox.
func (b tab) tick(selector string) {
	b.t.Helper()
	b.await(clickOnceReachable+`(document.querySelector(%q))`, selector)
}

// clickOnceReachable clicks an element if a pointer could, and says whether it
// did. It aims and clicks in one step. chromedp.Click takes two, and misses in
// silence if the page moves between them, as when a field's message goes away.
const clickOnceReachable = `((element) => {
	if (!element) return false;
	element.scrollIntoView({block: "center", inline: "center", behavior: "instant"});
	const box = element.getClientRects()[0];
	if (!box || !element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))) return false;
	element.focus();
	element.click();
	return true;
})`

// enter types over what a field holds.
func (b tab) enter(name, text string) {
	b.t.Helper()
	selector := fmt.Sprintf("[name=%q]", name)
	b.await(`document.querySelector(%q).select() ?? true`, selector)
	b.keys(selector, text)
}

// keys types into an element. chromedp.SendKeys would read its attributes with no lock, while the page changes them.
func (b tab) keys(selector, text string) {
	b.t.Helper()
	b.await(`((e) => e !== null && (e.focus(), document.activeElement === e))(document.querySelector(%q))`, selector)
	b.do(chromedp.KeyEvent(text))
}
