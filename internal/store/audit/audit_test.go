package audit_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

type rig struct {
	*audit.Log
	t      *testing.T
	where  store.Options
	store  *store.Store
	clock  Clock
	damage string
}

// newRig returns a log of six records, an hour apart.
func newRig(t *testing.T) *rig {
	r := &rig{t: t, where: store.Options{Dir: t.TempDir(), KeysDir: t.TempDir()}}
	r.open()
	t.Cleanup(func() { Check(t, r.store.Close()) })
	for i := 1; i <= 6; i++ {
		r.clock.Set(fmt.Sprint(i, "h"))
		Check(t, r.Write(audit.Record{Principal: "ann", Action: "metric.register", Dataset: fmt.Sprint("d", i%2), Fields: []string{fmt.Sprint("f", i)}}))
	}
	return r
}

func (r *rig) open() {
	s, damage, err := store.OpenDamaged(r.where)
	Check(r.t, err)
	r.store, r.damage = s, damage.Why
	r.Log = Must(audit.Open(r.store, r.clock.Now))
}

// tamper changes the data folder, as someone without the keys could.
func (r *rig) tamper(change func(db *pebble.DB) error) {
	Check(r.t, r.store.Close())
	db := Must(pebble.Open(r.where.Dir+"/pebble", &pebble.Options{}))
	Check(r.t, change(db))
	Check(r.t, db.Close())
	r.open()
}

func (r *rig) problems() string { return strings.Join(Must(r.Verify()).Problems, "; ") }

func (r *rig) numbers(f audit.Filter) (numbers []uint64) {
	for _, record := range Must(r.List(f, func(string) bool { return true })) {
		numbers = append(numbers, record.Number)
	}
	return numbers
}

func key(n int) []byte { return fmt.Appendf(nil, "audit/%016x", n) }

func edit(db *pebble.DB, from, to []byte, oldNew ...string) error {
	value, closer, err := db.Get(from)
	if err != nil {
		return err
	}
	defer closer.Close()
	return db.Set(to, []byte(With(string(value), oldNew...)), nil)
}

func TestVerifyNamesTheFirstRecordThatWasTouched(t *testing.T) {
	ends := []byte("head/audit")
	for want, change := range map[string]func(*pebble.DB) error{
		"":                          func(*pebble.DB) error { return nil },
		"record 3 has been altered": func(db *pebble.DB) error { return edit(db, key(3), key(3), "ann", "bob") },
		"record 4 has been altered": func(db *pebble.DB) error { return edit(db, key(2), key(4)) },
		"record 2 has been removed": func(db *pebble.DB) error { return db.Delete(key(2), nil) },
		"record 1 has been removed, with all up to 2": func(db *pebble.DB) error {
			return cmp.Or(db.DeleteRange(key(1), key(3), nil), edit(db, ends, ends, `"trimmed":0`, `"trimmed":2`))
		},
		"the log is truncated: record 5 is missing, with all up to 6": func(db *pebble.DB) error {
			return cmp.Or(db.DeleteRange(key(5), key(7), nil), edit(db, ends, ends, `"last":6`, `"last":4`))
		},
		"the log is truncated: record 1 is missing, with all up to 6": func(db *pebble.DB) error {
			return cmp.Or(db.DeleteRange(key(1), key(7), nil), db.Delete(ends, nil))
		},
	} {
		r := newRig(t)
		r.tamper(change)
		Equal(t, "the problems", r.problems(), want)
	}
}

func TestAnEarlierEndCannotBePutBack(t *testing.T) {
	r := newRig(t)
	earlier := Must(r.store.Get("head/audit"))
	Check(t, r.Write(audit.Record{Action: "unmask"}))
	r.tamper(func(db *pebble.DB) error {
		return cmp.Or(db.Delete(key(7), nil), db.Set([]byte("head/audit"), earlier, nil))
	})
	Contains(t, r.damage, "have been altered")
	Check(t, r.Write(audit.Record{Action: "charge"}))
	r.tamper(func(*pebble.DB) error { return nil })
	Equal(t, "the problems", r.problems(), "record 7 has been removed")
}

func TestTrimmingKeepsTheLogSound(t *testing.T) {
	r := newRig(t)
	Check(t, r.Trim(At("4h30m"), 2))
	Equal(t, "with two copied", r.numbers(audit.Filter{}), []uint64{3, 4, 5, 6, 7})
	Check(t, r.Trim(At("4h30m"), 99))
	r.tamper(func(*pebble.DB) error { return nil })
	Equal(t, "the records", r.numbers(audit.Filter{}), []uint64{5, 6, 7, 8})
	Equal(t, "the problems", r.problems(), "")

	r.tamper(func(db *pebble.DB) error { return edit(db, key(5), key(5), "2026", "2016") })
	Check(t, r.Trim(At("4h30m"), 99))
	Equal(t, "after a record was backdated", r.problems(), "record 5 has been altered")
}

func TestListFilters(t *testing.T) {
	r := newRig(t)
	for want, f := range map[string]audit.Filter{
		"[2 4 6]": {Dataset: "d0", Action: "metric"}, "[3]": {Field: "f3"}, "[2 3]": {From: At("2h"), To: At("4h")},
		"[4 5]": {After: 3, Limit: 2}, "[]": {Principal: "bob"},
	} {
		Equal(t, fmt.Sprint(f), fmt.Sprint(r.numbers(f)), want)
	}
}

func TestRepeatsAreSummedByTheMinute(t *testing.T) {
	r := newRig(t)
	for _, at := range []string{"7h", "7h0m1s", "7h0m30s", "7h0m59s", "7h1m"} {
		r.clock.Set(at)
		r.Tally(audit.Record{Principal: "wall", Action: "results.read"})
		Check(t, r.Flush(false))
	}
	stored, _, err := r.After(6)
	Check(t, err)
	var counts []int64
	for _, text := range stored {
		var s struct{ Record audit.Record }
		Check(t, json.Unmarshal(text, &s))
		counts = append(counts, s.Record.Count)
	}
	Equal(t, "the counts", counts, []int64{1, 4})
}

func TestARecordThatIsSlippedInAmongTheHeadsIsRefusedAndRemoved(t *testing.T) {
	r := newRig(t)
	r.tamper(func(db *pebble.DB) error { return db.Set([]byte("head/token/forged"), []byte("{}"), nil) })
	Equal(t, "the record", Must(r.store.Get("head/token/forged")) == nil, true)
	Contains(t, r.damage, "have been altered")
}
