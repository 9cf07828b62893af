package paged

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strconv"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// Wanted has, for each field of a release, the labels that a cell may have there, or nil for any.
type Wanted []map[string]bool

func (w Wanted) has(cell sink.Cell) bool {
	for i, label := range cell.Labels {
		if w[i] != nil && !w[i][label] {
			return false
		}
	}
	return true
}

// Only returns the release with only the wanted groups. It is suppressed if none of them shows.
func (r Release) Only(wanted Wanted) (Release, error) {
	var positions []int
	var anyShows bool
	err := r.eachCandidate(wanted, func(position int, cell sink.Cell) {
		if wanted.has(cell) {
			positions = append(positions, position)
			anyShows = anyShows || Shows(cell)
		}
	})
	if r.Head.Status == sink.Released && !anyShows {
		r.Head.Status = sink.Suppressed
	}
	return r.pick(positions), err
}

// eachCandidate calls use, in order, for the wanted cells and for some others.
func (r Release) eachCandidate(wanted Wanted, use func(position int, cell sink.Cell)) error {
	useAll := func(first int, some sink.Release) {
		for i, cell := range some.Cells {
			use(first+i, cell)
		}
	}
	if r.isHeld() || r.places != nil {
		return r.eachSlice(useAll)
	}
	pages, err := r.pagesWith(wanted)
	if err != nil {
		return err
	}
	for _, number := range pages {
		cells, err := r.page(number)
		if err != nil {
			return err
		}
		useAll(number*r.layout.PageCells, sink.Release{Cells: cells})
	}
	return nil
}

// labelIndex says which pages have each label. It is a hash table, whose buckets are stored apart.
// Labels that share a hash only make a reader look at more pages.
type labelIndex struct {
	buckets [][]byte // each entry is a label's hash and a page's number, as little-endian words
	hashes  []uint32 // of the page under way
	hasher  hasher
}

const (
	bucketCells = 1024 // how many of a release's cells there are to a bucket
	entrySize   = 8
)

func newLabelIndex(cells int) *labelIndex {
	return &labelIndex{buckets: make([][]byte, cells/bucketCells+1)}
}

func (x *labelIndex) add(page int, cells []sink.Cell) {
	x.hashes = x.hashes[:0]
	for _, cell := range cells {
		for field, label := range cell.Labels {
			x.hashes = append(x.hashes, x.hasher.of(field, label))
		}
	}
	slices.Sort(x.hashes)
	for _, hash := range slices.Compact(x.hashes) {
		bucket := &x.buckets[hash%uint32(len(x.buckets))]
		*bucket = binary.LittleEndian.AppendUint32(*bucket, hash)
		*bucket = binary.LittleEndian.AppendUint32(*bucket, uint32(page))
	}
}

// hasher keeps a buffer, since a checksum takes only bytes.
type hasher struct{ text []byte }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (h *hasher) of(field int, label string) uint32 {
	h.text = append(h.text[:0], byte(field))
	h.text = append(h.text, label...)
	return crc32.Checksum(h.text, castagnoli)
}

// pagesWith returns, in order, the pages that may have a wanted label in every field.
func (r Release) pagesWith(wanted Wanted) ([]int, error) {
	ruledOut := make([]bool, r.layout.pages())
	for field, labels := range wanted {
		if labels == nil {
			continue
		}
		hasOne, err := r.pagesWithAny(field, labels)
		if err != nil {
			return nil, err
		}
		for number := range ruledOut {
			ruledOut[number] = ruledOut[number] || !hasOne[number]
		}
	}
	var pages []int
	for number, isOut := range ruledOut {
		if !isOut {
			pages = append(pages, number)
		}
	}
	return pages, nil
}

// pagesWithAny reports, for each page, whether it may have one of some labels in a field.
func (r Release) pagesWithAny(field int, labels map[string]bool) ([]bool, error) {
	var h hasher
	byBucket := map[uint32][]uint32{}
	for label := range labels {
		hash := h.of(field, label)
		bucket := hash % uint32(r.layout.Buckets)
		byBucket[bucket] = append(byBucket[bucket], hash)
	}
	hasOne := make([]bool, r.layout.pages())
	for bucket, hashes := range byBucket {
		entries, err := r.get(labelsPart + strconv.Itoa(int(bucket)))
		if err != nil {
			return nil, err
		}
		for entry := range slices.Chunk(entries, entrySize) {
			if len(entry) < entrySize || int(binary.LittleEndian.Uint32(entry[4:])) >= len(hasOne) {
				return nil, errDamaged
			}
			if slices.Contains(hashes, binary.LittleEndian.Uint32(entry)) {
				hasOne[binary.LittleEndian.Uint32(entry[4:])] = true
			}
		}
	}
	return hasOne, nil
}
