package paged

import (
	"errors"
	"slices"
	"strconv"

	"github.com/noisefloor-dp/noisefloor/sink"
)

var errDamaged = errors.New("a stored release's cells are damaged")

// Layout says which parts [Write] made of a release.
type Layout struct {
	Cells     int `json:"cells"`
	PageCells int `json:"page_cells"` // in every page but the last
	Buckets   int `json:"buckets"`    // of the index of labels
	// Rankings lists those whose largest cells are stored.
	Rankings []Ranking `json:"rankings,omitempty"`
}

// The names of the parts. A number follows each.
const (
	pagePart    = "page/"
	rankingPart = "top/"
	labelsPart  = "labels/"
)

// pageCells gives a page a few kilobytes, which take about as long to decode as to fetch.
func pageCells(r sink.Release) int { return max(16, 256/(len(r.Measures)+1)) }

// IsLarge reports whether a release is worth cutting into pages.
func IsLarge(r sink.Release) bool { return len(r.Cells) > 4*pageCells(r) }

// Write gives put the parts of a release's cells. It must not keep data.
func Write(r sink.Release, put func(part string, data []byte)) Layout {
	layout := Layout{Cells: len(r.Cells), PageCells: pageCells(r), Rankings: rankingsOf(r.Measures)}
	labels := newLabelIndex(len(r.Cells))
	var data []byte
	var number int
	for page := range slices.Chunk(r.Cells, layout.PageCells) {
		data = AppendCells(data[:0], page)
		put(pagePart+strconv.Itoa(number), data)
		labels.add(number, page)
		number++
	}
	layout.Buckets = len(labels.buckets)
	for i, bucket := range labels.buckets {
		put(labelsPart+strconv.Itoa(i), bucket)
	}
	for i, ranking := range storedRankings(r, layout.Rankings) {
		put(rankingPart+strconv.Itoa(i), ranking)
	}
	return layout
}

func (l Layout) pages() int { return (l.Cells + l.PageCells - 1) / l.PageCells }

func (r Release) page(number int) ([]sink.Cell, error) {
	data, err := r.get(pagePart + strconv.Itoa(number))
	if err != nil {
		return nil, err
	}
	cells, err := ReadCells(data)
	if err == nil && len(cells) != min(r.layout.PageCells, r.layout.Cells-number*r.layout.PageCells) {
		return nil, errDamaged
	}
	return cells, err
}
