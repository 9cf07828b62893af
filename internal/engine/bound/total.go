package bound

import (
	"iter"

	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// totalGroup is the one group of a total's table.
var totalGroup = window.Group{Key: []byte(metric.TotalKey)}

// parts yields the table, and its total's if it has one.
func (t *Table) parts() iter.Seq[*Table] {
	return func(yield func(*Table) bool) {
		if yield(t) && t.total != nil {
			yield(t.total)
		}
	}
}

// groupOf returns the group in which a row counts here. One that is for the total alone counts in no other.
func (t *Table) groupOf(b *ingest.Batch, row ingest.Row) (g window.Group, counts bool) {
	if t.prefix == journal.TotalPrefix {
		return totalGroup, true
	}
	g = b.Group(row)
	return g, t.total == nil || string(g.Key) != metric.TotalKey
}
