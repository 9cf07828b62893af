package ingest

import (
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// spares is what one router's requests have finished with. Making a worker and growing
// a batch cost more than routing a few hundred events does.
type spares struct {
	workers sync.Pool // for JSON, whose parser does not depend on the input
	batches sync.Pool
}

// chunks spares each request the memory of one. A batch keeps nothing that points into one.
var chunks = sync.Pool{New: func() any { return new(decode.Chunk) }}

// mostSpare is the size past which a batch is not worth the memory that it would hold.
const mostSpare = 4 << 20

// ForRequests returns a router for requests' bodies, which also fills each batch's InArrays.
// Keep it for as long as r is in force. Of the other kinds of router, only [Router.Sampling] may be made from it.
func (r Router) ForRequests() *Router {
	r.watchArrays()
	r.spares = &spares{}
	return &r
}

func (r *Router) borrowWorker(stream *decode.Stream) *Worker {
	if r.spares != nil && stream.Format == decode.JSON {
		if w, found := r.spares.workers.Get().(*Worker); found {
			w.Router = r // which may have another sampler or clock
			return w
		}
	}
	return r.NewWorker(stream.NewParser(), stream.Format, stream.Decimal)
}

func (r *Router) giveBack(w *Worker, stream *decode.Stream) {
	if r.spares != nil && stream.Format == decode.JSON {
		r.spares.workers.Put(w)
	}
}

func (r *Router) borrowBatch() *Batch {
	if r.spares != nil {
		if b, found := r.spares.batches.Get().(*Batch); found {
			return b
		}
	}
	b := r.NewBatch()
	b.spares = r.spares
	return b
}

// Release lets a later request use the memory of a body's batch. Nothing of it may be read afterwards.
func (b *Batch) Release() {
	const perEvent = 64
	size := b.SelectedBytes() + perEvent*len(b.Events) + len(b.Archived.Rows)
	for _, c := range b.Copies {
		size += len(c.Data)
	}
	if b.spares != nil && size <= mostSpare {
		b.Reset()
		b.spares.batches.Put(b)
	}
}
