package bound

import (
	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/window"
)

// step is one open window of a running total.
type step struct {
	window.Span
	scope *scope

	// An allowance spans the steps, so it cannot say what a person added in this
	// one. Erasure needs that, since it must leave released steps alone.
	additions *window.Additions // nil unless the table is erasable
	journal   journal.Journal
}

func (t *Table) stepAt(w window.Span) *step {
	s := t.steps[w.Start]
	if s == nil {
		s = &step{Span: w, scope: t.scopeAt(w.Start)}
		if t.erasable {
			s.additions = window.NewAdditions(t.metric.Plan.Bounds())
		}
		if t.erasable && s.scope.roster != nil {
			s.additions.Pack(s.scope.roster)
		}
		t.steps[w.Start] = s
	}
	return s
}

// addRunning bounds an event of a running total, where a cell is a group. It reports whether that changed anything.
func (t *Table) addRunning(s *step, b *ingest.Batch, row ingest.Row, values []int64, out Receiver) bool {
	person := b.Events[row.Event].Person
	cell := b.Cell(row, 0)
	addTo := func(s *step) {
		out.Add(s.Span, b.Key(row), t.increment)
		if s.additions != nil {
			s.additions.Add(person, cell, t.increment)
		}
	}

	allowances := s.scope.allowances
	counted := allowances.Add(person, cell, values, t.increment)
	if counted {
		addTo(s)
	}

	// Events come in any order, and a person counts from their earliest. So an
	// earlier event moves their 1 out of the step in which it has stood.
	was, moved := allowances.Arrive(person, cell, s.Start)
	if moved {
		clear(t.increment)
		t.increment[0] = -1
		addTo(t.stepAt(t.metric.Windows.At(was)))
		t.increment[0] = 1
		addTo(s)
	}
	return counted || moved
}
