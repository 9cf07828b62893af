package service

import (
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"testing"
)

func TestShuttingDownWaitsForTheHandlersThatItCutsOff(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	started, returned := make(chan struct{}), false
	s := newServer(listener, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(started)
		<-r.Context().Done()
		for range 10_000 { // still at work in the store
			runtime.Gosched()
		}
		returned = true
	}), slog.New(slog.DiscardHandler))
	go func() { _ = s.serve() }()
	go func() {
		if response, err := http.Get(s.url); err == nil {
			_ = response.Body.Close()
		}
	}()
	<-started
	s.shutDown(0)
	if s.wait(); !returned {
		t.Error("a handler outlived the server")
	}
}
