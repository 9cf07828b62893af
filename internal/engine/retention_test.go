package engine_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/klauspost/compress/zstd"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/internal/store/disk"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

func (r *rig) erase(ids ...config.Label) report.Receipt {
	r.t.Helper()
	receipt, err := r.shop().Retention.Erase(ids, "admin", false)
	Check(r.t, err)
	return receipt
}

// tokensOf returns the ways in which a person's tokens are written.
func (r *rig) tokensOf(id string) [][]byte {
	p := r.shop().Policy()
	person := p.Tokeniser.Person([]byte(id))
	return [][]byte{[]byte(id), binary.LittleEndian.AppendUint64(nil, person.Hi), fmt.Append(nil, person.Hi), p.Token(decode.Value{Kind: decode.Text, Text: []byte(id)})}
}

// hoard adds every record that the store now has to those that it once had. That
// stands for a disk on which nothing was ever overwritten.
func (r *rig) hoard(all map[[2]string]bool) {
	for key, value := range r.records("") {
		all[[2]string{key, string(value)}] = true
	}
}

// finds returns where the keys that are left reveal any of some tokens.
func (r *rig) finds(hoarded map[[2]string]bool, tokens [][]byte) (places []string) {
	unzip, texts := Must(zstd.NewReader(nil)), map[string][]byte{}
	defer unzip.Close()
	for record := range hoarded {
		plain, _ := r.store.Unseal(record[0], []byte(record[1])) // it may be in the clear, or its key gone
		unzipped, _ := unzip.DecodeAll(plain, nil)
		texts[record[0]] = bytes.Join([][]byte{texts[record[0]], []byte(record[1]), plain, unzipped}, nil)
	}
	for _, dir := range []string{"/keys", "/data/pebble"} {
		for _, name := range Must(r.disk.List(dir)) {
			texts[dir+"/"+name], _ = disk.Read(r.disk, dir+"/"+name) // Pebble may have just removed it
		}
	}
	for place, text := range texts {
		if slices.ContainsFunc(tokens, func(token []byte) bool { return bytes.Contains(text, token) }) {
			places = append(places, strings.Split(place, "/")[0])
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(places)))
}

var withTokens = With(Shop(archived+", exports: [{name: x, brokers: [b], topic: t}]", Hourly), "email: confidential", "email: {class: sensitive, mask: token}, friend: {class: sensitive, mask: token}")

func (r *rig) sendHistory() {
	for _, at := range []string{"-30h", "-6h", "9h"} {
		r.send(Crowd("a", 10, At(at), "/"), Event("annabel", At(at), "/"), Event("annabel", At(at), "/"))
	}
	r.send(`{"user":"a1","ts":"2026-02-27","friend":"annabel"}`)
}

const afterErasure = "00:00 people=1 views=1; 00:00 people=11 views=12; 00:00 people=11 views=12; 00:00 people=10 views=10"

func TestOnceItsScopesHaveEndedNoKeyFindsAnErasedPerson(t *testing.T) {
	r, hoarded := started(t, withTokens), map[[2]string]bool{}
	r.sendHistory()
	tokens := r.tokensOf("annabel")
	r.hoard(hoarded)
	Equal(t, "before the erasure, the places", r.finds(hoarded, tokens), []string{"archive", "outbox", "state"})

	dry := Must(r.shop().Retention.Erase([]config.Label{" annabel"}, "admin", true))
	got := r.erase(" annabel", "nobody")
	Equal(t, "the receipt", []any{got.EventsDeleted, got.EventsAnonymised, got.PeriodsRewritten, got.CellsCorrected, got.ExportsWithheld}, []any{int64(2), int64(4), 4, 1, int64(6)})
	Equal(t, "the dry run", []any{dry.EventsDeleted, dry.EventsAnonymised, dry.PeriodsRewritten}, []any{int64(2), int64(4), 4})
	entries, _, _ := r.Outbox.Next("shop", r.config.Datasets[0].Exports[0].Queue())
	Check(t, r.Outbox.Remove(entries)) // as when it is delivered; another's record names them
	r.hoard(hoarded)

	r.restart()
	r.shop().Add(r.batch(Event("annabel", At("9h"), "/"), Event("annabel", At("-6h"), "/")))
	r.yaml = With(r.yaml, ", exports: [{name: x, brokers: [b], topic: t}]", "")
	r.reload()
	r.advance("10h1m")
	r.shows("09:00 people=10 views=10 partial")
	r.hoard(hoarded)
	r.advance("24h1m")
	Check(t, r.Sweep())
	r.hoard(hoarded)
	Empty(t, "the places", r.finds(hoarded, tokens))
	Equal(t, "the totals", r.ask(daily, "-72h", "24h"), afterErasure)
}

