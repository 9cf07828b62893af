package limits

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"

	"github.com/noisefloor-dp/noisefloor/internal/cli"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

var long = flag.Bool("long", false, "go far over each limit, under a cap, as make limits does")

const (
	KiB = 1 << 10
	MiB = 1 << 20
	GiB = 1 << 30

	memoryCap  = 2 * GiB
	secondsCap = 30 // of processor time, so a busy machine fails nothing
)

func TestMain(m *testing.M) {
	RunWithRoles(m, map[string]Role{
		"free": func(args []string, _ *Clock) { os.Exit(cli.Main(args)) },
		"capped": func(args []string, _ *Clock) {
			Must(0, syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: memoryCap, Max: memoryCap}))
			Must(0, syscall.Setrlimit(syscall.RLIMIT_CPU, &syscall.Rlimit{Cur: secondsCap, Max: secondsCap}))
			os.Exit(cli.Main(args))
		},
	})
}

func start(t *testing.T, output io.Writer, args ...string) *Child {
	return StartChild(t, output, map[bool]string{false: "free", true: "capped"}[*long], args...)
}

func logUse(t *testing.T, cmd *exec.Cmd) {
	t.Log((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Round(time.Millisecond))
}

// limit is something to try at a size. What is over must be answered with some words, and what is under without.
type limit struct {
	name             string
	under, over, far int
	words            string
	heavy            bool // even just under it, so that only make limits tries it
	try              func(t *testing.T, n int) (answer string, ok bool)
}

func (l limit) run(t *testing.T) {
	sizes := []int{l.under, l.over}
	if *long {
		sizes = append(sizes, l.far)
	} else if l.heavy {
		return
	}
	for i, n := range sizes {
		t.Run(fmt.Sprint(l.name, " at ", n), func(t *testing.T) {
			answer, ok := l.try(t, n)
			if strings.Contains(answer, "goroutine ") || i == 0 && !ok || strings.Contains(answer, l.words) != (i > 0) || len(answer) > 64*KiB && i > 0 {
				t.Errorf("it worked: %v; it said: %.2000s", ok, answer)
			}
		})
	}
}

// command runs the program with a configuration, and returns its standard error.
func command(t *testing.T, configuration string, args ...string) (string, bool) {
	var output Buffer
	child := start(t, &output, append(args, "-c", WriteFile(t, t.TempDir(), "noisefloor.yaml", configuration))...)
	err := child.Wait()
	logUse(t, child.Cmd)
	if !child.ProcessState.Exited() {
		t.Errorf("it was stopped at a cap: %v", err)
	}
	return output.String(), err == nil
}

func list(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i+1))
	}
	return strings.Join(items, ",")
}

func planOf(settings func(n int) string) func(*testing.T, int) (string, bool) {
	return func(t *testing.T, n int) (string, bool) {
		text := settings(n)
		for key, value := range map[string]string{"window": "1d", "epsilon": "1", "max_cells": "1", "measures": "[{name: n, kind: people}]"} {
			if !strings.Contains(text, key+":") {
				text += ", " + key + ": " + value
			}
		}
		return command(t, Shop(Roomy, "name: m, "+text), "plan")
	}
}

