// Package sink holds released rows and their serving noise. All that it handles
// is already differentially private; it can reach no event, allowance or
// accumulator. Its subpackages write releases to Redis, Kafka and files.
//
// A [Release] is never changed by reading it. [Release.Rows] gives its numbers
// as they are, and [Release.Renoised] adds fresh noise to those same numbers, so
// no number of reads tells more than the release itself.
package sink

import "time"

// Status says whether a row has values, and if not, why.
type Status string

// The statuses.
const (
	Released   Status = "released"   // it has values
	Suppressed Status = "suppressed" // too few people, or none: the two look the same
	Exhausted  Status = "exhausted"  // the budget could not pay for the window
	Lost       Status = "lost"       // the window's state was lost, or its metric suspended
	Waiting    Status = "waiting"    // the window's files have not come; its release follows when they do
)

// Release is the noised, filtered cells of one window. It is made once and
// stored, and every answer about the window comes from it.
type Release struct {
	Metric  string    `json:"metric"`
	Dataset string    `json:"dataset"`
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
	Status  Status    `json:"status"`            // Released if any cell has values
	Partial bool      `json:"partial,omitempty"` // the metric did not see the whole window
	// Inherited marks a release that is Partial only because it looks back to a window that was.
	Inherited bool `json:"inherited,omitempty"`
	// Unlearned marks a window that is Suppressed because no measure had a bound yet.
	Unlearned bool `json:"unlearned,omitempty"`

	Since    time.Time `json:"since,omitzero"` // of a running total, its period's start: each value covers Since to End
	GroupBy  []string  `json:"group_by,omitempty"`
	Measures []Measure `json:"measures,omitempty"`
	Renoise  float64   `json:"renoise,omitempty"` // serving noise, as a share of each Scale
	Cells    []Cell    `json:"cells,omitempty"`

	// Sliding marks a window that overlaps those before and after it, so they do not add up.
	Sliding bool `json:"sliding,omitempty"`
	// Total is the same window with no groups, if the metric asks for totals. It is
	// counted apart, with bounds and noise of its own.
	Total *Release `json:"total,omitempty"`
}

// Measure describes one number in each cell.
type Measure struct {
	Name   string      `json:"name"`
	Whole  bool        `json:"whole,omitempty"`  // a count of people or events
	Within *[2]float64 `json:"within,omitempty"` // the bounds of a mean, a variance or a quantile
	Adds   bool        `json:"adds,omitempty"`   // it can be summed over windows
	Bound  *Bound      `json:"bound,omitempty"`  // nil if nothing is known of whom it cuts short

	// Formula works the number out from the others of its row. Of its Estimate, only Absent is read.
	Formula *Formula `json:"formula,omitempty"`
	Hidden  bool     `json:"hidden,omitempty"` // only formulas read it
}

// Bound says how much one person could add to a measure, and how many would have
// added more. It comes from noised surveys, so it is as private as the values.
type Bound struct {
	Learned     float64 `json:"learned,omitempty" doc:"The most that one person could add over their cells in the scope; absent if the bounds were typed"`
	Passed      float64 `json:"passed" doc:"About what share of people passed the bound, from 0 to 1"`
	RunsLow     bool    `json:"runs_low,omitempty" doc:"So many passed it that this total is likely to be too small"`
	Provisional bool    `json:"provisional,omitempty" doc:"It was learned from only a part of a scope, as on a metric's first day or when people outgrow it, so more may have passed it"`
}

// Cell is one group of a release.
type Cell struct {
	Labels    []string   `json:"l,omitempty"` // one for each of GroupBy
	Estimates []Estimate `json:"e,omitempty"` // one for each of Measures; none if suppressed
	Missing   int        `json:"m,omitempty"` // of a sum of windows, those in which it did not show
}

// Estimate is a released number, its 95% interval and its noise.
type Estimate struct {
	Value float64 `json:"v"`
	Low   float64 `json:"l"`
	High  float64 `json:"h"`
	// The noise is the sum of Draws Laplace draws of this Scale or, with none, Gaussian with this deviation.
	Scale float64 `json:"s"`
	Draws float64 `json:"n,omitempty"`
	// Anchored marks an interval that is more than a margin about the value: that of a
	// quantile, or of a count near its threshold. Every served interval contains it.
	Anchored bool `json:"a,omitempty"`
	// Shortfall is about what a learned bound has cut off a total, in its direction.
	// The interval reaches that much further, and Value does not.
	Shortfall float64 `json:"f,omitempty"`
	// Absent marks a number that this cell lacks, though others have it.
	Absent bool `json:"x,omitempty"`
}

