package crash

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/disk"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/store"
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
	sound, m, before := vfs.NewCrashableMem(), &machine{}, newWitness(lifetime)
	done, rest := steps[:len(steps)-5], steps[len(steps)-5:] // with a window open
	m.clock.Set("9h")
	Check(t, m.start(sound))
	for i, do := range done {
		if Check(t, do(m)); i == len(done)-4 { // so that some records are in tables, and some in the log
			m.stop()
			Check(t, m.start(sound))
		}
	}
	m.show(t, before)
	m.stop()

	random, outcomes := rand.New(rand.NewPCG(1, 2)), map[string]int{}
	for _, file := range filesIn(sound, "/") {
		for range ifLong(60, 3) {
			fs, data := sound.CrashClone(vfs.CrashCloneCfg{}), Must(disk.Read(sound, file))
			bit := random.IntN(8 * len(data))
			data[bit/8] ^= 1 << (bit % 8)
			Check(t, Must(disk.Replace(fs, file, data)).Close())
			t.Run(fmt.Sprint(file, " bit ", bit), func(t *testing.T) {
				w := *before
				w.releases = maps.Clone(w.releases)
				outcomes[afterDamage(t, fs, &w, rest, want)]++
			})
		}
	}
	t.Log(outcomes)
	Equal(t, "whether any flip needed recover", outcomes["recovered"] > 0, true)
}

func afterDamage(t *testing.T, fs vfs.FS, w *witness, rest []step, want *model) (outcome string) {
	m, outcome := &machine{}, "unharmed"
	m.clock.Set("12h1m")
	defer m.stop()
	err := m.start(fs)
	if _, needed := errors.AsType[*store.NeedsRecovery](err); needed {
		m.stop()
		if outcome, err = "recovered", m.recover(fs); err == nil {
			Check(t, m.start(fs))
		}
	}
	if err != nil {
		// Only a flip in a name is past recover: the store's own, or that of Pebble's comparer.
		if !strings.Contains(err.Error(), "belong to another store") && !strings.Contains(err.Error(), "OPTIONS") && !strings.Contains(err.Error(), "comparer") {
			t.Errorf("recover cannot mend this: %v", err)
		}
		return "refused to start"
	}
	w.seeSpending(t, Must(m.Budget("shop")).LifetimeEpsilonSpent)
	for _, do := range rest {
		if do(m) != nil {
			return "stopped"
		}
	}
	rows, err := m.rows("views")
	if err != nil {
		return "stopped"
	}
	for _, row := range rows {
		if outcome == "unharmed" || row.Status == sink.Released {
			w.seeOne(t, row)
			want.check(t, row)
		}
	}
	w.seeSpending(t, Must(m.Budget("shop")).LifetimeEpsilonSpent)
	return outcome
}
