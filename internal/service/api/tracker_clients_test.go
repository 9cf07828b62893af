// The trackers' routes, with their makers' own clients. The service's clock is months
// from the clients', so an event counts only if its time has been corrected.

package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// installedClients returns the folder in which .ci/run puts the packages of testdata/trackers/package.json.
func installedClients(t *testing.T) string {
	folder := filepath.Join(Must(os.UserCacheDir()), "noisefloor-ci/trackers/node_modules")
	if _, err := os.Stat(folder); err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("the trackers' clients are not installed in %s", folder)
	} else if err != nil {
		t.Skipf("the trackers' clients are not installed in %s", folder)
	}
	return folder
}

func TestTheMakersClientsForNodeRetryAndAreCounted(t *testing.T) {
	node := Program(t, "node")
	clients := installedClients(t)
	s := serveTrackers(t, "limits: {requests_per_second: 5}", "https://shop.example")

	// Each key has used up its rate, so the service refuses each client's first request.
	keys := map[string]string{}
	for client, dataset := range map[string]string{"segment": "segment", "rudder": "segment", "http": "otlp", "proto": "otlp", "snowplow": "snowplow"} {
		sender := secretKey(s, dataset)
		for range 25 {
			sender.Want(http.StatusOK, "GET /v1/whoami", "")
		}
		keys[client] = sender.Token
	}
	// The refusals are held back until all have had one, and then the clock moves on.
	var refused atomic.Int32
	allRefused := make(chan struct{})
	proxy := httputil.NewSingleHostReverseProxy(Must(url.Parse(s.URL)))
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.StatusCode != http.StatusTooManyRequests {
			return nil
		}
		if int(refused.Add(1)) == len(keys) {
			s.Clock.Set("9h31m")
			close(allRefused)
		}
		select {
		case <-allRefused:
		case <-r.Request.Context().Done():
		}
		return nil
	}
	front := httptest.NewServer(proxy)
	defer front.Close()

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, node, "testdata/trackers/servers.cjs", front.URL, string(Must(json.Marshal(keys))))
	cmd.Env = []string{"NODE_PATH=" + clients} // and no proxy's address
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	Equal(t, "the refusals", int(refused.Load()), len(keys))
	Equal(t, "the partial successes in "+string(output), strings.Count(string(output), "1 dropped as no_person"), 2)
	wantNoNewField(s)

	Check(t, s.Start(trackerSettings("", "https://shop.example"))) // what was acknowledged is on disk, and the test may ask freely
	Equal(t, "Segment", sales(s, "segment"), "rudder 2 20; segment 2 20")
	Equal(t, "OpenTelemetry", sales(s, "otlp"), "http 2 20; proto 2 20")
	Equal(t, "Snowplow", sales(s, "snowplow"), "node 2 20")
}

func TestTheMakersClientsSendFromAPage(t *testing.T) {
	chromium := Program(t, "chromium")
	clients := installedClients(t)
	mux := http.NewServeMux()
	site := httptest.NewServer(mux)
	defer site.Close()
	otherSite := httptest.NewServer(mux)
	defer otherSite.Close()
	s := serveTrackers(t, "", site.URL)
	mux.Handle("/sdk/", http.StripPrefix("/sdk/", http.FileServer(http.Dir(clients))))
	mux.HandleFunc("/blank", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html>") })
	mux.HandleFunc("/shop", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self' 'unsafe-inline' "+s.URL)
		http.ServeFile(w, r, "testdata/trackers/page.html")
	})

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stopBrowser := chromedp.NewExecAllocator(t.Context(), options...)
	defer stopBrowser()
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithErrorf(func(string, ...any) {}))
	defer closeTab()
	visit := func(address string) { Check(t, chromedp.Do(ctx, chromedp.Navigate(address))) }
	eval := func(script string) string {
		return fmt.Sprint(Must(chromedp.Run(ctx, chromedp.Evaluate[any](script))))
	}
	received := func(dataset string, events float64) {
		t.Helper()
		s.AwaitSample(fmt.Sprintf(`events_total{dataset=%q}`, dataset), events)
	}

	key := publicKey(s, "segment").Token
	shop := site.URL + "/shop?" + url.Values{"service": {s.URL}, "segment": {key}, "snowplow": {publicKey(s, "snowplow").Token}}.Encode()
	visit(shop)
	received("segment", 2)
	received("snowplow", 1)
	Equal(t, "what the page was kept from", eval("forbidden"), "[]")

	visit(shop + "&beacon")
	Eventually(t, "the beacon to be queued", func() bool { return eval("ready") == "true" })
	received("segment", 3)
	received("snowplow", 2)
	Equal(t, "what the page was kept from", eval("forbidden"), "[]")
	visit(otherSite.URL + "/blank")
	received("segment", 4)

	// A site that is not listed can send a beacon without asking, and it is refused.
	eval(fmt.Sprintf(`navigator.sendBeacon("%s/v1/datasets/segment/segment/v1/track?key=%s", '{"userId":"eve","event":"segment"}')`, s.URL, key))
	Eventually(t, "the refusal", func() bool { return strings.Contains(s.Audited(""), "anonymous request.segment refused") })

	wantNoNewField(s)
	Equal(t, "Segment", sales(s, "segment"), "beacon 1 10; rudder 1 10; segment 1 20")
	Equal(t, "Snowplow", sales(s, "snowplow"), "page 1 20")
}
