package sharded_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/engine/sharded"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/window"
)

const route = "route"

// rig is a shard, and the output of its transactions. Its metric takes three events of a person in a window.
type rig struct {
	t         *testing.T
	shard     *sharded.Shard
	metric    *metric.Metric
	changelog StoredParts
	sent      []sharded.Increments
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, shard: &sharded.Shard{}, metric: ShopMetric(Roomy, Hourly), changelog: StoredParts{}}
	r.follow("first", "9h")
	return r
}

func (r *rig) Send(_ window.Span, in sharded.Increments) {
	r.sent = append(r.sent, sharded.Increments{Table: in.Table, Part: slices.Clone(in.Part)})
}

func (r *rig) Changelog(window.Span) journal.Parts { return r.changelog }

func (r *rig) follow(table, from string) {
	routes := map[string]window.Span{route: spans.Always}
	r.shard.Follow([]sharded.Table{{Name: table, Open: spans.From(At(from).Unix()), Routes: routes}}, r)
}

// add gives the shard some events of one person, and returns how many were late.
func (r *rig) add(at string, events int) (late int64) {
	return r.shard.Add(route, ShopBatch(r.metric, strings.Repeat(Event("ann", At(at), "/"), events)))
}

// commit takes a checkpoint, and returns the events that were sent under each table since the last.
func (r *rig) commit() map[string]int64 {
	r.shard.Checkpoint(r)
	events := map[string]int64{}
	for _, in := range r.sent {
		fits := in.Each(r.metric, func(_ window.Span, _ []byte, increment []int64) { events[in.Table] += increment[1] })
		Equal(r.t, "the increments fit", fits, true)
	}
	r.sent = nil
	return events
}

// handOver has another worker read the shard back, and returns the tables that it finds lost.
func (r *rig) handOver() (lost []string) {
	text := Must(json.Marshal(r.shard))
	r.shard = &sharded.Shard{}
	Check(r.t, json.Unmarshal(text, r.shard))
	read := func(_ window.Span, name string) []byte { return r.changelog[name] }
	return r.shard.Restore(map[string]*metric.Metric{route: r.metric}, read)
}

func TestAnotherWorkerGoesOnWithTheSameAllowances(t *testing.T) {
	r := newRig(t)
	r.add("9h", 2)
	Equal(t, "sent", r.commit(), map[string]int64{"first": 2})
	Equal(t, "sent again", r.commit(), map[string]int64{})
	Equal(t, "the parts in use", slices.Sorted(maps.Keys(r.shard.Uses())), r.changelog.Names())

	Empty(t, "the tables lost", r.handOver())
	r.add("9h", 5)
	Equal(t, "sent by the next worker", r.commit(), map[string]int64{"first": 1})
}

func TestATableWithAMissingPartTakesNothingMore(t *testing.T) {
	r := newRig(t)
	r.add("9h", 3)
	r.commit()
	clear(r.changelog)
	Equal(t, "the tables lost", r.handOver(), []string{"first"})

	r.follow("first", "9h")
	r.commit()
	r.handOver()
	Equal(t, "refused", r.add("9h", 3), 3)
	Equal(t, "sent", r.commit(), map[string]int64{})
}

func TestIncrementsKeepTheNameOfTheTableThatBoundedThem(t *testing.T) {
	r := newRig(t)
	r.add("9h", 1)
	r.commit()
	r.add("9h", 5)
	r.follow("second", "9h")
	Empty(t, "the first table's parts", r.changelog.Names())
	r.add("9h", 5)
	Equal(t, "sent", r.commit(), map[string]int64{"first": 2, "second": 3})
}

func TestTheClosingMarkNeverGoesBack(t *testing.T) {
	r := newRig(t)
	r.follow("first", "10h")
	r.follow("first", "9h")
	Equal(t, "late at nine", r.add("9h", 2), 2)
	Equal(t, "late at ten", r.add("10h", 1), 0)
	Equal(t, "sent", r.commit(), map[string]int64{"first": 1})
}

func TestAScopeIsDestroyedWhenTheMarkPassesItsEnd(t *testing.T) {
	r := newRig(t)
	r.add("23h", 3)
	r.commit()
	r.follow("first", "23h")
	r.add("23h", 3)
	Equal(t, "sent in the scope's last window", r.commit()["first"], 0)

	r.follow("first", "24h")
	Equal(t, "the memory held", r.shard.Checkpoint(r), 0)
	Empty(t, "the parts", r.changelog.Names())
}

func TestIncrementsFitOnlyTheWindowsThatTheyWereMadeFor(t *testing.T) {
	r := newRig(t)
	r.add("9h", 1)
	r.shard.Checkpoint(r)
	in := r.sent[0]
	var got []window.Span
	note := func(w window.Span, _ []byte, _ []int64) { got = append(got, w) }

	Equal(t, "fits its metric", in.Each(r.metric, note), true)
	Equal(t, "fits other scopes", in.Each(ShopMetric(Roomy, Hourly+", per: window"), note), false)
	Equal(t, "fits other windows", in.Each(ShopMetric(Roomy, With(Hourly, "1h", "2h")), note), false)
	in.Part = in.Part[:len(in.Part)-1]
	Equal(t, "fits when cut short", in.Each(r.metric, note), false)
	Equal(t, "the windows used", got, []window.Span{Between("9h", "10h")})
}

func TestAShardCountsARepeatOnceAcrossWorkers(t *testing.T) {
	r := newRig(t)
	r.metric = ShopMetric("event_id: page, "+Roomy, Hourly)
	send := func(id string) (repeats int64) {
		whole := ShopBatch(r.metric, Event("ann", At("9h"), id))
		var b ingest.Batch
		Check(t, b.SetRows(r.metric, whole.AppendRow(nil, &whole.Selections[0], 0), mask.NewTokeniser([]byte("key"), "shop")))
		repeats = r.shard.LeaveOutRepeats(route, &b)
		r.shard.Add(route, &b)
		return repeats
	}
	send("a")
	r.commit()
	Empty(t, "the tables lost", r.handOver())
	Equal(t, "a repeat", send("a"), 1)
	Equal(t, "a new id", send("b"), 0)
	Equal(t, "sent by the next worker", r.commit(), map[string]int64{"first": 1})

	r.follow("first", "24h")
	r.commit()
	Empty(t, "the parts once the scope has ended", r.changelog.Names())
}
