// Package demo runs the real service on made-up traffic, in a folder that it
// removes afterwards. It uses the service through its API, as anyone would.
//
// It has two datasets. Shop has windows of seconds, which close as you watch. Visits has weeks
// of history, for the questions that need days. Both budgets renew, so it can run for ever.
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
	out   io.Writer
	link  string    // to the board
	shown time.Time // the end of the last window printed
}

func (v *visitor) visit(ctx context.Context) error {
	fmt.Fprintf(v.out, "Made-up shoppers are going through the real engine. Ctrl-C stops it.\n")
	fmt.Fprintf(v.out, "Filling in the shop's last %d days...\n", daysShown)

	linkPrinted := make(chan struct{})
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return v.keepSelling(ctx, linkPrinted) })
	both.Go(func() error {
		sent := time.Now()
		if err := v.openBoard(ctx, sent); err != nil {
			return err
		}
		close(linkPrinted)
		return v.keepVisiting(ctx, sent)
	})
	return both.Wait()
}

// openBoard gives the dataset visits its history, and only then prints the link, so that the board is full at once.
func (v *visitor) openBoard(ctx context.Context, now time.Time) error {
	if _, err := v.fillHistory(ctx, now); err != nil {
		return err
	}
	id, err := v.makeBoard(ctx)
	if err != nil {
		return err
	}
	v.shown = time.Now() // the windows that have closed meanwhile would only push this off the screen
	v.link = fmt.Sprintf("%s/#/boards/%s?token=%s", v.url, id, v.token)
	fmt.Fprintf(v.out, "\n  Dashboard: %s\n", v.link)
	fmt.Fprintf(v.out, "  API:       curl -H 'Authorization: Bearer %s' %s/v1/metrics/sales/results\n\n", v.token, v.url)
	fmt.Fprintf(v.out, "Iceland has three customers, fewer than k = 5, so it stays suppressed.\n")
	fmt.Fprintf(v.out, "The budget renews in each period. To see the breaker open, trip it on the Budget page.\n")
	return nil
}

// keepVisiting keeps the dataset visits up to date, from the time up to which it has been sent.
func (v *visitor) keepVisiting(ctx context.Context, sent time.Time) error {
	for wait.For(ctx, visitsStep) {
		now := time.Now()
		if err := v.sendVisits(ctx, sent, now); err != nil {
			return err
		}
		sent = now
	}
	return nil
}

// keepSelling sends the traffic of the dataset shop, and prints its releases once the link is out.
func (v *visitor) keepSelling(ctx context.Context, linkPrinted <-chan struct{}) error {
	for wait.For(ctx, step) {
		events := appendTraffic(nil, time.Now(), step)
		if err := v.call(ctx, http.MethodPost, "/v1/datasets/shop/events", events, &struct{}{}); err != nil {
			return err
		}
		select {
		case <-linkPrinted:
			if err := v.show(ctx); err != nil {
				return err
			}
		default:
		}
	}
	return nil
}

// show prints the windows that have been released since it last did, and the link, which they would scroll away.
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
	fmt.Fprintln(v.out)
	columns := rows.Columns{Groups: []string{"country"}, Measures: []string{"shoppers", "revenue"}}
	err := rows.WriteTable(v.out, columns, page.Rows, time.Local)
	fmt.Fprintf(v.out, "Dashboard: %s\n", v.link)
	return err
}
