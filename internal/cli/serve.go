package cli

import (
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/base/headroom"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/pii/logs"
	"github.com/noisefloor-dp/noisefloor/internal/service"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve -c FILE",
		Short: "Run the service",
		Long:  "Serve takes events over HTTP and from Kafka, closes windows by the clock, and serves the results.\nNOISEFLOOR_ADMIN_TOKEN sets the first bearer token. SIGTERM stops it cleanly.\nA change to fields, exports, discovery or sign-in groups in the file takes effect within a second or two.",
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
