package bound_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/window"
)

// byPage lets a person into two cells a day, with three events in each.
const byPage = Hourly + ", group_by: [page]"

// cells is a receiver that adds up the people and the events of each window and group.
type cells map[string][2]int64

func (c cells) Add(w window.Span, group []byte, increment []int64) {
	name := time.Unix(w.Start, 0).UTC().Format("15:04 ") + string(group)
	c[name] = [2]int64{c[name][0] + increment[0], c[name][1] + increment[1]}
}

type rig struct {
	*bound.Table
	metric *metric.Metric
}

func newRig(settings string) rig {
	m := ShopMetric(Roomy, settings)
	return rig{bound.NewErasable(m), m}
}

// add returns what some events are let through to add.
func (r rig) add(events ...string) cells {
	out := cells{}
	b := ShopBatch(r.metric, events...)
	r.Add(b, &b.Selections[0], spans.Always, out)
	return out
}

func (r rig) erase(user string) []bound.Undo {
	return r.Erase([]window.Person{ShopBatch(r.metric, Event(user, Day, "/")).Events[0].Person})
}

func ann(at, page string, events int) string {
	return strings.Repeat(Event("ann", At(at), page), events)
}

func TestAPersonAddsNoMoreThanTheirAllowance(t *testing.T) {
	r := newRig(byPage)
	got := r.add(ann("9h", "/a", 5), ann("9h", "/b", 1), ann("9h", "/c", 1), Event("bob", At("9h"), "/c"))
	Equal(t, "the first batch", got, cells{"09:00 /a": {1, 3}, "09:00 /b": {1, 1}, "09:00 /c": {1, 1}})
	Equal(t, "the second", r.add(ann("9h", "/a", 5), ann("9h", "/b", 5))["09:00 /b"], [2]int64{0, 2})
}

func TestClosedCellsCountUntilTheScopeEnds(t *testing.T) {
	r := newRig(byPage)
	r.add(ann("9h", "/a", 1), ann("9h", "/b", 1))
	r.CloseWindow(At("9h").Unix(), StoredParts{}.Places)
	Equal(t, "later that day", r.add(ann("10h", "/a", 1)), cells{})
	Equal(t, "the next day", r.add(ann("34h", "/a", 1)), cells{"10:00 /a": {1, 1}})
}

func TestEventsThatAreNotTakenUseNoAllowance(t *testing.T) {
	r := newRig(byPage)
	r.Skip(Between("9h", "10h"))
	b := ShopBatch(r.metric, ann("8h", "/a", 1), ann("9h", "/a", 1), ann("11h", "/a", 1), ann("10h", "/a", 1), ann("10h", "/b", 1))
	got := cells{}
	Equal(t, "those outside", r.Add(b, &b.Selections[0], Between("9h", "11h"), got), 2)
	Equal(t, "the cells", got, cells{"10:00 /a": {1, 1}, "10:00 /b": {1, 1}})
}

func TestRestoringRefillsNoAllowance(t *testing.T) {
	for _, settings := range []string{byPage, byPage + ", cumulative: true"} {
		stored := StoredParts{}
		before := newRig(settings)
		before.add(ann("9h", "/a", 2), ann("9h", "/b", 3))
		before.Checkpoint(stored.Places)

		r := newRig(settings)
		Check(t, stored.Restore(r.Restore))
		got := r.add(ann("9h", "/a", 3), ann("9h", "/c", 1))
		Equal(t, "what is let through", got, cells{"09:00 /a": {0, 1}})
		Equal(t, "the increments that erasure undoes", len(r.erase("ann")), 2)
	}
}

func TestRestoringRefusesAGap(t *testing.T) {
	stored := StoredParts{}
	before := newRig(byPage)
	before.add(ann("9h", "/a", 1))
	before.Checkpoint(stored.Places)
	part := stored[stored.Names()[0]]

	r := newRig(byPage)
	Check(t, r.Restore(Between("0h", "24h"), bound.AllowancesTable, 0, part))
	Equal(t, "damaged", errors.Is(r.Restore(Between("0h", "24h"), bound.AllowancesTable, 2, part), wire.ErrDamaged), true)
}

func TestEndingAScopeLeavesNothingOfIt(t *testing.T) {
	for _, settings := range []string{byPage, byPage + ", cumulative: true"} {
		stored := StoredParts{}
		r := newRig(settings)
		r.add(ann("33h", "/a", 1), ann("9h", "/a", 1))
		r.Checkpoint(stored.Places)

		r.EndScope(Between("0h", "24h"), stored.Places)
		Equal(t, "the scopes", slices.Collect(r.Scopes()), []window.Span{Between("24h", "48h")})
		Contains(t, stored.Names(), fmt.Sprint(At("48h").Unix(), "/allowances/"))

		r.EndScope(Between("24h", "48h"), stored.Places)
		Empty(t, "the stored parts", stored.Names())
		Equal(t, "the memory held", r.Bytes(), 0)
		Equal(t, "a new table's first event", r.add(ann("9h", "/a", 1)), cells{"09:00 /a": {1, 1}})
	}
}

func TestErasureUndoesAPersonAndBlocksThemUntilTheScopeEnds(t *testing.T) {
	r := newRig(byPage)
	r.add(ann("9h", "/a", 5), Crowd("other", 4, At("9h"), "/a"))
	undos := r.erase("ann")
	if len(undos) != 1 {
		t.Fatalf("got the undos %v, and not one", undos)
	}
	Equal(t, "the increment", undos[0].Increment, []int64{-1, -3})
	Equal(t, "the people left", undos[0].Left, 4)
	Equal(t, "later that day", r.add(ann("10h", "/b", 1)), cells{})
	Equal(t, "the next day", r.add(ann("34h", "/b", 1)), cells{"10:00 /b": {1, 1}})
}

func TestARunningTotalCountsAPersonFromTheirEarliestStep(t *testing.T) {
	r := newRig(byPage + ", cumulative: true")
	got := r.add(ann("11h", "/a", 1), ann("9h", "/a", 1), ann("10h", "/a", 5))
	Equal(t, "the cells", got, cells{"09:00 /a": {1, 1}, "10:00 /a": {0, 1}, "11:00 /a": {0, 1}})
}

func TestErasureLeavesAReleasedStepAlone(t *testing.T) {
	r := newRig(byPage + ", cumulative: true")
	r.add(ann("9h", "/a", 1), ann("10h", "/a", 2))
	r.CloseWindow(At("9h").Unix(), StoredParts{}.Places)
	undos := r.erase("ann")
	if len(undos) != 1 {
		t.Fatalf("got the undos %v, and not one", undos)
	}
	Equal(t, "the step", undos[0].Step, Between("10h", "11h"))
	Equal(t, "the increment", undos[0].Increment, []int64{0, -2})
}

func TestCombinedPassesOnEachSumOnce(t *testing.T) {
	var c bound.Combined
	want := cells{}
	group := make([]byte, 1) // reused, as a table reuses its own
	increment := make([]int64, 2)
	for i := range int64(20) {
		group[0] = "abc"[i%3]
		increment[0] = 1
		increment[1] = i - 5
		w := []window.Span{Between("9h", "10h"), Between("10h", "11h")}[i%2]
		c.Add(w, group, increment)
		want.Add(w, group, increment)
	}
	Equal(t, "holds memory", c.Bytes() > 0, true)

	got := cells{}
	c.MoveTo(got)
	c.MoveTo(got)
	Equal(t, "the sums", got, want)
	Equal(t, "the cells", len(got), 6)
	Equal(t, "the memory held afterwards", c.Bytes(), 0)
}
