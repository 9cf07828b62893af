package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// recovery is what recover may give up. The zero value gives up nothing.
type recovery struct {
	skipGap        bool
	discardHistory bool
}

func recoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover -c FILE",
		Short: "Mend a store that refuses to start, without giving any budget back",
		Long: "Recover is for a store that is behind its ledger head, as after a restored backup or a deleted data_dir,\n" +
			"or that has lost a key.\n" +
			"It charges what is missing and marks the open windows lost. It also lets closing go on after a gap\n" +
			"longer than max_catchup. On a sound store it does nothing.",
		Args: cobra.NoArgs,
	}
	p := projectFlag(cmd)
	var r recovery
	cmd.Flags().BoolVar(&r.skipGap, "skip-gap", false, "mark the windows of a long gap lost, at no charge, and do not catch them up")
	cmd.Flags().BoolVar(&r.discardHistory, "discard-history", false, "if the store's files are damaged, move them aside and keep only the ledger, the metrics and the tokens")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := p.load(); err != nil {
			return err
		}
		return p.recover(cmd, r)
	}
	return cmd
}

func (p *project) recover(cmd *cobra.Command, r recovery) (err error) {
	where := engine.StoreOptions(p.config)
	where.DiscardHistory = r.discardHistory
	s, damage, err := store.OpenDamaged(where)
	if errors.Is(err, store.ErrLocked) {
		return fmt.Errorf("%w; stop it first", err)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	done, err := engine.Recover(s, damage, p.config, engine.Options{}, r.skipGap)
	if err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout(), strings.Join(append(done, "The store is sound."), "\n"))
	return nil
}
