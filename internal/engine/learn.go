package engine

import (
	"crypto/rand"

	"github.com/noisefloor-dp/noisefloor/internal/engine/learn"
	"github.com/noisefloor-dp/noisefloor/internal/engine/sharded"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

// survey is a live metric's exact histograms, on their way to their noise. They are never stored.
type survey struct {
	sharded.Asking
	metric   *liveMetric
	exact    [][]int64
	seenFrom int64
}

// take draws the survey's noise, so no lock but committing may be held.
func (s *survey) take(b *store.Batch) {
	s.metric.learned.Take(b, s.Ask, s.exact, s.seenFrom, s.metric.noise)
}

// loadLearned reads what a metric has learned, if its events wait. history may be nil.
func (l *liveMetric) loadLearned(s *store.Store, history *learn.History) error {
	if l.learned == nil {
		return nil
	}
	return l.learned.Load(s, history)
}

// settle takes the next step towards closing a window whose events wait, and reports
// whether all its increments are now in its accumulators. Its scope must be paid for.
//
// The steps are any surveys that are due, each in a commit of its own, and then the
// bounding of the window's events. In a cluster the shards take each step, and the
// next call of [Dataset.CloseDue] finds it done.
func (d *Dataset) settle(b *store.Batch, l *liveMetric, w window.Span) (done bool) {
	if ask, needed := l.learned.Next(w); needed {
		d.ask(l, ask)
		return false
	}
	if !l.learned.Settle(b, w) {
		return true
	}
	if d.isClustered() {
		l.awaitsShards = true
		return false
	}
	how := l.learned.Settling(w.End)
	l.allowances.Settle(how.Closing, how.Limits, w.Start, l.receiver())
	return true
}

// ask has a survey counted, and once it is, gives it to the commit under way.
func (d *Dataset) ask(l *liveMetric, ask window.Ask) {
	if l.asked == nil || l.asked.Ask != ask {
		// A survey that a restart cut short is asked anew, and the old answers are passed over.
		asking := sharded.Asking{ID: rand.Text(), Ask: ask, Limits: l.learned.Bounds().Limits()}
		l.asked = &survey{Asking: asking, metric: l, seenFrom: max(l.From, l.WholeFrom)}
		if d.isClustered() {
			l.asked.exact = l.Metric().Blank(ask)
			l.awaitsShards = true
			return
		}
		l.asked.exact = l.allowances.Survey(ask, asking.Limits)
		l.changed = true // an early survey marks those whom it has counted
	}
	d.surveys = append(d.surveys, l.asked)
	l.asked = nil
}
