package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/internal/service/api"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

func budgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "budget -c FILE",
		Short: "Show the ledger",
		Long:  "Budget shows what each dataset has spent and reserved. While serve holds the store, it asks the API,\nwith the token in NOISEFLOOR_TOKEN or NOISEFLOOR_ADMIN_TOKEN.",
		Args:  cobra.NoArgs,
	}
	p := projectFlag(cmd)
	format := formatFlag(cmd, "text", "jsonl")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := p.load(); err != nil {
			return err
		}
		budgets, err := p.budgets(cmd.Context())
		if err != nil {
			return err
		}
		if format.value == "jsonl" {
			return printJSONL(cmd.OutOrStdout(), budgets)
		}
		for i, b := range budgets {
			if i > 0 {
				fmt.Fprintln(cmd.OutOrStdout())
			}
			err = errors.Join(err, printBudget(cmd.OutOrStdout(), b))
		}
		return err
	}
	cmd.AddCommand(budgetSetCommand(p))
	return cmd
}

// budgets reads the ledgers from the store, or from the service that holds it.
func (p *project) budgets(ctx context.Context) (budgets []report.Budget, err error) {
	locked := p.withEngine(func(e *engine.Engine) error {
		for _, name := range p.config.DatasetNames() {
			budgets = append(budgets, e.Dataset(name).Budget.Report())
		}
		return nil
	})
	if !errors.Is(locked, store.ErrLocked) {
		return budgets, locked
	}

	budgets, err = p.remoteBudgets(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w, and its API could not be asked: %s", locked, err.Error())
	}
	return budgets, nil
}

// remoteBudgets asks the service for the ledger of each dataset that the token reaches.
func (p *project) remoteBudgets(ctx context.Context) ([]report.Budget, error) {
	c, err := newClient(p.config, os.Getenv("NOISEFLOOR_URL"))
	if err != nil {
		return nil, err
	}
	var visible api.Datasets
	if err := c.call(ctx, http.MethodGet, "/v1/datasets", nil, &visible); err != nil {
		return nil, err
	}
	budgets := make([]report.Budget, len(visible.Datasets))
	for i, d := range visible.Datasets {
		err = errors.Join(err, c.call(ctx, http.MethodGet, "/v1/datasets/"+d.Name+"/budget", nil, &budgets[i]))
	}
	return budgets, err
}

func printBudget(w io.Writer, b report.Budget) error {
	zone, err := time.LoadLocation(b.Zone)
	if err != nil {
		return err
	}
	at := func(t time.Time) string { return t.In(zone).Format("2006-01-02 15:04:05 MST") }

	fmt.Fprintf(w, "%s: %s\n", b.Dataset, breakerWords(b))
	// Under zCDP it is shares and rho that add up, so they lead, and each epsilon is converted.
	isZCDP := b.Accounting == config.ZCDP
	if isZCDP {
		fmt.Fprintln(w, lifetimeRhoWords(b))
	} else {
		fmt.Fprintln(w, lifetimeWords(b))
	}
	if b.BasicUntil != nil {
		fmt.Fprintf(w, "The periods before %s keep their basic ledger, and add up in epsilon.\n", at(*b.BasicUntil))
	}
	fmt.Fprintln(w, b.Sentence())
	if c := b.Overspent; c != nil {
		fmt.Fprintf(w, "Under an earlier budget, the period from %s was charged epsilon %s and delta %.4g. That is the promise for it.\n",
			at(c.Start), plain(c.EpsilonSpent), c.DeltaSpent)
	}
	if b.EpsilonPerYear > 0 {
		fmt.Fprintf(w, "The running metrics add up to %v, if the budget lasts.\n", b.Amounts())
	}
	if b.ExhaustsAt != nil {
		fmt.Fprintf(w, "At the running metrics' rate the lifetime budget%s runs out at %s.\n", report.OfDelta(b.ExhaustsDelta), at(*b.ExhaustsAt))
	}
	err = printHoldings(w, b.Holders, isZCDP)
	if p := b.Period; p != nil {
		fmt.Fprintf(w, "\nThis period (%s from %s): %s\n", p.Length, at(p.Start), periodWords(*p))
		if p.Delta > 0 {
			fmt.Fprintf(w, "Its delta: %.4g spent, %.4g reserved and %.4g free, of %.4g.\n", p.DeltaSpent, p.DeltaReserved, p.DeltaFree, p.Delta)
		}
		if p.Rho > 0 {
			fmt.Fprintln(w, thresholdDeltaWords(*p))
		}
		err = errors.Join(err, printHoldings(w, p.Holders, p.Rho > 0))
	}
	if len(b.Periods) == 0 {
		return err
	}

	const shown = 31
	fmt.Fprintln(w, "\nThe latest periods charged:")
	lines := [][]string{{"  start", "epsilon", "delta"}}
	if isZCDP {
		lines = [][]string{{"  start", "share", "rho", "epsilon", "delta"}}
	}
	for _, c := range b.Periods[max(0, len(b.Periods)-shown):] {
		amounts := []string{plain(c.EpsilonSpent)}
		if isZCDP {
			rho := "basic"
			if c.RhoSpent > 0 {
				rho = report.Rounded(c.RhoSpent)
			}
			amounts = []string{budget.Percent(c.ShareSpent), rho, report.Rounded(c.EpsilonSpent)}
		}
		lines = append(lines, slices.Concat([]string{"  " + at(c.Start)}, amounts, []string{fmt.Sprintf("%.4g", c.DeltaSpent)}))
	}
	return errors.Join(err, rows.WriteGrid(w, lines))
}

