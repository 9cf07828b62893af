package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/internal/service/api"
)

func metricCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "metric",
		Short: "Add, list, show and remove metrics in a running service",
		Long:  "These commands call the API, with the token in NOISEFLOOR_TOKEN or NOISEFLOOR_ADMIN_TOKEN.\nThey find it through --url, NOISEFLOOR_URL or the configuration.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	p := projectFlag(group)
	address := group.PersistentFlags().String("url", "", "the service's base `URL`")
	subcommand := func(use, short string, args int, run metricAction) *cobra.Command {
		cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(args)}
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			c, err := metricClient(p.file, *address)
			if err != nil {
				return err
			}
			return run(cmd, c, strings.Join(args, ""))
		}
		return cmd
	}
	add := subcommand("add FILE", "Register the metric in a YAML, JSON or SQL file, or - for standard input", 1, addMetric)
	add.Flags().Bool("plan", false, "only say what it would cost")
	group.AddCommand(
		add,
		subcommand("list", "List the registered metrics", 0, listMetrics),
		subcommand("show NAME", "Show a metric, its plan and its versions", 1, showMetric),
		subcommand("rm NAME", "End a metric; its results stay readable", 1, changeMetric(http.MethodDelete, "", "Removed")),
		subcommand("suspend NAME", "Stop a metric and free its memory; its windows are marked lost", 1, changeMetric(http.MethodPost, "/suspend", "Suspended")),
		subcommand("resume NAME", "Start a suspended metric again", 1, changeMetric(http.MethodPost, "/resume", "Resumed")),
	)
	return group
}

// metricAction is a subcommand's work. argument is its only one, or empty.
type metricAction func(cmd *cobra.Command, c *client, argument string) error

// metricClient finds the service. It reads the configuration only if no address is given.
func metricClient(file, address string) (*client, error) {
	if base := cmp.Or(address, os.Getenv("NOISEFLOOR_URL")); base != "" {
		return newClient(nil, base)
	}
	c, err := config.Load(file)
	if err != nil {
		return nil, err
	}
	return newClient(c, "")
}

// changeMetric returns the action that makes one request about a metric, and says that it is done.
func changeMetric(method, suffix, done string) metricAction {
	return func(cmd *cobra.Command, c *client, name string) error {
		err := c.call(cmd.Context(), method, "/v1/metrics/"+url.PathEscape(name)+suffix, nil, nil)
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), done, name+".")
		}
		return err
	}
}

// startsAsSQL matches a statement, which no definition in YAML or JSON looks like.
var startsAsSQL = regexp.MustCompile(`(?i)^\s*(--[^-]|/\*|(select|with)\s)`)

// readMetric reads a definition, or one SQL statement. That is named after its file.
func readMetric(cmd *cobra.Command, file string) (config.Metric, error) {
	source, err := readSource(cmd, file)
	if err != nil {
		return config.Metric{}, usagef("%v", err)
	}
	if name, isSQL := strings.CutSuffix(filepath.Base(file), ".sql"); isSQL || startsAsSQL.Match(source) {
		def := config.Metric{SQL: string(source)}
		if config.CheckName("", name) == nil {
			def.Name = name
		}
		return def, nil
	}
	return config.ParseMetric(file, source)
}

func printQuote(w io.Writer, quote report.Quote) error {
	printPlan(w, planned{Plan: quote.Plan})
	fmt.Fprintln(w, quote.Left)
	if !quote.Fits {
		return &exitError{exitRefused, quote.Refusal}
	}
	return nil
}

func addMetric(cmd *cobra.Command, c *client, file string) error {
	def, err := readMetric(cmd, file)
	if err != nil {
		return err
	}

	w := cmd.OutOrStdout()
	var quote report.Quote
	if err := c.call(cmd.Context(), http.MethodPost, "/v1/plan", def, &quote); err != nil {
		return err
	}
	if planOnly, _ := cmd.Flags().GetBool("plan"); planOnly {
		return printQuote(w, quote)
	}
	var m report.Metric
	if err := c.call(cmd.Context(), http.MethodPost, "/v1/metrics", def, &m); err != nil {
		return err
	}
	printPlan(w, planned{Plan: *m.Plan})
	if quote.History != nil {
		fmt.Fprintf(w, "Its history cost %v.\n", quote.History)
	}
	fmt.Fprintf(w, "Version %d is %s. Its next release is due at %s.\n", m.Number, m.State, m.NextDue.Format(time.RFC3339))
	return nil
}

func listMetrics(cmd *cobra.Command, c *client, _ string) error {
	var list api.Metrics
	if err := c.call(cmd.Context(), http.MethodGet, "/v1/metrics", nil, &list); err != nil {
		return err
	}
	lines := [][]string{{"name", "dataset", "window", "epsilon", "version", "state", "owner", "description"}}
	for _, m := range list.Metrics {
		lines = append(lines, []string{m.Name, m.Dataset, m.Window, costOf(m), strconv.Itoa(m.Number), m.State, m.Owner, m.Description})
	}
	return rows.WriteGrid(cmd.OutOrStdout(), lines)
}

func showMetric(cmd *cobra.Command, c *client, name string) error {
	var m report.Metric
	if err := c.call(cmd.Context(), http.MethodGet, "/v1/metrics/"+url.PathEscape(name), nil, &m); err != nil {
		return err
	}
	definition, err := yaml.Marshal(m.Definition())
	if err != nil {
		return err
	}
	w := cmd.OutOrStdout()
	for line := range strings.SplitSeq(string(definition), "\n") {
		fmt.Fprintln(w, rows.Printable(line))
	}
	m.Plan.Translation = nil // the definition has just shown that
	printPlan(w, planned{Plan: *m.Plan})
	lines := [][]string{{"version", "state", "owner", "registered", "until"}}
	for _, v := range append([]report.Version{m.Version}, m.Earlier...) {
		line := []string{strconv.Itoa(v.Number), v.State, v.Owner, v.Registered.Format(time.RFC3339)}
		if v.Until != nil {
			line = append(line, v.Until.Format(time.RFC3339))
		}
		lines = append(lines, line)
	}
	return rows.WriteGrid(w, lines)
}

// costOf gives the epsilon of each of a metric's scopes. Where that follows from a
// share, or from rho, it adds the share, since that is what adds up.
func costOf(m report.Metric) string {
	if m.Share == nil && m.Plan.Rho == 0 {
		return plain(m.Epsilon) + " per " + m.Plan.Per
	}
	return fmt.Sprintf("%s per %s (%s of the budget)", report.Rounded(m.Plan.Epsilon), m.Plan.Per, budget.Percent(m.Plan.Share))
}
