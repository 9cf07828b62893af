package engine

import (
	"github.com/noisefloor-dp/noisefloor/internal/engine/accumulate"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/window"
)

// erase takes people's increments out of a metric's unreleased cells, and blocks
// them until each open scope ends. It returns how many increments it undid.
func (d *Dataset) erase(l *liveMetric, people []window.Person, now int64) (undone int) {
	l.changed = true
	if l.Open().Contains(now) { // so that they are blocked in it, even if it has no event yet
		l.allowances.Open(now)
	}
	if l.learned != nil {
		return l.allowances.EraseWaiting(people, l.Closed)
	}
	undos := l.allowances.Erase(people)
	if len(undos) == 0 {
		return 0
	}

	// An allowance knows a cell only by its name, and the windows know it only by its group.
	wanted := map[window.Cell]bool{}
	for _, u := range undos {
		wanted[u.Cell] = true
	}
	cells := map[window.Cell]accumulate.Cell{}
	for cell := range l.windows.Cells() {
		name := ingest.CellOf(d.tokeniser.Group([]byte(cell.Group)), cell.Window.Start)
		if wanted[name] {
			cells[name] = cell
		}
	}

	for _, u := range undos {
		cell, isOpen := cells[u.Cell]
		switch {
		case !isOpen: // it has been released
			continue
		case l.Metric().Steps > 0:
			l.windows.Add(u.Step, []byte(cell.Group), u.Increment)
		default:
			l.windows.Remove(cell, u.Increment, u.Left)
		}
		undone++
	}
	return undone
}
