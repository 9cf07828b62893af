package discover

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// Wrapper returns the path of the array of events in the first object of some
// JSON, or "" if that object is an event itself. The text may be cut short. The
// person's field may be given, if it is known.
//
// An order has an array of items, and says whose it is. A wrapper leaves that to its elements.
func Wrapper(head []byte, person string) string {
	o := outline{decoder: json.NewDecoder(bytes.NewReader(head)), inside: map[string][]string{}}
	o.decoder.UseNumber()
	o.read("", "", 0)

	isPerson := func(path string) bool {
		if person != "" {
			return path == person
		}
		key := path[strings.LastIndexByte(path, '.')+1:]
		isID := Named(key, IDWords) || len(wordsOf(key)) == 1
		return isID && Named(key, PersonWords+" email username") || Named(path, PersonWords+" actor") && Named(key, IDWords+" login")
	}
	if slices.ContainsFunc(o.inside[""], isPerson) {
		return ""
	}
	// An event whose person has an unusual name still has a time of its own, which a wrapper has only for its sending.
	isOwnTime := func(path string) bool {
		return Named(path, "time timestamp ts date datetime at created") && !Named(path, "sent generated exported")
	}
	for _, array := range o.arrays {
		if person == "" && slices.ContainsFunc(o.inside[""], isOwnTime) && !Named(array, "batch records events data results rows") {
			continue
		}
		if slices.ContainsFunc(o.inside[array], isPerson) {
			return array
		}
	}
	return ""
}

// outline is the paths in one JSON value.
type outline struct {
	decoder *json.Decoder
	arrays  []string            // those that are in no other, in order
	inside  map[string][]string // the paths of each one's elements, and under "" the rest
}

// read takes one value, at a path within an array, and reports whether the text goes on.
func (o *outline) read(array, path string, depth int) bool {
	token, err := o.decoder.Token()
	if err != nil || depth > decode.MaxDepth {
		return false
	}
	bracket, isContainer := token.(json.Delim)
	if !isContainer {
		o.inside[array] = append(o.inside[array], path)
		return true
	}
	if bracket == '[' && array == "" && path != "" {
		o.arrays = append(o.arrays, path)
		array = path
		path = ""
	}
	for o.decoder.More() {
		member := path
		if bracket == '{' {
			token, _ := o.decoder.Token() // an error comes again with the value
			key, _ := token.(string)
			member = strings.TrimPrefix(path+"."+key, ".")
		}
		if !o.read(array, member, depth+1) {
			return false
		}
	}
	_, err = o.decoder.Token()
	return err == nil
}
