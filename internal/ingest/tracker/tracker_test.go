package tracker

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

type translator func(Request) (*Events, error)

func segmentBatch(r Request) (*Events, error) { return Segment(r, Batch) }

func segmentTrack(r Request) (*Events, error) { return Segment(r, "track") }

// expect checks each event's values at some paths, or why it is dropped, as in "ann 5; malformed".
func expect(t *testing.T, translate translator, body, paths, want string) {
	t.Helper()
	events, err := translate(Request{Body: []byte(body), Received: noon, MaxBytes: 4 << 20})
	if err != nil {
		t.Fatalf("%.200s: %v", body, err)
	}
	parser := decode.NewJSONParser(strings.Fields(paths))
	values := make([]decode.Value, len(strings.Fields(paths)))
	var all []string
	for _, record := range events.records {
		fault := record.Fault
		if fault == drop.None {
			fault = parser.Project(record.Data, values)
		}
		if fault != drop.None {
			all = append(all, fault.Code())
			continue
		}
		var texts []string
		for _, value := range values {
			texts = append(texts, cmp.Or(string(value.Text), "-"))
		}
		all = append(all, strings.Join(texts, " "))
	}
	if got := strings.Join(all, "; "); got != want {
		t.Errorf("%.200s\n got %s\nwant %s", body, got, want)
	}
}

func TestSegmentsTimesAreCorrected(t *testing.T) {
	for fields, want := range map[string]string{
		``:                                   "2026-03-02T12:00:00.000Z",
		`"timestamp":"2020-01-01T00:00:00Z"`: "2020-01-01T00:00:00Z",
		`"timestamp":"soon"`:                 "soon",
		`"timestamp":"1999-01-01T00:00:00Z","sentAt":"1999-01-01T00:00:30Z"`:             "2026-03-02T11:59:30.000Z",
		`"originalTimestamp":"2030-01-01T01:00:00+0100","sentAt":"2030-01-01T00:10:00Z"`: "2026-03-02T11:50:00.000Z",
		// A server's retry keeps its first sentAt. No retry explains a clock that is fast, or far behind, or a phone's.
		`"channel":"server","originalTimestamp":"2026-03-02T11:59:20Z","sentAt":"2026-03-02T11:59:30Z"`: "2026-03-02T11:59:20.000Z",
		`"channel":"server","originalTimestamp":"2026-03-02T12:00:20Z","sentAt":"2026-03-02T12:00:30Z"`: "2026-03-02T11:59:50.000Z",
		`"channel":"server","originalTimestamp":"2026-03-02T10:59:20Z","sentAt":"2026-03-02T10:59:30Z"`: "2026-03-02T11:59:50.000Z",
		`"channel":"mobile","originalTimestamp":"2026-03-02T11:59:20Z","sentAt":"2026-03-02T11:59:30Z"`: "2026-03-02T11:59:50.000Z",
		// A server whose clock is right keeps its history to the day.
		`"timestamp":"2020-01-01T00:00:00Z","sentAt":"2026-03-02T12:00:01Z"`:                                            "2020-01-01T00:00:00.000Z",
		`"timestamp":"2020-01-01T00:00:00Z","originalTimestamp":"1999-01-01T00:00:00Z","sentAt":"1999-01-01T00:00:30Z"`: "2020-01-01T00:00:00Z",
	} {
		expect(t, segmentTrack, "{"+fields+"}", "type timestamp", "track "+want)
	}
}

func TestSegmentsEnvelopeReachesEachEvent(t *testing.T) {
	body := "\ufeff" + `{"batch":[
		{"timestamp":"2000-01-01T00:00:00Z","sentAt":"2000-01-01T00:00:00Z","writeKey":"secret"},
		{"context":{"locale":"fr"}}
	],"context":{"locale":"en","os":{"name":"iOS"}},"sentAt":"2000-01-01T00:01:00Z"}`
	expect(t, segmentBatch, body, "timestamp context.locale context.os.name writeKey", "2026-03-02T11:59:00.000Z en iOS -; 2026-03-02T12:00:00.000Z fr iOS -")
}

