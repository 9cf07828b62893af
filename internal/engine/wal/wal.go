// Package wal is a dataset's write-ahead log: the events that have changed its live
// metrics since their checkpoints.
//
// Storing a changed allowance in each of many metrics costs far more than storing the event
// that changed them. So most commits only append to the log, and a metric's state on disk
// is its checkpoint and then its rows in the later records. A start replays those.
//
// Replaying may take two requests in another order than they were first taken in, and so
// spend a person's allowance on other events. That is safe: nothing of a metric is read
// without a checkpoint of it in the same commit, so nobody has seen the first outcome.
//
// The log is exact, and as secret as allowances. It is sealed under a key of its own.
// [Log.Retire] dooms that key: once every metric has a checkpoint past the records that
// it seals, they are deleted and it is no longer in use.
package wal

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/base/squeeze"
	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

const (
	// MostEvents is how many events make a log long. That bounds what a start replays,
	// and how many of a metric's people can have changed by its next checkpoint.
	MostEvents = 1 << 20
	mostBytes  = 512 << 20 // these do too

	recordSize = 1 << 20 // about, before it is compressed
	// A larger buffer is not kept for the next record, or one request would hold that memory for good.
	mostKept = 4 * recordSize
)

// Log is one dataset's log. It is not safe for concurrent use.
type Log struct {
	store  *store.Store
	prefix string
	newKey func(name string) (*keyring.Key, error)

	marks   marks
	next    uint64 // the number of the next record
	retired uint64 // the records before this one are to go
	// keys seal the records, oldest first. The last takes new ones, unless it is retired.
	keys  []recordsKey
	debts map[string]*debt // by metric

	events, bytes int // since it was last retired

	record, compressed []byte // room that is used again; both are empty between calls
}

// marks is which records count. It is stored with every checkpoint.
type marks struct {
	First uint64            `json:"first"`          // the earlier ones are deleted
	From  map[string]uint64 `json:"from,omitempty"` // a metric's checkpoint holds its rows in the records before this
}

// recordsKey is a key, and the last record that it seals.
type recordsKey struct {
	*keyring.Key
	last uint64
}

// debt is a metric's rows that no checkpoint holds.
type debt struct {
	first uint64 // record
	rows  int
}

// New returns an empty log whose records' names start with a prefix. newKey makes a key that has a name.
func New(s *store.Store, prefix string, newKey func(name string) (*keyring.Key, error)) *Log {
	return &Log{store: s, prefix: prefix, newKey: newKey, marks: marks{From: map[string]uint64{}}, debts: map[string]*debt{}}
}

func (l *Log) marksName() string          { return l.prefix + "marks" }
func (l *Log) recordsPrefix() string      { return l.prefix + "records/" }
func (l *Log) recordName(n uint64) string { return journal.Name(l.recordsPrefix(), n) }

// Append adds entries to a commit.
func (l *Log) Append(b *store.Batch, entries []*Entry) {
	for _, e := range entries {
		l.events += e.events
		for _, piece := range e.pieces {
			for _, share := range piece.shares {
				l.owe(share.metric, l.next, share.rows)
			}
			l.record = append(l.record, piece.data...)
			if len(l.record) >= recordSize {
				l.write(b)
			}
		}
	}
	if len(l.record) > 0 {
		l.write(b)
	}
}

func (l *Log) owe(metric string, record uint64, rows int) {
	d := l.debts[metric]
	if d == nil {
		d = &debt{first: record}
		l.debts[metric] = d
	}
	d.rows += rows
}

// write adds the record under way to a commit, and starts another.
func (l *Log) write(b *store.Batch) {
	record := l.record
	l.record = emptied(record)
	if l.next == l.retired {
		key, err := l.newKey(fmt.Sprint("log", l.next))
		if err != nil {
			b.Fail(err)
			return
		}
		l.keys = append(l.keys, recordsKey{Key: key})
	}
	key := &l.keys[len(l.keys)-1]
	key.last = l.next
	compressed := squeeze.Compress(l.compressed, record)
	l.compressed = emptied(compressed)
	b.Seal(l.recordName(l.next), compressed, key.Key)
	l.bytes += len(compressed)
	l.next++
}

// emptied returns a buffer for the next record.
func emptied(buffer []byte) []byte {
	if cap(buffer) > mostKept {
		return nil
	}
	return buffer[:0]
}

