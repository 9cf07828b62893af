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
