package bound

import (
	"iter"

	"github.com/noisefloor-dp/noisefloor/window"
)

// Undo is the increment that takes one person back out of one cell. An allowance
// knows a cell only by its name, so the caller must find the group that has it.
type Undo struct {
	Cell      window.Cell
	Increment []int64
	Step      window.Span // of a running total, whose cells span the steps
	Left      int         // people in the cell afterwards, unless it is a running total's
}

// Open makes the scope of a time, if no event has, so that an erasure blocks people in it.
func (t *Table) Open(time int64) {
	for part := range t.parts() {
		if t.metric.LooksBack() {
			part.keptAt(time)
		}
		if t.metric.Slides == 0 {
			part.scopeAt(time)
		}
	}
}

// Erase takes people out of every open scope, and blocks them until it ends, so
// that their allowances are never refilled. The table must be erasable.
func (t *Table) Erase(people []window.Person) []Undo {
	undos := t.remove(people)
	countLeft(undos, t)
	return undos
}

// remove is Erase, without counting who is left.
func (t *Table) remove(people []window.Person) (undos []Undo) {
	for _, s := range t.scopes {
		fromScope := s.erase(people)
		if t.metric.Steps == 0 {
			undos = append(undos, fromScope...)
		}
	}
	for _, s := range t.steps {
		for _, p := range people {
			for cell, increment := range s.additions.Remove(p) {
				undos = append(undos, Undo{Cell: cell, Increment: increment, Step: s.Span})
			}
		}
	}
	return undos
}

func (s *scope) erase(people []window.Person) (undos []Undo) {
	for _, p := range people {
		for cell, increment := range s.allowances.Remove(p) {
			undos = append(undos, Undo{Cell: cell, Increment: increment})
		}
	}
	return undos
}

// countLeft tells each undo how many people its cell still has, in all of a metric's tables.
func countLeft(undos []Undo, tables ...*Table) {
	if len(undos) == 0 || tables[0].metric.Steps > 0 {
		return
	}
	left := map[window.Cell]int{}
	for _, u := range undos {
		left[u.Cell] = 0
	}
	for _, t := range tables {
		for _, s := range t.scopes {
			for cell := range s.allowances.Cells() {
				if _, wanted := left[cell]; wanted {
					left[cell]++
				}
			}
		}
	}
	for i := range undos {
		undos[i].Left = left[undos[i].Cell]
	}
}

// Heads counts the people in each cell of the open scopes, for a plan that does not wait.
func (t *Table) Heads() map[window.Cell]int64 {
	heads := map[window.Cell]int64{}
	for _, s := range t.scopes {
		for cell := range s.allowances.Cells() {
			heads[cell]++
		}
	}
	return heads
}

// StoredSteps yields the tables of a running total's steps, each with its step's
// start. The table must be erasable. A step may be closed meanwhile.
func (t *Table) StoredSteps() iter.Seq2[int64, Stored] {
	return func(yield func(int64, Stored) bool) {
		for start, s := range t.steps {
			if !yield(start, Stored{Scope: s.scope.Span, Name: stepTable(start), Journal: &s.journal}) {
				return
			}
		}
	}
}