func TestTheLimitsOfAConfiguration(t *testing.T) {
	shop := Shop(Roomy, Hourly)
	setting := func(format string) func(int) string { return func(n int) string { return fmt.Sprintf(format, n) } }
	listed := func(format, item string) func(int) string {
		return func(n int) string { return fmt.Sprintf(format, list(n, item)) }
	}
	for _, l := range []limit{
		{"its size", 4 * MiB, 4*MiB + 1, 400 * MiB, "larger than 4 MiB", true, func(t *testing.T, n int) (string, bool) {
			return command(t, shop+"#"+strings.Repeat("x", n-len(shop)-1), "plan")
		}},
		{"nesting", 0, 100, 2_000_000, "32 levels deep", false, func(t *testing.T, n int) (string, bool) {
			return command(t, shop+"alerts: "+strings.Repeat("[", n)+"{}"+strings.Repeat("]", n), "plan")
		}},
		{"nested lists", 0, 100, 2_000_000, "32 levels deep", false, func(t *testing.T, n int) (string, bool) {
			return command(t, shop+"alerts:\n  "+strings.Repeat("- ", n)+"{}", "plan")
		}},
		{"aliases that multiply", 0, 3, 40, "groups", false, func(t *testing.T, n int) (string, bool) {
			groups := "&g0 [a]"
			for i := range n {
				groups += fmt.Sprintf(", &g%d [*g%d, *g%[2]d, *g%[2]d]", i+1, i)
			}
			return planOf(func(int) string { return "group_by: [page], groups: [" + groups + "]" })(t, n)
		}},
		{"epsilon", 100, 101, 1e18, "epsilon:", false, planOf(setting("epsilon: %d"))},
		{"max_cells", 65536, 65537, 1e18, "max_cells:", false, planOf(setting("group_by: [page], max_cells: %d"))},
		{"a window's days", 10_000 - 2, 10_001, 1e18, "window:", false, planOf(setting("window: %dd"))},
		{"fields in a group", 16, 17, 50_000, "at most 16", false, planOf(func(n int) string {
			return fmt.Sprintf("derive: {%s}, group_by: [%s]", list(min(n, 17), "f#: amount + #"), list(n, "f#"))
		})},
		{"measures", 64, 65, 50_000, "measures:", false, planOf(listed("measures: [%s]", "{name: n#, kind: count, max_events: 1}"))},
		{"declared groups", 100_000, 100_001, 400_000, "at most 100000", true, planOf(listed("group_by: [page], groups: [%s]", "[#]"))},
		{"a histogram's edges", 255, 256, 400_000, "bins", false, planOf(listed("measures: [{name: h, kind: histogram, field: amount, max_events: 1, bins: [%s]}]", "#"))},
		{"a quantile's events", 256, 257, 1e18, "max_events", false, planOf(setting("measures: [{name: q, kind: quantile, field: amount, min: 0, max: 1, max_events: %d}]"))},
		{"a formula's length", 4096, 4097, 3 * MiB, "where:", false, planOf(func(n int) string { return `where: 'page == "` + strings.Repeat("x", n-10) + `"'` })},
		{"derived names, each of which uses the last twice", 63, 64, 200, "derive", false, planOf(func(n int) string {
			derive := "d0: amount"
			for i := range n {
				derive += fmt.Sprintf(", d%d: d%d + d%[2]d", i+1, i)
			}
			return fmt.Sprintf("derive: {%s}, where: d%d > 0", derive, n)
		})},
		{"a Gaussian running total's windows a day", 8640, 17280, 86400, "windows", false, planOf(func(n int) string {
			return fmt.Sprintf("cumulative: true, noise: gaussian, window: %ds", 86400/n)
		})},
	} {
		l.run(t)
	}
}

type repeated byte

func (r repeated) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(r)
	}
	return len(p), nil
}

// padded is n bytes: a start, a byte over and over, and an end.
func padded(start string, n int, fill byte, end string) io.Reader {
	return io.MultiReader(strings.NewReader(start), io.LimitReader(repeated(fill), int64(n-len(start)-len(end))), strings.NewReader(end))
}

func pack(how string, parts ...io.Reader) []byte {
	var out bytes.Buffer
	var w io.WriteCloser = Must(zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest)))
	if how == "gzip" {
		w = gzip.NewWriter(&out)
	}
	Must(io.Copy(w, io.MultiReader(parts...)))
	Must(0, w.Close())
	return out.Bytes()
}

const opening = `{"user":"ann","ts":"2026-03-02T09:00:00Z","page":`

