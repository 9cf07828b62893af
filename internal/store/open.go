package store

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/noisefloor-dp/noisefloor/internal/store/disk"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// formatVersion is the layout that docs/storage.md describes.
const formatVersion = 2

const (
	metaKey       = "meta"
	idFile        = "store.id"
	tokensPurpose = "tokens"
)

type meta struct {
	Format    int    `json:"format"`
	Commits   uint64 `json:"commits"`
	StoreKey  string `json:"store_key"`
	TokenKey  string `json:"token_key"`
	Signature string `json:"signature"`
}

// Open opens a store, or makes one. An error may be [ErrLocked] or a [*NeedsRecovery].
func Open(o Options) (*Store, error) {
	s, _, err := open(o, false)
	return s, err
}

// Damage is what [OpenDamaged] found.
type Damage struct {
	Why string // empty if the store is sound
	// Missing is the head's records that the store lacks. The first commit must
	// put them back; until then the head is left as it was.
	Missing map[string]json.RawMessage
	// NewTokens is set if the token key was lost, so that everyone has a new token.
	NewTokens bool
}

// OpenDamaged opens a store that [Open] refuses, and makes any keys that are lost.
func OpenDamaged(o Options) (*Store, Damage, error) { return open(o, true) }

func open(o Options, mend bool) (_ *Store, damage Damage, err error) {
	s := &Store{fs: o.files(), dir: o.Dir}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	if !mend {
		if err := o.checkPresent(); err != nil {
			return nil, damage, err
		}
	}
	id, inFolder, ring, err := s.claim(o)
	if err != nil {
		return nil, damage, err
	}
	keysDir := ring.Dir
	if s.head, err = readHead(s.fs, keysDir); err != nil {
		return nil, damage, err
	}
	if damage.Why, err = s.openPebble(mend, mend && o.DiscardHistory); err != nil {
		return nil, damage, err
	}
	empty := s.meta.Commits == 0
	if !empty && s.head.Store != "" && s.head.Store != id {
		return nil, damage, anotherStore(keysDir, o.Dir)
	}
	if empty && s.head.Commits > 0 {
		if !mend {
			return nil, damage, o.gone(keysDir)
		}
		damage.Why = cmp.Or(damage.Why, o.gone(keysDir).Why)
	}
	// Records that have lost their id are this store's only if its keys are the ones that they name.
	unproven := !inFolder && !empty

	damage.Why = cmp.Or(damage.Why, s.compareHead(keysDir))
	fresh := empty && damage.Why == ""
	lost, newTokens, err := s.openKeys(ring, fresh, mend && !unproven)
	if err != nil {
		return nil, damage, err
	}
	damage.NewTokens = newTokens && !fresh
	if lost != "" && unproven {
		return nil, damage, anotherStore(keysDir, o.Dir)
	}
	if lost != "" && !mend {
		return nil, damage, &NeedsRecovery{Why: lost}
	}
	records, signed, err := s.readRecords()
	if err != nil {
		return nil, damage, err
	}
	if damage.Why = cmp.Or(lost, damage.Why); !signed && lost == "" {
		damage.Why = "the ledger, the tokens or the ends of the audit log have been altered in " + o.Dir
		if mend && !s.head.damaged && s.head.Store != "" {
			if err = s.trustHead(); err == nil {
				records, _, err = s.readRecords()
			}
		}
	}
	if err == nil && damage.Why != "" && !mend {
		err = &NeedsRecovery{Why: damage.Why}
	}
	if err = cmp.Or(err, s.removeCopies()); err != nil {
		return nil, damage, err
	}

	if !inFolder || s.head.Store != "" && s.head.Store != id { // the data folder was lost, and takes its name back
		id = cmp.Or(s.head.Store, id)
		if err := s.writeID(id); err != nil {
			return nil, damage, err
		}
	}
	// Before the first commit, so that nothing is ever spent by a store whose loss would go unnoticed.
	if err := o.remember(id, keysDir); err != nil {
		return nil, damage, err
	}
	if damage.Missing = s.adopt(id, records); damage.Why == "" {
		// A crash may have come between a commit and its head. Catch up before
		// anything of that commit is published.
		err = s.head.rewrite()
	}
	return s, damage, err
}

func anotherStore(keysDir, dir string) error {
	return fmt.Errorf("the keys in %s belong to another store than %s; give each data_dir its own keys.dir", keysDir, dir)
}

// claim locks the store and its keys. It returns the store's id, whether the data
// folder has that, and where the keys are. It gives a new store its id.
func (s *Store) claim(o Options) (id string, inFolder bool, ring keyring.Options, err error) {
	if err := s.lock(s.dir); err != nil {
		return "", false, ring, err
	}
	id, inFolder, err = o.findID()
	if id == "" && err == nil {
		id = strings.ToLower(rand.Text())
		inFolder = true
		err = s.writeID(id)
	}
	if err == nil {
		ring, err = o.ring(id)
	}
	if err != nil {
		return "", false, ring, err
	}
	if s.fs.PathJoin(ring.Dir) == s.fs.PathJoin(s.dir) {
		return "", false, ring, errors.New("keys.dir is the same as data_dir; keep the keys apart, so that a copy of the data does not hold them")
	}
	return id, inFolder, ring, s.lock(ring.Dir)
}

