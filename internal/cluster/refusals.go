package cluster

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// refusals is a worker's audit records, until a visit takes them to the releaser.
// Those that are alike are counted, and they name only tokens, routes and datasets
// that exist, so there are few. It is safe for concurrent use.
type refusals struct {
	mu     sync.Mutex
	byKind map[string]audit.Record
}

func (all *refusals) add(r audit.Record) {
	count := max(r.Count, 1)
	r.Count = 0
	kind := fmt.Sprintf("%#v", r)
	all.mu.Lock()
	defer all.mu.Unlock()
	r.Count = all.byKind[kind].Count + count
	all.byKind[kind] = r
}

// take empties the tally. A nil one has nothing.
func (all *refusals) take() []audit.Record {
	if all == nil {
		return nil
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	defer clear(all.byKind)
	return slices.Collect(maps.Values(all.byKind))
}
