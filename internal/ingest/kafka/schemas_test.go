package kafka

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

const order = `{"type":"record","name":"Order","fields":[{"name":"user","type":"long"}]}`

type answer struct {
	status int
	body   string
}

func failure(status, code int) answer {
	return answer{status, fmt.Sprintf(`{"error_code":%d,"message":"no"}`, code)}
}

// schema answers with a schema, and any more members of the JSON object.
func schema(text, more string) answer {
	quoted, _ := json.Marshal(text)
	return answer{http.StatusOK, fmt.Sprintf(`{"schema":%s%s}`, quoted, more)}
}

// rig is a cache, a topic of one partition, and a registry that answers as Confluent's does.
type rig struct {
	*schemaCache
	t      *testing.T
	end    int64
	logged bytes.Buffer

	mu       sync.Mutex
	answers  map[string][]answer // by path, or path and query. Each is given in turn, and the last for good
	requests int
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, answers: map[string][]answer{}}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	source := &config.KafkaSource{Kafka: config.Kafka{Topic: "orders"}, SchemaRegistry: &config.Registry{URL: server.URL}}
	cache, err := newSchemaCache(&config.Dataset{Kafka: source}, nil, slog.New(slog.NewTextHandler(&r.logged, nil)))
	if err != nil {
		t.Fatal(err)
	}
	cache.lasts = time.Millisecond
	cache.ends = func(context.Context) (Positions, error) {
		return Positions{"orders": {Topic: "orders" + noID, Offsets: map[int32]int64{0: r.end}}}, nil
	}
	r.schemaCache = cache
	return r
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	a := r.answerTo(request)
	w.WriteHeader(a.status)
	fmt.Fprint(w, a.body)
}

func (r *rig) answerTo(request *http.Request) answer {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests++
	for _, key := range []string{request.URL.RequestURI(), request.URL.EscapedPath(), "*"} {
		if queue := r.answers[key]; queue != nil {
			r.answers[key] = queue[min(1, len(queue)-1):]
			return queue[0]
		}
	}
	id, isByID := strings.CutPrefix(request.URL.Path, "/schemas/ids/")
	if !isByID {
		return failure(404, 40401)
	}
	if _, err := strconv.ParseInt(id, 10, 32); err != nil {
		return failure(404, 404)
	}
	return failure(404, 40403)
}

func (r *rig) set(key string, answers ...answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answers[key] = answers
}

func (r *rig) asked() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests
}

// produce adds a message to the topic for each id.
func (r *rig) produce(ids ...uint32) (messages []decode.Record) {
	for _, id := range ids {
		messages = append(messages, decode.Record{Data: binary.BigEndian.AppendUint32([]byte{0}, id), Line: r.end})
		r.end++
	}
	return messages
}

// want checks whether the last of some messages is read, is dropped or waits.
func (r *rig) want(fate string, messages []decode.Record) {
	r.t.Helper()
	id, _ := decode.AvroID(messages[len(messages)-1].Data)
	got := "dropped"
	err := r.learn(r.t.Context(), "orders", 0, messages)
	if err != nil {
		got = "waits"
	} else if r.known.Knows(id) {
		got = "read"
	}
	if got != fate {
		r.t.Errorf("id %d: got %s (%v), want %s", id, got, err, fate)
	}
}

func TestAnAnswerAboutOneIDDropsAndAnyOtherWaits(t *testing.T) {
	page := answer{200, "<html>Sign in</html>"}
	for _, c := range []struct {
		answer         answer
		toOneID, toAll string
	}{
		{failure(404, 40403), "dropped", "dropped"},
		{failure(422, 42201), "dropped", "dropped"},
		{schema(`syntax = "proto3";`, `,"schemaType":"PROTOBUF"`), "dropped", "dropped"},
		{schema(`message Order { optional int64 user = 1; }`, `,"schemaType":"PROTOBUF"`), "read", "read"},
		{schema(`true`, `,"schemaType":"JSON","references":[{"name":"A","subject":"gone","version":1}]`), "read", "read"},
		{schema("<xs/>", `,"schemaType":"XML"`), "dropped", "dropped"},
		{schema(`{"type":"record"}`, ""), "dropped", "dropped"},
		{schema(order, `,"references":[{"name":"A","subject":"gone","version":1}]`), "dropped", "read"},
		{schema(order, `,"ruleSet":{"domainRules":[{"kind":"NEW","mode":"NEW"}]}`), "read", "read"},
		{failure(403, 40301), "dropped", "waits"},
		{failure(404, 404), "dropped", "waits"},
		{failure(400, 400), "dropped", "waits"},
		{answer{410, "gone"}, "dropped", "waits"},
		{answer{200, "{}"}, "dropped", "waits"},
		{page, "dropped", "waits"},
		{failure(401, 40101), "waits", "waits"},
		{failure(408, 408), "waits", "waits"},
		{failure(429, 42901), "waits", "waits"},
		{failure(500, 50001), "waits", "waits"},
		{answer{503, ""}, "waits", "waits"},
	} {
		t.Run(fmt.Sprint(c.answer), func(t *testing.T) {
			r := newRig(t)
			r.set("/schemas/ids/7", c.answer)
			r.want(c.toOneID, r.produce(7))
			r = newRig(t)
			r.set("*", c.answer)
			r.want(c.toAll, r.produce(7))
		})
	}
}