func TestACrashAtAnyWriteOfAnErasureEndsInTheSameState(t *testing.T) {
	r := newRig(t, withTokens)
	var mu sync.Mutex
	var crashed []*vfs.MemFS
	var recording bool
	r.wrap = func(fs vfs.FS) vfs.FS {
		return errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
			mu.Lock()
			defer mu.Unlock()
			if recording && (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData) {
				crashed = append(crashed, fs.(*vfs.MemFS).CrashClone(vfs.CrashCloneCfg{}))
			}
			return nil
		}))
	}
	record := func(on bool) {
		mu.Lock()
		defer mu.Unlock()
		recording = on
	}
	r.restart()
	r.sendHistory()
	record(true)
	r.erase("annabel")
	record(false)

	resumed := 0
	for _, files := range crashed {
		after := newRig(t, withTokens)
		after.disk = files
		after.restart()
		receipts := after.erasures()
		if resumed += len(receipts); len(receipts) == 0 { // it was never acknowledged, and is asked for again
			after.erase("annabel")
			receipts = after.erasures()
		}
		Contains(t, receipts[0].Detail, `"events_deleted":2,"events_anonymized":4,"periods_rewritten":4,"periods_deleted":0,"cells_corrected":1`)
		after.advance("10h1m")
		after.shows("09:00 people=10 views=10 partial")
		Equal(t, "the totals", after.ask(daily, "-72h", "24h"), afterErasure+" partial")
		keys := slices.DeleteFunc(Must(after.disk.List("/keys")), func(name string) bool { return !strings.HasPrefix(name, "archive") })
		Equal(t, "receipts and keys", []int{len(receipts), len(keys)}, []int{1, 4})
		after.powerOff()
	}
	if resumed < 20 {
		t.Errorf("only %d of %d crashes came in the middle", resumed, len(crashed))
	}
}

func TestAGroupThatAnErasureTakesBelowKIsHiddenAfterARestart(t *testing.T) {
	r := newRig(t, Shop(With(Roomy, "k: 0", "k: 5"), Hourly))
	r.noise = func(mechanism.Draw) int64 { return 100 }
	r.restart()
	r.send(Crowd("a", 6, At("9h"), "/"), Crowd("b", 6, At("9h"), "/"))
	r.restart()
	r.erase("a0", "a1", "a2", "a3", "a4", "a5", "b0")
	r.restart()
	r.erase("b1")
	r.advance("10h1m")
	r.shows("09:00 suppressed partial")
}

func TestRetentionByAgeKeepsTotalsAndCutsLinks(t *testing.T) {
	r := started(t, With(withTokens, "keep: 10d", `keep: 4d, anonymize_after: 1d, where: 'page == "/clinic"'`, ", exports: [{name: x, brokers: [b], topic: t}]", ""))
	for _, at := range []string{"-90h", "-30h", "-6h"} {
		r.send(Event("annabel", At(at), "/"), Event("annabel", At(at), "/clinic"), Event("roberto", At(at), "/"))
	}
	r.advance("23h")
	Equal(t, "due on the first day", r.shop().Retention.Due(), false)
	r.advance("24h1m")
	Equal(t, "due", r.shop().Retention.Due(), true)
	got := Must(r.shop().Retention.Apply("system", false))
	Equal(t, "the receipt", []any{got.EventsAnonymised, got.PeriodsRewritten, got.PeriodsDeleted, r.shop().Retention.Due()}, []any{int64(4), 2, 1, false})

	hoarded := map[[2]string]bool{}
	r.hoard(hoarded)
	Equal(t, "who is still there", [][]string{r.finds(hoarded, r.tokensOf("annabel")), r.finds(hoarded, r.tokensOf("roberto"))}, [][]string{nil, {"archive"}})
	r.send(Event("annabel", At("-6h"), "/")) // it would give her a second token in that period
	Equal(t, "the totals", r.ask(daily, "-48h", "0h"), "00:00 people=2 views=3; 00:00 people=2 views=3")
	Contains(t, r.ask(With(daily, "1d", "1w", "50", "1"), "-48h", "0h"), "have been anonymised")

	r.clock.Set("9000h")
	Equal(t, "due after the clock has jumped", r.shop().Retention.Due(), false)
}

func TestWhenRetentionIsDueDoesNotDependOnTheEvents(t *testing.T) {
	for _, events := range []string{"", Event("ann", At("-20h"), "/")} {
		r := started(t, Shop(Roomy+", archive: {keep: 12h, anonymize_after: 1h}"))
		r.send(events)
		r.advance("12h1m")
		Equal(t, "due", r.shop().Retention.Due(), true)
		Must(r.shop().Retention.Apply(audit.System, false))
		Equal(t, "due again", r.shop().Retention.Due(), false)
	}
}

func TestAnErasureLeavesOthersEventsAlone(t *testing.T) {
	r := started(t, Shop(archived))
	r.send(Crowd("a", 20, At("-6h"), "/x"), Event("annabel", At("-6h"), "/x"))
	public := r.yaml
	r.yaml = With(public, "page: public", "page: confidential")
	r.reload()
	r.erase("annabel")
	r.yaml = public
	r.reload()
	Equal(t, "the rows", r.ask(daily+", group_by: [page]", "-24h", "0h"), "00:00 /x people=20 views=20")
}
