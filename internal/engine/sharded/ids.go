package sharded

import (
	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/repeat"
	"github.com/noisefloor-dp/noisefloor/window"
)

// idsTable names the ids that a scope's events have had. A shard gets each metric's
// rows apart, so it keeps the ids beside each metric's allowances, and for as long.
const idsTable = "ids"

type scopeIDs struct {
	*repeat.Table
	journal journal.Journal
}

func (t *heldTable) idsOf(scope window.Span) *scopeIDs {
	if t.ids[scope] == nil {
		t.ids[scope] = &scopeIDs{Table: repeat.NewStored()}
	}
	return t.ids[scope]
}

// LeaveOutRepeats takes the repeats out of a batch that [Shard.Add] is about to be given, and returns how many there were.
func (s *Shard) LeaveOutRepeats(route string, b *ingest.Batch) int64 {
	m := b.Selections[0].Metric
	b.LeaveOutRepeats(func(e ingest.Event) *repeat.Table {
		for _, t := range s.Tables {
			if !t.Lost && spans.Overlap(t.Open, t.Routes[route]).Contains(e.Time) {
				t.startOnce(m)
				return t.idsOf(m.Scopes.At(e.Time)).Table
			}
		}
		return nil
	})
	return int64(len(b.Events)) - b.Usable()
}

// endClosedIDs destroys the ids of the scopes that take no more events.
func (t *heldTable) endClosedIDs(out Output) {
	for scope, ids := range t.ids {
		if !spans.Meet(scope, t.Open) {
			ids.journal.Erase(t.places(out)(scope, idsTable))
			delete(t.ids, scope)
		}
	}
}

// checkpointIDs returns the memory that the ids hold.
func (t *heldTable) checkpointIDs(out Output) (bytes int64) {
	for scope, ids := range t.ids {
		ids.journal.Append(t.places(out)(scope, idsTable), ids.Checkpoint)
		t.Others[idsTable] = append(t.Others[idsTable], storedParts{scope.Start, int64(ids.journal.First), int64(ids.journal.Next)})
		bytes += ids.Bytes()
	}
	return bytes
}

func (t *heldTable) restorePart(scope window.Span, table string, number uint64, part []byte) error {
	if table != idsTable {
		return t.allowances.Restore(scope, table, number, part)
	}
	ids := t.idsOf(scope)
	if err := ids.journal.Restored(number); err != nil {
		return err
	}
	return ids.Restore(part)
}
