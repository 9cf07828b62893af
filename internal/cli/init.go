package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/cli/starter"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "init FILE",
		Short:   "Draft a configuration from a sample of events",
		Example: "  noisefloor init orders.csv > noisefloor.yaml",
		Args:    cobra.ExactArgs(1),
	}
	var hints starter.Hints
	flags := cmd.Flags()
	output := flags.StringP("output", "o", "", "write to this new `file`, and not to standard output")
	zone := flags.String("zone", "UTC", "the `zone` of calendar days, such as Europe/London")
	flags.StringVar(&hints.Person, "person", "", "the `field` that says whose event it is, or several with commas, best first")
	flags.StringVar(&hints.Time, "time", "", "the `field` that holds the time")
	flags.StringVar(&hints.TimeFormat, "time-format", "", "how times are written, a `format` such as \"%d/%m/%Y %H:%M\"")
	flags.StringVar(&hints.Encoding, "encoding", "", "the file's `encoding`, if it is not UTF-8")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkHints(&hints, *zone); err != nil {
			return err
		}
		if stdin, ok := cmd.InOrStdin().(*os.File); ok && args[0] != "-" && isTerminal(stdin) && isTerminal(os.Stderr) {
			hints.Ask = prompt(stdin, cmd.ErrOrStderr())
		}
		draft, err := draftFrom(cmd, args[0], hints)
		if err != nil {
			return err
		}
		write := func(w io.Writer) error {
			_, err := io.WriteString(w, draft.YAML)
			return err
		}
		if *output == "" {
			err = write(cmd.OutOrStdout())
		} else {
			err = writeNew(*output, write)
		}
		if err == nil {
			printNextSteps(cmd.ErrOrStderr(), draft, *output, shellWord(args[0]))
		}
		return err
	}
	return cmd
}

// prompt returns a function that puts a question until it gets the number of an option.
// It has no default, since pressing Enter must not choose whom to protect.
func prompt(in io.Reader, out io.Writer) func(*starter.Question) (int, error) {
	lines := bufio.NewScanner(in)
	return func(q *starter.Question) (int, error) {
		fmt.Fprintf(out, "%s\n%s%s\n", q.Doubt, strings.ToUpper(q.Text[:1]), q.Text[1:])
		for i, option := range q.Options {
			fmt.Fprintf(out, "  %d. %s\n", i+1, option)
		}
		for {
			fmt.Fprintf(out, "Type its number, or stop and name any field with %s: ", q.Flag)
			if !lines.Scan() {
				fmt.Fprintln(out)
				return 0, q
			}
			n, err := strconv.Atoi(strings.TrimSpace(lines.Text()))
			if err == nil && n >= 1 && n <= len(q.Options) {
				return n - 1, nil
			}
		}
	}
}

// checkHints checks the flags, and gives the hints their zone and their time format as the decoder takes it.
func checkHints(h *starter.Hints, zoneName string) (err error) {
	var zone config.Zone
	if err := zone.UnmarshalText([]byte(zoneName)); err != nil {
		return usagef("--zone: %v", err)
	}
	if _, err := decode.Encoding(h.Encoding); err != nil {
		return usagef("--encoding: %v", err)
	}
	h.Zone = zone.Location
	if h.TimeFormat == "" {
		return nil
	}
	h.TimeFormat, err = decode.CheckTimeFormat(h.TimeFormat)
	if err != nil {
		return usagef("--time-format: %v", err)
	}
	return nil
}

func printNextSteps(w io.Writer, d *starter.Draft, output, sample string) {
	for _, sentence := range d.Reasons {
		fmt.Fprintln(w, sentence)
	}
	file := cmp.Or(output, "noisefloor.yaml")
	fmt.Fprintf(w, "Check the configuration, and with it saved as %s:\n", file)
	fmt.Fprintf(w, "  noisefloor plan -c %s %s\n", file, sample)
	fmt.Fprintf(w, "  noisefloor run -c %s --from %s --to %s %s\n", file, d.From, d.To, sample)
	fmt.Fprintln(w, "That range is read off the data, so its ends can be one person's first or last day. For results that\nothers will see, choose a range that you know in advance.")
	if !d.Whole {
		fmt.Fprintln(w, "It covers the rows that were read; the rest of the file may need a wider one.")
	}
	if d.Thin {
		fmt.Fprintln(w, "These rows have few people. At this budget a total needs several hundred in a window, so some measures\nmay have no value. Give run more files, or raise the budget's epsilon; plan tries either for free.")
	}
}