func periodWords(p report.Period) string {
	if p.Rho == 0 {
		return fmt.Sprintf("epsilon %s spent, %s reserved and %s free, of %s.", plain(p.EpsilonSpent), plain(p.EpsilonReserved), plain(p.EpsilonFree), plain(p.Epsilon))
	}
	return fmt.Sprintf("%s spent, %s reserved and %s free, of rho %s.\nWhat is spent amounts to epsilon %s of %s, and to %s with what is reserved.",
		budget.Percent(p.ShareSpent), budget.Percent(p.ShareReserved), budget.Percent(p.ShareFree), report.Rounded(p.Rho),
		report.Rounded(p.EpsilonSpent), plain(p.Epsilon), report.Rounded(p.EpsilonSpent+p.EpsilonReserved))
}

// thresholdDeltaWords says why a period under zCDP has spent more delta than its
// holders have, and whether delta would run out before the share that is free.
func thresholdDeltaWords(p report.Period) string {
	words := "Half of delta converts rho to epsilon, from the first charge on, and half pays for hiding small groups."
	if share, isScarce := p.ShareWithDelta(); isScarce {
		words += fmt.Sprintf("\nThat leaves delta for a share of only %s. To use all that is free, raise delta.", budget.Percent(share))
	}
	return words
}

func lifetimeRhoWords(b report.Budget) string {
	words := "Lifetime: rho " + report.Rounded(b.LifetimeRhoSpent) + " spent"
	if b.LifetimeBasicEpsilon > 0 {
		words += fmt.Sprintf(", and epsilon %s under basic accounting. Together they amount", plain(b.LifetimeBasicEpsilon))
	} else {
		words += ", which amounts"
	}
	words += fmt.Sprintf(" to epsilon %s and delta %.4g", report.Rounded(b.LifetimeEpsilonSpent), b.LifetimeDeltaSpent)
	if b.LifetimeShareLeft == nil {
		return words + ", with no lifetime limit."
	}
	words += ". The limit is epsilon " + plain(*b.LifetimeEpsilon)
	if b.LifetimeDelta != nil {
		words += fmt.Sprintf(" and delta %.4g", *b.LifetimeDelta)
	}
	return words + fmt.Sprintf(", or rho %s, of which %s is left.", report.Rounded(b.LifetimeRho), budget.Percent(*b.LifetimeShareLeft))
}

func lifetimeWords(b report.Budget) string {
	limit := "with no lifetime limit"
	if b.LifetimeEpsilon != nil {
		limit = fmt.Sprintf("of %s, so %s is left", plain(*b.LifetimeEpsilon), plain(*b.LifetimeEpsilonLeft))
	}
	deltaLimit := ""
	if b.LifetimeDelta != nil && *b.LifetimeDelta > 0 {
		deltaLimit = fmt.Sprintf(" of %.4g, so %.4g is left", *b.LifetimeDelta, *b.LifetimeDeltaLeft)
	}
	return fmt.Sprintf("Lifetime: epsilon %s spent %s; delta %.4g spent%s.", plain(b.LifetimeEpsilonSpent), limit, b.LifetimeDeltaSpent, deltaLimit)
}

func breakerWords(b report.Budget) string {
	switch {
	case b.BreakerCause == string(budget.CauseTripped):
		return "breaker open, tripped by an admin"
	case b.Breaker == string(budget.Open):
		return fmt.Sprintf("breaker open, because the %s budget%s ran out", b.BreakerCause, report.OfDelta(b.BreakerForDelta))
	case b.Breaker == string(budget.Warning):
		return fmt.Sprintf("breaker warning, past %d%% of the %s budget%s", b.WarningPast, b.BreakerCause, report.OfDelta(b.BreakerForDelta))
	}
	return "breaker closed"
}

func printHoldings(w io.Writer, holdings []report.Holding, inRho bool) error {
	if len(holdings) == 0 {
		return nil
	}
	if inRho {
		return printShares(w, holdings)
	}
	lines := [][]string{{"  holder", "epsilon spent", "reserved", "delta spent", "owner"}}
	for _, h := range holdings {
		lines = append(lines, []string{"  " + h.Holder, plain(h.EpsilonSpent), plain(h.EpsilonReserved), fmt.Sprintf("%.4g", h.DeltaSpent), h.Owner})
	}
	return rows.WriteGrid(w, lines)
}

// printShares is printHoldings under zCDP. A lifetime with no limit has no shares.
func printShares(w io.Writer, holdings []report.Holding) error {
	hasShares := slices.ContainsFunc(holdings, func(h report.Holding) bool { return h.ShareSpent+h.ShareReserved > 0 })
	lines := [][]string{{"  holder", "share spent", "reserved", "rho spent", "epsilon alone", "delta spent", "owner"}}
	for _, h := range holdings {
		lines = append(lines, []string{
			"  " + h.Holder, budget.Percent(h.ShareSpent), budget.Percent(h.ShareReserved),
			report.Rounded(h.RhoSpent), report.Rounded(h.EpsilonSpent), fmt.Sprintf("%.4g", h.DeltaSpent), h.Owner,
		})
	}
	if !hasShares {
		for i, line := range lines {
			lines[i] = slices.Delete(line, 1, 3)
		}
	}
	return rows.WriteGrid(w, lines)
}
