// Package cli is the noisefloor command. Results go to standard output, and
// progress and exact counts to standard error.
//
// One process at a time can hold the store. So a command that needs it opens it
// if it is free, and otherwise calls the API of the service that holds it
// ([project.localOrRemote]). A command returns an error and never exits: [Main]
// alone prints the error and chooses the exit code.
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

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "noisefloor",
		Short:         "Differentially private statistics over streams of personal events",
		Long:          "Noisefloor turns streams of personal events into statistics that are safe to show.\n\nExit codes: 0 done, 1 failed, 2 wrong usage or configuration, 3 refused by the budget.",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	cobra.EnableCommandSorting = false // the help lists them in this order
	root.AddCommand(
		demoCommand(),
		discoverCommand(),
		initCommand(),
		planCommand(),
		runCommand(),
		serveCommand(),
		workerCommand(),
		statusCommand(),
		budgetCommand(),
		metricCommand(),
		resultsCommand(),
		queryCommand(),
		maskCommand(),
		traceCommand(),
		sendCommand(),
		eraseCommand(),
		keysCommand(),
		auditCommand(),
		reportCommand(),
		backupCommand(),
		restoreCommand(),
		recoverCommand(),
		startAfreshCommand(),
		versionCommand(),
	)
	return root
}

// Main runs the command and returns its exit code.
func Main(args []string) int {
	root := rootCommand()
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
		// An error can quote a file, which must not be able to drive the terminal.
		line = strings.TrimSuffix(line, "\n")
		line = strings.ReplaceAll(line, "\t", "  ")
		fmt.Fprintln(os.Stderr, rows.Printable(line))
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

// usagef returns an error for a mistake in how the command was typed.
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

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintln(cmd.OutOrStdout(), "noisefloor version", version())
		},
	}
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
	c.value = value
	if !slices.Contains(c.allowed, value) {
		return errors.New(config.Suggest(value, c.allowed))
	}
	return nil
}
