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
// a remark on how the tests read its pixels.
var harmless = regexp.MustCompile("Failed to load resource|Failed to fetch|willReadFrequently")

func open(t *testing.T, c Client, address string) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(Program(t, "chromium")), chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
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
			t.Log("the page says:", strings.Fields(b.eval("document.body.innerText")))
		}
	})
	b.do(chromedp.Navigate(c.URL + address))
	return b
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	Check(b.t, chromedp.Do(b.ctx, actions...))
}

// eval returns the value of a script, as it prints.
func (b tab) eval(script string, args ...any) string {
	value, _ := chromedp.Run(b.ctx, chromedp.Evaluate[any](fmt.Sprintf(script, args...))) // a page that is loading has no value yet
	return fmt.Sprint(value)
}

func (b tab) await(script string, args ...any) {
	b.t.Helper()
	Eventually(b.t, fmt.Sprintf(script, args...), func() bool { return b.eval("Boolean("+script+")", args...) == "true" })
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
	b.do(chromedp.Click(fmt.Sprintf(`//*[self::a or self::button][not(@disabled)][normalize-space()=%q]`, words)))
}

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
