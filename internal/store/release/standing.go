package release

import (
	"strconv"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/table"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// Standing is [Log.After] for a table. It passes over the releases that [Log.Each]
// would, so no two are of one window, and gives the others their ranks.
func (l *Log) Standing(after uint64) (releases []table.Release, last uint64, err error) {
	last, err = l.step(after, time.Time{}, func(r record) error {
		winner, made, err := l.winner(r.key[:len(r.key)-16])
		if winner == r.number {
			releases = append(releases, table.Release{Release: r.Release, Definition: r.Fingerprint, Made: made, Number: r.number})
		}
		return err
	})
	return releases, last, err
}

// winner returns the number of the release that stands for a window, whose keys have a
// prefix, and when it was made. That is never before an earlier one of the window,
// even if the clock has been set back, so ranks agree with numbers.
func (l *Log) winner(prefix string) (number uint64, made int64, err error) {
	published, _ := l.Newest()
	var isPaid bool
	var latestMade int64
	err = l.store.Scan(store.Prefix(prefix), func(key string, sealed []byte) error {
		n, err := strconv.ParseUint(key[len(prefix):], 16, 64)
		if err != nil || n > published {
			return err
		}
		var e entry
		if _, err := l.store.Read(byNumber+numberKey(n), &e); err != nil {
			return err
		}
		latestMade = max(latestMade, e.Made)
		r, err := l.decode(key, n, sealed)
		if paid(r.Release) || !isPaid {
			isPaid = paid(r.Release)
			number = n
			made = latestMade
		}
		return err
	})
	return number, made, err
}

// TableCursor returns how far a table has come.
func (l *Log) TableCursor(name string) (cursor table.Cursor, err error) {
	_, err = l.store.Read(cursors+name, &cursor)
	return cursor, err
}

// SetTableCursor records how far a table has come.
func (l *Log) SetTableCursor(name string, cursor table.Cursor) error {
	b := l.store.NewBatch()
	b.Put(cursors+name, cursor)
	return l.store.Commit(b)
}
