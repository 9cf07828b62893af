package cluster_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/cluster"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

const byPage = "window: 1h, epsilon: 20, max_cells: 3, renoise: 0, group_by: [page], "

func TestEveryKindOfMetricGivesWhatOneMachineGives(t *testing.T) {
	metrics := []string{
		"name: totals, " + byPage + "measures: [{name: n, kind: count, max_events: 2}, {name: s, kind: sum, field: amount, min_total: -20, max_total: 50}]",
		"name: means, per: window, where: amount > 0, " + byPage + "measures: [{name: m, kind: mean, field: amount, min: 0, max: 30, max_events: 2}]",
		"name: median, " + byPage + "measures: [{name: q, kind: quantile, field: amount, min: 0, max: 40, max_events: 2}]",
		"name: running, cumulative: true, " + byPage + "measures: [{name: p, kind: people}, {name: n, kind: count, max_events: 4}]",
	}
	r := newRig(t, metrics...)
	r.serve()
	r.work(cluster.Rekey)
	r.work(cluster.Shards)
	r.work("")
	alone := Serve(t, Shop(Roomy, metrics...))

	random := rand.New(rand.NewPCG(1, 2))
	for _, s := range []*Service{r.Service, alone} {
		s.Clock.Set("9h59m")
	}
	for partition := range int32(3) { // each person keeps to one, so that both see them in one order
		var events strings.Builder
		for range 2000 {
			at := At("9h50m").Add(time.Duration(random.IntN(14)) * time.Minute)
			fmt.Fprintf(&events, `{"user":"u%d-%d","ts":%d,"page":"/%d","amount":%d}`+"\n", partition, random.IntN(200), at.Unix(), random.IntN(4), random.IntN(60)-20)
		}
		r.broker.Produce(partition, events.String())
		alone.Send(events.String())
	}
	r.Clock.Set("11h1m")
	alone.Clock.Set("11h1m")
	for _, name := range []string{"totals", "means", "median", "running"} {
		want := rowsFrom(alone.Client, name, "9h", "10h")
		Equal(t, name+"'s cells", len(want), 8)
		Equal(t, name, Brief(rowsFrom(r.Client, name, "9h", "10h")), Brief(want))
	}
	Equal(t, "epsilon spent", r.Budget().LifetimeEpsilonSpent, alone.Budget().LifetimeEpsilonSpent)
	r.AwaitSample(`events_total{dataset="shop"}`, 6000)
}

func TestNoiseIsAddedOnceHoweverManyShardsThereAre(t *testing.T) {
	r := newRig(t, Hourly)
	r.Noise = func(mechanism.Draw) int64 { return 1000 }
	r.serve()
	r.work("")
	r.work("")
	r.broker.Produce(0, Crowd("a", 100, At("9h"), "/"))
	Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=1100 views=1100")
}

func TestAPersonIsBoundedAcrossPartitionsAndAcrossWorkers(t *testing.T) {
	r, stop := started(t, Hourly)
	for partition := range int32(3) {
		r.broker.Produce(partition, Crowd("a", 50, At("9h"), "/"))
	}
	drain(r.broker)
	stop()
	r.work("")
	r.broker.Produce(1, Crowd("a", 60, At("9h"), "/"))
	Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=60 views=160")
}

func TestWorkersGoOnWhileTheReleaserIsDown(t *testing.T) {
	r, _ := started(t, Hourly)
	r.broker.Produce(0, Crowd("a", 10, At("9h"), "/"))
	r.AwaitSample(`events_total{dataset="shop"}`, 10)
	r.Stop()

	r.Clock.Set("10h30m")
	r.broker.Produce(1, Crowd("a", 20, At("9h"), "/"), Crowd("b", 5, At("10h20m"), "/"))
	drain(r.broker)
	Check(t, r.Start(r.configuration))
	Equal(t, "the rows", r.closeThrough("hourly", 10), "09:00 people=20 views=30; 10:00 people=5 views=5")
	Equal(t, "epsilon spent", r.Budget().LifetimeEpsilonSpent, 100)
}

func TestStatusSaysWhatAWindowWaitsFor(t *testing.T) {
	r := newRig(t, Hourly)
	r.serve()
	r.broker.Produce(0, Crowd("a", 10, At("9h"), "/"))
	r.Clock.Set("10h1m")
	r.AwaitSample(`cluster_waiting{dataset="shop",for="rekeying"}`, 1)
	r.AwaitSample(`kafka_lag_offsets{dataset="shop"}`, 10)

	r.work(cluster.Rekey)
	r.AwaitSample(`cluster_waiting{dataset="shop",for="markers"}`, 1)
	r.AwaitSample(`cluster_shard_awaited{dataset="shop",shard="3"}`, 1)
	Equal(t, "rows while it waits", len(r.Rows("hourly")), 0)

	r.work(cluster.Shards)
	Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=10 views=10")
	r.AwaitSample(`cluster_shard_owner{dataset="shop",shard="3",worker="w2"}`, 1)
	r.AwaitSample(`cluster_waiting{dataset="shop",for="markers"}`, 0)
	workers := status(r.Client).Cluster.Workers
	Equal(t, "the workers", workers, []ops.Worker{{Name: "w1", Partitions: 3}, {Name: "w2", Shards: 4, StateBytes: max(1, workers[1].StateBytes)}})
}

