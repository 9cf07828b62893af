// Package release stores releases and reads them back, by window or in the
// order in which they were made.
package release

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// Keys. A window has several releases only if each was paid for.
const (
	byWindow = "release/" // {metric}/{start}/{end}/{number}: a sealed record
	byPart   = "cells/"   // {id}/{part}: a sealed part of a large record
	byNumber = "order/"   // {number}: an entry
	lastKey  = "releases" // the last number given
	cursors  = "cursor/"  // {sink}: the last number delivered
)

type entry struct {
	Key   string `json:"key"`
	Made  int64  `json:"made"`
	Parts string `json:"parts,omitempty"` // as in the record, which expiry need not open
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
	stored, data := encode(b, r, fingerprint) // now, since other commits wait for what follows
	b.AtCommit(func() { l.number(b, stored, data) })
	b.AfterCommit(l.publish)
}

// AppendAll is [Log.Append] for more releases than memory should hold twice. It takes
// them one at a time as the batch is committed, so other commits wait for that.
func (l *Log) AppendAll(b *store.Batch, releases iter.Seq[sink.Release], fingerprint string) {
	b.AtCommit(func() {
		for r := range releases {
			stored, data := encode(b, r, fingerprint)
			l.number(b, stored, data)
		}
	})
	b.AfterCommit(l.publish)
}

// number gives a record the next number, and adds it to the batch that is being committed.
func (l *Log) number(b *store.Batch, stored record, data []byte) {
	l.last++
	stored.number = l.last
	stored.key = byWindow + strings.Join([]string{stored.Metric, store.TimeKey(stored.Start.Unix()), store.TimeKey(stored.End.Unix()), numberKey(l.last)}, "/")
	b.Seal(stored.key, data, nil)
	l.recent.put(stored.key, stored)
	b.Put(byNumber+numberKey(l.last), entry{stored.key, l.now().Unix(), stored.Parts})
	b.Put(lastKey, l.last)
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

// Browse calls use for a metric's windows that start in [from, to), oldest first,
// until it wants no more. Of a window's releases it gives the newest that was paid
// for, or else the newest. It reads none of a large release's cells.
func (l *Log) Browse(metric string, from, to int64, use paged.Visit) error {
	return l.browse(metric, from, to, false, use)
}

// BrowseBack is [Log.Browse], newest first.
func (l *Log) BrowseBack(metric string, from, to int64, use paged.Visit) error {
	return l.browse(metric, from, to, true, use)
}

func (l *Log) browse(metric string, from, to int64, backwards bool, use paged.Visit) error {
	var held *record // the one that stands so far, of the window under way
	give := func() error {
		more, err := use(l.open(*held))
		held = nil
		switch {
		case errors.Is(err, errExpired):
			return nil
		case err == nil && !more:
			return store.Stop
		}
		return err
	}
	err := l.scan(metric, from, to, backwards, func(r record) error {
		if held != nil && (!held.Start.Equal(r.Start) || !held.End.Equal(r.End)) {
			if err := give(); err != nil {
				return err
			}
		}
		if held == nil || r.outranks(*held) {
			held = &r
		}
		return nil
	})
	if err == nil && held != nil {
		err = give()
	}
	if errors.Is(err, store.Stop) {
		return nil
	}
	return err
}

// outranks reports whether a record stands for its window in place of another. A
// release stays readable, whatever befell the window later.
func (r record) outranks(other record) bool {
	if paid(r.Release) != paid(other.Release) {
		return paid(r.Release)
	}
	return r.number > other.number
}

// Each is [Log.Browse], with all of each release's cells.
func (l *Log) Each(metric string, from, to int64, use func(sink.Release) bool) error {
	return l.Browse(metric, from, to, func(r paged.Release) (bool, error) {
		whole, err := r.Whole()
		return err == nil && use(whole), err
	})
}

func paid(r sink.Release) bool { return r.Status == sink.Released || r.Status == sink.Suppressed }

// EachPaid calls use for the releases that one definition has paid for, of the windows
// that start in [from, to). They may lack their cells.
func (l *Log) EachPaid(metric, fingerprint string, from, to int64, use func(sink.Release)) error {
	return l.scan(metric, from, to, false, func(r record) error {
		if r.Fingerprint == fingerprint && paid(r.Release) {
			use(r.Release)
		}
		return nil
	})
}

// PaidAt returns the newest release that one definition has paid for, of the window that starts at a time.
func (l *Log) PaidAt(metric, fingerprint string, start int64) (newest sink.Release, found bool, err error) {
	err = l.scan(metric, start, start+1, false, func(r record) error {
		if r.Fingerprint != fingerprint || !paid(r.Release) {
			return nil
		}
		whole, err := l.open(r).Whole()
		if errors.Is(err, errExpired) {
			return nil
		}
		newest = whole
		found = true
		return err
	})
	return newest, found, err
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
	err = l.BrowseBack(metric, math.MinInt64, l.now().Unix(), func(r paged.Release) (more bool, err error) {
		latest, err = r.Whole()
		ok = err == nil
		return false, err
	})
	return latest, ok, err
}

// DatasetOf returns the dataset of the release that [Log.Latest] would, and reads none of its cells.
func (l *Log) DatasetOf(metric string) (dataset string, ok bool, err error) {
	err = l.BrowseBack(metric, math.MinInt64, l.now().Unix(), func(r paged.Release) (bool, error) {
		dataset = r.Head.Dataset
		ok = true
		return false, nil
	})
	return dataset, ok, err
}

// scan calls use for the published records in a range, until it returns an error such as [store.Stop].
func (l *Log) scan(metric string, from, to int64, backwards bool, use func(record) error) error {
	published, _ := l.Newest()
	prefix := byWindow + metric + "/"
	keys := store.Range{From: prefix + store.TimeKey(from), To: prefix + store.TimeKey(to), Backwards: backwards}
	return l.store.Scan(keys, func(key string, sealed []byte) error {
		n, err := strconv.ParseUint(key[len(key)-16:], 16, 64)
		if err != nil || n > published {
			return err
		}
		r, err := l.decode(key, n, sealed)
		if err != nil {
			return err
		}
		return use(r)
	})
}
