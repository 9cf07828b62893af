package accumulate

import (
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

// A scope's tables are its running totals, or else one for each window.
const totalsTable = "totals"

func windowTable(start int64) string { return store.TimeKey(start) }

// Checkpoint stores what has changed. A new cell takes its noise first, so no
// stored accumulator holds a true total.
func (a *Windows) Checkpoint(places journal.Places) {
	for _, p := range a.periods {
		p.journal.Write(places(p.Span, a.prefix+totalsTable), p.totals.Checkpoint)
	}
	for _, w := range a.windows {
		if w.aggregate != nil {
			w.journal.Write(places(w.scope, a.prefix+windowTable(w.Start)), w.aggregate.Checkpoint)
		}
	}
	if a.total != nil {
		a.total.Checkpoint(places)
	}
}

// Restore reads back one part. Its cells keep the noise that they have. After an
// error the windows must not be used.
func (a *Windows) Restore(scope window.Span, table string, number uint64, part []byte) error {
	if name, ofTotal := strings.CutPrefix(table, journal.TotalPrefix); ofTotal && a.total != nil {
		return a.total.Restore(scope, name, number, part)
	}
	if a.metric.Steps > 0 {
		p := a.period(scope)
		if table != totalsTable || p.journal.Restored(number) != nil {
			return wire.ErrDamaged
		}
		return p.totals.Restore(part)
	}
	start, err := store.ParseTimeKey(table)
	span := a.metric.Windows.At(start)
	if err != nil || span.Start != start { // as when the zone's rules have changed
		return wire.ErrDamaged
	}
	w := a.window(span)
	if err := w.journal.Restored(number); err != nil {
		return err
	}
	return w.aggregate.Restore(part)
}
