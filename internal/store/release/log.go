// Package release stores releases and reads them back, by window or in the
// order in which they were made.
package release

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// Keys. A window has several releases only if each was paid for.
const (
	byWindow = "release/" // {metric}/{start}/{end}/{number}: a sealed record
	byNumber = "order/"   // {number}: an entry
	lastKey  = "releases" // the last number given
	cursors  = "cursor/"  // {sink}: the last number delivered
)

type record struct {
	Fingerprint string `json:"fingerprint"`
	Format      int    `json:"format,omitempty"`
	sink.Release
}

// anchorsFormat is the first format whose estimates say whether they are anchored.
const anchorsFormat = 1

// anchor marks the estimates of a record from before [anchorsFormat]. It does not
// tell a quantile from a mean or a variance, so all three are anchored. Nor does
// it hold its threshold, so its counts keep the intervals that they have.
func (r *record) anchor() {
	if r.Format >= anchorsFormat {
		return
	}
	for _, cell := range r.Cells {
		for i := range cell.Estimates {
			cell.Estimates[i].Anchored = r.Measures[i].Within != nil
		}
	}
}

type entry struct {
	Key  string `json:"key"`
	Made int64  `json:"made"`
}

// Log is all the stored releases.
type Log struct {
	store *store.Store
	now   func() time.Time
	last  uint64 // changes only within a commit

	mu sync.Mutex
	// Pebble shows a batch before its sync ends, so readers stop here.
	published uint64
	news      chan struct{}

	recent cache
}

// Open returns the log in a store.
func Open(s *store.Store, now func() time.Time) (*Log, error) {
	l := &Log{store: s, now: now, news: make(chan struct{})}
	_, err := s.Read(lastKey, &l.last)
	l.published = l.last
	return l, err
}

// StoreID returns the id of the log's store.
func (l *Log) StoreID() string { return l.store.ID() }

func numberKey(n uint64) string { return fmt.Sprintf("%016x", n) }

// Append adds a release to a batch. It is numbered as the batch is committed, and
// nothing reads it before that is on disk.
func (l *Log) Append(b *store.Batch, r sink.Release, fingerprint string) {
	stored := record{Fingerprint: fingerprint, Format: anchorsFormat, Release: r}
	data, err := json.Marshal(stored) // now, since other commits wait for what follows
	b.Fail(err)
	b.AtCommit(func() {
		l.last++
		key := byWindow + strings.Join([]string{r.Metric, store.TimeKey(r.Start.Unix()), store.TimeKey(r.End.Unix()), numberKey(l.last)}, "/")
		b.Seal(key, data, nil)
		data = nil // a long run has many, and the batch has its own copy
		l.recent.put(key, stored)
		b.Put(byNumber+numberKey(l.last), entry{key, l.now().Unix()})
		b.Put(lastKey, l.last)
	})
	b.AfterCommit(l.publish)
}

// publish lets readers see what was appended.
func (l *Log) publish() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.published != l.last {
		l.published = l.last
		close(l.news)
		l.news = make(chan struct{})
	}
}

// Newest returns the number of the newest release, and a channel that is closed
// when there is a newer.
func (l *Log) Newest() (uint64, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.published, l.news
}

// Each calls use for a metric's windows that start in [from, to), oldest first,
// until it returns false. Of a window's releases it gives the newest.
func (l *Log) Each(metric string, from, to int64, use func(sink.Release) bool) error {
	var held *record
	more := true
	err := l.scan(metric, from, to, false, func(r record) bool {
		if held != nil && (!held.Start.Equal(r.Start) || !held.End.Equal(r.End)) {
			more = use(held.Release)
		} else if held != nil && paid(held.Release) && !paid(r.Release) {
			return true // a release stays readable, whatever befell the window later
		}
		held = &r
		return more
	})
	if err == nil && more && held != nil {
		use(held.Release)
	}
	return err
}

