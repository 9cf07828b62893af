package cli

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

type runFlags struct {
	*project
	*selection
	from, to      string
	again, dryRun bool
	yes, skip     bool
	format        *choice
}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run -c FILE --from T --to T FILES...",
		Short: "Release metrics from files, or - for standard input",
		Long: "Run reads files, charges the budget and prints the releases. It commits all or nothing.\n" +
			"Windows that a definition has already released are printed from the store, at no cost.\n" +
			"It then gives the sinks what they lack. If one is down it warns, and still succeeds.\n" +
			"If the dataset has closing: load, run hands the files to the service, if that is running.",
		Example: "  noisefloor run -c shop.yaml --from 2026-03-01 --to 2026-04-01 orders/*.csv",
	}
	f := runFlags{project: projectFlag(cmd), selection: selectionFlags(cmd), format: formatFlag(cmd, "table", "jsonl", "csv")}
	cmd.Flags().StringVar(&f.from, "from", "", "the start of the range: a date or `time`, in the dataset's zone")
	cmd.Flags().StringVar(&f.to, "to", "", "the end of the range, a `time` that is not included")
	cmd.Flags().BoolVar(&f.again, "again", false, "pay for new releases of windows that already have one")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "read everything and report dropped rows, but charge and release nothing")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask before paying for periods or windows in which the input has no event")
	cmd.Flags().BoolVar(&f.skip, "skip", false, "under closing: load, stop waiting for the files of the range")
	cmd.RunE = onFiles(f.run)
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, files []string) error {
	if err := f.load(); err != nil {
		return err
	}
	metrics, err := f.choose(f.project, true)
	if err != nil {
		return err
	}
	dataset := metrics[0].Dataset
	needsNoFiles := f.skip || dataset.ClosesOnLoad() && f.yes // the latter loads a day on which nothing happened
	switch {
	case f.skip && (!dataset.ClosesOnLoad() || len(files) > 0 || f.dryRun || f.again):
		return usagef("--skip is for a dataset with closing: load, and takes only --from and --to")
	case len(files) == 0 && !needsNoFiles:
		return usagef("name the files to read, or - for standard input")
	}
	span, err := f.span(metrics)
	if err != nil {
		return err
	}
	if f.dryRun {
		return f.runDry(cmd, metrics, span, files)
	}
	if dataset.ClosesOnLoad() {
		l := &loader{runFlags: f, cmd: cmd, dataset: dataset, span: span, files: files}
		if f.skip {
			return l.skip()
		}
		return l.load(metrics)
	}

	err = f.withEngine(func(e *engine.Engine) error {
		run, err := e.Dataset(metrics[0].Dataset.Name).NewRun(metrics, span, f.again)
		if err != nil {
			return err
		}
		defer run.Close()
		run.UseDisk(string(f.config.DataDir), engine.RunRoom)
		run.CountCuts()
		// A run that costs nothing has every window stored already, and needs no input.
		if run.Cost() != (budget.Cost{}) {
			if err := f.feed(cmd, run, files); err != nil {
				return fmt.Errorf("%w\nNothing was charged.", err) //nolint:revive,staticcheck // a sentence for the user
			}
		}
		before, _ := e.Releases.Newest()
		results, err := run.Commit()
		if err != nil {
			return err
		}
		printCharge(cmd.ErrOrStderr(), dataset.Name, run.Cost(), run.Price())
		printNotes(cmd.ErrOrStderr(), metrics, results)
		printCuts(cmd.ErrOrStderr(), run.Cuts())
		deliver(cmd, e, before) // first, since a closed pipe would end the program
		return printResults(cmd.OutOrStdout(), f.format.value, metrics, results)
	})
	if errors.Is(err, store.ErrLocked) {
		return fmt.Errorf("%w; a run needs the ledger to itself, so stop noisefloor serve or wait for the other run. A dataset with closing: load takes files while it is served", err)
	}
	return err
}

// allTime is the range of a dry run that is given none.
var allTime = window.Span{Start: math.MinInt64, End: math.MaxInt64}

// runDry reads the files as a run would, without the store.
func (f *runFlags) runDry(cmd *cobra.Command, metrics []*metric.Metric, span window.Span, files []string) error {
	defer fmt.Fprintln(cmd.ErrOrStderr(), "This was a dry run: nothing was charged or released.")
	router := f.throwawayRouter(metrics)
	if span == allTime {
		return readFiles(cmd, router.Within(span), files)
	}
	reads := span
	for _, m := range metrics {
		reads.Start = min(reads.Start, m.ReadsFrom(span.Start))
	}
	coverage := engine.NewCoverage(metrics, span)
	if err := readFiles(cmd, router.Within(reads), files, coverage.Add); err != nil {
		return err
	}
	fmt.Fprint(cmd.ErrOrStderr(), describeGaps(coverage.Gaps()))
	return nil
}

