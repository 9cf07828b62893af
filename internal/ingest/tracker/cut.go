package tracker

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
)

// The functions here cut JSON at its commas. They follow only quotes and
// brackets, so nothing that an SDK has written inside one value can spoil another.

var errNotJSON = errors.New("the body is not a whole JSON object")

var byteOrderMark = []byte("\ufeff")

// cutObject returns the text of those members of an object that have the given names.
func cutObject(text []byte, names ...string) (map[string][]byte, error) {
	members := map[string][]byte{}
	text = bytes.TrimPrefix(text, byteOrderMark)
	err := eachPart(text, '{', '}', func(part []byte) error {
		if part[0] != '"' {
			return errNotJSON
		}
		end := closingQuote(part, 0) + 1 // eachPart has found it
		value, hasColon := bytes.CutPrefix(bytes.TrimSpace(part[end:]), []byte(":"))
		if !hasColon {
			return errNotJSON
		}
		name := unquote(part[:end])
		value = bytes.TrimSpace(value)
		if slices.Contains(names, name) && string(value) != "null" {
			members[name] = value
		}
		return nil
	})
	return members, err
}

// eachElement calls use with the text of each element of an array. No text at all is an empty array.
func eachElement(text []byte, use func(element []byte) error) error {
	if len(text) == 0 {
		return nil
	}
	if text[0] != '[' {
		return errors.New("what should be a list of events is not a JSON array")
	}
	return eachPart(text, '[', ']', use)
}

// eachPart calls use with what stands between the commas of an object or an array, unless that is blank.
func eachPart(text []byte, opener, closer byte, use func(part []byte) error) error {
	text = bytes.TrimSpace(text)
	last := len(text) - 1
	if last < 1 || text[0] != opener || text[last] != closer {
		return errNotJSON
	}
	start := 1
	depth := 0
	for i := 1; i <= last && depth >= 0; i++ {
		switch c := text[i]; {
		case depth == 0 && (c == ',' || i == last):
			if part := bytes.TrimSpace(text[start:i]); len(part) > 0 {
				if err := use(part); err != nil {
					return err
				}
			}
			if i == last {
				return nil
			}
			start = i + 1
		case c == '"':
			i = closingQuote(text, i)
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return errNotJSON
}

// closingQuote returns where the string that opens at i ends, which is past the text if it does not.
func closingQuote(text []byte, i int) int {
	for i++; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

// unquote returns a JSON string's text, or "" for any other value.
func unquote(value []byte) string {
	var text string
	_ = json.Unmarshal(value, &text) // which then leaves it empty
	return text
}
