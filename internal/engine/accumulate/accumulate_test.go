package accumulate_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/engine/accumulate"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

var (
	day  = Between("0h", "24h")
	nine = Between("9h", "10h")
	ten  = Between("10h", "11h")
)

// rig is a metric's windows, whose every draw gives the same noise.
type rig struct {
	*accumulate.Windows
	metric *metric.Metric
	stored StoredParts
	draws  int
}

func newRig(dataset, settings string, noise int64) *rig {
	r := &rig{metric: ShopMetric(dataset, settings), stored: StoredParts{}}
	r.Windows = accumulate.New(r.metric, func(mechanism.Draw) int64 {
		r.draws++
		return noise
	})
	return r
}

func (r *rig) add(w window.Span, group string, people, views int64) {
	r.Add(w, []byte(group), []int64{people, views})
}

func (r *rig) release(w window.Span) string {
	return Brief(r.Detach(w, r.stored.Places).Release(r.metric, nil).Rows())
}

func TestOnlyReleasingDrawsForACellThatWasNeverStored(t *testing.T) {
	r := newRig(Roomy, Hourly, 100)
	r.add(nine, "", 1, 3)
	r.add(ten, "", 1, 1)
	r.add(nine, "", 1, 2)
	detached := r.Detach(nine, r.stored.Places)
	Equal(t, "the draws before the release", r.draws, 0)
	Equal(t, "the rows", Brief(detached.Release(r.metric, nil).Rows()), "09:00 people=102 views=105")
	Equal(t, "the open windows", r.Len(), 1)

	defer func() { Contains(t, recover(), "already released") }()
	detached.Release(r.metric, nil)
}

func TestAnEmptyWindowTakesNoiseAsAFullOneDoes(t *testing.T) {
	Equal(t, "the rows", newRig(Roomy, Hourly, 100).release(nine), "09:00 people=100 views=100")
}

func TestACellTakesItsNoiseOnceBeforeItIsStored(t *testing.T) {
	before := newRig(Roomy, Hourly, 100)
	before.add(nine, "", 1, 3)
	before.Checkpoint(before.stored.Places)
	before.add(nine, "", 1, 2)
	before.Checkpoint(before.stored.Places)
	Equal(t, "the draws", before.draws, 2)

	r := newRig(Roomy, Hourly, 7000)
	r.stored = before.stored
	Check(t, r.stored.Restore(r.Restore))
	r.add(nine, "", 1, 1)
	Equal(t, "the rows", r.release(nine), "09:00 people=103 views=106")
	Empty(t, "the stored parts", r.stored.Names())
}

func TestAGroupBelowKNeverShows(t *testing.T) {
	r := newRig(With(Roomy, "k: 0", "k: 5"), Hourly+", group_by: [page]", 100)
	r.add(nine, "/four", 4, 4)
	r.add(nine, "/five", 5, 5)
	r.add(nine, "/erased", 5, 5)
	r.Checkpoint(r.stored.Places)
	r.Remove(accumulate.Cell{Window: nine, Group: "/erased"}, []int64{-1, -1}, 4)
	Equal(t, "the rows", r.release(nine), "09:00 /five people=105 views=105")
}

func TestARunningTotalCarriesOnAcrossARestore(t *testing.T) {
	const running = Hourly + ", cumulative: true"
	before := newRig(Roomy, running, 0)
	before.add(ten, "", 1, 2)
	before.add(nine, "", 2, 3)
	Equal(t, "the first step", before.release(nine), "09:00 people=2 views=3")
	before.Checkpoint(before.stored.Places)

	r := newRig(Roomy, running, 0)
	Check(t, before.stored.Restore(r.Restore))
	Equal(t, "the second step", r.release(ten), "10:00 people=3 views=5")
}

func TestEndingAScopeDestroysItsWindowsAndNoOthers(t *testing.T) {
	for _, settings := range []string{Hourly, Hourly + ", cumulative: true", Hourly + ", per: window"} {
		r := newRig(Roomy, settings, 0)
		tomorrow := Between("33h", "34h")
		r.add(tomorrow, "", 2, 2)
		r.add(nine, "", 1, 1)
		r.Checkpoint(r.stored.Places)

		r.EndScope(r.metric.Scopes.At(nine.Start), r.stored.Places)
		Equal(t, "the cells left", len(slices.Collect(r.Cells())), 1)
		r.add(nine, "", 4, 4)
		Equal(t, "the window, begun again", r.release(nine), "09:00 people=4 views=4")
		Equal(t, "the other scope's", r.release(tomorrow), "09:00 people=2 views=2")

		for _, scope := range slices.Collect(r.Scopes()) {
			r.EndScope(scope, r.stored.Places)
		}
		Empty(t, "the stored parts", r.stored.Names())
		Equal(t, "the memory held", r.Bytes(), 0)
	}
}

func TestRestoringRefusesAPartThatIsOutOfPlace(t *testing.T) {
	before := newRig(Roomy, Hourly, 0)
	before.add(nine, "", 1, 1)
	before.Checkpoint(before.stored.Places)
	part := before.stored[before.stored.Names()[0]]

	r := newRig(Roomy, Hourly, 0)
	Check(t, r.Restore(day, store.TimeKey(nine.Start), 0, part))
	for what, err := range map[string]error{
		"after a gap":             r.Restore(day, store.TimeKey(nine.Start), 2, part),
		"of no window's start":    r.Restore(day, store.TimeKey(ten.Start+1800), 0, part),
		"of another kind of plan": r.Restore(day, "totals", 0, part),
	} {
		Equal(t, "a part "+what+" is damaged", errors.Is(err, wire.ErrDamaged), true)
	}
}
