package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/base/headroom"
	"github.com/noisefloor-dp/noisefloor/internal/cluster"
	"github.com/noisefloor-dp/noisefloor/internal/pii/logs"
	"github.com/noisefloor-dp/noisefloor/internal/service"
)

func workerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker -c FILE",
		Short: "Read Kafka for a cluster's releaser; run as many as needed",
		Long: "Worker decodes and masks events, re-keys them by person, holds the allowances of its shards and sends\n" +
			"increments to serve. Give it the same configuration, which needs a cluster block. It uses no disk.\n" +
			"With cluster.listen it also takes events over HTTP. SIGTERM hands its shards to the others at once.",
		Args: cobra.NoArgs,
	}
	p := projectFlag(cmd)
	only := &choice{allowed: []string{cluster.Rekey, cluster.Shards}}
	name := cmd.Flags().String("name", "", "its `name` in status and metrics (default: the host and the process id)")
	listen := cmd.Flags().String("listen", "", "the `address` at which it takes events, in place of cluster.listen")
	cmd.Flags().Var(only, "only", "do one of the two jobs, so that each can have its own machines")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := p.load(); err != nil {
			return err
		}
		headroom.Keep()
		log := logs.New(cmd.ErrOrStderr(), p.config)
		slog.SetDefault(log) // for what libraries log
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		host, _ := os.Hostname() // the name is only for show
		options := cluster.WorkerOptions{
			Name: cmp.Or(*name, fmt.Sprint(host, "-", os.Getpid())),
			Only: only.value,
			Log:  log,
			Now:  time.Now,
		}
		return service.Work(ctx, p.config, service.WorkerOptions{WorkerOptions: options, Listen: *listen})
	}
	return cmd
}