func TestOneBadEventTakesNoOtherWithIt(t *testing.T) {
	for bad, reason := range map[string]string{
		`{"x":"` + "\xff" + `"}`: "bad_encoding",
		`{"x":NaN}`:              "malformed",
		`{"x":"\q],\""}`:         "malformed",
		`7`:                      "malformed",
		`{"x":` + strings.Repeat("[", 20000) + strings.Repeat("]", 20000) + "}": "too_deep",
		`{"x":"` + strings.Repeat("x", 1<<20) + `"}`:                            "too_large",
	} {
		around := func(good string) string { return "[" + good + "," + bad + "," + good + "]" }
		want := "a; " + reason + "; a"
		expect(t, segmentBatch, `{"batch":`+around(`{"userId":"a"}`)+"}", "userId", want)
		expect(t, Snowplow, `{"data":`+around(`{"uid":"a"}`)+"}", "user_id", want)
		expect(t, OTLPJSON, `{"resourceLogs":[{"scopeLogs":[{"logRecords":`+around(`{"eventName":"a"}`)+"}]}]}", "event_name", want)
	}

	deep := ""
	for range 1000 {
		deep = field(5, field(1, deep))
	}
	good := field(2, field(12, "a"))
	for bad, reason := range map[string]string{field(3, "\xff"): "bad_encoding", "\x2a\x7f": "malformed", field(5, deep): "too_deep"} {
		expect(t, OTLPProtobuf, field(1, field(2, good, field(2, bad), good)), "event_name", "a; "+reason+"; a")
	}
	badResource := field(1, field(1, field(1, "\xff")))
	expect(t, OTLPProtobuf, field(1, badResource, field(2, good))+field(1, field(2, good)), "event_name", "bad_encoding; a")
}

func TestARequestThatIsNotWholeIsRefused(t *testing.T) {
	for _, body := range []string{``, `[]`, `{"batch":[{}`, `{"batch":[{"a":"]}`, `{"batch":[{}]}}`, `{"batch":[]} {"batch":[]}`, `{"batch":{}}`, `{"batch"}`, `{"userId":1}`} {
		if _, err := segmentBatch(Request{Body: []byte(body), MaxBytes: 1 << 20}); err == nil {
			t.Errorf("%s was read", body)
		}
	}
	if _, err := OTLPJSON(Request{Body: []byte(`{"resourceSpans":[]}`)}); err == nil {
		t.Error("traces were acknowledged")
	}
}

func TestCopiesOfTheEnvelopeCountTowardsTheLimit(t *testing.T) {
	body := `{"context":{"x":"` + strings.Repeat("x", 10000) + `"},"batch":[{}` + strings.Repeat(",{}", 200) + "]}"
	if _, err := segmentBatch(Request{Body: []byte(body), MaxBytes: 1 << 20}); !errors.Is(err, decode.ErrTooLarge) {
		t.Errorf("the error is %v", err)
	}
}

// field encodes a field of Protobuf that holds text or a message.
func field(number protowire.Number, content ...string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), strings.Join(content, "")))
}

func fixed(number protowire.Number, bits uint64) string {
	return string(protowire.AppendFixed64(protowire.AppendTag(nil, number, protowire.Fixed64Type), bits))
}

func whole(number protowire.Number, n int64) string {
	return string(protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), uint64(n)))
}

func pair(key, value string) string { return field(1, key) + field(2, value) }

var logsInProtobuf = field(1,
	field(1, field(1, pair("service.name", field(1, "shop")))),
	field(2,
		field(1, field(1, "checkout")),
		field(2, fixed(1, 1772442000e9), fixed(11, 1e18), whole(2, 9), field(9, "\xab\x01"), field(99, "unknown"),
			field(5, field(6, field(1, pair("paid", whole(2, 1))))),
			field(6, pair("user.id", whole(3, -9007199254740993))),
			field(6, pair("a.b.c.d.e.f", fixed(4, math.Float64bits(1.5))))),
		field(2, fixed(11, 1e18), field(6, pair("a.b.c.d.e.f", fixed(4, math.Float64bits(math.NaN())))))))

const logsInJSON = `{"resourceLogs":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]},
	"scopeLogs":[{"scope":{"name":"checkout"},"logRecords":[
		{"timeUnixNano":"1772442000000000000","observedTimeUnixNano":1,"severityNumber":9,"traceId":"AB01","unknown":1,
			"body":{"kvlistValue":{"values":[{"key":"paid","value":{"boolValue":true}}]}},
			"attributes":[{"key":"user.id","value":{"intValue":"-9007199254740993"}},{"key":"a.b.c.d.e.f","value":{"doubleValue":1.5}}]},
		{"timeUnixNano":"0","observedTimeUnixNano":1e18,"attributes":[{"key":"a.b.c.d.e.f","value":{"doubleValue":"NaN"}}]}]}]}]}`

