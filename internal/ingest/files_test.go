package ingest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func file(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryStageSeesTheEventsInTheOrderOfTheFiles(t *testing.T) {
	const rows, first = 6000, 1_700_000_000
	var csv, jsonl strings.Builder
	var want []int64
	csv.WriteString("id,ts,pad\n")
	pad := strings.Repeat("x", 500) // so that each input is several chunks
	for i := range int64(rows) {
		fmt.Fprintf(&csv, "%d,%d,%s\n", i, first+2*i, pad)
		want = append(want, first+2*i)
	}
	for i := range int64(rows) {
		fmt.Fprintf(&jsonl, `{"id":%d,"ts":%d,"pad":"%s"}`+"\n", i, first-i, pad)
		want = append(want, first-i)
	}
	jsonl.WriteString("oops\n")

	var seen [2][]int64
	stage := func(i int) Stage {
		return func(b *Batch) {
			for _, e := range b.Events {
				seen[i] = append(seen[i], e.Time)
			}
		}
	}
	bytesRead := 0
	files := Files{
		Names: []string{file(t, "a.csv", csv.String()), file(t, "empty.csv", ""), "-"}, Stdin: strings.NewReader(jsonl.String()),
		Progress: func(n int) { bytesRead += n },
	}
	s, err := router(t, "ts", people).ReadFiles(t.Context(), files, stage(0), stage(1))
	if err != nil || !slices.Equal(seen[0], want) || !slices.Equal(seen[1], want) {
		t.Fatalf("the stages saw %d and %d events, or out of order; %v", len(seen[0]), len(seen[1]), err)
	}
	if at := s.Drops.Counts()[0].First[0]; s.Records != 2*rows+1 || s.Events != 2*rows || at.Source != "standard input" || at.Line != rows+1 {
		t.Errorf("the summary has %d records, %d events and a drop at %v", s.Records, s.Events, at)
	}
	if size := csv.Len() + jsonl.Len(); bytesRead != size {
		t.Errorf("progress came to %d bytes of %d", bytesRead, size)
	}
}

func TestInputThatWouldWasteBudgetFailsTheRun(t *testing.T) {
	r := router(t, "ts", sumPrice)
	for content, want := range map[string]string{
		"id,ts,price\n":                   "the input has none",
		"id,ts\n1,20260301\n":             `orders: no header in the first 100 lines has the column "price"`,
		`{"id":1,"ts":20260301,"cost":1}`: `no row has the field "price"`,
		"{\"id\":1,\n\"ts\":20260301}":    "put each on one",
		`{"data":[{"id":1}]}`:             "input: {wrapper: data}",
		`{"user":1}`:                      `no row has the field "id" or "ts" or "price"`,
		`{"id":1,`:                        "no row is usable; the reasons are above",
		"id,ts,price\n1,03/04/2024,1\n":   "no row is usable; the reasons are above",
		"id,ts,price\n1,20260301,free\n":  "no row is usable for the metric m0",
		"id,ts,price\n1,20260301,1\n1,20260301,\"1,234\"\n2,20260301,\"2,500\"\n": "orders:3: price holds a number whose separator could mark decimals or thousands; set input.decimal",
		"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x4b":                            "orders: the file is cut short",
	} {
		_, err := r.ReadFiles(t.Context(), Files{Names: []string{file(t, "orders", content)}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestAFilterThatKeepsNothingIsNoFailure(t *testing.T) {
	files := Files{Names: []string{"-"}, Stdin: strings.NewReader("id,ts,price\n1,20260301,-1\n")}
	if s, err := router(t, "ts", `where: "price > 0", `+people).ReadFiles(t.Context(), files); err != nil || s.Events != 1 {
		t.Errorf("got %d events, %v", s.Events, err)
	}
}

func TestAFileThatCannotBeReadFailsTheRun(t *testing.T) {
	r, good := router(t, "ts", people), file(t, "a.csv", "id,ts\n1,20260301\n")
	if _, err := r.ReadFiles(t.Context(), Files{Names: []string{good, good + ".absent"}}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("an absent file gives %v", err)
	}
	if _, err := r.ReadFiles(t.Context(), Files{Names: []string{filepath.Dir(good)}}); err == nil || !strings.Contains(err.Error(), "is a folder") {
		t.Errorf("a folder gives %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := r.ReadFiles(ctx, Files{Names: []string{good}}); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted read gives %v", err)
	}
}
