package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
)

// mostGapsShown keeps the list of one metric's gaps within a screen or two.
const mostGapsShown = 50

// describeGaps lists the scopes that the input does not touch.
func describeGaps(all []engine.Gaps) string {
	var text strings.Builder
	var looksBack bool
	for _, gaps := range all {
		m := gaps.Metric
		scope := m.ScopeName()
		if m.Slides > 0 {
			scope = "step"
		}
		where := "of the range"
		if m.LooksBack() {
			where = "that it reads, which may lie before --from"
			looksBack = true
		}
		fmt.Fprintf(&text, "%s: the input has no event in %s %s:\n", m.Name(), plural(gaps.Scopes, scope), where)
		for _, span := range gaps.Spans[:min(len(gaps.Spans), mostGapsShown)] {
			fmt.Fprintf(&text, "  from %s to %s\n", report.Bound(time.Unix(span.Start, 0), m.Windows.Zone), report.Bound(time.Unix(span.End, 0), m.Windows.Zone))
		}
		if more := len(gaps.Spans) - mostGapsShown; more > 0 {
			fmt.Fprintf(&text, "  and %d more\n", more)
		}
	}
	if len(all) > 0 {
		text.WriteString("These cost as much as full ones, and stay empty unless --again pays for them anew. If a file is missing, add it, or narrow the range.\n")
	}
	if looksBack {
		text.WriteString("A sliding window or a retention that looks back to them will be too low. If the events begin there, choose a later --from.\n")
	}
	return text.String()
}

var errDeclined = errors.New("the run was stopped; add the missing files, narrow the range, or pass --yes")

// confirmGaps lists the scopes that a run would pay for and leave empty. If there
// is a terminal to ask on, it returns an error unless the answer is yes.
func (f *runFlags) confirmGaps(cmd *cobra.Command, gaps []engine.Gaps, files []string) error {
	list := describeGaps(gaps)
	fmt.Fprint(cmd.ErrOrStderr(), list)
	if list == "" || f.yes {
		return nil
	}

	var terminal *os.File
	switch {
	case isTerminal(os.Stdin):
		terminal = os.Stdin
	case isTerminal(os.Stderr) && slices.Contains(files, "-"): // the events have taken standard input
		var err error
		terminal, err = os.OpenFile("/dev/tty", os.O_RDWR, 0)
		if err != nil {
			return nil // there is no terminal to ask on
		}
		defer terminal.Close()
	default:
		return nil
	}

	var screen io.Writer = os.Stderr
	if !isTerminal(os.Stderr) { // or the run would seem to hang
		screen = terminal
		fmt.Fprint(screen, list)
	}
	fmt.Fprint(screen, "Pay for them and go on? [y/N] ")
	answer, _ := bufio.NewReader(terminal).ReadString('\n') // no answer is no
	if slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return nil
	}
	return errDeclined
}
