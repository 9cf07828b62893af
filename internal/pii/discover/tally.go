package discover

import (
	"bytes"
	"hash/maphash"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/pii"
)

// maxDistinct is the most different values that a category has.
const maxDistinct = 300

var seed = maphash.MakeSeed()

// tally counts what one field's values look like.
type tally struct {
	filled, bytes int
	shapes        [shapeCount]int
	whole         map[pii.Kind]int // values that are one of a kind, and nothing else
	bare          map[pii.Kind]int // those of them that are only digits, and so may be chance
	inside        map[pii.Kind]int // values that hold one among other text
	distinct      map[uint32]struct{}
	years         [2]int   // the first and last, of dates
	meanings      meanings // of the values in distinct

	declared decode.Kind // by a schema; Bool for any closed set of values
}

func (t *tally) add(v decode.Value, finder *pii.Finder) {
	text := bytes.TrimSpace(v.Text)
	if v.Kind == decode.Missing || decode.IsNull(text) {
		return
	}
	t.filled++
	t.bytes += len(text)
	isNew := t.note(uint32(maphash.Bytes(seed, text)))

	text = bytes.TrimSuffix(text, []byte(".0")) // as data frames write whole numbers
	var s shapes
	if len(text) <= maxKey {
		s = shapeOf(string(text))
	}
	if isNew {
		t.meanings.add(string(text), s)
	}
	for i := range shapeCount {
		if s.has(i) {
			t.shapes[i]++
		}
	}
	if s.has(date) {
		t.noteYear(yearOf(string(text)))
	}
	// The text is searched as it came, since an address too can end in ".0".
	for _, span := range finder.Find(bytes.TrimSpace(v.Text)) {
		if span.Start > 0 || span.End < len(text) {
			count(&t.inside, span.Kind, 1)
			continue
		}
		count(&t.whole, span.Kind, 1)
		if s.has(digitsOnly) {
			count(&t.bare, span.Kind, 1)
		}
	}
}

// note reports whether it added a value to the different ones.
func (t *tally) note(hash uint32) bool {
	if t.distinct == nil {
		t.distinct = map[uint32]struct{}{}
	}
	before := len(t.distinct)
	if before <= maxDistinct {
		t.distinct[hash] = struct{}{}
	}
	return len(t.distinct) > before
}

func (t *tally) noteYear(year int) {
	if t.years[0] == 0 {
		t.years[0] = year
	}
	if year != 0 {
		t.years = [2]int{min(t.years[0], year), max(t.years[1], year)}
	}
}

func (t *tally) merge(from *tally) {
	t.filled += from.filled
	t.bytes += from.bytes
	t.declared = max(t.declared, from.declared)
	t.meanings.merge(&from.meanings)
	t.noteYear(from.years[0])
	t.noteYear(from.years[1])
	for i, n := range from.shapes {
		t.shapes[i] += n
	}
	for kind, n := range from.whole {
		count(&t.whole, kind, n)
	}
	for kind, n := range from.bare {
		count(&t.bare, kind, n)
	}
	for kind, n := range from.inside {
		count(&t.inside, kind, n)
	}
	for hash := range from.distinct {
		t.note(hash)
	}
}

func (t *tally) part(n int) float64    { return min(1, float64(n)/float64(max(t.filled, 1))) }
func (t *tally) share(s shape) float64 { return t.part(t.shapes[s]) }
func (t *tally) mostly(s shape) bool   { return t.share(s) >= 0.95 }

// isCategory reports whether the values are a few short ones, each seen often.
func (t *tally) isCategory() bool {
	return len(t.distinct) <= max(min(maxDistinct, t.filled/10), min(3, t.filled/2)) && t.bytes <= 64*t.filled
}
