package testkit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// ShopMetric compiles the one metric of a [Shop], for a test of a part that has no engine.
func ShopMetric(dataset, settings string) *metric.Metric {
	return Must(metric.CompileAll(Must(config.Parse("/noisefloor.yaml", []byte(Shop(dataset, settings))))))[0]
}

// ShopBatch routes events for one metric. A person has the same token in every such batch.
func ShopBatch(m *metric.Metric, events ...string) *ingest.Batch {
	var clock Clock
	clock.Set("72h") // so that no event is in the future
	policy := mask.NewPolicy(m.Dataset, make([]byte, 32), new(config.Discovery).Finder())
	router := ingest.NewRouter(policy, []*metric.Metric{m}, clock.Now)
	records := Must(decode.Open(strings.NewReader(strings.Join(events, "")), "", router.Options()))
	return Must(router.Collect("test", records))
}

// Between returns the span from one time of [Day] to another.
func Between(from, to string) window.Span {
	return window.Span{Start: At(from).Unix(), End: At(to).Unix()}
}

// StoredParts keeps checkpoints in memory, by their names.
type StoredParts map[string][]byte

// Put keeps a copy of a part.
func (s StoredParts) Put(name string, part []byte) { s[name] = slices.Clone(part) }

// Delete deletes a part.
func (s StoredParts) Delete(name string) { delete(s, name) }

// Names returns the parts' names, in order.
func (s StoredParts) Names() []string { return slices.Sorted(maps.Keys(s)) }

// Places is a [journal.Places] that names each part by its scope, its table and its number.
func (s StoredParts) Places(scope window.Span, table string) journal.Place {
	return journal.Place{Parts: s, Prefix: fmt.Sprintf("%d/%d/%s/", scope.Start, scope.End, table)}
}

// Restore gives restore each part that was stored at [StoredParts.Places], in order, until it fails.
func (s StoredParts) Restore(restore func(scope window.Span, table string, number uint64, part []byte) error) error {
	for _, name := range s.Names() {
		var scope window.Span
		var table string
		var number uint64
		Must(fmt.Sscanf(strings.ReplaceAll(name, "/", " "), "%d %d %s %x", &scope.Start, &scope.End, &table, &number))
		if err := restore(scope, table, number, s[name]); err != nil {
			return err
		}
	}
	return nil
}
