package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestDiscoverSamplesATopicAndEnds(t *testing.T) {
	t.Parallel()
	cluster := Must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, "json", "avro", "empty")))
	defer cluster.Close()
	broker := cluster.ListenAddrs()[0]
	const schema = `{"type":"record","name":"Order","fields":[{"name":"c1","type":"string"},{"name":"surname","type":"string"}]}`
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/schemas/ids/1" && !strings.HasPrefix(r.URL.Path, "/subjects/empty-value/versions/") {
			http.NotFound(w, r)
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"id": 1, "schema": schema})
	}))
	defer registry.Close()

	// One partition stays empty, and the last transaction stays open.
	client := Must(kgo.NewClient(kgo.SeedBrokers(broker), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.TransactionalID("t")))
	defer client.Close()
	produce := func(topic string, partition int32, value string) {
		Check(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)}).FirstErr())
	}
	Check(t, client.BeginTransaction())
	produce("json", 0, `{"to":"ann@example.com"}`)
	produce("avro", 0, "\x00\x00\x00\x00\x01"+string(Must(avro.Marshal(avro.MustParse(schema), map[string]any{"c1": "192.0.2.1", "surname": "Quill"}))))
	Check(t, client.EndTransaction(t.Context(), kgo.TryCommit))
	Check(t, client.BeginTransaction())
	for _, value := range []string{`{"old":1}`, "not an event", `{"to":"bo@example.com"}`} {
		produce("json", 1, value)
	}

	file := WriteFile(t, t.TempDir(), "n.yaml", fmt.Sprintf("datasets: [{name: a, person: id, time: ts, budget: {epsilon: 1}, kafka: {brokers: [%q], topic: json}}]", broker))
	for args, want := range map[string][]string{
		"-c " + file:            {"Looked at 3 messages; 1 more could not be read", `"field":"to","kind":"email"`, `"old"`},
		"--topic json --rows 4": {"Looked at 2 messages;"},
		"--topic avro":          {"name their registry with --schema-registry"},
		"--topic empty":         {"the topic empty is empty"},
		"--topic absent":        {"check the brokers and the topic's name"},
		"--topic avro --schema-registry " + registry.URL:  {`"field":"c1","kind":"ip"`},
		"--topic empty --schema-registry " + registry.URL: {"its latest schema", `"field":"surname","kind":"name"`},
	} {
		if strings.HasPrefix(args, "--topic") {
			args += " --brokers " + broker
		}
		out, _ := exec.Command("noisefloor", strings.Fields("discover --format jsonl "+args)...).CombinedOutput()
		Contains(t, string(out), want...)
	}
	Equal(t, "consumer groups", len(Must(kadm.NewClient(client).ListGroups(t.Context()))), 0)
}
