// Package outbox holds the masked records of exports until a broker has them.
// They are committed with the checkpoint, so an acknowledged event is never left
// out, and sealed under keys that are destroyed once they are delivered.
package outbox

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

const (
	entryKey    = "outbox/" // {dataset}/{queue}/{number}/{the purpose of its key}
	lastKey     = "outboxes"
	keyPrefix   = "outbox-"
	rotateEvery = time.Minute // how long one key seals new records
	stepBytes   = 4 << 20
)

// Outbox is the undelivered records of every export. It is safe for concurrent use.
type Outbox struct {
	store *store.Store
	now   func() time.Time

	mu              sync.Mutex
	last, published uint64
	news            chan struct{}
	sealed          map[string]string // the purpose of each entry's key
	purpose         string            // of the key for new entries
	since           time.Time
}

// Entry is some records, in the order in which they came.
type Entry struct {
	ingest.Copies
	Number uint64
	key    string
}

// Open returns the outbox in a store.
func Open(s *store.Store, now func() time.Time) (*Outbox, error) {
	o := &Outbox{store: s, now: now, news: make(chan struct{}), sealed: map[string]string{}}
	_, err := s.Read(lastKey, &o.last)
	o.published = o.last
	return o, errors.Join(err, s.Scan(store.Prefix(entryKey), func(key string, _ []byte) error {
		o.sealed[key] = key[strings.LastIndexByte(key, '/')+1:]
		return nil
	}))
}

func prefix(dataset, queue string) string { return entryKey + dataset + "/" + queue + "/" }

// Append adds records to a batch. They are numbered as it is committed, and
// nothing delivers them before it is on disk.
func (o *Outbox) Append(b *store.Batch, dataset string, c ingest.Copies) {
	b.AtCommit(func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.last++
		o.put(b, dataset, o.last, c)
		b.Put(lastKey, o.last)
	})
	b.AfterCommit(o.publish)
}

func (o *Outbox) put(b *store.Batch, dataset string, number uint64, c ingest.Copies) {
	if o.purpose == "" {
		o.purpose = keyPrefix + strings.ToLower(rand.Text()[:8])
		o.since = o.now()
	}
	sealer, err := o.store.Ring().Key(o.purpose)
	b.Fail(err)
	key := fmt.Sprintf("%s%016x/%s", prefix(dataset, c.Queue), number, o.purpose)
	b.Seal(key, append(binary.AppendVarint(binary.AppendVarint(nil, int64(c.Policy)), c.Records), c.Data...), sealer)
	o.sealed[key] = o.purpose
}

// publish lets what was appended be delivered.
func (o *Outbox) publish() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.published != o.last {
		o.published = o.last
		close(o.news)
		o.news = make(chan struct{})
	}
}

// Next returns an export's oldest entries, and a channel that is closed when
// there may be more. An entry whose key is lost has no records.
func (o *Outbox) Next(dataset, queue string) (entries []Entry, news <-chan struct{}, err error) {
	o.mu.Lock()
	under, news, size := prefix(dataset, queue), o.news, 0
	keys := store.Range{From: under, To: fmt.Sprintf("%s%016x", under, o.published+1)}
	o.mu.Unlock()
	err = o.store.Scan(keys, func(key string, sealed []byte) error {
		e, err := o.read(key, sealed)
		if entries, size = append(entries, e), size+len(sealed); err == nil && size >= stepBytes {
			return store.Stop
		}
		return err
	})
	return entries, news, err
}

func (o *Outbox) read(key string, sealed []byte) (Entry, error) {
	plain, err := o.store.Unseal(key, sealed)
	if err != nil && !errors.Is(err, keyring.ErrLost) {
		return Entry{}, err
	}
	e, r, parts := Entry{key: key}, wire.Reader{Buf: plain}, strings.Split(key, "/")
	e.Queue, e.Policy, e.Records = parts[2], int(r.Varint()), r.Varint()
	e.Data = r.Buf
	e.Number, err = strconv.ParseUint(parts[3], 16, 64)
	return e, err
}

// Withhold empties the records of some people, by their tokens, and returns how
// many there were. Every entry gets a new key, so that the old ones can be destroyed.
// Call it from the batch's AtCommit, so that no other batch adds an entry meanwhile.
func (o *Outbox) Withhold(b *store.Batch, dataset string, people map[string]bool) (withheld int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.purpose = ""
	b.Fail(o.store.Scan(store.Prefix(entryKey), func(key string, sealed []byte) error {
		e, err := o.read(key, sealed)
		kept, of := ingest.Copies{Queue: e.Queue, Policy: e.Policy}, strings.Split(key, "/")[1]
		for copied := range e.All() {
			if of == dataset && people[string(copied.Person)] { // it stays as an empty one, since ids count them
				copied = ingest.Copy{}
				withheld++
			}
			kept.Add(copied)
		}
		b.Delete(key)
		delete(o.sealed, key)
		o.put(b, of, e.Number, kept)
		return err
	}))
	return withheld
}

// Remove deletes entries that have been delivered.
func (o *Outbox) Remove(entries []Entry) error {
	b := o.store.NewBatch()
	for _, e := range entries {
		b.Delete(e.key)
	}
	err := o.store.Commit(b)
	o.mu.Lock()
	defer o.mu.Unlock()
	for i := 0; err == nil && i < len(entries); i++ {
		delete(o.sealed, entries[i].key)
	}
	return err
}

// Discard deletes, in a batch, the entries of the exports that are not wanted. It
// returns the datasets that had any.
func (o *Outbox) Discard(b *store.Batch, wanted func(dataset, queue string) bool) (datasets map[string]bool) {
	datasets = map[string]bool{}
	o.mu.Lock()
	defer o.mu.Unlock()
	for key := range o.sealed {
		if parts := strings.Split(key, "/"); !wanted(parts[1], parts[2]) {
			b.Delete(key)
			b.AfterCommit(func() { o.forget(key) }) // until then, a sweep must spare its key
			datasets[parts[1]] = true
		}
	}
	return datasets
}

func (o *Outbox) forget(key string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.sealed, key)
}

// Sweep destroys the keys whose entries have all been delivered.
func (o *Outbox) Sweep() error {
	// A batch that is being written may have left an entry's old key looking unused.
	var sweepErr error
	err := o.store.Between(func() { sweepErr = o.sweep() })
	return cmp.Or(err, sweepErr)
}

func (o *Outbox) sweep() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.now().Sub(o.since).Abs() >= rotateEvery {
		o.purpose = ""
	}
	inUse := map[string]bool{o.purpose: true}
	for _, purpose := range o.sealed {
		inUse[purpose] = true
	}
	return o.store.Ring().Destroy(func(purpose string) bool { return strings.HasPrefix(purpose, keyPrefix) && !inUse[purpose] })
}
