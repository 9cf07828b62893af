package engine

import (
	"github.com/noisefloor-dp/noisefloor/internal/engine/accumulate"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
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
	return d.undo(l, l.allowances.Erase(people))
}

// undo takes increments back out of a metric's unreleased cells, and returns how many it undid.
func (d *Dataset) undo(l *liveMetric, undos []bound.Undo) (undone int) {
	if len(undos) == 0 {
		return 0
	}
	l.changed = true

	// An allowance knows a cell only by its name, and the windows know it only by its group.
	wanted := map[window.Cell]bool{}
	for _, u := range undos {
		wanted[u.Cell] = true
	}
	cells := map[window.Cell]accumulate.Cell{}
	for cell := range l.windows.Cells() {
		name := d.cellName(cell.Window, []byte(cell.Group))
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

// cellName is how allowances know a cell.
func (d *Dataset) cellName(w window.Span, group []byte) window.Cell {
	return ingest.CellOf(d.tokeniser.Group(group), w.Start)
}