// Row is one cell as readers see it, in every output. Its times are in UTC.
type Row struct {
	Metric  string            `json:"metric"`
	Start   time.Time         `json:"start"`
	End     time.Time         `json:"end"`
	Since   time.Time         `json:"since,omitzero" doc:"Of a running total: the values cover this time to end, so rows do not add up"`
	Status  Status            `json:"status" enum:"released,suppressed,exhausted,lost,waiting"`
	Partial bool              `json:"partial,omitempty"`
	Missing int               `json:"suppressed_windows,omitempty" doc:"Of a roll-up or a trailing sum: the windows that it lacks, because the group did not show in them"`
	Total   bool              `json:"total,omitempty" doc:"The row is for all groups together, hidden ones included"`
	Group   map[string]string `json:"group,omitempty"`
	Values  map[string]Value  `json:"values,omitempty"`
	Bounds  map[string]Bound  `json:"bounds,omitempty" doc:"For each value whose bound was learned or watched"`

	// Only a reader's view of the releases has these.
	Rest       bool        `json:"rest,omitempty" doc:"The row is the total less the groups that this answer gives values for"`
	Summed     int         `json:"summed_groups,omitempty" doc:"With sum_over: how many groups showed, and are in the sum. Hidden ones are not"`
	Comparison *Comparison `json:"comparison,omitempty" doc:"With compare, for a row that has values"`
}

// Value is a number with its 95% interval, which need not be even about it.
type Value struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Rows returns the release as it was made, with no serving noise. A window in
// which no group is listed has one row, with no group. A total's row comes last.
func (r Release) Rows() []Row {
	return r.rows(func(_ Measure, e Estimate) Value { return Value{e.Value, e.Low, e.High} })
}

func (r Release) bounds() (bounds map[string]Bound) {
	for _, m := range r.Measures {
		if m.Bound == nil || m.Hidden {
			continue
		}
		if bounds == nil {
			bounds = map[string]Bound{}
		}
		bounds[m.Name] = *m.Bound
	}
	return bounds
}

// rows makes a row of each cell, with what value makes of each of its estimates.
func (r Release) rows(value func(Measure, Estimate) Value) []Row {
	rows := r.groupRows(value)
	if r.Total != nil {
		total := r.Total.groupRows(value)[0]
		total.Total = true
		rows = append(rows, total)
	}
	return rows
}

func (r Release) groupRows(value func(Measure, Estimate) Value) []Row {
	blank := Row{Metric: r.Metric, Start: r.Start.UTC(), End: r.End.UTC(), Since: r.Since.UTC(), Status: r.Status, Partial: r.Partial}
	if len(r.Cells) == 0 {
		return []Row{blank}
	}
	bounds := r.bounds() // which all the rows share
	rows := make([]Row, len(r.Cells))
	for i, cell := range r.Cells {
		row := blank
		row.Missing = cell.Missing
		row.Partial = r.Partial || cell.Missing > 0
		if len(cell.Labels) > 0 {
			row.Group = make(map[string]string, len(cell.Labels))
		}
		for j, label := range cell.Labels {
			row.Group[r.GroupBy[j]] = label
		}
		row.Status = Suppressed
		if len(cell.Estimates) > 0 {
			row.Status = Released
			row.Bounds = bounds
			row.Values = r.values(cell, value)
		}
		rows[i] = row
	}
	return rows
}

// values returns a cell's numbers by name. Formulas read the others as they are
// served, so that a row's ratio is that of its own two numbers.
func (r Release) values(cell Cell, value func(Measure, Estimate) Value) map[string]Value {
	values := make(map[string]Value, len(cell.Estimates))
	for i, e := range cell.Estimates {
		if m := r.Measures[i]; m.Formula == nil && !e.Absent {
			values[m.Name] = value(m, e)
		}
	}
	for i, m := range r.Measures {
		if m.Formula == nil || cell.Estimates[i].Absent {
			continue
		}
		if v, defined := m.Formula.value(values); defined {
			values[m.Name] = v
		}
	}
	for _, m := range r.Measures {
		if m.Hidden {
			delete(values, m.Name)
		}
	}
	return values
}
