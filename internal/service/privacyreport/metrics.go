package privacyreport

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// metricRow is one definition that can make releases.
type metricRow struct {
	Name, Purpose, Owner string // as they were typed
	Shows, State, Cost   string // in Markdown
	Remembers            string // for how long it holds a person's token, if that can pass the end of a period

	holders []string // its names in the ledger
}

// ownerOfTheFile is what the catalog calls the owner of the file's metrics.
const ownerOfTheFile = "configuration"

var stateWords = map[string]string{
	report.Running:   "Live.",
	report.Pending:   "Waiting to replace the version before it.",
	report.Stopped:   "Stopped, for lack of budget.",
	report.Suspended: "Suspended.",
}

// metricsOf lists a dataset's registered versions that have not ended, and then the
// definitions in the file that are not among them, which only a run releases.
func metricsOf(e *engine.Engine, d *engine.Dataset) (all []metricRow) {
	var registered []config.Metric
	for _, v := range d.Running() {
		row := rowOf(d.Policy(), v.Compiled, *v.Plan, e.Now())
		row.Owner = v.Owner
		row.State = stateWords[v.State]
		row.holders = append(row.holders, v.Holder)
		all = append(all, row)
		registered = append(registered, v.Compiled.Definition)
	}
	for _, def := range e.Config().Metrics {
		m, mistake := metric.CompileIn(e.Config(), def)
		if mistake != nil { // a running service has taken a policy that ended it
			continue
		}
		if m.Dataset.Name != d.Name { // which SQL tells only once it is translated
			continue
		}
		if slices.ContainsFunc(registered, func(other config.Metric) bool { return isSame(m.Definition, other) }) {
			continue
		}
		row := rowOf(d.Policy(), m, m.Under(d.Budget.Settings().Budget).Explain(m.PeriodCost(e.Now())), e.Now())
		row.Owner = ownerOfTheFile
		row.State = "Not live. It is released when an operator runs it over files, and goes live when the service next starts."
		all = append(all, row)
	}
	return all
}

// isSame compares two definitions as they are stored, where an empty list is no list.
func isSame(a, b config.Metric) bool {
	first, _ := json.Marshal(a) // both have compiled
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}

func rowOf(p *mask.Policy, m *metric.Metric, plan report.Plan, now time.Time) metricRow {
	// A description is free text, and could name someone by an address or a number.
	scrub := p.Masker("", config.Mask{Kind: config.MaskScrub})
	purpose := scrub(decode.Value{Kind: decode.Text, Text: []byte(m.Definition.Description)}, mask.NoTime)
	return metricRow{
		Name:      m.Name(),
		Purpose:   strings.TrimSpace(string(purpose.Text)),
		Shows:     showsWords(m),
		Cost:      costWords(p.Dataset, plan),
		Remembers: remembersWords(m, now),
		holders:   []string{account.RunHolder(m.Name())},
	}
}

func showsWords(m *metric.Metric) string {
	def := m.Definition
	var measures []string
	for _, measure := range def.Measures {
		if !measure.Hidden {
			measures = append(measures, measure.Name)
		}
	}
	step := each(m.Windows.Size.String())
	words := names(measures) + " for each " + step
	switch {
	case m.Slides > 0:
		words = fmt.Sprintf("%s for the last %s, once each %s", names(measures), each(m.WindowSize().String()), step)
	case def.Cumulative:
		words = names(measures) + " so far in the period, once each " + step
	}
	if len(def.GroupBy) > 0 {
		words += ", by " + names(def.GroupBy)
	}
	if def.Totals {
		words += ", and in total"
	}
	if len(m.Fields) > 0 {
		words += ". It reads " + names(slices.Sorted(slices.Values(m.Fields)))
	}
	return words + "."
}

func costWords(d *config.Dataset, plan report.Plan) string {
	if d.Budget.Period.IsZero() {
		return fmt.Sprintf("%s of the whole budget for each result (epsilon %s)", budget.Percent(plan.Share), roundedUp(plan.Epsilon))
	}
	return fmt.Sprintf("%s of the budget (epsilon %s)", budget.Percent(plan.Share), roundedUp(plan.EpsilonPerPeriod))
}

// remembersWords says how long a metric holds a person's token, unless that ends with the period.
func remembersWords(m *metric.Metric, now time.Time) string {
	if !m.LooksBack() {
		if m.CrossesPeriods() || m.Dataset.Budget.Period.IsZero() {
			return "until its window of " + spelt(m.WindowSize().String()) + " has closed"
		}
		return ""
	}
	life := m.KeptAt(now.Unix()).Life
	length := time.Duration(life.End-life.Start) * time.Second
	if length > 47*time.Hour { // a change of the clocks adds or takes an hour
		length = length.Round(24 * time.Hour)
	}
	if m.Slides > 0 {
		return fmt.Sprintf("for up to about %s, because each of its results covers the last %s", lasting(length), each(m.WindowSize().String()))
	}
	return fmt.Sprintf("for up to about %s, to count who comes back", lasting(length))
}

// spender is a holder in the ledger that is no metric of the page.
type spender struct{ Name, Owner, Epsilon string }

func otherSpenders(b report.Budget, metrics []metricRow) (others []spender) {
	for _, h := range b.Holders {
		if !slices.ContainsFunc(metrics, func(m metricRow) bool { return slices.Contains(m.holders, h.Holder) }) {
			others = append(others, spender{h.Holder, h.Owner, roundedUp(h.EpsilonSpent)})
		}
	}
	return others
}
