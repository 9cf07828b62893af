package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
)

// erasure measures how long a sender waits while the archive is rewritten, at two sizes of archive.
func (b *bench) erasure() error {
	for _, events := range []int{b.events / 5, b.events * 2} {
		fmt.Printf("A sender's longest wait, with %d archived events\n", events)
		if err := b.erasureFrom(events); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) erasureFrom(events int) error {
	s, err := b.serve("", "archive: {keep: 30d, anonymize_after: 1d}", daily)
	if err != nil {
		return err
	}
	defer stop(s.cmd)
	w := newWorkload(events/10, pages)
	// Half are of today, so the live metric holds their people, and the sender adds to a period that is being rewritten.
	for _, at := range []time.Time{time.Now().AddDate(0, 0, -3), time.Now()} {
		if err := fill(s, w, events/2, at); err != nil {
			return err
		}
	}

	quiet, err := longestWait(s, w, func() error {
		time.Sleep(2 * time.Second)
		return nil
	})
	if err != nil {
		return err
	}
	note("with nothing else to do", quiet, " s")
	for _, purge := range []struct{ name, path, body string }{
		{"an erasure", "/v1/datasets/web/erasures", `{"persons": ["u00000001"]}`},
		{"retention", "/v1/datasets/web/retention", ""},
	} {
		var receipt report.Receipt
		wait, err := longestWait(s, w, func() error {
			reply, err := s.call(http.MethodPost, purge.path, []byte(purge.body))
			if err != nil {
				return err
			}
			return json.Unmarshal(reply, &receipt)
		})
		if err != nil {
			return err
		}
		if receipt.EventsAnonymised == 0 {
			return fmt.Errorf("%s anonymised nothing", purge.name)
		}
		took := receipt.Finished.Sub(receipt.Started).Seconds()
		verdict(fmt.Sprintf("during %s, which took %.1f s", purge.name, took), wait, " s", "<=", 1)
		note("as a share of that time", wait/took, "x")
	}
	return nil
}

// fill sends so many events with one time. It makes each request while the service reads the one before.
func fill(s *served, w workload, events int, at time.Time) error {
	const each = 20_000
	var group errgroup.Group
	group.SetLimit(2)
	for ; events > 0; events -= each {
		var body []byte
		for range min(events, each) {
			body = w.next(body, at)
		}
		group.Go(func() error {
			_, err := s.call(http.MethodPost, eventsPath, body)
			return err
		})
	}
	return group.Wait()
}

// longestWait returns the seconds that the slowest request took, of those sent during some work. They
// have 1,000 events each, some of them the erased person's, and each follows the last at once.
func longestWait(s *served, w workload, work func() error) (longest float64, err error) {
	ctx, done := context.WithCancel(context.Background())
	var group errgroup.Group
	group.Go(func() error {
		defer done()
		return work()
	})
	group.Go(func() error {
		for ctx.Err() == nil {
			var body []byte
			for range 1000 {
				body = w.next(body, time.Now())
			}
			start := time.Now()
			if _, err := s.call(http.MethodPost, eventsPath, body); err != nil {
				return err
			}
			longest = max(longest, time.Since(start).Seconds())
		}
		return nil
	})
	err = group.Wait()
	return longest, err
}
