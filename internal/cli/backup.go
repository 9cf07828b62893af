package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup -c FILE BACKUP",
		Short: "Write a consistent copy of the store to a new file, or - for standard output",
		Long:  "Backup works while serve runs, through its API. The copy is of no use without the key folder, which it does not hold.",
		Args:  cobra.ExactArgs(1),
	}
	p := projectFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := p.load(); err != nil {
			return err
		}
		if !p.hasStore() {
			return usagef("there is no store at %s; correct data_dir", p.config.DataDir)
		}
		write := func(w io.Writer) error {
			return p.ask(cmd.Context(), http.MethodGet, "/v1/backup", nil, w, func(e *engine.Engine) error {
				c, err := e.Copy(audit.Operator)
				if err != nil {
					return err
				}
				return errors.Join(c.Write(w), c.Close())
			})
		}
		if args[0] == "-" {
			return write(cmd.OutOrStdout())
		}
		return writeNew(args[0], write)
	}
	return cmd
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore -c FILE BACKUP",
		Short: "Bring a backup back, without giving any budget back",
		Long:  "Restore needs the key folder as it is now. From its ledger head it charges all that was spent after the backup,\nand marks the windows since then lost, so that none is released twice.",
		Args:  cobra.ExactArgs(1),
	}
	p := projectFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := p.load(); err != nil {
			return err
		}
		var aside string
		err := withFile(cmd, args[0], func(r io.Reader) (err error) {
			aside, err = store.Restore(engine.StoreOptions(p.config), r)
			return err
		})
		if errors.Is(err, store.ErrLocked) {
			return fmt.Errorf("%w; stop it first", err)
		}
		if err != nil {
			return err
		}
		if aside != "" {
			fmt.Fprintf(cmd.OutOrStdout(), "The store that was there is now %s. Delete it when you are sure: erasures do not reach it.\n", aside)
		}
		return p.recover(cmd, recovery{})
	}
	return cmd
}
