package release

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// Limits on one step of a follower or of expiry.
const (
	stepReleases = 500
	stepCells    = 20_000
	stepExpired  = 20_000
)

// After returns the next few releases after the given number, in the order in
// which they were made, and the number to go on from. It passes over those made
// before since.
func (l *Log) After(number uint64, since time.Time) (releases []sink.Release, last uint64, err error) {
	last, err = l.step(number, since, func(r record) error {
		releases = append(releases, r.Release)
		return nil
	})
	return releases, last, err
}

// step calls each for the records that [Log.After] returns, with all their cells.
func (l *Log) step(number uint64, since time.Time, each func(record) error) (last uint64, err error) {
	published, _ := l.Newest()
	last = max(number, published)
	var releases, cells int
	err = l.entries(number+1, published+1, func(n uint64, e entry) error {
		if e.Made < since.Unix() {
			return nil
		}
		sealed, err := l.store.Get(e.Key)
		if err != nil || sealed == nil { // it has just expired
			return err
		}
		r, err := l.decode(e.Key, n, sealed)
		if err == nil {
			r.Release, err = l.open(r).Whole()
		}
		if errors.Is(err, errExpired) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := each(r); err != nil {
			return err
		}
		releases++
		cells += len(r.Cells)
		if releases == stepReleases || cells >= stepCells {
			last = n
			return store.Stop
		}
		return nil
	})
	return last, err
}

// entries calls each for the releases numbered from one number up to, but not including, another.
func (l *Log) entries(from, to uint64, each func(n uint64, e entry) error) error {
	keys := store.Range{From: byNumber + numberKey(from), To: byNumber + numberKey(to)}
	return l.store.Scan(keys, func(key string, value []byte) error {
		var e entry
		if err := json.Unmarshal(value, &e); err != nil {
			return err
		}
		n, err := strconv.ParseUint(key[len(byNumber):], 16, 64)
		if err != nil {
			return err
		}
		return each(n, e)
	})
}

// Cursor returns the number of the last release that a sink has been given.
func (l *Log) Cursor(name string) (number uint64, err error) {
	_, err = l.store.Read(cursors+name, &number)
	return number, err
}

// SetCursor records that a sink has been given every release up to a number.
func (l *Log) SetCursor(name string, number uint64) error {
	b := l.store.NewBatch()
	b.Put(cursors+name, number)
	return l.store.Commit(b)
}

// Expire deletes the releases made before a time.
func (l *Log) Expire(before time.Time) error {
	for {
		published, _ := l.Newest()
		b := l.store.NewBatch()
		expired := 0
		err := l.entries(0, published+1, func(n uint64, e entry) error {
			if e.Made >= before.Unix() || expired == stepExpired {
				return store.Stop
			}
			l.recent.forget(e.Key)
			b.Delete(e.Key)
			if e.Parts != "" {
				b.DeleteRange(store.Prefix(partsOf(e.Parts)))
			}
			b.Delete(byNumber + numberKey(n))
			expired++
			return nil
		})
		if err != nil {
			return err
		}
		if err := l.store.Commit(b); err != nil || expired < stepExpired {
			return err
		}
	}
}

// LastMade returns when a metric's last window was stored, in Unix seconds, or 0.
func (l *Log) LastMade(metric string) int64 {
	var e entry
	prefix := byWindow + metric + "/"
	keys := store.Range{From: prefix, To: prefix + store.TimeKey(l.now().Unix()), Backwards: true}
	// This is for a gauge, where 0 serves for a store that cannot be read.
	_ = l.store.Scan(keys, func(key string, _ []byte) error {
		number := key[len(key)-16:]
		_, err := l.store.Read(byNumber+number, &e)
		return cmp.Or(err, store.Stop)
	})
	return e.Made
}
