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
	sample := cmd.Flags().Bool("sample", false, "only print five weeks of the shop's made-up visits, as CSV")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *sample {
			return demo.WriteSample(cmd.OutOrStdout())
		}
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		return demo.Run(ctx, *listen, cmd.OutOrStdout())
	}
	return cmd
}
