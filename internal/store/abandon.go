package store

import (
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/store/disk"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// Abandoned is where [Abandon] has left a store.
type Abandoned struct {
	Data string // empty if the data was gone already
	Keys string // with the ledger head; empty if there were none
}

// Abandon gives up a store and its ledger, so that the next [Open] makes a new one with
// the whole budget. It deletes nothing of either. An error may be [ErrLocked].
//
// What leads to the ledger head goes last, so a store that is half abandoned still refuses to open.
func Abandon(o Options) (left Abandoned, err error) {
	s := &Store{fs: o.files(), dir: o.Dir}
	defer func() { err = errors.Join(err, s.Close()) }()
	id, _, ring, err := s.claim(o)
	if err != nil {
		return left, err
	}
	head, err := readHead(s.fs, ring.Dir)
	if err != nil {
		return left, err
	}
	if head.Store != "" && head.Store != id && o.KeysDir != "" && o.exists(o.Dir, pebbleDir) {
		return left, anotherStore(ring.Dir, o.Dir)
	}

	// The data goes first. While the head can still be found, Open says that the store is gone.
	aside := "abandoned-" + rand.Text()[:6]
	left.Data, err = o.moveAside(o.Dir, aside, []string{pebbleDir, idFile})
	if err != nil {
		return left, err
	}
	if o.KeysDir != "" {
		left.Keys, err = o.moveKeysAside(aside)
		return left, err
	}

	// The new store gets a key folder of its own. A copy of the old one may still be using this.
	left.Keys = ring.Dir
	if err := o.forgetPaths(""); err != nil {
		return left, err
	}
	if mark := o.mark(); mark != "" && o.exists(mark) {
		return left, disk.Remove(s.fs, mark)
	}
	return left, nil
}

// moveKeysAside moves the files that are ours, since keys.dir may hold others.
func (o Options) moveKeysAside(aside string) (string, error) {
	names, err := o.files().List(o.KeysDir)
	if err != nil {
		return "", err
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return !keyring.IsKey(name) && !strings.HasPrefix(name, NotePrefix)
	})
	return o.moveAside(o.KeysDir, aside, append(names, headFile))
}

// moveAside moves those of some files that exist, in order, into a new folder
// within their own, which may be a mount. It returns that, or "" if there were none.
func (o Options) moveAside(dir, aside string, names []string) (string, error) {
	names = slices.DeleteFunc(names, func(name string) bool { return !o.exists(dir, name) })
	if len(names) == 0 {
		return "", nil
	}
	to := filepath.Join(dir, aside)
	if err := disk.MakeDir(o.files(), to); err != nil {
		return "", err
	}
	for _, name := range names {
		if err := o.files().Rename(filepath.Join(dir, name), filepath.Join(to, name)); err != nil {
			return "", err
		}
	}
	return to, errors.Join(disk.SyncDir(o.files(), to), disk.SyncDir(o.files(), dir))
}
