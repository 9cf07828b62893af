package engine

import (
	"cmp"
	"iter"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// Result is one window of a run.
type Result struct {
	sink.Release
	Stored bool // it was released before, and the input was not used for it
}

// Results is the windows of a run by their metric's name, oldest first. Each can be read many times.
type Results map[string]iter.Seq[Result]

// resultList is one metric's results, oldest first. A run holds them all until it has paid
// for them, so it packs the cells of all but the newest, into about a tenth of the memory.
type resultList struct {
	results []packedResult
	buf     []byte
}

type packedResult struct {
	Result
	cells []byte // if they are packed; the release then has none
}

func (l *resultList) add(r Result) {
	if len(l.results) > 0 {
		if last := &l.results[len(l.results)-1]; last.Cells != nil {
			l.buf = paged.AppendCells(l.buf[:0], last.Cells)
			last.cells = slices.Clone(l.buf)
			last.Cells = nil
		}
	}
	l.results = append(l.results, packedResult{Result: r})
}

func (p packedResult) unpack() Result {
	if p.cells != nil {
		var err error
		if p.Cells, err = paged.ReadCells(p.cells); err != nil {
			panic(err) // they have never left memory
		}
	}
	return p.Result
}

func (l *resultList) all(yield func(Result) bool) {
	for _, p := range l.results {
		if !yield(p.unpack()) {
			return
		}
	}
}

// unstored yields the releases that the run has made.
func (l *resultList) unstored(yield func(sink.Release) bool) {
	for _, p := range l.results {
		if !p.Stored && !yield(p.unpack().Release) {
			return
		}
	}
}

// storedSize returns about how many bytes of a batch those take, apart from the newest's cells.
func (l *resultList) storedSize() (bytes int) {
	const ofRecord, ofMeasure = 600, 120
	for _, p := range l.results {
		if !p.Stored {
			bytes += ofRecord + ofMeasure*len(p.Measures) + len(p.cells)
		}
	}
	return bytes
}

// at returns the release that starts at a time.
func (l *resultList) at(start int64) (sink.Release, bool) {
	byStart := func(p packedResult, start int64) int { return cmp.Compare(p.Start.Unix(), start) }
	i, found := slices.BinarySearchFunc(l.results, start, byStart)
	if !found {
		return sink.Release{}, false
	}
	return l.results[i].unpack().Release, true
}
