// Package demo runs the real service on made-up traffic, in a folder that it
// removes afterwards. It uses the service through its API, as anyone would.
//
// It has two datasets. Shop has windows of seconds, and a budget that drains as you
// watch. Visits has a daily budget and weeks of history, for the questions that need days.
package demo

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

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

// visitsStep is the same for the visits, which are few. It is well within their grace.
const visitsStep = 5 * time.Second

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
	v := visitor{client: client{token: strings.ToLower(rand.Text())}, out: w}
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
	client
	shown time.Time // the end of the last window printed

	printing sync.Mutex // keeps a table in one piece
	out      io.Writer
}

func (v *visitor) visit(ctx context.Context) error {
	fmt.Fprintf(v.out, "Made-up shoppers are going through the real engine. Ctrl-C stops it.\n\n")
	fmt.Fprintf(v.out, "  Dashboard: %s/#/metrics/sales?token=%s\n", v.url, v.token)
	fmt.Fprintf(v.out, "  API:       curl -H 'Authorization: Bearer %s' %s/v1/metrics/sales/results\n\n", v.token, v.url)
	fmt.Fprintf(v.out, "Iceland has three customers, fewer than k = 5, so it stays suppressed.\nEach window spends some of the budget. When that is gone, the breaker opens.\n")

	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return v.keepSelling(ctx) })
	both.Go(func() error { return v.keepVisiting(ctx) })
	return both.Wait()
}

// keepVisiting gives the dataset visits its history, and then keeps it up to date.
func (v *visitor) keepVisiting(ctx context.Context) error {
	sent := time.Now()
	names, err := v.fillHistory(ctx, sent)
	if err != nil {
		return err
	}
	v.printing.Lock()
	fmt.Fprintf(v.out, "\nThe shop's last %d days are in: people, revenue, conversion, a funnel and retention.\n\n", daysShown)
	fmt.Fprintf(v.out, "  %s/#/wall/%s?token=%s\n", v.url, strings.Join(names, ","), v.token)
	v.printing.Unlock()

	for wait.For(ctx, visitsStep) {
		now := time.Now()
		if err := v.sendVisits(ctx, sent, now); err != nil {
			return err
		}
		sent = now
	}
	return nil
}

// keepSelling sends the traffic of the dataset shop, and prints its releases.
func (v *visitor) keepSelling(ctx context.Context) error {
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
	v.printing.Lock()
	defer v.printing.Unlock()
	fmt.Fprintln(v.out)
	columns := rows.Columns{Groups: []string{"country"}, Measures: []string{"shoppers", "revenue"}}
	err := rows.WriteTable(v.out, columns, page.Rows, time.Local)
	v.showBudget(b)
	return err
}

// showBudget draws what is left as a bar. The dataset shop always has a lifetime budget under zCDP.
func (v *visitor) showBudget(b report.Budget) {
	const width = 40
	left := int(width * *b.LifetimeShareLeft)
	fmt.Fprintf(v.out, "budget [%s%s] %.1f%% left, breaker %s\n",
		strings.Repeat("#", left), strings.Repeat(".", width-left), 100**b.LifetimeShareLeft, b.Breaker)
}
