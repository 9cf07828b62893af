package cluster_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const (
	eventsRead  = `events_total{dataset="shop"}`
	offsetsLost = `kafka_lost_offsets_total{dataset="shop"}`
)

// withTenRead returns a cluster of one shard, on kfake, that has read ten people's events.
func withTenRead(t *testing.T, options ...kfake.Opt) (r *rig, stopWorker func()) {
	b := NewBroker(t, append(options, kfake.NumBrokers(1))...)
	r = &rig{Service: NewService(t), t: t, broker: b, configuration: clustered(b, "shards: 1, session_timeout: 6s", Hourly)}
	r.serve()
	r.Clock.Set("9h30m")
	stopWorker = r.work("")
	b.Produce(0, Crowd("a", 10, At("9h"), "/"))
	drain(b)
	r.AwaitSample(eventsRead, 10)
	return r, stopWorker
}

func TestASourceThatIsCutIsReportedOnceAndLosesNoWindow(t *testing.T) {
	t.Parallel()
	for name, stopped := range map[string]bool{"while a worker reads": false, "while none does": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, stop := withTenRead(t)
			if stopped {
				stop()
			}
			r.broker.Cut("orders", 0, 6)
			r.broker.Produce(0, Crowd("b", 3, At("9h"), "/"))
			if stopped {
				r.work("")
			}
			Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=13 views=17")
			r.AwaitSample(offsetsLost, 4)
			r.awaitLog("NoisefloorOffsetsLost")
		})
	}
}

func TestALossInAnIdlePartitionIsReportedOnce(t *testing.T) {
	t.Parallel()
	r, stop := withTenRead(t)
	stop()
	r.broker.Produce(0, Crowd("b", 5, At("9h"), "/"))
	var upTo kadm.Offsets
	upTo.AddOffset("orders", 0, 15, -1)
	Check(t, Must(kadm.NewClient(r.broker.Client()).DeleteRecords(t.Context(), upTo)).Error())
	stop = r.work("")
	r.AwaitSample(offsetsLost, 5)
	stop()

	r.work("") // which finds the same loss, since the group's offset has not moved
	r.broker.Produce(0, Event("c", At("9h"), "/"))
	Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=11 views=11")
	r.AwaitSample(offsetsLost, 5)
}

func TestACutInAnInternalTopicIsReportedAndNothingCountsTwice(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"events", "increments"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, _ := withTenRead(t)
			topic := "nf.shop." + name
			Eventually(t, "the releaser to catch up", func() bool { return status(r.Client).Cluster.IncrementsLag == 0 })
			r.broker.Cut(topic, 0, 1)
			r.broker.Produce(0, Event("b", At("9h"), "/"))
			r.awaitLog("NoisefloorOffsetsLost")
			Contains(t, &r.Log, "the log was truncated", topic)
			r.awaitLog("are lost. Later ones pay again")
			Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 lost")
		})
	}
}

func TestACutInTheControlTopicIsReported(t *testing.T) {
	t.Parallel()
	r, _ := withTenRead(t)
	r.broker.Cut("nf.shop.control", 0, 1)
	Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=10 views=10")
	r.awaitLog("NoisefloorOffsetsLost")
	Contains(t, &r.Log, "the log was truncated", "nf.shop.control")
}

func TestAClusterCarriesOnWhenItsTopicsGainOrLoseTheirIDs(t *testing.T) {
	t.Parallel()
	for name, versions := range map[string][2]*kversion.Versions{
		"an upgrade":  {kversion.V2_7_0(), kversion.Stable()},
		"a downgrade": {kversion.Stable(), kversion.V2_7_0()},
	} {
		t.Run(name+" under a running cluster", func(t *testing.T) {
			t.Parallel()
			port := FreePort()
			dir := kfake.DataDir(t.TempDir())
			r, _ := withTenRead(t, port, dir, kfake.MaxVersions(versions[0]))
			r.broker.Close()

			r.broker = NewBroker(t, port, dir, kfake.MaxVersions(versions[1]))
			r.broker.Produce(0, Event("b", At("9h"), "/"))
			Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=11 views=11")
			r.AwaitSample(offsetsLost, 0)
		})
		t.Run(name+" under a stopped one", func(t *testing.T) {
			t.Parallel()
			port := FreePort()
			dir := kfake.DataDir(t.TempDir())
			r, stop := withTenRead(t, port, dir, kfake.MaxVersions(versions[0]))
			stop()
			r.Stop()
			r.broker.Close()

			r.broker = NewBroker(t, port, dir, kfake.MaxVersions(versions[1]))
			r.serve()
			r.work("")
			r.broker.Produce(0, Event("b", At("9h"), "/"))
			Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=11 views=11")
			Equal(t, "an alert", strings.Contains(r.Log.String(), "OffsetsLost"), false)
		})
	}
}

func TestASourceThatIsMadeAgainIsReportedAndReadFromItsStart(t *testing.T) {
	t.Parallel()
	r, stop := withTenRead(t)
	stop()
	admin := kadm.NewClient(r.broker.Client())
	Must(admin.DeleteTopic(t.Context(), "orders"))
	Must(admin.CreateTopic(t.Context(), 1, 1, nil, "orders"))
	r.broker.Produce(0, Crowd("b", 12, At("9h"), "/"))
	r.work("")
	r.AwaitSample(eventsRead, 22)
	r.AwaitSample(offsetsLost, 1)
}
