package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/internal/service/api"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

func auditCommand() *cobra.Command {
	group := groupCommand("audit", "Read and verify the audit log")
	p := projectFlag(group)
	group.AddCommand(auditListCommand(p), auditVerifyCommand(p))
	return group
}

func auditVerifyCommand(p *project) *cobra.Command {
	cmd := &cobra.Command{Use: "verify", Short: "Check that no record has been altered or removed", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var v audit.Verdict
		err := p.ask(cmd.Context(), http.MethodGet, "/v1/audit/verify", nil, &v, func(e *engine.Engine) (err error) {
			if err := e.Audit.Flush(true); err != nil {
				return err
			}
			v, err = e.Audit.Verify()
			return err
		})
		switch {
		case err != nil:
			return err
		case len(v.Problems) > 0:
			return errors.New("the audit log is not sound:\n  " + strings.Join(v.Problems, "\n  "))
		case v.Last == 0:
			fmt.Fprintln(cmd.OutOrStdout(), "The audit log is sound, and has no records yet.")
		default:
			fmt.Fprintf(cmd.OutOrStdout(), "The audit log is sound: records %d to %d. The last signature is %s.\n", v.First, v.Last, v.Signature)
		}
		return nil
	}
	return cmd
}

func auditListCommand(p *project) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List records, oldest first", Args: cobra.NoArgs}
	f := audit.Filter{Limit: 10_000} // of each page
	format := formatFlag(cmd, "text", "jsonl")
	flags := cmd.Flags()
	texts := map[string]*string{"principal": &f.Principal, "action": &f.Action, "dataset": &f.Dataset, "field": &f.Field, "result": &f.Result}
	for name, text := range texts {
		flags.StringVar(text, name, "", "only records with this `"+name+"`")
	}
	layouts := []string{time.RFC3339, time.DateOnly}
	flags.TimeVar(&f.From, "from", time.Time{}, layouts, "only records from this date or `time`")
	flags.TimeVar(&f.To, "to", time.Time{}, layouts, "only records before this date or `time`")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !slices.Contains([]string{"", audit.Done, audit.Refused, audit.Failed}, f.Result) {
			return usagef("--result must be done, refused or failed")
		}
		query := url.Values{"limit": {strconv.Itoa(f.Limit)}, "from": {f.From.Format(time.RFC3339)}, "to": {f.To.Format(time.RFC3339)}}
		for name, text := range texts {
			if *text != "" {
				query.Set(name, *text)
			}
		}
		for {
			var page api.Records
			query.Set("after", fmt.Sprint(f.After))
			err := p.ask(cmd.Context(), http.MethodGet, "/v1/audit?"+query.Encode(), nil, &page, func(e *engine.Engine) (err error) {
				page.Records, err = e.Audit.List(f, func(string) bool { return true })
				return err
			})
			if err != nil {
				return err
			}
			if err := printRecords(cmd.OutOrStdout(), format.value, page.Records); err != nil {
				return err
			}
			if len(page.Records) == 0 && f.After == 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), "No record matches. A filter that is misspelt matches none; docs/guides/audit.md lists the actions.")
			}
			if len(page.Records) < f.Limit {
				return nil
			}
			f.After = page.Records[len(page.Records)-1].Number
		}
	}
	return cmd
}

func printRecords(w io.Writer, format string, records []audit.Record) error {
	if format == "jsonl" {
		return printJSONL(w, records)
	}
	lines := [][]string{{"number", "time", "principal", "action", "dataset", "target", "result", "masked", "count", "fields", "detail"}}
	for _, r := range records {
		count := ""
		if r.Count != 0 {
			count = fmt.Sprint(r.Count)
		}
		lines = append(lines, []string{
			fmt.Sprint(r.Number), r.Time.Format(time.RFC3339), r.Principal, r.Action, r.Dataset, r.Target, r.Result,
			strconv.FormatBool(r.Masked), count, strings.Join(r.Fields, ","), r.Detail,
		})
	}
	return rows.WriteGrid(w, lines)
}