// Back is [Log.Each], newest first.
func (l *Log) Back(metric string, from, to int64, use func(sink.Release) bool) error {
	var held *record
	more := true
	err := l.scan(metric, from, to, true, func(r record) bool {
		if held != nil && (!held.Start.Equal(r.Start) || !held.End.Equal(r.End)) {
			more = use(held.Release)
		} else if held != nil && (paid(held.Release) || !paid(r.Release)) {
			return true // an older release of a window stands only if it alone was paid for
		}
		held = &r
		return more
	})
	if err == nil && more && held != nil {
		use(held.Release)
	}
	return err
}

func paid(r sink.Release) bool { return r.Status == sink.Released || r.Status == sink.Suppressed }

// Paid returns, by start, the newest release that one definition has paid for
// of each window that starts in [from, to).
func (l *Log) Paid(metric, fingerprint string, from, to int64) (map[int64]sink.Release, error) {
	found := map[int64]sink.Release{}
	return found, l.scan(metric, from, to, false, func(r record) bool {
		if r.Fingerprint == fingerprint && paid(r.Release) {
			found[r.Start.Unix()] = r.Release
		}
		return true
	})
}

// PaidAt is [Log.Paid] for the one window that starts at a time.
func (l *Log) PaidAt(metric, fingerprint string, start int64) (r sink.Release, found bool, err error) {
	paid, err := l.Paid(metric, fingerprint, start, start+1)
	r, found = paid[start]
	return r, found, err
}

// Has reports whether any release is stored under a metric's name.
func (l *Log) Has(metric string) (found bool, err error) {
	err = l.store.Scan(store.Prefix(byWindow+metric+"/"), func(string, []byte) error {
		found = true
		return store.Stop
	})
	return found, err
}

// Names returns the metrics that have releases, in order.
func (l *Log) Names() (names []string, err error) {
	rest := store.Prefix(byWindow)
	for found := true; found && err == nil; {
		found = false
		err = l.store.Scan(rest, func(key string, _ []byte) error {
			name, _, _ := strings.Cut(key[len(byWindow):], "/")
			names = append(names, name)
			found = true
			rest.From = store.Prefix(byWindow + name + "/").To // past all of its releases
			return store.Stop
		})
	}
	slices.Sort(names)
	return names, err
}

// Latest returns the release of a metric's last window, if it has any. A run can
// release windows that have yet to start, and those do not count.
func (l *Log) Latest(metric string) (latest sink.Release, ok bool, err error) {
	err = l.scan(metric, math.MinInt64, l.now().Unix(), true, func(r record) bool {
		if ok && (!latest.Start.Equal(r.Start) || !latest.End.Equal(r.End)) {
			return false
		}
		if !ok || paid(r.Release) { // as in Each, no status takes the place of a paid release
			latest = r.Release
		}
		ok = true
		return !paid(latest)
	})
	return latest, ok, err
}

func (l *Log) scan(metric string, from, to int64, backwards bool, use func(record) bool) error {
	published, _ := l.Newest()
	prefix := byWindow + metric + "/"
	keys := store.Range{From: prefix + store.TimeKey(from), To: prefix + store.TimeKey(to), Backwards: backwards}
	return l.store.Scan(keys, func(key string, sealed []byte) error {
		if n, err := strconv.ParseUint(key[len(key)-16:], 16, 64); err != nil || n > published {
			return err
		}
		r, err := l.decode(key, sealed)
		if err == nil && !use(r) {
			return store.Stop
		}
		return err
	})
}

// decode opens a record. One whose key is lost reads as a lost window.
func (l *Log) decode(key string, sealed []byte) (r record, err error) {
	if r, ok := l.recent.get(key); ok {
		return r, nil
	}
	data, err := l.store.Unseal(key, sealed)
	if !errors.Is(err, keyring.ErrLost) {
		if err = errors.Join(err, json.Unmarshal(data, &r)); err == nil {
			r.anchor()
			l.recent.put(key, r)
		}
		return r, err
	}
	parts := strings.Split(key, "/")
	start, startErr := store.ParseTimeKey(parts[2])
	end, endErr := store.ParseTimeKey(parts[3])
	r.Release = sink.Release{Metric: parts[1], Start: time.Unix(start, 0), End: time.Unix(end, 0), Status: sink.Lost}
	return r, errors.Join(startErr, endErr)
}
