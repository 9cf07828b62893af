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
	group.AddCommand(auditListCommand(p), &cobra.Command{
		Use: "verify", Short: "Check that no record has been altered or removed", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var v audit.Verdict
			err := p.ask(cmd.Context(), http.MethodGet, "/v1/audit/verify", nil, &v, func(e *engine.Engine) (err error) {
				if err = e.Audit().Flush(true); err == nil {
					v, err = e.Audit().Verify()
				}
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
		},
	})
	return group
}

func auditListCommand(p *project) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List records, oldest first", Args: cobra.NoArgs}
	f, format, flags := audit.Filter{Limit: 10_000}, formatFlag(cmd, "text", "jsonl"), cmd.Flags()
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
				page.Records, err = e.Audit().List(f, func(string) bool { return true })
				return err
			})
			if err == nil && format.value == "jsonl" {
				err = printJSONL(cmd.OutOrStdout(), page.Records)
			} else if err == nil {
				err = printRecords(cmd.OutOrStdout(), page.Records)
			}
			if err == nil && len(page.Records) == 0 && f.After == 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), "No record matches. A filter that is misspelt matches none; docs/audit.md lists the actions.")
			}
			if err != nil || len(page.Records) < f.Limit {
				return err
			}
			f.After = page.Records[len(page.Records)-1].Number
		}
	}
	return cmd
}

func printRecords(w io.Writer, records []audit.Record) error {
	lines := [][]string{{"number", "time", "principal", "action", "dataset", "target", "result", "masked", "count", "fields", "detail"}}
	for _, r := range records {
		lines = append(lines, []string{
			fmt.Sprint(r.Number), r.Time.Format(time.RFC3339), r.Principal, r.Action, r.Dataset, r.Target, r.Result,
			strconv.FormatBool(r.Masked), strings.TrimPrefix(fmt.Sprint(r.Count), "0"), strings.Join(r.Fields, ","), r.Detail,
		})
	}
	return rows.WriteGrid(w, lines)
}
