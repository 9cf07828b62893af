// Package demo runs the real service on made-up traffic, in a folder that it
// removes afterwards. It uses the service through its API, as anyone would.
package demo

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/internal/service"
)

//go:embed demo.yaml
var configuration string

// step is how often traffic is sent, and how much time each request covers.
const step = 200 * time.Millisecond

// Run serves the demo until ctx ends, and prints each release to w.
func Run(ctx context.Context, listen string, w io.Writer) error {
	dir, err := os.MkdirTemp("", "noisefloor-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	c, err := config.Parse(filepath.Join(dir, "demo.yaml"), fmt.Appendf(nil, "listen: %q\n%s", listen, configuration))
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	var visiting sync.WaitGroup
	var visitErr error
	v := visitor{token: strings.ToLower(rand.Text()), out: w}
	startVisiting := func(apiURL, _ string) {
		v.url = apiURL
		visiting.Go(func() {
			defer stop()
			err := v.visit(ctx)
			if ctx.Err() == nil { // a request that Ctrl-C cut short is no failure
				visitErr = err
			}
		})
	}
	err = service.Run(ctx, c, service.Options{AdminToken: v.token, Ready: startVisiting})
	stop()
	visiting.Wait()
	return errors.Join(err, visitErr)
}

// visitor sends the traffic and reads the results.
type visitor struct {
	url, token string
	out        io.Writer
	shown      time.Time // the end of the last window printed
}

func (v *visitor) visit(ctx context.Context) error {
	fmt.Fprintf(v.out, "Made-up shoppers are going through the real engine. Ctrl-C stops it.\n\n")
	fmt.Fprintf(v.out, "  Dashboard: %s/#token=%s\n", v.url, v.token)
	fmt.Fprintf(v.out, "  API:       curl -H 'Authorization: Bearer %s' %s/v1/metrics/sales/results\n\n", v.token, v.url)
	fmt.Fprintf(v.out, "Iceland has three customers, fewer than k = 5, so it stays suppressed.\nEach window spends some of the budget. When that is gone, the breaker opens.\n")
	for wait.For(ctx, step) {
		events := appendTraffic(nil, time.Now(), step)
		if err := v.call(ctx, http.MethodPost, "/v1/datasets/shop/events", events, &struct{}{}); err != nil {
			return err
		}
		if err := v.show(ctx); err != nil {
			return err
		}
	}
	return nil
}

// show prints the windows that have been released since it last did, and the budget.
func (v *visitor) show(ctx context.Context) error {
	var page results.Page
	path := "/v1/metrics/sales/results?from=" + v.shown.Format(time.RFC3339)
	if err := v.call(ctx, http.MethodGet, path, nil, &page); err != nil {
		return err
	}
	if len(page.Rows) == 0 {
		return nil
	}
	v.shown = page.Rows[len(page.Rows)-1].End
	var b report.Budget
	if err := v.call(ctx, http.MethodGet, "/v1/datasets/shop/budget", nil, &b); err != nil {
		return err
	}
	fmt.Fprintln(v.out)
	columns := rows.Columns{Groups: []string{"country"}, Measures: []string{"shoppers", "revenue"}}
	err := rows.WriteTable(v.out, columns, page.Rows, time.Local)
	v.showBudget(b)
	return err
}

// showBudget draws what is left as a bar. The demo's dataset always has a lifetime budget under zCDP.
func (v *visitor) showBudget(b report.Budget) {
	const width = 40
	left := int(width * *b.LifetimeShareLeft)
	fmt.Fprintf(v.out, "budget [%s%s] %.1f%% left, breaker %s\n",
		strings.Repeat("#", left), strings.Repeat(".", width-left), 100**b.LifetimeShareLeft, b.Breaker)
}

func (v *visitor) call(ctx context.Context, method, path string, body []byte, out any) error {
	request, err := http.NewRequestWithContext(ctx, method, v.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+v.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusServiceUnavailable {
		return nil // the metric was removed from the dashboard, or input is paused
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", path, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(out)
}
