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
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/internal/service/query"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

type queryFlags struct {
	*project
	from, to, key, metric, url string
	share                      float64
	plan                       bool
	format                     *choice
}

func queryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "query SQL|FILE [EVENTS...]",
		Short: "Work out a metric or a SELECT once, over the archive or files, and pay for it",
		Long: "Query takes one SELECT, or a file with that or with a metric's definition, or - for standard input, or --metric.\n" +
			"It reads any further files as events, and with none it reads the archive. The range is --from and --to, or that in WHERE.\n" +
			"Each query draws new noise and is charged to every period that it reads. The archive is paid for first, so Ctrl-C refunds nothing.",
		Example: "  noisefloor query --from 2026-03-01 --to 2026-03-08 basket.yaml\n" +
			"  noisefloor query --from 2026-03-01 --to 2026-03-08 'SELECT country, sum(price) FROM shop GROUP BY 1' orders/*.csv",
	}
	f := queryFlags{project: projectFlag(cmd), format: formatFlag(cmd, "table", "jsonl", "csv")}
	flags := cmd.Flags()
	flags.StringVar(&f.from, "from", "", "the start of the range: a date or `time`, in the dataset's zone")
	flags.StringVar(&f.to, "to", "", "the end of the range, a `time` that is not included")
	flags.StringVar(&f.metric, "metric", "", "use the definition of this `metric` in the configuration")
	flags.Float64Var(&f.share, "share", 0, "spend this `part` of each period's budget, in place of the definition's or a tenth")
	flags.StringVar(&f.key, "key", "", "an idempotency `key`: the same query with it gets the stored answer free")
	flags.StringVar(&f.url, "url", os.Getenv("NOISEFLOOR_URL"), "the service's base `URL`; with it no configuration is needed")
	flags.BoolVar(&f.plan, "plan", false, "only say what it would cost")
	cmd.RunE = f.run
	return cmd
}

// request returns what is asked, and the files of events if there are any.
func (f *queryFlags) request(cmd *cobra.Command, args []string) (r query.Request, files []string, err error) {
	files = args
	if f.metric == "" {
		if len(args) == 0 {
			return r, nil, usagef("give a SELECT in quotes, a file with that or with a metric's definition, or one of the configuration's with --metric")
		}
		files = args[1:]
	}
	switch {
	case len(files) > 0 && (f.key != "" || cmd.Flags().Changed("url")):
		return r, nil, usagef("a query over files is worked out here and its answer is not stored, so it takes no --url or --key")
	case f.metric == "" && args[0] == "-" && slices.Contains(files, "-"):
		return r, nil, usagef("standard input can hold the query or the events, and not both")
	case f.metric == "" && strings.EqualFold(args[0], "select"):
		return r, nil, usagef("put the whole statement in quotes, so that it is one argument")
	}
	if f.url == "" || f.metric != "" || len(files) > 0 {
		if err := f.load(); err != nil {
			return r, nil, err
		}
	}
	r.Metric, err = f.definition(cmd, args)
	if err != nil {
		return r, nil, err
	}
	if cmd.Flags().Changed("share") {
		r.Share = &f.share
		r.Epsilon = 0
	}
	r.Name = r.Metric.Name
	r.From = config.Label(f.from)
	r.To = config.Label(f.to)
	return r, files, nil
}

