package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// A dialer opens one connection, and returns how to post an event over it and how to close it.
type dialer func(address string) (post func(event []byte) error, hangUp func(), err error)

func dialWithLibrary(address string) (post func([]byte) error, hangUp func(), err error) {
	client := &http.Client{Transport: &http.Transport{}}
	return func(event []byte) error {
		request, err := http.NewRequest(http.MethodPost, "http://"+address+eventsPath, bytes.NewReader(event))
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("Content-Type", "application/json")
		reply, err := client.Do(request)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		return readOK(reply)
	}, client.CloseIdleConnections, nil
}

func dialByHand(address string) (post func([]byte) error, hangUp func(), err error) {
	c, err := net.Dial("tcp", address)
	if err != nil {
		return nil, nil, err
	}
	replies := bufio.NewReader(c)
	return func(event []byte) error {
		const layout = "POST %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
		fmt.Fprintf(c, layout, eventsPath, address, token, len(event), event) // if it fails, no reply comes
		reply, err := http.ReadResponse(replies, nil)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		return readOK(reply)
	}, func() { _ = c.Close() }, nil
}

// readOK reads a reply to its end, so that its connection can be used again.
func readOK(reply *http.Response) error {
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("a request got %s", reply.Status)
	}
	_, err := io.Copy(io.Discard, reply.Body)
	return err
}

// hammer sends one event after another on each connection, and returns how many were taken.
func hammer(address string, dial dialer) (requests float64, err error) {
	var taken atomic.Int64
	var group errgroup.Group
	deadline := time.Now().Add(hammerTime)
	for connection := range uint64(connections) {
		group.Go(func() error {
			post, hangUp, err := dial(address)
			if err != nil {
				return err
			}
			defer hangUp()
			for n := connection; time.Now().Before(deadline); n += connections {
				if err := post(appendEvent(nil, n%100_000, n%997, time.Now(), 100)); err != nil {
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
