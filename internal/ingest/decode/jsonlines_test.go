package decode

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func wrappedIn(path string) Options {
	o := require("id")
	o.Wrapper = path
	return o
}

func TestObjectsNeedNothingBetweenThem(t *testing.T) {
	wantRecords(t, `{"id":1,"s":"}{"}{"id":2,"a":[{"id":8},{"id":9}]} { "id":3}{}`+"\r\n"+`{"id":"}{\"id\":7}{"}`, require("id"),
		"1: 1", "1: 2", "1: 3", "1: ∅", `2: }{"id":7}{`)
	wantRecords(t, "{\"id\":1}\nsaid {\"id\":7}{\"id\":8}\n", require("id"), "1: 1", "2: malformed")
}

func TestABrokenObjectAmongJoinedOnesIsDroppedAlone(t *testing.T) {
	for _, broken := range []string{`{"id":"open}`, `{"id":"cut`, `{"id":{"a":1}`, `{"id":[1}`, `{'id':7}`, `{"id":"a"b"}`, `junk`, `}`} {
		wantRecords(t, `{"id":1}`+broken+`{"id":2}`+broken, require("id"), "1: 1", "1: malformed", "1: 2", "1: malformed")
	}
}

func TestJoinedAndWrappedEventsMayFillManyChunks(t *testing.T) {
	var events, want []string
	for i, size := 0, 0; size < 3*MaxRecord; i++ {
		events = append(events, fmt.Sprintf(`{"x":"%s","id":%d}`, strings.Repeat(`}{\"`, i%500), i))
		want = append(want, fmt.Sprint("1: ", i))
		size += len(events[i])
	}
	large := `"` + strings.Repeat("x", 3*MaxRecord) + `"`
	events[100] = `{"id":` + large + `,"inner":{"id":7}}`
	want[100] = "1: too_large"
	want = append(want, "2: last")
	wantRecords(t, strings.Join(events, "")+"\n"+`{"id":"last"}`, require("id"), want...)
	wantRecords(t, `{"before":`+large+`,"batch":[`+strings.Join(events, ",")+`],"after":`+large+"}\n"+`{"id":"last"}`, wrappedIn("batch"), want...)
}

func TestOnlyTheNamedArrayOfAnOutermostObjectHoldsEvents(t *testing.T) {
	for input, want := range map[string]string{
		`{"batch":[{"id":1},{"id":2}]}{"batch":[]}{"batch":[{"id":3}],"id":9}`: "1: 1,1: 2,1: 3",
		"{\"batch\":[{\"id\":1}]}\n{\"id\":2}\n{\"batch\":[{\"id\":3},5]}\n":   "1: 1,2: 2,3: 3,3: malformed",
		"{\n \"n\": [1],\n \"batch\" : [\n  {\n   \"id\": 1\n  }\n ]\n}\n":     "4: 1",
		`[{"batch":[{"id":1}]},{"batch":[{"id":2}]}]`:                          "1: 1,1: 2",
		`{"batch":[{"id":1,"batch":[{"id":9}]}]}`:                              "1: 1",
		`{"id":1,"items":[{"id":9}],"x":{"batch":[{"id":9}]}}`:                 "1: 1",
		`{"id":"batch","batches":[{"id":9}],"a\"batch":[{"id":9}],"batch":5}`:  "1: batch",
	} {
		wantRecords(t, input, wrappedIn("batch"), strings.Split(want, ",")...)
	}
	wantRecords(t, `{"b":[{"id":9}],"a":{"c":{"b":[{"id":9}]},"b":[{"id":1}]},"c":{"b":[{"id":9}]},"a.b":[{"id":2}]}`, wrappedIn("a.b"), "1: 1", "1: 2")
	wantRecords(t, `{"batch":[{"id":9}]}`, require("id"), "1: ∅")
}

func TestABrokenWrapperFailsTheRead(t *testing.T) {
	const next = "\n" + `{"batch":[{"id":2}]}`
	wantFailure(t, `{"batch":[{"id":1}`+next, wrappedIn("batch"), "the JSON stops")
	wantFailure(t, `{"batch":[{"id":1}]`+next, wrappedIn("batch"), "a bracket is missing")
	wantFailure(t, `{"batch":[{"id":"a},{"id":3}]}`+next, wrappedIn("batch"), "line 1: a string is not closed")
}

func FuzzAnEventIsCutAlikeAloneJoinedAndWrapped(f *testing.F) {
	f.Add(`"}{"`)
	f.Add(`[{"batch":[{"id":7}]},{"{":"{ "}]`)
	f.Add(`"\"}]}{\"id\":7}"`)
	f.Add(`{"a":"cut`)
	f.Fuzz(func(t *testing.T, value string) {
		value = strings.NewReplacer("\n", " ", "\r", " ").Replace(value)
		events := []string{`{"id":1}`, `{"id":2,"x":` + value + `}`, `{"id":3}`}
		joined, err := read(strings.NewReader(strings.Join(events, "")), "", require("id"))
		// Whatever the value is, the events around it stay.
		if err != nil || joined[0] != "1: 1" || joined[len(joined)-1] != "1: 3" {
			t.Fatalf("joined, %q gives %q, %v", value, joined, err)
		}
		wrapped, err := read(strings.NewReader(`{"batch":[`+strings.Join(events, ",")+`]}`), "", wrappedIn("batch"))
		alone := "1: " + project(NewJSONParser([]string{"id"}), []byte(events[1]), 1)
		want := []string{"1: 1", alone, "1: 3"}
		if json.Valid([]byte(value)) && alone == "1: 2" && (err != nil || !slices.Equal(joined, want) || !slices.Equal(wrapped, want)) {
			t.Fatalf("%q gives %q joined, and %q, %v wrapped", value, joined, wrapped, err)
		}
	})
}
