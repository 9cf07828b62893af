package crash

import (
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func bytesIn(dir string) (total float64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error { // files come and go meanwhile
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				total += float64(info.Size())
			}
		}
		return nil
	})
	return total
}

// Everything that can expire is kept for three days, so from the second week nothing should grow.
func TestAMonthLeavesMemoryGoroutinesAndDiskFlat(t *testing.T) {
	if !*long {
		t.Skip("it measures memory, so only make crash runs it")
	}
	const byPage = "group_by: [page], max_cells: 4, measures: [{name: people, kind: people}, {name: views, kind: count, max_events: 3}]"
	s := NewService(t)
	s.ExpireEvery = time.Second
	Check(t, s.Start("limits: {keep_releases: 3d}\naudit: {keep: 3d}\n"+Shop("budget: {period: 1d, epsilon: 1000, delta: 0.01}, max_future: 2h, archive: {keep: 3d, anonymize_after: 1d}",
		"name: often, window: 5m, epsilon: 1, "+byPage, "name: each, window: 1h, per: window, epsilon: 1, "+byPage, "name: today, window: 1h, cumulative: true, epsilon: 1, "+byPage)))

	days := map[string][]float64{}
	for hour := 9; hour < 9+30*24; hour += 2 {
		var events strings.Builder
		for i := range 4000 { // people and pages that were never seen before, day after day
			events.WriteString(Event(fmt.Sprint(hour*500+i%2000), Day.Add(time.Duration(hour)*time.Hour+time.Duration(i)*time.Second), fmt.Sprint("/", hour/24, "/", i%20)))
		}
		s.Clock.Set(fmt.Sprint(hour, "h1m"))
		for part := range slices.Chunk(slices.Collect(strings.Lines(events.String())), 250) {
			s.Want(http.StatusOK, "POST /v1/datasets/shop/events", strings.Join(part, ""), "Idempotency-Key", part[0][:40])
		}
		s.Clock.Set(fmt.Sprint(hour+2, "h1m"))
		s.AwaitSample(`next_release_timestamp_seconds{dataset="shop",metric="often"}`, float64(At(fmt.Sprint(hour+2, "h5m10s")).Unix()))
		if hour%24 == 21 {
			var m runtime.MemStats
			runtime.GC()
			runtime.GC() // which empties the pools
			runtime.ReadMemStats(&m)
			for name, v := range map[string]float64{
				"heap bytes": float64(m.HeapAlloc), "goroutines": float64(runtime.NumGoroutine()),
				"store bytes": bytesIn(filepath.Join(s.Dir, "data")), "key files": float64(len(Must(filepath.Glob(filepath.Join(s.Dir, "keys", "*"))))),
			} {
				days[name] = append(days[name], v)
			}
		}
	}
	for name, all := range days {
		early := slices.Max(all[6:15])
		late := slices.Max(all[21:])
		t.Logf("%s: at most %.0f in days 7 to 15, and %.0f in days 22 to 30", name, early, late)
		if late > 1.25*early {
			t.Errorf("%s grow: %.0f", name, all)
		}
	}
}
