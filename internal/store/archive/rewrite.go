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

// batchSize bounds the memory of a rewrite.
const batchSize = 8 << 20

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
	Rewritten           bool
}

// Rewrite makes a period's next generation, if r changes anything in it.
// The batch that it returns puts that in place of the old one at a stroke; until
// it is committed the old one stands.
func (a *Archive) Rewrite(start int64, r Rewrite) (*store.Batch, Change, error) {
	old := a.Snapshot()
	w := &rewriter{Rewrite: r, archive: a, start: start, next: old.periods[start], batch: a.store.NewBatch()}
	if w.next.RewriteID == r.ID {
		return w.batch, Change{}, nil
	}
	w.byAge = start < r.Aged && !w.next.Aged
	needed, err := w.survey(old)
	if err == nil && needed {
		err = w.copy(old)
	}
	if err != nil || r.DryRun {
		return w.batch, w.Change, err
	}
	w.next.RewriteID = r.ID
	w.next.Aged = w.next.Aged || w.byAge
	if needed || w.byAge {
		w.batch.Put(a.recordKey(start), w.next)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.periods[start] = w.next
	}
	return w.batch, w.Change, nil
}

// rewriter copies one period into its next generation.
type rewriter struct {
	Rewrite
	Change
	archive *Archive
	start   int64
	byAge   bool // the age rule is due in this period, and has yet to be applied

	listed   map[window.Person]bool // the people to erase
	tokens   map[string]bool        // the same people, as fields can name them
	matching map[window.Person]bool // whom the age rule applies to; nil means everyone
	// The throwaway key is made for this one period and never stored, so its new
	// tokens link events within the period, and to nothing else.
	throwaway *mask.Policy

	next  period
	batch *store.Batch
	// The blocks being filled. All of a person's events go to one of them, and so keep their order.
	ordinary, erased ingest.Block
}

// survey finds whose events change, since all of a person's events in a period
// must get their new token or none. It reports whether there are any.
func (w *rewriter) survey(old Snapshot) (needed bool, err error) {
	w.listed = map[window.Person]bool{}
	w.tokens = map[string]bool{}
	for _, p := range w.Listed {
		w.listed[p.Person] = true
		w.tokens[p.Token] = true
	}
	switch {
	case w.byAge && w.Where.Where != nil:
		return true, w.findMatching(old)
	case w.byAge:
		return true, nil
	case len(w.Listed) == 0:
		return false, nil
	}
	return w.mentionsListed(old)
}

// findMatching notes the people of whom any event passes the age rule's filter.
func (w *rewriter) findMatching(old Snapshot) error {
	w.matching = map[window.Person]bool{}
	router := ingest.NewRouter(w.Policy, nil, time.Now).Copying(ingest.Audience{Filter: w.Where})
	worker := router.NewWorker(nil, "", "")
	return old.each(w.start, func(b ingest.Block) error {
		return worker.Matching(b, func(e ingest.Event) { w.matching[e.Person] = true })
	})
}

// mentionsListed reports whether any event is a listed person's, or names one in a field.
func (w *rewriter) mentionsListed(old Snapshot) (found bool, err error) {
	namesListed := func(v decode.Value) bool { return w.tokens[string(v.Text)] }
	err = old.each(w.start, func(b ingest.Block) error {
		layout, err := b.Layout()
		if err != nil || found {
			return err
		}
		values := make([]decode.Value, len(layout.Columns))
		return b.Each(values, func(e ingest.Event) {
			found = found || w.listed[e.Person] || slices.ContainsFunc(values, namesListed)
		})
	})
	return found, err
}

// copy writes the next generation. Its blocks may be committed along the way, but
// nothing reads them until the last batch, which also deletes the old generation.
func (w *rewriter) copy(old Snapshot) error {
	w.throwaway = mask.NewPolicy(w.Policy.Dataset, []byte(rand.Text()), nil)
	w.Rewritten = true
	w.next.Generation++
	w.next.Blocks = 0
	w.batch.DeleteRange(store.Prefix(w.archive.prefix(w.start, w.next.Generation))) // what a crash left
	if err := old.each(w.start, w.copyBlock); err != nil {
		return err
	}
	err := errors.Join(w.flush(&w.ordinary), w.flush(&w.erased))
	w.batch.DeleteRange(store.Prefix(w.archive.prefix(w.start, w.next.Generation-1)))
	return err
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
func (w *rewriter) columns(stored ingest.Layout) (kept []column, layout ingest.Layout) {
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

func (w *rewriter) copyBlock(b ingest.Block) error {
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
func (w *rewriter) makeRoom(out *ingest.Block, layout ingest.Layout) error {
	header := layout.Encode()
	if len(out.Rows) < blockSize && bytes.Equal(header, out.Header) {
		return nil
	}
	err := w.flush(out)
	out.Header = header
	return err
}

// flush writes a block and empties it, and commits the batch if that has grown large.
func (w *rewriter) flush(out *ingest.Block) (err error) {
	if len(out.Rows) > 0 && !w.DryRun {
		w.archive.write(w.batch, w.start, w.next.Generation, w.next.Blocks, *out)
		w.next.Blocks++
	}
	out.Rows = out.Rows[:0]
	if w.batch.Size() >= batchSize {
		err = w.archive.store.Commit(w.batch)
		w.batch = w.archive.store.NewBatch()
	}
	return err
}
