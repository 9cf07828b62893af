// Package testkit is what the tests of several packages share: a clock, made-up
// events, real servers on loopback and a running service. No program imports it.
package testkit

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Must returns a value, and panics if there was an error in getting it.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless got and want are deeply equal. The number 1 is not
// the text "1", and a nil slice is not an empty one: [Empty] accepts both.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if reflect.DeepEqual(got, want) {
		return
	}
	gotText, wantText := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want)
	if gotText == wantText {
		// They differ in something that plain printing hides, such as a type.
		gotText, wantText = withTypes(got), withTypes(want)
	}
	t.Errorf("%s:\n got %s\nwant %s", what, gotText, wantText)
}

// withTypes prints a value in Go's syntax with its type, and likewise each element of a []any.
func withTypes(value any) string {
	elements, ok := value.([]any)
	if !ok || len(elements) == 0 {
		return fmt.Sprintf("%#v (%T)", value, value)
	}
	var texts []string
	for _, element := range elements {
		texts = append(texts, withTypes(element))
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// Empty fails the test if a slice has any element.
func Empty[T any](t testing.TB, what string, got []T) {
	t.Helper()
	if len(got) > 0 {
		t.Errorf("%s:\n got %+v\nwant none", what, got)
	}
}

// Contains fails the test unless got, as it prints, holds each of the parts.
// It refuses a check that anything would pass, and an error that is nil.
func Contains(t testing.TB, got any, parts ...string) {
	t.Helper()
	if strings.Join(parts, "") == "" {
		t.Errorf("any text holds %q, so this checks nothing", parts)
	}
	if got == nil {
		t.Errorf("got nil, and not something that holds %q", parts)
		return
	}
	for _, part := range parts {
		if text := fmt.Sprint(got); !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// Eventually waits for another goroutine or process to make something true. Its
// deadline only ends a test that would otherwise hang.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	again, deadline := time.Tick(10*time.Millisecond), time.After(90*time.Second)
	for !holds() {
		select {
		case <-again:
		case <-deadline:
			t.Fatal("gave up waiting for", what)
		}
	}
}

// Day is the Monday on which most tests take place.
var Day = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// At returns the time that lies a duration, such as "9h30m", into [Day].
func At(duration string) time.Time { return Day.Add(Must(time.ParseDuration(duration))) }

// Clock moves only when it is told to. It starts at the beginning of [Day].
type Clock struct{ sinceDay atomic.Int64 }

// Now returns the clock's time.
func (c *Clock) Now() time.Time { return Day.Add(time.Duration(c.sinceDay.Load())) }

// Set moves the clock to [At] the duration.
func (c *Clock) Set(duration string) { c.sinceDay.Store(int64(At(duration).Sub(Day))) }

// Stopwatch paces an engine's scans, and takes no real time over it.
type Stopwatch struct{ passed atomic.Int64 }

// Uptime returns all the time that has been slept.
func (s *Stopwatch) Uptime() time.Duration { return time.Duration(s.passed.Load()) }

// Sleep moves the stopwatch on, and returns at once.
func (s *Stopwatch) Sleep(_ context.Context, d time.Duration) { s.passed.Add(int64(d)) }

// Buffer gathers text from several goroutines.
type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
