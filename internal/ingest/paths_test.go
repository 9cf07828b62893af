package ingest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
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
