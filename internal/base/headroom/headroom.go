// Package headroom paces the garbage collector for a heap of large tables.
//
// By default the heap may double between collections. The tables hold no
// pointers and so cost a collection nothing, which makes that a waste of memory
// when they are large. When they are small it makes collections needlessly frequent.
package headroom

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	least = 128 << 20
	share = 8 // an eighth of what is live, if that is more
)

// Keep sets the pace after each collection, unless GOGC does. Call it once.
func Keep() {
	if os.Getenv("GOGC") == "" {
		pace(struct{}{})
	}
}

// pace sets how far the heap may grow before the next collection.
func pace(struct{}) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(sample[0].Value.Uint64(), 4<<20) // the collector's own floor
	debug.SetGCPercent(int(100 * max(least, live/share) / live))
	// This object is garbage at once, so its cleanup calls pace after the next collection.
	runtime.AddCleanup(new(*int), pace, struct{}{})
}
