package message_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/bufbuild/protocompile"
	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka/message"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newReader returns a reader for a dataset with more kafka settings.
func newReader(zone, settings string) *message.Reader {
	text := fmt.Sprintf("datasets: [{name: a, person: user, time: {field: at, zone: %s}, budget: {epsilon: 1}, kafka: {brokers: [b], topic: t, %s}}]", zone, settings)
	return message.NewReader(&must(config.Parse("n.yaml", []byte(text))).Datasets[0])
}

// knowing gives a reader one schema, with the id 1.
func knowing(r *message.Reader, kind, text string, imports ...message.Text) *message.Reader {
	r.Learn(1, must(message.ParseSchema(kind, append(imports, message.Text{Text: text})...)))
	return r
}

// framed frames a message as franz-go's serialiser does.
func framed(body []byte, indexes ...int) []byte {
	return append(must(new(sr.ConfluentHeader).AppendEncode(nil, 1, indexes)), body...)
}

// want checks a message's event, or the code of the reason why it has none.
func want(t *testing.T, r *message.Reader, value []byte, event string) {
	t.Helper()
	got, reason := r.Event(value)
	if reason != drop.None {
		got = []byte(reason.Code())
	}
	if event = strings.NewReplacer("\n", "", "\t", "").Replace(event); string(got) != event {
		t.Errorf("%q:\n got %s\nwant %s", value, got, event)
	}
}

// written encodes a message of a schema with the library's whole compiler, from Protobuf's own JSON.
func written(t testing.TB, files map[string]string, name protoreflect.FullName, text string) []byte {
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(files)})}
	file := must(compiler.Compile(t.Context(), "main.proto"))[0]
	m := dynamicpb.NewMessage(file.FindDescriptorByName(name).(protoreflect.MessageDescriptor))
	if err := protojson.Unmarshal([]byte(text), m); err != nil {
		t.Fatal(err)
	}
	return must(proto.Marshal(m))
}

const (
	geoProto   = `syntax = "proto3"; package geo; message Place { string country = 1; }`
	orderProto = `syntax = "proto3";
		package shop;
		import "google/protobuf/timestamp.proto";
		import "google/protobuf/duration.proto";
		import "google/protobuf/wrappers.proto";
		import "google/protobuf/struct.proto";
		import "geo/place.proto";
		enum Plan { FREE = 0; PAID = 1; }
		message Order {
			int64 user = 1;
			google.protobuf.Timestamp at = 2;
			Plan plan = 3;
			double price = 4;
			optional sint32 stars = 5;
			map<string, uint64> counts = 6;
			repeated Line lines = 7;
			geo.Place place = 8;
			google.protobuf.Duration took = 9;
			google.protobuf.BoolValue gift = 10;
			google.protobuf.Struct extra = 11;
			oneof paid { string card = 12; bytes voucher = 13; }
			Order parent = 14;
			message Line { string sku = 1; }
		}
		message Refund { float amount = 1; }`
	fullOrder = `{"user":"9007199254740993","at":"2026-03-02T09:00:00.5Z","plan":"PAID","price":9.99,"stars":0,"counts":{"b":"18446744073709551615","a":"1"},
		"lines":[{"sku":"x"},{}],"place":{"country":"FR"},"took":"-1.250s","gift":false,"extra":{"k":[1,null,"s",{"t":true}]},"voucher":"AQI="}`
)

var orderFiles = map[string]string{"main.proto": orderProto, "geo/place.proto": geoProto}

func orderReader(settings string) *message.Reader {
	return knowing(newReader("UTC", settings), "PROTOBUF", orderProto, message.Text{Name: "geo/place.proto", Text: geoProto})
}

func TestProtobufReadsAsTheSameDataWouldInJSON(t *testing.T) {
	r := orderReader("")
	want(t, r, framed(written(t, orderFiles, "shop.Order", fullOrder), 0), `{"user":9007199254740993,"at":"2026-03-02T09:00:00.5Z","plan":"PAID",
		"price":9.99,"stars":0,"counts":{"a":1,"b":18446744073709551615},"lines":[{"sku":"x"},{"sku":""}],"place":{"country":"FR"},
		"took":-1.25,"gift":false,"extra":{"k":[1,null,"s",{"t":true}]},"voucher":"0x0102"}`)
	// Plain fields have their defaults, apart from the person. Those that can be unset are missing.
	want(t, r, framed(nil, 0), `{"user":null,"plan":"FREE","price":0,"counts":{},"lines":[]}`)
	want(t, r, framed(written(t, orderFiles, "shop.Order", `{"user":1,"plan":7}`), 0), `{"user":1,"plan":7,"price":0,"counts":{},"lines":[]}`)
}

