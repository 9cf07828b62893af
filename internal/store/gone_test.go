package store_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const (
	spentKey = store.HeadPrefix + "spent"
	isGone   = "is gone or empty"
)

// newHome gives the test a user's folder of its own, and returns a folder for projects.
func newHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	return t.TempDir()
}

// projectIn returns where a project with the default settings has its store.
func projectIn(dir string) store.Options {
	return store.Options{Dir: filepath.Join(dir, "data"), ConfigFile: filepath.Join(dir, "noisefloor.yaml")}
}

// spend leaves a record that the head copies, as a ledger is.
func spend(t *testing.T, o store.Options) {
	s := Must(store.Open(o))
	b := s.NewBatch()
	b.Put(spentKey, 3)
	Check(t, s.Commit(b))
	Check(t, s.Close())
}

// spent opens a store, and returns what spend left in it, or 0.
func spent(t *testing.T, o store.Options) int {
	t.Helper()
	s, err := store.Open(o)
	Check(t, err)
	var epsilon int
	Must(s.Read(spentKey, &epsilon))
	Check(t, s.Close())
	return epsilon
}

// mend does the store's part of recover.
func mend(t *testing.T, o store.Options) {
	t.Helper()
	s, damage, err := store.OpenDamaged(o)
	Check(t, err)
	b := s.NewBatch()
	b.Put("mended", true)
	for key, value := range damage.Missing {
		b.Put(key, value)
	}
	Check(t, s.Commit(b))
	Check(t, s.Close())
}

func TestADeletedStoreIsRefusedAndItsLedgerComesBack(t *testing.T) {
	for name, lost := range map[string][]string{
		"the data folder":        {"data"},
		"all that is in it":      {"data/*"},
		"its records":            {"data/pebble"},
		"their files and its id": {"data/pebble/*", "data/store.id"},
		"the whole project":      {"."},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(newHome(t), "project")
			o := projectIn(dir)
			spend(t, o)
			for _, pattern := range lost {
				for _, path := range Must(filepath.Glob(filepath.Join(dir, pattern))) {
					Check(t, os.RemoveAll(path))
				}
			}
			Equal(t, "whether it counts as existing", store.Exists(o), true)
			for range 2 { // a refusal must not clear the way
				Contains(t, open(o), isGone, "recover -c "+o.ConfigFile, "start-afresh")
			}
			mend(t, o)
			Equal(t, "what is spent", spent(t, o), 3)
		})
	}
}

func TestNoOneFileOfTheDataFolderGivesTheBudgetBack(t *testing.T) {
	for i := 0; ; i++ {
		o := projectIn(newHome(t))
		spend(t, o)
		spend(t, o) // so that there is a table as well as a log
		files := append(Must(filepath.Glob(o.Dir+"/pebble/*")), o.Dir+"/store.id")
		if i == len(files) {
			break
		}
		t.Run(filepath.Base(files[i]), func(t *testing.T) {
			Check(t, os.Remove(files[i]))
			if err := open(o); err != nil {
				Contains(t, err, "noisefloor recover")
				o.DiscardHistory = true
				mend(t, o)
			}
			Equal(t, "what is spent", spent(t, o), 3)
		})
	}
}

func TestARefusalLeavesRoomToPutTheFolderBack(t *testing.T) {
	o := projectIn(newHome(t))
	spend(t, o)
	Check(t, os.Rename(o.Dir, o.Dir+".old"))
	Contains(t, open(o), isGone)
	Check(t, os.Rename(o.Dir+".old", o.Dir))
	Equal(t, "what is spent", spent(t, o), 3)
}

func TestAProjectThatMovesKeepsItsLedgerAndFreesItsOldPlace(t *testing.T) {
	root := newHome(t)
	first := filepath.Join(root, "first")
	second := filepath.Join(root, "second")
	third := filepath.Join(root, "third")
	spend(t, projectIn(first))
	Check(t, os.Rename(first, second))
	Equal(t, "what is spent after a move", spent(t, projectIn(second)), 3)
	Equal(t, "what a new project in its old place has spent", spent(t, projectIn(first)), 0)

	Check(t, os.Rename(second, third))
	Check(t, os.RemoveAll(projectIn(third).Dir))
	Contains(t, open(projectIn(third)), isGone) // though it was never opened there
}