// feed gives a run its input. Unless it returns nil, the run must not commit.
func (f *runFlags) feed(cmd *cobra.Command, run *engine.Run, files []string) error {
	router, stages := run.Intake()
	coverage := run.Coverage()
	if err := readFiles(cmd, router, files, append(stages, coverage.Add)...); err != nil {
		return err
	}
	return f.confirmGaps(cmd, coverage.Gaps(), files)
}

// span returns the range that --from and --to give, once it is checked against the metrics.
func (f *runFlags) span(metrics []*metric.Metric) (window.Span, error) {
	if f.dryRun && f.from == "" && f.to == "" {
		return allTime, nil
	}
	read := func(flag, text string) (int64, error) {
		t, mistake := metrics[0].Dataset.ParseTime(flag, text)
		if mistake != nil {
			return 0, usagef("%s %s. The range cannot come from the events, since that would reveal the first and the last", flag, mistake.Problem)
		}
		return t, nil
	}
	from, err := read("--from", f.from)
	if err != nil {
		return window.Span{}, err
	}
	to, err := read("--to", f.to)
	if err != nil {
		return window.Span{}, err
	}
	span := window.Span{Start: from, End: to}
	if metrics[0].Dataset.ClosesOnLoad() { // its windows wait for the rest of their scope
		return span, nil
	}
	if !f.dryRun {
		if err := engine.CheckBegun(metrics, span, time.Now()); err != nil {
			return span, err
		}
	}
	return span, engine.CheckRange(metrics, span)
}

func printCharge(w io.Writer, dataset string, cost budget.Cost, price report.Cost) {
	if cost.Rho > 0 {
		fmt.Fprintf(w, "Charged %s %v.\n", dataset, price)
	} else if cost != (budget.Cost{}) {
		fmt.Fprintf(w, "Charged %v in all to the lifetime of %s.\n", cost, dataset)
	}
}

// printNotes explains any result that could surprise.
func printNotes(w io.Writer, metrics []*metric.Metric, results engine.Results) {
	for _, m := range metrics {
		var stored, early, lacking, lookingBack int64
		for r := range results[m.Name()] {
			switch {
			case r.Stored:
				stored++
			case !r.Partial:
			case m.Dataset.ClosesOnLoad() && r.End.Before(time.Now()):
				lacking++
			case m.LooksBack() && r.End.Before(time.Now()):
				lookingBack++
			default:
				early++
			}
		}
		if stored > 0 {
			fmt.Fprintf(w, "%s: %s had been released already. This is the stored release, and the input was not used for it; --again pays for a new one.\n",
				m.Name(), plural(stored, "window"))
		}
		if early > 0 {
			fmt.Fprintf(w, "%s: %s had not ended. Such rows are marked partial, and releasing them later, with --again, is paid for again.\n", m.Name(), plural(early, "window"))
		}
		if lacking > 0 {
			fmt.Fprintf(w, "%s: %s needed files from before the metric began, or that were skipped. Such rows are marked partial.\n", m.Name(), plural(lacking, "window"))
		}
		if lookingBack > 0 {
			fmt.Fprintf(w, "%s: %s looked back to before --from and the metric's first release, where the files may have nothing. Such rows are marked partial.\n",
				m.Name(), plural(lookingBack, "window"))
		}
		printWhyEmpty(w, m, results[m.Name()])
	}
}

// printResults makes the rows of one window at a time, since a long run has too many to hold.
func printResults(w io.Writer, format string, metrics []*metric.Metric, results engine.Results) error {
	switch format {
	case "jsonl":
		return rows.StreamJSONL(w, rowsOf(results, metrics...))
	case "csv":
		return rows.StreamCSV(w, columnsOf(results, metrics...), rowsOf(results, metrics...))
	}
	for i, m := range metrics {
		if i > 0 {
			fmt.Fprintln(w)
		}
		size := m.WindowSize().String()
		if m.Slides > 0 {
			size += fmt.Sprintf(", one every %v,", m.Windows.Size)
		}
		fmt.Fprintf(w, "%s: windows of %s in %v; each number has its 95%% interval, after ± or in brackets\n", m.Name(), size, m.Windows.Zone)
		if err := rows.StreamTable(w, columnsOf(results, m), rowsOf(results, m), m.Windows.Zone); err != nil {
			return err
		}
	}
	return nil
}

func columnsOf(results engine.Results, metrics ...*metric.Metric) (columns rows.Columns) {
	for _, m := range metrics {
		// A release lacks the measures that have no bound yet, and they keep their columns.
		columns.Add(sink.Release{Measures: metric.Outputs(m.Definition)})
		columns.Learned = columns.Learned || m.Learns()
		for r := range results[m.Name()] {
			columns.Add(r.Release)
		}
	}
	return columns
}

func rowsOf(results engine.Results, metrics ...*metric.Metric) iter.Seq[sink.Row] {
	return func(yield func(sink.Row) bool) {
		for _, m := range metrics {
			for r := range results[m.Name()] {
				for _, row := range r.Rows() {
					if !yield(row) {
						return
					}
				}
			}
		}
	}
}
