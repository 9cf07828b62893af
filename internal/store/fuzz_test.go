package store_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/disk"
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
	f.Add(uint16(0), uint16(0), []byte{})
	f.Add(uint16(90), uint16(1000), []byte("00000000 {}\n"))

	// Each process has a store of its own, so the input is an edit to its head.
	f.Fuzz(func(t *testing.T, at, cut uint16, insert []byte) {
		fs, text := sound.CrashClone(vfs.CrashCloneCfg{}), Must(disk.Read(sound, head))
		from := int(at) % len(text)
		Check(t, disk.Write(fs, head, slices.Replace(text, from, min(from+int(cut), len(text)), insert...)))
		s, err := store.Open(store.Options{Dir: "/data", KeysDir: "/keys", FS: fs})
		if _, refused := errors.AsType[*store.NeedsRecovery](err); refused {
			return
		}
		Check(t, err)
		defer s.Close()
		Equal(t, "the record", string(Must(s.Get(key))), "2")
	})
}
