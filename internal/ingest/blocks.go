package ingest

import (
	"context"
	"io"
)

// Blocks is the [Source] for an archived period: its blocks from the number
// First up to End, which is not included. Each block makes one batch.
type Blocks struct {
	First, End uint64
	// Read gets a block by its number, into buf, which it may grow. It is called
	// on several goroutines at once, each with a buffer of its own.
	Read func(number uint64, buf *[]byte) (Block, error)
}

// Feed reads and routes the blocks on every core.
func (s Blocks) Feed(ctx context.Context, to Pipeline) error {
	if s.First >= s.End {
		return nil
	}
	router := to.Router()
	next := s.First
	return router.pump(ctx, to.Stages, func() pieceReader {
		return &blockReader{source: s, next: &next, worker: router.NewWorker(nil, "", "")}
	})
}

// blockReader claims only a number, so that the slow work of unsealing and
// unpacking a block is done on all cores at once.
type blockReader struct {
	source Blocks
	next   *uint64 // the first block that no reader has claimed, shared by them all
	worker *Worker

	number uint64
	buf    []byte
}

func (r *blockReader) claim() error {
	if *r.next >= r.source.End {
		return io.EOF
	}
	r.number = *r.next
	*r.next++
	return nil
}

func (r *blockReader) route(into *Batch) error {
	block, err := r.source.Read(r.number, &r.buf)
	if err != nil {
		return err
	}
	return r.worker.replayBlock(block, into)
}
