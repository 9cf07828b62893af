package engine_test

import (
	"bytes"
	"crypto/cipher"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// interrupting is a cipher that calls a function, once, before it seals the first rewritten block.
type interrupting struct {
	cipher.AEAD
	with *func()
}

func (c interrupting) Seal(dst, nonce, plain, name []byte) []byte {
	if do := *c.with; do != nil && bytes.HasPrefix(name, []byte("archive/")) && bytes.Contains(name, []byte("/00000001/")) {
		*c.with = nil
		do()
	}
	return c.AEAD.Seal(dst, nonce, plain, name)
}

// interruptedRig runs a function in the middle of its first rewrite. Nothing else runs
// meanwhile, so the test hangs if the function has to wait for the rewrite.
func interruptedRig(t *testing.T, yaml string, meanwhile func(*rig)) *rig {
	r := newRig(t, yaml)
	do := func() { meanwhile(r) }
	r.sealer = func(secret []byte) (cipher.AEAD, error) {
		aead, err := keyring.AESGCM(secret)
		return interrupting{aead, &do}, err
	}
	r.restart()
	return r
}

func TestEventsAreTakenAndWindowsCloseDuringAnErasure(t *testing.T) {
	crashed := newRig(t, withTokens)
	var log map[string][]byte
	r := interruptedRig(t, withTokens, func(r *rig) {
		for _, at := range []string{"-30h", "-6h", "9h"} { // of which the first is being copied
			r.send(Event("newcomer", At(at), "/"), Event("annabel", At(at), "/"))
		}
		r.advance("10h1m")
		r.shows("09:00 people=11 views=11 partial")

		r.advance("24h30m") // past the end of her block
		Check(t, r.Sweep())
		r.send(Event("newcomer", At("24h10m"), "/"), Event("annabel", At("24h10m"), "/"))
		log = r.records(logRecords)
		Equal(t, "whether the log has what she sent meanwhile", r.opens(log, r.tokensOf("annabel")[1]), true)
		crashed.disk = r.disk.CrashClone(vfs.CrashCloneCfg{})
	})
	for _, at := range []string{"-30h", "-6h", "9h"} {
		r.send(Crowd("a", 10, At(at), "/"), Event("annabel", At(at), "/"))
	}
	got := r.erase("annabel")
	Equal(t, "the receipt", []any{got.EventsDeleted, got.EventsAnonymised, got.CellsCorrected, got.ExportsWithheld}, []any{int64(1), int64(2), 2, int64(7)})
	Equal(t, "whether a copy of that log still has her", r.opens(log, r.tokensOf("annabel")[1]), false)

	crashed.clock.Set("24h30m")
	for _, r := range []*rig{r, crashed} {
		r.restart()
		Equal(t, "the receipts", len(r.erasures()), 1)
		r.advance("25h1m")
		rows := r.rows("hourly")
		Equal(t, "the people of the new day's first hour", rows[len(rows)-1].Values["people"].Value, 1.0)
		Equal(t, "the days", r.ask(daily, "-48h", "48h"),
			"00:00 people=12 views=12; 00:00 people=12 views=12; 00:00 people=11 views=11; 00:00 people=1 views=1 partial")

		hoarded := map[[2]string]bool{}
		r.hoard(hoarded)
		Equal(t, "where she is still named, so as to be blocked", r.finds(hoarded, r.tokensOf("annabel")), []string{"erased", "state"})
	}
}

func TestEventsAreTakenWhileRetentionAnonymises(t *testing.T) {
	r := interruptedRig(t, With(Shop(archived), "keep: 10d", "keep: 10d, anonymize_after: 1d"), func(r *rig) {
		r.send(Event("annabel", At("-30h"), "/"), Event("annabel", At("9h"), "/")) // the first would give her two tokens
	})
	r.send(Event("annabel", At("-30h"), "/"))
	Equal(t, "the events anonymised", Must(r.shop().Retention.Apply("admin", false)).EventsAnonymised, int64(1))
	Equal(t, "the old day", r.ask(daily, "-48h", "-24h"), "00:00 people=1 views=1")
	Equal(t, "today", r.ask(daily, "0h", "24h"), "00:00 people=1 views=1 partial")
}

func TestAnErasureIsRefusedIfItCannotReachAMetric(t *testing.T) {
	r := started(t, Shop(Roomy, With(Hourly, "hourly", "other")))
	Check(t, r.register(Hourly+`, where: 'page == "/"'`, admin))
	r.send(Crowd("a", 7, At("9h"), "/"), Event("annabel", At("9h"), "/"))

	// A command that opens the store ends no metric, so this one keeps her in the log.
	r.yaml = With(r.yaml, "page: public", "page: sensitive")
	Check(t, r.open())
	_, err := r.shop().Retention.Erase([]config.Label{"annabel"}, "admin", false)
	Contains(t, err, "hourly", "start noisefloor serve")

	r.restart()
	Equal(t, "the cells corrected", r.erase("annabel").CellsCorrected, 1)
}

// withBlog adds a second dataset to a configuration, with the metric posts.
func withBlog(yaml string) string {
	const blog = "  - {name: blog, person: user, time: {field: ts}, " + Roomy + "}\n"
	posts := "  - {dataset: blog, " + With(Hourly, "hourly", "posts") + "}\n"
	return With(yaml, "metrics:\n", blog+"metrics:\n"+posts)
}

// erasures returns the audit log's receipts of those.
func (r *rig) erasures() []audit.Record {
	return Must(r.Audit.List(audit.Filter{Action: "erasure"}, func(string) bool { return true }))
}

func TestAnErasureIsRefusedIfItCannotDestroyTheLogsKey(t *testing.T) {
	shopAlone := Shop(Roomy, Hourly)
	r := started(t, withBlog(shopAlone))
	r.send(Event("annabel", At("9h"), "/"))
	log := r.records(logRecords)

	// A configuration that leaves a dataset out must keep every key that its scopes may need.
	r.yaml = shopAlone
	Check(t, r.open())
	_, err := r.shop().Retention.Erase([]config.Label{"annabel"}, "admin", false)
	Contains(t, err, "posts", "no longer configured")

	r.restart()
	r.erase("annabel")
	Equal(t, "whether a copy of the log still has her", r.opens(log, r.tokensOf("annabel")[1]), false)
}

func TestAnErasureHasNoReceiptWhileTheOldLogCanBeRead(t *testing.T) {
	crashed := newRig(t, withTokens) // which leaves out the blog, as a run's configuration may
	var log map[string][]byte
	r := interruptedRig(t, withBlog(withTokens), func(r *rig) {
		r.advance("24h30m") // past the end of her block
		Check(t, r.Sweep())
		r.send(Event("annabel", At("24h10m"), "/"))
		log = r.records(logRecords)
		crashed.disk = r.disk.CrashClone(vfs.CrashCloneCfg{})
	})
	for _, at := range []string{"-30h", "-6h", "9h"} {
		r.send(Crowd("a", 10, At(at), "/"), Event("annabel", At(at), "/"))
	}
	r.erase("annabel")

	crashed.clock.Set("24h30m")
	Check(t, crashed.open())
	Equal(t, "whether the old log has her", crashed.opens(log, crashed.tokensOf("annabel")[1]), true)
	Equal(t, "the receipts", len(crashed.erasures()), 0)
	_, err := crashed.shop().Retention.Apply("operator", false)
	Contains(t, err, "was cut short")

	crashed.restart()
	Equal(t, "whether the old log has her after a start", crashed.opens(log, crashed.tokensOf("annabel")[1]), false)
	Equal(t, "the receipts after a start", len(crashed.erasures()), 1)
}

func TestAnErasureThatIsResumedLeavesNobodyInAMetricThatCannotRun(t *testing.T) {
	r := newRig(t, Shop(Roomy, With(Hourly, "hourly", "other")))
	var crashes []*vfs.MemFS
	var isErasing atomic.Bool
	var mu sync.Mutex
	r.wrap = func(fs vfs.FS) vfs.FS {
		return vfs.WithLogging(fs, func(format string, _ ...any) {
			mu.Lock()
			defer mu.Unlock()
			if isErasing.Load() && strings.HasPrefix(format, "sync") {
				crashes = append(crashes, r.disk.CrashClone(vfs.CrashCloneCfg{}))
			}
		})
	}
	r.restart()
	Check(t, r.register(Hourly+`, where: 'page == "/"'`, admin))
	r.send(Crowd("a", 7, At("9h"), "/"), Event("annabel", At("9h"), "/"))
	isErasing.Store(true)
	r.erase("annabel")
	isErasing.Store(false)

	erased := 0
	for _, disk := range crashes {
		crashed := newRig(t, With(r.yaml, "page: public", "page: sensitive"))
		crashed.disk = disk
		Check(t, crashed.open())
		crashed.yaml = r.yaml
		crashed.restart()
		crashed.advance("10h1m")
		if strings.Contains(Brief(crashed.rows("other")), "people=7") {
			erased++
			Equal(t, "whether she is still counted", strings.Contains(Brief(crashed.rows("hourly")), "people=8"), false)
		}
	}
	if erased == 0 {
		t.Error("no crash came after the erasure was stored")
	}
}
