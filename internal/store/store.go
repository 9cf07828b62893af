// Package store keeps records in Pebble, commits them in synced batches, and
// refuses to open if it has fallen behind the ledger head.
//
// The order of a commit is: sync the batch, sync the head, and only then let
// the caller publish. So whatever anyone has seen is in the head, which lives
// with the keys, apart from the data.
//
// After a write fails the store takes no further commit, since its callers' memory
// may not match the disk. One process at a time holds a store, by a lock file in the
// data folder and another in the key folder.
//
// The subpackages keep particular things in a store (release, archive, audit), or
// look after its keys (keyring, rotation, vault) and small files (disk).
package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// NotePrefix starts the name of a file, in the key folder, that a command leaves for the audit log.
const NotePrefix = "audit-note."

// ErrLocked means that another process has the store open.
var ErrLocked = errors.New("another noisefloor process holds the store")

// NeedsRecovery is why a store cannot be trusted as it is.
type NeedsRecovery struct {
	Why    string
	advice string // in place of the usual
}

func (e *NeedsRecovery) Error() string {
	if e.advice != "" {
		return e.Why + ". " + e.advice
	}
	return e.Why + ". If data_dir or keys.dir is wrong, correct it. Otherwise run `noisefloor recover`, which charges what is missing and marks the open windows lost"
}

var errFilesDamaged = errors.New("the store's files are damaged, or some are missing. Put a backup in their place with `noisefloor restore`; or run " +
	"`noisefloor recover --discard-history`, which keeps the ledger, the metrics and the tokens, and gives up the releases, the archive and the audit log")

// explain says what to do about a file that fails its checksum.
func explain(err error) error {
	if pebble.IsCorruptionError(err) {
		return errFilesDamaged
	}
	return err
}

// Store is an open store. It is safe for concurrent use.
type Store struct {
	fs    vfs.FS
	dir   string
	db    *pebble.DB
	guard guard
	locks []io.Closer
	ring  *keyring.Ring

	lasting *keyring.Key // seals what outlives a scope
	tokens  *keyring.Key

	// committing is held for the whole of a commit, and guards the fields below.
	// The ring's lock may be taken under it, and never the other way round.
	committing sync.Mutex
	meta       meta
	head       *head
	digest     digest
	broken     error // why no more can be committed
}

// ID returns the store's id, which is no secret. A backup has the same one.
func (s *Store) ID() string {
	s.committing.Lock()
	defer s.committing.Unlock()
	return s.head.Store
}

// Ring returns the store's keys.
func (s *Store) Ring() *keyring.Ring { return s.ring }

// TokenKey returns the secret behind all tokens.
func (s *Store) TokenKey() keyring.Secret { return s.tokens.Secret() }

// Between calls do while no commit is under way, so all that it can read is on disk.
func (s *Store) Between(do func()) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	if s.broken == nil {
		do()
	}
	return s.broken
}

// FreeDisk returns the bytes that the store could still write, if that is known.
func (s *Store) FreeDisk() (uint64, bool) {
	usage, err := s.fs.GetDiskUsage(s.dir)
	return usage.AvailBytes, err == nil
}

// Get returns a record's bytes, or nil.
func (s *Store) Get(key string) ([]byte, error) {
	value, closer, err := s.db.Get([]byte(key))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, explain(err)
	}
	defer closer.Close()
	return append([]byte{}, value...), nil
}

// Read decodes what [Batch.Put] wrote. It leaves value alone if there is no such record.
func (s *Store) Read(key string, value any) (found bool, err error) {
	data, err := s.Get(key)
	if err != nil || data == nil {
		return false, err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return false, fmt.Errorf("the record %s is damaged: %w", key, err)
	}
	return true, nil
}

// Unseal opens a sealed record. It returns [keyring.ErrLost] if it cannot.
func (s *Store) Unseal(key string, sealed []byte) ([]byte, error) {
	return s.ring.Unseal([]byte(key), sealed)
}

// Range is the keys from From up to, but not including, To.
type Range struct {
	From, To  string
	Backwards bool
}

// Prefix is the keys that start with p. Keys are printable ASCII, and under the
// race detector Pebble panics at an empty bound.
func Prefix(p string) Range { return Range{From: max(p, " "), To: p + "\xff"} }

// Stop ends a [Store.Scan] early, with no error.
var Stop = errors.New("stop") //nolint:revive,staticcheck // named like fs.SkipAll

// Scan calls each for the records in a range, in order. It must not keep value.
func (s *Store) Scan(r Range, each func(key string, value []byte) error) (err error) {
	if r.From >= r.To {
		return nil
	}
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: []byte(r.From), UpperBound: []byte(r.To)})
	if err != nil {
		return explain(err)
	}
	defer func() { err = explain(cmp.Or(err, it.Close())) }()
	first := it.First
	next := it.Next
	if r.Backwards {
		first = it.Last
		next = it.Prev
	}
	for ok := first(); ok && err == nil; ok = next() {
		var value []byte
		if value, err = it.ValueAndErr(); err == nil {
			err = each(string(it.Key()), value)
		}
	}
	if errors.Is(err, Stop) {
		return nil
	}
	return err
}

// Compact rewrites the files that hold a range, without what has been deleted from it.
func (s *Store) Compact(ctx context.Context, r Range) error {
	return s.guard.run(func() error { return s.db.Compact(ctx, []byte(r.From), []byte(r.To), false) })
}

// Close closes the store.
func (s *Store) Close() (err error) {
	s.committing.Lock()
	defer s.committing.Unlock()
	// After a failed write Pebble may hold its own locks for ever.
	if s.db != nil && s.broken == nil {
		err = s.guard.run(s.db.Close)
	}
	if s.head != nil {
		err = errors.Join(err, s.head.close())
	}
	for _, lock := range s.locks {
		err = errors.Join(err, lock.Close())
	}
	s.broken = errors.New("the store is closed")
	s.head = nil
	s.locks = nil
	return err
}

// TimeKey writes a Unix time so that keys sort in the order of time.
func TimeKey(t int64) string { return fmt.Sprintf("%016x", uint64(t)^1<<63) }

// ParseTimeKey reads what [TimeKey] wrote.
func ParseTimeKey(key string) (int64, error) {
	n, err := strconv.ParseUint(key, 16, 64)
	return int64(n ^ 1<<63), err
}
