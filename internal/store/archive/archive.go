// Package archive keeps a dataset's masked events, so that new questions can be
// asked of old ones. Each period is compressed in blocks and sealed under a key
// of its own, and new events are committed with the engine's checkpoint.
package archive

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/base/squeeze"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

const (
	blockKey  = "archive/"                    // {dataset}/{period}/{generation}/{number}
	periodKey = "archived/"                   // {dataset}/{period}
	marksKey  = store.HeadPrefix + "archive/" // {dataset}

	// KeyPrefix starts the purpose of each period's key.
	KeyPrefix = "archive-"

	blockSize = 256 << 10
)

// Marks is how far retention has come. They follow from the clock and from
// operators' requests, and never from which periods hold events: they decide
// which events are taken and which queries are allowed.
type Marks struct {
	// Periods before Closed may have been anonymised by age. They take no more events,
	// or one person could have two tokens in one of them. In format 1 an erasure
	// closed periods too, because it did not mark the events that it anonymised.
	Closed   int64 `json:"closed"`
	Aged     int64 `json:"aged"`    // the age rule has been applied to the periods before this
	Expired  int64 `json:"expired"` // the periods before this were last deleted
	Erasures int   `json:"erasures"`
}

// period is the stored blocks of one period: those of Earlier, and then those of the newest generation.
type period struct {
	generation // the newest, which takes new events
	// Earlier is what a rewrite is reading or has written, if events have come since it began.
	Earlier   []generation `json:"earlier,omitempty"`
	Aged      bool         `json:"aged,omitempty"`
	RewriteID string       `json:"job,omitempty"` // of the last Rewrite that has dealt with it
}

// generation is some of a period's blocks, which share a key.
type generation struct {
	Number int    `json:"generation"`
	Blocks uint64 `json:"blocks"`
}

// generations returns them all, in the order of their events.
func (p period) generations() []generation { return append(slices.Clip(p.Earlier), p.generation) }

// Archive is one dataset's archive. It is safe for concurrent use, and takes events
// while it is being rewritten. But only the rewrite may read its blocks meanwhile.
type Archive struct {
	Periods window.Grid
	store   *store.Store
	dataset string

	mu      sync.Mutex
	marks   Marks
	periods map[int64]period
	pending map[int64][]ingest.Block
	blocked *lists // erased people, until the period of their erasure ends
	barred  *lists // digests of them, for the periods that had ended by then

	// erasing has the people whose erasure is under way, and whether an event of theirs has come meanwhile.
	erasing map[window.Person]bool
}

// Open returns a dataset's archive. With no budget period, its periods are days.
func Open(s *store.Store, d *config.Dataset, marks json.RawMessage) (*Archive, error) {
	a := &Archive{
		store: s, dataset: d.Name, marks: Marks{Closed: math.MinInt64, Aged: math.MinInt64, Expired: math.MinInt64},
		periods: map[int64]period{}, pending: map[int64][]ingest.Block{},
	}
	a.Periods = d.PeriodsOrDays()
	var marksErr, blockedErr, barredErr error
	a.blocked, blockedErr = loadLists(s, "erased", d.Name)
	a.barred, barredErr = loadLists(s, "barred", d.Name)
	if marks != nil {
		marksErr = json.Unmarshal(marks, &a.marks)
	}
	prefix := periodKey + d.Name + "/"
	return a, errors.Join(marksErr, blockedErr, barredErr, s.Scan(store.Prefix(prefix), func(key string, value []byte) error {
		var p period
		start, err := store.ParseTimeKey(key[len(prefix):])
		err = errors.Join(err, json.Unmarshal(value, &p))
		a.periods[start] = p
		return err
	}))
}

// MarksKey names the record that [Open] is given.
func MarksKey(dataset string) string { return marksKey + dataset }

// Marks returns how far retention has come.
func (a *Archive) Marks() Marks {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.marks
}

// SetMarks stores new marks.
func (a *Archive) SetMarks(b *store.Batch, m Marks) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.marks = m
	b.Put(MarksKey(a.dataset), m)
}

// Held returns the starts of the periods that hold events, in order. That is exact, and for operators only.
func (a *Archive) Held() []int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Sorted(maps.Keys(a.periods))
}

func (a *Archive) periodPrefix(start int64) string {
	return blockKey + a.dataset + "/" + store.TimeKey(start) + "/"
}

func (a *Archive) prefix(start int64, generation int) string {
	return fmt.Sprintf("%s%08x/", a.periodPrefix(start), generation)
}

func (a *Archive) blockName(start int64, generation int, number uint64) string {
	return fmt.Sprintf("%s%016x", a.prefix(start, generation), number)
}

func (a *Archive) recordKey(start int64) string {
	return periodKey + a.dataset + "/" + store.TimeKey(start)
}

// A plus sign is in no dataset's name.
func (a *Archive) purpose(start int64, generation int) string {
	return fmt.Sprintf("%s%s+%d+%d", KeyPrefix, a.dataset, start, generation)
}

