package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

const costOfStartingAfresh = `A new ledger has the whole budget again, and knows nothing of what was released before. Whoever has seen
both the old results and the new ones learns more about each person than either ledger shows: their epsilons add up.
The releases, the archive, the API's metrics and tokens, and the key behind masked values are all left behind.`

func startAfreshCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start-afresh -c FILE --forget-ledger",
		Short: "Give up the store and its ledger; only for trying things out",
		Long:  "Start-afresh sets the store aside and begins an empty one. It is for made-up data, or results that nobody has seen.\n\n" + costOfStartingAfresh,
		Args:  cobra.NoArgs,
	}
	p := projectFlag(cmd)
	sure := cmd.Flags().Bool("forget-ledger", false, "confirm that what has been spent is to be forgotten, which breaks the promise for those events")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := p.load(); err != nil {
			return err
		}
		w := cmd.OutOrStdout()
		if !p.hasStore() {
			fmt.Fprintf(w, "There has been no store at %s, so there is nothing to forget.\n", p.config.DataDir)
			return nil
		}
		if !*sure {
			return usagef("nothing was changed. This would give up the ledger of %s.\n%s\nIf you are only trying things out, add --forget-ledger. To keep the ledger, use noisefloor recover.",
				p.config.DataDir, costOfStartingAfresh)
		}

		left, err := store.Abandon(engine.StoreOptions(p.config))
		if errors.Is(err, store.ErrLocked) {
			return fmt.Errorf("%w; stop it first", err)
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "The ledger of %s is forgotten.\n%s\n", p.config.DataDir, costOfStartingAfresh)
		if left.Data != "" {
			fmt.Fprintf(w, "The old store is in %s. Delete it when you are sure: erasures do not reach it.\n", left.Data)
		}
		if left.Keys != "" {
			fmt.Fprintf(w, "Its keys and its ledger head are in %s.\n", left.Keys)
		}
		return p.withEngine(func(e *engine.Engine) error {
			e.Audit.Tally(audit.Record{Principal: audit.Operator, Action: "ledger.forget", Detail: "this store replaces an earlier one, whose spending it does not count"})
			return nil
		})
	}
	return cmd
}