// parquetOf returns a file of one row, with a page of n bytes.
func parquetOf(n int) []byte {
	type row struct {
		User string `parquet:"user"`
		TS   string `parquet:"ts"`
		Page string `parquet:"page,plain"`
	}
	var out bytes.Buffer
	Must(0, parquet.Write(&out, []row{{"ann", "2026-03-02", strings.Repeat("x", n)}, {"bob", "2026-03-02", "/"}}, parquet.Compression(&parquet.Zstd), parquet.SkipPageBounds("page"), parquet.SkipPageStatistics("page")))
	return out.Bytes()
}

var byPage = Shop(Roomy, "name: m, window: 1d, epsilon: 1, max_cells: 1, group_by: [page], measures: [{name: n, kind: people}]")

func dryRun(t *testing.T, data []byte) (string, bool) {
	return command(t, byPage, "run", "--dry-run", WriteFile(t, t.TempDir(), "input", string(data)))
}

func TestTheLimitsOfAFile(t *testing.T) {
	good := func() io.Reader { return strings.NewReader("\n" + Event("bob", At("9h"), "/")) }
	event := func(how string) func(*testing.T, int) (string, bool) {
		return func(t *testing.T, n int) (string, bool) {
			return dryRun(t, pack(how, padded(opening+`"/","x":"`, n, 'x', `"}`), good()))
		}
	}
	for _, l := range []limit{
		{"an event, in gzip", MiB - 1, MiB + 1, 4 * GiB, "1 MiB", false, event("gzip")},
		{"an event, in zstd", MiB - 1, MiB + 1, 4 * GiB, "1 MiB", false, event("zstd")},
		{"an event, in Parquet", 1000, MiB + 1, 200 * MiB, "1 MiB", false, func(t *testing.T, n int) (string, bool) { return dryRun(t, parquetOf(n)) }},
		{"a page of Parquet", 1000 * MiB, 1025 * MiB, 1500 * MiB, "smaller pages", true, func(t *testing.T, n int) (string, bool) { return dryRun(t, parquetOf(n)) }},
		{"an event's depth", 64, 65, 500_000, "64 levels", false, func(t *testing.T, n int) (string, bool) {
			return dryRun(t, pack("gzip", strings.NewReader(opening+`"/","x":`+strings.Repeat("[", n-1)+strings.Repeat("]", n-1)+"}"), good()))
		}},
		{"a label", 1024, 1025, MiB / 2, "page", false, func(t *testing.T, n int) (string, bool) {
			return dryRun(t, []byte(Event("ann", At("9h"), strings.Repeat("x", n))+Event("bob", At("9h"), "/")))
		}},
		{"CSV after an open quote", 15 * MiB, 17 * MiB, 4 * GiB, "16 MiB", true, func(t *testing.T, n int) (string, bool) {
			return dryRun(t, pack("zstd", padded("user,ts,page\nann,2026-03-02,\"/\n", n, '\n', "bob,2026-03-02,/\n")))
		}},
		{"Parquet from a pipe", 512 * MiB, 512*MiB + 1, 4 * GiB, "from a pipe", true, parquetThroughAPipe},
		{"a run's windows", 1000, 1_000_001, 1e11, "the range ", false, func(t *testing.T, n int) (string, bool) {
			return command(t, Shop("k: 0, budget: {epsilon: 1000}", "name: m, window: 1s, epsilon: 0.0001, measures: [{name: n, kind: people}]"), "run", "--format", "csv",
				"--from", "2026-03-02", "--to", time.Unix(Day.Unix()+int64(n), 0).UTC().Format(time.RFC3339), WriteFile(t, t.TempDir(), "input", Event("ann", Day, "/")))
		}},
	} {
		l.run(t)
	}
}

