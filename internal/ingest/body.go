package ingest

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// recordsAtOnce is how many records are routed between two looks at a batch's size.
const recordsAtOnce = 1000

// Body is the [Source] for a request: an input that is taken whole or not at all.
type Body struct {
	Name string // for the drop counts
	// Open may be called more than once, and must give the same text each time.
	Open func(decode.Options) (*decode.Stream, error)
	// MostSelected bounds, in bytes, what the metrics take from it at once.
	MostSelected int
}

// Feed gives the stages the whole body as one batch, or nothing if it fails. A
// stage may keep that batch until [Batch.Release], and must read its selections with [Batch.EachSelected].
// The body is in memory already, so there is no wait for ctx to cut short.
func (body Body) Feed(_ context.Context, to Pipeline) error {
	batch, err := to.Router().collectBody(body)
	if err != nil {
		return err
	}
	to.Take(batch)
	return nil
}

// Collect routes all of a stream into one batch.
func (r *Router) Collect(source string, stream *decode.Stream) (*Batch, error) {
	batch := r.NewBatch()
	err := r.eachChunk(source, stream, batch, func() {})
	return batch, err
}

// collectBody routes all of a body into one batch.
//
// Many metrics with long labels can make hundreds of bytes of each byte of input.
// Past MostSelected the batch keeps no selections, and [Batch.EachSelected] makes
// them again, a chunk at a time.
func (r *Router) collectBody(body Body) (*Batch, error) {
	// Both readings must find the same events too far ahead of the clock.
	now := r.now()
	fixed := *r
	fixed.now = func() time.Time { return now }

	reselect := func(use Stage) error {
		chunk := fixed.NewBatch()
		return fixed.readBody(body, chunk, func() {
			use(chunk)
			chunk.Reset()
		})
	}
	batch := fixed.borrowBatch()
	err := fixed.readBody(body, batch, func() {
		if batch.reselect != nil || batch.SelectedBytes() > body.MostSelected {
			batch.unkept = batch.SelectedBytes()
			batch.resetSelections()
			batch.reselect = reselect
		}
	})
	return batch, err
}

// EachSelected calls use with batches that between them hold this one's
// selections, in order. As a rule that is just the batch itself.
func (b *Batch) EachSelected(use Stage) error {
	if b.reselect != nil {
		return b.reselect(use)
	}
	use(b)
	return nil
}

func (r *Router) readBody(body Body, into *Batch, afterChunk func()) error {
	stream, err := body.Open(r.Options())
	if err != nil {
		return err
	}
	defer stream.Close()
	return r.eachChunk(body.Name, stream, into, afterChunk)
}

func (r *Router) eachChunk(source string, stream *decode.Stream, into *Batch, afterChunk func()) error {
	worker := r.borrowWorker(stream)
	defer r.giveBack(worker, stream)
	chunk := chunks.Get().(*decode.Chunk)
	defer chunks.Put(chunk)
	for {
		err := stream.Next(chunk)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		// A chunk can hold tens of thousands of short records.
		for records := range slices.Chunk(chunk.Records, recordsAtOnce) {
			worker.Route(source, records, into)
			afterChunk()
		}
	}
}
