// Package sql translates one SELECT, in PostgreSQL's dialect, into a metric's definition.
//
// It adds nothing to the privacy argument. What it returns is compiled and checked
// like a definition that was typed, and is what gets stored. So a registered metric,
// and a cluster's worker, never parse the statement again.
//
//	parse.go, node.go      text to a tree, within limits
//	select.go, groups.go   the clauses
//	aggregate.go           aggregates to measures, and arithmetic on them to formulas
//	rows.go                HAVING, ORDER BY and LIMIT
//	time.go, instant.go    buckets of time to the window, and a range of it to a query's
//	expression.go          anything else to a formula, with compare.go, call.go and value.go
//
// Whatever it does not know it refuses, with the place and what would work.
package sql

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric/formula"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Schema is what a statement may name.
type Schema struct {
	Datasets []*config.Dataset
	// Field returns a listed field's declared type, or why its class forbids its use.
	Field func(d *config.Dataset, name string) (formula.Type, error)
}

// Query is a statement that is asked once.
type Query struct {
	// Definition has no window if the statement has no bucket of time.
	Definition config.Metric
	// Range is what WHERE leaves of all time.
	Range window.Span
	// Decimals is the places to which some of the values are to be rounded, by name.
	Decimals map[string]int
}

// TranslateMetric returns a standing metric's definition, with the settings that its SQL
// stands for. Even beside a mistake, it has the dataset if the statement named one.
func TranslateMetric(def config.Metric, schema Schema) (config.Metric, *config.Error) {
	q, err := translate(def, &translator{schema: schema})
	if err == nil && q.Definition.Window == "" {
		err = config.Errorf("sql", "a standing metric needs windows; group by date_trunc('day', %s) or the like, or set window beside sql",
			schema.dataset(q.Definition.Dataset).Time.Field[0])
	}
	return q.Definition, err
}

// TranslateQuery is [TranslateMetric] for a query, which may have a range of time.
func TranslateQuery(def config.Metric, schema Schema, now time.Time) (Query, *config.Error) {
	return translate(def, &translator{schema: schema, isQuery: true, now: now.Unix()})
}

func translate(def config.Metric, t *translator) (Query, *config.Error) {
	statement, err := parse(def.SQL)
	if err == nil {
		err = t.statement(statement)
	}
	if t.steps > maxSteps { // even if a clause passed over that error
		err = errTooManySteps
	}
	if err != nil {
		def.Dataset = t.out.Dataset
		return Query{Definition: def}, locate(err, def.SQL)
	}
	def, conflict := merge(def, t.out)
	return Query{Definition: def, Range: t.span, Decimals: t.decimals}, conflict
}

// merge gives a definition what its statement stands for. It may have those very
// settings already, so that one which was read from the API can be registered again.
func merge(def, from config.Metric) (config.Metric, *config.Error) {
	if from.Window == "" {
		from.Window = def.Window
	}
	var err *config.Error
	take(&err, "dataset", &def.Dataset, from.Dataset)
	take(&err, "window", &def.Window, from.Window)
	take(&err, "where", &def.Where, from.Where)
	take(&err, "derive", &def.Derive, from.Derive)
	take(&err, "group_by", &def.GroupBy, from.GroupBy)
	take(&err, "measures", &def.Measures, from.Measures)
	take(&err, "having", &def.Having, from.Having)
	take(&err, "order_by", &def.OrderBy, from.OrderBy)
	take(&err, "limit", &def.Limit, from.Limit)
	take(&err, "offset", &def.Offset, from.Offset)
	return def, err
}

func take[T any](err **config.Error, setting string, given *T, translated T) {
	if *err == nil && !reflect.ValueOf(*given).IsZero() && !reflect.DeepEqual(*given, translated) {
		*err = config.Errorf(setting, "the SQL statement decides this, and says otherwise; leave it out")
	}
	*given = translated
}

// mistake is something wrong at one place in a statement.
type mistake struct {
	at      int // in bytes; negative if it is no one place
	problem string
}

func (m *mistake) Error() string { return m.problem }

func mistakeAt(at int, format string, args ...any) error {
	return &mistake{at, fmt.Sprintf(format, args...)}
}

// locate says where a mistake is, and quotes what stands there.
func locate(err error, source string) *config.Error {
	const quoted = 24 // characters

	m, ok := errors.AsType[*mistake](err)
	if !ok || m.at < 0 || m.at > len(source) {
		return config.Errorf("sql", "%v", err)
	}
	before := source[:m.at]
	line := 1 + strings.Count(before, "\n")
	column := 1 + utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:])
	rest, _, _ := strings.Cut(source[m.at:], "\n")
	place := "at the end"
	if rest != "" {
		place = fmt.Sprintf("at %.*q", quoted, rest)
	}
	return config.Errorf("sql", "line %d, column %d, %s: %s", line, column, place, m.problem)
}