// ClosedBefore returns the time before which the archive takes nobody's events.
func (a *Archive) ClosedBefore() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.closedBefore()
}

// If it is not known who is barred from some periods, everyone is.
func (a *Archive) closedBefore() int64 { return max(a.marks.Closed, a.barred.lostBefore) }

// Add takes the events of a batch that are dated from a time on.
func (a *Archive) Add(b *ingest.Batch, from int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var span window.Span
	var block *ingest.Block
	var refused int64
	from = max(from, a.closedBefore())
	for i, start := 0, 0; i < len(b.RowEnds); i, start = i+1, b.RowEnds[i] {
		e := &b.Events[i]
		if start == b.RowEnds[i] { // it has been left out
			continue
		}
		_, isErasing := a.erasing[e.Person]
		if isErasing {
			a.erasing[e.Person] = true
		}
		if isErasing || e.Time < from || a.blocked.holds(e.Person, e.Time) || a.isBarred(*e) {
			refused++
			continue
		}
		if !span.Contains(e.Time) || len(block.Rows) >= blockSize {
			span = a.Periods.At(e.Time)
			block = a.blockFor(span.Start, b.Archived.Header)
		}
		block.Rows = append(block.Rows, b.Archived.Rows[start:b.RowEnds[i]]...)
	}
	b.Drops.AddMany(drop.Key{Reason: drop.NotArchived, Metric: "the archive"}, refused)
}

func (a *Archive) blockFor(start int64, header []byte) *ingest.Block {
	blocks := a.pending[start]
	if n := len(blocks); n == 0 || len(blocks[n-1].Rows) >= blockSize || !bytes.Equal(blocks[n-1].Header, header) {
		blocks = append(blocks, ingest.Block{Header: header})
		a.pending[start] = blocks
	}
	return &blocks[len(blocks)-1]
}

// Checkpoint adds the events taken so far to a batch. Compressing them is slow, so
// it leaves that to write, which must be called before the batch is committed.
func (a *Archive) Checkpoint(b *store.Batch) (write func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.pending) == 0 {
		return func() {}
	}
	pending := a.pending
	a.pending = map[int64][]ingest.Block{}
	before := map[int64]period{}
	for start, blocks := range pending {
		before[start] = a.periods[start]
		after := before[start]
		after.Blocks += uint64(len(blocks))
		a.periods[start] = after
		b.Put(a.recordKey(start), after)
	}
	return func() {
		for start, blocks := range pending {
			for i, block := range blocks {
				a.write(b, start, before[start].Number, before[start].Blocks+uint64(i), block)
			}
		}
	}
}

func (a *Archive) write(b *store.Batch, start int64, generation int, number uint64, block ingest.Block) {
	key, err := a.store.Ring().Key(a.purpose(start, generation))
	if b.Fail(err); err == nil {
		plain := slices.Concat(binary.AppendVarint(nil, int64(len(block.Header))), block.Header, block.Rows)
		b.Seal(a.blockName(start, generation, number), squeeze.Compress(nil, plain), key)
	}
}

// Sweep destroys the keys that seal nothing any more. It must not be called while a
// period is being rewritten, or before the batch that replaces or deletes one is on disk.
func (a *Archive) Sweep() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	inUse := map[string]bool{}
	for start, p := range a.periods {
		for _, g := range p.generations() {
			inUse[a.purpose(start, g.Number)] = true
		}
	}
	return a.store.Ring().Destroy(func(purpose string) bool {
		return strings.HasPrefix(purpose, KeyPrefix+a.dataset+"+") && !inUse[purpose]
	})
}

// Unreadable returns the periods whose key is lost.
func (a *Archive) Unreadable() []int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a.periods)), func(start int64) bool {
		return !slices.ContainsFunc(a.periods[start].generations(), func(g generation) bool {
			return g.Blocks > 0 && a.store.Ring().Existing(a.purpose(start, g.Number)) == nil
		})
	})
}

// Delete deletes a period, and returns where its blocks lay.
func (a *Archive) Delete(b *store.Batch, start int64) store.Range {
	a.mu.Lock()
	defer a.mu.Unlock()
	blocks := store.Prefix(a.periodPrefix(start))
	b.DeleteRange(blocks)
	b.Delete(a.recordKey(start))
	delete(a.periods, start)
	return blocks
}

// Empty deletes what is stored of the periods that start in a span and still take
// events. What has been added since the last checkpoint takes its place, under a new key.
func (a *Archive) Empty(b *store.Batch, span window.Span) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for start, old := range a.periods {
		if span.Contains(start) && start >= a.closedBefore() {
			b.DeleteRange(store.Prefix(a.periodPrefix(start)))
			a.periods[start] = period{generation: generation{Number: old.Number + 1}}
			b.Put(a.recordKey(start), a.periods[start])
		}
	}
}
