package cluster_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestWorkersFollowAPatternAndAChangeOfTopics(t *testing.T) {
	t.Parallel()
	b := NewFakeBroker(t)
	one := clustered(b, "shards: 2, session_timeout: 6s", Hourly)
	r := &rig{Service: NewService(t), t: t, broker: b, configuration: one}
	b.Create("refunds", nil)
	b.ProduceTo("refunds", Crowd("b", 2, At("9h"), "/"))
	b.Produce(0, Crowd("a", 1, At("9h"), "/"))
	r.serve()
	stop := r.work("")
	drain(b)
	stop()

	r.configuration = With(one, "topic: orders", "topic_pattern: '.*'") // which also fits the cluster's own
	r.publishesPolicy(r.serve)
	r.work("")
	awaitGroup(b, "nf.shop.rekey", "refunds")
	Must(kadm.NewClient(b.Client()).DeleteTopic(t.Context(), "orders"))
	b.Create("later", nil)
	b.ProduceTo("later", Crowd("c", 4, At("9h"), "/"))
	Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=7 views=7")
	Equal(t, "losses", r.Audited("action=recover"), "")
	r.AwaitSample(`events_total{dataset="shop"}`, 6)
}

// publishesPolicy makes a change, and waits for the policy that follows from it.
func (r *rig) publishesPolicy(change func()) {
	sent := func() int { return len(ofKind(internal(r.broker, "control"), "policy")) }
	before := sent()
	change()
	Eventually(r.t, "a new policy", func() bool { return sent() > before })
}

func TestALoweredLimitIsFollowedAndOneTooLowLosesNothing(t *testing.T) {
	t.Parallel()
	b := NewFakeBroker(t)
	b.ForbidLargerMessages() // so the topics start with the brokers' own limit
	r := &rig{Service: NewService(t), t: t, broker: b, configuration: clustered(b, "shards: 4, session_timeout: 6s", Hourly)}
	r.serve()
	r.work("")
	limit := func(bytes string) {
		setting := []kadm.AlterConfig{{Name: "max.message.bytes", Value: &bytes}}
		Must(kadm.NewClient(r.broker.Client()).AlterTopicConfigs(t.Context(), setting, r.broker.Name("nf.shop.state")))
	}
	r.broker.Produce(0, Crowd("a", 1, At("9h"), "/"))
	drain(r.broker)
	limit("8000")
	r.broker.Produce(0, Crowd("b", 5000, At("9h"), "/"))
	drain(r.broker)

	failures := func() int { return strings.Count(r.Log.String(), "raise the max.message.bytes") }
	Eventually(t, "the worker to recover", func() bool { return strings.Contains(r.Log.String(), "reading Kafka works again") })
	before := failures()
	limit("100")
	r.broker.Produce(0, Crowd("c", 20, At("9h"), "/"))
	Eventually(t, "the log to say what to raise", func() bool { return failures() > before })
	limit("1000000")
	Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=5021 views=5021")
	Equal(t, "losses", r.Audited("action=recover"), "")
}