func (s *Store) writeID(id string) error {
	return disk.Write(s.fs, s.fs.PathJoin(s.dir, idFile), []byte(id+"\n"))
}

func (s *Store) lock(dir string) error {
	if err := disk.MakeDir(s.fs, dir); err != nil {
		return err
	}
	lock, err := disk.Lock(s.fs, s.fs.PathJoin(dir, "lock"))
	if _, isPath := errors.AsType[*fs.PathError](err); isPath {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w in %s", ErrLocked, dir)
	}
	s.locks = append(s.locks, lock)
	return nil
}

// openPebble opens the database and reads its meta record. To discard one that is
// past reading, it moves it aside and starts another.
func (s *Store) openPebble(mend, discard bool) (damage string, err error) {
	dir := s.fs.PathJoin(s.dir, pebbleDir)
	open := func() error {
		options := &pebble.Options{FS: s.fs, Logger: s.guard, FormatMajorVersion: pebble.FormatVirtualSSTables, MemTableSize: 16 << 20}
		options.EventListener = &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}}         // the read fails anyway
		options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone }) // sealed bytes do not shrink
		// Starting anew among what is left of a database would clear that away.
		options.ErrorIfNotExists = !mend && s.head.Commits > 0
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
	s.guard = newGuard()
	if err = explain(s.guard.run(open)); errors.Is(err, errFilesDamaged) {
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
		if err = s.fs.Rename(dir, aside); err == nil {
			s.guard = newGuard()
			err = s.guard.run(open)
		}
	}
	if err == nil && s.meta.Format > formatVersion {
		err = fmt.Errorf("the store has format %d and this program reads up to %d; use a newer noisefloor", s.meta.Format, formatVersion)
	}
	return damage, err
}

func (s *Store) compareHead(keysDir string) (damage string) {
	switch {
	case s.head.Commits > s.meta.Commits:
		return fmt.Sprintf("the store in %s is behind the ledger head in %s, at commit %d of %d, as after a restored backup or a damaged log",
			s.dir, keysDir, s.meta.Commits, s.head.Commits)
	case s.head.damaged:
		return fmt.Sprintf("the ledger head in %s is damaged", keysDir)
	case s.head.Store == "" && s.meta.Commits > 0:
		return fmt.Sprintf("the ledger head is missing from %s", keysDir)
	}
	return ""
}

// openKeys finds the keys that the store names. It makes keys only for an empty
// store, or to mend one.
func (s *Store) openKeys(where keyring.Options, fresh, mend bool) (lost string, newTokens bool, err error) {
	s.ring, err = keyring.Open(where, fresh)
	if errors.Is(err, keyring.ErrLost) {
		if lost = err.Error(); !mend {
			return lost, false, nil
		}
		s.ring, err = keyring.Open(where, true)
	}
	if err != nil {
		return "", false, err
	}
	s.lasting, s.tokens = s.ring.Find(s.meta.StoreKey), s.ring.Find(s.meta.TokenKey)
	if s.lasting != nil && s.tokens != nil {
		return lost, false, nil
	}
	if s.meta.Commits > 0 {
		lost = cmp.Or(lost, fmt.Sprintf("%v: one in %s is missing, or does not match the master key", keyring.ErrLost, where.Dir))
	}
	if !fresh && !mend {
		return lost, false, nil
	}
	// A store that has lost its records does not know its token key, but the ring may still have it.
	former := s.meta.TokenKey
	if key := s.ring.Existing(tokensPurpose); former == "" && key != nil {
		former = key.ID()
	}
	if s.lasting, err = s.ring.Key("store"); err != nil {
		return "", false, err
	}
	if s.tokens, err = s.ring.Key(tokensPurpose); err != nil {
		return "", false, err
	}
	s.meta.StoreKey, s.meta.TokenKey = s.lasting.ID(), s.tokens.ID()
	return lost, s.tokens.ID() != former, nil
}

// adopt fills the head, in memory, from the store, and returns the records that
// the head had newer.
func (s *Store) adopt(id string, records map[string]json.RawMessage) (missing map[string]json.RawMessage) {
	missing = map[string]json.RawMessage{}
	for key, value := range s.head.Records {
		if s.head.changedAt[key] > s.meta.Commits {
			missing[key] = value
		}
	}
	s.meta.Commits = max(s.meta.Commits, s.head.Commits)
	s.head.headLine = headLine{Store: id, Commits: s.meta.Commits, Records: records}
	return missing
}
