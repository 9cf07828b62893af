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
	// Finding a person's step, or merging one of its measures, in one pass over one of the sliding windows that hold it.
	slideWork = 150
	// Placing one step of a funnel among a person's marks, and following it when the window closes.
	markWork = 600
	// Remembering a cell for a retention, and looking for it in a later window.
	originWork = 300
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

	work := float64(eventWork)
	work += keyByteWork * float64(keyBytes)
	work += lookupByteWork * float64(lookupBytes)
	for _, part := range m.parts() {
		work += part.boundingWork()
	}
	return time.Duration(work)
}

// boundingWork returns the part of that which is for one plan, in nanoseconds.
func (m *Metric) boundingWork() float64 {
	measures := float64(len(m.Measures))
	width := float64(m.Plan.Width())

	// Many measures spread a person's cells over more memory, and a running total searches twice.
	cells := float64(m.MaxCells) * min(1+measures/4, 4)
	if m.Steps > 0 {
		cells *= 2
	}
	if m.Steps > 0 && m.Plan.Waits() { // each step that waits is an entry too
		cells += 2 * min(cells*float64(m.Steps), window.MaxWaiting)
	}
	if m.Slides > 0 { // and so is each of a block's, whose groups are counted as well
		cells *= 2 * float64(m.Slides)
	}
	if m.furthest() > 0 { // the origins are searched too
		cells += float64(m.MaxCells * (1 + 2*len(m.Retentions())))
	}

	work := measureWork*measures + accumulatorWork*width + cellWork*cells
	if m.Plan.Waits() {
		work += settleWork*measures + 4*accumulatorWork*width
	}
	var marks float64
	for _, measure := range m.Measures {
		marks += float64(len(measure.Steps))
	}
	work += markWork*marks + originWork*float64(len(m.Retentions()))
	passes := 1.0 // to settle, after any surveys
	surveys, values := m.Plan.Surveys()
	for _, isTaken := range []bool{surveys, values} {
		if isTaken {
			passes++
		}
	}
	work += float64(m.Slides) * (passes*slideWork*(1+measures+marks) + 4*accumulatorWork*width)
	return work
}
