package api_test

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/service/api"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func deflated(text string) string {
	var out bytes.Buffer
	w := Must(zlib.NewWriterLevel(&out, zlib.BestSpeed))
	Must(w.Write([]byte(text)))
	Must(0, w.Close())
	return out.String()
}

func TestAContentEncodingIsReadOrRefusedByName(t *testing.T) {
	s := Serve(t, Shop(Roomy, Hourly))
	event := func(user string) string { return Event(user, At("9h"), "/") }
	for coding, body := range map[string]string{
		"deflate":           deflated(event("a")),
		"identity, Deflate": deflated("user,ts\nb,2026-03-02 09:00\n"),
		"x-gzip":            zipped(event("c")),
		"identity":          event("d"),
	} {
		Equal(t, coding, Decode[api.Receipt](s.Want(http.StatusOK, postEvents, body, "Content-Encoding", coding)).Accepted, 1)
	}
	for _, coding := range []string{"br", "snappy", "gzip, br", "gzip, gzip"} {
		reply := s.Want(http.StatusUnsupportedMediaType, postEvents, event("e"), "Content-Encoding", coding)
		Equal(t, coding, reply.Header.Get("Accept-Encoding"), "gzip, zstd, deflate, identity")
	}

	whole := deflated(event("f"))
	Contains(t, s.Want(http.StatusBadRequest, postEvents, whole[2:], "Content-Encoding", "deflate").Body, "zlib")
	s.Want(http.StatusBadRequest, postEvents, whole[:len(whole)-2], "Content-Encoding", "deflate")
	huge := deflated(event("g") + strings.Repeat(strings.Repeat(" ", 1<<10)+"\n", 32<<10))
	s.Want(http.StatusRequestEntityTooLarge, postEvents, huge, "Content-Encoding", "deflate")
	Equal(t, "the rows", nineOClock(s), "09:00 people=4 views=4")
}

func TestARequestWithNoUsableEventIsRefused(t *testing.T) {
	s := Serve(t, Shop(Roomy, Hourly))
	for body, says := range map[string]string{
		`{"batch":[{"user":"ann","ts":"2026-03-02 09:00"}],"sentAt":"2026-03-02T09:00:00Z"}`: "wrapped in an envelope",
		`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"timeUnixNano":"1"}]}]}]}`:           `no_person (line 1, field \"user\")`,
		`{"user":"ann","ts":"03/02/2026"}`:                                                   "set time.format",
		`{"user":"ann","ts":"2036-03-02"}`:                                                   "max_future",
		"{broken\n" + `{"user":"ann"}`:                                                       "no_time (line 2",
	} {
		Contains(t, s.Want(http.StatusBadRequest, postEvents, body, "Content-Type", "application/json").Body, says)
	}
	Contains(t, s.Want(http.StatusUnsupportedMediaType, postEvents, "\n\x02\x12\x00", "Content-Type", "application/x-protobuf").Body, "Protobuf")
	Equal(t, "an empty batch", Decode[api.Receipt](s.Want(http.StatusOK, postEvents, "[]")).Received, 0)
}

// withFields returns the shop's configuration, with more public fields.
func withFields(metric string, names ...string) string {
	listed := "fields: {"
	for _, name := range names {
		listed += fmt.Sprintf("%q: public, ", name)
	}
	return strings.Replace(Shop(Roomy, metric), "fields: {", listed, 1)
}

func TestASenderHearsOfAPathIntoAnArrayWhateverTheMetrics(t *testing.T) {
	const body = `{"user":"ann","ts":"2026-03-02 09:00","items":[{"sku":"A"}],"notes":[{"text":"x"}]}
{"user":"bob","ts":"2026-03-02 09:00","items":{"sku":"B"}}`
	unread := Serve(t, withFields(Hourly, "items.sku", "notes[].text")).Send(body)
	receipt := Decode[api.Receipt](unread)
	if len(receipt.InArrays) != 1 {
		t.Fatalf("the reply is %s", unread.Body)
	}
	told := receipt.InArrays[0]
	Equal(t, "the reply", fmt.Sprint(receipt.Accepted, " ", told.Reason, " ", told.Field, " ", told.Lines), "2 into_array items.sku [1]")

	s := Serve(t, withFields(Hourly+", group_by: [items.sku], groups: [[''], [B]]", "items.sku", "notes[].text"))
	Equal(t, "with a metric that reads it", s.Send(body).Body, unread.Body)
	s.Clock.Set("10h1m")
	Equal(t, "the rows", Brief(s.AwaitRows("hourly", 4)[2:]), "09:00  people=0 views=0; 09:00 B people=1 views=1")
}

func TestAMetricThatReadsAListedArrayIsRefused(t *testing.T) {
	s := Serve(t, withFields(Hourly, "items[].sku", "items.0.sku", "tags[*]", "flat[0].sku"))
	register := func(status int, field string) string {
		const definition = `{"name":"m","dataset":"shop","window":"1h","epsilon":1,"max_cells":1,"group_by":[%q],"measures":[{"name":"n","kind":"people"}]}`
		return s.Want(status, "POST /v1/metrics", fmt.Sprintf(definition, field)).Body
	}
	for _, field := range []string{"items[].sku", "items.0.sku", "tags[*]"} {
		Contains(t, register(http.StatusUnprocessableEntity, field), "leads into the array")
	}
	register(http.StatusCreated, "flat[0].sku")
}
