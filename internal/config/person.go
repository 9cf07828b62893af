package config

import (
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// Person is the fields that can say whose event it is. An event belongs to the
// first of them in which it has an id.
type Person []string

const mostPersonFields = 8

// Has reports whether a name is a spelling of one of the fields.
func (p Person) Has(name string) bool {
	return slices.ContainsFunc(p, func(field string) bool { return decode.SameColumn(field, name) })
}

// String writes the setting as the configuration does. A dataset's ledger is tied to this text.
func (p Person) String() string {
	if len(p) == 1 {
		return p[0]
	}
	return "[" + strings.Join(p, ", ") + "]"
}

func (p Person) check() *Error {
	if len(p) == 0 || slices.ContainsFunc(p, func(field string) bool { return strings.TrimSpace(field) == "" }) {
		return Errorf("person", "name the field that says whose event it is, such as person: user_id")
	}
	if len(p) > mostPersonFields {
		return Errorf("person", "lists %d fields; keep at most %d", len(p), mostPersonFields)
	}
	for i, field := range p {
		if slices.Contains(p[:i], field) {
			return Errorf("person", "lists %q twice; remove one", field)
		}
	}
	return nil
}
