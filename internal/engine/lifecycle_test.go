package engine_test

import (
	"errors"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func (r *rig) isIn(state string) {
	r.t.Helper()
	Equal(r.t, "the state", Must(r.Metrics.Report("hourly")).State, state)
}

func TestAMetricThatItsOwnersShareHasStoppedSaysSo(t *testing.T) {
	r := started(t, Shop("k: 0, budget: {epsilon: 1000, delta: 0.01}"))
	owner := catalog.Owner{Name: "ann", Analyst: true, Share: 0.2}
	Check(t, r.register(Hourly, owner))
	r.advance("10h1m")
	r.isIn("running")
	r.advance("12h1m")
	r.shows("09:00 people=0 views=0 partial; 10:00 people=0 views=0; 11:00 exhausted")
	r.isIn("stopped")
	Contains(t, Must(r.Metrics.Report("hourly")).StoppedBecause, "ann may use epsilon 200")

	owner.Share = 0.5
	Check(t, r.Metrics.Resume("hourly", owner))
	r.restart()
	r.isIn("running")
	r.advance("13h1m")
	r.hasSpent(300)
}

func TestEditingASuspendedMetricLeavesItSuspendedAndChargesNothing(t *testing.T) {
	edited := With(Hourly, "max_cells: 2", "max_cells: 3")
	for how, edit := range map[string]func(r *rig){
		"by its owner":         func(r *rig) { Check(t, r.register(edited, analyst)) },
		"by an admin":          func(r *rig) { Check(t, r.register(edited, admin)) },
		"by a higher k":        func(r *rig) { r.yaml = With(r.yaml, "k: 0", "k: 2") },
		"by the file's taking": func(r *rig) { r.yaml = Shop(Roomy, edited) },
	} {
		t.Run(how, func(t *testing.T) {
			r := started(t, Shop(Roomy))
			Check(t, r.register(Hourly, analyst))
			Check(t, r.Metrics.Suspend("hourly", analyst))
			edit(r)
			r.restart()
			r.advance("10h1m")
			r.isIn("suspended")
			Equal(t, "the version", Must(r.Metrics.Report("hourly")).Number, 2)
			r.hasSpent(0)

			Check(t, r.Metrics.Resume("hourly", admin))
			r.advance("11h1m")
			r.hasSpent(100)
		})
	}
}

func TestAnAdminsSuspensionOutlastsAnEditThatDoesNotFitThisPeriod(t *testing.T) {
	r := started(t, Shop(With(Roomy, "1000", "100")))
	Check(t, r.register(Hourly, analyst))
	r.advance("10h1m")
	Check(t, r.Metrics.Suspend("hourly", admin))
	Check(t, r.register(With(Hourly, "max_cells: 2", "max_cells: 3"), admin))
	if err := r.Metrics.Resume("hourly", analyst); !errors.Is(err, catalog.ErrBarred) {
		t.Errorf("its owner's resuming gave %v", err)
	}
	Check(t, r.Metrics.Resume("hourly", admin))
	r.isIn("pending")
}
