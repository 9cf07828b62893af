package decode

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

func FuzzJSONIsReadAsEncodingJSONReadsIt(f *testing.F) {
	for _, seed := range []string{
		`{"id":17850,"a":{"b":"x","c":{"d":[1,{"b":2}]}},"pad":"0123456789abcdef"}`,
		`{"ie":17850,"a":{"c":"x","b":{"d":null}},"pad":"0123456789abcdef"}`,
		`{"id" : -0.5e+3 , "a.b":true,"a":{},"a":{"b":false},"pad":"0123456789abcdef"}`,
		`{"\u0069d":"\ud83d\ude00\ud800\"\\\/\b\f\n\r\t","a_key_of_more_than_16_bytes":"é"}`,
		`{"id":1,}`, `{"id":1.}`, `{"id":-}`, `{"id":tru}`, `{"id":"\u12G4"}`, "{\"id\":\"\t\"}", `{"a":[}]`, `{} x`, `[]`, `null`, ``,
	} {
		f.Add([]byte(seed))
	}
	paths := []string{"id", "a", "a.b", "a.c.d", "a_key_of_more_than_16_bytes"}
	parser := NewJSONParser(paths) // one for all inputs, so that the keys it remembers are put to the test

	f.Fuzz(func(t *testing.T, record []byte) {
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
