package privacyreport

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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
	for _, name := range e.Metrics.Names() {
		r, err := e.Metrics.Report(name)
		if err != nil || r.Dataset != d.Name { // the error is that it has just been deleted
			continue
		}
		for _, v := range slices.Backward(append([]report.Version{r.Version}, r.Earlier...)) {
			if v.Plan == nil {
				continue
			}
			row := rowOf(d.Policy(), v.Metric, *v.Plan)
			row.Owner = v.Owner
			row.State = stateWords[v.State]
			row.holders = append(row.holders, fmt.Sprintf("%s v%d", name, v.Number))
			all = append(all, row)
			registered = append(registered, v.Definition())
		}
	}
	for _, def := range e.Config().Metrics {
		if def.Dataset != d.Name {
			continue
		}
		m, mistake := metric.CompileIn(e.Config(), def)
		if mistake != nil { // a running service has taken a policy that ended it
			continue
		}
		if slices.ContainsFunc(registered, func(other config.Metric) bool { return isSame(m.Definition, other) }) {
			continue
		}
		row := rowOf(d.Policy(), m.Definition, m.Under(d.Budget.Settings().Budget).Explain(m.PeriodCost(e.Now())))
		row.Owner = ownerOfTheFile
		row.State = "Not live. It is released when an operator runs it over files, and goes live when the service next starts."
		all = append(all, row)
	}
	return all
}

// isSame reports whether the file's definition is a registered one, which always states its share.
func isSame(inFile, registered config.Metric) bool {
	if inFile.Epsilon == 0 {
		inFile.Share = new(metric.ShareAsked(inFile))
	}
	a, _ := json.Marshal(inFile) // both have been stored or compiled
	b, _ := json.Marshal(registered)
	return bytes.Equal(a, b)
}

func rowOf(p *mask.Policy, def config.Metric, plan report.Plan) metricRow {
	// A description is free text, and could name someone by an address or a number.
	scrub := p.Masker("", config.Mask{Kind: config.MaskScrub})
	purpose := scrub(decode.Value{Kind: decode.Text, Text: []byte(def.Description)}, mask.NoTime)
	return metricRow{
		Name:      def.Name,
		Purpose:   strings.TrimSpace(string(purpose.Text)),
		Shows:     showsWords(p.Dataset, def),
		Cost:      costWords(p.Dataset, plan),
		Remembers: remembersWords(p.Dataset, def),
		holders:   []string{account.RunHolder(def.Name)},
	}
}

func showsWords(d *config.Dataset, def config.Metric) string {
	var measures []string
	for _, m := range def.Measures {
		measures = append(measures, m.Name)
	}
	words := names(measures) + " for each " + each(def.Window)
	if len(def.GroupBy) > 0 {
		words += ", by " + names(def.GroupBy)
	}
	words += "."
	if m, mistake := metric.Compile(def, d); mistake == nil && len(m.Fields) > 0 {
		words += " It reads " + names(slices.Sorted(slices.Values(m.Fields))) + "."
	}
	return words
}

func costWords(d *config.Dataset, plan report.Plan) string {
	if d.Budget.Period.IsZero() {
		return fmt.Sprintf("%s of the whole budget for each result (epsilon %s)", budget.Percent(plan.Share), roundedUp(plan.Epsilon))
	}
	return fmt.Sprintf("%s of the budget (epsilon %s)", budget.Percent(plan.Share), roundedUp(plan.EpsilonPerPeriod))
}

// remembersWords says how long a metric holds a person's token, unless that ends with the period.
func remembersWords(d *config.Dataset, def config.Metric) string {
	m, mistake := metric.Compile(def, d)
	if mistake != nil || m.CrossesPeriods() || d.Budget.Period.IsZero() {
		return "until its window of " + spelt(def.Window) + " has closed"
	}
	return ""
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
