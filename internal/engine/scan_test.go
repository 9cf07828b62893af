package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

var analyst = catalog.Owner{Name: "ann", Analyst: true}

// watchedTokeniser calls met for each event that falls in the group /secret.
type watchedTokeniser struct {
	mask.Tokeniser
	met *func()
}

func (w watchedTokeniser) Group(key []byte) uint64 {
	if bytes.Equal(key, []byte("/secret")) {
		(*w.met)()
	}
	return w.Tokeniser.Group(key)
}

// withSecret returns a rig with one event of the page /secret at a time, and the function that is called whenever that is read.
func withSecret(t *testing.T, at string) (*rig, *func()) {
	r := newRig(t, Shop(archived))
	met := func() {}
	r.tokeniser = func(secret keyring.Secret, dataset string) mask.Tokeniser {
		return watchedTokeniser{mask.NewTokeniser(secret, dataset), &met}
	}
	r.restart()
	r.send(Event("target", At(at), "/secret"))
	return r, &met
}

const byPage = daily + ", group_by: [page]"

func TestAQueryIsChargedAndAuditedBeforeItReadsAndCancellingRefundsNothing(t *testing.T) {
	r, met := withSecret(t, "-30h")
	ctx, cancel := context.WithCancel(t.Context())
	*met = func() {
		r.hasSpent(150)
		Equal(t, "the audited queries", len(Must(r.Audit.List(audit.Filter{Action: "query"}, func(string) bool { return true }))), 1)
		cancel()
	}
	_, err := Must(r.payFor(analyst, byPage, "-48h", "24h")).Answer(ctx)
	Equal(t, "the error", err, context.Canceled)
	r.restart()
	r.hasSpent(150)
}

func TestAnAnswerWaitsForTheNextDoublingOfAQuarterSecond(t *testing.T) {
	r, met := withSecret(t, "8h")
	for work, want := range map[string]string{"0s": "250ms", "190ms": "250ms", "251ms": "500ms", "3s": "4s"} {
		for _, cancelled := range []bool{false, true} {
			ctx, cancel := context.WithCancel(t.Context())
			*met = func() {
				r.stopwatch.Sleep(ctx, Must(time.ParseDuration(work)))
				if cancelled {
					cancel()
				}
			}
			start := r.stopwatch.Uptime()
			_, err := Must(r.payFor(analyst, byPage, "0h", "24h")).Answer(ctx)
			cancel()
			Equal(t, "whether it failed", err != nil, cancelled)
			Equal(t, "the time that it took, after work of "+work, r.stopwatch.Uptime()-start, Must(time.ParseDuration(want)))
		}
	}
}

func TestAnAnalystsBackfillPaysFirstAndKeepsItsPace(t *testing.T) {
	for _, at := range []string{"-6h", "8h"} { // in its history, and in the scope under way
		r, met := withSecret(t, at)
		ctx, hangUp := context.WithCancel(t.Context())
		*met = func() {
			r.hasSpent(100)
			r.stopwatch.Sleep(ctx, 300*time.Millisecond)
			hangUp()
		}
		Must(r.Metrics.Register(ctx, r.compile(byPage+", backfill_from: 2026-03-01"), analyst))
		Equal(t, "the time that it took", r.stopwatch.Uptime(), 500*time.Millisecond)
		r.restart()
		r.advance("24h1m")
		r.hasSpent(100)
		Equal(t, "its windows", len(r.rows("daily")), 2)
	}
}

func TestAnAnalystsBackfillThatIsCutShortStillCountsTowardsTheirShare(t *testing.T) {
	r, met := withSecret(t, "-6h")
	held := catalog.Owner{Name: "ann", Analyst: true, Share: 0.08}
	*met = func() { Check(t, r.shop().Budget.Trip("admin")) }
	Contains(t, r.register(byPage+", backfill_from: 2026-03-01", held), "tripped")
	*met = func() {}
	Check(t, r.shop().Budget.Reset("admin"))
	Empty(t, "the metrics", r.Metrics.Names())
	Equal(t, "what is reserved", r.budget().Period.EpsilonReserved, 0)
	if err := r.register(byPage+", backfill_from: 2026-03-01", held); !errors.Is(err, catalog.ErrOverShare) {
		t.Errorf("a second try gave %v", err)
	}
}

func TestAQuerysMemoryIsCountedAndGivesWayToInput(t *testing.T) {
	r := started(t, "limits: {max_state: 256KiB}\n"+Shop(archived))
	var events strings.Builder
	for i := range 5000 {
		events.WriteString(Event(fmt.Sprint("a", i), At("8h"), fmt.Sprint("/", i)))
	}
	r.send(events.String(), Crowd("b", 10, At("-6h"), "/"))
	Equal(t, "a large query", r.ask(byPage, "0h", "24h"), engine.ErrScanMemory.Error())
	Equal(t, "the memory afterwards", r.StateBytes(), 0)
	Equal(t, "a small one", r.ask(byPage, "-24h", "0h"), "00:00 / people=10 views=10")
}

func TestABackfillThatIsReadingHoldsItsNameAndItsPlace(t *testing.T) {
	r, met := withSecret(t, "-6h")
	r.yaml = "limits: {metrics_per_analyst: 1}\n" + r.yaml
	r.restart()
	*met = func() {
		Contains(t, r.register(daily, catalog.Owner{Name: "bob", Analyst: true}), "is filling its history")
		Contains(t, r.register(Hourly, analyst), "limit of 1 metrics")
	}
	Check(t, r.register(byPage+", backfill_from: 2026-03-01", analyst))
}
