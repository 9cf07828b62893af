package config

import (
	"fmt"
	"strings"
)

// Error is a mistake in the configuration, or in a metric sent to the API.
type Error struct {
	File    string
	Line    int
	Path    string // such as metrics[0].measures[1].max
	Problem string // with the fix
}

func (e *Error) Error() string {
	var b strings.Builder
	if e.File != "" {
		fmt.Fprintf(&b, "%s:%d: ", e.File, max(e.Line, 1))
	}
	if e.Path != "" {
		b.WriteString(e.Path + ": ")
	}
	return b.String() + e.Problem
}

// Errorf returns an [Error] that has yet to be placed in a file.
func Errorf(path, format string, args ...any) *Error {
	return &Error{Path: path, Problem: fmt.Sprintf(format, args...)}
}

// Under returns e with its path put under a parent.
func (e *Error) Under(format string, args ...any) *Error {
	return &Error{Path: join(fmt.Sprintf(format, args...), e.Path), Problem: e.Problem}
}

func join(parent, child string) string {
	if parent == "" || child == "" {
		return parent + child
	}
	return parent + "." + child
}

// Suggest returns the advice for a name that is not among the known ones.
func Suggest(name string, known []string) string {
	best := ""
	least := 3 // a name that is this many edits away is no slip of the hand
	for _, k := range known {
		if d := distance(strings.ToLower(name), strings.ToLower(k)); d < least && d < len(k) {
			best = k
			least = d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(known) == 0:
		return "there are none"
	}
	return "use one of " + strings.Join(known, ", ")
}

// distance is the number of one-byte edits between a and b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0] // the row before's entry, one column to the left
		row[0] = i + 1
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
