package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"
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
	defer os.RemoveAll(file)

	// The more senders there are, the more requests share each sync.
	crowds := []int{2, 8}
	var inFile, locked []float64
	inRequests := map[int][]float64{}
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

		for _, senders := range crowds {
			s, err := b.serve(noRateLimit, "", daily)
			if err != nil {
				return err
			}
			err = s.send(bodies, senders, batchedEvents)
			seconds := s.gauge(lockSeconds)
			stop(s.cmd)
			if err != nil {
				return err
			}
			inRequests[senders] = append(inRequests[senders], 1e6*processorTime(s.cmd)/batchedEvents)
			locked = append(locked, 100*seconds/processorTime(s.cmd))
		}
	}
	note("run", quantile(inFile, 0.5), " µs")
	for _, senders := range crowds {
		took := quantile(inRequests[senders], 0.5)
		what := fmt.Sprintf("batches of %d from %d senders (%.2f µs), beside run", eventsInABatch, senders, took)
		verdict(what, took/quantile(inFile, 0.5), "x", "<=", 2.5)
	}
	verdict("time under the dataset's lock, of all processor time", quantile(locked, 0.5), "%", "<=", 100.0/16)
	return nil
}

// singleEvents compares the service with a handler that only syncs what it is sent. The client
// shares the cores with the server, so a dearer one narrows the difference between two servers.
func (b *bench) singleEvents() error {
	for _, client := range []struct {
		name string
		dial dialer
	}{{"Go's own client", dialWithLibrary}, {"a client that does the least it can", dialByHand}} {
		fmt.Printf("Requests of one event, over %d connections, from %s\n", connections, client.name)
		var ours, bare, allocated []float64
		for range b.rounds {
			requests, bytes, err := b.hammerService(client.dial)
			if err != nil {
				return err
			}
			ours = append(ours, requests/hammerTime.Seconds())
			allocated = append(allocated, bytes/requests/1000)

			requests, err = b.hammerBare(client.dial)
			if err != nil {
				return err
			}
			bare = append(bare, requests/hammerTime.Seconds())
		}
		note("a bare handler that syncs in groups", quantile(bare, 0.5), " a second")
		note("serve", quantile(ours, 0.5), " a second")
		note("allocated for each", quantile(allocated, 0.5), " KB")
		verdict("serve, beside the bare handler", quantile(ours, 0.5)/quantile(bare, 0.5), "x", ">=", 0.6)
	}
	return nil
}

func (b *bench) hammerService(dial dialer) (requests, allocated float64, err error) {
	s, err := b.serve(noRateLimit, "", daily)
	if err != nil {
		return 0, 0, err
	}
	defer stop(s.cmd)
	const allocatedBytes = "go_memstats_alloc_bytes_total"
	before := s.gauge(allocatedBytes)
	requests, err = hammer(s.api, dial)
	if read := s.eventsRead(); err == nil && read != requests {
		err = fmt.Errorf("the service read %.0f of %.0f events", read, requests)
	}
	return requests, s.gauge(allocatedBytes) - before, err
}

func (b *bench) hammerBare(dial dialer) (requests float64, err error) {
	address := freeAddress()
	server := exec.Command(os.Args[0], "synced", address, b.path("bare.log"))
	if err := server.Start(); err != nil {
		return 0, err
	}
	defer os.RemoveAll(b.path("bare.log"))
	defer stop(server)
	err = until(func() bool {
		c, err := net.Dial("tcp", address)
		return err == nil && c.Close() == nil
	})
	if err != nil {
		return 0, err
	}
	return hammer(address, dial)
}
