// Package sharded is the half of the engine that a cluster's worker runs: the
// allowances of some of the people. It joins package bound to Kafka's changelog,
// and sends the increments on. It has no clock, no noise and no ledger.
package sharded

import (
	"maps"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/engine/learn"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Table tells each shard to keep allowances for some scopes of a version.
//
// A name stands for those allowances from their making to their end. Whatever
// ends them takes a new name, and the releaser adds up increments under present
// names only. So increments that two tables have bounded never meet in one release.
type Table struct {
	Name   string                 `json:"name"`
	Open   window.Span            `json:"open"` // its start is the closing mark
	Routes map[string]window.Span `json:"routes"`

	// These are for a metric whose events wait. Its windows take some steps between
	// their mark and their closing, and their allowances must last through those.
	Closed   int64           `json:"closed,omitempty"`
	Asking   *Asking         `json:"asking,omitempty"`
	Settling *learn.Settling `json:"settling,omitempty"`
}

// Shard is one shard's tables. As JSON it is the list of their parts in the
// changelog. It is not safe for concurrent use.
type Shard struct {
	Tables []*heldTable `json:"tables"`

	// These are the last erasure and the last recount, so that each is done once.
	Erased    string `json:"erased,omitempty"`
	Recounted string `json:"recounted,omitempty"`
}

type heldTable struct {
	Table
	// Lost is set once a part cannot be read. To start that scope again would
	// refill allowances, so the table takes nothing more.
	Lost bool `json:"lost,omitempty"`

	Scopes []storedParts            `json:"scopes,omitempty"` // of each scope's allowances
	Others map[string][]storedParts `json:"others,omitempty"` // of any other tables, by their name

	Answered string `json:"answered,omitempty"` // the last survey
	Settled  int64  `json:"settled,omitempty"`  // the end of the last window whose events it has bounded

	// These are nil until it has an event.
	metric     *metric.Metric
	allowances *bound.Table
	ids        map[window.Span]*scopeIDs
	unsent     bound.Combined
}

// storedParts is a scope's start, its table's first part and the one after its last.
type storedParts [3]int64

// stored yields the parts of each of the tables, with its name.
func (t *heldTable) stored(yield func(table string, parts storedParts) bool) {
	byName := map[string][]storedParts{bound.AllowancesTable: t.Scopes}
	maps.Copy(byName, t.Others)
	for table, scopes := range byName {
		for _, parts := range scopes {
			if !yield(table, parts) {
				return
			}
		}
	}
}

// Output is one transaction of a shard. Send must not keep the increments.
type Output interface {
	Send(scope window.Span, in Increments)
	Changelog(scope window.Span) journal.Parts
}

func (t *heldTable) prefix(scopeStart int64, table string) string {
	prefix := t.Name + "/" + store.TimeKey(scopeStart) + "/"
	if table == bound.AllowancesTable {
		return prefix
	}
	return prefix + table + "/"
}

func (t *heldTable) places(out Output) journal.Places {
	return func(scope window.Span, table string) journal.Place {
		return journal.Place{Parts: out.Changelog(scope), Prefix: t.prefix(scope.Start, table)}
	}
}

func (t *heldTable) startOnce(m *metric.Metric) {
	if t.allowances == nil {
		t.metric = m
		t.allowances = bound.NewErasable(m)
		t.ids = map[window.Span]*scopeIDs{}
	}
}

// startFrom is startOnce with the metric of any of the table's routes, since their bounds are the same.
func (t *heldTable) startFrom(metrics map[string]*metric.Metric) {
	for route := range t.Routes {
		if m := metrics[route]; m != nil {
			t.startOnce(m)
			return
		}
	}
}

// Add bounds a batch's one selection, which was made for a route. It returns how
// many of its events no table was open for.
func (s *Shard) Add(route string, b *ingest.Batch) (late int64) {
	selection := &b.Selections[0]
	rows := int64(len(selection.Rows))
	late = rows
	for _, t := range s.Tables {
		span, routed := t.Routes[route]
		if !routed || t.Lost {
			continue
		}
		t.startOnce(selection.Metric)
		outside := t.allowances.Add(b, selection, spans.Overlap(t.Open, span), &t.unsent)
		late -= rows - outside
	}
	return late
}

// Follow takes the releaser's newest tables, and destroys the scopes that they no longer have.
func (s *Shard) Follow(tables []Table, out Output) {
	for _, next := range tables {
		if !slices.ContainsFunc(s.Tables, func(t *heldTable) bool { return t.Name == next.Name }) {
			s.Tables = append(s.Tables, &heldTable{Table: Table{Name: next.Name, Open: next.Open, Closed: next.Closed}})
		}
	}
	for _, t := range s.Tables {
		i := slices.IndexFunc(tables, func(next Table) bool { return next.Name == t.Name })
		if i < 0 {
			t.Open = window.Span{}
			continue
		}
		next := tables[i]
		t.Open = window.Span{Start: max(t.Open.Start, next.Open.Start), End: next.Open.End}
		t.Routes = next.Routes
		t.Closed = max(t.Closed, next.Closed)
		t.followSteps(next, out)
	}
	s.send(out)
	for _, t := range s.Tables {
		t.endClosedScopes(out)
	}
	s.Tables = slices.DeleteFunc(s.Tables, func(t *heldTable) bool { return t.Open == window.Span{} })
}

func (t *heldTable) endClosedScopes(out Output) {
	if t.allowances == nil {
		return
	}
	t.endClosedIDs(out)
	for start := range t.allowances.StoredSteps() {
		if start < t.Open.Start {
			t.allowances.CloseWindow(start, t.places(out))
		}
	}
	needed := t.Open
	if t.metric.Plan.Waits() && needed != (window.Span{}) {
		needed.Start = max(t.Closed, t.Settled)
	}
	for scope := range t.allowances.Scopes() {
		if !spans.Meet(scope, needed) {
			t.allowances.EndScope(scope, t.places(out))
		}
	}
}

func (s *Shard) send(out Output) {
	for _, t := range s.Tables {
		if t.allowances != nil {
			encode(t.metric, &t.unsent, func(scope window.Span, part []byte) { out.Send(scope, Increments{Table: t.Name, Part: part}) })
		}
	}
}

// Checkpoint emits the increments and the allowances that have changed. They
// must commit together, and with the shard as JSON. It returns the memory held.
func (s *Shard) Checkpoint(out Output) (bytes int64) {
	s.send(out)
	for _, t := range s.Tables {
		t.Scopes = nil
		t.Others = map[string][]storedParts{}
		if t.allowances == nil {
			continue
		}
		t.allowances.Checkpoint(t.places(out))
		for table := range t.allowances.Stored() {
			t.list(table)
		}
		for _, table := range t.allowances.StoredSteps() {
			t.list(table)
		}
		bytes += t.allowances.Bytes() + t.checkpointIDs(out)
	}
	return bytes
}

// list notes which of a table's parts are in the changelog.
func (t *heldTable) list(table bound.Stored) {
	parts := storedParts{table.Scope.Start, int64(table.First), int64(table.Next)}
	if table.Name == bound.AllowancesTable {
		t.Scopes = append(t.Scopes, parts)
	} else {
		t.Others[table.Name] = append(t.Others[table.Name], parts)
	}
}

// Restore reads the allowances of a shard that was read from JSON, and returns
// the tables that it finds lost. metrics holds each route's, and read returns nil
// for a part that it cannot give.
func (s *Shard) Restore(metrics map[string]*metric.Metric, read func(scope window.Span, name string) []byte) (lost []string) {
	for _, t := range s.Tables {
		t.startFrom(metrics)
		if len(t.Scopes)+len(t.Others) == 0 || t.allowances != nil && t.restore(read) {
			continue
		}
		t.Lost = true
		t.allowances = nil
		t.Scopes = nil
		t.Others = nil
		lost = append(lost, t.Name)
	}
	return lost
}

func (t *heldTable) restore(read func(scope window.Span, name string) []byte) (whole bool) {
	for table, stored := range t.stored {
		if table != idsTable && !t.allowances.Owns(table) {
			return false
		}
		scope := bound.ScopeOf(t.metric, table, stored[0])
		for n := uint64(stored[1]); n < uint64(stored[2]); n++ {
			part := read(scope, journal.Name(t.prefix(scope.Start, table), n))
			if part == nil || t.restorePart(scope, table, n, part) != nil {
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
		for table, stored := range t.stored {
			for n := stored[1]; n < stored[2]; n++ {
				names[journal.Name(t.prefix(stored[0], table), uint64(n))] = true
			}
		}
	}
	return names
}
