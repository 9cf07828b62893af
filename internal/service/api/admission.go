package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"runtime"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/sync/semaphore"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

const (
	maxRequest   = 32 << 20
	smallRequest = 1 << 20
	// A body of up to this size is read at once. It costs little more than its connection.
	tinyRequest = 64 << 10

	uploadTime = 5 * time.Minute
	// An upload that holds room, and sends nothing for this long, is cut off.
	uploadSilence = 30 * time.Second
)

// admission bounds the memory that requests of events hold. One that does not
// fit waits its turn. It has arrived by then, so waiting makes no event late.
//
// A request takes from sent, then from unpacked, then a parser, and never in
// another order, so no two can wait for each other.
type admission struct {
	// Bodies as they came. A slow sender holds these for long, so each dataset has its own.
	sent     map[string]byteBudget
	unpacked byteBudget // stands for the batches, which are a few times that size
	// Parsing keeps a core busy, so more at once would gain nothing, and each
	// may hold a decompressor's window.
	smallParsers *semaphore.Weighted
}

func newAdmission(maxState int64, datasets ...string) *admission {
	large := min(max(maxState/16, maxRequest), 8*maxRequest)
	sent := map[string]byteBudget{}
	for _, name := range datasets {
		sent[name] = newByteBudget(2 * large) // so that one slow upload does not stop the rest
	}
	return &admission{
		sent:         sent,
		unpacked:     newByteBudget(large),
		smallParsers: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)) + 1),
	}
}

// byteBudget is bytes that requests take and give back. Small requests have one of their own, so that
// they never queue behind large ones.
type byteBudget struct{ small, large *semaphore.Weighted }

func newByteBudget(large int64) byteBudget {
	return byteBudget{small: semaphore.NewWeighted(32 * smallRequest), large: semaphore.NewWeighted(large)}
}

// take waits until n bytes are free, and returns what gives them back.
func (a byteBudget) take(ctx context.Context, n int64) (release func(), err error) {
	lane := a.large
	if n <= smallRequest {
		lane = a.small
	}
	if err := lane.Acquire(ctx, n); err != nil {
		return nil, err
	}
	return func() { lane.Release(n) }, nil
}

// upload reads a request's body. Unless it fails, call release once the body is no longer needed.
func (a *admission) upload(ctx huma.Context, dataset string, arrived *arrival.Request) (body []byte, release func(), err error) {
	r, w := humago.Unwrap(ctx)
	if r.ContentLength > maxRequest {
		return nil, nil, decode.ErrTooLarge
	}
	in := http.MaxBytesReader(w, r.Body, maxRequest)
	buffer := bodies.Get().(*bytes.Buffer)
	giveBack := func() {
		if buffer.Cap() <= 2*smallRequest {
			buffer.Reset()
			bodies.Put(buffer)
		}
	}
	read := func(from io.Reader) {
		_ = ctx.SetReadDeadline(time.Now().Add(uploadTime)) // a server that cannot has its own
		arrived.Upload(func() { _, err = buffer.ReadFrom(from) })
	}

	// A body of unknown length is taken for the largest, once it has proved not to be tiny.
	size := r.ContentLength
	if size <= tinyRequest {
		buffer.Grow(int(max(size, 0)) + bytes.MinRead)
		read(io.LimitReader(in, tinyRequest+1))
		if err != nil || buffer.Len() <= tinyRequest {
			return buffer.Bytes(), giveBack, err
		}
		size = maxRequest
	}

	releaseRoom, err := a.sent[dataset].take(r.Context(), size)
	if err != nil {
		return nil, nil, err
	}
	buffer.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
	read(impatientReader{in, ctx, time.Now().Add(uploadTime)})
	if err != nil {
		releaseRoom()
		return nil, nil, err
	}
	return buffer.Bytes(), func() {
		giveBack()
		releaseRoom()
	}, nil
}

// bodies has the buffers of small requests that have been answered.
var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// impatientReader reads a body whose sender may not fall silent.
type impatientReader struct {
	body     io.Reader
	request  huma.Context
	deadline time.Time // of the whole upload
}

func (r impatientReader) Read(p []byte) (int, error) {
	_ = r.request.SetReadDeadline(time.Now().Add(min(uploadSilence, time.Until(r.deadline)))) // a server that cannot has its own
	return r.body.Read(p)
}

// unpack calls parse with the most that it may unpack. Unless it fails, call
// release once the batch is no longer needed.
//
// What a compressed body unpacks to is known only by unpacking it. So it is tried
// as if it were plain, then as if it were small, and only then as the largest.
func (a *admission) unpack(ctx context.Context, sent int64, parse func(limit int64) (*ingest.Batch, error)) (*ingest.Batch, func(), error) {
	var err error
	tried := int64(0)
	for _, limit := range []int64{max(sent, tinyRequest), smallRequest, maxRequest} {
		if limit <= tried {
			continue
		}
		tried = limit
		var release func()
		release, err = a.unpacked.take(ctx, limit)
		if err != nil {
			return nil, nil, err
		}
		var batch *ingest.Batch
		batch, err = a.parse(ctx, limit, parse)
		if err == nil {
			return batch, func() {
				batch.Release()
				release()
			}, nil
		}
		release()
		if !errors.Is(err, decode.ErrTooLarge) {
			break
		}
	}
	return nil, nil, err
}

func (a *admission) parse(ctx context.Context, limit int64, parse func(limit int64) (*ingest.Batch, error)) (*ingest.Batch, error) {
	if limit <= smallRequest { // few large ones fit at once in any case
		if err := a.smallParsers.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer a.smallParsers.Release(1)
	}
	return parse(limit)
}
