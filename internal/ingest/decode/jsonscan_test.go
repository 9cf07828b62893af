package decode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

var jsonSeeds = []string{
	`{"id":17850,"a":{"b":"x","c":{"d":[1,{"b":2}]}},"pad":"0123456789abcdef"}`,
	`{"ie":17850,"a":{"c":"x","b":{"d":null}},"pad":"0123456789abcdef"}`,
	`{"id" : -0.5e+3 , "a.b":true,"a":{},"a":{"b":false},"pad":"0123456789abcdef"}`,
	`{"\u0069d":"\ud83d\ude00\ud800\"\\\/\b\f\n\r\t","a_key_of_more_than_16_bytes":"é"}`,
	`{"id":1,}`, `{"id":1.}`, `{"id":-}`, `{"id":tru}`, `{"id":"\u12G4"}`, "{\"id\":\"\t\"}", `{"a":[}]`, `{} x`, `[]`, `null`, ``,
	`{"id":"x","z":[{"b":1},{"b":"2","c":[[{"b":3}]]}],"n":null,"t":true,"f":false,"a.b":-1.5}`,
	`{"id": "x", "a": {"b": 1, "c": {"d": "\/"}}, "a": 2, "id": null}`, `{"id":1,"a":2}}`, `{,"a":2}`, `{"id":1{"id":1}`,
}

var jsonPaths = []string{"id", "a", "a.b", "a.c.d", "a_key_of_more_than_16_bytes", "id", "t", "n"}

// checkRemembered holds a parser that has met other records to one that has met none.
func checkRemembered(t *testing.T, parser Parser, record []byte) {
	want := make([]Value, len(jsonPaths))
	wantReason := NewJSONParser(jsonPaths).Project(record, want)
	got := make([]Value, len(jsonPaths))
	reason := parser.Project(record, got)
	if reason != wantReason || reason == drop.None && !reflect.DeepEqual(got, want) {
		t.Fatalf("%q gives %q, %q after other records, and %q, %q alone", record, got, reason.Code(), want, wantReason.Code())
	}
}

func TestRememberedKeysChangeNoResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const damage = "\"\\\x00\t ,:{}[]0.-eia\xff"
	parser := NewJSONParser(jsonPaths)
	for range renewEvery { // there are enough keys to fill its memory, too
		seed := jsonSeeds[random.IntN(len(jsonSeeds))]
		if random.IntN(4) == 0 { // so that paths lead into an array
			seed = strings.Replace(seed, `"z"`, `"a"`, 1)
		}
		checkRemembered(t, parser, []byte(seed))
		at := random.IntN(len(seed) + 1)
		checkRemembered(t, parser, []byte(seed[:at]+damage[random.IntN(len(damage)):][:1]+seed[min(at+random.IntN(2), len(seed)):]))
		checkRemembered(t, parser, fmt.Appendf(nil, `{"a":{"%d":1,"b":2},"id":3}`, random.IntN(2*mostKeys)))
	}
}

func FuzzJSONIsReadAsEncodingJSONReadsIt(f *testing.F) {
	for _, seed := range jsonSeeds {
		f.Add([]byte(seed))
	}
	paths := jsonPaths[:5]
	parser := NewJSONParser(paths) // one for all inputs, so that the keys it remembers are put to the test
	everyPath := NewJSONParser(jsonPaths)

	f.Fuzz(func(t *testing.T, record []byte) {
		checkRemembered(t, everyPath, record)
		whole, reason := parser.Whole(record)
		if reason == drop.TooLarge || reason == drop.TooDeep && bytes.Count(record, []byte("["))+bytes.Count(record, []byte("{")) > MaxDepth {
			t.Skip()
		}
		var want map[string]any
		decoder := json.NewDecoder(bytes.NewReader(record))
		decoder.UseNumber()
		valid := utf8.Valid(record) && json.Valid(record) && decoder.Decode(&want) == nil && want != nil
		if valid != (reason == drop.None) || valid && !reflect.DeepEqual(plain(whole), want) {
			t.Fatalf("Whole gives %v, %q; encoding/json gives %v, valid %v", plain(whole), reason.Code(), want, valid)
		}

		for range 2 { // the second time, the keys are remembered
			values := make([]Value, len(paths))
			if got := parser.Project(record, values); got != reason {
				t.Fatalf("Project gives %q and Whole %q", got.Code(), reason.Code())
			}
			for i := 0; valid && i < len(paths); i++ {
				if v := find(whole, paths[i]); v.Kind != values[i].Kind || !bytes.Equal(v.Text, values[i].Text) {
					t.Fatalf("%s is %q to Project and %q to Whole", paths[i], values[i].Text, v.Text)
				}
			}
		}
	})
}

// plain returns a node as encoding/json would hold it.
func plain(n Node) any {
	switch n.Kind {
	case Text:
		return string(n.Text)
	case Number:
		return json.Number(n.Text)
	case Bool:
		return string(n.Text) == "true"
	case Array:
		items := []any{}
		for _, child := range n.Children {
			items = append(items, plain(child))
		}
		return items
	case Object:
		members := map[string]any{}
		for _, child := range slices.Backward(n.Children) { // so that a repeat left in would show
			members[child.Name] = plain(child)
		}
		return members
	}
	return nil
}

// find returns the last value whose keys spell a path.
func find(object Node, path string) (found Value) {
	var walk func(Node, string)
	walk = func(n Node, rest string) {
		for _, child := range n.Children {
			if child.Name == rest {
				found = child.Value
			} else if below, ok := strings.CutPrefix(rest, child.Name+"."); ok && child.Kind == Object {
				walk(child, below)
			}
		}
	}
	walk(object, path)
	return found
}
