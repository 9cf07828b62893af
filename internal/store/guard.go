package store

import (
	"context"
	"fmt"
)

// guard turns Pebble's fatal errors into ordinary ones. It is Pebble's logger.
type guard struct {
	failed context.Context
	fail   context.CancelCauseFunc
}

func newGuard() (g guard) {
	g.failed, g.fail = context.WithCancelCause(context.Background())
	return g
}

func (guard) Infof(string, ...any)  {}
func (guard) Errorf(string, ...any) {}

// Fatalf must not return, or a write to a full disk reports success. Nor can it
// panic, since nothing recovers in the goroutines that flush and compact.
func (g guard) Fatalf(format string, args ...any) {
	g.fail(fmt.Errorf(format, args...))
	select {}
}

// run makes a call that writes. After a fatal error Pebble holds its locks for
// ever, so the call is then left behind.
func (g guard) run(call func() error) error {
	if err := context.Cause(g.failed); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		defer func() {
			switch p := recover().(type) {
			case nil:
			case error: // as when Pebble cannot switch logs
				g.fail(p)
			default:
				panic(p)
			}
		}()
		done <- call()
	}()
	select {
	case err := <-done:
		return err
	case <-g.failed.Done():
		return context.Cause(g.failed)
	}
}
