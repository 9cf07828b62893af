package ops

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// loggingMonitor returns a monitor of one dataset, with no engine, and its log.
func loggingMonitor() (*Monitor, *strings.Builder) {
	log := &strings.Builder{}
	return &Monitor{
		log:    slog.New(slog.NewTextHandler(log, nil)),
		inputs: map[string]*input{"shop": {}},
		sinks:  map[string]error{},
	}, log
}

func TestASinkIsLoggedOnlyWhenItsStateChanges(t *testing.T) {
	m, log := loggingMonitor()
	down := errors.New("down")
	for _, err := range []error{nil, down, down, nil, nil} {
		m.SinkState("redis", err)
	}
	lines := strings.Split(strings.TrimSpace(log.String()), "\n")
	if len(lines) != 2 || !strings.Contains(lines[0], "is failing") || !strings.Contains(lines[1], "works again") {
		t.Errorf("want one failure and one recovery, got:\n%s", log)
	}
}

func TestDropsAreLoggedOnceAndStayCounted(t *testing.T) {
	m, log := loggingMonitor()
	drops := []*drop.Count{{
		Key:    drop.Key{Reason: drop.NoPerson},
		Events: 3,
		First:  []drop.Place{{Source: "a.csv", Line: 2}, {Source: "a.csv", Line: 7}, {Source: "b.csv", Line: 1}},
	}}
	m.Add("shop", Intake{Records: 10, Dropped: 3}, drops)
	m.LogDrops()
	m.Add("shop", Intake{Records: 5}, nil)
	m.LogDrops()

	if strings.Count(log.String(), "events dropped") != 1 || !strings.Contains(log.String(), "a.csv:2, line 7, b.csv:1") {
		t.Errorf("want one line with the three places, got:\n%s", log)
	}
	want := Intake{Records: 15, Dropped: 3}
	if got := m.Intake("shop"); got != want {
		t.Errorf("the intake is %+v, want %+v", got, want)
	}
}
