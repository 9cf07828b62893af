package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/internal/service/query"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

type queryFlags struct {
	*project
	from, to, key, metric, url string
	plan                       bool
	format                     *choice
}

func queryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "query --from T --to T [FILE]",
		Short: "Work out a metric once, over the archive, and pay for it",
		Long: "Query takes a metric's definition from a YAML or JSON file, from - for standard input, or by --metric from the configuration.\n" +
			"Each query draws new noise and is charged to every period that it reads. It is charged before it reads, so Ctrl-C refunds nothing.",
		Example: "  noisefloor query --from 2026-03-01 --to 2026-03-08 basket.yaml",
		Args:    cobra.MaximumNArgs(1),
	}
	f := queryFlags{project: projectFlag(cmd), format: formatFlag(cmd, "table", "jsonl", "csv")}
	flags := cmd.Flags()
	flags.StringVar(&f.from, "from", "", "the start of the range: a date or `time`, in the dataset's zone")
	flags.StringVar(&f.to, "to", "", "the end of the range, a `time` that is not included")
	flags.StringVar(&f.metric, "metric", "", "use the definition of this `metric` in the configuration")
	flags.StringVar(&f.key, "key", "", "an idempotency `key`: the same query with it gets the stored answer free")
	flags.StringVar(&f.url, "url", os.Getenv("NOISEFLOOR_URL"), "the service's base `URL`; with it no configuration is needed")
	flags.BoolVar(&f.plan, "plan", false, "only say what it would cost")
	cmd.RunE = f.run
	return cmd
}

func (f *queryFlags) request(cmd *cobra.Command, args []string) (r query.Request, err error) {
	if (f.metric == "") == (len(args) == 0) {
		return r, usagef("name a file with a metric's definition, or one of the configuration's with --metric")
	}
	if f.url == "" || f.metric != "" {
		if err := f.load(); err != nil {
			return r, err
		}
	}
	r.Metric, err = f.definition(cmd, args)
	if err != nil {
		return r, err
	}
	r.Name = r.Metric.Name
	r.From, r.To = config.Label(f.from), config.Label(f.to)
	return r, nil
}

// definition returns the metric that --metric names, or else the one in the file.
func (f *queryFlags) definition(cmd *cobra.Command, args []string) (config.Metric, error) {
	if f.metric == "" {
		return readMetric(cmd, args[0])
	}
	byName := selection{names: []string{f.metric}}
	chosen, err := byName.choose(f.project, false)
	if err != nil {
		return config.Metric{}, err
	}
	return chosen[0].Definition, nil
}

// localOrRemote calls local with the engine or, if there is a service to ask, remote.
func (f *queryFlags) localOrRemote(local func(*engine.Engine) error, remote func(*client) error) error {
	if f.url == "" {
		return f.project.localOrRemote(local, remote)
	}
	c, err := newClient(nil, f.url)
	if err != nil {
		return err
	}
	return remote(c)
}

func (f *queryFlags) run(cmd *cobra.Command, args []string) error {
	r, err := f.request(cmd, args)
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(cmd.Context())
	defer stop()
	var quote report.Quote
	var reply query.Reply
	local := func(e *engine.Engine) error {
		q, err := r.Compile(e, catalog.Owner{Name: audit.Operator})
		if err != nil {
			return err
		}
		if f.plan {
			quote, err = e.Dataset(q.Metric.Dataset.Name).Queries.Quote(q)
		} else {
			reply, err = queryLocally(ctx, e, q, f.key)
		}
		return err
	}
	remote := func(c *client) (err error) {
		if f.plan {
			return c.call(ctx, http.MethodPost, "/v1/queries/plan", r, &quote)
		}
		reply, err = queryRemotely(ctx, c, r, cmp.Or(f.key, rand.Text()))
		return err
	}
	err = f.localOrRemote(local, remote)
	switch {
	case err != nil:
		return err
	case f.plan:
		return printQuote(cmd.OutOrStdout(), quote)
	case reply.State != query.Done:
		return errors.New("the query was cancelled; what it was charged stays spent")
	}
	fmt.Fprintln(cmd.ErrOrStderr(), strings.TrimSpace(fmt.Sprintf("This answer cost %v. %s", reply.Cost, reply.Warning)))
	return f.print(cmd.OutOrStdout(), r.Metric, reply)
}

func queryLocally(ctx context.Context, e *engine.Engine, q engine.Query, key string) (query.Reply, error) {
	runner := query.NewRunner(e)
	defer runner.Close()
	defer e.StopScans() // before Close, which would otherwise wait out a cancelled query's pace
	id, err := runner.Start(q, key)
	if err != nil {
		return query.Reply{}, err
	}
	reply, err := follow(ctx, func(cancel bool) (query.Reply, error) {
		if cancel {
			runner.Cancel(id)
		}
		return runner.Get(id, q.By)
	})
	if reply.State == query.Failed {
		err = reply.Err
	}
	return reply, err
}

func queryRemotely(ctx context.Context, c *client, r query.Request, key string) (reply query.Reply, err error) {
	r.Background = true
	c.idempotencyKey = key
	// The requests outlive ctx, so that Ctrl-C still learns the query's id and cancels it.
	if err := c.call(context.WithoutCancel(ctx), http.MethodPost, "/v1/queries", r, &reply); err != nil {
		return reply, err
	}
	path := "/v1/queries/" + reply.ID
	reply, err = follow(ctx, func(cancel bool) (next query.Reply, err error) {
		method := http.MethodGet
		if cancel {
			method = http.MethodDelete
		}
		err = c.call(context.WithoutCancel(ctx), method, path, nil, &next)
		return next, err
	})
	if err != nil || reply.State != query.Failed {
		return reply, err
	}
	return reply, &exitError{exitFailed, reply.Problem}
}

// follow polls a query until it ends, and shows a spinner on a terminal. Once ctx
// has ended, it tells poll to cancel the query.
func follow(ctx context.Context, poll func(cancel bool) (query.Reply, error)) (query.Reply, error) {
	bar := progressbar.NewOptions(-1,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription("Reading the archive"),
		progressbar.OptionClearOnFinish(),
		progressbar.OptionSetVisibility(isTerminal(os.Stderr)),
	)
	defer bar.Close()
	for delay := time.Millisecond; ; delay = min(delay+delay/4, 200*time.Millisecond) {
		interrupted := !wait.For(ctx, delay)
		reply, err := poll(interrupted)
		if err != nil || reply.State != query.Running {
			return reply, err
		}
		_ = bar.Add(1) // a spinner that cannot be drawn does no harm
	}
}

func (f *queryFlags) print(w io.Writer, def config.Metric, reply query.Reply) error {
	columns := rows.Columns{Groups: def.GroupBy, Running: def.Cumulative}
	for _, out := range metric.Outputs(def) {
		columns.Measures = append(columns.Measures, out.Name)
	}
	for _, row := range reply.Rows {
		for _, bound := range row.Bounds {
			columns.Learned = columns.Learned || bound.Learned > 0
		}
	}
	zone := time.UTC
	if f.config != nil && f.config.Dataset(def.Dataset) != nil {
		zone = f.config.Dataset(def.Dataset).Time.Zone.Location
	}
	switch f.format.value {
	case "jsonl":
		return rows.WriteJSONL(w, reply.Rows)
	case "csv":
		return rows.WriteCSV(w, columns, reply.Rows)
	}
	return rows.WriteTable(w, columns, reply.Rows, zone)
}
