package testkit

import (
	"context"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/service"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// Service is the real service, in this process, on a clock that the test moves.
// Its client is an admin's.
type Service struct {
	Client
	Clock       Clock
	Noise       mechanism.Noise                      // nil for the real noise
	ExpireEvery time.Duration                        // 0 for hourly
	CatchUp     bool                                 // whether windows wait for senders after a hold, so that the test must move the clock on
	Sleep       func(context.Context, time.Duration) // keeps a query's pace; by default it returns at once
	Dir         string
	Log         Buffer
	Stop        func()
	file        atomic.Pointer[string]
}

// NewService returns a service that has yet to start, with no noise and its
// clock a second before 09:00, so that the window from then is a whole one.
func NewService(t testing.TB) *Service {
	s := &Service{Client: Client{T: t, Token: AdminToken}, Noise: NoNoise, Sleep: new(Stopwatch).Sleep, Dir: t.TempDir(), Stop: func() {}}
	s.Clock.Set("8h59m59s")
	t.Cleanup(func() {
		if s.Stop(); t.Failed() {
			t.Logf("the service said:\n%s", &s.Log)
		}
	})
	return s
}

// Serve starts a new service.
func Serve(t testing.TB, configuration string) *Service {
	t.Helper()
	s := NewService(t)
	Check(t, s.Start(configuration))
	return s
}

// Edit changes the text of the configuration file.
func (s *Service) Edit(configuration string) { s.file.Store(&configuration) }

// Start stops the service if it runs, and starts it on the same folder.
func (s *Service) Start(configuration string) error {
	s.Stop()
	s.Edit(configuration)
	c, err := config.Parse(filepath.Join(s.Dir, "noisefloor.yaml"), []byte(configuration))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	ready, done := make(chan struct{}), make(chan error, 1)
	options := service.Options{
		AdminToken:  AdminToken,
		Engine:      engine.Options{Now: s.Clock.Now, Noise: s.Noise, Uptime: new(Stopwatch).Uptime, Sleep: s.Sleep},
		Log:         &s.Log,
		ExpireEvery: s.ExpireEvery,
		ClockLeaps:  true,
		SkipCatchUp: !s.CatchUp,
		Reload:      func() ([]byte, error) { return []byte(*s.file.Load()), nil },
		Ready: func(apiURL, opsURL string) {
			s.URL, s.OpsURL = apiURL, opsURL
			close(ready)
		},
	}
	go func() { done <- service.Run(ctx, c, options) }()
	select {
	case err := <-done:
		cancel()
		return err
	case <-ready:
	}
	s.Stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			s.T.Errorf("the service failed: %v", err)
		}
	})
	return nil
}
