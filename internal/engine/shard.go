package engine

import (
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Shard is the half of the engine that a worker runs: the allowances of some of
// the people. It has no clock, no noise and no ledger. As JSON it is the list of
// its parts in the changelog. It is not safe for concurrent use.
type Shard struct {
	Tables []*shardTable `json:"tables"`
}

type shardTable struct {
	Table
	// Lost is set once a part cannot be read. To start that scope again would
	// refill allowances, so the table takes nothing more.
	Lost   bool       `json:"lost,omitempty"`
	Scopes [][3]int64 `json:"scopes,omitempty"` // of each: its start, its first part and the one after its last

	job *job // nil until it has an event
}

// Output is one transaction of a shard. Send must not keep the increments.
type Output interface {
	Send(scope window.Span, in Increments)
	Changelog(scope window.Span) Parts
}

func (t *shardTable) prefix(start int64) string { return t.Name + "/" + store.TimeKey(start) + "/" }

func (t *shardTable) start(m *metric.Metric) {
	t.job = newJob(m, nil, false)
	t.job.shard = true
}

// Add bounds a batch's one selection, which was made for a route. It returns how
// many of its events no table was open for.
func (s *Shard) Add(route string, b *ingest.Batch) (late int64) {
	selection := &b.Selections[0]
	rows := int64(len(selection.Rows))
	late = rows
	for _, t := range s.Tables {
		if span, ok := t.Routes[route]; ok && !t.Lost {
			if t.job == nil {
				t.start(selection.Metric)
			}
			late -= rows - t.job.add(b, selection, overlap(t.Open, span))
		}
	}
	return late
}

// Follow takes the releaser's newest tables, and destroys the scopes that they no longer have.
func (s *Shard) Follow(tables []Table, out Output) {
	s.send(out)
	for _, t := range s.Tables {
		var open window.Span
		if i := slices.IndexFunc(tables, func(next Table) bool { return next.Name == t.Name }); i >= 0 {
			open = window.Span{Start: max(t.Open.Start, tables[i].Open.Start), End: tables[i].Open.End}
			t.Routes = tables[i].Routes
		}
		t.Open = open
		t.keepOnly(open, out)
	}
	s.Tables = slices.DeleteFunc(s.Tables, func(t *shardTable) bool { return t.Open == window.Span{} })
	for _, next := range tables {
		if !slices.ContainsFunc(s.Tables, func(t *shardTable) bool { return t.Name == next.Name }) {
			s.Tables = append(s.Tables, &shardTable{Table: next})
		}
	}
}

func (t *shardTable) keepOnly(open window.Span, out Output) {
	if t.job == nil {
		return
	}
	for start, s := range t.job.scopes {
		if shared := overlap(s.Span, open); shared.Start >= shared.End {
			s.erase(out.Changelog(s.Span), t.prefix(start), s.next)
			delete(t.job.scopes, start)
		}
	}
}

func (s *Shard) send(out Output) {
	for _, t := range s.Tables {
		if t.job != nil {
			t.job.sendCombined(func(scope window.Span, part []byte) { out.Send(scope, Increments{t.Name, part}) })
		}
	}
}

// Checkpoint emits the increments and the allowances that have changed. They
// must commit together, and with the shard as JSON. It returns the memory held.
func (s *Shard) Checkpoint(out Output) (bytes int64) {
	s.send(out)
	for _, t := range s.Tables {
		if t.Scopes = nil; t.job == nil {
			continue
		}
		for start, scope := range t.job.scopes {
			scope.write(out.Changelog(scope.Span), t.prefix(start), scope.allowances.Checkpoint)
			t.Scopes = append(t.Scopes, [3]int64{start, int64(scope.first), int64(scope.next)})
		}
		bytes += t.job.bytes()
	}
	return bytes
}

// Restore reads the allowances of a shard that was read from JSON, and returns
// the tables that it finds lost. metrics holds each route's, and read returns nil
// for a part that it cannot give.
func (s *Shard) Restore(metrics map[string]*metric.Metric, read func(scope window.Span, name string) []byte) (lost []string) {
	for _, t := range s.Tables {
		for route := range t.Routes { // their bounds are the same
			if m := metrics[route]; m != nil {
				t.start(m)
				break
			}
		}
		if len(t.Scopes) > 0 && (t.job == nil || !t.restore(read)) {
			t.Lost, t.job, t.Scopes, lost = true, nil, nil, append(lost, t.Name)
		}
	}
	return lost
}

func (t *shardTable) restore(read func(scope window.Span, name string) []byte) (whole bool) {
	for _, stored := range t.Scopes {
		s := t.job.scopeAt(stored[0])
		s.journal = journal{first: uint64(stored[1]), lap: uint64(stored[2]), next: uint64(stored[2])}
		for n := s.first; n < s.next; n++ {
			if part := read(s.Span, partKey(t.prefix(s.Start), n)); part == nil || s.allowances.Restore(part) != nil {
				return false
			}
		}
	}
	return true
}

// Uses returns the names of the parts that the shard needs, as of its last checkpoint.
func (s *Shard) Uses() map[string]bool {
	names := map[string]bool{}
	for _, t := range s.Tables {
		for _, stored := range t.Scopes {
			for n := stored[1]; n < stored[2]; n++ {
				names[partKey(t.prefix(stored[0]), uint64(n))] = true
			}
		}
	}
	return names
}
