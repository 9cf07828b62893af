package file_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/sink/file"
)

// write gives each metric a release, with serving noise that the sink must not add.
func write(t *testing.T, s *file.Sink, metrics ...string) {
	t.Helper()
	var releases []sink.Release
	for _, metric := range metrics {
		releases = append(releases, sink.Release{
			Metric: metric, Renoise: 1, Measures: []sink.Measure{{Name: "n"}},
			Cells: []sink.Cell{{Estimates: []sink.Estimate{{Value: 9, Low: 3, High: 15, Scale: 2, Draws: 1}}}},
		})
	}
	if err := s.Write(t.Context(), releases); err != nil {
		t.Fatal(err)
	}
}

func line(metric string) string {
	return `{"metric":"` + metric + `","start":"0001-01-01T00:00:00Z","end":"0001-01-01T00:00:00Z",` +
		`"status":"released","values":{"n":{"value":9,"low":3,"high":15}}}` + "\n"
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("got (%v)\n%swant\n%s", err, got, want)
	}
}

func TestRowsAreAppendedAsTheyWereReleased(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.jsonl")
	write(t, file.New(path), "a", "b")
	write(t, file.New(path), "b")
	wantFile(t, path, line("a")+line("b")+line("b"))
}

func TestATornLastLineDoesNotSpoilTheNext(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.jsonl")
	torn := line("a") + line("b")[:20]
	if err := os.WriteFile(path, []byte(torn), 0o600); err != nil {
		t.Fatal(err)
	}
	write(t, file.New(path), "b")
	wantFile(t, path, torn+"\n"+line("b"))
}

func TestTheFileCanBeRotatedByRenaming(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.jsonl")
	s := file.New(path)
	write(t, s, "a")
	if err := os.Rename(path, path+".1"); err != nil {
		t.Fatal(err)
	}
	write(t, s, "b")
	wantFile(t, path+".1", line("a"))
	wantFile(t, path, line("b"))
}

func TestAFailedWriteIsReported(t *testing.T) {
	s := file.New(filepath.Join(t.TempDir(), "missing", "rows.jsonl"))
	if err := s.Write(t.Context(), []sink.Release{{}}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
