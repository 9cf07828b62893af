package decode

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// FindColumns returns the place among names of each of o.Paths, or -1, and the
// required paths that are absent. An exact match outranks another spelling. The
// error is for a path that two columns match, and the other results still hold.
func FindColumns(names []string, o Options) (columns []int, missing []string, err error) {
	for i, path := range o.Paths {
		matches := func(name string) bool { return name == path }
		if !slices.ContainsFunc(names, matches) {
			matches = func(name string) bool { return SameColumn(name, path) }
		}
		column := slices.IndexFunc(names, matches)
		if column < 0 && i < o.Required && !o.Partitions.Has(path, CSV) {
			missing = append(missing, path)
		}
		if column >= 0 && slices.ContainsFunc(names[column+1:], matches) {
			err = fmt.Errorf("the header has two columns named %q; rename one", path)
		}
		columns = append(columns, column)
	}
	return columns, missing, err
}

// SameColumn reports whether two names differ only in case and stray spaces.
func SameColumn(a, b string) bool { return ColumnKey(a) == ColumnKey(b) }

// ColumnKey returns what all the spellings of a column's name share.
func ColumnKey(name string) string {
	name = strings.Join(strings.Fields(name), " ")
	name = norm.NFC.String(name)
	// By way of capitals, since two small letters can share one, as σ and ς do.
	return strings.ToLower(strings.ToUpper(name))
}

// QuoteColumns writes names for a message, as in "user" or "time".
func QuoteColumns(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = fmt.Sprintf("%q", name)
	}
	return strings.Join(quoted, " or ")
}
