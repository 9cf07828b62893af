package ingest

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// pump reads an input on every core, and keeps its order. Each goroutine claims
// a piece of the input, parses it, and carries the batch through the stages
// itself, while that is still in its core's cache.
type pump struct {
	stages []Stage

	claiming sync.Mutex    // guards the two below, and is never held with a gate
	entered  chan struct{} // closed when the newest piece has entered the stages
	err      error         // why no more can be claimed, which is io.EOF if all is well

	// There is a gate for each stage. A goroutine locks the next gate before it
	// unlocks its own, so none overtakes another, yet different stages work at once.
	gates []sync.Mutex
}

// A pieceReader is one goroutine's way of reading the input.
type pieceReader interface {
	// claim takes the next piece, or returns [io.EOF]. Only one reader claims at a
	// time, so the order of claims is the order of the input.
	claim() error
	// route fills an empty batch from the piece that was claimed last.
	route(into *Batch) error
}

// turn is a piece's place in the queue for the first stage.
type turn struct {
	previous <-chan struct{} // closed when the piece before it has entered
	entered  chan<- struct{} // for it to close when it has
}

// Pump routes all of a stream through the stages, of which there is at least
// one. The source's name is for the drop counts.
func (r *Router) Pump(ctx context.Context, source string, stream *decode.Stream, stages []Stage) error {
	return r.pump(ctx, stages, func() pieceReader {
		worker := r.NewWorker(stream.NewParser(), stream.Format, stream.Decimal)
		return &chunkReader{source: source, stream: stream, worker: worker}
	})
}

// chunkReader reads a stream, whose pieces are chunks of whole records.
type chunkReader struct {
	source string
	stream *decode.Stream
	worker *Worker
	chunk  decode.Chunk
}

func (r *chunkReader) claim() error { return r.stream.Next(&r.chunk) }

func (r *chunkReader) route(into *Batch) error {
	r.worker.Route(r.source, r.chunk.Records, into)
	return nil
}

func (r *Router) pump(ctx context.Context, stages []Stage, newReader func() pieceReader) error {
	p := &pump{stages: stages, entered: make(chan struct{}), gates: make([]sync.Mutex, len(stages))}
	close(p.entered) // the first piece waits for no other

	group, ctx := errgroup.WithContext(ctx)
	// One more than the cores, so that a core has work while a goroutine waits its turn.
	for range min(runtime.GOMAXPROCS(0), 16) + 1 {
		group.Go(func() error { return p.work(ctx, newReader(), r.NewBatch()) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if errors.Is(p.err, io.EOF) {
		return nil
	}
	return p.err
}

// work is one goroutine's loop.
func (p *pump) work(ctx context.Context, reader pieceReader, batch *Batch) error {
	for {
		t, ok := p.claim(ctx, reader)
		if !ok {
			return nil
		}
		err := reader.route(batch)
		// A piece that has failed still takes its turn, or those behind it would wait for ever.
		p.carry(batch, t)
		if err != nil {
			return err
		}
		batch.Reset()
	}
}

// claim gives the reader the next piece. If there is none, p.err says why.
func (p *pump) claim(ctx context.Context, reader pieceReader) (turn, bool) {
	p.claiming.Lock()
	defer p.claiming.Unlock()
	if p.err == nil {
		p.err = ctx.Err()
	}
	if p.err == nil {
		p.err = reader.claim()
	}
	if p.err != nil {
		return turn{}, false
	}
	previous := p.entered
	p.entered = make(chan struct{})
	return turn{previous: previous, entered: p.entered}, true
}

// carry takes a batch through every stage, behind the batch before it.
func (p *pump) carry(b *Batch, t turn) {
	<-t.previous
	p.gates[0].Lock()
	close(t.entered)
	for i, stage := range p.stages {
		stage(b)
		if i+1 < len(p.gates) {
			p.gates[i+1].Lock()
		}
		p.gates[i].Unlock()
	}
}
