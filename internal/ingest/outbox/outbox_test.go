package outbox_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/outbox"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

type rig struct {
	*outbox.Outbox
	t     *testing.T
	store *store.Store
	clock Clock
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, store: Must(store.Open(store.Options{Dir: "/data", KeysDir: "/keys", FS: vfs.NewMem()}))}
	t.Cleanup(func() { Check(t, r.store.Close()) })
	r.reopen()
	return r
}

func (r *rig) reopen() { r.Outbox = Must(outbox.Open(r.store, r.clock.Now)) }

// batch returns a batch, not yet committed, with one entry that has a record for each person.
func (r *rig) batch(dataset string, people ...string) *store.Batch {
	c := ingest.Copies{Queue: "q"}
	for _, person := range people {
		c.Add(ingest.Copy{Person: []byte(person), Record: []byte("of-" + person)})
	}
	b := r.store.NewBatch()
	r.Append(b, dataset, c)
	return b
}

func (r *rig) add(dataset string, people ...string) {
	Check(r.t, r.store.Commit(r.batch(dataset, people...)))
}

func (r *rig) entries(dataset string) []outbox.Entry {
	entries, _, err := r.Next(dataset, "q")
	Check(r.t, err)
	return entries
}

// holds checks a dataset's entries, each written as its number and its records.
func (r *rig) holds(dataset, want string) {
	r.t.Helper()
	var got []string
	for _, e := range r.entries(dataset) {
		var records []string
		for copied := range e.All() {
			record := copied.Record
			records = append(records, string(record))
		}
		got = append(got, fmt.Sprint(e.Number, records))
	}
	Equal(r.t, "the entries of "+dataset, strings.Join(got, "; "), want)
}

// sealed returns the stored entries, as a copy of the disk would have them.
func (r *rig) sealed() map[string][]byte {
	found := map[string][]byte{}
	Check(r.t, r.store.Scan(store.Prefix("outbox/"), func(key string, value []byte) error {
		found[key] = bytes.Clone(value)
		return nil
	}))
	return found
}

// readable counts the entries of such a copy whose keys still exist.
func (r *rig) readable(sealed map[string][]byte) (n int) {
	for key, value := range sealed {
		if _, err := r.store.Unseal(key, value); err == nil {
			n++
		}
	}
	return n
}

func (r *rig) sweepAt(time string) {
	r.clock.Set(time)
	Check(r.t, r.Sweep())
}

func TestEntriesAreNumberedInTheOrderOfTheirCommits(t *testing.T) {
	r := newRig(t)
	begunFirst := r.batch("shop", "ann")
	r.batch("shop", "never committed")
	r.add("shop", "bob")
	r.holds("shop", "1 [of-bob]")

	_, news, err := r.Next("shop", "q")
	Check(t, err)
	Check(t, r.store.Commit(begunFirst))
	select {
	case <-news:
	default:
		t.Error("a commit brought no news")
	}
	r.holds("shop", "1 [of-bob]; 2 [of-ann]")
	r.holds("blog", "")
}

func TestNothingIsDeliveredUntilItsCommitHasFinished(t *testing.T) {
	r := newRig(t)
	b := r.store.NewBatch()
	b.AfterCommit(func() { // the store shows the entry by now
		Equal(t, "the entries stored", len(r.sealed()), 1)
		r.holds("shop", "")
	})
	r.Append(b, "shop", ingest.Copies{Queue: "q"})
	Check(t, r.store.Commit(b))
	r.holds("shop", "1 []")
}

func TestEntriesAndTheirNumbersOutliveARestart(t *testing.T) {
	r := newRig(t)
	r.add("shop", "ann")
	r.add("shop", "bob")
	Check(t, r.Remove(r.entries("shop")[1:]))
	r.reopen()
	r.sweepAt("1h")
	r.add("shop", "cy")
	r.holds("shop", "1 [of-ann]; 3 [of-cy]")
}

func TestAKeyIsDestroyedOnceAllItsEntriesAreDelivered(t *testing.T) {
	r := newRig(t)
	r.add("shop", "ann")
	r.add("blog", "bob")
	copied := r.sealed()
	for _, value := range copied {
		Equal(t, "a record in the clear", bytes.Contains(value, []byte("of-ann")), false)
	}

	Check(t, r.Remove(r.entries("shop")))
	r.sweepAt("2m")
	r.holds("blog", "2 [of-bob]")

	Check(t, r.Remove(r.entries("blog")))
	Equal(t, "readable before the sweep", r.readable(copied), 2)
	r.sweepAt("2m")
	Equal(t, "readable after it", r.readable(copied), 0)
}

func TestWithholdingEmptiesOneDatasetsRecordsAndRetiresTheirKeys(t *testing.T) {
	r := newRig(t)
	r.add("shop", "ann", "bob", "ann")
	r.add("blog", "ann")
	copied := r.sealed()

	b := r.store.NewBatch()
	var withheld int64
	b.AtCommit(func() { withheld = r.Withhold(b, "shop", map[string]bool{"ann": true}) })
	Check(t, r.store.Commit(b))
	r.sweepAt("0s")

	Equal(t, "withheld", withheld, 2)
	r.holds("shop", "1 [ of-bob ]")
	r.holds("blog", "2 [of-ann]")
	Equal(t, "old entries that are readable", r.readable(copied), 0)
}

func TestDiscardedEntriesKeepTheirKeyUntilThatIsCommitted(t *testing.T) {
	r := newRig(t)
	r.add("shop", "ann")
	copied := r.sealed()
	r.sweepAt("2m") // so that the next entry has another key
	r.add("blog", "bob")

	b := r.store.NewBatch()
	discarded := r.Discard(b, func(dataset, _ string) bool { return dataset == "blog" })
	Equal(t, "the datasets", discarded, map[string]bool{"shop": true})
	r.sweepAt("4m")
	r.holds("shop", "1 [of-ann]") // as a crash would leave it

	Check(t, r.store.Commit(b))
	r.sweepAt("6m")
	r.holds("shop", "")
	r.holds("blog", "2 [of-bob]")
	Equal(t, "discarded entries that are readable", r.readable(copied), 0)
}
