package tracker

import (
	"regexp"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// parse reads one JSON object, under the limits on any event.
func parse(text []byte) (decode.Node, drop.Reason) { return decode.NewJSONParser(nil).Whole(text) }

// member returns an object's member, which is Missing if there is none.
func member(object decode.Node, name string) decode.Node {
	for _, child := range object.Children {
		if child.Name == name {
			return child
		}
	}
	return decode.Node{}
}

// set gives an object a member, in place of any with that name. A Missing one is left out.
func set(object *decode.Node, name string, value decode.Node) {
	object.Children = slices.DeleteFunc(object.Children, func(child decode.Node) bool { return child.Name == name })
	if value.Kind != decode.Missing {
		value.Name = name
		object.Children = append(object.Children, value)
	}
}

func newObject() decode.Node { return decode.Node{Value: decode.Value{Kind: decode.Object}} }

func newArray() decode.Node { return decode.Node{Value: decode.Value{Kind: decode.Array}} }

func scalar(kind decode.Kind, text string) decode.Node {
	return decode.Node{Value: decode.Value{Kind: kind, Text: []byte(text)}}
}

// textNode returns text as a value, which is Missing if the text is empty.
func textNode(text string) decode.Node {
	if text == "" {
		return decode.Node{}
	}
	return scalar(decode.Text, text)
}

func timeNode(t time.Time) decode.Node { return textNode(t.UTC().Format("2006-01-02T15:04:05.000Z")) }

// asNumber makes a number of text that is one in JSON's syntax, and leaves any other value as it is.
func asNumber(value decode.Node) decode.Node {
	if value.Kind == decode.Text && jsonNumber.Match(value.Text) {
		value.Kind = decode.Number
	}
	return value
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