func parquetThroughAPipe(t *testing.T, n int) (string, bool) {
	file := parquetOf(10)
	pipe := filepath.Join(t.TempDir(), "pipe")
	footer := len(file) - 8 - int(binary.LittleEndian.Uint32(file[len(file)-8:]))
	Check(t, syscall.Mkfifo(pipe, 0o600))
	go func() {
		w := Must(os.OpenFile(pipe, os.O_WRONLY, 0))
		defer w.Close()
		_, _ = io.Copy(w, padded(string(file[:footer]), n, 0, string(file[footer:]))) // the reader may stop early
	}()
	return command(t, byPage, "run", "--dry-run", pipe)
}

func TestTheLimitsOfARequest(t *testing.T) {
	t.Setenv("NOISEFLOOR_ADMIN_TOKEN", AdminToken)
	var output Buffer
	address := FreeAddress()
	child := start(t, &output, "serve", "-c", WriteFile(t, t.TempDir(), "noisefloor.yaml", With(byPage, "\nlisten: 127.0.0.1:0", "\nlisten: "+address)))
	c := Client{T: t, URL: "http://" + address, Token: AdminToken}
	Eventually(t, "the service", func() bool { _, err := c.Try("GET /readyz", ""); return err == nil })
	ask := func(route, body string, headers ...string) (string, bool) {
		reply, err := c.Try(route, body, headers...)
		return fmt.Sprint("status ", reply.Status, " ", reply.Body, err), reply.Status == http.StatusOK
	}
	const events = "POST /v1/datasets/shop/events"
	body := func(n int) io.Reader { return padded(Event("ann", At("9h"), "/"), n, ' ', "\n") }
	packed := func(how string) func(*testing.T, int) (string, bool) {
		return func(_ *testing.T, n int) (string, bool) { return ask(events, string(pack(how, body(n)))) }
	}
	for _, l := range []limit{
		{"events", 32 * MiB, 32*MiB + 1, 256 * MiB, "status 413", true, func(_ *testing.T, n int) (string, bool) { return ask(events, string(Must(io.ReadAll(body(n))))) }},
		{"events, in gzip", 32 * MiB, 32*MiB + 1, 4 * GiB, "status 413", true, packed("gzip")},
		{"events, in zstd", 32 * MiB, 32*MiB + 1, 4 * GiB, "status 413", true, packed("zstd")},
		{"events, in Parquet", 0, 1000, GiB, "only files may be", false, func(_ *testing.T, n int) (string, bool) {
			return ask(events, map[bool]string{true: Event("ann", At("9h"), "/"), false: string(parquetOf(n))}[n == 0])
		}},
		{"headers", 60 * KiB, 80 * KiB, 150 * KiB, "status 431", false, func(_ *testing.T, n int) (string, bool) { return ask("GET /healthz", "", "X", strings.Repeat("x", n)) }},
		{"people to erase", 100_000, 100_001, 2_000_000, "length <= 100000", true, func(_ *testing.T, n int) (string, bool) {
			return ask("POST /v1/datasets/shop/erasures", `{"dry_run":true,"persons":[`+list(n, "#")+"]}", "Content-Type", "application/json")
		}},
		{"a metric's description", 2000, 2001, 400_000, "description", false, func(_ *testing.T, n int) (string, bool) {
			answer, ok := ask("POST /v1/plan", `{"name":"x","dataset":"shop","window":"1d","epsilon":1,"measures":[{"name":"n","kind":"people"}],"description":"`+strings.Repeat("é", n)+`"}`)
			return map[bool]string{false: answer}[ok], ok
		}},
		{"rows in a page", 10_000, 1_000_001, 1e18, "query.limit", false, func(_ *testing.T, n int) (string, bool) {
			return ask(fmt.Sprint("GET /v1/metrics/m/results?limit=", n), "")
		}},
	} {
		l.run(t)
	}
	Check(t, child.Process.Signal(syscall.SIGTERM))
	if err := child.Wait(); err != nil || slices.Contains(strings.Fields(output.String()), "goroutine") {
		t.Errorf("the service did not last: %v\n%.3000s", err, &output)
	}
	logUse(t, child.Cmd)
}
