package archive

import (
	"bytes"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

// batchSize bounds the memory of a rewrite, and how long one of its commits keeps a sender waiting.
const batchSize = 1 << 20

// Rewrite says what an erasure, or a run of retention, does to the periods that it reaches.
type Rewrite struct {
	ID     string // a period that already has this id is skipped, so it can be resumed
	Policy *mask.Policy
	Listed []Listed
	Ended  int64            // listed people are anonymised in periods before this, and deleted from the rest
	Aged   int64            // periods before this are anonymised by age
	Where  *metric.Selector // for the people of whom any event matches, if it has a filter
	DryRun bool
}

// Change is what a rewrite did to one period.
type Change struct {
	Anonymised, Deleted int64 // events
}

// Rewriter copies one period into a new generation, while the period goes on taking events.
// Call Detach, Copy and Install, in that order, or for a dry run only Copy.
//
// Until the batch that Install fills is committed, the old blocks stand, so a crash leaves the
// period wholly as it was or wholly rewritten. Events that come meanwhile are not copied, so
// there must be none that the rewrite would change: see [Marks] and [Archive.Refuse].
type Rewriter struct {
	Rewrite
	Change
	archive *Archive
	old     Snapshot // what it copies
	start   int64
	byAge   bool // the age rule is due in this period, and has yet to be applied

	listed   map[window.Person]bool // the people to erase
	tokens   map[string]bool        // the same people, as fields can name them
	matching map[window.Person]bool // whom the age rule applies to; nil means everyone
	// The throwaway key is made for this one period and never stored, so its new
	// tokens link events within the period, and to nothing else.
	throwaway *mask.Policy

	next  generation
	batch *store.Batch
	// The blocks being filled. All of a person's events go to one of them, and so keep their order.
	ordinary, erased ingest.Block
}

// Rewriter returns the rewriter of a period, or nil if r changes nothing in it.
func (s Snapshot) Rewriter(start int64, r Rewrite) (*Rewriter, error) {
	p := s.periods[start]
	if p.RewriteID == r.ID {
		return nil, nil
	}
	w := &Rewriter{Rewrite: r, archive: s.archive, old: s, start: start, byAge: start < r.Aged && !p.Aged}
	if needed, err := w.survey(); err != nil || !needed {
		return nil, err
	}
	return w, nil
}

// Detach fixes which blocks are copied, and sends later events to a generation that follows
// the copy. No checkpoint may be under way, or some of those blocks would not be on disk yet.
func (w *Rewriter) Detach() {
	a := w.archive
	a.mu.Lock()
	defer a.mu.Unlock()
	p := a.periods[w.start]
	w.old = Snapshot{a, map[int64]period{w.start: p}}
	w.next = generation{Number: p.Number + 1}
	p.Earlier = p.generations()
	p.generation = generation{Number: p.Number + 2}
	a.periods[w.start] = p // which is stored with the first block that needs it
}

// Install puts the copy in place of the blocks that it was made from, and returns where
// those lay. It belongs in the same change as a checkpoint, since both write the period's record.
func (w *Rewriter) Install(b *store.Batch) store.Range {
	a := w.archive
	a.mu.Lock()
	defer a.mu.Unlock()
	p := a.periods[w.start]
	p.Earlier = []generation{w.next}
	if p.Blocks == 0 { // no event has come meanwhile
		p = period{generation: w.next, Aged: p.Aged}
	}
	p.RewriteID = w.ID
	p.Aged = p.Aged || w.byAge
	a.periods[w.start] = p
	b.Put(a.recordKey(w.start), p)

	replaced := store.Range{From: a.periodPrefix(w.start), To: a.prefix(w.start, w.next.Number)}
	b.DeleteRange(replaced)
	return replaced
}

// survey finds whose events change, since all of a person's events in a period
// must get their new token or none. It reports whether there are any.
func (w *Rewriter) survey() (needed bool, err error) {
	w.listed = map[window.Person]bool{}
	w.tokens = map[string]bool{}
	for _, p := range w.Listed {
		w.listed[p.Person] = true
		w.tokens[p.Token] = true
	}
	switch {
	case w.byAge && w.Where.Where != nil:
		return true, w.findMatching()
	case w.byAge:
		return true, nil
	case len(w.Listed) == 0:
		return false, nil
	}
	return w.mentionsListed()
}

// findMatching notes the people of whom any event passes the age rule's filter.
func (w *Rewriter) findMatching() error {
	w.matching = map[window.Person]bool{}
	router := ingest.NewRouter(w.Policy, nil, time.Now).Copying(ingest.Audience{Filter: w.Where})
	worker := router.NewWorker(nil, "", "")
	return w.old.each(w.start, func(b ingest.Block) error {
		return worker.Matching(b, func(e ingest.Event) { w.matching[e.Person] = true })
	})
}

// mentionsListed reports whether any event is a listed person's, or names one in a field.
func (w *Rewriter) mentionsListed() (found bool, err error) {
	namesListed := func(v decode.Value) bool { return w.tokens[string(v.Text)] }
	err = w.old.each(w.start, func(b ingest.Block) error {
		layout, err := b.Layout()
		if err != nil {
			return err
		}
		values := make([]decode.Value, len(layout.Columns))
		err = b.Each(values, func(e ingest.Event) {
			found = found || w.listed[e.Person] || slices.ContainsFunc(values, namesListed)
		})
		if found {
			return store.Stop
		}
		return err
	})
	if found {
		return true, nil
	}
	return false, err
}

// Copy writes the new generation, which nothing reads until it is installed.
func (w *Rewriter) Copy() error {
	w.throwaway = mask.NewPolicy(w.Policy.Dataset, []byte(rand.Text()), nil)
	w.batch = w.archive.store.NewBatch()
	w.batch.DeleteRange(store.Prefix(w.archive.prefix(w.start, w.next.Number))) // what a crash left
	if err := w.old.each(w.start, w.copyBlock); err != nil || w.DryRun {
		return err
	}
	if err := errors.Join(w.flush(&w.ordinary), w.flush(&w.erased)); err != nil {
		return err
	}
	return w.archive.store.Commit(w.batch)
}

// column is one that is kept.
type column struct {
	from     int         // its place in the stored layout
	mask     mask.Masker // that the field has been given since
	linkable bool        // its values are tokens, or can be unmasked
	exposed  bool        // it was kept in the clear, and has been found to be personal since
}

// columns brings a layout into line with the classes as they are now. An erasure
// leaves it alone, or other people's events would change just where the listed ones had been.
func (w *Rewriter) columns(stored ingest.Layout) (kept []column, layout ingest.Layout) {
	usable := metric.UsableFields(w.Policy.Dataset)
	for i, c := range stored.Columns {
		if w.byAge && !slices.ContainsFunc(usable, func(f metric.Field) bool { return f.Name == c.Name }) {
			continue
		}
		next := column{from: i}
		current := w.Policy.Dataset.Fields[c.Name]
		if w.byAge && (c.Mask.Kind == "" || current.Mask.Kind == config.MaskRedact) {
			next.mask = w.Policy.Masker(c.Name, current.Mask)
			c.Mask = current.Mask
		}
		next.linkable = c.Mask.Kind == config.MaskToken || c.Mask.Kind == config.MaskFPE
		personal := current.Mask.Kind != "" || current.Class != config.Public && current.Class != config.Internal
		next.exposed = c.Mask.Kind == "" && personal
		kept = append(kept, next)
		layout.Columns = append(layout.Columns, c)
	}
	layout.Decimal = stored.Decimal
	return kept, layout
}

func (w *Rewriter) copyBlock(b ingest.Block) error {
	stored, err := b.Layout()
	if err != nil {
		return err
	}
	kept, layout := w.columns(stored)
	if err := w.makeRoom(&w.ordinary, layout); err != nil {
		return err
	}
	layout.Erased = true
	if err := w.makeRoom(&w.erased, layout); err != nil {
		return err
	}
	in := make([]decode.Value, len(stored.Columns))
	out := make([]decode.Value, len(kept))
	return b.Each(in, func(e ingest.Event) {
		if w.listed[e.Person] && w.start >= w.Ended {
			w.Deleted++
			return
		}
		to := &w.ordinary
		if stored.Erased || w.listed[e.Person] {
			to = &w.erased
		}
		anonymous := w.listed[e.Person] || w.byAge && (w.matching == nil || w.matching[e.Person])
		if anonymous {
			token := bytesOf(e.Person)
			e.Person = w.throwaway.Tokeniser.Person(token[:])
			w.Anonymised++
		}
		for i, c := range kept {
			out[i] = in[c.from]
			if c.mask != nil {
				out[i] = c.mask(out[i], e.Time)
			}
			if c.exposed && anonymous {
				out[i] = decode.Value{}
			}
			// Another's event can name a listed person too.
			if c.linkable && len(out[i].Text) > 0 && (anonymous || w.tokens[string(out[i].Text)]) {
				out[i] = decode.Value{Kind: decode.Text, Text: w.throwaway.Token(out[i])}
			}
		}
		to.Rows = ingest.AppendRow(to.Rows, e, out)
	})
}

// makeRoom starts a new block if out is full, or has another layout.
func (w *Rewriter) makeRoom(out *ingest.Block, layout ingest.Layout) error {
	header := layout.Encode()
	if len(out.Rows) < blockSize && bytes.Equal(header, out.Header) {
		return nil
	}
	err := w.flush(out)
	out.Header = header
	return err
}

// flush writes a block and empties it, and commits the batch if that has grown large.
func (w *Rewriter) flush(out *ingest.Block) (err error) {
	if len(out.Rows) > 0 && !w.DryRun {
		w.archive.write(w.batch, w.start, w.next.Number, w.next.Blocks, *out)
		w.next.Blocks++
	}
	out.Rows = out.Rows[:0]
	if w.batch.Size() >= batchSize {
		err = w.archive.store.Commit(w.batch)
		w.batch = w.archive.store.NewBatch()
	}
	return err
}
