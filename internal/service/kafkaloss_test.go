package service_test

import (
	"os"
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

func TestALogThatIsCutWhileItIsReadIsReportedAndReadOnFromTheCut(t *testing.T) {
	t.Parallel()
	b := NewFakeBroker(t)
	s := Serve(t, Shop(Roomy+b.Source(""), Hourly))
	b.Produce(0, Crowd("a", 10, At("9h"), "/"))
	s.AwaitSample(eventsRead, 10)
	b.Cut("orders", 0, 6)
	s.Clock.Set("10h1m") // at once, so that the window must not trust the position
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=10 views=14")
	Contains(t, &s.Log, "the log was truncated")
	Contains(t, s.Metrics(), offsetsLost+" 4\n")
}

func TestTheConsumerFindsACutWithNoWindowDue(t *testing.T) {
	t.Parallel()
	b := NewFakeBroker(t)
	s := Serve(t, Shop(Roomy+b.Source(""), Hourly))
	b.Produce(0, Crowd("a", 10, At("9h"), "/"))
	s.AwaitSample(eventsRead, 10)
	b.Cut("orders", 0, 6)
	b.Produce(0, Crowd("b", 3, At("9h"), "/"))
	s.AwaitSample(eventsRead, 17)
	s.AwaitSample(offsetsLost, 4)
}

func TestALogThatIsCutAndGrowsAgainWhileTheServiceIsStopped(t *testing.T) {
	t.Parallel()
	port := FreePort()
	leader := t.TempDir()
	b := NewBroker(t, port, kfake.DataDir(leader))
	b.Produce(0, Crowd("kept", 5, At("9h"), "/"))
	b.Close()
	follower := t.TempDir()
	Check(t, os.CopyFS(follower, os.DirFS(leader)))

	b = NewBroker(t, port, kfake.DataDir(leader))
	b.Produce(0, Crowd("cut", 4, At("9h"), "/"))
	configuration := Shop(Roomy+b.Source(""), Hourly)
	s := Serve(t, configuration)
	s.AwaitSample(eventsRead, 9)
	s.Stop()
	b.Close()

	b = NewBroker(t, port, kfake.DataDir(follower))
	b.Elect("orders", 0)
	b.Produce(0, Crowd("new", 4, At("9h"), "/")) // so the log is just as long as it was
	s.Clock.Set("10h1m")
	Check(t, s.Start(configuration))
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=13 views=13")
	s.AwaitSample(offsetsLost, 4)
}

func TestAnElectionThatLosesNothingIsNoLoss(t *testing.T) {
	t.Parallel()
	b := NewFakeBroker(t)
	configuration := Shop(Roomy+b.Source(""), Hourly)
	s := Serve(t, configuration)
	b.Produce(0, Crowd("a", 5, At("9h"), "/"))
	s.AwaitSample(eventsRead, 5)
	s.Stop()
	b.Elect("orders", 0)
	b.Produce(0, Crowd("b", 5, At("9h"), "/"))
	Check(t, s.Start(configuration))
	s.AwaitSample(eventsRead, 5)
	b.Elect("orders", 0)
	s.Clock.Set("10h1m")
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=10 views=10")
	s.AwaitSample(offsetsLost, 0)
}

func TestATopicIsReadOnceThroughUpgradesAndDowngrades(t *testing.T) {
	t.Parallel()
	for _, restarts := range []bool{true, false} {
		port := FreePort()
		dir := kfake.DataDir(t.TempDir())
		s := NewService(t)
		var b *Broker
		// Kafka 2.0 has neither ids nor epochs, and 2.7 has only epochs.
		for i, versions := range []*kversion.Versions{kversion.V2_7_0(), kversion.Stable(), kversion.V2_0_0(), kversion.Stable()} {
			if b != nil {
				b.Close()
			}
			b = NewBroker(t, port, dir, kfake.MaxVersions(versions))
			if restarts || i == 0 {
				Check(t, s.Start(Shop(Roomy+b.Source(""), Hourly)))
			}
			b.Produce(0, Crowd(string(rune('a'+i)), 2, At("9h"), "/"))
			if restarts {
				s.AwaitSample(eventsRead, 2)
				s.AwaitSample(offsetsLost, 0)
				s.Stop()
			} else {
				s.AwaitSample(eventsRead, float64(2*i+2))
				s.AwaitSample(offsetsLost, 0)
			}
		}
		s.Clock.Set("10h1m")
		Check(t, s.Start(Shop(Roomy+b.Source(""), Hourly)))
		Equal(t, "the rows", fromNine(s, 1), "09:00 people=8 views=8")
	}
}

func TestATopicThatIsMadeAgainIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	b := NewFakeBroker(t)
	s := Serve(t, Shop(Roomy+b.Source(""), Hourly))
	b.Produce(0, Crowd("a", 3, At("9h"), "/"))
	s.AwaitSample(eventsRead, 3)
	admin := kadm.NewClient(b.Client())
	Must(admin.DeleteTopic(t.Context(), "orders"))
	Must(admin.CreateTopic(t.Context(), 1, 1, nil, "orders"))
	b.Produce(0, Crowd("b", 5, At("9h"), "/"))
	s.Clock.Set("10h1m")
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=8 views=8")
	s.AwaitSample(offsetsLost, 1)
}
