package arrival_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
)

// rig is a tracker for a grace of ten seconds, on a clock that counts seconds.
type rig struct {
	*arrival.Tracker
	t   *testing.T
	now int64
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, now: 100}
	r.Tracker = arrival.NewTracker(func() time.Time { return time.Unix(r.now, 0) }, 10*time.Second, arrival.CatchUp)
	return r
}

// at moves the clock, and checks how far windows may close and which holds are reported.
func (r *rig) at(now, wantDueBy int64, wantHolds string) {
	r.t.Helper()
	r.now = now
	dueBy, holds := r.Closing()
	text := ""
	for _, h := range holds {
		text += fmt.Sprintf("[%d,%d]", h.Start.Unix(), h.End.Unix())
	}
	if dueBy.Unix() != wantDueBy || text != wantHolds {
		r.t.Errorf("at %d: windows may close up to %d, with the holds %q; want %d and %q", now, dueBy.Unix(), text, wantDueBy, wantHolds)
	}
}

func (r *rig) countsFrom(request *arrival.Request, want int64) {
	r.t.Helper()
	if got := request.CountsFrom().Unix(); got != want {
		r.t.Errorf("the request counts from %d, not %d", got, want)
	}
}

func TestWindowsWaitForARequestThatCameBeforeThemAndForNoLaterOne(t *testing.T) {
	r := newRig(t)
	first := r.Arrive()
	r.at(102, 100, "")
	second := r.Arrive()
	r.countsFrom(second, 102)
	first.Done()
	r.at(103, 102, "")
	second.Done()
	r.at(103, 103, "")
}

func TestASenderWhoWasKeptWaitingGetsTimeToCatchUp(t *testing.T) {
	r := newRig(t)
	slow := r.Arrive()
	r.at(120, 100, "[100,120]")
	meanwhile := r.Arrive()
	r.countsFrom(meanwhile, 100)
	r.now = 125
	slow.Done()
	meanwhile.Done()
	r.at(139, 100, "[100,125]")
	backlog := r.Arrive()
	r.countsFrom(backlog, 100)
	backlog.Done()
	r.at(140, 140, "")
	r.countsFrom(r.Arrive(), 140)
}

func TestWindowsGoOnClosingUnderALoadThatNeverLetsUp(t *testing.T) {
	r := newRig(t)
	earlier := r.Arrive()
	for r.now < 1000 { // each request takes 20 seconds, and they overlap
		r.now += 10
		later := r.Arrive()
		r.now += 10
		earlier.Done()
		earlier = later
	}
	if dueBy, _ := r.Closing(); r.now-dueBy.Unix() > 100 {
		t.Errorf("closing is %d seconds behind", r.now-dueBy.Unix())
	}
}

func TestASlowUploadIsNoHoldAndAStalledOneLosesItsPlace(t *testing.T) {
	r := newRig(t)
	slow := r.Arrive()
	slow.Upload(func() { r.at(114, 100, "") })
	r.countsFrom(slow, 100)
	slow.Done()
	r.at(114, 114, "")

	stalled := r.Arrive()
	stalled.Upload(func() { r.at(200, 200, "") })
	r.countsFrom(stalled, 200)
	r.at(201, 200, "")
	stalled.Done()
	r.at(202, 202, "")
}

func TestWindowsWaitAfterAnOutage(t *testing.T) {
	r := newRig(t)
	r.Outage(time.Unix(40, 0))
	r.at(114, 40, "[40,100]")
	r.at(115, 115, "")
}

func TestAFrozenProcessIsAnOutageWhoeverWakesFirst(t *testing.T) {
	r := newRig(t)
	r.Beat()
	r.at(104, 104, "")
	r.Beat()
	r.at(130, 104, "[104,130]")

	r = newRig(t)
	r.Beat()
	r.now = 130
	r.countsFrom(r.Arrive(), 100)
}

func TestWindowsCloseDuringAPauseAndWaitAfterIt(t *testing.T) {
	r := newRig(t)
	r.SetPaused(true)
	r.at(150, 150, "[100,150]")
	r.SetPaused(false)
	r.at(160, 100, "[100,150]")
	r.at(165, 165, "")
}

func TestAClockThatIsPutRightLeavesNoHoldInTheFuture(t *testing.T) {
	r := newRig(t)
	r.now = 1_000_000
	r.Outage(time.Unix(40, 0))
	r.Outage(time.Unix(999_000, 0))
	r.at(100, 40, "[40,100]")
	r.at(115, 115, "")
}