// definition returns the metric that --metric names, or else the first argument's.
func (f *queryFlags) definition(cmd *cobra.Command, args []string) (config.Metric, error) {
	if f.metric != "" {
		byName := selection{names: []string{f.metric}}
		chosen, err := byName.choose(f.project, false)
		if err != nil {
			return config.Metric{}, err
		}
		return chosen[0].Definition, nil
	}
	if _, err := os.Stat(args[0]); err != nil && startsAsSQL.MatchString(args[0]) {
		return config.Metric{SQL: args[0]}, nil
	}
	return readMetric(cmd, args[0])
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

// operator is who asks a query of the store itself.
var operator = query.Asker{By: catalog.Owner{Name: audit.Operator}, Sees: metric.AnyDataset}

// outcome is a query's quote if only that was asked for, and otherwise its reply.
type outcome struct {
	quote report.Quote
	reply query.Reply
}

func (f *queryFlags) run(cmd *cobra.Command, args []string) error {
	r, files, err := f.request(cmd, args)
	if err != nil {
		return err
	}
	var out outcome
	if len(files) > 0 {
		out, err = f.askFiles(cmd, r, files)
	} else {
		out, err = f.askArchive(cmd.Context(), r)
	}
	switch {
	case err != nil:
		return err
	case f.plan:
		return printQuote(cmd.OutOrStdout(), out.quote)
	case out.reply.State != query.Done:
		return errors.New("the query was cancelled; what it was charged stays spent")
	}
	fmt.Fprintln(cmd.ErrOrStderr(), strings.TrimSpace(fmt.Sprintf("This answer cost %v. %s", out.reply.Cost, out.reply.Warning)))
	def := *cmp.Or(out.reply.Definition, &r.Metric)
	printWhatLacks(cmd.ErrOrStderr(), def, out.reply.Rows)
	return f.print(cmd.OutOrStdout(), def, out.reply)
}

// printWhatLacks explains an answer that has no values, or lacks a measure in some rows.
func printWhatLacks(w io.Writer, def config.Metric, all []sink.Row) {
	const advice = "--plan says how many it takes, and a larger --share lowers that."
	released := slices.DeleteFunc(slices.Clone(all), func(row sink.Row) bool { return row.Status != sink.Released })
	if len(released) == 0 {
		fmt.Fprintln(w, "No row has values. Too few people look just like none;", advice)
	}
	for _, m := range def.Measures {
		lacksIt := func(row sink.Row) bool {
			_, has := row.Values[m.Name]
			return !has
		}
		canBeLearned := slices.Contains([]string{"count", "sum", "mean", "variance", "quantile", "people"}, m.Kind)
		if canBeLearned && !m.Hidden && slices.ContainsFunc(released, lacksIt) {
			fmt.Fprintf(w, "%s has no value where too few people add to it for its bound to be learned; %s\n", m.Name, advice)
		}
	}
}

func (f *queryFlags) askArchive(ctx context.Context, r query.Request) (out outcome, err error) {
	ctx, stop := untilSignal(ctx)
	defer stop()
	local := func(e *engine.Engine) error {
		q, err := r.Compile(e, operator)
		if err != nil {
			return err
		}
		if !f.plan {
			out.reply, err = queryLocally(ctx, e, q, f.key)
			return err
		}
		if out.quote, err = e.Dataset(q.Metric.Dataset.Name).Queries.Quote(q.Query); err == nil {
			out.quote = q.Explain(out.quote)
		}
		return err
	}
	remote := func(c *client) (err error) {
		if f.plan {
			return c.call(ctx, http.MethodPost, "/v1/queries/plan", r, &out.quote)
		}
		out.reply, err = queryRemotely(ctx, c, r, cmp.Or(f.key, rand.Text()))
		return err
	}
	err = f.localOrRemote(local, remote)
	return out, err
}

func (f *queryFlags) askFiles(cmd *cobra.Command, r query.Request, files []string) (out outcome, err error) {
	files, err = ingest.Expand(files)
	if err != nil {
		return out, err
	}
	asker := operator
	asker.OverFiles = true
	err = f.withEngine(func(e *engine.Engine) error {
		q, err := r.Compile(e, asker)
		if err != nil {
			return err
		}
		overFiles, err := e.Dataset(q.Metric.Dataset.Name).Queries.OverFiles(q.Query)
		if err != nil {
			return err
		}
		if f.plan {
			out.quote = q.Explain(overFiles.Quote())
			return nil
		}
		answer, err := overFiles.Answer(func(router *ingest.Router, stages []ingest.Stage) error {
			if err := readFiles(cmd, router, files, stages...); err != nil {
				return fmt.Errorf("%w\nNothing was charged.", err) //nolint:revive,staticcheck // a sentence for the user
			}
			return nil
		})
		if err == nil {
			out.reply = q.Reply(answer)
		}
		return err
	})
	if errors.Is(err, store.ErrLocked) {
		err = fmt.Errorf("%w; a query over files needs the ledger to itself, so stop noisefloor serve, or send the files to it and ask its archive", err)
	}
	return out, err
}

func queryLocally(ctx context.Context, e *engine.Engine, q query.Question, key string) (query.Reply, error) {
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
	columns := rows.Columns{Groups: def.GroupBy, Running: def.Cumulative, Totals: def.Totals}
	columns.Sliding = def.Every != "" || def.Window == "" // the one row of a whole range needs its end too
	for _, m := range def.Measures {
		if !m.Hidden && (m.Formula != "" || m.Of != "") {
			columns.Formulas = append(columns.Formulas, m.Name)
		}
	}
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
