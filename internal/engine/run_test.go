package engine_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

const halfDays = "name: hourly, window: 12h, epsilon: 1, max_cells: 1, measures: [{name: people, kind: people}]"

// run takes events through a run from the start of the day, and returns its rows.
func (r *rig) run(settings, to string, again bool, events ...string) (string, error) {
	r.clock.Set("1000h")
	Check(r.t, r.open())
	run, err := r.shop().NewRun([]*metric.Metric{r.compile(settings)}, window.Span{Start: Day.Unix(), End: At(to).Unix()}, again)
	if err != nil {
		return "", err
	}
	if router, stages := run.Intake(); len(stages) > 0 {
		Must(router.ReadFiles(r.t.Context(), ingest.Files{Names: []string{"-"}, Stdin: strings.NewReader(strings.Join(events, ""))}, stages...))
	}
	return Brief(committedRows(run)), nil
}

// committedRows commits a run, and returns its rows by the name of their metric.
func committedRows(run *engine.Run) (rows []sink.Row) {
	results := Must(run.Commit())
	for _, name := range slices.Sorted(maps.Keys(results)) {
		for result := range results[name] {
			rows = append(rows, result.Rows()...)
		}
	}
	return rows
}

func TestARunBoundsInFileOrder(t *testing.T) {
	r := newRig(t, Shop(Roomy))
	Equal(t, "the rows", Must(r.run(halfDays, "24h", false, Event("ann", At("13h"), "/"), Event("ann", At("1h"), "/"))), "00:00 people=0; 12:00 people=1")
	r.hasSpent(1)
}

func TestASecondRunPaysOnlyForWhatIsNew(t *testing.T) {
	r := newRig(t, Shop(Roomy))
	Must(r.run(halfDays, "24h", false, Event("ann", At("1h"), "/")))
	more := Crowd("b", 5, At("1h"), "/") + Crowd("b", 7, At("25h"), "/")

	Equal(t, "a longer range", Must(r.run(halfDays, "48h", false, more)), "00:00 people=1; 12:00 people=0; 00:00 people=7; 12:00 people=0")
	r.hasSpent(2)
	Equal(t, "the same range", Must(r.run(halfDays, "24h", false, more)), "00:00 people=1; 12:00 people=0")
	r.hasSpent(2)
	Equal(t, "again", Must(r.run(halfDays, "24h", true, more)), "00:00 people=5; 12:00 people=0")
	r.hasSpent(3)
	Equal(t, "another definition", Must(r.run(halfDays+", where: amount > 10", "24h", false, more)), "00:00 people=0; 12:00 people=0")
	r.hasSpent(4)
}

func TestARunThatTheBudgetCannotCoverChargesNothing(t *testing.T) {
	r := newRig(t, Shop("k: 0, budget: {period: 1d, epsilon: 1, lifetime_epsilon: 2}"))
	_, err := r.run(halfDays, "72h", false, Event("ann", At("1h"), "/"))
	Contains(t, err, "epsilon 2 left of 2, and this needs 3")
	r.hasSpent(0)
	r.shows("")
	Equal(t, "the breaker", r.budget().Breaker, "closed")
}

func TestARunCannotSpendWhatIsReserved(t *testing.T) {
	r := started(t, Shop("k: 0, budget: {period: 1d, epsilon: 100}", Hourly))
	_, err := r.run(halfDays, "24h", false, Event("ann", At("1h"), "/"))
	Contains(t, err, "hourly v1 has reserved")
}

func TestARunsWindowsThatHaveNotEndedArePartialAndNotTheLatest(t *testing.T) {
	r := newRig(t, Shop(Roomy))
	Contains(t, Must(r.run(halfDays, "1032h", false, Event("ann", At("997h"), "/"))), "00:00 people=0; 12:00 people=1 partial; 00:00 people=0 partial")
	latest, _, _ := r.Releases.Latest("hourly")
	Equal(t, "the latest", latest.Start, At("996h"))
}

func TestARangeThatSplitsAScopeIsRefused(t *testing.T) {
	r := started(t, Shop(Roomy))
	err := engine.CheckRange([]*metric.Metric{r.compile(halfDays)}, window.Span{Start: At("12h").Unix(), End: At("36h").Unix()})
	Contains(t, err, "splits a period of 1d", "--from 2026-03-02 --to 2026-03-04")
}
