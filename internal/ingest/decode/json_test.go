package decode

import (
	"fmt"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

func TestJSONAsPeopleSaveItReadsLikeTheCleanFile(t *testing.T) {
	for name, c := range map[string]struct {
		input         string
		first, second int
	}{
		"lines":           {"{\"id\":1}\n{\"id\":2}\n", 1, 2},
		"CRLF and blanks": {"\r\n{\"id\":1}\r\n \r\n  {\"id\":2}", 2, 4},
		"CR":              {"{\"id\":1}\r{\"id\":2}\r", 1, 2},
		"byte-order mark": {"\ufeff{\"id\":1}\n{\"id\":2}\n", 1, 2},
		"an array":        {`[{"id":1,"s":"]},\"\\"},{"id":2}]`, 1, 1},
		"a printed array": {"[\n  {\n    \"id\": 1\n  },\n  {\n    \"id\": 2\n  },\n]\n", 2, 5},
		"two arrays":      {"[{\"id\":1}]\n[]\n[{\"id\":2}]\n", 1, 3},
		"printed objects": {"{\n \"id\": 1\n}\n{\n \"id\": 2\n}\n", 1, 4},
	} {
		t.Run(name, func(t *testing.T) {
			wantRecords(t, c.input, require("id"), fmt.Sprint(c.first, ": 1"), fmt.Sprint(c.second, ": 2"))
		})
	}
}

func TestAnElementThatIsNoObjectIsDroppedAloneEvenIfItIsFirst(t *testing.T) {
	for _, element := range []string{`null`, `5`, `"a,]"`, `true`, `[1]`, `{"id":NaN}`} {
		wantRecords(t, "["+element+`,{"id":1},`+element+"]", require("id"), "1: malformed", "1: 1", "1: malformed")
	}
}

func TestABadLineIsDroppedAlone(t *testing.T) {
	o := require("id")
	o.Format = JSON
	for _, line := range []string{`{"id":"open`, `{"id":{`, `{"id":1,`, `{"id":[`, `{`, `[]`, `[INFO] started`, `{'id':1}`} {
		wantRecords(t, line+"\n{\"id\":1}\n"+line, o, "1: malformed", "2: 1", "3: malformed")
	}
}

func TestABrokenArrayFailsTheReadAndNamesTheLine(t *testing.T) {
	wantFailure(t, "[\n{\"id\":1},\n{\"id\":\"a},\n{\"id\":3}]", require("id"), "line 3: a string is not closed")
	wantFailure(t, "[\n{\"id\":1},\n{\"id\":2,\n{\"id\":3}]", require("id"), "line 3: a bracket is missing")
	wantFailure(t, `[{"id":"a},{"id":2},{"id":"b\"c"}]`, require("id"), "line 1: a string is not closed")
	wantFailure(t, `[{"id":1},`, require("id"), "the JSON stops")
}

func TestProjectAndWholeReadARecordOneWay(t *testing.T) {
	paths := []string{"id", "a.b", "a.c.d"}
	parser := NewJSONParser(paths)
	tree := newPathTree(paths)
	for record, want := range map[string]string{
		`{"id":9007199254740993,"a":{"b":true,"c":{"d":"x"}}}`: "9007199254740993|true|x",

		`{"\u0069d":"caf\u00e9\n"}`:         "café\n|∅|∅",
		`{"id":null,"a":{"b":[1],"c":5}}`:   "∅|[]|∅",
		`{"x":{"id":1},"a":[{"b":2}]}`:      "∅|[…]|[…]",
		`{"a.b":1,"a":{"c.d":2}}`:           "∅|1|2",
		`{"a":"text","a.b":1}`:              "∅|1|∅",
		`{"a.b":1,"a":"text"}`:              "∅|1|∅",
		`{"id":1,"id":2}`:                   "2|∅|∅",
		`{"id":1,"id":null}`:                "∅|∅|∅",
		`{"a":{"b":1},"a":{"c":{"d":2}}}`:   "∅|∅|2",
		`{"a.b":1,"a":{"b":2},"a":{}}`:      "∅|1|∅",
		`{"a":{"c":{"d":1},"b":2,"c":"x"}}`: "∅|2|∅",
		"{\"id\":1,\"x\":\"\xff\"}":         "bad_encoding",
		`{"id":1,"x":01}`:                   "malformed",
		`{"id":Infinity}`:                   "malformed",
	} {
		values := make([]Value, len(paths))
		whole, reason := parser.Whole([]byte(record))
		tree.take(whole, values)
		fromWhole := show(values)
		if reason != drop.None {
			fromWhole = reason.Code()
		}
		if got := project(parser, []byte(record), len(paths)); got != want || fromWhole != want {
			t.Errorf("%s: Project gives %q and Whole %q, want %q", record, got, fromWhole, want)
		}
	}
}

func TestAJSONEventMayBe64LevelsDeep(t *testing.T) {
	for _, pair := range [][2]string{{"[", "]"}, {`{"x":`, "}"}} {
		nested := func(levels int) string {
			return `{"id":1,"x":` + strings.Repeat(pair[0], levels-1) + "0" + strings.Repeat(pair[1], levels-1) + "}\n"
		}
		wantRecords(t, nested(64)+nested(65)+nested(100_000)+nested(1), require("id"), "1: 1", "2: too_deep", "3: too_deep", "4: 1")
	}
}

func TestAJSONEventMayBeOneMebibyte(t *testing.T) {
	event := func(size int) string { return `{"id":1,"x":"` + strings.Repeat("x", size-15) + `"}` }
	events := []string{event(MaxRecord), event(MaxRecord + 1), event(3 * MaxRecord), event(20)}
	for _, input := range []string{strings.Join(events, "\r\n"), "[" + strings.Join(events, ",\n") + "]"} {
		wantRecords(t, input, require("id"), "1: 1", "2: too_large", "3: too_large", "4: 1")
	}
	if got := project(NewJSONParser([]string{"id"}), []byte(events[1]), 1); got != "too_large" {
		t.Errorf("a message just over the limit gives %q", got)
	}
}

func TestJSONEventsSurviveTheEndsOfChunks(t *testing.T) {
	var events, want []string
	size := 0
	for i := 0; size < 3*ChunkSize; i++ {
		events = append(events, fmt.Sprintf(`{"x":"%s","id":%d}`, strings.Repeat(`\"}\\`, i%500), i))
		want = append(want, fmt.Sprint(i+1, ": ", i))
		size += len(events[i])
	}
	wantRecords(t, strings.Join(events, "\n"), require("id"), want...)
	for shift := range 5 { // so that a chunk ends at each place in an escape
		wantRecords(t, "["+strings.Repeat(" ", shift)+strings.Join(events, ",\n")+"]", require("id"), want...)
	}
}

func TestOneBadJSONEventNeverSwallowsOthers(t *testing.T) {
	wantFailure(t, `[{"id":1,{"id":2},{"id":3}}]`, require("id"), "a bracket is missing")
	wantFailure(t, `[{"id":[1},{"id":2},{"id":3]}]`, require("id"), "a bracket is missing")
	wantRecords(t, "{\n{\"id\":2}\n{\"id\":3}}\n", require("id"), "1: malformed", "2: 2", "3: malformed")
	wantRecords(t, "{\"id\":1,\r\"x\":\""+strings.Repeat("x", peekSize)+"\"}\n{\"id\":2}\n", require("id"), "1: 1", "2: 2")
}

func TestTheFirstEventsValuesHaveNoSayInHowTheOthersAreCut(t *testing.T) {
	wantRecords(t, "{\"note\":\"Dear Sir,\n\",\"id\":9}\n{\"id\":1}\n", require("id"), "1: malformed", "2: malformed", "3: 1")
	wantRecords(t, "[\"]{\",\n{\"id\":1},\n{\"id\":2}]", require("id"), "1: malformed", "2: 1", "3: 2")
}

func TestEventsWrappedInAnObjectAreOneRecord(t *testing.T) {
	wantRecords(t, "{\"data\": [\n{\"id\":8},\n{\"id\":9}\n]}", require("id"), "1: ∅")
}
