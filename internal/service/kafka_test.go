package service_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestIdlePartitionsAndAFutureEventHoldNothingUpAndLoseNothing(t *testing.T) {
	t.Parallel()
	b := NewBroker(t)
	s := Serve(t, Shop(Roomy+b.Source(""), Hourly))
	b.Produce(0, Event("next-year", At("9000h"), "/"), "not an event\n", Crowd("a", 20_000, At("9h"), "/"))
	s.Clock.Set("11h0m10s") // at once, so that the window has to wait for its input
	Equal(t, "the rows", fromNine(s, 2), "09:00 people=20000 views=20000; 10:00 people=0 views=0")
}

func TestAfterARestartEachMessageIsReadOnce(t *testing.T) {
	t.Parallel()
	b := NewBroker(t)
	configuration := Shop(Roomy+b.Source(""), Hourly)
	s := Serve(t, configuration)
	b.Produce(0, Crowd("a", 10, At("9h"), "/"))
	s.AwaitSample(`events_total{dataset="shop"}`, 10)
	s.Stop()

	b.Produce(0, Crowd("b", 10, At("9h"), "/"))
	b.Produce(1, Event("a0", At("9h"), "/"))
	s.Clock.Set("10h1m")
	Check(t, s.Start(configuration))
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=20 views=21")
}

func TestAnAddedPartitionIsReadBeforeTheWindowCloses(t *testing.T) {
	t.Parallel()
	b := NewBroker(t)
	s := Serve(t, Shop(Roomy+b.Source(""), Hourly))
	b.Produce(0, Event("ann", At("9h"), "/"))
	s.AwaitSample(`events_total{dataset="shop"}`, 1)
	Check(t, Must(kadm.NewClient(b.Client()).CreatePartitions(t.Context(), 1, b.Name("orders"))).Error())
	b.Produce(3, Event("bob", At("9h"), "/"))
	s.Clock.Set("10h1m")
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=2 views=2")
}

func TestLostOffsetsAreReported(t *testing.T) {
	t.Parallel()
	b := NewBroker(t)
	configuration := Shop(Roomy+b.Source(""), Hourly)
	s := Serve(t, configuration)
	b.Produce(0, Crowd("a", 2, At("9h"), "/"))
	s.AwaitSample(`events_total{dataset="shop"}`, 2)
	s.Stop()

	b.Produce(0, Crowd("b", 10, At("9h"), "/"))
	var upTo kadm.Offsets
	upTo.AddOffset(b.Name("orders"), 0, 9, -1)
	Check(t, Must(kadm.NewClient(b.Client()).DeleteRecords(t.Context(), upTo)).Error())
	Check(t, s.Start(configuration))
	s.AwaitSample(`kafka_lost_offsets_total{dataset="shop"}`, 7)
	Contains(t, &s.Log, "offsets were deleted before they were read")
	s.Clock.Set("10h1m")
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=5 views=5")
}

func TestAnOpenTransactionHoldsTheWindowAndAnAbortedOneCountsForNothing(t *testing.T) {
	t.Parallel()
	b := NewBroker(t)
	s := Serve(t, Shop(Roomy+b.Source(""), Hourly))
	b.Begin(Crowd("aborted", 7, At("9h"), "/"))(kgo.TryAbort)
	end := b.Begin(Crowd("committed", 2, At("9h"), "/"))

	s.Clock.Set("10h1m")
	s.AwaitSample(`kafka_lag_offsets{dataset="shop"}`, 2)
	Equal(t, "rows while it is open", len(s.Rows("hourly")), 0)
	end(kgo.TryCommit)
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=2 views=2")
}

func TestABrokerThatIsDownDoesNotLookIdle(t *testing.T) {
	t.Parallel()
	options := []kfake.Opt{FreePort(), kfake.DataDir(t.TempDir())}
	b := NewBroker(t, options...)
	configuration := Shop(Roomy+b.Source(""), Hourly)
	s := Serve(t, configuration)
	s.Stop()
	b.Produce(0, Event("ann", At("9h"), "/"))
	b.Close()

	s.Clock.Set("10h1m")
	Check(t, s.Start(configuration))
	s.AwaitSample(`kafka_up{dataset="shop"}`, 0)
	Equal(t, "rows while it is down", len(s.Rows("hourly")), 0)
	isOverdue := func() bool { return strings.Contains(s.Want(200, "GET /v1/metrics", "").Body, "overdue_since") }
	Equal(t, "overdue while it is down", isOverdue(), true)
	NewBroker(t, options...)
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=1 views=1")
	Equal(t, "overdue once it is back", isOverdue(), false)
}

