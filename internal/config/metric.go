package config

// Metric is what an analyst registers, in the file or through the API.
type Metric struct {
	Name         string            `json:"name" example:"sales"`
	Dataset      string            `json:"dataset,omitempty" example:"shop"`
	Description  string            `json:"description,omitempty"`
	SQL          string            `json:"sql,omitempty" doc:"One SELECT, in PostgreSQL's dialect, in place of dataset, window, where, derive, group_by, measures, having, order_by, limit and offset"`
	Window       string            `json:"window,omitempty" example:"1h" doc:"1s and up; 1d, 1w and 1mo follow the calendar in the dataset's zone"`
	Every        string            `json:"every,omitempty" doc:"Makes the window slide: one ends this often, as in window: 30d with every: 1d"`
	Grace        string            `json:"grace,omitempty" doc:"How long a window waits for late events, such as 10m. By default it is the dataset's, or else grows with the window"`
	Where        string            `json:"where,omitempty" doc:"Only events for which this holds are used"`
	Derive       map[string]string `json:"derive,omitempty" doc:"Named formulas, usable as fields"`
	GroupBy      []string          `json:"group_by,omitempty"`
	Groups       [][]Label         `json:"groups,omitempty" doc:"The only groups to report, if they are known in advance"`
	Totals       bool              `json:"totals,omitempty" doc:"Adds a row for all groups together to each window, for a quarter of the share"`
	Share        *float64          `json:"share,omitempty" example:"0.1" doc:"Its part of a period's budget; with no period, of the lifetime's for each window. A tenth by default"`
	Epsilon      float64           `json:"epsilon,omitempty" empty:"no" doc:"In place of share: for each scope, at most 100. Under zCDP it means that fraction of the budget's epsilon"`
	Delta        *float64          `json:"delta,omitempty" doc:"By default, the same share of the dataset's delta as of the rest of its budget"`
	Per          string            `json:"per,omitempty" doc:"The scope: period or window"`
	MaxCells     *int              `json:"max_cells,omitempty" doc:"The most cells that one person touches in a scope. Left out, each measure's bound over all their cells is learned"`
	Noise        string            `json:"noise,omitempty" doc:"laplace, gaussian, or auto for whichever gives narrower intervals. The default is laplace, or auto under zCDP"`
	Cumulative   bool              `json:"cumulative,omitempty" doc:"Each row is the total for the period so far; max_cells then counts groups"`
	Renoise      *float64          `json:"renoise,omitempty" doc:"Serving noise, as a share of the release's; 0.25 by default"`
	BackfillFrom Label             `json:"backfill_from,omitempty" doc:"A date or a time, from which a new metric's history is filled from the archive"`
	Measures     []Measure         `json:"measures,omitempty"`

	Having  string   `json:"having,omitempty" doc:"Only rows for whose released values and labels this holds are kept"`
	OrderBy []string `json:"order_by,omitempty" doc:"Names of values or groups, or start, each of which may end in desc. A standing metric's order only decides what its limit keeps"`
	Limit   *int     `json:"limit,omitempty" doc:"The most rows that are kept: of a query's whole answer, or of each of a standing metric's windows"`
	Offset  int      `json:"offset,omitempty" doc:"The rows that are passed over before limit counts"`
}

// Measure is one number in a metric.
type Measure struct {
	Name      string    `json:"name" example:"buyers"`
	Kind      string    `json:"kind" example:"people" doc:"people, count, sum, mean, variance, quantile, histogram, funnel, retention, ratio, formula, or capped for the people who reached a bound"`
	Where     string    `json:"where,omitempty" doc:"Only events for which this holds count in this measure"`
	Field     string    `json:"field,omitempty" doc:"The number that it reads, unless it is a count"`
	MaxEvents *int64    `json:"max_events,omitempty" doc:"The events kept for each person in a cell. Left out, the bound is learned"`
	MinTotal  *float64  `json:"min_total,omitempty" doc:"sum: the least that a person's total in a cell counts as. By default it is 0 beside max_total, and otherwise there is none"`
	MaxTotal  *float64  `json:"max_total,omitempty" doc:"sum: the most that a person's total in a cell counts as. Left out, the bound is learned"`
	Min       *float64  `json:"min,omitempty" doc:"mean, variance, quantile: the least that one value counts as. Left out, the bound is learned"`
	Max       *float64  `json:"max,omitempty" doc:"mean, variance, quantile: the most that one value counts as. Left out, the bound is learned"`
	Q         *float64  `json:"q,omitempty" doc:"quantile: the share of values below it, such as 0.95; the median by default"`
	Bins      []float64 `json:"bins,omitempty" doc:"histogram: the edges between its bins"`
	Weight    *float64  `json:"weight,omitempty" doc:"Its part of epsilon, beside the other measures; 1 by default"`
	Hidden    bool      `json:"hidden,omitempty" doc:"It is counted only for a ratio or a formula to read, and is in no row"`

	Steps  []Step `json:"steps,omitempty" doc:"funnel: what people do, in order"`
	Within string `json:"within,omitempty" doc:"funnel: the longest from the first step to a later one, such as 1h"`

	After []string `json:"after,omitempty" doc:"retention: how long before a person must have been in the group, such as [1d, 7d]"`
	From  string   `json:"from,omitempty" doc:"retention: only earlier events for which this holds count"`

	Of      string `json:"of,omitempty" doc:"ratio: the value that is divided"`
	To      string `json:"to,omitempty" doc:"ratio: the value that it is divided by"`
	Lag     string `json:"lag,omitempty" doc:"ratio: reads to from the release this long before, as a retention rate needs"`
	Formula string `json:"formula,omitempty" doc:"formula: arithmetic on the row's other values, such as 100 * buyers / visitors"`
}

// Step is one step of a funnel.
type Step struct {
	Name  string `json:"name" example:"buy"`
	Where string `json:"where" doc:"An event for which this holds is the step"`
}
