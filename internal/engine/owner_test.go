package engine_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestAnAnalystChangesOnlyTheirOwnMetricsWithinTheirLimits(t *testing.T) {
	r := started(t, "limits: {max_cells: 2, metrics_per_analyst: 2}\n"+Shop(Roomy, With(Hourly, "hourly", "configured")))
	ann, bob := catalog.Owner{Name: "ann", Analyst: true, Share: 0.15}, catalog.Owner{Name: "bob", Analyst: true}
	small := With(Hourly, "epsilon: 100", "epsilon: 1")
	Check(t, r.register(Hourly, ann))
	for _, err := range []error{r.Metrics.Delete("hourly", bob), r.Metrics.Suspend("hourly", bob), r.register(small, bob), r.Metrics.Delete("configured", ann)} {
		if !errors.Is(err, catalog.ErrNotOwner) {
			t.Errorf("got %v", err)
		}
	}
	Contains(t, r.register(With(Hourly, "hourly", "second"), ann), "ann may use epsilon 150", "epsilon 50")
	Contains(t, r.register(With(small, "hourly", "wide", "max_cells: 2", "max_cells: 3"), ann), "at most 2")
	Check(t, r.register(With(small, "hourly", "second"), ann))
	Contains(t, r.register(With(small, "hourly", "third"), ann), "of 2 metrics")

	r.advance("10h1m")
	Check(t, r.Metrics.Delete("hourly", ann))
	Contains(t, r.register(With(Hourly, "hourly", "again"), ann), "ann may use") // what she spent still counts
	Check(t, r.Metrics.Delete("second", admin))
}

func TestPayingAgainNeitherPassesAnAnalystsShareNorOpensTheBreaker(t *testing.T) {
	for share, want := range map[float64]float64{0.35: 300, 0: 900} {
		r, ann := started(t, Shop(With(Roomy, "1000", "950"))), catalog.Owner{Name: "ann", Analyst: true, Share: share}
		names := []string{"a", "b"}
		for _, name := range names {
			Check(t, r.register(With(Hourly, "hourly", name), ann))
		}
		for hour := 10; hour < 17; hour++ {
			r.advance(fmt.Sprint(hour, "h1m"))
			for _, name := range names {
				Check(t, errors.Join(r.Metrics.Suspend(name, ann), r.Metrics.Resume(name, ann)))
			}
		}
		r.hasSpent(want)
		if r.budget().Breaker == "open" {
			t.Errorf("with a share of %v the breaker opened", share)
		}
	}
}

func TestAShareCountsVersionsThatHaveYetToTakeOver(t *testing.T) {
	r, ann := started(t, Shop(Roomy)), catalog.Owner{Name: "ann", Analyst: true, Share: 0.15}
	Check(t, r.register(With(Hourly, "1h", "1w", "epsilon: 100", "epsilon: 1"), ann))
	Check(t, r.register(Hourly, ann))
	Contains(t, r.register(With(Hourly, "hourly", "second"), ann), "ann may use epsilon 150")
}

func TestResumingTakesTheAnalystsPresentShare(t *testing.T) {
	r, ann := started(t, Shop(Roomy)), catalog.Owner{Name: "ann", Analyst: true}
	Check(t, r.register(Hourly, ann))
	ann.Share = 0.1
	for hour := 10; hour < 14; hour++ {
		r.advance(fmt.Sprint(hour, "h1m"))
		Check(t, errors.Join(r.Metrics.Suspend("hourly", ann), r.Metrics.Resume("hourly", ann)))
	}
	r.hasSpent(100)
}

func TestOnlyAnAdminRestartsWhatAnAdminSuspended(t *testing.T) {
	r, ann := started(t, Shop(Roomy)), catalog.Owner{Name: "ann", Analyst: true}
	Check(t, errors.Join(r.register(Hourly, ann), r.Metrics.Suspend("hourly", ann), r.Metrics.Suspend("hourly", admin)))
	r.restart()
	Contains(t, r.Metrics.Delete("hourly", ann), "ask an admin")
	Contains(t, r.Metrics.Resume("hourly", ann), "ask an admin")
	Contains(t, r.register(With(Hourly, "epsilon: 100", "epsilon: 1"), ann), "ask an admin")
	Check(t, errors.Join(r.Metrics.Resume("hourly", admin), r.Metrics.Suspend("hourly", ann), r.Metrics.Resume("hourly", ann)))
}
