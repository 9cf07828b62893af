package service_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/export"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// reading returns the shop's configuration with other topics than orders.
func reading(b *Broker, topics string) string {
	return With(Shop(Roomy+b.Source(""), Hourly), "topic: orders", topics)
}

func TestTopicsThatComeAndGoAreEachReadOnce(t *testing.T) {
	t.Parallel()
	b := NewFakeBroker(t)
	b.Create("refunds", nil)
	b.Produce(0, Crowd("a", 1, At("9h"), "/"))
	b.ProduceTo("refunds", Crowd("b", 2, At("9h"), "/"))
	s := Serve(t, reading(b, "topic: orders"))
	s.AwaitSample(`events_total{dataset="shop"}`, 1)

	Check(t, s.Start(reading(b, "topic: refunds")))
	s.AwaitSample(`events_total{dataset="shop"}`, 2)
	s.Stop()
	b.Produce(0, Crowd("c", 4, At("9h"), "/"))
	b.ProduceTo("refunds", Crowd("d", 8, At("9h"), "/"))
	s.Clock.Set("10h1m")
	Check(t, s.Start(reading(b, "topics: [refunds, orders, refunds]")))
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=15 views=15")
	s.AwaitSample(`kafka_lost_offsets_total{dataset="shop"}`, 0)
}

func TestAWindowWaitsForEveryTopicThatFitsThePatternAndNoneOfOurOwn(t *testing.T) {
	t.Parallel()
	b := NewFakeBroker(t)
	for _, topic := range []string{"_schemas", "noisefloor.shop.events", "old-export", "brief"} {
		b.Create(topic, nil)
	}
	for _, topic := range []string{"_schemas", "noisefloor.shop.events", "results", "masked", "audit"} {
		b.ProduceTo(topic, Event(topic, At("9h"), "/"))
	}
	copied := &kgo.Record{Topic: "old-export", Value: []byte(Event("copy", At("9h"), "/")), Headers: []kgo.RecordHeader{{Key: export.IDHeader}}}
	Check(t, b.Client().ProduceSync(t.Context(), copied).FirstErr())
	b.ProduceTo("brief", Event("ann", At("9h"), "/"))
	configuration := fmt.Sprintf("sinks: {kafka: {%s}}\naudit: {kafka: {%s}}\n", b.Topic("results"), b.Topic("audit")) +
		With(reading(b, "topic_pattern: '.*'"), "kafka: {", "exports: [{name: x, topic: masked}], kafka: {")
	s := Serve(t, configuration)
	s.AwaitSample(`events_total{dataset="shop"}`, 2)
	s.AwaitSample(`events_dropped_total{dataset="shop",metric="",reason="exported"}`, 1)

	Must(kadm.NewClient(b.Client()).DeleteTopic(t.Context(), "brief"))
	b.Create("later", nil)
	b.ProduceTo("later", Crowd("b", 2000, At("9h"), "/"))
	s.Clock.Set("10h1m")
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=2001 views=2001")
	Contains(t, &s.Log, "a topic is gone")

	s.Edit(With(configuration, "topic: masked", "topic: masked-again"))
	Eventually(t, "the new export to be refused", func() bool { return s.Audited("action=policy.change&result=refused") != "" })
}

func TestAPatternThatFitsNothingHoldsTheWindows(t *testing.T) {
	t.Parallel()
	b := NewFakeBroker(t)
	s := Serve(t, reading(b, "topic_pattern: order"))
	s.Clock.Set("10h1m")
	Eventually(t, "the log to name the pattern", func() bool { return strings.Contains(s.Log.String(), "must match a whole name") })
	Equal(t, "rows meanwhile", len(s.Rows("hourly")), 0)
	b.Create("order", nil)
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=0 views=0")
}

func TestProtobufAndJSONSchemaShareATopicAndATombstoneIsNoFault(t *testing.T) {
	t.Parallel()
	answers := map[string]string{
		"/schemas/ids/1": fmt.Sprintf(`{"schemaType":"PROTOBUF","schema":%q,"references":[{"name":"user.proto","subject":"user","version":1}]}`,
			`syntax = "proto3"; import "user.proto"; message Visit { Name user = 1; int64 ts = 2; }`),
		"/subjects/user/versions/1": fmt.Sprintf(`{"schemaType":"PROTOBUF","schema":%q}`, `syntax = "proto3"; enum Name { ann = 0; }`),
		"/schemas/ids/2":            `{"schemaType":"JSON","schema":"{}"}`,
	}
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, answers[r.URL.Path]) }))
	defer registry.Close()
	b := NewBroker(t)
	Check(t, b.Client().ProduceSync(t.Context(),
		&kgo.Record{Value: protowire.AppendVarint([]byte{0, 0, 0, 0, 1, 0, 0x10}, uint64(At("9h").Unix()))},
		&kgo.Record{Key: []byte("gone")},
		&kgo.Record{Value: []byte("\x00\x00\x00\x00\x02" + Event("ann", At("9h"), "/"))},
	).FirstErr())
	s := Serve(t, Shop(Roomy+b.Source(fmt.Sprintf(", schema_registry: %q", registry.URL)), Hourly))
	s.Clock.Set("10h1m")
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=1 views=2")
	s.AwaitSample(`events_dropped_total{dataset="shop",metric="",reason="tombstone"}`, 1)
	s.AwaitSample(`events_total{dataset="shop"}`, 2)
}

func TestARowThatIsTooLargeForTheSinkIsCountedAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	b := NewFakeBroker(t)
	b.Create("small", map[string]*string{"max.message.bytes": new("1000")})
	var long string
	for range 39 {
		long += rand.Text()
	}
	s := Serve(t, "sinks: {kafka: {"+b.Topic("small")+"}}\n"+Shop(Roomy, With(Hourly, "window: 1h", "window: 1h, group_by: [page]")))
	s.Clock.Set("9h30m")
	s.Send(Crowd("a", 20, At("9h"), "/"+long), Crowd("b", 20, At("9h"), "/~last"))
	s.Clock.Set("10h1m")
	Contains(t, string(b.Await("small", 2)[1].Value), "/~last") // after the window that the service began in
	Eventually(t, "the audit log to count it", func() bool { return s.Audited("action=sink.write") != "" })
}