func TestKafkaWithTLSAndSASL(t *testing.T) {
	t.Parallel()
	certificate := NewCertificate(t)
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			b := NewBroker(t, kfake.TLS(certificate.Server), kfake.EnableSASL(), kfake.Superuser("PLAIN", "producer", "x"), kfake.Superuser(mechanism, "reader", "right"))
			b.Options = []kgo.Opt{kgo.DialTLSConfig(certificate.Client), kgo.SASL(plain.Auth{User: "producer", Pass: "x"}.AsMechanism())}
			b.Produce(0, Event("ann", At("9h"), "/"))

			s := NewService(t)
			configuration := Shop(Roomy+b.Source(fmt.Sprintf(", tls: {ca_file: %q}, sasl: {mechanism: %s, username: reader, password: {file: password}}", certificate.CertFile, mechanism)), Hourly)
			WriteFile(t, s.Dir, "password", "wrong\n")
			Check(t, s.Start(configuration))
			s.AwaitSample(`kafka_up{dataset="shop"}`, 0)
			WriteFile(t, s.Dir, "password", "right\n") // with no restart
			s.AwaitSample(`kafka_up{dataset="shop"}`, 1)
			s.Clock.Set("10h1m")
			Equal(t, "the rows", fromNine(s, 1), "09:00 people=1 views=1")
		})
	}
}

func TestAnotherClientProducesEventsAndReadsReleases(t *testing.T) {
	t.Parallel()
	b, kcat := NewBroker(t), Program(t, "kcat")
	produce := exec.Command(kcat, "-b", b.Addresses[0], "-P", "-t", b.Name("orders"))
	produce.Stdin = strings.NewReader(Crowd("a", 3, At("9h"), "/"))
	Check(t, produce.Run())

	s := Serve(t, "sinks: {kafka: {"+b.Topic("results")+"}}\n"+Shop(Roomy+b.Source(""), Hourly))
	s.Clock.Set("10h1m")
	out := Must(exec.CommandContext(t.Context(), kcat, "-b", b.Addresses[0], "-C", "-t", b.Name("results"), "-c", "2", "-q").Output())
	Equal(t, "the topic", Brief(parseRows(string(out))), "08:00 people=0 views=0 partial; 09:00 people=3 views=3")
}

func TestAvroFollowsSchemaChangesAndWaitsForTheRegistry(t *testing.T) {
	t.Parallel()
	schemas := map[string]string{
		"1": `{"type":"record","name":"Order","fields":[{"name":"user","type":"long"},{"name":"ts","type":{"type":"long","logicalType":"timestamp-millis"}}]}`,
		"2": `{"type":"record","name":"Order","namespace":"web-shop","fields":[{"name":"page","type":"string","default":null},{"name":"ts","type":"string"},{"name":"user","type":"string"}]}`,
	}
	var down atomic.Bool
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		schema, known := schemas[strings.TrimPrefix(r.URL.Path, "/schemas/ids/")]
		user, password, _ := r.BasicAuth()
		switch {
		case down.Load() || user+password != "mepw":
			http.Error(w, "no", http.StatusServiceUnavailable)
		case len(r.URL.Path) > len("/schemas/ids/999"): // as to an id that is no Java int
			http.Error(w, `{"error_code":404,"message":"HTTP 404 Not Found"}`, http.StatusNotFound)
		case !known:
			http.Error(w, `{"error_code":40403,"message":"Schema not found"}`, http.StatusNotFound)
		default:
			fmt.Fprintf(w, `{"schema":%q}`, schema)
		}
	}))
	defer registry.Close()
	message := func(id byte, value map[string]any) *kgo.Record {
		return &kgo.Record{Value: append([]byte{0, 0, 0, 0, id}, Must(avro.Marshal(Must(decode.ParseAvro(schemas[fmt.Sprint(id)])), value))...)}
	}
	b := NewBroker(t)
	Check(t, b.Client().ProduceSync(t.Context(),
		message(1, map[string]any{"user": int64(17850), "ts": At("9h").UnixMilli()}),
		&kgo.Record{Value: []byte{0, 0, 0, 0, 9, 1}},
		&kgo.Record{Value: []byte{0, 0x90, 1, 2, 3, 4}},
		message(2, map[string]any{"user": "17850", "ts": "2026-03-02 09:01:00", "page": "/"}),
	).FirstErr())

	down.Store(true)
	s := Serve(t, Shop(Roomy+b.Source(fmt.Sprintf(", schema_registry: {url: %q, username: me, password: pw}", registry.URL)), Hourly))
	s.Clock.Set("10h1m")
	Eventually(t, "the log to name the registry", func() bool { return strings.Contains(s.Log.String(), "schema registry") })
	Equal(t, "rows while it is down", len(s.Rows("hourly")), 0)
	down.Store(false)
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=1 views=2")
	s.AwaitSample(`events_dropped_total{dataset="shop",metric="",reason="unknown_schema"}`, 2)
}
