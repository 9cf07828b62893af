package crash

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// faulty is a disk on which one write goes wrong.
type faulty struct {
	*vfs.MemFS
	at       int
	powerCut bool // or else the disk is full for that write, and the power is cut after the request

	mu     sync.Mutex
	writes int
	left   *vfs.MemFS
}

// crash keeps what was synced, and none, some or all of the rest.
func (f *faulty) crash() *vfs.MemFS {
	return f.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: f.at % 3 * 50, RNG: rand.New(rand.NewPCG(uint64(f.at), 0))})
}

func (f *faulty) inject(op errorfs.Op) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if op.Kind.ReadOrWrite() != errorfs.OpIsWrite {
		return nil
	}
	f.writes++
	if f.writes != f.at {
		return nil
	}
	if !f.powerCut {
		return syscall.ENOSPC
	}
	f.left = f.crash()
	return nil
}

// struck returns what is left of the disk, once the fault has come.
func (f *faulty) struck() *vfs.MemFS {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.left == nil && f.at > 0 && f.writes >= f.at {
		f.left = f.crash()
	}
	return f.left
}

// endure runs the workload from an empty disk. After the fault it starts again, with no recover.
func endure(t *testing.T, f *faulty) {
	steps, want := workload()
	m := &machine{}
	w := newWitness(lifetime)
	fs := errorfs.Wrap(f.MemFS, errorfs.InjectorFunc(f.inject))
	restarted := false
	m.clock.Set("9h")
	defer m.stop()
	for i, do := range append([]step{func(m *machine) error { return m.start(fs) }}, steps...) {
		starting := i == 0
		err := do(m)
		if left := f.struck(); left != nil && !restarted {
			answered := err == nil && !f.powerCut
			if !f.powerCut && !starting {
				m.show(t, w)
			}
			m.stop()
			Check(t, m.start(left))
			m.show(t, w)
			restarted = true
			err = nil
			// A caller who had no answer sends the request again.
			if !answered && !starting {
				err = do(m)
			}
		}
		Check(t, err)
		m.show(t, w)
	}
	m.checkEnd(t, want)
	m.checkTakings(t, w)
}

func TestEveryWriteFailsInTurn(t *testing.T) {
	sound := &faulty{MemFS: vfs.NewCrashableMem()}
	endure(t, sound)
	sound.mu.Lock()
	writes := sound.writes
	sound.mu.Unlock()
	t.Logf("the workload makes %d writes", writes)
	for at := 1; at <= writes; at += ifLong(1, 11) {
		for name, powerCut := range map[string]bool{"the power is cut": true, "the disk is full": false} {
			t.Run(fmt.Sprint(name, " at ", at), func(t *testing.T) {
				t.Parallel()
				endure(t, &faulty{MemFS: vfs.NewCrashableMem(), at: at, powerCut: powerCut})
			})
		}
	}
}
