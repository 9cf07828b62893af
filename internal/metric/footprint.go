package metric

import (
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/repeat"
	"github.com/noisefloor-dp/noisefloor/window"
)

// What the engine's structures take, in bytes, rounded up.
const (
	bytesPerWord   = 8
	bytesPerScope  = 4096 // an empty table of allowances, and its first pages, packed or not
	bytesPerWindow = 1024 // an empty aggregate
	bytesPerCell   = 256  // a cell or a running total's group, and its place in the index

	// A person's record doubles as it grows and leaves the old one behind, and
	// the pages that hold records double too.
	recordGrowth = 8
	// A slice that has just grown is about half empty.
	sliceGrowth = 2

	slidingEntryWords = 4 // besides those of the measures
	originWords       = 3 // of one cell that a person is remembered in
)

// OpenSeconds returns how much event time a live metric with a grace takes events
// for at once: from the clock less that grace, to the clock plus max_future.
// Where windows wait for their files, it is the day that a file brings.
func (m *Metric) OpenSeconds(grace time.Duration) int64 {
	if m.Dataset.ClosesOnLoad() {
		day := m.Dataset.FileDays().At(0)
		return day.End - day.Start
	}
	return int64((grace + m.Dataset.MaxFuture.Duration).Seconds()) + 1
}

// PersonBytes returns the most memory that one person's events can make the
// metric hold, if they can be dated anywhere in so many seconds. It follows
// from the parameters alone.
func (m *Metric) PersonBytes(seconds int64) (total int64) {
	for _, part := range m.parts() {
		total += part.scopeBytes(seconds) + part.keptBytes(seconds)
	}
	// One machine keeps one table of ids for the whole dataset, whatever its
	// metrics. A shard keeps one for each metric and scope.
	if m.Dataset.IsClustered() && m.Dataset.EventID != "" {
		total += mostTouched(m.Scopes, seconds) * repeat.MostBytes
	}
	return total
}

// keptBytes is the part of PersonBytes that is kept for later scopes to read.
func (m *Metric) keptBytes(seconds int64) int64 {
	scopes := mostTouched(m.Scopes, seconds)
	switch {
	case m.Slides > 0: // a block is kept until the next has nearly passed
		steps := scopes + 2*int64(m.Slides)
		_, words := m.Plan.Layout().Words()
		each := int64(words+1)*bytesPerWord*recordGrowth/2 + m.markBytes()
		groups := int64(m.MaxCells + 1)
		if m.Declared != nil {
			groups = min(groups, int64(len(m.Declared)))
			return steps*groups*each + (steps/int64(m.Slides)+1)*(bytesPerScope+int64(len(m.Declared))*m.longestKey())
		}
		return steps*groups*(each+bytesPerCell/2+m.longestKey()) + (steps/int64(m.Slides)+1)*bytesPerScope
	case m.furthest() > 0:
		return (scopes + int64(m.furthest())) * (bytesPerScope + int64(m.MaxCells)*originWords*bytesPerWord*recordGrowth)
	}
	return 0
}

// markBytes returns the most that funnels keep for one cell of a person, outside its entry.
func (m *Metric) markBytes() int64 {
	var layout window.Layout
	for _, measure := range m.Measures {
		if measure.Steps != nil {
			layout.Tracks = append(layout.Tracks, window.Track{Kind: window.Funnel, Bins: len(measure.Steps)})
		}
	}
	return int64(layout.FunnelWords()) * bytesPerWord * sliceGrowth
}

func (m *Metric) scopeBytes(seconds int64) int64 {
	scopes := mostTouched(m.Scopes, seconds)
	windows := mostTouched(m.Windows, seconds)
	maxCells := int64(m.MaxCells)
	width := int64(m.Plan.Width())

	// Cells that have closed still use an entry, but they hold nothing else.
	entries := scopes * maxCells
	cells := entries
	if m.Declared != nil {
		cells = min(cells, windows*int64(len(m.Declared)))
	}
	total := scopes*bytesPerScope + windows*bytesPerWindow
	total += entries * (m.entryWords()*bytesPerWord*recordGrowth + m.markBytes())
	total += cells * m.cellBytes(width)
	if m.Plan.Waits() { // while a window is settled, its cells are held twice
		total += cells * (m.longestKey() + width*bytesPerWord)
	}
	switch {
	case m.Steps == 0:
	case m.Plan.Waits(): // each step of each group waits apart, and may until the scope ends
		waiting := min(maxCells*int64(m.Steps), window.MaxWaiting) + min(maxCells*windows, window.MaxWaiting)
		total += waiting * (m.entryWords()*bytesPerWord*recordGrowth/2 + bytesPerCell/2 + m.longestKey())
	default: // each open window keeps what the person added in it, so that they can be erased
		total += windows * (bytesPerScope + maxCells*(1+width)*bytesPerWord*recordGrowth)
	}
	return total
}

// cellBytes returns what a cell of so many accumulators takes. Each group of a
// running total has an increment and a draw for each step as well.
func (m *Metric) cellBytes(width int64) int64 {
	words := width + int64(m.Steps)*(1+2*width)
	return bytesPerCell + m.longestKey() + words*bytesPerWord*sliceGrowth
}

// PersonDraws returns the most draws of noise that one person's events can cause in one scope.
func (m *Metric) PersonDraws() int64 {
	// A running total draws at each step, from a sampler that is several times as fast.
	const stepsPerDraw = 8
	var cells int64
	for _, part := range m.parts() {
		cells += int64(part.MaxCells)
	}
	return cells * m.CellDraws() * int64(1+m.Steps/stepsPerDraw)
}

// CellDraws returns the draws that one person can cause by opening a cell. Where
// events wait, a cell is made only to be released, and one that stays hidden takes a single draw.
func (m *Metric) CellDraws() int64 {
	if m.Plan.Waits() {
		return 1
	}
	return int64(m.Plan.Width())
}

// mostTouched returns how many of a grid's spans a stretch of time can reach into.
func mostTouched(g window.Grid, seconds int64) int64 {
	g.Zone = time.UTC
	span := g.At(0)
	// A day can be an hour short, and a month three days.
	shortest := span.End - span.Start
	shortest -= shortest / 10
	return seconds/shortest + 2
}

// entryWords returns at least the size of one person's allowance for one cell.
func (m *Metric) entryWords() int64 {
	const finder = 1 // by which a busy person's entries are found
	if m.Plan.Waits() {
		person, cell := m.Plan.Layout().Words()
		return int64(finder + cell + (person+m.MaxCells-1)/m.MaxCells)
	}
	words := int64(finder + 2)
	for _, measure := range m.Plan.Bounds().Measures {
		words += 3
		if measure.Kind == window.Histogram {
			words += measure.MaxEvents / bytesPerWord
		}
	}
	return words
}

func (m *Metric) longestKey() int64 {
	if m.Declared == nil {
		return int64(len(m.Labels)) * int64(m.Dataset.MaxLabel+1)
	}
	longest := 0
	for _, key := range m.Declared {
		longest = max(longest, len(key))
	}
	return int64(longest)
}
