package service_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/service/api"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// lateness writes what a reply says of late events.
func lateness(reply Reply) string {
	receipt := Decode[api.Receipt](reply)
	if receipt.LateBefore == nil {
		return fmt.Sprint(receipt.Late, " late")
	}
	return fmt.Sprint(receipt.Late, " late, before ", receipt.LateBefore.Format("15:04"))
}

func waitingService(t *testing.T, configuration string) *Service {
	s := NewService(t)
	s.CatchUp = true
	Check(t, s.Start(configuration))
	s.Clock.Set("9h1m")
	s.AwaitRows("hourly", 1)
	return s
}

func TestEventsThatAreRetriedAfterACrashCountAndTheirWindowIsPartial(t *testing.T) {
	t.Parallel()
	s := waitingService(t, Shop(Roomy, Hourly))
	s.Send(Crowd("a", 100, At("9h"), "/"))
	s.Stop()

	s.Clock.Set("10h0m30s")
	Check(t, s.Start(Shop(Roomy, Hourly)))
	s.Clock.Set("10h0m44s")
	Equal(t, "the retry", lateness(s.Send(Crowd("b", 100, At("9h59m"), "/"))), "0 late")
	s.Clock.Set("10h0m45s")
	Equal(t, "a later one", lateness(s.Send(Crowd("c", 7, At("9h59m"), "/"), Event("d", At("10h"), "/"))), "7 late, before 10:00")
	s.Clock.Set("11h1m")
	Equal(t, "the rows", fromNine(s, 2), "09:00 people=200 views=200 partial; 10:00 people=1 views=1")
}

func TestOnlyALongOutageMakesTheWindowUnderWayPartial(t *testing.T) {
	t.Parallel()
	for back, want := range map[string]string{"9h1m40s": "09:00 people=0 views=0", "9h30m": "09:00 people=0 views=0 partial"} {
		s := waitingService(t, Shop(Roomy, Hourly))
		s.Stop()
		s.Clock.Set(back)
		Check(t, s.Start(Shop(Roomy, Hourly)))
		s.Clock.Set("10h1m")
		Equal(t, "back at "+back, fromNine(s, 1), want)
	}
}

func TestALateEventIsReportedAndLeavesNoMark(t *testing.T) {
	t.Parallel()
	s := waitingService(t, Shop(Roomy, Hourly))
	inTime := Event("ann", At("9h"), "/")
	s.Want(http.StatusOK, "POST /v1/datasets/shop/events", inTime, "Idempotency-Key", "first")

	s.Clock.Set("10h0m10s")
	for range 2 {
		late := s.Want(http.StatusOK, "POST /v1/datasets/shop/events", Event("bob", At("9h"), "/"), "Idempotency-Key", "second")
		Equal(t, "a late request, and its repeat", lateness(late), "1 late, before 10:00")
	}
	repeat := s.Want(http.StatusOK, "POST /v1/datasets/shop/events", inTime, "Idempotency-Key", "first")
	Equal(t, "the repeat of one that was in time", lateness(repeat), "0 late")
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=1 views=1")
}

// withOther adds a second dataset, with a metric of the same name as itself.
func withOther(configuration string) string {
	const dataset = "  - {name: other, person: user, grace: 10s, time: {field: ts}, fields: {page: public}, " + Roomy + "}\nmetrics:\n"
	return strings.Replace(configuration, "metrics:\n", dataset, 1) + "  - {dataset: other, " + With(Hourly, "name: hourly", "name: other") + "}\n"
}

func TestSendersThatSlowWorkHeldUpLoseNothing(t *testing.T) {
	t.Parallel()
	s := NewService(t)
	s.CatchUp = true
	var stall sync.RWMutex
	var drawing atomic.Bool
	s.Noise = func(mechanism.Draw) int64 {
		drawing.Store(true)
		stall.RLock()
		defer stall.RUnlock()
		return 0
	}
	Check(t, s.Start(Shop(Roomy, Hourly)))

	// The request's commit waits for an earlier window's noise, which lasts until long after its own is due.
	stall.Lock()
	s.Clock.Set("9h59m")
	Eventually(t, "a draw of noise", drawing.Load)
	var sender sync.WaitGroup
	sender.Go(func() { s.Send(Crowd("a", 10, At("9h59m"), "/")) })
	Eventually(t, "the request's events", func() bool { return !strings.Contains(s.Metrics(), "noisefloor_state_bytes 0\n") })
	s.Clock.Set("10h1m")
	stall.Unlock()
	sender.Wait()

	Equal(t, "the sender's backlog", lateness(s.Send(Crowd("b", 20, At("9h59m30s"), "/"))), "0 late")
	s.Clock.Set("10h1m15s")
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=30 views=30 partial")
}

func TestOnlyTheDatasetThatIsShortOfMemoryPauses(t *testing.T) {
	t.Parallel()
	s := Serve(t, "limits: {max_state: 16KiB}\n"+withOther(Shop(Roomy, Hourly)))
	sendOther := func(user string) { s.Want(http.StatusOK, "POST /v1/datasets/other/events", Event(user, At("9h"), "/")) }
	sendOther("ann")
	s.Send(Crowd("a", 1000, At("9h"), "/"))
	s.AwaitSample(`dataset_paused{dataset="shop"}`, 1)
	s.AwaitSample(`dataset_paused{dataset="other"}`, 0)
	sendOther("bob")
	Contains(t, s.Want(http.StatusOK, "GET /readyz", "").Body, "partly paused")

	s.Clock.Set("10h1m")
	Equal(t, "the other's rows", Brief(s.AwaitRows("other", 2)[1:]), "09:00 people=2 views=2")
	Equal(t, "the paused one's", fromNine(s, 1), "09:00 people=1000 views=1000 partial")
}

func TestTheWindowsOfAnOutageThatNeededRecoverArePartial(t *testing.T) {
	t.Parallel()
	s := waitingService(t, Shop(Roomy, Hourly))
	s.Send(Crowd("a", 100, At("9h"), "/"))
	s.Stop()
	s.Clock.Set("60h")
	c := Must(config.Parse(filepath.Join(s.Dir, "noisefloor.yaml"), []byte(Shop(Roomy, Hourly))))
	stopped, damage, err := store.OpenDamaged(engine.StoreOptions(c))
	Check(t, err)
	Must(engine.Recover(stopped, damage, c, engine.Options{Now: s.Clock.Now}, false))
	Check(t, stopped.Close())

	Check(t, s.Start(Shop(Roomy, Hourly)))
	s.Clock.Set("61h1m")
	rows := s.AwaitRows("hourly", 53)
	Equal(t, "the first", Brief(rows[1:3]), "09:00 people=100 views=100 partial; 10:00 people=0 views=0 partial")
	Equal(t, "the last", Brief(rows[51:]), "11:00 people=0 views=0 partial; 12:00 people=0 views=0")
}

func TestAClockThatWasAheadAtTheStartMarksAndHoldsNoLaterWindow(t *testing.T) {
	t.Parallel()
	s := waitingService(t, Shop(Roomy, Hourly))
	s.Stop()
	s.Clock.Set("1000h")
	Check(t, s.Start(Shop(Roomy, Hourly)))
	s.AwaitSample("closing_held", 1)
	s.Clock.Set("9h1m20s")
	s.AwaitSample("closing_held", 0)
	s.Send(Event("ann", At("9h"), "/"))
	s.Clock.Set("11h1m")
	Equal(t, "the rows", fromNine(s, 2), "09:00 people=1 views=1; 10:00 people=0 views=0")
}
