package cli

import (
	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/cli/demo"
)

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
