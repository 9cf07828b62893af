// Package cli is the noisefloor command. Results go to standard output, and
// progress and exact counts to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
)

// The exit codes.
const (
	exitFailed  = 1
	exitUsage   = 2
	exitRefused = 3
)

// Main runs the command and returns its exit code.
func Main(args []string) int {
	root := &cobra.Command{
		Use:           "noisefloor",
		Short:         "Differentially private statistics over streams of personal events",
		Long:          "Noisefloor turns streams of personal events into statistics that are safe to show.\n\nExit codes: 0 done, 1 failed, 2 wrong usage or configuration, 3 refused by the budget.",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(demoCommand(), discoverCommand(), initCommand(), planCommand(), runCommand(), serveCommand(), workerCommand(), statusCommand())
	root.AddCommand(budgetCommand(), metricCommand())
	root.AddCommand(queryCommand(), maskCommand(), sendCommand(), eraseCommand(), keysCommand(), auditCommand())
	root.AddCommand(backupCommand(), restoreCommand(), recoverCommand(), startAfreshCommand(), &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "noisefloor version", version()) },
	})
	root.SetArgs(args)

	// Whatever fails before a command starts is a mistake in how it was typed.
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if !started {
		err = usagef("%v\nSee `%s --help`.", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	for line := range strings.Lines("noisefloor: " + err.Error()) {
		fmt.Fprintln(os.Stderr, rows.Printable(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")))
	}
	return exitCode(err)
}

// groupCommand returns a command that only holds others.
func groupCommand(name, short string) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		Long: short + ".\nWhile serve holds the store these go through its API, with the token in NOISEFLOOR_TOKEN or NOISEFLOOR_ADMIN_TOKEN.",
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
}

// exitError is an error that knows its exit code.
type exitError struct {
	code    int
	message string
}

func (e *exitError) Error() string { return e.message }

func usagef(format string, args ...any) error {
	return &exitError{exitUsage, fmt.Sprintf(format, args...)}
}

func exitCode(err error) int {
	if e, ok := errors.AsType[*exitError](err); ok {
		return e.code
	}
	switch {
	case is[*config.Error](err), is[*engine.RangeError](err), errors.Is(err, engine.ErrKeyReused):
		return exitUsage
	case is[*budget.Refusal](err):
		return exitRefused
	}
	return exitFailed
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// untilSignal returns a context that ends at SIGINT or SIGTERM. A second signal
// ends the process at once.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// choice is a flag that takes one of a few words. The first is its default.
type choice struct {
	value   string
	allowed []string
}

func formatFlag(cmd *cobra.Command, allowed ...string) *choice {
	c := &choice{allowed[0], allowed}
	cmd.Flags().Var(c, "format", "the form of the output")
	return c
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if c.value = value; !slices.Contains(c.allowed, value) {
		return errors.New(config.Suggest(value, c.allowed))
	}
	return nil
}
