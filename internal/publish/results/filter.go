package results

import (
	"fmt"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// filtered is a log of the releases that a reader may see, with only the groups that they asked for.
type filtered struct {
	Log
	visible func(dataset string) bool
	groups  []string // each is FIELD:LABEL
	sumOver []string
	notes   *notes

	// Versions of a metric can group in different ways. The windows of one that
	// lacks a field are left out, and the query is at fault only if none has it.
	anyFits bool
	misfit  *BadQuery
}

func (f *filtered) Each(metric string, from, to int64, use func(sink.Release) bool) error {
	var fields []string // those that wanted was made for
	var wanted []map[string]bool
	return f.Log.Each(metric, from, to, func(r sink.Release) bool {
		if !f.visible(r.Dataset) {
			return true
		}
		if len(r.Measures) == 0 && len(r.Cells) == 0 { // it has only a status
			return use(r)
		}
		if wanted == nil || !slices.Equal(fields, r.GroupBy) {
			var misfit *BadQuery
			fields = r.GroupBy
			wanted, misfit = f.wantedOf(fields)
			if misfit != nil {
				f.misfit = misfit
				f.notes.add("Some windows are left out, because they are of a version that is not grouped by the fields in " + misfit.Parameter + ".")
				return true
			}
		}
		f.anyFits = true
		if len(f.groups) > 0 {
			r = withOnly(r, wanted)
		}
		return use(r)
	})
}

// wantedOf returns the labels that each of some fields may have, or nil for any.
func (f *filtered) wantedOf(fields []string) ([]map[string]bool, *BadQuery) {
	known := "this metric has no groups"
	if len(fields) > 0 {
		known = "this metric is grouped by " + strings.Join(fields, ", ")
	}
	for _, field := range f.sumOver {
		if !slices.Contains(fields, field) {
			return nil, &BadQuery{"sum_over", fmt.Sprintf("there is no field %.64q; %s", field, known)}
		}
	}
	wanted := make([]map[string]bool, len(fields))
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

// withOnly returns a release with only the wanted groups. It is suppressed if none of them shows.
func withOnly(r sink.Release, wanted []map[string]bool) sink.Release {
	var kept []sink.Cell // the stored release shares its slices with other readers
	for _, cell := range r.Cells {
		isWanted := true
		for i, label := range cell.Labels {
			isWanted = isWanted && (wanted[i] == nil || wanted[i][label])
		}
		if isWanted {
			kept = append(kept, cell)
		}
	}
	r.Cells = kept
	if r.Status == sink.Released && !slices.ContainsFunc(kept, shows) {
		r.Status = sink.Suppressed
	}
	return r
}

func shows(cell sink.Cell) bool { return len(cell.Estimates) > 0 }
