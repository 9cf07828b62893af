package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/cli/tune"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
)

// planned is what plan says of one metric.
type planned struct {
	report.Plan
	report.Promise
	Sample []string `json:"sample,omitempty"`
}

func planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan -c FILE [FILES...]",
		Short: "Say what each metric costs and how noisy it is; charges nothing",
		Long: "Plan gives each metric's cost, threshold and noise, from its parameters alone.\n" +
			"With sample files it adds what would show, how far off it would be, and what typed bounds would drop.",
	}
	p := projectFlag(cmd)
	chosen := selectionFlags(cmd)
	format := formatFlag(cmd, "text", "jsonl")
	cmd.RunE = onFiles(func(cmd *cobra.Command, files []string) error {
		if err := p.load(); err != nil {
			return err
		}
		metrics, err := chosen.choose(p, len(files) > 0)
		if err != nil {
			return err
		}
		ledgers := p.ledgers(cmd)
		plans := make([]planned, len(metrics))
		costs := map[string]budget.Cost{} // what one period, or else one window, of all the metrics needs
		for i, m := range metrics {
			cost := m.PeriodCost(time.Now())
			costs[m.Dataset.Name] = costs[m.Dataset.Name].Plus(cmp.Or(cost, m.Price.Inside))
			plans[i].Plan = m.Explain(cost)
			plans[i].Promise = promiseOf(m.Dataset, ledgers)
			plans[i].Words = append(m.BackfillWords(time.Now()), plans[i].Words...)
		}
		if len(files) > 0 {
			if err := p.study(cmd, metrics, files, plans); err != nil {
				return err
			}
		}
		if format.value == "jsonl" {
			return printJSONL(cmd.OutOrStdout(), plans)
		}
		for _, plan := range plans {
			printPlan(cmd.OutOrStdout(), plan)
		}
		p.printRoom(cmd.OutOrStdout(), metrics, costs, ledgers)
		return nil
	})
	return cmd
}

// study reads sample files, and adds to each plan what its bounds would do to them.
func (p *project) study(cmd *cobra.Command, metrics []*metric.Metric, files []string, plans []planned) error {
	var studies []*tune.Study
	var stages []ingest.Stage
	for i, m := range metrics {
		s := tune.NewStudy(m)
		studies = append(studies, s)
		stages = append(stages, func(b *ingest.Batch) { s.Add(b, &b.Selections[i]) })
	}
	if err := readFiles(cmd, p.throwawayRouter(metrics), files, stages...); err != nil {
		return err
	}
	for i, s := range studies {
		words, err := s.Words()
		if err != nil {
			return err
		}
		plans[i].Sample = append([]string{tune.Notice}, words...)
	}
	return nil
}

func printPlan(w io.Writer, p planned) {
	fmt.Fprintf(w, "%s (dataset %s, windows of %s)\n", p.Metric, p.Dataset, p.Window)
	if p.Translation != nil {
		printTranslation(w, *p.Translation)
	}
	for _, words := range [][]string{p.Words, p.Sample} {
		for _, line := range words {
			fmt.Fprintln(w, " ", rows.Printable(line))
		}
		if len(words) > 0 {
			fmt.Fprintln(w)
		}
	}
}

// printTranslation shows the definition that a statement became, as one could type it.
func printTranslation(w io.Writer, def config.Metric) {
	text, _ := yaml.MarshalWithOptions(def, yaml.IndentSequence(true)) // of strings and finite numbers
	fmt.Fprintln(w, "  Its SQL became:")
	for line := range strings.Lines(string(text)) {
		fmt.Fprintln(w, "   ", rows.Printable(strings.TrimSuffix(line, "\n")))
	}
	fmt.Fprintln(w)
}

// ledgers returns each dataset's ledger, by name. There are none before the first
// use of the store, or if it cannot be read.
func (p *project) ledgers(cmd *cobra.Command) map[string]report.Budget {
	if !p.hasStore() {
		return nil
	}
	budgets, err := p.budgets(cmd.Context())
	if err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "What is left of the budget is not known:", err)
	}
	ledgers := map[string]report.Budget{}
	for _, b := range budgets {
		ledgers[b.Dataset] = b
	}
	return ledgers
}

