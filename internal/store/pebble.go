package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
)

// openPebble opens the database and reads its meta record. To discard one that is
// past reading, it moves it aside and starts another.
func (s *Store) openPebble(mend, discard bool) (damage string, err error) {
	dir := s.fs.PathJoin(s.dir, pebbleDir)
	load := func() error { return s.loadPebble(dir, mend) }
	s.guard = newGuard()
	err = explain(s.guard.run(load))
	if errors.Is(err, errFilesDamaged) && s.neverBegan(dir) {
		if err := s.fs.RemoveAll(dir); err != nil {
			return "", err
		}
		s.guard = newGuard() // the first may have failed for good
		err = explain(s.guard.run(load))
	}
	if errors.Is(err, errFilesDamaged) {
		if !discard {
			return "", err
		}
		if s.head.damaged || s.head.Store == "" { // starting again would give the whole budget back
			return "", errors.New("the store's files are damaged, and the ledger head cannot stand in for them; put back the key folder, or correct keys.dir")
		}
		aside := dir + ".damaged-" + rand.Text()[:6]
		damage = "the store's files are damaged, and are now in " + aside
		if s.db != nil {
			_ = s.guard.run(s.db.Close) // it is being given up
		}
		if err := s.fs.Rename(dir, aside); err != nil {
			return damage, err
		}
		s.guard = newGuard() // the first may have failed for good
		err = s.guard.run(load)
	}
	if err == nil && s.meta.Format > formatVersion {
		err = fmt.Errorf("the store has format %d and this program reads up to %d; use a newer noisefloor", s.meta.Format, formatVersion)
	}
	return damage, err
}

// neverBegan reports whether a database that cannot be opened was only half made, as a
// power cut can leave it at a store's very first start. It has no log and no table, so it
// holds nothing, and no head says that it should.
func (s *Store) neverBegan(dir string) bool {
	names, err := s.fs.List(dir)
	holdsData := func(name string) bool { return strings.HasSuffix(name, ".log") || strings.HasSuffix(name, ".sst") }
	hasHead := s.head.damaged || s.head.Commits > 0
	return err == nil && s.db == nil && !hasHead && !slices.ContainsFunc(names, holdsData)
}

// loadPebble is one attempt to open the database. It must run under the guard.
func (s *Store) loadPebble(dir string, mend bool) (err error) {
	options := &pebble.Options{
		FS:                 guardedLogs{s.fs, s.guard},
		Logger:             s.guard,
		FormatMajorVersion: pebble.FormatVirtualSSTables,
		MemTableSize:       16 << 20,
		// The read that meets the corruption fails anyway.
		EventListener: &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}, WALCreated: s.guard.logCreated},
		// Starting anew among what is left of a database would clear that away.
		ErrorIfNotExists: !mend && s.head.Commits > 0,
	}
	// Sealed bytes do not shrink.
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })

	s.db, err = pebble.Open(dir, options)
	switch {
	case errors.Is(err, pebble.ErrDBDoesNotExist):
		return nil // it has no commits, for which the caller refuses it
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, pebble.ErrDBNotPristine): // some of its files are gone
		return errFilesDamaged
	case err != nil:
		return err
	}
	if mend { // the damage may lie where only a query or a reader has looked
		if err := s.Scan(Prefix(""), func(string, []byte) error { return nil }); err != nil {
			return err
		}
	}
	_, err = s.Read(metaKey, &s.meta)
	return err
}
