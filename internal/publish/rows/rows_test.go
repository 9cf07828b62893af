package rows

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/sink"
)

var (
	start   = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	columns = Columns{Groups: []string{"country"}, Measures: []string{"buyers"}}
	writers = map[string]func(io.Writer, []sink.Row) error{
		"csv":   func(w io.Writer, rows []sink.Row) error { return WriteCSV(w, columns, rows) },
		"table": func(w io.Writer, rows []sink.Row) error { return WriteTable(w, columns, rows, time.UTC) },
		"jsonl": WriteJSONL,
	}
)

func row(label string) sink.Row {
	return sink.Row{
		Metric: "sales", Start: start, End: start.AddDate(0, 0, 1), Status: sink.Released,
		Group: map[string]string{"country": label}, Values: map[string]sink.Value{"buyers": {Value: -2, Low: -20, High: 16}},
	}
}

func written(t *testing.T, format string, rows ...sink.Row) string {
	t.Helper()
	var out strings.Builder
	if err := writers[format](&out, rows); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestATableNeverShowsLessThanTheInterval(t *testing.T) {
	for want, v := range map[string]sink.Value{
		"30 (5 to 36)":     {Value: 30, Low: 5, High: 36},
		"910 (889 to 928)": {Value: 910, Low: 889, High: 928},
		"22.34 ±12.4":      {Value: 22.34, Low: 10, High: 34.68},
		"500 ±101":         {Value: 500, Low: 399.6, High: 600.4},
		"0.8 ±0.3":         {Value: 0.8, Low: 0.5, High: 1.1},
		"7 ±0":             {Value: 7, Low: 7, High: 7},
	} {
		r := row("ES")
		r.Values["buyers"] = v
		if got := written(t, "table", r); !strings.HasSuffix(got, "  "+want+"\n") {
			t.Errorf("want %s in\n%s", want, got)
		}
	}
}

func TestRowsAreLaidOutInEachFormat(t *testing.T) {
	hidden, lopsided := row(""), row("ES")
	hidden.Status, hidden.Values, hidden.Partial = sink.Suppressed, nil, true
	lopsided.Values["buyers"] = sink.Value{Value: 1.5, Low: 1, High: 4}
	for format, want := range map[string]string{
		"csv": `metric,start,end,status,partial,country,buyers,buyers_low,buyers_high
sales,2026-03-02T00:00:00Z,2026-03-03T00:00:00Z,released,false,"a,b",-2,-20,16
sales,2026-03-02T00:00:00Z,2026-03-03T00:00:00Z,suppressed,true,,,,
sales,2026-03-02T00:00:00Z,2026-03-03T00:00:00Z,released,false,ES,1.5,1,4
`,
		"table": `start       country  status               buyers
2026-03-02  a,b      released             -2 ±18
2026-03-02  (empty)  suppressed, partial
2026-03-02  ES       released             1.5 (1 to 4)
`,
	} {
		if got := written(t, format, row("a,b"), hidden, lopsided); got != want {
			t.Errorf("%s:\n%s", format, got)
		}
	}
}

func TestATableShowsTimesInItsZone(t *testing.T) {
	var out strings.Builder
	err := WriteTable(&out, columns, []sink.Row{row("FR")}, time.FixedZone("CET", 3600))
	if err != nil || !strings.Contains(out.String(), "2026-03-02 01:00:00 CET") {
		t.Errorf("got %s, %v", &out, err)
	}
}

func TestALabelStaysTextInASpreadsheet(t *testing.T) {
	for label, want := range map[string]string{
		"=1+1": "'=1+1", "x;=1;y": "x;'=1;y", "+1": "'+1", "-1+1": "'-1+1", "@SUM(A1)": "'@SUM(A1)", "＝1+1": "'＝1+1", "\t=1+1": `\t=1+1`,
		"-1.5": "-1.5", "a=b": "a=b", `say "hi"`: `say "hi"`,
	} {
		lines, err := csv.NewReader(strings.NewReader(written(t, "csv", row(label)))).ReadAll()
		if err != nil || lines[1][5] != want {
			t.Errorf("%q: got %q, %v; want %q", label, lines, err, want)
		}
	}
}

func TestControlCharactersAreSpeltOut(t *testing.T) {
	const label = "é\x1b[2J\r\n\t\x7f\u009b\u202e"
	for format, want := range map[string]string{
		"csv":   `é\x1b[2J\r\n\t\x7f\u009b\u202e`,
		"table": `é\x1b[2J\r\n\t\x7f\u009b\u202e`,
		"jsonl": `é\u001b[2J\r\n\t\u007f\u009b\u202e`,
	} {
		if got := written(t, format, row(label)); !strings.Contains(got, want) {
			t.Errorf("%s: got %q", format, got)
		}
	}
	var back sink.Row
	if err := json.Unmarshal([]byte(written(t, "jsonl", row(label))), &back); err != nil || back.Group["country"] != label {
		t.Errorf("JSON gives back %q, %v", back.Group, err)
	}
	if got := Printable("a\x9bb"); got != "a\ufffdb" {
		t.Errorf("a lone byte gives %q", got)
	}
}

func TestEveryColumnHasItsOwnName(t *testing.T) {
	var c Columns
	c.Add(sink.Release{GroupBy: []string{"status", "n"}, Measures: []sink.Measure{{Name: "n"}}})
	c.Add(sink.Release{GroupBy: []string{"n"}, Measures: []sink.Measure{{Name: "n"}}})
	want := []string{"metric", "start", "end", "status", "partial", "group_status", "n", "value_n", "n_low", "n_high"}
	if got := c.Header(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	r, w := io.Pipe()
	full := errors.New("the disk is full")
	r.CloseWithError(full)
	for format, write := range writers {
		if err := write(w, []sink.Row{row("FR")}); !errors.Is(err, full) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}
