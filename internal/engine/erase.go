package engine

import (
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/store/archive"
	"github.com/noisefloor-dp/noisefloor/window"
)

// erase takes people's increments out of the unreleased cells, and blocks them
// until each open scope ends. It returns how many increments it undid.
func (j *job) erase(people []archive.Listed, t mask.Tokeniser) (undone int) {
	if j.metric.Steps > 0 {
		return j.eraseRunning(people, t)
	}
	for _, s := range j.scopes {
		undo := map[window.Cell][][]int64{}
		for _, p := range people {
			for cell, increment := range s.allowances.Remove(p.Person) {
				undo[cell] = append(undo[cell], increment)
			}
		}
		if len(undo) > 0 {
			undone += j.undo(s, undo, t)
		}
	}
	return undone
}

// undo finds the open cells that some increments went to, since an allowance
// knows only their names.
func (j *job) undo(s *scope, undo map[window.Cell][][]int64, t mask.Tokeniser) (undone int) {
	left := map[window.Cell]int{}
	for cell := range s.allowances.Cells() {
		if undo[cell] != nil {
			left[cell]++
		}
	}
	for _, w := range j.windows {
		if w.scope != s {
			continue
		}
		for group := range w.aggregate.Groups() {
			cell := ingest.CellOf(t.Group([]byte(group)), w.Start)
			for _, increment := range undo[cell] {
				w.aggregate.Remove([]byte(group), increment, left[cell])
				undone++
			}
		}
	}
	return undone
}
