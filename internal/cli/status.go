package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status -c FILE",
		Short: "Show lag, who holds each shard, and what a window waits for",
		Long:  "Status asks a running serve, at its ops_listen or at cluster.releaser. Its counts are exact, and for operators.",
		Args:  cobra.NoArgs,
	}
	p := projectFlag(cmd)
	format := formatFlag(cmd, "text", "jsonl")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := p.load(); err != nil {
			return err
		}
		c, err := p.opsClient()
		if err != nil {
			return err
		}
		var status ops.Status
		if err := c.call(cmd.Context(), http.MethodGet, "/status", nil, &status); err != nil {
			return err
		}
		if format.value == "jsonl" {
			return printJSONL(cmd.OutOrStdout(), []ops.Status{status})
		}
		return printStatus(cmd.OutOrStdout(), status)
	}
	return cmd
}

func (p *project) opsClient() (*client, error) {
	c := &client{http: http.Client{Timeout: 10 * time.Second}}
	if p.config.Cluster == nil {
		return c, c.useLocalPort(p.config.OpsListen, p.config.OpsTLS())
	}
	secure, err := p.config.Cluster.TLS.Client()
	c.base = p.config.Cluster.Releaser
	c.http.Transport = &http.Transport{TLSClientConfig: secure}
	return c, err
}

func printStatus(w io.Writer, status ops.Status) error {
	if status.Paused != "" {
		fmt.Fprintf(w, "Input is paused for %s.\n\n", rows.Printable(status.Paused))
	}
	if status.Held {
		fmt.Fprint(w, "Closing waits for noisefloor recover.\n\n")
	}
	for i, d := range status.Datasets {
		if i > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintf(w, "%s: %d records read since serve started.\n", d.Name, d.Records)
		if d.Topic != "" {
			fmt.Fprintf(w, "Topic %s: %s.\n", d.Topic, cmp.Or(d.Trouble, fmt.Sprint(d.Lag, " offsets behind")))
		} else if d.Trouble != "" {
			fmt.Fprintf(w, "%s.\n", d.Trouble)
		}
		if d.Due != nil {
			fmt.Fprintf(w, "The next window is due at %s%s.\n", d.Due.Format(time.RFC3339), waitsFor(d.Cluster))
		}
		if d.Waiting != "" {
			fmt.Fprintf(w, "It is waiting for the files %s.\n", d.Waiting)
		}
		if err := printCluster(w, d.Cluster); err != nil {
			return err
		}
	}
	return nil
}

func waitsFor(c *ops.Cluster) string {
	switch {
	case c == nil || c.WaitingFor == "":
		return ""
	case c.WaitingFor == ops.Kafka:
		return ", and waits for Kafka"
	case c.WaitingFor == ops.Requests:
		return ", and waits for senders over HTTP, or for a worker that takes their requests"
	case c.WaitingFor == ops.Rekeying:
		return ", and waits for workers to read the topic"
	}
	var shards []string
	for i, s := range c.Shards {
		if s.Awaited {
			shards = append(shards, strconv.Itoa(i))
		}
	}
	return ", and waits for the markers of shards " + strings.Join(shards, ", ")
}

func printCluster(w io.Writer, c *ops.Cluster) error {
	if c == nil {
		return nil
	}
	if len(c.Workers) == 0 {
		_, err := fmt.Fprintln(w, "No worker is running; start one with noisefloor worker.")
		return err
	}
	fmt.Fprintf(w, "Increments: %d offsets behind.\n\n", c.IncrementsLag)
	table := [][]string{{"WORKER", "PARTITIONS", "SHARDS", "LAG", "STATE"}}
	nobody := ops.Worker{} // its empty name matches the shards that no worker holds
	for _, worker := range append(c.Workers, nobody) {
		var shards []string
		var lag int64
		for i, s := range c.Shards {
			if s.Worker == worker.Name {
				shards = append(shards, strconv.Itoa(i))
				lag += s.Lag
			}
		}
		if worker.Name != "" || shards != nil {
			table = append(table, []string{
				cmp.Or(worker.Name, "(nobody)"), strconv.Itoa(worker.Partitions), cmp.Or(strings.Join(shards, ","), "-"),
				strconv.FormatInt(lag, 10), fmt.Sprintf("%.1f MiB", float64(worker.StateBytes)/(1<<20)),
			})
		}
	}
	return rows.WriteGrid(w, table)
}
