package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/internal/store/disk"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// recover does what the command does, and starts again.
func (r *rig) recover(skipGap bool) (done []string) {
	r.t.Helper()
	r.powerOff()
	where, options := r.options()
	s, damage, err := store.OpenDamaged(where)
	Check(r.t, err)
	r.store = s
	done = Must(engine.Recover(s, damage, r.config, options, skipGap))
	r.restart()
	return done
}

func (r *rig) refusesToStart(why string) {
	r.t.Helper()
	for range 2 { // a refused start must not mend anything
		err := r.start()
		if _, ok := errors.AsType[*store.NeedsRecovery](err); !ok {
			r.t.Fatalf("got %v", err)
		}
		Contains(r.t, err, why, "noisefloor recover")
	}
}

// remove deletes for good the files of a folder whose names hold the given text.
func (r *rig) remove(dir, name string) {
	r.powerOff()
	for _, file := range Must(r.disk.List(dir)) {
		if strings.Contains(file, name) {
			Check(r.t, disk.Remove(r.disk, dir+"/"+file))
		}
	}
}

func TestARestoredBackupGivesNoBudgetBack(t *testing.T) {
	r := started(t, Shop(Roomy, With(Hourly, "epsilon: 100, max_cells: 2", "epsilon: 1, per: window")))
	r.advance("10h1m")
	r.send(Event("ann", At("10h1m"), "/"))
	backup := r.disk.CrashClone(vfs.CrashCloneCfg{})
	r.advance("12h1m")

	r.remove("/data/pebble", "")
	Must(vfs.Clone(backup, r.disk, "/data/pebble", "/data/pebble", vfs.CloneSync))
	r.refusesToStart("behind the ledger head")

	Contains(t, r.recover(false), "Charged epsilon 2 to shop")
	r.hasSpent(3)
	r.send(Event("ann", At("10h1m"), "/"), Event("ann", At("12h1m"), "/"))
	r.advance("14h1m")
	r.shows("09:00 people=0 views=0 partial; 10:00 lost; 11:00 lost; 12:00 lost; 13:00 people=0 views=0")
	r.hasSpent(4)
}

// Pebble takes a damaged record near the end of its log for a torn write, and
// silently drops all that follows.
func TestAFlippedBitInTheLogIsNoticed(t *testing.T) {
	r := started(t, Shop(Roomy, Hourly))
	r.advance("10h1m")
	r.powerOff()
	for _, name := range Must(r.disk.List("/data/pebble")) {
		if path := "/data/pebble/" + name; strings.HasSuffix(name, ".log") {
			data := Must(disk.Read(r.disk, path))
			data[len(data)/2] ^= 1
			Check(t, disk.Write(r.disk, path, data))
		}
	}
	r.refusesToStart("")
	r.recover(false)
	r.hasSpent(100)
}

func TestWithoutAKeyOrTheLedgerNothingIsProcessed(t *testing.T) {
	for _, lost := range []struct{ dir, file, why, first string }{
		{"/keys", "master.key", "no whole master key", "09:00 lost"},
		{"/keys", "tokens.", "a key is lost", "09:00 people=1 views=1 partial"},
		{"/keys", "scopes-", "open windows of hourly cannot be read", "09:00 people=1 views=1 partial"},
		{"/keys", "ledger.head", "ledger head is missing", "09:00 people=1 views=1 partial"},
		{"/data/pebble", "", "behind the ledger head", ""},
	} {
		t.Run(lost.dir+"/"+lost.file, func(t *testing.T) {
			r := started(t, Shop(Roomy, Hourly))
			r.send(Event("ann", At("9h"), "/"))
			r.advance("10h1m")
			r.remove(lost.dir, lost.file)
			r.refusesToStart(lost.why)

			r.recover(false)
			r.hasSpent(100)
			r.advance("11h1m")
			r.send(Event("ann", At("11h1m"), "/"))
			r.advance("12h1m")
			r.shows(strings.TrimPrefix(lost.first+"; 10:00 lost; 11:00 people=1 views=1", "; "))
			r.hasSpent(200) // the new table of allowances is paid for again
		})
	}
}

func TestRecoverLeavesASoundStoreAlone(t *testing.T) {
	r := started(t, Shop(Roomy, Hourly))
	r.send(Event("ann", At("9h"), "/"))
	Empty(t, "what it did", r.recover(false))
	r.advance("10h1m")
	r.shows("09:00 people=1 views=1 partial")
}

func TestARestoredBackupShowsAsAGapInTheAuditLog(t *testing.T) {
	r := started(t, Shop(Roomy))
	Check(t, r.Audit.Write(audit.Record{Action: "backup"}))
	backup, kept := r.disk.CrashClone(vfs.CrashCloneCfg{}), Must(r.Audit.Verify()).Last
	for range 3 {
		Check(t, r.Audit.Write(audit.Record{Action: "unmask"}))
	}
	r.remove("/data/pebble", "")
	Must(vfs.Clone(backup, r.disk, "/data/pebble", "/data/pebble", vfs.CloneSync))
	Contains(t, r.recover(false), "lost its last 3 records")
	Equal(t, "the problems", Must(r.Audit.Verify()).Problems, []string{fmt.Sprintf("record %d has been removed, with all up to %d", kept+1, kept+3)})
}