func TestAnOpenTransactionInTheSourceHoldsTheWindow(t *testing.T) {
	r, _ := started(t, Hourly)
	r.broker.Begin(Crowd("aborted", 7, At("9h"), "/"))(kgo.TryAbort)
	end := r.broker.Begin(Crowd("committed", 2, At("9h"), "/"))
	r.Clock.Set("10h1m")
	r.AwaitSample(`kafka_lag_offsets{dataset="shop"}`, 2)
	Equal(t, "rows while it is open", len(r.Rows("hourly")), 0)
	end(kgo.TryCommit)
	Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=2 views=2")
}

func TestDropsDriftAndLostOffsetsReachTheOperator(t *testing.T) {
	r, stop := started(t, Hourly)
	r.broker.Produce(0, `{"user":"ann","ts":"2026-03-02T09:00:00Z","coupon_code":38}`+"\n", "no event\n", Event("old", At("-48h"), "/"))
	Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=1 views=1")
	r.broker.Produce(0, Event("late", At("9h"), "/"))
	r.AwaitSample(`events_dropped_total{dataset="shop",metric="",reason="malformed"}`, 1)
	r.AwaitSample(`events_dropped_total{dataset="shop",metric="hourly",reason="late"}`, 2)
	r.awaitLog("coupon_code")
	stop()

	r.broker.Produce(0, Crowd("b", 10, At("10h"), "/"))
	var upTo kadm.Offsets
	upTo.AddOffset(r.broker.Name("orders"), 0, 11, -1)
	Check(t, Must(kadm.NewClient(r.broker.Client()).DeleteRecords(t.Context(), upTo)).Error())
	r.work("")
	r.AwaitSample(`kafka_lost_offsets_total{dataset="shop"}`, 7)
	Contains(t, r.closeThrough("hourly", 10), "10:00 people=3 views=3")
}

func TestAWorkerThatHoldsTooMuchPausesInputUntilAWindowIsDue(t *testing.T) {
	r := newRig(t, Hourly)
	r.configuration = "limits: {max_state: 100KiB}\n" + r.configuration
	r.serve()
	r.work("")
	r.broker.Produce(0, Crowd("a", 5000, At("9h"), "/"))
	r.awaitLog("the worker w1 holds more than limits.max_state")
	sent, producer := 5000, r.broker.Client()
	Eventually(t, "the topic to run ahead", func() bool {
		sent++
		Check(t, producer.ProduceSync(t.Context(), Messages(0, Event(fmt.Sprint("b", sent), At("9h"), "/"))...).FirstErr())
		return status(r.Client).Lag > 200
	})
	Equal(t, "the rows", r.closeThrough("hourly", 9), fmt.Sprintf("09:00 people=%d views=%[1]d", sent))
}

func TestKafkaHoldsOnlySealedValuesAndForgetsAScopeThatHasEnded(t *testing.T) {
	r, _ := started(t, "name: pages, per: window, "+byPage+"measures: [{name: n, kind: people}]")
	r.broker.Produce(0, Crowd("canary-person", 20, At("9h"), "/canary-page"))
	during := Must(cluster.FetchKeys(t.Context(), parse(r.configuration)))
	Equal(t, "the rows", r.closeThrough("pages", 9), "09:00 /canary-page n=20")
	after := Must(cluster.FetchKeys(t.Context(), parse(r.configuration)))

	live, personal := map[string]bool{}, map[string]int{}
	for _, topic := range []string{"control", "events", "state", "increments"} {
		for _, record := range internal(r.broker, topic) {
			kind, name := cluster.LabelOf(record)
			if kind == "part" {
				live[fmt.Sprint(record.Partition, name)] = record.Value != nil
			}
			if bytes.Contains(slices.Concat(record.Key, record.Value), []byte("canary")) || record.Value != nil && during.Open(record) == nil {
				t.Errorf("%s %s is not sealed", topic, record.Key)
			}
			if record.Value != nil && after.Open(record) == nil {
				personal[kind]++
			} else if bytes.Contains(during.Open(record), []byte("canary")) {
				t.Errorf("%s %s outlives its scope", topic, record.Key)
			}
		}
	}
	for _, kind := range []string{"rows", "part", "increments"} {
		Equal(t, "whether any "+kind+" are erased", personal[kind] > 0, true)
	}
	for name, kept := range live {
		Equal(t, "whether the changelog keeps "+name, kept, false)
	}
}

func TestWhatNeedsEventsAtTheReleaserIsRefused(t *testing.T) {
	r := newRig(t, Hourly)
	r.serve()
	r.Edit(With(r.configuration, Roomy, Roomy+", exports: [{name: x, topic: masked}]"))
	r.awaitLog("a dataset that workers read can have none")
	Contains(t, r.Start(With(r.configuration, Roomy, Roomy+", archive: {keep: 1d}")), "datasets[0].archive", "remove the archive")
}
