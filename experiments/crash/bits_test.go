package crash

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/disk"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

func filesIn(fs vfs.FS, dir string) (files []string) {
	for _, name := range Must(fs.List(dir)) {
		path := fs.PathJoin(dir, name)
		if info := Must(fs.Stat(path)); info.IsDir() {
			files = append(files, filesIn(fs, path)...)
		} else if info.Size() > 0 {
			files = append(files, path)
		}
	}
	return files
}

func (m *machine) recover(fs vfs.FS) error {
	where, options := m.options(fs)
	where.DiscardHistory = true
	s, damage, err := store.OpenDamaged(where)
	if err != nil {
		return err
	}
	_, err = engine.Recover(s, damage, settings, options, false)
	return errors.Join(err, s.Close())
}

// Whichever bit of whichever file is flipped, the engine goes on unharmed, or
// says that something is wrong. It never gives budget back, or draws a window again.
func TestAFlippedBitIsHarmlessOrNoticed(t *testing.T) {
	steps, want := workload()
	sound := vfs.NewCrashableMem()
	m := &machine{}
	before := newWitness(lifetime)
	done := steps[:len(steps)-5] // with a window open
	rest := steps[len(steps)-5:]
	m.clock.Set("9h")
	Check(t, m.start(sound))
	for i, do := range done {
		Check(t, do(m))
		if i == len(done)-4 { // so that some records are in tables, and some in the log
			m.stop()
			Check(t, m.start(sound))
		}
	}
	m.show(t, before)
	m.stop()

	random := rand.New(rand.NewPCG(1, 2))
	outcomes := map[string]int{}
	for _, file := range filesIn(sound, "/") {
		for range ifLong(60, 3) {
			fs := sound.CrashClone(vfs.CrashCloneCfg{})
			data := Must(disk.Read(sound, file))
			bit := random.IntN(8 * len(data))
			data[bit/8] ^= 1 << (bit % 8)
			Check(t, Must(disk.Replace(fs, file, data)).Close())
			t.Run(fmt.Sprint(file, " bit ", bit), func(t *testing.T) {
				w := *before
				w.releases = maps.Clone(w.releases)
				w.surveys = maps.Clone(w.surveys)
				outcomes[afterDamage(t, fs, &w, rest, want)]++
			})
		}
	}
	t.Log(outcomes)
	Equal(t, "whether any flip needed recover", outcomes["recovered"] > 0, true)
}

// finish starts the engine, makes the rest of the requests, and reads all that it holds.
func (m *machine) finish(fs vfs.FS, rest []step) error {
	m.stop()
	err := m.start(fs)
	for i := 0; err == nil && i < len(rest); i++ {
		err = rest[i](m)
	}
	if err == nil {
		err = m.store.Scan(store.Prefix(""), func(string, []byte) error { return nil })
	}
	return err
}

func afterDamage(t *testing.T, fs vfs.FS, w *witness, rest []step, want *model) (outcome string) {
	m := &machine{}
	m.clock.Set("12h1m")
	defer m.stop()
	if m.finish(fs, rest) == nil {
		m.show(t, w)
		m.checkEnd(t, want)
		m.checkTakings(t, w)
		return "unharmed"
	}
	m.stop()
	if err := m.recover(fs); err != nil {
		// Only a flip in a name is past recover: the store's own, or one in Pebble's options.
		if !strings.Contains(t.Name(), "store.id") && !strings.Contains(t.Name(), "OPTIONS") {
			t.Errorf("recover cannot mend this: %v", err)
		}
		return "refused"
	}
	Check(t, m.start(fs))
	w.seeSpending(t, m.Dataset("shop").Budget.Report().LifetimeEpsilonSpent)
	Check(t, m.finish(fs, rest))
	w.seeSpending(t, m.Dataset("shop").Budget.Report().LifetimeEpsilonSpent)
	for _, row := range slices.Concat(Must(m.rows("views")), Must(m.rows("drain")), Must(m.rows("takings"))) {
		if row.Status == sink.Released {
			w.seeOne(t, row)
		}
		if row.Status == sink.Released && row.Metric == "views" && row.Start.Before(At("12h")) { // later ones may have new allowances, paid for
			want.check(t, row)
		}
	}
	return "recovered"
}

func TestADamagedStoreIsNotDiscardedWithoutItsLedgerHead(t *testing.T) {
	steps, _ := workload()
	fs := vfs.NewCrashableMem()
	m := &machine{}
	m.clock.Set("9h")
	Check(t, m.finish(fs, steps))
	m.stop()
	for _, file := range filesIn(fs, "/data") {
		if data := Must(disk.Read(fs, file)); strings.HasSuffix(file, ".sst") {
			data[10] ^= 1
			Check(t, disk.Write(fs, file, data))
		}
	}
	where, _ := m.options(fs)
	_, _, err := store.OpenDamaged(where)
	Contains(t, err, "--discard-history")
	Check(t, fs.Remove("/keys/ledger.head"))
	Contains(t, m.recover(fs), "the ledger head cannot stand in")
}
