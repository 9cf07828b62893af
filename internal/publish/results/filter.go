package results

import (
	"fmt"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
)

// filtered is a log of the releases that a reader may see, with only the groups that they asked for.
type filtered struct {
	Log
	visible func(dataset string) bool
	groups  []string // each is FIELD:LABEL
	sumOver []string
	notes   *notes

	wanted paged.Wanted // what groups asks of the last release
	fields []string     // which was grouped by these

	// Versions of a metric can group in different ways. The windows of one that
	// lacks a field are left out, and the query is at fault only if none has it.
	anyFits bool
	misfit  *BadQuery
}

func (f *filtered) Browse(metric string, from, to int64, use paged.Visit) error {
	return f.Log.Browse(metric, from, to, func(r paged.Release) (more bool, err error) {
		if !f.visible(r.Head.Dataset) {
			return true, nil
		}
		if hasOnlyStatus(r) {
			return use(r)
		}
		if f.wanted == nil || !slices.Equal(f.fields, r.Head.GroupBy) {
			var misfit *BadQuery
			f.fields = r.Head.GroupBy
			f.wanted, misfit = f.wantedOf(f.fields)
			if misfit != nil {
				f.misfit = misfit
				f.notes.add("Some windows are left out, because they are of a version that is not grouped by the fields in " + misfit.Parameter + ".")
				return true, nil //nolint:nilerr // a misfit is an error only if no release fits
			}
		}
		f.anyFits = true
		if len(f.groups) > 0 {
			if r, err = r.Only(f.wanted); err != nil {
				return false, err
			}
		}
		return use(r)
	})
}

func hasOnlyStatus(r paged.Release) bool { return len(r.Head.Measures) == 0 && r.Len() == 0 }

// wantedOf returns the labels that each of some fields may have, or nil for any.
func (f *filtered) wantedOf(fields []string) (paged.Wanted, *BadQuery) {
	known := "this metric has no groups"
	if len(fields) > 0 {
		known = "this metric is grouped by " + strings.Join(fields, ", ")
	}
	for _, field := range f.sumOver {
		if !slices.Contains(fields, field) {
			return nil, &BadQuery{"sum_over", fmt.Sprintf("there is no field %.64q; %s", field, known)}
		}
	}
	wanted := make(paged.Wanted, len(fields))
	for _, text := range f.groups {
		// A field's name can hold a colon too, so the longest that fits is meant.
		at := -1
		for i, field := range fields {
			if strings.HasPrefix(text, field+":") && (at < 0 || len(field) > len(fields[at])) {
				at = i
			}
		}
		if at < 0 {
			return nil, &BadQuery{"group", "write a field, a colon and a label, as in country:FR; " + known}
		}
		if wanted[at] == nil {
			wanted[at] = map[string]bool{}
		}
		wanted[at][text[len(fields[at])+1:]] = true
	}
	return wanted, nil
}
