package ingest

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/decode"
)

// A Stage takes batches one at a time, in the input's order. It must not keep them.
type Stage func(*Batch)

// pump reads one stream on every core. Each worker takes a chunk, parses it, and
// carries the batch through the stages itself while it is still in its cache.
type pump struct {
	stream *decode.Stream
	stages []Stage

	reading sync.Mutex
	turn    chan struct{} // closed when the newest chunk has entered the stages
	err     error

	// A worker locks the next gate before it unlocks its own, so none overtakes
	// another, yet different stages work at once.
	gates []sync.Mutex
}

// Pump routes all of a stream through the stages, of which there is at least one.
func (r *Router) Pump(ctx context.Context, source string, stream *decode.Stream, stages []Stage) error {
	p := &pump{stream: stream, stages: stages, turn: make(chan struct{}), gates: make([]sync.Mutex, len(stages))}
	close(p.turn)

	var workers sync.WaitGroup
	// One more than the cores, so that a core has work while a worker waits its turn.
	for range min(runtime.GOMAXPROCS(0), 16) + 1 {
		workers.Go(func() {
			worker, batch := r.NewWorker(stream.NewParser(), stream.Format, stream.Decimal), r.NewBatch()
			var chunk decode.Chunk
			for {
				mine, next, ok := p.read(ctx, &chunk)
				if !ok {
					return
				}
				batch.Reset()
				worker.Route(source, chunk.Records, batch)
				p.carry(batch, mine, next)
			}
		})
	}
	workers.Wait()
	if errors.Is(p.err, io.EOF) {
		return nil
	}
	return p.err
}

func (p *pump) read(ctx context.Context, chunk *decode.Chunk) (mine, next chan struct{}, ok bool) {
	p.reading.Lock()
	defer p.reading.Unlock()
	if p.err == nil {
		p.err = ctx.Err()
	}
	if p.err == nil {
		p.err = p.stream.Next(chunk)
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

// Collect routes all of a stream into one batch.
func (r *Router) Collect(source string, stream *decode.Stream) (*Batch, error) {
	worker, batch := r.NewWorker(stream.NewParser(), stream.Format, stream.Decimal), r.NewBatch()
	var chunk decode.Chunk
	for {
		if err := stream.Next(&chunk); errors.Is(err, io.EOF) {
			return batch, nil
		} else if err != nil {
			return nil, err
		}
		worker.Route(source, chunk.Records, batch)
	}
}
