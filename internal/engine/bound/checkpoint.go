package bound

import (
	"iter"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

// The names of a scope's tables. A running total also has one for each step.
const (
	AllowancesTable = "allowances" // which is all that most metrics have
	keptTable       = "kept"
)

func stepTable(start int64) string { return store.TimeKey(start) }

// Stored is one table of people, and which of its parts are stored.
type Stored struct {
	Scope window.Span
	Name  string

	*journal.Journal
	people people
}

// Stored yields every table but those of a running total's steps. One may be ended meanwhile.
func (t *Table) Stored() iter.Seq[Stored] {
	return func(yield func(Stored) bool) {
		for part := range t.parts() {
			for _, s := range part.scopes {
				if !yield(Stored{s.Span, part.prefix + AllowancesTable, &s.journal, s.people}) {
					return
				}
			}
			for _, k := range part.kept {
				if !yield(Stored{k.Life, part.prefix + keptTable, &k.journal, k.people}) {
					return
				}
			}
		}
	}
}

// Checkpoint stores what has changed.
func (t *Table) Checkpoint(places journal.Places) {
	for s := range t.Stored() {
		s.Write(places(s.Scope, s.Name), s.people.Checkpoint)
	}
	for _, s := range t.steps {
		if s.additions != nil {
			s.journal.Write(places(s.scope.Span, stepTable(s.Start)), s.additions.Checkpoint)
		}
	}
}

// Owns reports whether a stored table is one that [Table.Restore] reads.
func (t *Table) Owns(table string) bool {
	if name, ofTotal := strings.CutPrefix(table, journal.TotalPrefix); ofTotal && t.total != nil {
		return t.total.Owns(name)
	}
	_, notAWindow := store.ParseTimeKey(table)
	isStep := t.metric.Steps > 0 && !t.metric.Plan.Waits() && notAWindow == nil
	return table == AllowancesTable && t.metric.Slides == 0 || table == keptTable && t.metric.LooksBack() || isStep
}

// ScopeOf returns the scope of a stored table, from its name and a time in its first window.
func ScopeOf(m *metric.Metric, table string, time int64) window.Span {
	table, _, _ = strings.Cut(table, laneMark)
	if strings.TrimPrefix(table, journal.TotalPrefix) == keptTable {
		return m.KeptAt(time).Life
	}
	return m.Scopes.At(time)
}

// Restore reads back one part of a table that it [Table.Owns]. After an error it must not be used.
func (t *Table) Restore(scope window.Span, table string, number uint64, part []byte) error {
	j, into, err := t.toRestore(scope, table)
	if err != nil {
		return err
	}
	if err := j.Restored(number); err != nil {
		return err
	}
	return into.Restore(part)
}

// restorer is a table of people that can read stored parts: its own, or another's.
type restorer interface {
	Restore(part []byte) error
	Adopt(part []byte, wanted func(window.Person) bool) error
}

// toRestore returns the journal of a stored table, and what reads its parts.
func (t *Table) toRestore(scope window.Span, table string) (*journal.Journal, restorer, error) {
	if name, ofTotal := strings.CutPrefix(table, journal.TotalPrefix); ofTotal {
		return t.total.toRestore(scope, name)
	}
	switch table {
	case AllowancesTable:
		s := t.scopeAt(scope.Start)
		return &s.journal, s.people, nil
	case keptTable:
		k := t.keptAt(scope.Start)
		return &k.journal, k.people, nil
	}
	start, err := store.ParseTimeKey(table)
	w := t.metric.Windows.At(start)
	if err != nil || w.Start != start { // as when the zone's rules have changed
		return nil, nil, wire.ErrDamaged
	}
	s := t.stepAt(w)
	return &s.journal, s.additions, nil
}
