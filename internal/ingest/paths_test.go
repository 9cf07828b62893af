package ingest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// tree makes files in a new working folder.
func tree(t *testing.T, contents map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range contents {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFoldersAndPatternsStandForTheirFilesInOrder(t *testing.T) {
	contents := map[string]string{}
	for name := range strings.FieldsSeq(`x/dt=2/b.csv x/dt=2/a.csv x/dt=1/z.json x/dt=1.csv x/_k=1/c.csv
		x/_SUCCESS x/dt=1/.z.json.crc x/dt=1/z.crc x/_temporary/0/a.csv x/.git/a.csv x/a.csv.tmp x/dt=1_$folder$
		odd[1].csv _mine/a.csv empty/_SUCCESS delta/_delta_log/0.json delta/a.parquet loop/a.csv`) {
		contents[name] = ""
	}
	tree(t, contents)
	if err := os.Symlink(".", "loop/again"); err != nil {
		t.Fatal(err)
	}
	const all = "x/_k=1/c.csv x/dt=1/z.json x/dt=1.csv x/dt=2/a.csv x/dt=2/b.csv"
	for arguments, want := range map[string]string{
		"x":                              all,
		"x/":                             all,
		"x/*":                            all,
		"x/**":                           all,
		"x/**/a.csv":                     "x/dt=2/a.csv",
		"x/dt={2,1}/*":                   "x/dt=1/z.json x/dt=2/a.csv x/dt=2/b.csv",
		"x/dt=2/b.csv - x/dt=1":          "x/dt=2/b.csv - x/dt=1/z.json",
		"x/_SUCCESS x/_temporary x/dt=1": "x/dt=1/z.json",
		"_mine/*.csv odd[1].csv absent":  "_mine/a.csv odd[1].csv absent",
	} {
		got, err := Expand(strings.Fields(arguments))
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v; want %s", arguments, got, err, want)
		}
	}
	for arguments, want := range map[string]string{
		"x/*.parquet":                      "no file matches x/*.parquet",
		"x x/[":                            "syntax error",
		"empty":                            "the folder empty has no file",
		"x/_SUCCESS x/_temporary":          "are markers",
		"delta":                            "delta is a Delta Lake",
		"delta/_delta_log delta/a.parquet": "delta is a Delta Lake",
		"delta/*":                          "delta is a Delta Lake",
		"loop":                             "loop/again is a link to a folder that holds it",
	} {
		if _, err := Expand(strings.Fields(arguments)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arguments, err, want)
		}
	}
}

func TestAPartitionCanBeTheTimeInEveryFormat(t *testing.T) {
	const people = "id,price\n1,5\n"
	tree(t, map[string]string{
		"x/ts=2026-02-01/a.csv":                    people,
		"x/TS=2026-02-02/a.csv":                    people + people[:len("id,price\n")],
		"x/ts=2026-02-03/a.csv":                    people,
		"x/ts=2026-02-04%2009%3A00/price=5/a.json": `{"id":1}{"id":1,"ts":"2026-02-05"}`,
		"x/ts=__HIVE_DEFAULT_PARTITION__/a.csv":    people,
		"again/ts=2026-02-01/try=2/a.csv":          people,
		"quotes/ts=2026-02-01/a.csv":               "id,price,note\n1,5,\"Best of\n2,5,vol. 2\"\n",
	})
	var days []string
	read := func(arguments ...string) (*Summary, error) {
		names, err := Expand(arguments)
		if err != nil {
			t.Fatal(err)
		}
		r := router(t, "ts", sumPrice)
		if err := (Files{Names: names}).CheckDistinct(r.Options()); err != nil {
			return nil, err
		}
		return r.ReadFiles(t.Context(), Files{Names: names}, func(b *Batch) {
			for _, e := range b.Events {
				days = append(days, time.Unix(e.Time, 0).UTC().Format("2"))
			}
		})
	}
	s, err := read("x")
	if got := strings.Join(days, " "); err != nil || got != "2 1 3 4 5" || s.Records != 6 {
		t.Errorf("got events on the days %s, %v", got, err)
	}
	for arguments, want := range map[string]string{
		"x x/ts=2026-02-03":         "is named twice",
		"x ./x/ts=2026-02-03/a.csv": "is the same file as",
		"x again":                   "or a copy of it",
		"quotes":                    "takes in lines that look like rows",
	} {
		if _, err := read(strings.Fields(arguments)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arguments, err, want)
		}
	}
}
