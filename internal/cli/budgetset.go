package cli

import (
	"math"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

func budgetSetCommand(p *project) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set -c FILE",
		Short: "Raise a budget, or lower it as far as what is spent and reserved",
		Long: "Set changes a dataset's budget, until the budget in the file is next changed. A higher budget weakens\n" +
			"the promise to the people in the data. While serve holds the store, it goes through the API as an admin.",
		Example: "  noisefloor budget set -c shop.yaml --epsilon 8",
		Args:    cobra.NoArgs,
	}
	dataset := datasetFlag(cmd)
	format := formatFlag(cmd, "text", "jsonl")
	flags := cmd.Flags()
	epsilon := flags.Float64("epsilon", 0, "the `epsilon` of each period, or with no period of the lifetime")
	delta := flags.Float64("delta", 0, "its `delta`; by default that changes in proportion to epsilon")
	lifetime := flags.Float64("lifetime-epsilon", 0, "the `epsilon` of all periods together")
	fromNow := flags.Bool("from-now", false, "lower it even below what periods that have ended were charged")
	given := func(name string, value *float64) *float64 {
		if flags.Changed(name) {
			return value
		}
		return nil
	}

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		to := account.Raise{
			Epsilon:         given("epsilon", epsilon),
			Delta:           given("delta", delta),
			LifetimeEpsilon: given("lifetime-epsilon", lifetime),
		}
		if to == (account.Raise{}) {
			return usagef("say what to change, with --epsilon, --delta or --lifetime-epsilon")
		}
		if sum := *epsilon + *delta + *lifetime; math.IsNaN(sum) || math.IsInf(sum, 0) {
			return usagef("a budget must be a finite number, such as --epsilon 4")
		}
		to.FromNow = *fromNow
		d, err := p.loadDataset(*dataset)
		if err != nil {
			return err
		}

		var b report.Budget
		err = p.ask(cmd.Context(), http.MethodPost, "/v1/datasets/"+d.Name+"/budget/raise", to, &b, func(e *engine.Engine) error {
			if err := e.Dataset(d.Name).Budget.Change(audit.Operator, to); err != nil {
				return err
			}
			b = e.Dataset(d.Name).Budget.Report()
			return nil
		})
		if err != nil {
			return err
		}
		if format.value == "jsonl" {
			return printJSONL(cmd.OutOrStdout(), []report.Budget{b})
		}
		return printBudget(cmd.OutOrStdout(), b)
	}
	return cmd
}
