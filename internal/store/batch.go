package store

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// HeadPrefix starts the key of every record that the ledger head copies.
const HeadPrefix = "head/"

// Batch is changes that are committed together or not at all. An error in
// building it comes back from [Store.Commit].
type Batch struct {
	store  *Store
	batch  *pebble.Batch
	head   map[string]json.RawMessage
	sealed []byte
	last   []func()
	after  []func()
	err    error
}

// NewBatch returns an empty batch.
func (s *Store) NewBatch() *Batch {
	return &Batch{store: s, batch: s.db.NewBatch(), head: map[string]json.RawMessage{}}
}

// Grow makes room for so many more bytes. A batch that has to grow by itself leaves as much garbage again.
func (b *Batch) Grow(bytes int) {
	if held := b.batch.Repr(); cap(held)-len(held) < bytes {
		b.Fail(b.batch.SetRepr(append(make([]byte, 0, len(held)+bytes), held...)))
	}
}

// Size returns the bytes in the batch.
func (b *Batch) Size() int { return b.batch.Len() }

// AtCommit has finish called as the batch is committed, for records that must be
// numbered in the order of commits. No other commit is then under way.
func (b *Batch) AtCommit(finish func()) { b.last = append(b.last, finish) }

// AfterCommit has publish called once the batch is on disk, before any other commit begins.
func (b *Batch) AfterCommit(publish func()) { b.after = append(b.after, publish) }

// Fail makes the commit fail, if err is not nil.
func (b *Batch) Fail(err error) { b.err = cmp.Or(b.err, err) }

// Put writes a record as JSON, in the clear. If its key starts with
// [HeadPrefix] the head copies it, and recovery brings it back.
func (b *Batch) Put(key string, value any) {
	data, err := json.Marshal(value)
	b.Fail(err)
	b.Fail(b.batch.Set([]byte(key), data, nil))
	if inHead(key) {
		b.head[key] = data
	}
}

// Seal writes a record encrypted under k, or if k is nil under a key that lasts
// as long as the store.
func (b *Batch) Seal(key string, value []byte, k *keyring.Key) {
	b.sealed = cmp.Or(k, b.store.lasting).Seal(b.sealed[:0], []byte(key), value)
	b.Fail(b.batch.Set([]byte(key), b.sealed, nil))
}

// Delete removes a record that the head does not copy.
func (b *Batch) Delete(key string) { b.Fail(b.batch.Delete([]byte(key), nil)) }

// DeleteRange removes records that the head does not copy.
func (b *Batch) DeleteRange(r Range) { b.Fail(b.batch.DeleteRange([]byte(r.From), []byte(r.To), nil)) }

// Commit returns once the batch and the head are on disk. After a failure the
// store takes no further commit, since memory may no longer match the disk.
//
// Readers can see a batch before its commit returns, so whatever must not be
// read that early needs a mark of its own.
func (s *Store) Commit(b *Batch) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	if s.broken != nil {
		return s.broken
	}
	for _, finish := range b.last {
		finish()
	}
	if b.batch.Empty() && b.err == nil {
		return nil
	}
	for key, value := range b.head {
		s.toggle(key, s.head.Records[key])
		s.toggle(key, value)
	}
	s.meta.Commits++
	// Every format 1 record is valid in format 2. An older program would misread
	// the newer ones, so from the first commit on it must refuse the store.
	s.meta.Format = max(s.meta.Format, formatVersion)
	s.meta.Signature = s.signature()
	b.Put(metaKey, s.meta)

	err := b.err
	if err == nil {
		err = s.guard.run(func() error { return b.batch.Commit(pebble.Sync) })
	}
	if err == nil {
		err = s.head.advance(s.meta.Commits, b.head)
	}
	if err != nil {
		s.broken = fmt.Errorf("writing to the store failed: %w; free some disk or mend it, then start again", err)
		return s.broken
	}
	for _, publish := range b.after {
		publish()
	}
	return b.batch.Close()
}
