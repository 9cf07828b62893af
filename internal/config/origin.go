package config

import (
	"regexp"
	"slices"
	"strings"
)

// origin is the file that settings came from, and the line of each.
type origin struct {
	file      string
	lines     map[string]int // by a setting's path
	addresses []string       // all in the file's text that looks like an IP address
}

// File returns the file that the settings came from.
func (c origin) File() string { return c.file }

var addressLike = regexp.MustCompile(`\d+(\.\d+){3}|[[:xdigit:]]*(:[[:xdigit:]]*){2,}`)

func addressesIn(source []byte) []string { return addressLike.FindAllString(string(source), 1000) }

// Mentions reports whether an IP address is written in the file.
func (c origin) Mentions(address string) bool { return slices.Contains(c.addresses, address) }

// Locate returns e with its file and line. A setting that is absent takes the
// line of its parent.
func (c origin) Locate(e *Error) *Error {
	path := e.Path
	for c.lines[path] == 0 && path != "" {
		path = path[:max(strings.LastIndexAny(path, ".["), 0)]
	}
	return &Error{File: c.file, Line: c.lines[path], Path: e.Path, Problem: e.Problem}
}