// Events returns how many it has taken since it was last retired or emptied.
func (l *Log) Events() int { return l.events }

// IsLong reports whether it is time to retire the records.
func (l *Log) IsLong() bool { return l.events >= MostEvents || l.bytes >= mostBytes }

// Retire dooms every record so far, and the keys that seal them.
func (l *Log) Retire() {
	l.retired = l.next
	l.events = 0
	l.bytes = 0
}

// Owed returns how many of a metric's rows no checkpoint holds, and whether any is in a retired record.
func (l *Log) Owed(metric string) (rows int, isOverdue bool) {
	d := l.debts[metric]
	if d == nil {
		return 0, false
	}
	return d.rows, d.first < l.retired
}

// Forgive notes that a metric needs none of its rows so far: the commit under way has its checkpoint, or ends it.
func (l *Log) Forgive(metric string) {
	if l.debts[metric] != nil {
		delete(l.debts, metric)
		l.marks.From[metric] = l.next
	}
}

// Trim follows the calls of [Log.Forgive] in a commit. It stores those, and deletes the records that no metric needs.
func (l *Log) Trim(b *store.Batch) {
	if l.next == 0 {
		return
	}
	if len(l.debts) == 0 {
		b.DeleteRange(store.Prefix(l.prefix))
		*l = *New(l.store, l.prefix, l.newKey)
		return
	}
	first := l.next
	for _, d := range l.debts {
		first = min(first, d.first)
	}
	if first > l.marks.First {
		b.DeleteRange(store.Range{From: l.recordName(l.marks.First), To: l.recordName(first)})
	}
	l.marks.First = first
	maps.DeleteFunc(l.marks.From, func(_ string, from uint64) bool { return from <= first })
	l.keys = slices.DeleteFunc(l.keys, func(k recordsKey) bool { return k.last < first })
	if first > 0 || len(l.marks.From) > 0 {
		b.Put(l.marksName(), l.marks)
	}
}

// Keys adds the purposes of the keys that the log needs to inUse.
func (l *Log) Keys(inUse map[string]bool) {
	for _, key := range l.keys {
		inUse[key.Purpose()] = true
	}
}

// Replay reads the log into one that is still empty, and retires it. It calls add with each
// batch, and the metric of each of its selections. One that its checkpoint holds has no rows.
//
// The error is [wire.ErrDamaged] or [keyring.ErrLost] if a record is missing or cannot be read.
func (l *Log) Replay(digest func(key []byte) uint64, add func(b *ingest.Batch, metrics []string) error) error {
	if _, err := l.store.Read(l.marksName(), &l.marks); err != nil {
		return err
	}
	l.next = l.marks.First
	defer l.Retire()
	return l.store.Scan(store.Prefix(l.recordsPrefix()), func(name string, sealed []byte) error {
		record, err := l.open(name, sealed)
		if err != nil {
			return err
		}
		for r := (wire.Reader{Buf: record}); r.More(); {
			b, metrics, err := ingest.ReadLogged(&r, digest)
			if err != nil {
				return err
			}
			for i, metric := range metrics {
				if l.next < l.marks.From[metric] {
					b.Selections[i] = ingest.Selection{}
				} else {
					l.owe(metric, l.next, len(b.Selections[i].Rows))
				}
			}
			if err := add(b, metrics); err != nil {
				return err
			}
		}
		l.next++
		return nil
	})
}

// open returns what the next record holds, and notes its key.
func (l *Log) open(name string, sealed []byte) ([]byte, error) {
	number, err := strconv.ParseUint(strings.TrimPrefix(name, l.recordsPrefix()), 16, 64)
	if err != nil || number != l.next {
		return nil, wire.ErrDamaged
	}
	compressed, err := l.store.Unseal(name, sealed)
	if err != nil {
		return nil, err
	}
	l.keys = append(l.keys, recordsKey{l.store.Ring().SealerOf(sealed), number})
	if n := len(l.keys); n > 1 && l.keys[n-2].Key == l.keys[n-1].Key {
		l.keys = slices.Delete(l.keys, n-2, n-1)
	}
	record, err := squeeze.Expand(nil, compressed)
	if err != nil {
		return nil, wire.ErrDamaged
	}
	return record, nil
}
