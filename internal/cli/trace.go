package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/envelope"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/trace"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// mostFindingsShown keeps the text of a trace within a few screens.
const mostFindingsShown = 100

type traceFlags struct {
	*project
	dataset          *string
	export, from, to string
	wait             time.Duration
	format           *choice
}

func traceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace -c FILE --export NAME",
		Short: "Check an export against its source topic and the policy",
		Long: "Trace masks a stretch of the source topic again, and reports the export's records that are missing, extra or masked differently.\n" +
			"It gives offsets, and never a value. It exits with 1 if it finds any.",
		Example: "  noisefloor trace -c shop.yaml --export partners --from 2026-03-02 --to 2026-03-03",
		Args:    cobra.NoArgs,
	}
	f := traceFlags{project: projectFlag(cmd), dataset: datasetFlag(cmd), format: formatFlag(cmd, "text", "jsonl")}
	cmd.Flags().StringVar(&f.export, "export", "", "the export's `name`, if there are several")
	cmd.Flags().StringVar(&f.from, "from", "", "start at the source's messages that Kafka stamped at this `time`, and not at its oldest")
	cmd.Flags().StringVar(&f.to, "to", "", "end before those of this `time`, and not at its newest")
	cmd.Flags().DurationVar(&f.wait, "wait", 5*time.Second, "how long to wait for records that are still on their way")
	cmd.RunE = f.run
	return cmd
}

func (f *traceFlags) run(cmd *cobra.Command, _ []string) error {
	d, err := f.loadDataset(*f.dataset)
	if err != nil {
		return err
	}
	t := trace.Trace{Patience: f.wait}
	if t.Export, err = findExport(d, f.export); err != nil {
		return err
	}
	if t.From, t.To, err = optionalRange(d, f.from, f.to); err != nil {
		return err
	}
	if !f.hasStore() {
		return usagef("%s has no store, and only the keys of the one that wrote the export can check it; run this beside the service", f.file)
	}
	ring, secret, err := f.keys()
	if err != nil {
		return err
	}
	t.Policy = mask.NewPolicy(d, secret, f.config.Discovery.Finder())
	if t.Opener, err = envelope.NewOpener(secret, d.Name); err != nil {
		return err
	}

	found, err := t.Run(cmd.Context())
	if err != nil {
		return err
	}
	faults := len(found.Findings) + found.Unlisted
	record := audit.Record{Time: time.Now(), Principal: audit.Operator, Action: "export.trace", Dataset: d.Name, Target: t.Export.Name}
	record.Detail = fmt.Sprintf("%d matched, %d faults", found.Matched, faults)
	if faults > 0 {
		record.Result = audit.Failed
	}
	if err := audit.Leave(ring, record); err != nil {
		return err
	}

	if f.format.value == "jsonl" {
		printTraceCounts(cmd.ErrOrStderr(), found)
		err = printJSONL(cmd.OutOrStdout(), found.Findings)
	} else {
		printTraceCounts(cmd.OutOrStdout(), found)
		printFindings(cmd.OutOrStdout(), found.Findings)
	}
	switch {
	case err != nil:
		return err
	case faults > 0:
		return fmt.Errorf("the export %s is not what the policy makes of its source: %s", t.Export.Name, plural(int64(faults), "fault"))
	case found.Read+found.OverHTTP == 0:
		return fmt.Errorf("the stretch has no message, so nothing of the export %s was checked; widen --from and --to", t.Export.Name)
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "No record is missing, extra or masked differently.")
	return nil
}

// findExport returns a dataset's export, or with no name its only one.
func findExport(d *config.Dataset, name string) (config.Export, error) {
	var names []string
	for _, x := range d.Exports {
		if x.Name == name || name == "" && len(d.Exports) == 1 {
			return x, nil
		}
		names = append(names, x.Name)
	}
	switch {
	case len(names) == 0:
		return config.Export{}, usagef("--export: %s has no exports; add one under its exports:", d.Name)
	case name == "":
		return config.Export{}, usagef("%s has several exports; choose one with --export: %s", d.Name, strings.Join(names, ", "))
	}
	return config.Export{}, usagef("--export: %s has no export %q; %s", d.Name, name, config.Suggest(name, names))
}

// optionalRange reads --from and --to in a dataset's zone. One that is left out is the zero time.
func optionalRange(d *config.Dataset, fromText, toText string) (from, to time.Time, err error) {
	read := func(flag, text string) time.Time {
		if text == "" {
			return time.Time{}
		}
		t, mistake := d.ParseTime(flag, text)
		if mistake != nil {
			err = usagef("%s %s", flag, mistake.Problem)
		}
		return time.Unix(t, 0).UTC()
	}
	from = read("--from", fromText)
	to = read("--to", toText)
	if err == nil && !to.IsZero() && !from.Before(to) {
		err = usagef("--from must be before --to, which is not included")
	}
	return from, to, err
}

func printTraceCounts(w io.Writer, r trace.Report) {
	for _, s := range r.Stretch {
		fmt.Fprintf(w, "Read %s/%d from offset %d to %d.\n", s.Topic, s.Partition.Partition, s.Start, s.End-1)
	}
	fmt.Fprintf(w, "Of %s, the policy exports %d, and the export has %d exactly so.\n", plural(int64(r.Read), "message"), r.Expected, r.Matched)
	for _, other := range []struct {
		count int
		what  string
	}{
		{r.Repeated, "were delivered again, which is allowed"},
		{r.OverHTTP, "came over HTTP, so only their fingerprints could be checked"},
		{r.Gone, "are of messages that the source no longer has, so only their fingerprints could be checked"},
		{r.Outside, "are of messages outside the stretch, so only their fingerprints were checked"},
	} {
		if other.count > 0 {
			fmt.Fprintf(w, "Records that %s: %d.\n", other.what, other.count)
		}
	}
}

func printFindings(w io.Writer, findings []trace.Finding) {
	for _, f := range findings[:min(len(findings), mostFindingsShown)] {
		var places []string
		if f.Source != nil {
			places = append(places, "source "+f.Source.String())
		}
		if f.Export != nil {
			places = append(places, "export "+f.Export.String())
		}
		fmt.Fprintf(w, "%s: %s: %s\n", f.Kind, strings.Join(places, ", "), f.Why)
	}
	if more := len(findings) - mostFindingsShown; more > 0 {
		fmt.Fprintf(w, "and %d more, which --format jsonl lists\n", more)
	}
}
