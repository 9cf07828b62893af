package cli

import (
	"encoding/csv"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/service/api"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

func eraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "erase -c FILE --dataset D [IDS...]",
		Short: "Erase people, or what has come of age",
		Long: "Erase deletes people's events in open periods, takes them out of open windows, and anonymises their events in ended periods.\n" +
			"With --due it applies the archive's own retention instead, ahead of its schedule. Neither can be undone.",
		Example: "  noisefloor erase -c shop.yaml --dry-run --list requests.txt",
	}
	p := projectFlag(cmd)
	dataset := datasetFlag(cmd)
	format := formatFlag(cmd, "text", "jsonl")
	list := cmd.Flags().String("list", "", "a `file` with an id on each line, or - for standard input, which keeps them out of the shell's history")
	due := cmd.Flags().Bool("due", false, "delete and anonymise by age")
	dryRun := cmd.Flags().Bool("dry-run", false, "only count what would change")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		d, err := p.loadDataset(*dataset)
		if err != nil {
			return err
		}
		persons, err := readIDs(cmd, *list, ids)
		if err != nil {
			return err
		}
		namesPeople := len(persons) > 0
		if *due == namesPeople { // both, or neither
			return usagef("name the people to erase, by their ids or with --list; or else use --due")
		}

		var receipt report.Receipt
		path := "/v1/datasets/" + d.Name
		if *due {
			err = p.ask(cmd.Context(), http.MethodPost, fmt.Sprint(path, "/retention?dry_run=", *dryRun), nil, &receipt, func(e *engine.Engine) (err error) {
				receipt, err = e.Dataset(d.Name).Retention.Apply(audit.Operator, *dryRun)
				return err
			})
		} else {
			request := api.Erasure{Persons: persons, DryRun: *dryRun}
			err = p.ask(cmd.Context(), http.MethodPost, path+"/erasures", request, &receipt, func(e *engine.Engine) (err error) {
				receipt, err = e.Dataset(d.Name).Retention.Erase(request.Persons, audit.Operator, *dryRun)
				return err
			})
		}
		if err != nil {
			return err
		}
		if format.value == "jsonl" {
			return printJSONL(cmd.OutOrStdout(), []report.Receipt{receipt})
		}
		printReceipt(cmd.OutOrStdout(), receipt)
		return nil
	}
	return cmd
}

// readIDs returns the ids given as arguments and those in the file, if there is one, without the blank ones.
func readIDs(cmd *cobra.Command, file string, given []string) (ids []config.Label, err error) {
	if file != "" {
		text, err := readSource(cmd, file)
		if err != nil {
			return nil, err
		}
		for _, line := range strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }) {
			if strings.HasPrefix(line, `"`) { // as a spreadsheet saves one column
				cells, err := csv.NewReader(strings.NewReader(line)).Read()
				if err != nil || len(cells) > 1 {
					return nil, usagef("--list has a line with several cells, or a stray quote; give one id on each line")
				}
				line = cells[0]
			}
			given = append(given, line)
		}
	}
	for _, id := range given {
		if strings.TrimSpace(id) != "" {
			ids = append(ids, config.Label(id))
		}
	}
	return ids, nil
}

func printReceipt(w io.Writer, r report.Receipt) {
	fmt.Fprintf(w, "Receipt %s, for %s:\n", r.ID, r.Dataset)
	for _, line := range []struct {
		n          int64
		noun, rest string
	}{
		{int64(r.Persons), "id", "listed"},
		{r.EventsDeleted, "event", "deleted from open periods"},
		{r.EventsAnonymised, "event", "anonymised"},
		{int64(r.PeriodsRewritten), "period", "rewritten under a new key"},
		{int64(r.PeriodsDeleted), "period", "deleted"},
		{int64(r.CellsCorrected), "unreleased cell", "corrected"},
		{r.ExportsWithheld, "undelivered record", "withheld"},
	} {
		fmt.Fprintf(w, "  %s %s\n", plural(line.n, line.noun), line.rest)
	}
	if r.Persons > 0 && r.EventsDeleted+r.EventsAnonymised+int64(r.CellsCorrected)+r.ExportsWithheld == 0 {
		fmt.Fprintln(w, "Nothing of theirs was found. Check that the ids are written as the events have them.")
	}
	if r.BlockedUntil != nil {
		fmt.Fprintf(w, "The archive takes no event of theirs until %s.\n", r.BlockedUntil.Format(time.RFC3339))
	}
	if r.DryRun {
		fmt.Fprintln(w, "This was a dry run over the archive: nothing was changed.")
	}
}
