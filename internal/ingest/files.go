package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/anyfile"
)

// Files is the [Source] for a run: some files, which are read in order.
type Files struct {
	Names    []string // "-" is Stdin
	Stdin    io.Reader
	Progress func(n int) // if set, it is told of each n bytes read
	Summary  *Summary    // if set, Feed fills it in, even if it fails

	MayLackFields bool // no row need have a field that metrics use, and there may be no row at all
	IsChecked     bool // they have been read before, so Feed fails only if a read does

	spool *Spool // that holds them, if they are not on disk under their names
}

// Feed reads each file in turn, on every core. It fails if a read does, if a
// column is missing, if two files have the same text, or if the rows give a
// metric nothing to work on.
func (f Files) Feed(ctx context.Context, to Pipeline) error {
	router := to.Router()
	summary := cmp.Or(f.Summary, &Summary{})
	*summary = Summary{usable: make([]int64, len(router.routes)), seen: make([]bool, len(router.paths))}
	stages := router.withoutRepeats(append([]Stage{summary.add}, to.Stages...))

	options := router.FileOptions()
	if f.IsChecked {
		options = router.Options()
	}
	// What is piped or compressed shows only once it is read that it repeats another file.
	var text maphash.Hash
	if len(f.Names) > 1 && !f.IsChecked {
		options.Text = &text
	}
	noText := text.Sum64()
	type content struct {
		digest     uint64
		partitions string
	}
	nameOf := map[content]string{}

	for _, name := range f.Names {
		text.Reset()
		recordsBefore := summary.Records
		err := f.With(name, func(in io.Reader) error {
			return router.readFile(ctx, name, in, options, summary, stages)
		})
		if err != nil {
			return err
		}

		digest := text.Sum64()
		if digest == noText || summary.Records == recordsBefore {
			continue
		}
		key := content{digest, partitionsRead(name, options)}
		if earlier, repeated := nameOf[key]; repeated {
			return &RepeatedError{earlier, name}
		}
		nameOf[key] = name
	}
	if f.IsChecked {
		return nil
	}
	return router.check(summary, f.MayLackFields)
}

// ReadFiles feeds files to the stages, and returns their summary even if that fails.
func (r *Router) ReadFiles(ctx context.Context, files Files, stages ...Stage) (*Summary, error) {
	files.Summary = &Summary{}
	err := files.Feed(ctx, r.Into(stages...))
	return files.Summary, err
}

func (r *Router) readFile(ctx context.Context, name string, in io.Reader, o decode.Options, s *Summary, stages []Stage) error {
	stream, err := anyfile.Open(in, name, o)
	if err != nil {
		return err
	}
	defer stream.Close()
	if stream.Format.HasColumns() { // the header has vouched for the columns that it must have
		copy(s.seen, slices.Repeat([]bool{true}, o.Required))
	}
	return r.Pump(ctx, sourceName(name), stream, stages)
}

// With opens one of the files for the length of a call, and names it in any error.
func (f Files) With(name string, use func(io.Reader) error) error {
	in := f.Stdin
	switch {
	case f.spool != nil:
		in = f.watched(f.spool.open(name))
	case name != "-":
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder; name its files, as in %s", name, filepath.Join(name, "*"))
		}
		in = f.watched(file)
	case f.Progress != nil:
		in = io.TeeReader(in, progressWriter(f.Progress))
	}
	err := use(in)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s: the file is cut short; copy it again", sourceName(name))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", sourceName(name), err)
	}
	return nil
}

func sourceName(name string) string {
	if name == "-" {
		return "standard input"
	}
	return name
}

type progressWriter func(int)

func (w progressWriter) Write(p []byte) (int, error) {
	w(len(p))
	return len(p), nil
}

// seekable is what Parquet needs of a file.
type seekable interface {
	io.ReadSeeker
	io.ReaderAt
}

func (f Files) watched(file seekable) io.Reader {
	if f.Progress == nil {
		return file
	}
	return watchedFile{file, f.Progress}
}

// watchedFile reports progress and can still seek.
type watchedFile struct {
	seekable
	progress func(int)
}

func (f watchedFile) Read(p []byte) (int, error) {
	n, err := f.seekable.Read(p)
	f.progress(n)
	return n, err
}

func (f watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.seekable.ReadAt(p, offset)
	f.progress(n)
	return n, err
}
