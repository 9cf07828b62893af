package engine

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/sharded"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Shards is a releaser's dealings with the workers that hold a dataset's
// allowances. It tells them what to bound, and adds their increments to its windows.
type Shards struct{ d *Dataset }

// Instructions is all that a releaser tells the workers about one dataset.
type Instructions struct {
	Policy    *mask.Policy
	Discovery config.Discovery
	Tripped   bool
	Routes    map[string]catalog.Route
	Tables    []sharded.Table
	Erasure   *sharded.Erasure // nil unless one is under way
}

func spansOf(routes map[string]catalog.Route) map[string]window.Span {
	out := map[string]window.Span{}
	for name, r := range routes {
		out[name] = r.Span
	}
	return out
}

// Instructions returns what the workers should do now. All that it follows from
// is on disk, so a restart never takes any of it back.
func (s Shards) Instructions() (Instructions, error) {
	d := s.d
	d.committing.Lock()
	defer d.committing.Unlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	in := Instructions{Policy: d.Policy(), Discovery: d.engine.Config().Discovery, Tripped: d.account.Tripped(), Routes: map[string]catalog.Route{}}
	if e := d.erasing; e != nil {
		in.Erasure = &sharded.Erasure{ID: e.ID, Time: e.Started.Unix(), Recount: e.recount.id}
	}
	if in.Tripped {
		return in, context.Cause(d.engine.failed)
	}
	for _, l := range d.live {
		routes := l.Routes()
		maps.Copy(in.Routes, routes)
		for _, t := range l.Tables() {
			if table, needed := l.instruct(t); needed {
				table.Routes = spansOf(routes)
				in.Tables = append(in.Tables, table)
			}
		}
	}
	return in, context.Cause(d.engine.failed)
}

// instruct returns what the shards should do with one of a metric's tables, and whether they still need it.
func (l *liveMetric) instruct(t catalog.TableName) (table sharded.Table, needed bool) {
	takes := spans.Overlap(l.Open(), spans.From(l.Marked))
	table = sharded.Table{Name: t.Name, Open: spans.Overlap(t.Span, takes)}
	if l.learned == nil {
		return table, spans.Meet(t.Span, takes)
	}
	table.Closed = l.Closed
	if next := l.NextWindow(); spans.Meet(t.Span, next) {
		table.Settling = l.learned.Settling(next.End)
		if l.asked != nil {
			table.Asking = &l.asked.Asking
		}
	}
	return table, spans.Meet(t.Span, l.Open())
}

// Awaited reports whether [Dataset.CloseDue] has left a window for the shards to
// survey or to bound. Call it again once they have all answered the next instructions.
func (s Shards) Awaited() bool {
	s.d.mu.Lock()
	defer s.d.mu.Unlock()
	return slices.ContainsFunc(s.d.live, func(l *liveMetric) bool { return l.awaitsShards })
}

// Announce notes that workers are only now told of some routes or tables. Those
// have missed the events so far, so the windows under way are partial.
func (s Shards) Announce(names []string) error {
	now := s.d.now()
	return s.changeLive(func(l *liveMetric) {
		reach := spansOf(l.Routes())
		for _, t := range l.Tables() {
			reach[t.Name] = spans.Overlap(t.Span, l.Open())
		}
		for name, span := range reach {
			if slices.Contains(names, name) && span.Start <= now {
				l.MissedUntil(now)
			}
		}
	})
}

// Mark has the next instructions close the windows that are due at a time. Once
// every shard has answered those, [Dataset.CloseDue] can release them. No erasure
// may be under way, since a shard destroys a scope at its mark.
func (s Shards) Mark(at time.Time) error {
	return s.changeLive(func(l *liveMetric) { l.Marked = max(l.Marked, s.d.openFrom(l, at)) })
}

func (s Shards) changeLive(change func(*liveMetric)) error {
	return s.d.commit(func(b *store.Batch) error {
		for _, l := range s.d.live {
			was := l.Progress
			change(l)
			if l.Marked != was.Marked || l.WholeFrom != was.WholeFrom {
				l.SaveProgress(b)
			}
		}
		return nil
	})
}

// Combine takes increments from the shards, with the position that follows them.
// The next commit stores both. Those of a table that has ended are passed over.
//
// It returns the tables whose increments do not fit their metric. If there are
// any it has taken nothing; lose those, and call it again.
func (s Shards) Combine(all []sharded.Increments, position json.RawMessage) (unfit []string) {
	d := s.d
	if !slices.ContainsFunc(all, correctsCells) {
		d.mu.Lock()
		defer d.mu.Unlock()
		return s.combine(all, position)
	}
	// Undos must look through the windows, which only a change is sure to find at home.
	// If the commit fails, the engine has failed, and takes and publishes nothing more.
	_ = d.commit(func(b *store.Batch) error {
		unfit = s.combine(all, position)
		s.saveErasure(b)
		return nil
	})
	return unfit
}

func (s Shards) combine(all []sharded.Increments, position json.RawMessage) (unfit []string) {
	d := s.d
	for _, in := range all {
		l, _ := s.ownerOf(in.Table)
		if l != nil && in.Step == "" && !in.IsAnswer() && !in.Each(l.Metric(), func(window.Span, []byte, []int64) {}) {
			unfit = append(unfit, in.Table)
		}
	}
	if unfit != nil {
		return unfit
	}

	for _, in := range all {
		l, table := s.ownerOf(in.Table)
		if in.Step != "" {
			s.takeErasureStep(l, in)
			continue
		}
		if l == nil {
			continue
		}
		if in.IsAnswer() {
			if l.asked != nil {
				in.AddAnswer(l.asked.ID, l.asked.exact)
			}
			continue
		}
		open := spans.Overlap(table.Span, l.Open())
		out := l.receiver()
		heads := s.headsAfterRecount(l, in)
		in.Each(l.Metric(), func(w window.Span, group []byte, increment []int64) {
			if spans.Meet(w, open) {
				out.Add(w, group, increment)
			}
			if heads != nil {
				heads[s.d.cellName(w, group)] += increment[0]
			}
		})
	}
	d.added++
	d.moveTo(position)
	return nil
}

// ownerOf returns the live metric that has a table, or nil.
func (s Shards) ownerOf(name string) (*liveMetric, catalog.TableName) {
	for _, l := range s.d.live {
		for _, t := range l.Tables() {
			if t.Name == name {
				return l, t
			}
		}
	}
	return nil, catalog.TableName{}
}

// Lose gives up the open windows of the metrics that have some tables, because a
// shard's allowances or increments are gone. If tables is nil, it is all of them.
func (s Shards) Lose(tables []string, why string) error {
	d := s.d
	isLost := func(t catalog.TableName) bool { return slices.Contains(tables, t.Name) }
	return d.commit(func(b *store.Batch) error {
		if d.erasing != nil { // a shard's answer may be among what is gone
			d.erasing.recount = newRecount()
		}
		for _, l := range d.live {
			if tables != nil && !slices.ContainsFunc(l.Tables(), isLost) {
				continue
			}
			what := d.engine.lose(b, l.Version, l.Closed)
			d.engine.Log.Error(what, "why", why)
			d.engine.Audit.Add(b, audit.Record{Principal: audit.System, Action: "recover", Dataset: d.Name, Target: l.Name(), Detail: "Found: " + why + ". " + what})
		}
		return nil
	})
}