// promiseOf prefers the ledger's budget to the file's, since an admin may have changed it.
func promiseOf(d *config.Dataset, ledgers map[string]report.Budget) report.Promise {
	if b, ok := ledgers[d.Name]; ok {
		return b.Promise
	}
	return report.PromiseOf(d.Budget.Period.Size, limitOf(d, nil))
}

// limitOf returns the budget in force: the ledger's, or else the file's.
func limitOf(d *config.Dataset, ledgers map[string]report.Budget) budget.Limit {
	inForce := d.Budget
	b, ok := ledgers[d.Name]
	switch {
	case ok && b.Period != nil:
		inForce.Epsilon = b.Period.Epsilon
		inForce.Delta = b.Period.Delta
	case ok && b.LifetimeEpsilon != nil && b.LifetimeDelta != nil:
		inForce.Epsilon = *b.LifetimeEpsilon
		inForce.Delta = *b.LifetimeDelta
	}
	limit, _ := inForce.Limit() // checked when it was given
	return limit
}

// printRoom sets the metrics' cost beside each budget, and beside what is left of it.
func (p *project) printRoom(w io.Writer, metrics []*metric.Metric, costs map[string]budget.Cost, ledgers map[string]report.Budget) {
	for _, d := range p.config.Datasets {
		cost, ok := costs[d.Name]
		if !ok {
			continue
		}
		var rate report.Rate
		for _, m := range metrics {
			if m.Dataset.Name == d.Name {
				rate = rate.Plus(m.Rate())
			}
		}
		limit := limitOf(&d, ledgers)
		fmt.Fprintln(w, roomWords(d, limit, cost))
		fmt.Fprintf(w, "Kept running, they add up to %v, if the budget lasts.\n", rate.Pace(limit).Amounts())
		fmt.Fprintln(w, promiseOf(&d, ledgers).Sentence())
		if b, ok := ledgers[d.Name]; ok {
			fmt.Fprintln(w, b.Left())
		}
	}
	if !p.hasStore() {
		fmt.Fprintln(w, "Nothing has been spent yet, so the whole budget is left.")
	}
}

func roomWords(d config.Dataset, limit budget.Limit, cost budget.Cost) string {
	room := limit.Room()
	each := "in each period"
	if d.Budget.Period.IsZero() {
		each = "for one window each"
	}
	if limit.ZCDP {
		return shareWords(d.Name, each, limit, cost)
	}
	if cost.Within(room) {
		return fmt.Sprintf("Together the metrics of %s need epsilon %v %s, of a budget of %v.", d.Name, cost.Epsilon, each, room.Epsilon)
	}
	short := "epsilon"
	if cost.Epsilon <= room.Epsilon {
		short = "delta"
	}
	return fmt.Sprintf("Together the metrics of %s need %v %s, and the budget is %v. That does not fit, so they would be refused; lower their %s or raise the budget.",
		d.Name, cost, each, room, short)
}

// shareWords is roomWords under zCDP.
func shareWords(dataset, each string, limit budget.Limit, cost budget.Cost) string {
	room := limit.Room()
	words := fmt.Sprintf("Together the metrics of %s take %s of the budget %s: %s, of a budget of %v.",
		dataset, budget.Percent(cost.ShareOf(room)), each, limit.Amount(cost), cmp.Or(limit.Period, limit.Lifetime).Epsilon)
	switch {
	case cost.Rho > room.Rho:
		return words + " That does not fit, so they would be refused; lower their shares until they add up to 1."
	case cost.Delta > room.Delta:
		return words + fmt.Sprintf(" Their thresholds need delta %v and have %v, half of the budget's, so they would be refused; lower their delta or raise the budget's.", cost.Delta, room.Delta)
	}
	return words
}
