package cli

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/report"
	"github.com/noisefloor-dp/noisefloor/internal/rows"
	"github.com/noisefloor-dp/noisefloor/internal/tune"
)

type planned struct {
	report.Plan
	Sample []string `json:"sample,omitempty"`
}

func planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan -c FILE [FILES...]",
		Short: "Say what each metric costs and how noisy it is; charges nothing",
		Long: "Plan gives each metric's cost, threshold and noise, from its parameters alone.\n" +
			"With sample files it adds what would show, what bounding would drop, and suggested bounds.",
	}
	p, chosen, format := projectFlag(cmd), selectionFlags(cmd), formatFlag(cmd, "text", "jsonl")
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		if err := p.load(); err != nil {
			return err
		}
		metrics, err := chosen.choose(p, len(files) > 0)
		if err != nil {
			return err
		}
		plans := make([]planned, len(metrics))
		costs := map[string]budget.Cost{} // what one period, or else one window, of all the metrics needs
		for i, m := range metrics {
			cost := m.PeriodCost(time.Now())
			plans[i].Plan, costs[m.Dataset.Name] = m.Explain(cost), costs[m.Dataset.Name].Plus(cmp.Or(cost, m.Price.Inside))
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
		p.printRoom(cmd, costs)
		return nil
	}
	return cmd
}

func (p *project) study(cmd *cobra.Command, metrics []*metric.Metric, files []string, plans []planned) error {
	var studies []*tune.Study
	var stages []ingest.Stage
	for i, m := range metrics {
		s := tune.NewStudy(m)
		studies, stages = append(studies, s), append(stages, func(b *ingest.Batch) { s.Add(b, &b.Selections[i]) })
	}
	if err := readFiles(cmd, p.throwawayRouter(metrics), files, stages...); err != nil {
		return err
	}
	for i, s := range studies {
		plans[i].Sample = append([]string{tune.Notice}, s.Words()...)
	}
	return nil
}

func printPlan(w io.Writer, p planned) {
	fmt.Fprintf(w, "%s (dataset %s, windows of %s)\n", p.Metric, p.Dataset, p.Window)
	for _, words := range [][]string{p.Words, p.Sample} {
		for _, line := range words {
			fmt.Fprintln(w, " ", rows.Printable(line))
		}
		if len(words) > 0 {
			fmt.Fprintln(w)
		}
	}
}

// printRoom sets the metrics' cost beside each budget, and beside what is left of it.
func (p *project) printRoom(cmd *cobra.Command, costs map[string]budget.Cost) {
	w := cmd.OutOrStdout()
	for _, d := range p.config.Datasets {
		if cost, ok := costs[d.Name]; ok {
			fmt.Fprintln(w, roomWords(d, cost))
		}
	}
	if !p.hasStore() {
		fmt.Fprintln(w, "Nothing has been spent yet, so the whole budget is left.")
		return
	}
	budgets, err := p.budgets(cmd.Context())
	if err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "What is left of the budget is not known:", err)
	}
	for _, b := range budgets {
		if _, ok := costs[b.Dataset]; ok {
			fmt.Fprintln(w, b.Left())
		}
	}
}

func roomWords(d config.Dataset, cost budget.Cost) string {
	limit, _ := d.Budget.Limit() // checked with the configuration
	room, each := limit.Period, "in each period"
	if d.Budget.Period.IsZero() {
		room, each = limit.Lifetime, "for one window each"
	}
	if !cost.Within(room) {
		return fmt.Sprintf("Together the metrics of %s need %v %s, and the budget is %v. That does not fit, so they would be refused; lower their epsilon or raise the budget.", d.Name, cost, each, room)
	}
	return fmt.Sprintf("Together the metrics of %s need epsilon %v %s, of a budget of %v.", d.Name, cost.Epsilon, each, room.Epsilon)
}
