package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/sink"
)

const (
	// An exact value must lie within this many times the reach of its 95% interval. That is 6.9
	// deviations of Gaussian noise, so 20,000 values fail by that noise less than once in a million runs.
	margins = 3.5
	// The median of a case's errors must be within this share of the exact values, so that wide intervals cannot pass.
	usualError = 0.01
	// A group with fewer people may be hidden. No budget shows a group of one.
	fewPeople = 4
)

// exactRow is one of DuckDB's rows, by the names of its columns.
type exactRow map[string]any

// text returns a column as a label would print it.
func (r exactRow) text(name string) string {
	switch v := r[name].(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	default:
		return fmt.Sprint(v)
	}
}

// number reports false for NULL. DuckDB puts wide integers and decimals in quotes.
func (r exactRow) number(name string) (float64, bool) {
	x, err := strconv.ParseFloat(r.text(name), 64)
	return x, err == nil
}

// key names a row by its start, if it has one, and its groups.
func (r exactRow) key(groups []string) string {
	start := r.text("start")
	if len(start) == len(time.DateOnly) {
		start += " 00:00:00"
	}
	labels := []string{start}
	for _, name := range groups {
		labels = append(labels, r.text(name))
	}
	return strings.Join(labels, " | ")
}

// agreement is what was compared of one case.
type agreement struct {
	rows, hidden int
	errors       []float64 // of each value, as a share of the exact one
}

func (a agreement) medianError() float64 {
	if len(a.errors) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(a.errors))[len(a.errors)/2]
}

// compare checks that each released row is one of DuckDB's and agrees with it, and that
// the program has all of DuckDB's rows but those of very few people.
func compare(q question, rows []sink.Row, exact []exactRow) (a agreement, err error) {
	rows = slices.DeleteFunc(rows, func(row sink.Row) bool { return row.Status != sink.Released })
	if len(rows) == 0 || len(exact) == 0 {
		return a, fmt.Errorf("the program has %d rows, and DuckDB %d", len(rows), len(exact))
	}
	groups := slices.Sorted(maps.Keys(rows[0].Group))
	_, isDated := exact[0]["start"]
	places := map[string]int{}
	for i, row := range exact {
		places[row.key(groups)] = i
	}

	var problems []error
	last := -1
	for _, row := range rows {
		labels := exactRow{}
		for name, label := range row.Group {
			labels[name] = label
		}
		if row.Total {
			for _, name := range groups {
				labels[name] = allGroups
			}
		}
		if isDated {
			labels["start"] = row.Start.Format(time.DateTime)
		}
		key := labels.key(groups)
		place, found := places[key]
		delete(places, key)
		switch {
		case !found && isEmpty(row, groups):
			continue
		case !found:
			problems = append(problems, fmt.Errorf("DuckDB has no row %s", key))
			continue
		case place < last && strings.Contains(cmp.Or(q.reference, q.sql), "\nORDER BY"):
			problems = append(problems, fmt.Errorf("the row %s is out of order", key))
		}
		last = place
		a.rows++
		problems = append(problems, a.addRow(row, exact[place], groups)...)
	}

	for key, place := range places {
		a.hidden++
		if people, known := exact[place].number("people"); !known || people >= fewPeople {
			problems = append(problems, fmt.Errorf("the program has no row %s", key))
		}
	}
	if most := cmp.Or(q.usualError, usualError); !(a.medianError() <= most) {
		problems = append(problems, fmt.Errorf("the median error is above %v%%", 100*most))
	}
	return a, errors.Join(problems[:min(len(problems), 5)]...)
}

// isEmpty reports whether a row is of a window with nobody in it. SQL has no row for that,
// and with no groups the program has one for every window.
func isEmpty(row sink.Row, groups []string) bool {
	people, counted := row.Values["people"]
	return len(groups) == 0 && counted && math.Abs(people.Value) < 1
}

func (a *agreement) addRow(row sink.Row, exact exactRow, groups []string) (problems []error) {
	for _, name := range slices.Sorted(maps.Keys(exact)) {
		if name == "start" || slices.Contains(groups, name) {
			continue
		}
		want, isNumber := exact.number(name)
		got, has := row.Values[name]
		// With no events to learn a bound from, the program has no value where SQL has NULL or 0.
		if !isNumber || want == 0 && !has {
			continue
		}
		if !has {
			problems = append(problems, fmt.Errorf("%s lacks %s, which is %v", exact.key(groups), name, want))
			continue
		}
		slack := 1e-9 * math.Abs(want) // for the order in which DuckDB adds
		if want < got.Value-margins*(got.Value-got.Low)-slack || want > got.Value+margins*(got.High-got.Value)+slack {
			problems = append(problems, fmt.Errorf("%s has %s = %+v, and DuckDB %v", exact.key(groups), name, got, want))
		}
		if want != 0 {
			a.errors = append(a.errors, math.Abs(got.Value/want-1))
		}
	}
	return problems
}
