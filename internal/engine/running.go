package engine

import (
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/store/archive"
	"github.com/noisefloor-dp/noisefloor/window"
)

// addRunning adds an event to a running total, where a cell is a group.
func (j *job) addRunning(w *openWindow, b *ingest.Batch, row ingest.Row, values []int64) {
	person, cell, allowances := b.Events[row.Event].Person, b.Cell(row, 0), w.scope.allowances
	if w.step >= j.metric.Steps { // the clocks have gone back by over an hour, as only Antarctica/Troll's do
		return
	}
	if allowances.Add(person, cell, values, j.increment) {
		w.addToStep(person, cell, b.Key(row), j.increment)
	}
	// Events come in any order, and a person counts from their earliest.
	if was, moved := allowances.Arrive(person, cell, w.Start); moved {
		clear(j.increment)
		j.increment[0] = -1
		j.windowAt(was).addToStep(person, cell, b.Key(row), j.increment)
		j.increment[0] = 1
		w.addToStep(person, cell, b.Key(row), j.increment)
	}
}

func (w *openWindow) addToStep(p window.Person, cell window.Cell, group []byte, increment []int64) {
	if w.add(group, increment); w.additions != nil {
		w.additions.Add(p, cell, increment)
	}
}

// eraseRunning takes people out of the steps that have not been released.
func (j *job) eraseRunning(people []archive.Listed, t mask.Tokeniser) (undone int) {
	for _, s := range j.scopes {
		for _, p := range people {
			s.allowances.Remove(p.Person)
		}
		groups := map[window.Cell]string{}
		for group := range s.totals.Groups() {
			groups[ingest.CellOf(t.Group([]byte(group)), 0)] = group
		}
		for _, w := range j.windows {
			for i := 0; w.scope == s && i < len(people); i++ {
				for cell, undo := range w.additions.Remove(people[i].Person) {
					s.totals.Add([]byte(groups[cell]), w.step, undo)
					undone++
				}
			}
		}
	}
	return undone
}