func TestAnIDThatNoRegistryCanHaveNeedsNoRegistry(t *testing.T) {
	r := newRig(t)
	r.set("*", answer{503, ""})
	r.want("dropped", r.produce(1<<31, 0x90010203, 1<<32-1))
	r.want("waits", r.produce(1<<31-1))
}

func TestMessagesWaitWhileTheTopicsOwnSchemaHasAForbiddenReference(t *testing.T) {
	r := newRig(t)
	own := schema(order, `,"references":[{"name":"Geo","subject":"geo","version":1}]`)
	r.set("/schemas/ids/7", own)
	r.set("/subjects/orders-value/versions/latest", own)
	r.set("/subjects/geo/versions/1", failure(403, 40301))
	r.want("waits", r.produce(7))
}

func TestReferencesAreFollowedThoughSoftDeletedOrMany(t *testing.T) {
	r := newRig(t)
	var references, fields []string
	for i := range 150 {
		references = append(references, fmt.Sprintf(`{"name":"T%d","subject":"types/t %[1]d","version":2}`, i))
		fields = append(fields, fmt.Sprintf(`{"name":"f%d","type":"T%[1]d"}`, i))
		r.set(fmt.Sprintf("/subjects/types%%2Ft%%20%d/versions/2?deleted=true", i), schema(fmt.Sprintf(`{"type":"fixed","name":"T%d","size":1}`, i), ""))
	}
	r.set("/schemas/ids/7", schema(`{"type":"record","name":"Order","fields":[`+strings.Join(fields, ",")+`]}`, `,"references":[`+strings.Join(references, ",")+`]`))
	r.want("read", r.produce(7))
}

func TestARegistryThatLagsOnceLosesNothing(t *testing.T) {
	r := newRig(t)
	r.set("/schemas/ids/7", failure(404, 40403), schema(order, ""))
	r.want("read", r.produce(7))
}

func TestARefusalNeverCoversAMessageThatWasSentAfterIt(t *testing.T) {
	r := newRig(t)
	r.want("dropped", r.produce(7))
	r.set("/schemas/ids/7", schema(order, ""))
	messages := r.produce(7)

	r.lasts = time.Hour // so the refusal is as fresh as can be
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if r.learn(ended, "orders", 0, messages) == nil {
		t.Error("the message was given up on an earlier one's refusal")
	}
	r.lasts = time.Millisecond
	r.want("read", messages)
}

func TestABacklogWithOneUnknownIDCostsTwoRequests(t *testing.T) {
	r := newRig(t)
	var backlog [][]decode.Record
	for range 1000 {
		backlog = append(backlog, r.produce(123456, 123456))
	}
	r.want("dropped", backlog[0])
	r.lasts = time.Hour
	for _, messages := range backlog {
		r.want("dropped", messages)
	}
	logged := r.logged.String()
	if r.asked() != 2 || strings.Count(logged, "\n") != 1 || strings.Contains(logged, "123456") {
		t.Errorf("%d requests, and the log says %s", r.asked(), logged)
	}
}

func TestManyUnknownIDsCostFewRequestsAndNobodyElsesEvents(t *testing.T) {
	r := newRig(t)
	r.set("/schemas/ids/1", schema(order, ""))
	r.set("/schemas/ids/1?fetchMaxId=true", schema(order, `,"maxId":2`))
	r.set("/schemas/ids/2", schema(order, ""))
	r.set("/schemas/ids/2?fetchMaxId=true", schema(order, `,"maxId":2`))
	ids := []uint32{1}
	for i := range uint32(50_000) {
		ids = append(ids, 1000+i)
	}
	r.want("read", r.produce(append(ids, 2)...))
	if r.asked() > 30 || len(r.round.refused) > manyRefusals {
		t.Errorf("%d requests, and %d refusals kept", r.asked(), len(r.round.refused))
	}

	r.set("/schemas/ids/1000", schema(order, ""))
	r.want("read", r.produce(1000))
}

func TestWithoutAHighestIDEachUnknownOneIsAskedAbout(t *testing.T) {
	r := newRig(t)
	r.set("/schemas/ids/1", schema(order, ""))
	r.set("/schemas/ids/500", schema(order, ""))
	ids := []uint32{1}
	for i := range uint32(3 * manyRefusals) {
		ids = append(ids, 1000+i)
	}
	r.want("read", r.produce(append(ids, 500)...))
}