func TestIndexesCountTheMessagesThatTheTextDeclares(t *testing.T) {
	r := orderReader("")
	want(t, r, framed(written(t, orderFiles, "shop.Refund", `{"amount":0.1}`), 1), `{"amount":0.1}`)
	want(t, r, framed(written(t, orderFiles, "shop.Order.Line", `{"sku":"x"}`), 0, 0), `{"sku":"x"}`)
	for _, value := range [][]byte{framed(nil), framed(nil, 2), framed(nil, -1), framed(nil, 0, 1), framed([]byte{1}), framed([]byte{0x08}, 0)} {
		want(t, r, value, "malformed")
	}
	want(t, r, []byte{0, 0, 0, 0, 2, 0}, "unknown_schema")
}

func TestAMapKeyOfTwoWireTypesIsMalformed(t *testing.T) {
	want(t, orderReader(""), framed([]byte("\x32\x05\x0a\x01k\x08\x02"), 0), "malformed")
}

func TestASchemaAsARegistryWritesItIsRead(t *testing.T) {
	r := knowing(newReader("UTC", ""), "PROTOBUF", `syntax = "proto3";
		import "confluent/meta.proto";
		import "confluent/type/decimal.proto";
		import "google/type/date.proto";
		import "google/type/money.proto";
		import "validate/validate.proto";
		message Row {
			repeated .Row.TagsEntry tags = 1;
			confluent.type.Decimal price = 2 [(confluent.field_meta) = {params: [{key: "scale", value: "2"}]}];
			google.type.Date day = 3 [(validate.rules).message.required = true];
			google.type.Money fee = 4;
			message TagsEntry { option map_entry = true; string key = 1; string value = 2; }
			message Other { bool ok = 1; }
		}`)
	body := "\x0a\x06\x0a\x01k\x12\x01v" + "\x12\x06\x0a\x02\xfc\x19\x18\x02" + "\x1a\x07\x08\xea\x0f\x10\x03\x18\x02" + "\x22\x04\x10\x03\x18\x05"
	want(t, r, framed([]byte(body), 0), `{"tags":{"k":"v"},"price":-9.99,"day":"2026-03-02","fee":{"currency_code":"","units":3,"nanos":5,"amount":3.000000005}}`)
	want(t, r, framed(nil, 0, 1), `{"ok":false}`)
}

func TestProto2AndEditionsKeepTheirDefaultsAndPresence(t *testing.T) {
	r := knowing(newReader("UTC", ""), "PROTOBUF", `message M { enum E { A = 1; B = 2; }
		required int32 a = 1; optional int32 b = 2 [default = 7]; optional E e = 3 [default = B]; optional string s = 4; }`)
	want(t, r, framed(nil, 0), `{"b":7,"e":"B"}`)
	want(t, r, framed([]byte("\x22\x01\xff"), 0), "bad_encoding")
	r = knowing(r, "PROTOBUF", `edition = "2023"; message M { int32 a = 1; int32 b = 2 [features.field_presence = IMPLICIT]; }`)
	want(t, r, framed(nil, 0), `{"b":0}`)
}

func TestASchemaThatCannotBeReadIsRefused(t *testing.T) {
	for _, text := range []string{`message M { optional Absent a = 1; }`, `message {`, `enum E { A = 1; }`, `import "loop.proto"; message M {}`} {
		if _, err := message.ParseSchema("PROTOBUF", message.Text{Name: "loop.proto", Text: `import "loop.proto";`}, message.Text{Text: text}); err == nil {
			t.Errorf("%s is taken", text)
		}
	}
}

func TestProtobufPastTheLimitsIsDropped(t *testing.T) {
	r := orderReader("")
	var deep []byte
	for range decode.MaxDepth {
		deep = protowire.AppendBytes(protowire.AppendTag(nil, 14, protowire.BytesType), deep)
	}
	want(t, r, framed(deep, 0), "too_deep")
	for _, lines := range []int{150_000, decode.MaxRecord} {
		if _, reason := r.Event(framed(bytes.Repeat([]byte{0x3a, 0}, lines), 0)); reason != drop.TooLarge {
			t.Errorf("%d lines: %v", lines, reason)
		}
	}
}

