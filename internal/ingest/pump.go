package ingest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// pump reads an input on every core, and keeps its order. Its goroutines take whatever work
// is ready, so none waits for its turn: waking a goroutine costs a core a tenth of a piece's time.
// As a rule the one that has parsed a piece also takes it through the stages, while it is in that core's cache.
type pump struct {
	router     *Router
	stages     []Stage
	mostPieces int

	mu         sync.Mutex
	changed    sync.Cond // there may be work, or it has all been done
	pieces     []*piece  // those under way, in the order of the input
	spare      []*Batch
	isClaiming bool
	isOver     bool  // no more is claimed, since the input has ended or failed
	err        error // the first failure
}

// piecesAhead is how many pieces may wait for a stage that is slow for a moment, as when a table grows.
const piecesAhead = 14

// piece is a part of the input, on its way through the stages.
type piece struct {
	batch  *Batch
	passed int  // stages
	isBusy bool // it is being routed, or is in its next stage
}

// A pieceReader is one goroutine's way of reading the input.
type pieceReader interface {
	// claim takes the next piece, or returns [io.EOF]. Only one reader claims at a
	// time, so the order of claims is the order of the input.
	claim() error
	// route fills an empty batch from the piece that was claimed last.
	route(into *Batch) error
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
	cores := min(runtime.GOMAXPROCS(0), 16)
	p := &pump{router: r, stages: stages, mostPieces: cores + piecesAhead}
	p.changed.L = &p.mu

	var group sync.WaitGroup
	for range cores {
		group.Go(func() { p.work(ctx, newReader()) })
	}
	group.Wait()
	return p.err
}

// work is one goroutine's loop. It and the methods below hold mu, except within [pump.unlocked].
func (p *pump) work(ctx context.Context, reader pieceReader) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.isOver || len(p.pieces) > 0 {
		switch ready := p.ready(); {
		case ready != nil:
			p.advance(ready)
		case !p.isOver && !p.isClaiming && len(p.pieces) < p.mostPieces:
			p.read(ctx, reader)
		default:
			p.changed.Wait()
		}
	}
	p.changed.Broadcast()
}

// unlocked does some slow work, and lets others take whatever is ready meanwhile.
func (p *pump) unlocked(do func()) {
	p.changed.Broadcast()
	p.mu.Unlock()
	defer p.mu.Lock()
	do()
}

// ready returns the oldest piece that can enter its next stage, or nil. That is one whose
// predecessor has left that stage, so each stage gets one batch at a time, and in order.
func (p *pump) ready() *piece {
	for i, candidate := range p.pieces {
		if !candidate.isBusy && (i == 0 || p.pieces[i-1].passed > candidate.passed) {
			return candidate
		}
	}
	return nil
}

// advance takes a piece through one stage.
func (p *pump) advance(ready *piece) {
	ready.isBusy = true
	p.unlocked(func() { p.stages[ready.passed](ready.batch) })
	ready.isBusy = false
	ready.passed++
	if ready.passed == len(p.stages) { // which only the oldest can have done
		p.pieces = slices.Delete(p.pieces, 0, 1)
		p.spare = append(p.spare, ready.batch)
	}
}

// read claims the next piece and routes it, or notes why there is none.
func (p *pump) read(ctx context.Context, reader pieceReader) {
	err := ctx.Err()
	if err == nil {
		p.isClaiming = true
		p.unlocked(func() { err = reader.claim() })
		p.isClaiming = false
	}
	switch {
	case p.isOver: // an earlier piece has failed meanwhile
		return
	case errors.Is(err, io.EOF):
		p.isOver = true
		return
	case err != nil:
		p.fail(err)
		return
	}

	claimed := &piece{batch: p.takeBatch(), isBusy: true}
	p.pieces = append(p.pieces, claimed)
	p.unlocked(func() {
		claimed.batch.Reset()
		err = reader.route(claimed.batch)
	})
	claimed.isBusy = false
	if err != nil {
		p.fail(err)
	}
}

func (p *pump) fail(err error) {
	p.isOver = true
	p.err = cmp.Or(p.err, err)
}

// takeBatch returns the batch that was used last, which is likeliest to be in the cache.
func (p *pump) takeBatch() *Batch {
	if len(p.spare) == 0 {
		return p.router.NewBatch()
	}
	b := p.spare[len(p.spare)-1]
	p.spare = p.spare[:len(p.spare)-1]
	return b
}
