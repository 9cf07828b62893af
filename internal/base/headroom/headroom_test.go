package headroom_test

import (
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/base/headroom"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func gcPercent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestThePaceFollowsTheLiveHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	headroom.Keep()
	Eventually(t, "a small heap to be let grow many times over", func() bool {
		runtime.GC()
		return gcPercent() > 1000
	})

	table := make([]byte, 256<<20) // never touched, so it takes no real memory
	Eventually(t, "a heap of 256 MiB to be let grow by 128", func() bool {
		runtime.GC()
		percent := gcPercent()
		return percent >= 45 && percent <= 50
	})
	runtime.KeepAlive(table)
}
