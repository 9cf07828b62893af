// Package privacyreport writes the page that a privacy officer signs.
//
// The page follows from settings, the ledger, tokens' grants and the audit log. It
// is meant to be passed on, so it holds no count of events or of people, no secret,
// no address of a server and no formula, which could quote a person's id. Whatever
// someone has typed reaches it through [name] or [prose], and so stays text.
package privacyreport

import (
	_ "embed"
	"io"
	"slices"
	"text/template"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/service/query"
)

// ContentType is the media type of the page.
const ContentType = "text/markdown; charset=utf-8"

//go:embed report.md.tmpl
var layout string

var page = template.Must(template.New("report").Funcs(template.FuncMap{
	"name": name, "names": names, "prose": prose, "lasting": lasting, "moment": moment, "date": date,
}).Parse(layout))

// facts is what the page says.
type facts struct {
	Made     time.Time
	Config   *config.Config
	Concerns []string // in Markdown
	Datasets []dataset
	Grants   []auth.Grant
	history

	KeepAnswers time.Duration
}

// HasExports reports whether any dataset has an export.
func (f facts) HasExports() bool {
	return slices.ContainsFunc(f.Datasets, func(d dataset) bool { return len(d.Exports) > 0 })
}

// dataset is one dataset's part of the page.
type dataset struct {
	*config.Dataset
	Clustered bool
	Fields    []field
	Exports   []export
	Guarantee guarantee
	Metrics   []metricRow
	Others    []spender
}

// SmallestGroup returns k, or 0 if that hides nobody.
func (d dataset) SmallestGroup() int {
	if *d.K < 2 {
		return 0
	}
	return *d.K
}

// Remembers reports whether any metric holds a person's token past the end of a period.
func (d dataset) Remembers() bool {
	return slices.ContainsFunc(d.Metrics, func(m metricRow) bool { return m.Remembers != "" })
}

// Write writes the page for all of an engine's datasets. The grants are those of the live tokens.
func Write(w io.Writer, e *engine.Engine, grants []auth.Grant) error {
	c := e.Config()
	past, err := historyOf(e.Audit)
	if err != nil {
		return err
	}
	f := facts{Made: e.Now(), Config: c, Grants: grants, history: past, KeepAnswers: query.KeepAnswersFor}
	for _, name := range c.DatasetNames() {
		f.Datasets = append(f.Datasets, datasetOf(e, e.Dataset(name)))
	}
	f.Concerns = f.concerns()
	return page.Execute(w, f)
}

func datasetOf(e *engine.Engine, d *engine.Dataset) dataset {
	settings := d.Budget.Settings()
	ledger := d.Budget.Report()
	metrics := metricsOf(e, d)
	return dataset{
		Dataset:   settings,
		Clustered: e.Config().Clustered(settings),
		Fields:    fieldsOf(d.Policy()),
		Exports:   exportsOf(d.Policy()),
		Guarantee: guaranteeOf(settings, ledger),
		Metrics:   metrics,
		Others:    otherSpenders(ledger, metrics),
	}
}

// concerns lists what an officer should weigh before signing, and might not find by reading on.
func (f facts) concerns() (concerns []string) {
	if !f.LogIsSound {
		concerns = append(concerns, "**The audit log has been altered, or has a gap,** so the list of erasures may be wrong. A restored backup leaves such a gap, and undoes the erasures made since that backup.")
	}
	for _, d := range f.Datasets {
		about := func(words string) { concerns = append(concerns, "In "+name(d.Name)+", "+words) }
		if stretch := d.Guarantee.firstWeak(); stretch != "" {
			about("**the budget gives next to no protection over " + stretch + "** to a fact that stays true of someone who is there throughout.")
		}
		if d.Guarantee.Overspent != nil {
			about("a period was charged more than the budget now allows.")
		}
		if d.SmallestGroup() == 0 {
			about("a result may be about a group of one person. It still has its noise.")
		}
		if len(d.Exports) > 0 {
			about("single records leave through exports, which the guarantee does not cover.")
		}
		if slices.ContainsFunc(f.Grants, func(g auth.Grant) bool { return g.Public && g.Sees(d.Name) }) {
			about("anyone can send events with a public key, so the people who bring a group to its smallest size may be invented. The guarantee still holds.")
		}
		if d.Clustered {
			about("an erased person's codes stay in a cluster's topics, encrypted, until the keys of their time are destroyed.")
		}
		var unexplained []string
		for _, m := range d.Metrics {
			if m.Purpose == "" && !slices.Contains(unexplained, m.Name) {
				unexplained = append(unexplained, m.Name)
			}
		}
		if len(unexplained) > 0 {
			about("no purpose is stated for " + names(unexplained) + ".")
		}
	}
	var unmaskers []string
	for _, g := range f.Grants {
		if g.Clearance != "" && g.Role != auth.Ingest && g.Suspended == "" {
			unmaskers = append(unmaskers, g.Name)
		}
	}
	if len(unmaskers) > 0 {
		concerns = append(concerns, "Clearance to turn encrypted fields back into real values is held by "+names(slices.Compact(unmaskers))+".")
	}
	if f.Config.SignIn != nil {
		for _, g := range f.Config.SignIn.Groups {
			if g.Clearance != "" {
				concerns = append(concerns, "Everyone in the group "+name(g.Name)+" has clearance to turn encrypted fields back into real values.")
			}
		}
	}
	return concerns
}
