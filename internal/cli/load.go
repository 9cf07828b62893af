package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/service/api"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/window"
)

// loader is run for a dataset with closing: load. It does the same whether or not a service holds the store.
type loader struct {
	*runFlags
	cmd     *cobra.Command
	dataset *config.Dataset
	span    window.Span
	files   []string
}

func (l *loader) load(metrics []*metric.Metric) error {
	if err := checkDistinct(l.cmd, l.files, l.dataset.EventOptions()); err != nil {
		return err
	}
	var receipt api.LoadReceipt
	local := func(e *engine.Engine) (err error) {
		before, _ := e.Releases.Newest()
		receipt, err = l.takeHere(e)
		if err == nil {
			deliver(l.cmd, e, before)
		}
		return err
	}
	remote := func(c *client) error { return l.handOver(c, &receipt) }
	if err := l.localOrRemote(local, remote); err != nil {
		return err
	}
	var stored []engine.Result
	if err := json.Unmarshal(receipt.Stored, &stored); err != nil {
		return fmt.Errorf("the files were loaded, but the service's reply cannot be read; use the same version of noisefloor for both: %w", err)
	}

	byMetric := map[string][]engine.Result{}
	for _, r := range stored {
		byMetric[r.Metric] = append(byMetric[r.Metric], r)
	}
	results := engine.Results{}
	for _, m := range metrics {
		results[m.Name()] = slices.Values(byMetric[m.Name()])
	}

	notes := l.cmd.ErrOrStderr()
	printLines(notes, receipt.Read)
	if receipt.Cost != (report.Cost{}) {
		fmt.Fprintf(notes, "Charged %s %v.\n", l.dataset.Name, receipt.Cost)
	}
	if receipt.Repeat && !l.again {
		fmt.Fprintln(notes, "This range had been loaded already, so its events were not counted again.")
	}
	printNotes(notes, metrics, results)
	for _, name := range receipt.Unreleased {
		fmt.Fprintf(notes, "%s: some past windows were not released, since the range has only a part of their period or window. One run with all of its files releases them.\n", name)
	}
	for _, m := range metrics {
		if len(byMetric[m.Name()]) == 0 && !slices.Contains(receipt.Unreleased, m.Name()) {
			fmt.Fprintf(notes, "%s: no window of this range has closed; it waits for more files.\n", m.Name())
		}
	}
	l.printWaiting(receipt.Waiting)
	released := slices.DeleteFunc(slices.Clone(metrics), func(m *metric.Metric) bool { return len(byMetric[m.Name()]) == 0 })
	return printResults(l.cmd.OutOrStdout(), l.format.value, released, results)
}

func (l *loader) printWaiting(waiting []report.Range) {
	if len(waiting) > 0 {
		fmt.Fprintf(l.cmd.ErrOrStderr(), "%s still waits for the files %s.\n", l.dataset.Name, report.DescribeRanges(waiting, l.dataset.Time.Zone.Location))
	}
}

// start registers the dataset's metrics, as a service would have.
func (l *loader) start(e *engine.Engine) (*engine.Dataset, error) {
	all, err := metric.CompileAll(l.config)
	if err != nil {
		return nil, err
	}
	d := e.Dataset(l.dataset.Name)
	return d, e.StartOnly(d, all)
}

func (l *loader) takeHere(e *engine.Engine) (receipt api.LoadReceipt, err error) {
	d, err := l.start(e)
	if err == nil {
		err = d.Loads.CheckRange(l.span, l.again)
	}
	if err != nil {
		return receipt, err
	}
	fmt.Fprintln(l.cmd.ErrOrStderr(), "No service is running, so the files are loaded here.")
	spool, err := ingest.NewSpool(string(l.config.DataDir))
	if err != nil {
		return receipt, err
	}
	defer spool.Close()
	if err := eachFile(l.cmd, l.files, spool.Add); err != nil {
		return receipt, err
	}

	load := engine.Load{Span: l.span, Files: spool.Files(), By: audit.Operator, Only: l.names, Again: l.again, AllowEmpty: l.yes}
	done := func() {}
	if isTerminal(os.Stderr) {
		load.Files.Progress, done = progressBar("Reading", 2*spool.Size())
	}
	loaded, err := d.Loads.Take(l.cmd.Context(), load)
	done()
	if is[*engine.FilesError](err) {
		printLines(l.cmd.ErrOrStderr(), ops.DescribeRead(&loaded.Read))
		return receipt, fmt.Errorf("%w\nNothing was charged.", err) //nolint:revive,staticcheck // a sentence for the user
	}
	if err != nil {
		return receipt, err
	}
	return api.ReceiptOf(d, loaded)
}