func TestBothEncodingsOfLogsGiveTheSameEvents(t *testing.T) {
	const paths = "timestamp resource.service.name scope.name severity_number trace_id body.paid attributes.user.id attributes.a.b.c.d.e.f"
	const want = "2026-03-02T09:00:00.000Z shop checkout 9 ab01 true -9007199254740993 1.5; 2001-09-09T01:46:40.000Z shop checkout - - - - NaN"
	expect(t, OTLPProtobuf, logsInProtobuf, paths, want)
	expect(t, OTLPJSON, logsInJSON, paths, want)
}

func TestSnowplowsEventsGetTheirWellKnownNames(t *testing.T) {
	expect(t, Snowplow, `{"data":[{"e":"pv","duid":"d","url":"https://shop.example/a%20b?utm_source=caf%E9","refr":"https://news.example/","se_va":"1.5"}]}`,
		"event domain_userid page_urlhost page_urlpath mkt_source refr_urlhost se_value", "page_view d shop.example /a%20b caf\ufffd news.example 1.5")

	const custom = `{"data":{"schema":"iglu:com.acme-shop/addToCart/jsonschema/2-0-1","data":{"sku":"???>"}}}`
	const entities = `{"data":[{"schema":"iglu:com.acme/user/jsonschema/1-0-0","data":{"plan":"pro"}},{"schema":"iglu:com.acme/user/jsonschema/1-0-1","data":{}}]}`
	for _, sent := range []string{
		fmt.Sprintf(`"ue_pr":%q,"co":%q`, custom, entities),
		fmt.Sprintf(`"ue_px":%q,"cx":%q`, base64.RawURLEncoding.EncodeToString([]byte(custom)), base64.RawURLEncoding.EncodeToString([]byte(entities))),
		fmt.Sprintf(`"ue_px":%q,"cx":%q`, base64.StdEncoding.EncodeToString([]byte(custom)), base64.StdEncoding.EncodeToString([]byte(entities))),
	} {
		expect(t, Snowplow, `{"data":[{"e":"ue",`+sent+`},{"cx":"!"}]}`,
			"event_name unstruct_event_com_acme_shop_add_to_cart_2.sku context_com_acme_user_1.plan", "addToCart ???> pro; malformed")
	}
}

func TestSnowplowsTimesAreCorrected(t *testing.T) {
	expect(t, Snowplow, `{"data":[{"dtm":"1000","stm":"61000"},{"dtm":"1000","stm":"61000","ttm":"1772442000000"},{"dtm":"1000"},{"dtm":"9000","stm":"1000"},{"dtm":"x"}]}`,
		"derived_tstamp", "2026-03-02T11:59:00.000Z; 2026-03-02T09:00:00.000Z; 2026-03-02T12:00:00.000Z; 2026-03-02T12:00:00.000Z; bad_time")
}

// FuzzTranslators checks that any body gives an error or well-formed events, and
// that a batch is cut where encoding/json would cut it.
func FuzzTranslators(f *testing.F) {
	f.Add([]byte(logsInProtobuf))
	f.Add([]byte(logsInJSON))
	f.Add([]byte(`{"batch":[{"userId":"a\"]","timestamp":"2020-01-01T00:00:00Z"},[1,2]],"context":{"a":1},"sentAt":"2020-01-01T00:00:00Z"}`))
	f.Add([]byte(`{"data":[{"e":"ue","dtm":"1","stm":"2","se_va":"1","url":"http://a/?utm_term=b","co":"{\"data\":[{\"schema\":\"iglu:a/b/c/1-0-0\",\"data\":{}}]}"}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, translate := range []translator{segmentBatch, segmentTrack, Snowplow, OTLPJSON, OTLPProtobuf} {
			events, err := translate(Request{Body: body, Received: noon, MaxBytes: 1 << 20})
			if err != nil {
				continue
			}
			for _, record := range events.records {
				if record.Fault == drop.None && (!json.Valid(record.Data) || !utf8.Valid(record.Data)) {
					t.Fatalf("an event is %q", record.Data)
				}
			}
		}

		array := []byte("[" + string(body) + "]")
		var want []json.RawMessage
		if json.Unmarshal(array, &want) != nil {
			return
		}
		var got []json.RawMessage
		err := eachElement(array, func(element []byte) error {
			got = append(got, element)
			return nil
		})
		if err != nil || fmt.Sprintf("%s", got) != fmt.Sprintf("%s", want) {
			t.Fatalf("it is cut into %s, with the error %v", got, err)
		}
	})
}