func TestJSONSchemaIsJSONInAFrame(t *testing.T) {
	r := knowing(newReader("UTC", ""), "JSON", `{"type":"object","properties":{"user":{"type":["string","null"]},"any":true}}`)
	want(t, r, framed([]byte(`{"user":"ann"}`)), `{"user":"ann"}`)
	want(t, r, framed(framed(nil)), "malformed")
}

// The row, as each converter writes it. 1529507596945104 is the example in Debezium's manual.
const (
	source      = `"source":{"table":"orders","ts_ms":1772442000000}`
	rawRow      = `{"user":7,"at":1529507596945104,"day":17702,"price":"A+c=","rate":{"scale":3,"value":"/Bk="}}`
	readRow     = `{"user":7,"at":"2018-06-20T15:13:16.945104","day":"2018-06-20","price":9.99,"rate":-0.999`
	readChange  = readRow + `,"__op":"c","__table":"orders","__source_ts_ms":1772442000000}`
	rawChange   = `{"before":null,"after":` + rawRow + `,` + source + `,"op":"c","ts_ms":1}`
	rowFields   = `"type":"struct","fields":[{"type":"int64","field":"user"},{"type":"int64","name":"io.debezium.time.MicroTimestamp","field":"at"},{"type":"int32","name":"io.debezium.time.Date","field":"day"},{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"},"field":"price"},{"type":"struct","name":"io.debezium.data.VariableScaleDecimal","field":"rate"}]`
	withWrapper = `{"schema":{"type":"struct","fields":[{` + rowFields + `,"field":"before"},{` + rowFields + `,"field":"after"}]},"payload":` + rawChange + `}`
	columns     = "columns: {at: MicroTimestamp, day: Date, price: Decimal(2)}"

	changeAvro = `{"type":"record","name":"Envelope","fields":[{"name":"before","type":["null",{"type":"record","name":"Value","fields":[
		{"name":"user","type":"long"},
		{"name":"at","type":[{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"},"null"]},
		{"name":"day","type":{"type":"int","connect.name":"io.debezium.time.Date"}},
		{"name":"price","type":{"type":"bytes","scale":2,"precision":9,"connect.name":"org.apache.kafka.connect.data.Decimal","logicalType":"decimal"}},
		{"name":"rate","type":{"type":"record","name":"VariableScaleDecimal","namespace":"io.debezium.data","connect.name":"io.debezium.data.VariableScaleDecimal",
			"fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}}]}]},
		{"name":"after","type":["null","Value"]},
		{"name":"source","type":{"type":"record","name":"Source","fields":[{"name":"table","type":"string"},{"name":"ts_ms","type":"long"}]}},
		{"name":"op","type":"string"}]}`
	changeJSONSchema = `{"type":"object","properties":{"after":{"oneOf":[{"type":"null"},{"$ref":"#/definitions/Value"}]}},"definitions":{"Value":{"type":"object","properties":{
		"at":{"oneOf":[{"type":"null"},{"type":"integer","title":"io.debezium.time.MicroTimestamp"}]},
		"day":{"type":"integer","title":"io.debezium.time.Date"},
		"price":{"type":"string","title":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"2"}}}}}}`
	changeProto = `syntax = "proto3";
		message Envelope { Value before = 1; Value after = 2; Source source = 3; string op = 4;
			message Value { int64 user = 1; int64 at = 2; int32 day = 3; bytes price = 4; Rate rate = 5; }
			message Rate { int32 scale = 1; bytes value = 2; }
			message Source { string table = 1; int64 ts_ms = 2; } }`
)

// avroOf writes whole numbers and strings as Avro does.
func avroOf(values ...any) (body []byte) {
	for _, value := range values {
		if text, isText := value.(string); isText {
			body = append(binary.AppendVarint(body, int64(len(text))), text...)
		} else {
			body = binary.AppendVarint(body, int64(value.(int)))
		}
	}
	return body
}

var avroChange = framed(avroOf(0, 1, 7, 0, 1529507596945104, 17702, "\x03\xe7", 3, "\xfc\x19", "orders", 1772442000000, "c"))

