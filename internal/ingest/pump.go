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

// A Stage takes batches one at a time, in the input's order. It must not keep them.
type Stage func(*Batch)

// pump works on every core. Each worker takes a piece of the input, parses it,
// and carries the batch through the stages itself while it is still in its cache.
type pump struct {
	stages []Stage

	reading sync.Mutex
	turn    chan struct{} // closed when the newest piece has entered the stages
	err     error

	// A worker locks the next gate before it unlocks its own, so none overtakes
	// another, yet different stages work at once.
	gates []sync.Mutex
}

// A hand is one worker's share of the work. Only one at a time takes a piece,
// until that returns [io.EOF].
type hand struct {
	take  func() error
	route func(*Batch) error
}

// Pump routes all of a stream through the stages, of which there is at least one.
func (r *Router) Pump(ctx context.Context, source string, stream *decode.Stream, stages []Stage) error {
	return r.pump(ctx, stages, func() hand {
		worker, chunk := r.NewWorker(stream.NewParser(), stream.Format, stream.Decimal), &decode.Chunk{}
		return hand{func() error { return stream.Next(chunk) }, func(b *Batch) error {
			worker.Route(source, chunk.Records, b)
			return nil
		}}
	})
}

// Replay is [Router.Pump] for so many archived blocks, which read gets by number.
func (r *Router) Replay(ctx context.Context, blocks uint64, read func(n uint64, buf *[]byte) (Block, error), stages []Stage) error {
	if blocks == 0 {
		return nil
	}
	var taken uint64
	return r.pump(ctx, stages, func() hand {
		var mine uint64
		var buf []byte
		worker := r.NewWorker(nil, "", "")
		return hand{func() error {
			if mine, taken = taken, taken+1; mine >= blocks {
				return io.EOF
			}
			return nil
		}, func(b *Batch) error {
			block, err := read(mine, &buf)
			if err != nil {
				return err
			}
			return worker.replayBlock(block, b)
		}}
	})
}

func (r *Router) pump(ctx context.Context, stages []Stage, newHand func() hand) error {
	p := &pump{stages: stages, turn: make(chan struct{}), gates: make([]sync.Mutex, len(stages))}
	close(p.turn)

	workers, ctx := errgroup.WithContext(ctx)
	// One more than the cores, so that a core has work while a worker waits its turn.
	for range min(runtime.GOMAXPROCS(0), 16) + 1 {
		workers.Go(func() (err error) {
			for h, batch := newHand(), r.NewBatch(); err == nil; batch.Reset() {
				mine, next, ok := p.take(ctx, h)
				if !ok {
					break
				}
				err = h.route(batch)
				p.carry(batch, mine, next)
			}
			return err
		})
	}
	if err := workers.Wait(); err != nil || errors.Is(p.err, io.EOF) {
		return err
	}
	return p.err
}

func (p *pump) take(ctx context.Context, h hand) (mine, next chan struct{}, ok bool) {
	p.reading.Lock()
	defer p.reading.Unlock()
	if p.err == nil {
		p.err = ctx.Err()
	}
	if p.err == nil {
		p.err = h.take()
	}
	mine, p.turn = p.turn, make(chan struct{})
	return mine, p.turn, p.err == nil
}

func (p *pump) carry(b *Batch, mine, next chan struct{}) {
	<-mine
	p.gates[0].Lock()
	close(next)
	for i, stage := range p.stages {
		stage(b)
		if i+1 < len(p.gates) {
			p.gates[i+1].Lock()
		}
		p.gates[i].Unlock()
	}
}
