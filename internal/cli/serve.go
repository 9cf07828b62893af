package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/demo"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/headroom"
	"github.com/noisefloor-dp/noisefloor/internal/logs"
	"github.com/noisefloor-dp/noisefloor/internal/service"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve -c FILE",
		Short: "Run the service",
		Long:  "Serve takes events over HTTP and from Kafka, closes windows by the clock, and serves the results.\nNOISEFLOOR_ADMIN_TOKEN sets the first bearer token. SIGTERM stops it cleanly.\nA change to fields, exports or discovery in the file takes effect within a second or two.",
		Args:  cobra.NoArgs,
	}
	p := projectFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := p.load(); err != nil {
			return err
		}
		headroom.Keep()
		slog.SetDefault(logs.New(cmd.ErrOrStderr(), p.config)) // for what libraries log
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		return service.Run(ctx, p.config, service.Options{
			AdminToken: strings.TrimSpace(os.Getenv("NOISEFLOOR_ADMIN_TOKEN")),
			Log:        cmd.ErrOrStderr(),
			Reload:     reread(p.file),
		})
	}
	return cmd
}

// reread returns what reads a configuration again, or nil if it came from a pipe.
func reread(file string) func() ([]byte, error) {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return func() ([]byte, error) { return config.Read(file) }
}

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Show generated traffic going through the real engine; needs nothing else",
		Args:  cobra.NoArgs,
	}
	listen := cmd.Flags().String("listen", "127.0.0.1:8750", "the `address` of the API and the dashboard")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		return demo.Run(ctx, *listen, cmd.OutOrStdout())
	}
	return cmd
}

func recoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover -c FILE",
		Short: "Mend a store that refuses to start, without giving any budget back",
		Long: "Recover is for a store that is behind its ledger head, as after a restored backup, or that has lost a key.\n" +
			"It charges what is missing and marks the open windows lost. It also lets closing go on after a gap\n" +
			"longer than max_catchup. On a sound store it does nothing.",
		Args: cobra.NoArgs,
	}
	p := projectFlag(cmd)
	skip := cmd.Flags().Bool("skip-gap", false, "mark the windows of a long gap lost, at no charge, and do not catch them up")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := p.load(); err != nil {
			return err
		}
		return p.recover(cmd, *skip)
	}
	return cmd
}

func (p *project) recover(cmd *cobra.Command, skipGap bool) (err error) {
	s, damage, err := store.OpenDamaged(engine.StoreOptions(p.config))
	if errors.Is(err, store.ErrLocked) {
		return fmt.Errorf("%w; stop it first", err)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	done, err := engine.Recover(s, damage, p.config, engine.Options{}, skipGap)
	if err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout(), strings.Join(append(done, "The store is sound."), "\n"))
	return nil
}
