package bound

import (
	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// kept is events that later scopes read. It keeps people's tokens past their period,
// so it is sealed, erased and destroyed as allowances are, with its Life as its scope.
type kept struct {
	metric.Kept
	block   *window.Waiting // of a sliding window
	origins *window.Origins // of a retention
	people                  // whichever of those it has
	journal journal.Journal
}

// LookBackOnlyBefore makes the events before a time count only as what later windows look back to.
func (t *Table) LookBackOnlyBefore(time int64) {
	for part := range t.parts() {
		part.originsOnly = time
	}
}

// placeLookingBack is placeAt for a metric that looks back. Later windows read even
// those that are skipped.
func (t *Table) placeLookingBack(w window.Span, time int64) place {
	at, known := t.placed[w.Start]
	if !known {
		at = place{Span: w, takes: w, kept: t.keptAt(w.Start), number: t.metric.Windows.Number(w.Start)}
		t.placed[w.Start] = at
	}
	if t.metric.Slides > 0 || t.skipped[w.Start] {
		return at
	}
	if time < t.originsOnly {
		at.takes.End = min(w.End, t.originsOnly)
		return at
	}
	at.takes.Start = max(w.Start, t.originsOnly)
	at.scope = t.scopeAt(time)
	return at
}

func (t *Table) keptAt(time int64) *kept {
	where := t.metric.KeptAt(time)
	k := t.kept[where.Takes.Start]
	if k != nil {
		return k
	}
	k = &kept{Kept: where}
	if layout := t.metric.Plan.Layout(); layout.Slides > 0 {
		k.block = newWaiting(layout)
		k.people = k.block
	} else {
		k.origins = window.NewOrigins(layout)
		k.people = k.origins
	}
	t.kept[where.Takes.Start] = k
	return k
}

// originOf says where a retention finds the people that a window looks back to. It changes nothing.
func (t *Table) originOf(returning int, start int64) window.Origin {
	m := t.metric
	origin := window.Origin{Start: m.Origin(m.Retentions()[returning], start).Start}
	if k := t.kept[m.Scopes.At(origin.Start).Start]; k != nil {
		origin.Table = k.origins
	}
	return origin
}

// slideTo returns the sliding window that ends at a time.
func (t *Table) slideTo(end int64) *window.Slide {
	m := t.metric
	step := m.Windows.At(end - 1)
	s := &window.Slide{Layout: m.Plan.Layout(), LastStep: m.Windows.Number(step.Start), Start: step.Start}
	earlier := t.kept[m.KeptAt(m.Covers(step).Start).Takes.Start]
	later := t.kept[m.KeptAt(step.Start).Takes.Start]
	if earlier != nil && earlier != later { // one block twice would count its people twice
		s.Blocks[0] = earlier.block
	}
	if later != nil {
		s.Blocks[1] = later.block
	}
	return s
}

// Expired returns the lives of the kept tables that no window from a time on will read. End those.
func (t *Table) Expired(from int64) (lives []window.Span) {
	for part := range t.parts() {
		for _, k := range part.kept {
			if k.Life.End <= from {
				lives = append(lives, k.Life)
			}
		}
	}
	return lives
}

// erase takes a person out, and blocks them if the table can still take events.
func (k *kept) erase(p window.Person, closed int64) (cells int) {
	isOpen := k.Takes.End > closed
	switch {
	case k.block != nil && isOpen:
		return k.block.Remove(p)
	case k.block != nil:
		return k.block.Drop(p)
	case isOpen:
		k.origins.Remove(p)
	default:
		k.origins.Drop(p)
	}
	return 0
}

// RewriteKept deletes the stored parts of every kept table, and has the next checkpoint
// store each whole. It returns their lives, which should get new keys. Otherwise old
// parts would hold an erased person for as long as the table lasts.
func (t *Table) RewriteKept(places journal.Places) (lives []window.Span) {
	for part := range t.parts() {
		for _, k := range part.kept {
			k.journal.Erase(places(k.Life, part.prefix+keptTable))
			if k.block != nil {
				k.block.StartOver()
			} else {
				k.origins.StartOver()
			}
			lives = append(lives, k.Life)
		}
	}
	return lives
}