func TestAChangeReadsTheSameFromEveryConverter(t *testing.T) {
	const zone = "Europe/Paris"
	want(t, newReader(zone, "debezium: true"), []byte(withWrapper), readChange)
	want(t, newReader(zone, "debezium: {"+columns+"}"), []byte(rawChange), readChange)
	want(t, knowing(newReader(zone, "debezium: true"), "AVRO", changeAvro), avroChange, readChange)
	want(t, knowing(newReader(zone, "debezium: true"), "JSON", changeJSONSchema), framed([]byte(rawChange)), readChange)
	body := written(t, map[string]string{"main.proto": changeProto}, "Envelope", `{"after":`+rawRow+`,`+source+`,"op":"c"}`)
	want(t, knowing(newReader(zone, "debezium: {"+columns+"}"), "PROTOBUF", changeProto), framed(body, 0), readChange)
}

func TestWithoutTheSettingAnEnvelopeKeepsItsShapeAndItsTimesAreRead(t *testing.T) {
	want(t, newReader("UTC", "debezium: false"), []byte(withWrapper), withWrapper)
	want(t, knowing(newReader("UTC", ""), "AVRO", changeAvro), avroChange, `{"before":null,"after":`+readRow+`},`+source+`,"op":"c"}`)
}

func TestWhichChangesAreEvents(t *testing.T) {
	change := func(op, before, after string) []byte {
		return fmt.Appendf(nil, `{"before":%s,"after":%s,"source":{},"op":%q}`, before, after, op)
	}
	usual := newReader("UTC", "debezium: true")
	all := newReader("UTC", "debezium: {operations: [c, r, u, d]}")
	for _, c := range []struct {
		value          []byte
		usually, ifAll string
	}{
		{change("c", "null", `{"n":1}`), `{"n":1,"__op":"c"}`, `{"n":1,"__op":"c"}`},
		{change("r", "null", `{"n":1}`), "other_change", `{"n":1,"__op":"r"}`},
		{change("u", `{"n":1}`, `{"n":2}`), "other_change", `{"n":2,"__op":"u","__before":{"n":1}}`},
		{change("u", "null", `{"n":"__debezium_unavailable_value"}`), "other_change", `{"n":null,"__op":"u"}`},
		{change("d", `{"n":2}`, "null"), "other_change", `{"n":2,"__op":"d"}`},
		{change("t", "null", "null"), "other_change", "other_change"},
		{change("m", "null", "null"), "other_change", "other_change"},
		{change("c", "null", `"{}"`), "not_a_change", "not_a_change"},
		{[]byte(`{"n":1,"__op":"u"}`), "other_change", `{"n":1,"__op":"u"}`},
		{[]byte(`{"n":1}`), "not_a_change", "not_a_change"},
		{[]byte(`{"schema":null,"payload":null}`), "tombstone", "tombstone"},
		{[]byte(`{"op":`), "malformed", "malformed"},
	} {
		want(t, usual, c.value, c.usually)
		want(t, all, c.value, c.ifAll)
	}
}

func TestATimeThatCouldBeAnInstantOrAWallClockIsNotGuessed(t *testing.T) {
	row := []byte(`{"at":1529507596945,"__op":"c"}`)
	want(t, newReader("Europe/Paris", "debezium: true"), row, "untyped_time")
	want(t, newReader("UTC", "debezium: true"), row, string(row))
	want(t, newReader("Europe/Paris", "debezium: {columns: {at: UnixTime}}"), row, string(row))
	want(t, newReader("Europe/Paris", "debezium: {columns: {at: Timestamp}}"), row, `{"at":"2018-06-20T15:13:16.945","__op":"c"}`)
}

