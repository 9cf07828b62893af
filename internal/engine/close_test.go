package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestOnlyTheClockClosesAWindow(t *testing.T) {
	r := started(t, Shop(Roomy, Hourly))
	r.advance("9h59m")
	early := r.send(Event("next-year", At("9000h"), "/"), Event("soon", At("10h3m"), "/"), Event("ann", At("9h1m"), "/"))
	Equal(t, "dropped", early.Drops.Counts()[0].Reason.Code(), "future")

	r.advance("10h0m9s")
	r.shows("")
	r.send(Event("in-grace", At("9h2m"), "/"))
	r.advance("10h0m10s")
	late := r.send(Event("late", At("9h3m"), "/"))
	Equal(t, "dropped", late.Drops.Counts()[0].Reason.Code(), "late")

	r.advance("12h0m10s")
	r.shows("09:00 people=2 views=2 partial; 10:00 people=1 views=1; 11:00 people=0 views=0")
}

func TestAWindowStaysClosedWhenTheClockGoesBack(t *testing.T) {
	r := started(t, Shop(Roomy, Hourly))
	r.advance("10h1m")
	r.clock.Set("9h30m")
	r.restart()
	r.send(Event("ann", At("9h30m"), "/"))
	r.advance("10h2m")

	Check(t, r.Metrics.Suspend("hourly", admin))
	Check(t, r.Metrics.Resume("hourly", admin))
	r.clock.Set("9h30m")
	Check(t, r.Metrics.Delete("hourly", admin))
	Check(t, r.register(Hourly, admin))
	r.advance("10h3m")
	r.shows("09:00 people=0 views=0 partial")
	newest, _ := r.Releases.Newest()
	Equal(t, "releases", newest, 1)
}

func TestDueWindowsCatchUpAfterDowntime(t *testing.T) {
	r := started(t, Shop(Roomy, With(Hourly, "1h", "10s")))
	r.send(Event("ann", At("9h"), "/"))
	r.clock.Set("19h0m10s")
	r.restart()
	r.advance("19h0m10s")
	rows := r.rows("hourly")
	Equal(t, "windows", len(rows), 3600)
	Equal(t, "the first", Brief(rows[:1]), "09:00 people=1 views=1 partial")
	r.hasSpent(100)
}

func TestALongGapWaitsForRecover(t *testing.T) {
	for skip, want := range map[bool]string{false: "09:00 people=1 views=1 partial", true: "09:00 lost"} {
		r := started(t, Shop(Roomy, Hourly))
		r.send(Event("ann", At("9h"), "/"))
		r.clock.Set("57h30m")
		r.restart()
		if err := r.shop().CloseDue(r.clock.Now()); !errors.Is(err, engine.ErrHeld) || !r.Held() {
			t.Fatalf("closing after two days: %v", err)
		}
		r.hasSpent(0)

		Contains(t, r.recover(skip), "Accepted a gap of 48h30m")
		r.advance("57h30m")
		Equal(t, "the first window", Brief(r.rows("hourly")[:1]), want)
		r.hasSpent(map[bool]float64{false: 300, true: 0}[skip])
	}
}

func TestCalendarDaysFollowTheZone(t *testing.T) {
	r := newRig(t, With(Shop(Roomy+", max_catchup: 400d", With(Hourly, "1h", "1d")), "{field: ts}", "{field: ts, zone: Europe/London}"))
	r.restart()
	r.advance("6000h")
	var odd []string
	for _, row := range r.rows("hourly") {
		if hours := row.End.Sub(row.Start).Hours(); hours != 24 {
			odd = append(odd, fmt.Sprint(row.Start.Format("2 Jan 15:04 "), hours))
		}
	}
	Equal(t, "days that are not 24 hours", odd, []string{"29 Mar 00:00 23", "24 Oct 23:00 25"})
}

