package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/sink/redis"
)

const (
	cells          = 1000
	windowsTimed   = 100
	eventsASecond  = 100_000
	requestsEach   = 20 // a second
	queryEvery     = 50 * time.Millisecond
	everyCellShows = "window: 1s, per: window, epsilon: 10, delta: 1e-7"
)

// latency times windows into Redis, and queries, while events come in over HTTP.
func (b *bench) latency() error {
	if _, err := exec.LookPath("redis-server"); err != nil {
		fmt.Println("redis-server is not on PATH, so latency is left out.")
		return nil
	}
	address := freeAddress()
	_, port, _ := net.SplitHostPort(address)
	server := exec.Command("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "")
	if err := server.Start(); err != nil {
		return err
	}
	defer stop(server)
	s, err := b.serve(fmt.Sprintf("sinks: {redis: {url: \"redis://%s\"}}", address), "grace: 0s", everyCellShows)
	if err != nil {
		return err
	}
	defer stop(s.cmd)

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	var delays, queries []float64
	group.Go(func() error { return load(ctx, s) })
	group.Go(func() (err error) {
		queries, err = timeQueries(ctx, s)
		return err
	})
	group.Go(func() (err error) {
		defer cancel()
		delays, err = timeWindows(ctx, address)
		return err
	})
	start := time.Now()
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Printf("Windows of %d cells, under %.0f events a second over HTTP\n", cells, s.eventsRead()/time.Since(start).Seconds())
	note(fmt.Sprintf("closing time to Redis, median of %d", len(delays)), quantile(delays, 0.5), " ms")
	verdict("closing time to Redis, 99th percentile", quantile(delays, 0.99), " ms", "<=", 250)
	note(fmt.Sprintf("a query of %d rows, median of %d", cells, len(queries)), quantile(queries, 0.5), " ms")
	verdict("a query, 99th percentile", quantile(queries, 0.99), " ms", "<=", 20)
	return nil
}

func load(ctx context.Context, s *served) error {
	var body []byte
	var n uint64 // events so far
	for tick := time.Tick(time.Second / requestsEach); ctx.Err() == nil; <-tick {
		body = body[:0]
		for now := time.Now(); len(body) < 92*eventsASecond/requestsEach; n++ {
			body = appendEvent(body, n%1_000_000, n%cells, now, 100)
		}
		if _, err := s.call(http.MethodPost, "/v1/datasets/web/events", body); err != nil {
			return err
		}
	}
	return nil
}

// timeWindows returns the milliseconds from each window's closing time to its notice.
func timeWindows(ctx context.Context, address string) (delays []float64, err error) {
	client := goredis.NewClient(&goredis.Options{Addr: address, ContextTimeoutEnabled: true})
	defer client.Close()
	notices := client.Subscribe(ctx, redis.Channel)
	defer notices.Close()
	for len(delays) < windowsTimed {
		message, err := notices.ReceiveMessage(ctx)
		if err != nil {
			return nil, err
		}
		var row sink.Row
		if err := json.Unmarshal([]byte(message.Payload), &row); err != nil {
			return nil, err
		}
		if !row.Partial {
			delays = append(delays, time.Since(row.End).Seconds()*1000)
		}
	}
	return delays, nil
}

func timeQueries(ctx context.Context, s *served) (times []float64, err error) {
	time.Sleep(4 * time.Second) // until there are whole windows to ask for
	for tick := time.Tick(queryEvery + time.Millisecond); ctx.Err() == nil; <-tick {
		start := time.Now()
		window := start.Unix() - 2
		reply, err := s.call(http.MethodGet, fmt.Sprintf("/v1/metrics/views0/results?from=%d&to=%d", window, window+1), nil)
		if err != nil {
			return nil, err
		}
		times = append(times, time.Since(start).Seconds()*1000)
		if rows := bytes.Count(reply, []byte(`"released"`)); rows != cells {
			return nil, fmt.Errorf("a window showed %d cells, and not %d", rows, cells)
		}
	}
	return times, nil
}
