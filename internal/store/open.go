package store

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/store/disk"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// formatVersion is the layout that docs/reference/storage.md describes.
const formatVersion = 2

const (
	metaKey       = "meta"
	idFile        = "store.id"
	tokensPurpose = "tokens"
)

// meta is the record that every commit rewrites.
type meta struct {
	Format    int    `json:"format"`
	Commits   uint64 `json:"commits"`   // compared with the head's, to find a store that is behind
	StoreKey  string `json:"store_key"` // the id of the key that seals what outlives a scope
	TokenKey  string `json:"token_key"` // the id of the key behind all tokens
	Signature string `json:"signature"` // over the records that the head copies; see seal.go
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

// open checks, in turn, that the store is there, is not behind its head, has its
// keys and has not been altered. Any failure could give spent budget back, so it
// is refused, unless mend is set: then it is reported in damage.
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

	// Does the head belong to this store, and is the store as far on as its head?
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

	// Are the keys that the store names all there?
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

	// Are the ledger's records the ones that the last commit signed?
	records, signed, err := s.readRecords()
	if err != nil {
		return nil, damage, err
	}
	damage.Why = cmp.Or(lost, damage.Why)
	if !signed && lost == "" { // without the token key, the signature cannot be checked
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
	err = cmp.Or(err, s.removeCopies())
	if err != nil {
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
	damage.Missing = s.adopt(id, records)
	if damage.Why == "" {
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
	// A path error is trouble with the file. Any other means that the lock is held.
	if _, isPath := errors.AsType[*fs.PathError](err); isPath {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w in %s", ErrLocked, dir)
	}
	s.locks = append(s.locks, lock)
	return nil
}

// compareHead says how the store and its head disagree, or returns "". A store
// that is ahead is sound: a crash came between a commit and its head.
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
		lost = err.Error()
		if !mend {
			return lost, false, nil
		}
		s.ring, err = keyring.Open(where, true)
	}
	if err != nil {
		return "", false, err
	}
	s.lasting = s.ring.Find(s.meta.StoreKey)
	s.tokens = s.ring.Find(s.meta.TokenKey)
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
	s.meta.StoreKey = s.lasting.ID()
	s.meta.TokenKey = s.tokens.ID()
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
