package catalog

import (
	"math"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// Proposal is a definition that someone wants to register.
type Proposal struct {
	Metric     *metric.Metric
	By         Owner
	PeriodCost budget.Cost // slow to work out, so it is done before any lock is taken
	NotBefore  int64       // it starts at once, or then if that is later
}

// Succession is a new version, and what becomes of those that it replaces.
type Succession struct {
	Next *Version
	// Running goes on until Next takes over. It is nil if none is running.
	Running *Version
	// Replaced is Running, if there is one, and the versions that end at once.
	Replaced []*Version
}

// Ending returns the versions that end at once.
func (s Succession) Ending() []*Version {
	return slices.DeleteFunc(slices.Clone(s.Replaced), func(v *Version) bool { return v == s.Running })
}

// Unchanged returns the name's newest version if registering m would change nothing
// that it releases, and otherwise nil. A version whose successor the policy has
// ended is still due to stop, so it does not count.
func (c *Catalog) Unchanged(m *metric.Metric) *Version {
	current := c.Current(m.Name())
	if len(current) == 0 {
		return nil
	}
	v := current[len(current)-1]
	if v.runs && !v.Succeeded() && v.Newest().Fingerprint == m.Fingerprint && v.Terms == m.Terms {
		return v
	}
	return nil
}

// WantsBackfill reports whether a metric asks for history and has none of its own.
func (c *Catalog) WantsBackfill(m *metric.Metric) bool {
	hasHistory := func(v *Version) bool { return !v.Ended() || v.HasClosed }
	return m.Definition.BackfillFrom != "" && !slices.ContainsFunc(c.Versions(m.Name()), hasHistory)
}

// Succeed lays out a new version, and changes nothing. If one is running, that one
// goes on to the next period, or to the end of its window then under way.
// reached is the latest event time that the dataset can have read, which as a rule is now.
func (c *Catalog) Succeed(p Proposal, now time.Time, reached int64) Succession {
	m := p.Metric
	versions := c.Versions(m.Name())

	// The clock may have been set back, but what was closed stays closed.
	t := reached
	for _, v := range versions {
		switch {
		case !v.HasClosed:
		case m.Dataset.ClosesOnLoad(): // the next window has had no events, so it is not yet under way
			t = max(t, v.Closed-1)
		default:
			t = max(t, v.Closed)
		}
	}

	var s Succession
	owner := p.By
	for _, v := range versions {
		// One that has handed over already has only its last windows to close.
		if v.Ended() || v.Until <= reached {
			continue
		}
		s.Replaced = append(s.Replaced, v)
		owner = v.Owner.succeededBy(p.By)
		if v.runs && v.From <= t {
			s.Running = v
		}
	}

	next := newVersion(Registration{
		Number:     len(versions) + 1,
		Definition: m.Definition,
		Terms:      m.Terms,
		Registered: now.UTC(),
		Owner:      owner,
		PeriodCost: p.PeriodCost,
		Identity:   IdentityOf(m.Dataset),
		Maskings:   []Masking{newMasking(math.MinInt64, m)},
	})
	next.runs = true
	next.Until = forever
	next.From, next.WholeFrom = startOf(p, s.Running, t)
	next.Closed = m.Windows.At(next.From).Start
	s.Next = next
	return s
}

// startOf returns the From and the WholeFrom of a version that is registered at t.
func startOf(p Proposal, running *Version, t int64) (from, wholeFrom int64) {
	m := p.Metric
	periods, periodic := m.Dataset.Periods()
	switch {
	case running != nil:
		if periodic {
			t = periods.At(t).End - 1
		}
		if p.NotBefore > t { // but one that has a successor already goes on no longer than it was to
			t = max(t, min(p.NotBefore, running.Until)-1)
		}
		from = running.Metric().Windows.At(t).End
		return from, from
	case p.NotBefore > t:
		return p.NotBefore, p.NotBefore
	}
	// It starts in the window under way, which is partial, but it reads no earlier period.
	from = m.Windows.At(t).Start
	if periodic {
		from = max(from, periods.At(t).Start)
	}
	return from, t + 1
}
