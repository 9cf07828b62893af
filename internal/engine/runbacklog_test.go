package engine_test

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// longRun has had four days of events in no order, from people who pass every typed bound.
func longRun(t *testing.T, folder string, room int64) (*rig, *engine.Run) {
	const typed = "epsilon: 20, group_by: [page], max_cells: 2, measures: [{name: n, kind: count, max_events: 1}, {name: s, kind: sum, field: amount, max_total: 15}]"
	const learned = "epsilon: 20, group_by: [page], measures: [{name: p, kind: people}, {name: n, kind: count}]"
	r := newRig(t, Shop("k: 1, budget: {period: 1d, epsilon: 2000, delta: 0.01}",
		"name: typed, window: 6h, "+typed,
		"name: typed_apart, window: 6h, per: window, "+typed,
		"name: typed_long, window: 2d, per: window, "+typed,
		"name: running, window: 6h, cumulative: true, "+typed,
		"name: learned, window: 6h, totals: true, "+learned,
		"name: learned_apart, window: 6h, per: window, "+learned,
		"name: sliding, window: 2d, every: 1d, "+learned,
		"name: returns, window: 1d, epsilon: 20, measures: [{name: p, kind: people}, {name: back, kind: retention, after: [1d]}]",
	))
	// A survey counts groups by their keyed digests, so runs that are compared need one key.
	r.tokeniser = func(_ keyring.Secret, dataset string) mask.Tokeniser {
		return mask.NewTokeniser(keyring.Secret{}, dataset)
	}
	r.clock.Set("1000h")
	Check(t, r.open())
	metrics := Must(metric.CompileAll(r.config))
	first := metrics[2].Scopes.At(Day.Unix()).End
	span := metrics[2].Scopes.At(first)
	span.End = metrics[2].Scopes.At(span.End).End
	run := Must(r.shop().NewRun(metrics, span, false))
	t.Cleanup(func() { Check(t, run.Close()) })
	run.UseDisk(folder, room)
	run.CountCuts()

	random := rand.New(rand.NewPCG(1, 2))
	router, stages := run.Intake()
	for range 20 {
		var events []string
		for range 400 {
			at := time.Unix(first+random.Int64N(5*86400)-86400, 0)
			events = append(events, Event("u"+strconv.Itoa(random.IntN(400)), at, "/"+strconv.Itoa(random.IntN(3))))
		}
		batch := collect(router, events...)
		for _, stage := range stages {
			stage(batch)
		}
	}
	return r, run
}

func TestSettingEventsAsideChangesNoResult(t *testing.T) {
	// A run with room never touches its folder.
	_, inMemory := longRun(t, filepath.Join(t.TempDir(), "missing"), engine.RunRoom)
	want := committedRows(inMemory)
	for _, row := range want {
		shows := func(other sink.Row) bool { return other.Metric == row.Metric && other.Status == sink.Released }
		Equal(t, row.Metric+" shows", slices.ContainsFunc(want, shows), true)
	}

	// The tables are full after the first batch, or after a few.
	for _, room := range []int64{0, 300_000} {
		folder := t.TempDir()
		_, run := longRun(t, folder, room)
		Equal(t, "the files that have a name", len(Must(filepath.Glob(filepath.Join(folder, "*")))), 0)
		got := committedRows(run)
		for i, cut := range run.Cuts() {
			Equal(t, "what was cut off "+cut.Metric.Name(), math.Round(1e6*cut.Share), math.Round(1e6*inMemory.Cuts()[i].Share))
		}
		Equal(t, "the rows", len(got), len(want))
		for i := range min(len(got), len(want)) {
			if !reflect.DeepEqual(got[i], want[i]) {
				t.Fatalf("with room for %d bytes a row is %+v, want %+v", room, got[i], want[i])
			}
		}
	}
}

func TestARunThatCannotSetEventsAsideChargesNothing(t *testing.T) {
	r, run := longRun(t, filepath.Join(t.TempDir(), "missing"), 0)
	_, err := run.Commit()
	Contains(t, err, "missing", "free some disk")
	r.hasSpent(0)
}
