package store_test

import (
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/disk"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func FuzzNoLedgerHeadMakesAStoreForget(f *testing.F) {
	const head, key = "/keys/ledger.head", store.HeadPrefix + "spent"
	sound := vfs.NewCrashableMem()
	s := Must(store.Open(store.Options{Dir: "/data", KeysDir: "/keys", FS: sound}))
	for spent := range 3 {
		b := s.NewBatch()
		b.Put(key, spent)
		Check(f, s.Commit(b))
	}
	Check(f, s.Close())
	f.Add(Must(disk.Read(sound, head)))

	f.Fuzz(func(t *testing.T, text []byte) {
		fs := sound.CrashClone(vfs.CrashCloneCfg{})
		Check(t, disk.Write(fs, head, text))
		s, err := store.Open(store.Options{Dir: "/data", KeysDir: "/keys", FS: fs})
		if _, refused := errors.AsType[*store.NeedsRecovery](err); refused {
			return
		}
		Check(t, err)
		defer s.Close()
		Equal(t, "the record", string(Must(s.Get(key))), 2)
	})
}
