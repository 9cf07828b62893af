package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	batchedEvents = 5_000_000
	connections   = 64
	hammerTime    = 5 * time.Second

	// The default limit on one token's requests would set the pace.
	noRateLimit = "limits: {requests_per_second: 1000000}"
)

// requests measures HTTP ingest, in batches and one event at a time.
func (b *bench) requests() error {
	if err := b.batches(); err != nil {
		return err
	}
	return b.singleEvents()
}

// batches compares the processor time of the same events in requests and in a file.
func (b *bench) batches() error {
	fmt.Printf("Processor time for each of %dM events\n", batchedEvents/1_000_000)
	now := time.Now().UTC()
	w := newWorkload(batchedEvents/10, pages)
	bodies := make([][]byte, batchedEvents/eventsInABatch)
	for i := range batchedEvents {
		bodies[i/eventsInABatch] = w.next(bodies[i/eventsInABatch], now)
	}
	file := b.path("batches.jsonl")
	if err := os.WriteFile(file, bytes.Join(bodies, nil), 0o600); err != nil {
		return err
	}
	defer os.Remove(file)

	var inFile, inRequests, locked []float64
	for range b.rounds {
		c, err := b.fresh(configuration("", "", daily, 1))
		if err != nil {
			return err
		}
		run := exec.Command(filepath.Join(b.bin, "noisefloor"), "run", "-c", c, "--format", "jsonl",
			"--from", now.Format(time.DateOnly), "--to", now.AddDate(0, 0, 1).Format(time.DateOnly), file)
		if err := run.Run(); err != nil {
			return err
		}
		inFile = append(inFile, 1e6*processorTime(run)/batchedEvents)

		s, err := b.serve(noRateLimit, "", daily)
		if err != nil {
			return err
		}
		err = s.send(bodies, 2, batchedEvents)
		seconds := s.gauge(lockSeconds)
		stop(s.cmd)
		if err != nil {
			return err
		}
		inRequests = append(inRequests, 1e6*processorTime(s.cmd)/batchedEvents)
		locked = append(locked, 100*seconds/processorTime(s.cmd))
	}
	note("run", quantile(inFile, 0.5), " µs")
	note(fmt.Sprintf("serve, in batches of %d from two senders", eventsInABatch), quantile(inRequests, 0.5), " µs")
	verdict("batches, beside run", quantile(inRequests, 0.5)/quantile(inFile, 0.5), "x", "<=", 2.5)
	verdict("time under the dataset's lock, of all processor time", quantile(locked, 0.5), "%", "<=", 100.0/16)
	return nil
}

// singleEvents compares the service with a handler that only syncs what it is sent.
func (b *bench) singleEvents() error {
	fmt.Printf("Requests of one event, over %d connections\n", connections)
	var ours, bare, allocated []float64
	for range b.rounds {
		s, err := b.serve(noRateLimit, "", daily)
		if err != nil {
			return err
		}
		const allocatedBytes = "go_memstats_alloc_bytes_total"
		before := s.gauge(allocatedBytes)
		requests, err := hammer(s.api)
		allocated = append(allocated, (s.gauge(allocatedBytes)-before)/requests/1000)
		read := s.eventsRead()
		stop(s.cmd)
		if err != nil {
			return err
		}
		if read != requests {
			return fmt.Errorf("the service read %.0f of %.0f events", read, requests)
		}
		ours = append(ours, requests/hammerTime.Seconds())

		requests, err = b.hammerBare()
		if err != nil {
			return err
		}
		bare = append(bare, requests/hammerTime.Seconds())
	}
	note("a bare handler that syncs in groups", quantile(bare, 0.5), " a second")
	note("serve", quantile(ours, 0.5), " a second")
	note("allocated for each", quantile(allocated, 0.5), " KB")
	verdict("serve, beside the bare handler", quantile(ours, 0.5)/quantile(bare, 0.5), "x", ">=", 0.6)
	return nil
}

func (b *bench) hammerBare() (requests float64, err error) {
	address := freeAddress()
	server := exec.Command(os.Args[0], "synced", address, b.path("bare.log"))
	if err := server.Start(); err != nil {
		return 0, err
	}
	defer os.Remove(b.path("bare.log"))
	defer stop(server)
	err = until(func() bool {
		c, err := net.Dial("tcp", address)
		return err == nil && c.Close() == nil
	})
	if err != nil {
		return 0, err
	}
	return hammer(address)
}

// hammer sends one event after another on each connection, and returns how many were taken.
// It shares the cores with the server, so it writes its requests by hand. A dearer client would hide the difference between two servers.
func hammer(address string) (requests float64, err error) {
	var taken atomic.Int64
	var group errgroup.Group
	deadline := time.Now().Add(hammerTime)
	for connection := range uint64(connections) {
		group.Go(func() error {
			c, err := net.Dial("tcp", address)
			if err != nil {
				return err
			}
			defer c.Close()
			replies := bufio.NewReader(c)
			for n := connection; time.Now().Before(deadline); n += connections {
				event := appendEvent(nil, n%100_000, n%997, time.Now(), 100)
				fmt.Fprintf(c, "POST /v1/datasets/web/events HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
					address, token, len(event), event)
				reply, err := http.ReadResponse(replies, nil)
				if err != nil {
					return err
				}
				if _, err := io.Copy(io.Discard, reply.Body); err != nil || reply.StatusCode != http.StatusOK {
					return fmt.Errorf("a request got %s: %w", reply.Status, err)
				}
				if err := reply.Body.Close(); err != nil {
					return err
				}
				taken.Add(1)
			}
			return nil
		})
	}
	err = group.Wait()
	return float64(taken.Load()), err
}

// runSynced serves the least that a durable endpoint can do: it appends each body
// to a file, and answers once that is synced. Requests that wait together share a sync.
func runSynced(args []string) error {
	file, err := os.Create(args[1])
	if err != nil {
		return err
	}
	type group struct {
		bodies []byte
		synced chan struct{}
		err    error
	}
	var mu sync.Mutex
	open := &group{synced: make(chan struct{})}
	wake := make(chan struct{}, 1)
	go func() {
		for range wake {
			mu.Lock()
			g := open
			open = &group{synced: make(chan struct{})}
			mu.Unlock()
			if _, g.err = file.Write(g.bodies); g.err == nil {
				g.err = file.Sync()
			}
			close(g.synced)
		}
	}()
	handle := func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		mu.Lock()
		g := open
		g.bodies = append(g.bodies, body...)
		mu.Unlock()
		select {
		case wake <- struct{}{}:
		default:
		}
		if <-g.synced; err != nil || g.err != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}
	server := &http.Server{Addr: args[0], Handler: http.HandlerFunc(handle), ReadHeaderTimeout: time.Minute}
	return server.ListenAndServe()
}
