package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/export"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// traceOf runs the command beside a service, and returns all that it says and its exit code.
func traceOf(t *testing.T, s *Service, configuration string, args ...string) (string, int) {
	t.Helper()
	file := WriteFile(t, s.Dir, "noisefloor.yaml", configuration)
	cmd := exec.Command("noisefloor", append([]string{"trace", "-c", file, "--wait", "0s"}, args...)...)
	said, _ := cmd.CombinedOutput()
	for _, value := range []string{"secret", "example.com", "/clinic"} {
		if strings.Contains(string(said), value) {
			t.Errorf("the trace quotes %q: %s", value, said)
		}
	}
	return string(said), cmd.ProcessState.ExitCode()
}

func TestATraceFindsEachPlantedFaultByItsOffset(t *testing.T) {
	t.Parallel()
	b := NewBroker(t)
	configuration := Shop(Roomy + b.Source("") + `, exports: [{name: x, where: 'page != "/clinic"', topic: ` + b.Name("masked") + "}]")
	s := Serve(t, configuration)
	source := Messages(1, Crowd("secret", 8, At("9h"), "/"), Event("secret", At("9h"), "/clinic"), "not JSON\n")
	for i, m := range source {
		m.Timestamp = At("9h").Add(time.Duration(i) * time.Minute)
	}
	Check(t, b.Client().ProduceSync(t.Context(), source...).FirstErr())
	s.Send(Event("secret", At("9h"), "/"))
	exported := b.Await("masked", 9)

	said, code := traceOf(t, s, configuration)
	Equal(t, "the exit code for a sound export", code, 0)
	Contains(t, said, "Of 10 messages, the policy exports 8, and the export has 8 exactly so", "came over HTTP, so only their fingerprints could be checked: 1")
	said, code = traceOf(t, s, configuration, "--from", "2026-03-02T09:02:00Z", "--to", "2026-03-02T09:05:00Z")
	Equal(t, "the exit code for a stretch", code, 0)
	Contains(t, said, "from offset 2 to 4", "the export has 3 exactly so")

	// The export is copied to another topic, with a fault in most of its records.
	position := func(offset int) string { return fmt.Sprintf("%s/1/%d", b.Name("orders"), offset) }
	copyOf := func(offset int) *kgo.Record {
		m := exported[slices.IndexFunc(exported, func(m *kgo.Record) bool { return Header(m, export.SourceHeader) == position(offset) })]
		return &kgo.Record{Topic: b.Name("results"), Key: m.Key, Value: m.Value, Headers: slices.Clone(m.Headers)}
	}
	claiming := func(m *kgo.Record, source string) *kgo.Record {
		m.Headers[slices.IndexFunc(m.Headers, func(h kgo.RecordHeader) bool { return h.Key == export.SourceHeader })].Value = []byte(source)
		return m
	}
	unmasked, rekeyed, leaked := copyOf(1), copyOf(2), claiming(copyOf(0), position(8))
	unmasked.Value = bytes.Replace(unmasked.Value, []byte("[redacted]"), []byte("secret"), 1)
	rekeyed.Key = []byte("secret")
	leaked.Value = source[8].Value
	planted := []*kgo.Record{
		copyOf(0), copyOf(0), unmasked, rekeyed, claiming(copyOf(3), position(4)), copyOf(5), copyOf(6), leaked,
		{Topic: b.Name("results"), Value: source[0].Value}, claiming(copyOf(5), "secret/0/0"),
	}
	Check(t, b.Client().ProduceSync(t.Context(), planted...).FirstErr())
	said, code = traceOf(t, s, With(configuration, b.Name("masked"), b.Name("results")))
	Equal(t, "the exit code for a faulty export", code, 1)
	at := func(offset int) string { return fmt.Sprintf("export %s/0/%d:", b.Name("results"), offset) }
	Contains(t, said,
		"the export has 3 exactly so", "delivered again, which is allowed: 1",
		"different: source "+position(1)+", "+at(2), "different: source "+position(2)+", "+at(3), "different: source "+position(4)+", "+at(4),
		"missing: source "+position(3), "missing: source "+position(7),
		"extra: source "+position(8)+", "+at(7), "extra: "+at(8), "extra: "+at(9),
		"8 faults")

	// Genuine records that another policy masked are not what this one says either.
	said, code = traceOf(t, s, With(configuration, "amount: internal", "amount: public"), "--format", "jsonl")
	Equal(t, "the exit code under another policy", code, 1)
	Equal(t, "the records that differ", strings.Count(said, "policy v1 masked it otherwise"), 8)
	Eventually(t, "the audit", func() bool { return strings.Count(s.Audited("action=export.trace"), "export.trace") == 4 })
}

