package cli

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/cli/starter"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

// onFiles returns a command's action, which is given files in place of folders and patterns.
func onFiles(run func(cmd *cobra.Command, files []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, arguments []string) error {
		files, err := ingest.Expand(arguments)
		if err != nil {
			return err
		}
		return run(cmd, files)
	}
}

// draftFrom drafts a configuration from a file, or from all those of a folder or a pattern.
func draftFrom(cmd *cobra.Command, argument string, hints starter.Hints) (draft *starter.Draft, err error) {
	files, err := ingest.Expand([]string{argument})
	if err != nil {
		return nil, err
	}
	if files[0] != argument {
		return starter.WriteFiles(files, argument, hints)
	}
	err = withFile(cmd, argument, func(r io.Reader) (err error) {
		draft, err = starter.Write(r, argument, hints)
		return err
	})
	return draft, err
}

// shellWord writes an argument so that a shell hands it over as it is.
func shellWord(argument string) string {
	if !strings.ContainsAny(argument, " \t\n*?[]{}()<>|&;$`\\\"'#!") {
		return argument
	}
	return "'" + strings.ReplaceAll(argument, "'", `'\''`) + "'"
}

// withFile gives use a file, or standard input for -.
func withFile(cmd *cobra.Command, name string, use func(io.Reader) error) error {
	return ingest.Files{Stdin: cmd.InOrStdin()}.With(name, use)
}

// eachFile gives use the files in turn, until it fails.
func eachFile(cmd *cobra.Command, names []string, use func(name string, r io.Reader) error) error {
	for _, name := range names {
		err := withFile(cmd, name, func(r io.Reader) error { return use(name, r) })
		if err != nil {
			return err
		}
	}
	return nil
}

// readSource returns all of a file that a person wrote, such as a definition.
func readSource(cmd *cobra.Command, name string) (text []byte, err error) {
	err = withFile(cmd, name, func(r io.Reader) (err error) {
		text, err = config.ReadSource(r)
		return err
	})
	return text, err
}

// throwawayRouter returns a router whose tokens mean nothing afterwards, for
// looking at files without the store.
func (p *project) throwawayRouter(metrics []*metric.Metric) *ingest.Router {
	return ingest.NewRouter(mask.NewPolicy(metrics[0].Dataset, []byte(rand.Text()), p.config.Discovery.Finder()), metrics, time.Now)
}

// checkDistinct refuses a file that is given twice.
func checkDistinct(cmd *cobra.Command, names []string, options decode.Options) error {
	files := ingest.Files{Names: names, Stdin: cmd.InOrStdin()}
	if err := files.CheckDistinct(options); err != nil {
		return usagef("%v", err)
	}
	return nil
}

// readFiles routes files through the stages, and tells the operator what was dropped.
func readFiles(cmd *cobra.Command, router *ingest.Router, names []string, stages ...ingest.Stage) error {
	if err := checkDistinct(cmd, names, router.Options()); err != nil {
		return err
	}
	summary := &ingest.Summary{}
	files := ingest.Files{Names: names, Stdin: cmd.InOrStdin(), Summary: summary}
	done := func() {}
	if isTerminal(os.Stderr) {
		files.Progress, done = progressBar("Reading", sizeOf(names))
	}
	err := files.Feed(cmd.Context(), router.Into(stages...))
	done()
	if is[*ingest.RepeatedError](err) {
		return usagef("%v", err)
	}
	printLines(cmd.ErrOrStderr(), ops.DescribeRead(summary))
	return err
}

// sizeOf returns the bytes of some files, or -1 if any is a pipe.
func sizeOf(names []string) (total int64) {
	for _, name := range names {
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			return -1
		}
		total += info.Size()
	}
	return total
}

// progressBar returns a bar that stays hidden unless the work takes a while. With a total of -1 it is a spinner.
func progressBar(doing string, total int64) (advance func(int), done func()) {
	var bar *progressbar.ProgressBar
	var read int64
	start := time.Now()
	advance = func(n int) {
		read += int64(n)
		if bar == nil && time.Since(start) > 300*time.Millisecond {
			bar = progressbar.NewOptions64(total,
				progressbar.OptionSetWriter(os.Stderr),
				progressbar.OptionSetDescription(doing),
				progressbar.OptionShowBytes(true),
				progressbar.OptionThrottle(100*time.Millisecond),
				progressbar.OptionClearOnFinish(),
			)
		}
		if bar != nil && (total < 0 || read < total) {
			_ = bar.Set64(read) // a bar that cannot be drawn does no harm
		}
	}
	return advance, func() {
		if bar != nil {
			_ = bar.Finish()
		}
	}
}

func printDrops(w io.Writer, drops *drop.Tally) { printLines(w, ops.DescribeDrops(drops)) }

// printLines prints lines that may hold the names of files and fields.
func printLines(w io.Writer, lines []string) {
	for _, line := range lines {
		fmt.Fprintln(w, rows.Printable(line))
	}
}
