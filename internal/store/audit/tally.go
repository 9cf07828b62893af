package audit

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/disk"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// tally is a record that may repeat, and when it was last written.
type tally struct {
	Record
	written time.Time
}

// Past this many kinds of record in a minute their targets are left out, so that
// made-up names cannot fill memory.
const mostTallies = 10_000

// Tally notes something that can happen often, such as a read. The next
// [Log.Flush] writes the first of its kind, and the rest are summed by the minute.
func (l *Log) Tally(r Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.tallies) >= mostTallies {
		r.Target = ""
		r.Fields = nil
	}
	count := max(r.Count, 1)
	r.Count = 0
	kind := fmt.Sprintf("%#v", r)
	t := l.tallies[kind]
	if t == nil {
		t = &tally{Record: r}
		l.tallies[kind] = t
	}
	if t.Count == 0 {
		t.Time = l.now()
	}
	t.Count += count
}

// Flush writes the tallies that are due, or all of them, and any notes that
// other processes have left.
func (l *Log) Flush(all bool) error {
	l.mu.Lock()
	b := l.store.NewBatch()
	now := l.now()
	due := func(t *tally) bool { return now.Sub(t.written).Abs() >= time.Minute }
	byTime := func(a, b *tally) int { return a.Time.Compare(b.Time) }
	for _, t := range slices.SortedFunc(maps.Values(l.tallies), byTime) {
		if t.Count > 0 && (all || due(t)) {
			l.Add(b, t.Record)
			t.Count = 0
			t.written = now
		}
	}
	// One that is still due has had nothing to write for a minute.
	maps.DeleteFunc(l.tallies, func(_ string, t *tally) bool { return due(t) })
	l.mu.Unlock()
	return cmp.Or(l.store.Commit(b), l.takeNotes())
}

// Leave is [Log.Write] for a process that has the keys while another holds the
// store. It leaves a note beside them.
func Leave(ring *keyring.Ring, r Record) error {
	text, err := json.Marshal(r)
	return cmp.Or(err, disk.Write(ring.FS, ring.FS.PathJoin(ring.Dir, store.NotePrefix+rand.Text()), text))
}

// takeNotes moves the notes that [Leave] has left into the log.
func (l *Log) takeNotes() error {
	l.taking.Lock()
	defer l.taking.Unlock()
	ring := l.store.Ring()
	names, err := ring.FS.List(ring.Dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !strings.HasPrefix(name, store.NotePrefix) {
			continue
		}
		if err := l.takeNote(ring.FS.PathJoin(ring.Dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// takeNote deletes a note only once its record is on disk, so a crash can repeat
// a record but never lose one.
func (l *Log) takeNote(path string) error {
	files := l.store.Ring().FS
	var r Record
	text, readErr := disk.Read(files, path)
	if err := errors.Join(readErr, json.Unmarshal(text, &r)); err != nil {
		return err
	}
	if err := l.Write(r); err != nil {
		return err
	}
	return disk.Remove(files, path)
}
