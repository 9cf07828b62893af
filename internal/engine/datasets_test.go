package engine_test

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// twoDatasets is a rig with the shop and a blog, each with one metric, whose noise can be stalled.
// The blog's locks come first in the order.
type twoDatasets struct {
	*rig
	stallNext atomic.Bool
	stalled   atomic.Bool
	goOn      chan struct{}
}

func startTwoDatasets(t *testing.T, shopMetric string) *twoDatasets {
	blog := "  - {name: blog, person: user, grace: 10s, time: {field: ts}, fields: {page: public}, " + Roomy + "}\n"
	posts := "  - {dataset: blog, " + With(Hourly, "hourly", "posts") + "}\n"
	yaml := With(Shop(Roomy, shopMetric), "metrics:\n", blog+"metrics:\n"+posts)

	r := &twoDatasets{rig: newRig(t, yaml), goOn: make(chan struct{})}
	r.noise = func(mechanism.Draw) int64 {
		if r.stallNext.CompareAndSwap(true, false) {
			r.stalled.Store(true)
			<-r.goOn
		}
		return 0
	}
	Check(t, r.start())
	return r
}

// stall starts a commit, and returns once that is drawing noise. It goes no further until finish.
func (r *twoDatasets) stall(commit func() error) (finish func()) {
	r.stallNext.Store(true)
	done := make(chan error, 1)
	go func() { done <- commit() }()
	finish = sync.OnceFunc(func() {
		close(r.goOn)
		Check(r.t, <-done)
	})
	r.t.Cleanup(finish)
	Eventually(r.t, "a draw of noise", r.stalled.Load)
	return finish
}

// unhindered fails the test, where it would otherwise hang, if do waits for the stalled commit.
func (r *twoDatasets) unhindered(what string, do func() error) error {
	r.t.Helper()
	done := make(chan error, 1)
	go func() { done <- do() }()
	Eventually(r.t, what, func() bool { return len(done) == 1 })
	return <-done
}

func (r *twoDatasets) sendToBlog(events string) error {
	blog := r.Dataset("blog")
	router := blog.Router()
	b := Must(router.Collect("test", Must(decode.Open(strings.NewReader(events), "", router.Options()))))
	_, err := blog.Accept(engine.Request{Batch: b})
	return err
}

func (r *twoDatasets) registerInBlog(settings string) error {
	m := Must(r.Metrics.Compile(Must(config.ParseMetric("", []byte("{dataset: blog, "+settings+"}")))))
	_, err := r.Metrics.Register(r.t.Context(), m, admin)
	return err
}

func TestStalledNoiseHoldsUpNoInputAndNoOtherDataset(t *testing.T) {
	r := startTwoDatasets(t, Hourly)
	r.clock.Set("10h1m")
	Check(t, r.shop().Tick()) // so that the next commit is the one that closes
	r.shop().Add(r.batchAt("1", Crowd("a", 3, At("9h"), "/")))
	r.shop().Add(r.batchAt("2", Crowd("b", 2, At("10h"), "/"))) // so that it borrows an open window too
	finish := r.stall(func() error { return r.shop().CloseDue(r.clock.Now()) })

	Check(t, r.unhindered("the blog's input", func() error { return r.sendToBlog(Crowd("a", 7, At("9h"), "/")) }))
	Check(t, r.unhindered("the blog's release", func() error { return r.Dataset("blog").CloseDue(r.clock.Now()) }))
	Equal(t, "the blog's rows", Brief(r.rows("posts")), "09:00 people=7 views=7 partial")

	Check(t, r.unhindered("the shop's input", func() error {
		r.shop().Add(r.batchAt("3", Crowd("b", 5, At("10h"), "/"), Event("late", At("9h"), "/")))
		return nil
	}))
	r.shows("")

	finish()
	r.shows("09:00 people=3 views=3 partial")
	Check(t, r.shop().Sync())

	// The blog's commits have not destroyed the shop's keys, and what waited is stored.
	r.restart()
	Equal(t, "the position", string(r.shop().Position()), "3")
	r.advance("11h1m")
	r.shows("09:00 people=3 views=3 partial; 10:00 people=5 views=7")
}

func TestEventsTakenDuringACommitAreNoPartOfItsCut(t *testing.T) {
	r := startTwoDatasets(t, Hourly)
	r.shop().Add(r.batchAt("1", Crowd("a", 3, At("9h"), "/")))
	finish := r.stall(r.Checkpoint)
	r.shop().Add(r.batchAt("2", Crowd("a", 5, At("9h"), "/")))
	finish()

	r.restart()
	Equal(t, "the position", string(r.shop().Position()), "1")
	r.shop().Add(r.batchAt("2", Crowd("a", 5, At("9h"), "/")))
	r.advance("10h1m")
	r.shows("09:00 people=5 views=8 partial")
}

func TestChangingAMetricThatIsNotThereWaitsForNoCommit(t *testing.T) {
	r := startTwoDatasets(t, Hourly)
	r.shop().Add(r.batchAt("1", Crowd("a", 3, At("9h"), "/")))
	r.stall(r.Checkpoint)

	// If it waited for the shop, it would hold up the blog's commits meanwhile.
	err := r.unhindered("the refusal", func() error { return r.Metrics.Delete("unknown", admin) })
	Equal(t, "not found", errors.Is(err, engine.ErrNotFound), true)
}

func TestANamePassesToAnotherDatasetOnlyOnceItsEndIsOnDisk(t *testing.T) {
	r := startTwoDatasets(t, Hourly)
	shared := With(Hourly, "hourly", "shared")
	Check(t, r.register(shared, admin))
	r.shop().Add(r.batchAt("1", Crowd("a", 3, At("9h"), "/")))
	finish := r.stall(func() error { return r.Metrics.Delete("shared", admin) })

	// A crash now undoes the deletion. Two datasets would then release under one name.
	Contains(t, r.unhindered("the refusal", func() error { return r.registerInBlog(shared) }), "another metric has this name")
	crashed := r.disk.CrashClone(vfs.CrashCloneCfg{})

	finish()
	Check(t, r.registerInBlog(shared))

	r.disk = crashed
	r.restart()
	Equal(t, "the name's dataset after the crash", Must(r.Metrics.Report("shared")).Dataset, "shop")
}
