package metric

import (
	"time"

	"github.com/noisefloor-dp/noisefloor/window"
)

// MaxAnalystWork is the most that the Work of one analyst's metrics and queries
// may add up to. An analyst can make a metric do its most for one person's events
// and its least for all others, so this bounds what timing says about that person.
const MaxAnalystWork = 100 * time.Microsecond

// The worst cases of counting an event, in nanoseconds. BenchmarkWork sets them
// beside measurements.
const (
	// Finding the person and the cell, or else tallying a drop.
	eventWork = 400
	// Bounding one measure, and turning its value into units or a bin.
	measureWork = 50
	// Surveying and scaling one measure of a cell that the event has opened, where events wait.
	settleWork = 300
	// Clearing and adding one of an increment's integers.
	accumulatorWork = 2
	// Passing one of the person's cells, in the search for this one.
	cellWork = 1
	// Copying one byte of a group's key, and hashing it for the cell's name and its place.
	keyByteWork = 0.5
	// Hashing and comparing one byte of a key among the declared groups, or of a name in the tally of drops.
	lookupByteWork = 0.1
)

// countingWork returns the worst case of what follows the formulas for one event:
// naming its group, bounding it and adding it to its cell. It follows from the
// definition and the dataset's settings alone.
func (m *Metric) countingWork() time.Duration {
	keyBytes := 0
	longestName := 0
	for _, label := range m.Labels {
		keyBytes += min(label.Longest, m.Dataset.MaxLabel) + 1
		longestName = max(longestName, len(label.Name))
	}
	for _, value := range m.Values {
		longestName = max(longestName, len(value.Name))
	}

	lookupBytes := longestName
	if len(m.Definition.Groups) > 0 {
		lookupBytes += keyBytes
	}

	// Many measures spread a person's cells over more memory, and a running total searches twice.
	cells := float64(m.MaxCells) * min(1+float64(len(m.Definition.Measures))/4, 4)
	if m.Steps > 0 {
		cells *= 2
	}
	if m.Steps > 0 && m.Plan.Waits() { // each step that waits is an entry too
		cells += 2 * min(cells*float64(m.Steps), window.MaxWaiting)
	}

	work := float64(eventWork)
	work += measureWork * float64(len(m.Definition.Measures))
	work += accumulatorWork * float64(m.Plan.Width())
	work += cellWork * cells
	if m.Plan.Waits() {
		work += settleWork*float64(len(m.Definition.Measures)) + 4*accumulatorWork*float64(m.Plan.Width())
	}
	work += keyByteWork * float64(keyBytes)
	work += lookupByteWork * float64(lookupBytes)
	return time.Duration(work)
}