func TestATraceFindsWhatIsSlippedIntoAnExport(t *testing.T) {
	t.Parallel()
	b := NewBroker(t)
	exports := fmt.Sprintf(", exports: [{name: x, topic: %s}, {name: inside, clearance: internal, topic: %s}]", b.Name("masked"), b.Name("audit"))
	configuration := Shop(Roomy + b.Source("") + exports)
	s := Serve(t, configuration)
	source := Messages(0, Crowd("secret", 2, At("9h"), "/"))
	for _, m := range source {
		m.Timestamp = At("9h")
	}
	Check(t, b.Client().ProduceSync(t.Context(), source...).FirstErr())
	s.Send(Event("secret", At("9h"), "/"))
	copyOf := func(topic, position string) *kgo.Record {
		exported := b.Await(topic, 3)
		m := exported[slices.IndexFunc(exported, func(m *kgo.Record) bool { return Header(m, export.SourceHeader) == position })]
		return &kgo.Record{Topic: b.Name("results"), Key: m.Key, Value: m.Value, Headers: m.Headers, Timestamp: At("9h")}
	}
	withHeader := copyOf("masked", b.Name("orders")+"/0/1")
	withHeader.Headers = append(withHeader.Headers, kgo.RecordHeader{Key: "secret", Value: source[1].Value})
	planted := []*kgo.Record{
		copyOf("masked", b.Name("orders")+"/0/0"),
		{Topic: b.Name("results"), Value: source[0].Value, Timestamp: At("1h")}, // dated out of the range
		withHeader,
		copyOf("audit", export.OverHTTP), // which is for readers with more clearance
	}
	Check(t, b.Client().ProduceSync(t.Context(), planted...).FirstErr())

	faulty := With(configuration, b.Name("masked"), b.Name("results"))
	said, _ := traceOf(t, s, faulty, "--export", "x", "--from", "2026-03-02T09:00:00Z", "--to", "2026-03-02T10:00:00Z")
	at := func(offset int) string { return fmt.Sprintf("export %s/0/%d:", b.Name("results"), offset) }
	Contains(t, said, "extra: "+at(1), at(2)+" its fields are as the policy leaves them", "extra: "+at(3), "3 faults")
}

func TestATraceRaisesNoFalseAlarm(t *testing.T) {
	t.Parallel()
	b := NewFakeBroker(t)
	b.Create("profiles", map[string]*string{"cleanup.policy": new("compact"), "retention.ms": new("-1")})
	configuration := Shop(Roomy + fmt.Sprintf(", kafka: {brokers: [%q], topics: [orders, profiles, results]}, exports: [{name: x, topic: masked}]", b.Addresses[0]))
	s := Serve(t, configuration)
	b.Begin(Crowd("secret", 2, At("9h"), "/"))(kgo.TryCommit)
	b.Begin(Crowd("secret", 2, At("9h"), "/"))(kgo.TryAbort)
	// One producer's clock is days ahead.
	ahead := time.Now().Add(72 * time.Hour)
	for i, m := range Messages(0, Crowd("secret", 4, At("9h"), "/")) {
		m.Topic = "profiles"
		m.Key = []byte{"abbc"[i]}
		if i == 0 {
			m.Timestamp = ahead
		}
		Check(t, b.Client().ProduceSync(t.Context(), m).FirstErr())
	}
	b.Await("masked", 6)

	said, code := traceOf(t, s, configuration, "--from", ahead.Add(-time.Hour).UTC().Format(time.RFC3339))
	Equal(t, "the exit code for a stretch that such a clock starts", code, 0)
	Contains(t, said, "the policy exports 4, and the export has 4 exactly so")

	b.Compact()
	said, code = traceOf(t, s, configuration)
	Equal(t, "the exit code after compaction", code, 0)
	Contains(t, said, "the policy exports 5, and the export has 5 exactly so", "the source no longer has, so only their fingerprints could be checked: 1")
}
