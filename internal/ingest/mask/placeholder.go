package mask

import (
	"bytes"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// PersonID returns the canonical id of the person whom a value names, or nil if
// it names nobody. It knows only the usual placeholders; where there is a
// dataset, use [Policy.PersonID].
//
// A placeholder is what a program writes when it has no id. Taken for an id, it
// would make one very busy person of everybody who was not signed in.
func PersonID(v decode.Value) []byte {
	id := CanonicalID(v)
	if id == nil || isPlaceholder(id) {
		return nil
	}
	// This looks at the value as it was written, since a run of zeros is canonically the id 0.
	if (id[0] == '0' || id[0] == '{') && isZeroUUID(v.Text) {
		return nil
	}
	return id
}

// PersonID is [PersonID], and also knows the dataset's own placeholders.
func (p *Policy) PersonID(v decode.Value) []byte {
	// Most ids end here. None of the usual placeholders has a digit, apart from zeros, which are not plain.
	if (v.Kind == decode.Text || v.Kind == decode.Number) && len(p.placeholders) == 0 {
		if all := traitsOf(v.Text); all&hasDigit != 0 && all.arePlain(v.Text) {
			return v.Text
		}
	}
	id := PersonID(v)
	if len(p.placeholders) > 0 && p.placeholders[string(bytes.ToLower(id))] {
		return nil
	}
	return id
}

// PersonToken returns what stands for an event's person in a masked record, or
// nil if it has none.
func (p *Policy) PersonToken(v decode.Value) []byte { return p.personToken(v, NoTime).Text }

func (p *Policy) personToken(v decode.Value, at int64) decode.Value {
	if p.PersonID(v) == nil {
		return decode.Value{}
	}
	return p.token(v, at)
}

// placeholderSet returns ids as they are compared: canonical, and in lower case.
func placeholderSet(ids []string) map[string]bool {
	set := map[string]bool{}
	for _, id := range ids {
		canonical := CanonicalID(text([]byte(id)))
		if canonical == nil { // such as null, which must be known as NuLL too
			canonical = []byte(id)
		}
		set[string(bytes.ToLower(canonical))] = true
	}
	return set
}

// usualPlaceholders leaves out numbers such as 0 and -1, which can be real ids.
var usualPlaceholders = placeholderSet([]string{
	"undefined", "null", "nil", "none", "nan", "na", "n/a", "unknown", "missing", "empty", "blank", "unset",
	"not set", "not_set", "not-set", "notset", "not provided", "not available", "no value",
	"anonymous", "anon", "guest", "unauthenticated", "not_authenticated", "unidentified",
	".", "...", "_", "*", "–", "—", "true", "false", "object object", "redacted", "ffffffff-ffff-ffff-ffff-ffffffffffff",
})

// longestPlaceholder is the length of a UUID in braces.
const longestPlaceholder = 38

// wrapping is what programs put around a placeholder, as in (not set), <nil> and
// #N/A. It is also all that there is of some, such as - and {}.
const wrapping = `()[]{}<>"'#-? `

// isPlaceholder takes a canonical id. It runs for every event, so it allocates nothing.
func isPlaceholder(id []byte) bool {
	if len(id) > longestPlaceholder {
		return false
	}
	for _, b := range id {
		if '0' <= b && b <= '9' { // as most ids have, and no word in the list
			return false
		}
	}
	var buffer [longestPlaceholder]byte
	word := append(buffer[:0], bytes.Trim(id, wrapping)...)
	for i, b := range word {
		if 'A' <= b && b <= 'Z' {
			word[i] = b - 'A' + 'a'
		}
	}
	return len(word) == 0 || usualPlaceholders[string(word)]
}

// isZeroUUID reports whether text is 32 zeros, with or without dashes and braces.
func isZeroUUID(text []byte) bool {
	const digits = 32
	return len(text) >= digits && bytes.Count(text, []byte("0")) == digits && len(bytes.Trim(text, "0-{} \t")) == 0
}