func TestEachTypeOfTime(t *testing.T) {
	r := newReader("UTC", "debezium: true")
	for name, c := range map[string][2]string{
		"io.debezium.time.NanoTimestamp":          {"1529507596945104001", `"2018-06-20T15:13:16.945104001"`},
		"io.debezium.time.Timestamp":              {"-1", `"1969-12-31T23:59:59.999"`},
		"io.debezium.time.ZonedTimestamp":         {`"2018-06-20T13:37:03Z"`, `"2018-06-20T13:37:03Z"`},
		"io.debezium.time.MicroTime":              {"54796945104", `"15:13:16"`},
		"io.debezium.time.Time":                   {"90000000", "90000000"},
		"io.debezium.time.Date":                   {fmt.Sprint(math.MaxInt64), fmt.Sprint(math.MaxInt64)},
		"org.apache.kafka.connect.data.Timestamp": {"1529507596945", `"2018-06-20T15:13:16.945"`},
		"org.apache.kafka.connect.data.Decimal":   {`"A+c="`, `"A+c="`}, // it has no scale
	} {
		value := fmt.Appendf(nil, `{"schema":{"fields":[{"field":"v","name":%q}]},"payload":{"v":%s,"__op":"c"}}`, name, c[0])
		want(t, r, value, `{"v":`+c[1]+`,"__op":"c"}`)
	}

	// With time.precision.mode=connect, Avro calls a wall clock an instant.
	const schema = `{"type":"record","name":"Value","fields":[{"name":"at","type":{"type":"long","logicalType":"timestamp-millis",
		"connect.name":"org.apache.kafka.connect.data.Timestamp"}},{"name":"__op","type":"string"}]}`
	value := framed(must(avro.Marshal(avro.MustParse(schema), map[string]any{"at": time.UnixMilli(1529507596945), "__op": "c"})))
	want(t, knowing(r, "AVRO", schema), value, `{"at":"2018-06-20T15:13:16.945","__op":"c"}`)
	want(t, knowing(newReader("UTC", ""), "AVRO", schema), value, string(value))
}

func FuzzAnyMessageBecomesOneEventOrIsDropped(f *testing.F) {
	f.Add(framed(written(f, orderFiles, "shop.Order", fullOrder), 0))
	f.Add([]byte(withWrapper))
	f.Add(framed([]byte(rawChange)))
	f.Add(avroChange)
	const all = "debezium: {operations: [c, r, u, d], " + columns + "}"
	readers := []*message.Reader{
		orderReader(""),
		knowing(newReader("Europe/Paris", all), "PROTOBUF", changeProto),
		knowing(newReader("Europe/Paris", "debezium: true"), "AVRO", changeAvro),
		knowing(newReader("UTC", "debezium: true"), "JSON", changeJSONSchema),
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		for _, r := range readers {
			event, reason := r.Event(bytes.Clone(value))
			again, reasonAgain := r.Event(bytes.Clone(value))
			if reason != reasonAgain || !bytes.Equal(event, again) {
				t.Fatalf("it is %s (%v), and then %s (%v)", event, reason, again, reasonAgain)
			}
			if reason == drop.None && !bytes.Equal(event, value) && (!json.Valid(event) || event[0] != '{') {
				t.Fatalf("it becomes %q", event)
			}
		}
	})
}

func FuzzAnySchemaIsRefusedOrReadsMessages(f *testing.F) {
	f.Add(changeProto, []byte("\x00\x12\x02\x08\x07"))
	f.Add(strings.ReplaceAll(orderProto, "geo.Place", "Line"), append([]byte{0}, written(f, orderFiles, "shop.Order", fullOrder)...))
	f.Add(changeJSONSchema, []byte(rawChange))
	f.Add(changeAvro, avroChange[5:])
	r := newReader("UTC", "")
	f.Fuzz(func(t *testing.T, text string, body []byte) {
		for _, kind := range []string{"PROTOBUF", "JSON", "AVRO"} {
			schema, err := message.ParseSchema(kind, message.Text{Text: text})
			if err != nil {
				continue
			}
			r.Learn(1, schema)
			if event, reason := r.Event(framed(body)); reason == drop.None && !bytes.HasSuffix(framed(body), event) && !json.Valid(event) {
				t.Fatalf("as %s, it becomes %q", kind, event)
			}
		}
	})
}

func BenchmarkEvent(b *testing.B) {
	for name, c := range map[string]struct {
		reader *message.Reader
		value  []byte
	}{
		"protobuf":         {orderReader(""), framed(written(b, orderFiles, "shop.Order", fullOrder), 0)},
		"debezium wrapper": {newReader("UTC", "debezium: true"), []byte(withWrapper)},
		"debezium avro":    {knowing(newReader("UTC", "debezium: true"), "AVRO", changeAvro), avroChange},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, reason := c.reader.Event(c.value); reason != drop.None {
					b.Fatal(reason)
				}
			}
		})
	}
}

func TestAnIDOfBytesThatIsNotSetNamesNobody(t *testing.T) {
	r := knowing(newReader("UTC", ""), "PROTOBUF", `syntax = "proto3"; message Visit { bytes user = 1; bytes other = 2; }`)
	want(t, r, framed(nil, 0), `{"user":null,"other":"0x"}`)
	want(t, r, framed([]byte("\x0a\x01\x00"), 0), `{"user":"0x00","other":"0x"}`)
}
