package starter

import (
	"errors"
	"hash/fnv"
	"io"
	"maps"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Limits on a census, which reads on past the sample.
const (
	censusRows  = 5_000_000
	censusBytes = 1 << 30
	mostVisits  = 1 << 19
)

// census is when a file's events happened, and to how many people. A sample cannot
// tell that: it may be the first day of a year, or a few people's whole years.
type census struct {
	times []int64
	whole bool // the file had no more

	// visits are the events of the people whose hashes start with so many zeros.
	visits []visit
	zeros  int
}

type visit struct {
	person uint64
	time   int64
	adds   bool // the event has an amount
}

// takeCensus counts the sample's rows, and with readOn the rest of its file's.
func (w *writer) takeCensus(readOn bool) (*census, error) {
	s := w.sample
	t := w.timing
	c := &census{whole: s.whole}
	for row, at := range t.times {
		c.add(w.person.at(row), at, w.amount != nil && w.adds(w.amount.values[row]))
	}

	parser := s.stream.NewParser()
	reader := decode.NewTimeReader(w.hints.zone(), t.format)
	rows := s.rows
	size := 0
	var chunk decode.Chunk
	for readOn && !c.whole && rows < censusRows && size < censusBytes {
		err := s.stream.Next(&chunk)
		c.whole = errors.Is(err, io.EOF)
		if err != nil && !c.whole {
			return nil, err
		}
		for _, record := range chunk.Records {
			rows++
			size += len(record.Data)
			if record.Fault != drop.None {
				continue
			}
			node, reason := parser.Whole(record.Data)
			if reason != drop.None {
				continue
			}
			text := valueAt(node, t.fields[0]).Text
			if len(t.fields) == 2 {
				text = slices.Concat(text, []byte(" "), valueAt(node, t.fields[1]).Text)
			}
			if at, reason := reader.Read(text); reason == drop.None && isLikely(at) {
				c.add(w.person.in(node), at, w.amount != nil && w.adds(valueAt(node, w.amount.path)))
			}
		}
	}
	return c, nil
}

// in returns the value that names an event's person, or a missing one.
func (p person) in(event decode.Node) decode.Value {
	for _, c := range p.columns {
		v := valueAt(event, c.path)
		if id := mask.PersonID(v); id != nil && string(id) != c.placeholder {
			return v
		}
	}
	return decode.Value{}
}

// adds reports whether an amount would change a total.
func (w *writer) adds(amount decode.Value) bool {
	value, _ := amount.Float(w.decimal) // 0 if it cannot be read
	return value != 0
}

// valueAt returns the value at a column's path, or a missing one.
func valueAt(object decode.Node, path string) decode.Value {
	for _, field := range object.Children {
		if field.Kind != decode.Object && field.Name == path {
			return field.Value
		}
		if rest, inside := strings.CutPrefix(path, field.Name+"."); field.Kind == decode.Object && inside {
			return valueAt(field, rest)
		}
	}
	return decode.Value{}
}

// add takes one row, whose time is 0 if it cannot be read.
func (c *census) add(person decode.Value, time int64, adds bool) {
	if time == 0 {
		return
	}
	c.times = append(c.times, time)
	id := mask.PersonID(person)
	if id == nil {
		return
	}
	hasher := fnv.New64a()
	hasher.Write(id)
	hash := hasher.Sum64() * 0x9e3779b97f4a7c15 // which spreads ids that differ in their last digit
	if bits.LeadingZeros64(hash) < c.zeros {
		return
	}
	c.visits = append(c.visits, visit{hash, time, adds})
	if len(c.visits) > mostVisits {
		c.zeros++
		c.visits = slices.DeleteFunc(c.visits, func(v visit) bool { return bits.LeadingZeros64(v.person) < c.zeros })
	}
}

// adders returns the census of those events alone that add to the total. Where few
// visitors buy, revenue needs a crowd of buyers.
func (c *census) adders() *census {
	return &census{zeros: c.zeros, visits: slices.DeleteFunc(slices.Clone(c.visits), func(v visit) bool { return !v.adds })}
}

// crowd returns about how many people a rather quiet window has: one such that a
// quarter of all the windows' people are in quieter ones. So stray dates count for little.
func (c *census) crowd(grid window.Grid) (people float64, windows int) {
	seen := map[visit]bool{}
	sizes := map[int64]float64{}
	var last window.Span
	for _, v := range c.visits {
		if !last.Contains(v.time) {
			last = grid.At(v.time)
		}
		v = visit{person: v.person, time: last.Start}
		if !seen[v] {
			seen[v] = true
			sizes[last.Start]++
		}
	}
	var quieter float64
	for _, size := range slices.Sorted(maps.Values(sizes)) {
		quieter += size
		if quieter >= float64(len(seen))/4 {
			return math.Ldexp(size, c.zeros), len(sizes)
		}
	}
	return 0, 0
}

// extent returns the first and the last time. It leaves out the few that lie far
// from the rest, or a mistyped year would stretch the range to pay for.
func (c *census) extent() (first, last int64) {
	const far = 90 * 24 * 3600
	times := c.times
	slices.Sort(times)
	low := len(times) / 50
	high := len(times) - 1 - low
	for low > 0 && times[low]-times[low-1] < far {
		low--
	}
	for high+1 < len(times) && times[high+1]-times[high] < far {
		high++
	}
	return times[low], times[high]
}
