package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/internal/service/api"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// rowsInAPage is the most that the API gives at once.
const rowsInAPage = 100_000

type resultsFlags struct {
	*project
	query           results.Query // without its name and its range
	from, to        string
	address, output string
	format          *choice
}

func resultsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "results -c FILE [METRICS...]",
		Short: "Print stored releases, at no cost",
		Long: "Results prints what some metrics, or all, have released. While serve holds the store it goes through the API,\n" +
			"with the token in NOISEFLOOR_TOKEN or NOISEFLOOR_ADMIN_TOKEN, and the values then have serving noise too.",
		Example: "  noisefloor results -c shop.yaml sales --from 2026-03-01 --rollup 1w --group country:FR --format csv",
	}
	f := &resultsFlags{project: projectFlag(cmd), format: formatFlag(cmd, "table", "csv", "jsonl", "parquet")}
	flags := cmd.Flags()
	flags.StringVar(&f.from, "from", "", "only windows that start at or after this date or `time`, in the dataset's zone")
	flags.StringVar(&f.to, "to", "", "only windows that start before this `time`")
	flags.StringArrayVar(&f.query.Group, "group", nil, "only the groups with this `field:label`; may be repeated")
	flags.IntVar(&f.query.Top, "top", 0, "only this `number` of each window's groups, the largest by the first value")
	flags.StringVar(&f.query.By, "by", "", "the `value` by which --top ranks, in place of the first")
	flags.IntVar(&f.query.Last, "last", 0, "only this `number` of the range's windows, the newest")
	flags.StringVar(&f.query.Rollup, "rollup", "", "sum the windows in each stretch of this `length`, such as 1d")
	flags.StringVar(&f.query.Trailing, "trailing", "", "at each window's end, sum the windows of this `length` of time before it")
	flags.StringArrayVar(&f.query.SumOver, "sum-over", nil, "add up the groups that differ only in this `field`; may be repeated")
	flags.StringVar(&f.query.Rows, "rows", "", "which `kinds` of row to give, with commas between: groups, total and rest")
	flags.StringVar(&f.query.Compare, "compare", "", "compare each row with the previous one, or with the one this `length` of time before")
	flags.StringVarP(&f.output, "output", "o", "", "write to this new `file`, and not to standard output")
	flags.StringVar(&f.address, "url", "", "ask the service at this base `URL`, which needs no configuration")
	cmd.RunE = f.run
	return cmd
}

// A pageReader gives one page of a metric's results.
type pageReader func(results.Query) (*results.Described, error)

// table is all the pages of one metric.
type table struct {
	name    string
	zone    *time.Location
	columns rows.Columns
	rows    []sink.Row
	notes   []string
}

func (f *resultsFlags) run(cmd *cobra.Command, names []string) error {
	switch {
	case f.query.Top < 0 || f.query.Last < 0:
		return usagef("--top and --last must be 1 or more")
	case f.format.value == "parquet" && f.output == "" && isTerminal(os.Stdout):
		return usagef("Parquet is not text; name a file with --output, or redirect standard output")
	}
	tables, err := f.read(cmd.Context(), names)
	if bad, isBad := errors.AsType[*results.BadQuery](err); isBad {
		return usagef("--%s: %s", strings.ReplaceAll(bad.Parameter, "_", "-"), bad.Problem)
	}
	if err != nil {
		return err
	}
	for _, t := range tables {
		if len(t.rows) == 0 {
			t.notes = append(t.notes, "No release fits.")
		}
		for _, note := range t.notes {
			printLines(cmd.ErrOrStderr(), []string{t.name + ": " + note})
		}
	}
	write := func(w io.Writer) error { return writeTables(w, f.format.value, tables) }
	if f.output != "" {
		return writeNew(f.output, write)
	}
	return write(cmd.OutOrStdout())
}

func (f *resultsFlags) read(ctx context.Context, names []string) (tables []table, err error) {
	remote := func(c *client) error {
		var list api.Metrics
		if len(names) == 0 {
			if err := c.call(ctx, http.MethodGet, "/v1/metrics", nil, &list); err != nil {
				return err
			}
		}
		var registered []string
		for _, m := range list.Metrics {
			registered = append(registered, m.Name)
		}
		tables, err = f.readAll(pagesFrom(ctx, c), names, registered)
		return err
	}
	if address := cmp.Or(f.address, os.Getenv("NOISEFLOOR_URL")); address != "" {
		c, err := newClient(nil, address)
		if err != nil {
			return nil, err
		}
		err = remote(c)
		return tables, err
	}

	if err := f.load(); err != nil {
		return nil, err
	}
	if !f.hasStore() {
		return nil, fmt.Errorf("%s has no store yet, so nothing has been released; use noisefloor run or noisefloor serve", f.file)
	}
	local := func(e *engine.Engine) error {
		stored, err := e.Releases.Names()
		if err != nil {
			return err
		}
		tables, err = f.readAll(pagesIn(e), names, stored)
		return err
	}
	err = f.localOrRemote(local, remote)
	return tables, err
}