func TestACopyOfAProjectNeitherFreesNorBindsAnother(t *testing.T) {
	root := newHome(t)
	original := projectIn(filepath.Join(root, "original"))
	spend(t, original)
	for _, name := range []string{"whole", "template"} {
		Check(t, os.CopyFS(filepath.Join(root, name), os.DirFS(filepath.Dir(original.Dir))))
	}
	template := projectIn(filepath.Join(root, "template"))
	Check(t, os.RemoveAll(template.Dir))
	Equal(t, "what a copy of the settings has spent", spent(t, template), 0)

	Equal(t, "what a whole copy has spent", spent(t, projectIn(filepath.Join(root, "whole"))), 3)
	Check(t, os.RemoveAll(original.Dir))
	Contains(t, open(original), isGone)
}

func TestLinksLeadToTheSameLedger(t *testing.T) {
	root := newHome(t)
	project := filepath.Join(root, "project")
	link := filepath.Join(root, "link")
	Check(t, os.Mkdir(project, 0o700))
	Check(t, os.Symlink(project, link))
	Check(t, os.Symlink(t.TempDir(), filepath.Join(project, "data")))
	// With no ConfigFile there is no mark, so the paths alone must do.
	direct := store.Options{Dir: filepath.Join(project, "data")}
	linked := store.Options{Dir: filepath.Join(link, "data")}
	spend(t, linked)
	Equal(t, "what is spent", spent(t, direct), 3)

	Check(t, os.Remove(direct.Dir)) // the link, and not what it led to
	Contains(t, open(direct), isGone)
	Contains(t, open(linked), isGone)
	t.Chdir(link)
	Contains(t, open(store.Options{Dir: "data"}), isGone)
}

func TestAStoreFromBeforeThePathsWereKeptIsGuardedOnceOpened(t *testing.T) {
	newHome(t)
	const released = "../../cmd/noisefloor/testdata/released/store-2"
	o := projectIn(t.TempDir())
	id := string(bytes.TrimSpace(Must(os.ReadFile(released + "/data/store.id"))))
	Check(t, os.CopyFS(o.Dir, os.DirFS(released+"/data")))
	Check(t, os.CopyFS(filepath.Join(Must(os.UserConfigDir()), "noisefloor", "keys", id), os.DirFS(released+"/keys")))
	Check(t, open(o))
	Check(t, os.RemoveAll(o.Dir))
	Contains(t, open(o), isGone)
}

func TestRecordsWithNoIDAreNotTakenForAnotherStores(t *testing.T) {
	root := newHome(t)
	a := projectIn(filepath.Join(root, "a"))
	b := projectIn(filepath.Join(root, "b"))
	spend(t, a)
	spend(t, b)
	Check(t, os.RemoveAll(a.Dir))
	Check(t, os.CopyFS(a.Dir+"/pebble", os.DirFS(b.Dir+"/pebble")))
	Contains(t, open(a), "belong to another store")
	_, _, err := store.OpenDamaged(a)
	Contains(t, err, "belong to another store")
}

func TestAnAbandonedStoreMakesWayForANewOne(t *testing.T) {
	for _, keys := range []string{"", "keys"} {
		for _, deleted := range []bool{false, true} {
			dir := newHome(t)
			o := projectIn(dir)
			if keys != "" {
				o.KeysDir = filepath.Join(dir, keys)
				Check(t, os.Mkdir(o.KeysDir, 0o700))
				WriteFile(t, o.KeysDir, "tls.key", "not the store's")
			}
			spend(t, o)

			running := Must(store.Open(o))
			if deleted {
				Check(t, os.RemoveAll(o.Dir))
				Equal(t, "an opening finds the service", errors.Is(open(o), store.ErrLocked), true)
			}
			_, err := store.Abandon(o)
			Equal(t, "it is refused while the store is held", errors.Is(err, store.ErrLocked), true)
			Check(t, running.Close())

			left := Must(store.Abandon(o))
			Equal(t, "what the new store has spent", spent(t, o), 0)
			Must(os.Stat(filepath.Join(left.Keys, "ledger.head")))
			if keys != "" {
				Must(os.Stat(filepath.Join(o.KeysDir, "tls.key")))
			}
			if !deleted {
				Equal(t, "what the old one has spent", spent(t, store.Options{Dir: left.Data, KeysDir: left.Keys}), 3)
			}
			spend(t, o)
			Check(t, os.RemoveAll(o.Dir))
			Contains(t, open(o), isGone)
		}
	}
}

func TestAnotherStoresKeysAreNotAbandoned(t *testing.T) {
	a := made(t, "a")
	b := made(t, "b")
	_, err := store.Abandon(store.Options{Dir: a.Dir, KeysDir: b.KeysDir})
	Contains(t, err, "belong to another store")
	Check(t, open(a))
	Check(t, open(b))
}