// syncsOf calls at before each sync of a file whose name holds the given text.
func syncsOf(name string, at func() error) func(vfs.FS) vfs.FS {
	return func(fs vfs.FS) vfs.FS {
		return errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData) && strings.Contains(op.Path, name) {
				return at()
			}
			return nil
		}))
	}
}

// Pebble shows a batch to its readers before the sync has ended.
func TestNothingReadsAReleaseBeforeItsCommitReturns(t *testing.T) {
	var closing atomic.Bool
	var syncs, seen atomic.Int64
	r := newRig(t, Shop(Roomy, Hourly))
	r.wrap = syncsOf("", func() error {
		if closing.Load() {
			_, found, _ := r.Releases.Latest("hourly")
			followed, _, _ := r.Releases.After(0, Day)
			if syncs.Add(1); found || len(followed)+len(r.rows("hourly")) > 0 {
				seen.Add(1)
			}
		}
		return nil
	})
	r.restart()
	r.clock.Set("10h1m")
	Check(t, r.shop().Tick())
	closing.Store(true)
	r.advance("10h1m")
	closing.Store(false)
	if syncs.Load() < 2 || seen.Load() > 0 {
		t.Errorf("the release was readable during %d of %d syncs", seen.Load(), syncs.Load())
	}
	r.shows("09:00 people=0 views=0 partial")
}

func TestAFailedCommitPublishesNothingAndAWindowStillGetsOneChargeAndOneRelease(t *testing.T) {
	for _, file := range []string{".log", "/keys/"} {
		var full atomic.Bool
		r := newRig(t, Shop(Roomy, Hourly))
		r.wrap = syncsOf(file, func() error {
			if full.Load() {
				return errors.New("no space left on device")
			}
			return nil
		})
		r.restart()
		r.send(Event("ann", At("9h"), "/"))
		r.clock.Set("10h1m")
		Check(t, r.shop().Tick())

		full.Store(true)
		Contains(t, r.shop().CloseDue(r.clock.Now()), "no space left")
		r.shows("")
		full.Store(false)
		_, err := r.shop().Accept(engine.Request{Batch: r.batch(Event("bob", At("10h"), "/"))})
		Contains(t, err, "no space left")

		r.restart()
		r.advance("10h1m")
		r.shows("09:00 people=1 views=1 partial")
		r.hasSpent(100)
		newest, _ := r.Releases.Newest()
		Equal(t, "releases", newest, 1)
	}
}

func TestOldReleasesExpireAndTheLedgerDoesNot(t *testing.T) {
	r := started(t, "limits: {keep_releases: 90m}\n"+Shop(Roomy, Hourly))
	r.advance("10h1m")
	r.advance("12h1m")
	Check(t, r.Expire())
	r.shows("10:00 people=0 views=0; 11:00 people=0 views=0")
	r.hasSpent(100)

	r.clock.Set("9000h") // a clock that has jumped must not sweep away the rest
	Check(t, r.Expire())
	Equal(t, "rows", len(r.rows("hourly")), 2)
}

func TestAfterAGapNothingExpiresUntilTheClockHasProvedSteady(t *testing.T) {
	r := started(t, "limits: {keep_releases: 30d}\n"+Shop(Roomy))
	Check(t, r.register(Hourly, admin))
	r.advance("10h1m")
	Check(t, r.Metrics.Delete("hourly", admin))
	leftAt := func(at string, want int) {
		r.advance(at)
		Check(t, r.Expire())
		Equal(t, "rows at "+at, len(r.rows("hourly")), want)
	}
	leftAt("9000h", 1)
	r.restart()
	leftAt("9023h", 1)
	leftAt("11h", 1) // put right
	leftAt("800h", 1)
	leftAt("823h", 1)
	leftAt("825h", 0)
}

func TestALongMaxCatchupDoesNotStopExpiry(t *testing.T) {
	r := started(t, Shop(Roomy+", max_catchup: 36500d", Hourly))
	Equal(t, "whether the clock is trusted", r.TrustsClock(), true)
}