func (l *loader) path() string { return "/v1/datasets/" + url.PathEscape(l.dataset.Name) + "/loads" }

func (l *loader) rangeQuery() url.Values {
	text := func(t int64) []string { return []string{time.Unix(t, 0).UTC().Format(time.RFC3339)} }
	return url.Values{"from": text(l.span.Start), "to": text(l.span.End)}
}

// handOver streams the files to the service.
func (l *loader) handOver(c *client, receipt *api.LoadReceipt) error {
	query := l.rangeQuery()
	query.Set("again", strconv.FormatBool(l.again))
	query.Set("yes", strconv.FormatBool(l.yes))
	query["metric"] = l.names
	fmt.Fprintf(l.cmd.ErrOrStderr(), "Handing %s to the running service.\n", plural(int64(len(l.files)), "file"))

	ctx, stop := context.WithCancel(l.cmd.Context())
	body, upload := io.Pipe()
	form := multipart.NewWriter(upload)
	uploaded := make(chan error, 1)
	go func() {
		err := l.upload(form)
		upload.CloseWithError(err) // so that the service never takes a part for the whole
		if err == nil && isTerminal(os.Stderr) {
			l.watch(ctx, c)
		}
		uploaded <- err
	}()
	err := c.send(ctx, http.MethodPost, l.path()+"?"+query.Encode(), form.FormDataContentType(), body, receipt)
	stop()
	_ = body.Close() // which ends an upload that the service has not waited for
	if uploadErr := <-uploaded; is[*os.PathError](uploadErr) {
		return uploadErr
	}
	if refusal, isRefused := errors.AsType[*exitError](err); isRefused && refusal.code != exitFailed {
		refusal.message = strings.TrimSpace(refusal.message) + "\nNothing was charged."
	}
	return err
}

func (l *loader) upload(form *multipart.Writer) error {
	files := ingest.Files{Stdin: l.cmd.InOrStdin()}
	if isTerminal(os.Stderr) {
		var done func()
		files.Progress, done = progressBar("Sending", sizeOf(l.files))
		defer done()
	}
	for _, name := range l.files {
		err := files.With(name, func(r io.Reader) error {
			part, err := form.CreateFormFile("file", filepath.ToSlash(name))
			if err == nil {
				_, err = io.Copy(part, struct{ io.Reader }{r}) // a file's own WriteTo would report no progress
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return form.Close()
}

// watch shows how far the service has come, until ctx ends.
func (l *loader) watch(ctx context.Context, c *client) {
	bar := progressbar.NewOptions(100, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription("Counting"), progressbar.OptionClearOnFinish())
	for wait.For(ctx, 300*time.Millisecond) {
		var loads api.Loads
		if c.call(ctx, http.MethodGet, l.path(), nil, &loads) == nil && loads.Progress != nil {
			_ = bar.Set(int(100 * *loads.Progress)) // a bar that cannot be drawn does no harm
		}
	}
	_ = bar.Finish()
}

// skip gives up waiting for the range's files.
func (l *loader) skip() error {
	var loads api.Loads
	err := l.ask(l.cmd.Context(), http.MethodPost, l.path()+"/skip?"+l.rangeQuery().Encode(), nil, &loads, func(e *engine.Engine) error {
		before, _ := e.Releases.Newest()
		d, err := l.start(e)
		if err != nil {
			return err
		}
		if err := d.Loads.Skip(l.span, audit.Operator); err != nil {
			return err
		}
		loads.Loads, _ = d.Loads.Report()
		deliver(l.cmd, e, before)
		return nil
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(l.cmd.ErrOrStderr(), "%s no longer waits for that range. Windows within it are lost, and those that needed it are partial.\n", l.dataset.Name)
	l.printWaiting(loads.Waiting)
	return nil
}
