package api

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/tracker"
	"github.com/noisefloor-dp/noisefloor/internal/pii/drift"
)

// takeTracked takes an SDK's events. With a secret key, they go the way of any request of events.
func (s *server) takeTracked(t *trackerRequest) error {
	if err := checkCoding(t.r, t.w); err != nil {
		return err
	}
	key, inHeader := writeKey(t.r)
	if !s.isSecret(key) {
		return s.takePublic(t, key, inHeader)
	}
	if err := s.checkKey(t, key, inHeader); err != nil {
		return err
	}
	if err := checkOpen(t.ctx, t.input); err != nil {
		return err
	}
	// From here on, windows wait for this request.
	arrived := s.arrivals[t.dataset].Arrive()
	defer arrived.Done()

	body, release, err := s.admission.upload(t.ctx, t.dataset, arrived)
	if err != nil {
		return failedUpload(err, maxRequest)
	}
	defer release()

	// Events are larger than their request, so a first try at the body's own size would be wasted.
	likelySize := min(2*int64(len(body)), maxRequest)
	return s.commitTracked(t, arrived, likelySize, func(limit int64) (*tracker.Events, error) {
		unpacked, err := inflate(t.r, body, limit)
		if err != nil {
			return nil, err
		}
		return t.translate(unpacked, limit)
	})
}

// commitTracked routes a request's events, and answers once they are on disk.
func (s *server) commitTracked(t *trackerRequest, arrived *arrival.Request, size int64, translate func(limit int64) (*tracker.Events, error)) error {
	parse := func(limit int64) (*ingest.Batch, error) {
		events, err := translate(limit)
		if err != nil {
			return nil, err
		}
		sampler := t.input.Drift().From(drift.Sender{IsStandard: standardFields[t.protocol], IsStranger: t.grant.Public})
		return routeEvents(t.r, events.Open, s.routerOf(t.dataset, t.input).Sampling(sampler), limit)
	}
	batch, release, err := s.admission.unpack(t.r.Context(), size, parse)
	if err != nil {
		return untranslated(err, maxRequest)
	}
	defer release()

	if batch.Records > 0 && len(batch.Events) == 0 {
		t.input.Count(batch)
		return t.acknowledge(&Receipt{Received: batch.Records, Dropped: describeDrops(sendersDrops(batch))})
	}
	receipt, err := accept(t.ctx, t.input, engine.Request{Batch: batch, Arrived: arrived.CountsFrom()}, parse)
	if err != nil {
		return err
	}
	return t.acknowledge(receipt)
}

// failedUpload explains a body that did not come whole. Unless it is too large, another try may bring it.
func failedUpload(err error, limit int64) error {
	if _, overLimit := errors.AsType[*http.MaxBytesError](err); overLimit || errors.Is(err, decode.ErrTooLarge) {
		return untranslated(decode.ErrTooLarge, limit)
	}
	return huma.Error503ServiceUnavailable("the body did not arrive whole; send the request again")
}

// untranslated explains why a body gave no events.
func untranslated(err error, limit int64) error {
	if errors.Is(err, decode.ErrTooLarge) {
		message := fmt.Sprintf("the request's events come to over %d MiB, so none was taken; send smaller batches", limit>>20)
		return huma.NewError(http.StatusRequestEntityTooLarge, message)
	}
	return unreadBody(err)
}

// inflate undoes a body's Content-Encoding, as far as a limit. If it fails, it also returns what it had unpacked.
func inflate(r *http.Request, body []byte, limit int64) ([]byte, error) {
	var in io.ReadCloser
	var err error
	coding := contentCoding(r)
	switch coding {
	case "gzip":
		in, err = gzip.NewReader(bytes.NewReader(body))
	case "deflate":
		in, err = zlib.NewReader(bytes.NewReader(body))
	case "zstd":
		in, err = openZstd(body)
	default:
		return body, nil
	}
	if err == nil {
		defer in.Close()
		body, err = io.ReadAll(io.LimitReader(in, limit+1))
	}
	if err != nil {
		return body, fmt.Errorf("the body is not whole %s, which its Content-Encoding says that it is", coding)
	}
	if int64(len(body)) > limit {
		return body, decode.ErrTooLarge
	}
	return body, nil
}

// openZstd allows the largest window that HTTP does (RFC 9659).
func openZstd(body []byte) (io.ReadCloser, error) {
	z, err := zstd.NewReader(bytes.NewReader(body), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
	if err != nil {
		return nil, err
	}
	return z.IOReadCloser(), nil
}
