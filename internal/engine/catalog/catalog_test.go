package catalog_test

import (
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

var (
	admin = catalog.Owner{Name: "admin"}
	ann   = catalog.Owner{Name: "ann", Analyst: true}
	bob   = catalog.Owner{Name: "bob", Analyst: true}
)

type rig struct {
	*catalog.Catalog
	t     *testing.T
	store *store.Store
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, store: Must(store.Open(store.Options{Dir: "/data", KeysDir: "/keys", FS: vfs.NewMem()}))}
	t.Cleanup(func() { Check(t, r.store.Close()) })
	r.reload()
	return r
}

func (r *rig) reload() { r.Catalog = Must(catalog.Load(store.Records{Store: r.store})) }

func (r *rig) add(settings string, by catalog.Owner, at string) catalog.Succession {
	s := r.Succeed(catalog.Proposal{Metric: ShopMetric(Roomy, settings), By: by}, At(at), At(at).Unix())
	b := r.store.NewBatch()
	r.Add(b, s.Next)
	Check(r.t, r.store.Commit(b))
	return s
}

func TestANewDefinitionIsANewVersionThatTakesOverAtTheNextPeriod(t *testing.T) {
	r := newRig(t)
	first := r.add(Hourly, ann, "9h30m").Next
	Equal(t, "the first's start", first.From, At("9h").Unix())
	Equal(t, "its window under way is partial", first.IsPartial(first.NextWindow()), true)

	changed := With(Hourly, "epsilon: 100", "epsilon: 50")
	Equal(t, "the same is unchanged", r.Unchanged(ShopMetric(Roomy, Hourly)) == first, true)
	Equal(t, "another is not", r.Unchanged(ShopMetric(Roomy, changed)) == nil, true)

	s := r.add(changed, admin, "11h")
	Equal(t, "the first goes on", s.Running == first, true)
	Empty(t, "those that end at once", s.Ending())
	Equal(t, "the second", s.Next.Holder(), "hourly v2")
	Equal(t, "its start", s.Next.From, midnight)
	Equal(t, "its owner", s.Next.Owner, ann)

	third := r.add(With(Hourly, "epsilon: 100", "epsilon: 20"), ann, "12h")
	Equal(t, "one that only waited ends at once", third.Ending(), []*catalog.Version{s.Next})
}

func TestWhatHasClosedStaysClosedWhenTheClockGoesBack(t *testing.T) {
	r := newRig(t)
	first := r.add(Hourly, admin, "9h").Next
	first.Close(Between("11h", "12h"))
	first.Apply(catalog.Change{Event: catalog.End}, now)
	Equal(t, "the next's start", r.add(Hourly, admin, "9h").Next.Open().Start, At("12h").Unix())
}

func TestAStoredVersionRunsOnlyIfItsDatasetStillAllowsIt(t *testing.T) {
	r := newRig(t)
	stored := r.add(Hourly, ann, "9h30m").Next
	revived := func(dataset *config.Dataset) *catalog.Version {
		r.reload()
		v := r.Versions("hourly")[0]
		Equal(t, "it runs before it is revived", v.Runs(), false)
		v.Revive(dataset)
		Equal(t, "it runs", v.Runs(), v.Unfit == nil)
		return v
	}
	under := func(settings string) *config.Dataset { return ShopMetric(settings, Hourly).Dataset }

	v := revived(under(Roomy))
	Check(t, v.Unfit)
	Equal(t, "its progress", v.Progress, stored.Progress)
	Equal(t, "its definition", v.Metric().Fingerprint, stored.Metric().Fingerprint)

	Contains(t, revived(nil).Unfit, "no longer configured")
	Contains(t, revived(under(With(Roomy, "k: 0", "k: 5"))).Unfit, "k has been raised")
	Contains(t, revived(under(With(Roomy, "1d", "12h"))).Unfit, "period has changed")
}

func TestAnAnalystChangesOnlyTheirOwnMetricAndNotOnceItIsBarred(t *testing.T) {
	r := newRig(t)
	v := r.add(Hourly, ann, "9h").Next
	current := r.Current("hourly")
	Check(t, catalog.MayChange(current, ann))
	Equal(t, "another analyst", errors.Is(catalog.MayChange(current, bob), catalog.ErrNotOwner), true)

	v.Apply(catalog.Change{Event: catalog.Suspend, Barred: true}, now)
	Equal(t, "its owner", errors.Is(catalog.MayChange(current, ann), catalog.ErrBarred), true)
	Check(t, catalog.MayChange(current, admin))
}

func TestANameWithResultsStaysItsOwners(t *testing.T) {
	r := newRig(t)
	v := r.add(Hourly, ann, "9h").Next
	v.Close(v.NextWindow())
	v.Apply(catalog.Change{Event: catalog.End}, now)
	mayRegister := func(by catalog.Owner) error {
		limits := config.Limits{MaxCells: 10, MetricsPerAnalyst: 1}
		return r.MayRegister(ShopMetric(Roomy, Hourly), by, catalog.Results{Stored: true}, limits)
	}
	Check(t, mayRegister(ann))
	Check(t, mayRegister(catalog.Owner{Configuration: true}))
	Contains(t, mayRegister(bob), "choose another")
	Contains(t, mayRegister(admin), "choose another")
}
