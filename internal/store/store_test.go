package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// made returns where a closed store is, with a commit for each of the keys.
func made(t *testing.T, keys ...string) store.Options {
	o := store.Options{Dir: t.TempDir(), KeysDir: filepath.Join(t.TempDir(), "keys")}
	s := Must(store.Open(o))
	for _, key := range keys {
		b := s.NewBatch()
		b.Seal("sealed/"+key, []byte("plain "+key), nil)
		b.Put(store.HeadPrefix+key, key)
		Check(t, s.Commit(b))
	}
	Check(t, s.Close())
	return o
}

func open(o store.Options) error {
	s, err := store.Open(o)
	if err != nil {
		return err
	}
	return s.Close()
}

func TestASealedRecordOpensOnlyWholeAndUnderItsOwnName(t *testing.T) {
	s := Must(store.Open(made(t, "a")))
	defer s.Close()
	sealed := Must(s.Get("sealed/a"))
	Equal(t, "the record", string(Must(s.Unseal("sealed/a", sealed))), "plain a")
	if _, err := s.Unseal("sealed/b", sealed); !errors.Is(err, keyring.ErrLost) || strings.Contains(string(sealed), "plain") {
		t.Errorf("under another name: %v", err)
	}
	for i := range sealed {
		sealed[i] ^= 1
		if _, err := s.Unseal("sealed/a", sealed); err == nil {
			t.Errorf("it opens with byte %d changed", i)
		}
		sealed[i] ^= 1
	}
}

func TestOnlyTheOwnerCanReadTheKeys(t *testing.T) {
	o := made(t, "a")
	Equal(t, "the folder", Must(os.Stat(o.KeysDir)).Mode().Perm(), os.FileMode(0o700))
	for _, entry := range Must(os.ReadDir(o.KeysDir)) {
		Equal(t, entry.Name(), Must(entry.Info()).Mode(), os.FileMode(0o600))
	}
}

func TestAMasterKeyIsMadeOnlyForAnEmptyStore(t *testing.T) {
	o := made(t, "a")
	o.KeysDir = t.TempDir()
	Contains(t, open(o), "no whole master key", "keys.dir")
	Empty(t, "keys made", Must(filepath.Glob(o.KeysDir+"/*.key")))
}

func TestKeysAndDataThatDoNotBelongTogetherAreRefused(t *testing.T) {
	a, b := made(t, "a"), made(t, "b")
	Contains(t, open(store.Options{Dir: a.Dir, KeysDir: b.KeysDir}), "belong to another store")
	Contains(t, open(store.Options{Dir: t.TempDir(), KeysDir: b.KeysDir}), "behind the ledger head")
	Contains(t, open(store.Options{Dir: a.Dir, KeysDir: a.Dir}), "keep the keys apart")
}

func TestATornLastLineOfTheHeadIsACrashAndAnEarlierOneIsDamage(t *testing.T) {
	for key, damaged := range map[string]bool{"head/c": false, "head/b": true} {
		o := made(t, "a", "b", "c")
		head := string(Must(os.ReadFile(o.KeysDir + "/ledger.head")))
		WriteFile(t, o.KeysDir, "ledger.head", strings.Replace(head, key, "torn", 1))
		_, needsRecovery := errors.AsType[*store.NeedsRecovery](open(o))
		Equal(t, "recovery is needed with "+key+" torn", needsRecovery, damaged)
	}
}

func TestAStoreFromANewerProgramIsRefused(t *testing.T) {
	o := made(t, "a")
	s := Must(store.Open(o))
	store.SetFormat(s, 99)
	b := s.NewBatch()
	b.Put("b", 1)
	Check(t, errors.Join(s.Commit(b), s.Close()))
	Contains(t, open(o), "format 99", "newer noisefloor")
}

func TestTimeKeysSortAsTimesDo(t *testing.T) {
	last := ""
	for _, at := range []int64{-1 << 63, -86400, -1, 0, 1, 1 << 40, 1<<63 - 1} {
		key := store.TimeKey(at)
		if key <= last || Must(store.ParseTimeKey(key)) != at {
			t.Errorf("%d has the key %s, after %s", at, key, last)
		}
		last = key
	}
}

func TestADatabaseThatWasOnlyHalfMadeIsMadeAgain(t *testing.T) {
	halfMake := func(o store.Options) {
		databases := Must(filepath.Glob(filepath.Join(made(t).Dir, "*", "marker.manifest.*")))
		dir := filepath.Join(o.Dir, filepath.Base(filepath.Dir(databases[0])))
		Check(t, errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)))
		WriteFile(t, dir, filepath.Base(databases[0]), "") // which names a manifest that never reached the disk
	}
	first := store.Options{Dir: t.TempDir(), KeysDir: filepath.Join(t.TempDir(), "keys")}
	halfMake(first)
	Check(t, open(first))

	used := made(t, "a")
	halfMake(used)
	Contains(t, open(used), "files are damaged")
}
