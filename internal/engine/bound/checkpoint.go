package bound

import (
	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

// A scope's tables are its allowances and, for a running total, one for each step.
const allowancesTable = "allowances"

func stepTable(start int64) string { return store.TimeKey(start) }

// Checkpoint stores what has changed.
func (t *Table) Checkpoint(places journal.Places) {
	for _, s := range t.scopes {
		s.journal.Write(places(s.Span, allowancesTable), s.Checkpoint)
	}
	for _, s := range t.steps {
		if s.additions != nil {
			s.journal.Write(places(s.scope.Span, stepTable(s.Start)), s.additions.Checkpoint)
		}
	}
}

// Stored returns which parts of a scope's allowances are stored.
func (t *Table) Stored(scope window.Span) journal.Journal { return t.scopes[scope.Start].journal }

// Owns reports whether a stored table is one that [Table.Restore] reads.
func (t *Table) Owns(table string) bool {
	_, notAWindow := store.ParseTimeKey(table)
	return table == allowancesTable || t.metric.Steps > 0 && !t.metric.Plan.Waits() && notAWindow == nil
}

// Restore reads back one part. After an error the table must not be used.
func (t *Table) Restore(scope window.Span, table string, number uint64, part []byte) error {
	if table == allowancesTable {
		return t.RestoreAllowances(scope, number, part)
	}
	start, err := store.ParseTimeKey(table)
	w := t.metric.Windows.At(start)
	if err != nil || w.Start != start { // as when the zone's rules have changed
		return wire.ErrDamaged
	}
	s := t.stepAt(w)
	if err := s.journal.Restored(number); err != nil {
		return err
	}
	return s.additions.Restore(part)
}

// RestoreAllowances is [Table.Restore] for a table that is not erasable, which stores nothing else.
func (t *Table) RestoreAllowances(scope window.Span, number uint64, part []byte) error {
	s := t.scopeAt(scope.Start)
	if err := s.journal.Restored(number); err != nil {
		return err
	}
	return s.Restore(part)
}
