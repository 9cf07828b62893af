package main

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestLogsWrappersAndPartitionsReachAnExportAsMaskWritesThem(t *testing.T) {
	t.Parallel()
	dir, b := t.TempDir(), NewBroker(t)
	dataset := Roomy + b.Source("") + ", input: {wrapper: Records}, exports: [{name: x, topic: " + b.Name("masked") + "}]"
	_, c := serve(t, dir, With(Shop(dataset), "field: ts", "field: time", "page: public", "page: public, status: public"))
	config := filepath.Join(dir, "noisefloor.yaml")
	Check(t, os.MkdirAll(filepath.Join(dir, "in/page=home"), 0o700))

	var want []string
	for name, text := range map[string]string{
		"nginx":   `192.0.2.1 - ann [02/Mar/2026:09:00:00 +0000] "GET /a?b HTTP/1.1" 200 5 "-" "x"`,
		"iis":     "#Version: 1.0\n#Fields: date time cs-username sc-status\n2026-03-02 09:00:00 bob 404\n",
		"wrapped": `{"Records":[{"user":"cy","time":"2026-03-02","status":301}]}`,
	} {
		c.Want(http.StatusOK, "POST /v1/datasets/shop/events", text, "Content-Type", "text/plain")
		masked, _ := command("mask", "-c", config, "--format", "jsonl", WriteFile(t, dir, name, text))
		want = append(want, strings.TrimSpace(masked))
		WriteFile(t, dir, "in/page=home/"+name, text)
	}
	masked, _ := command("mask", "-c", config, "--format", "jsonl", filepath.Join(dir, "in"))
	Equal(t, "the records with a partition", strings.Count(masked, `"page":"home"`), 3)
	want = append(want, strings.Split(strings.TrimSpace(masked), "\n")...)
	command("send", "-c", config, filepath.Join(dir, "in"))

	var got []string
	for _, m := range b.Await("masked", 6) {
		got = append(got, string(m.Value))
	}
	Equal(t, "the records", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}
