package testkit

import (
	"errors"
	"fmt"
	"testing"
)

// recorder keeps a check's complaint, and fails no test.
type recorder struct {
	testing.TB
	complaint string
}

func (r *recorder) Errorf(format string, args ...any) { r.complaint += fmt.Sprintf(format, args...) }

func TestChecksFailWhenTheyShould(t *testing.T) {
	var noError error
	for name, check := range map[string]func(testing.TB){
		"a number and its text":    func(t testing.TB) { Equal[any](t, "", 5, "5") },
		"an error and its text":    func(t testing.TB) { Equal[any](t, "", errors.New("no"), "no") },
		"one word and two":         func(t testing.TB) { Equal(t, "", []string{"a b"}, []string{"a", "b"}) },
		"a slice of an empty text": func(t testing.TB) { Empty(t, "", []string{""}) },
		"nothing to look for":      func(t testing.TB) { Contains(t, "text") },
		"an empty part":            func(t testing.TB) { Contains(t, "text", "") },
		"a nil error":              func(t testing.TB) { Contains(t, noError, "nil") },
	} {
		r := &recorder{TB: t}
		check(r)
		if r.complaint == "" {
			t.Errorf("%s passes", name)
		}
	}
}

func TestEqualShowsTypesWhereValuesPrintAlike(t *testing.T) {
	r := &recorder{TB: t}
	Equal(r, "counts", []any{int64(2)}, []any{2})
	Equal(t, "the complaint", r.complaint, "counts:\n got [2 (int64)]\nwant [2 (int)]")
}
