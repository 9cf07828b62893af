// Package table turns releases into the rows of a database's table, one for each
// value. Its subpackages write those to PostgreSQL and ClickHouse.
//
// The rows are the release itself, with no serving noise, so writing one again
// gives a reader nothing new. A table shows, for each window of each store, the
// one release that outranks the others. So releases can be written any number of
// times and in any order, and the table ends up the same.
package table

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// ErrLacks is a database's answer if it does not have a release that it was
// given before, because it is another database or has been emptied.
var ErrLacks = errors.New("the table lacks a release that it was given")

// Server is where a database is, and how to sign in, for one connection.
type Server struct {
	URL      string
	Password string      // in place of the URL's, if it is not empty
	TLS      *tls.Config // nil to go by the URL
}

// Key tells one release of a store from its others.
type Key struct {
	Metric string `json:"metric"`
	Start  int64  `json:"start"` // in Unix seconds, like End
	End    int64  `json:"end"`
	Rank
}

// Rank orders the releases of one window, as the store's own readers do.
type Rank struct {
	Paid bool `json:"paid"`
	// Made is in Unix seconds. It counts before Number, since a store that is restored
	// from a backup gives out some numbers again.
	Made   int64  `json:"made"`
	Number uint64 `json:"number"`
}

// Outranks reports whether r takes the place of other. No status takes the place of a paid release.
func (r Rank) Outranks(other Rank) bool {
	if r.Paid != other.Paid {
		return r.Paid
	}
	return cmp.Or(cmp.Compare(r.Made, other.Made), cmp.Compare(r.Number, other.Number)) > 0
}

// Cursor is how far a table has come through a store's releases.
type Cursor struct {
	Number   uint64 `json:"number"`
	Previous *Key   `json:"previous,omitempty"` // the last that it was given
}

// Release is a release, with what its store knows of it.
type Release struct {
	sink.Release
	Definition string // the fingerprint of the metric's version
	Made       int64  // see [Rank]
	Number     uint64
}

// Key returns the release's key.
func (r Release) Key() Key {
	paid := r.Status == sink.Released || r.Status == sink.Suppressed
	return Key{r.Metric, r.Start.Unix(), r.End.Unix(), Rank{paid, r.Made, r.Number}}
}

// Column is a column's name, and its type in each database.
type Column struct{ Name, Postgres, ClickHouse string }

// Columns are those of the table, in the order of a row's fields.
var Columns = []Column{
	{"dataset", "text NOT NULL", "String"},
	{"metric", "text NOT NULL", "String"},
	{"window_start", "timestamptz NOT NULL", "DateTime('UTC')"},
	{"window_end", "timestamptz NOT NULL", "DateTime('UTC')"},
	{"labels", "jsonb NOT NULL", "String"},
	{"total", "boolean NOT NULL", "UInt8"},
	{"status", "text NOT NULL", "String"},
	{"measure", "text", "Nullable(String)"},
	{"value", "double precision", "Nullable(Float64)"},
	{"low", "double precision", "Nullable(Float64)"},
	{"high", "double precision", "Nullable(Float64)"},
	{"total_value", "double precision", "Nullable(Float64)"},
	{"total_low", "double precision", "Nullable(Float64)"},
	{"total_high", "double precision", "Nullable(Float64)"},
	{"partial", "boolean NOT NULL", "UInt8"},
	{"runs_low", "boolean NOT NULL", "UInt8"},
	{"provisional", "boolean NOT NULL", "UInt8"},
	{"additive", "boolean NOT NULL", "UInt8"},
	{"sliding", "boolean NOT NULL", "UInt8"},
	{"since", "timestamptz", "Nullable(DateTime('UTC'))"},
	{"definition", "text NOT NULL", "String"},
	{"store", "text NOT NULL", "String"},
	{"released_at", "timestamptz NOT NULL", "DateTime('UTC')"},
	{"release_number", "bigint NOT NULL", "UInt64"},
	{"ordinal", "bigint NOT NULL", "UInt64"},
}

// Names returns the names of the columns, with commas between.
func Names() string {
	names := make([]string, len(Columns))
	for i, c := range Columns {
		names[i] = c.Name
	}
	return strings.Join(names, ", ")
}

// Rows returns a row for each value, and one with no measure for each cell or
// window that has none. The first row is never a total's. A field is a string,
// a [time.Time], a bool, a float64, a uint64 or nil.
func (r Release) Rows(store string) iter.Seq[[]any] {
	return func(yield func([]any) bool) {
		var ordinal uint64
		for _, row := range r.Release.Rows() {
			labels := labelsOf(row)
			var since any
			if !row.Since.IsZero() {
				since = row.Since
			}
			for _, m := range r.measuresOf(row) {
				var measure any
				// A total has columns of its own, or a plain sum(value) would count everyone twice.
				var ofGroup, ofTotal [3]any
				if v, has := row.Values[m.Name]; has {
					measure = m.Name
					ofGroup = [3]any{v.Value, v.Low, v.High}
				}
				if row.Total {
					ofGroup, ofTotal = ofTotal, ofGroup
				}
				bound := row.Bounds[m.Name]
				additive := m.Adds && !r.Sliding && since == nil
				fields := []any{
					r.Dataset, r.Metric, row.Start, row.End, labels, row.Total, string(row.Status),
					measure, ofGroup[0], ofGroup[1], ofGroup[2], ofTotal[0], ofTotal[1], ofTotal[2],
					row.Partial, bound.RunsLow, bound.Provisional, additive, r.Sliding, since,
					r.Definition, store, time.Unix(r.Made, 0).UTC(), r.Number, ordinal,
				}
				if !yield(fields) {
					return
				}
				ordinal++
			}
		}
	}
}

// measuresOf returns the measures that a row has values for, or else one with no name.
func (r Release) measuresOf(row sink.Row) (measures []sink.Measure) {
	all := r.Measures
	if row.Total {
		all = r.Total.Measures
	}
	for _, m := range all {
		if _, has := row.Values[m.Name]; has {
			measures = append(measures, m)
		}
	}
	if measures == nil {
		return []sink.Measure{{}}
	}
	return measures
}

// unescape rewrites the escapes that PostgreSQL would refuse: NUL always, and those
// beyond ASCII in a database whose encoding is SQL_ASCII. An escaped backslash is
// listed so that it is never taken for the start of one of them.
var unescape = strings.NewReplacer(`\\`, `\\`, `\u0000`, "\ufffd", `\ufffd`, "\ufffd", `\u2028`, "\u2028", `\u2029`, "\u2029")

// labelsOf returns a row's group as a JSON object. NUL and invalid UTF-8 become U+FFFD.
func labelsOf(row sink.Row) string {
	if len(row.Group) == 0 {
		return "{}"
	}
	object, _ := json.Marshal(row.Group) // a map of strings cannot fail
	return unescape.Replace(string(object))
}
