package engine_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// slowBatch returns a batch that is read again as it is bounded, and calls a function just before that.
func (r *rig) slowBatch(events string, first func()) (batch *ingest.Batch) {
	body := ingest.Body{Name: "test", Open: func(o decode.Options) (*decode.Stream, error) {
		if batch != nil {
			first()
		}
		return decode.Open(strings.NewReader(events), "", o)
	}}
	Check(r.t, body.Feed(r.t.Context(), r.shop().Router().Into(func(b *ingest.Batch) { batch = b })))
	return batch
}

func TestABatchAfterACutUsesUpNoAllowanceOfOneBeforeIt(t *testing.T) {
	r := started(t, Shop(Roomy, Hourly))
	ann := Event("ann", At("9h"), "/")
	var all sync.WaitGroup
	crashed := newRig(t, r.yaml)

	// The later batch would fill her allowance. It is lost in the crash, and never sent again.
	isCut := make(chan struct{})
	later := r.slowBatch(ann+ann+ann, func() { <-isCut })
	request := engine.Request{Key: "first", BodyHash: []byte("first")}
	request.Batch = r.slowBatch(ann, func() {
		all.Go(func() {
			Check(t, r.shop().Sync())
			crashed.disk = r.disk.CrashClone(vfs.CrashCloneCfg{})
			close(isCut)
		})
		Eventually(t, "the commit to hold later batches back", r.shop().IsAwaitingACut)
		all.Go(func() { r.shop().Add(later) })
	})
	Must(r.shop().Accept(request))
	all.Wait()

	crashed.restart()
	request.Batch = crashed.batch(ann)
	Equal(t, "whether the request is known", Must(crashed.shop().Accept(request)).Repeated, true)
	crashed.advance("10h1m")
	crashed.shows("09:00 people=1 views=1 partial")
}