// readAll reads the metrics that were named or, if none was, all that are known.
func (f *resultsFlags) readAll(read pageReader, named, known []string) (tables []table, err error) {
	if len(named) == 0 && len(known) == 0 {
		return nil, errors.New("no metric has results yet")
	}
	if len(named) > 0 {
		known = named
	}
	for _, name := range known {
		t, err := f.readMetric(read, name)
		if err != nil {
			return nil, err
		}
		tables = append(tables, t)
	}
	return tables, nil
}

func (f *resultsFlags) readMetric(read pageReader, name string) (table, error) {
	// The range is in the zone of the metric's dataset, which only its results are sure to know.
	first, err := read(results.Query{Name: name, Limit: 1})
	if err != nil {
		return table{}, err
	}
	t := table{name: name}
	if t.zone, err = time.LoadLocation(first.Zone); err != nil {
		return t, err
	}
	from, to, err := optionalRange(&config.Dataset{Time: config.Time{Zone: config.Zone{Location: t.zone}}}, f.from, f.to)
	if err != nil {
		return t, err
	}

	q := f.query
	q.Name = name
	q.Limit = rowsInAPage
	if !from.IsZero() {
		q.From = from.Format(time.RFC3339)
	}
	if !to.IsZero() {
		q.To = to.Format(time.RFC3339)
	}
	for more := true; more; more = q.Cursor != "" {
		page, err := read(q)
		if err != nil {
			return t, err
		}
		t.columns.Join(page.Columns)
		t.rows = append(t.rows, page.Rows...)
		for _, note := range page.Notes {
			if !slices.Contains(t.notes, note) {
				t.notes = append(t.notes, note)
			}
		}
		q.Cursor = page.Next
	}
	return t, nil
}

// pagesIn reads the releases as they were made, which is how run prints them.
func pagesIn(e *engine.Engine) pageReader {
	return func(q results.Query) (*results.Described, error) {
		view, err := api.ViewOf(e.Config(), q)
		if err != nil {
			return nil, err
		}
		page, err := results.Read(results.AsMade{Log: e.Releases}, q, view, func(string) bool { return true })
		if err != nil {
			return nil, err
		}
		if len(page.Rows) == 0 {
			stored, err := e.Releases.Names()
			isConfigured := slices.ContainsFunc(e.Config().Metrics, func(def config.Metric) bool { return def.Name == q.Name })
			if err == nil && !isConfigured && !slices.Contains(append(stored, e.Metrics.Names()...), q.Name) {
				err = usagef("no metric %q has results; %s", q.Name, config.Suggest(q.Name, stored))
			}
			if err != nil {
				return nil, err
			}
		}
		e.Audit.Tally(e.Metrics.ReadRecord(q.Name, page.Dataset, audit.Operator))
		return page.Describe(api.ZoneOf(e.Config(), page.Dataset)), nil
	}
}

func pagesFrom(ctx context.Context, c *client) pageReader {
	return func(q results.Query) (*results.Described, error) {
		query := url.Values{"format": {"described"}, "group": q.Group, "sum_over": q.SumOver}
		for name, number := range map[string]int{"limit": q.Limit, "top": q.Top, "last": q.Last} {
			query.Set(name, strconv.Itoa(number))
		}
		optional := map[string]string{
			"from": q.From, "to": q.To, "cursor": q.Cursor,
			"rollup": q.Rollup, "trailing": q.Trailing, "compare": q.Compare,
			"rows": q.Rows, "by": q.By,
		}
		for name, value := range optional {
			if value != "" {
				query.Set(name, value)
			}
		}
		page := &results.Described{}
		return page, c.call(ctx, http.MethodGet, "/v1/metrics/"+url.PathEscape(q.Name)+"/results?"+query.Encode(), nil, page)
	}
}

// writeTables gives each metric a table of its own to read, or all of them one for a program.
func writeTables(w io.Writer, format string, tables []table) error {
	var columns rows.Columns
	var all []sink.Row
	for _, t := range tables {
		columns.Join(t.columns)
		all = append(all, t.rows...)
	}
	switch format {
	case "csv":
		return rows.WriteCSV(w, columns, all)
	case "jsonl":
		return rows.WriteJSONL(w, all)
	case "parquet":
		return rows.WriteParquet(w, columns, all)
	}
	tables = slices.DeleteFunc(slices.Clone(tables), func(t table) bool { return len(t.rows) == 0 })
	for i, t := range tables {
		if i > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintf(w, "%s: times are in %v; each number has its 95%% interval, after ± or in brackets\n", rows.Printable(t.name), t.zone)
		if err := rows.WriteTable(w, t.columns, t.rows, t.zone); err != nil {
			return err
		}
	}
	return nil
}
