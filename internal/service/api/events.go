package api

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
)

const postEvents = "post-events"

func (s *server) eventRoutes() {
	op := operation(postEvents, http.MethodPost, "/v1/datasets/{name}/events", "Send events", auth.Admin, auth.Ingest)
	text := &huma.Schema{Type: "string"}
	op.Description = "Up to 32 MiB, plain or compressed with gzip, zstd or deflate. A 200 means that the events are on disk."
	op.Parameters = []*huma.Param{
		{Name: "name", In: "path", Required: true, Schema: text},
		{Name: "Idempotency-Key", In: "header", Schema: text, Description: "A request sent again with the same key, within a day, counts once"},
	}
	op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
		"application/x-ndjson": {Schema: text},
		"application/json":     {Schema: &huma.Schema{Type: "array", Items: &huma.Schema{Type: "object"}}},
		"text/csv":             {Schema: text},
	}}
	schema := s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Receipt](), true, "")
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{"application/json": {Schema: schema}}}}
	s.api.OpenAPI().AddOperation(&op)

	// The body is not JSON, so this is not a typed handler.
	s.api.Adapter().Handle(&op, s.api.Middlewares().Handler(func(ctx huma.Context) {
		receipt, err := s.takeEvents(ctx)
		if err != nil {
			s.refuse(ctx, err)
			return
		}
		ctx.SetHeader("Content-Type", "application/json")
		_ = json.NewEncoder(ctx.BodyWriter()).Encode(receipt) // the client has gone
	}))
}

// takeEvents reads a request, parses it and gives it to the engine. What can be
// refused from the headers is refused first, so that it holds up no window.
func (s *server) takeEvents(ctx huma.Context) (*Receipt, error) {
	name := ctx.Param("name")
	input, err := s.input(ctx.Context(), name)
	if err != nil {
		return nil, err
	}
	if err := checkOpen(ctx, input); err != nil {
		return nil, err
	}
	r, w := humago.Unwrap(ctx)
	if err := checkReadable(r, w); err != nil {
		return nil, err
	}
	// From here on, windows wait for this request.
	arrived := s.arrivals[name].Arrive()
	defer arrived.Done()

	body, releaseBody, err := s.admission.upload(ctx, name, arrived)
	if err != nil {
		return nil, unreadBody(err)
	}
	defer releaseBody()

	parse := func(limit int64) (*ingest.Batch, error) {
		router := s.routerOf(name, input) // the policy is taken only now, since a body can be slow to come
		return readEvents(r, body, router, limit)
	}
	batch, releaseBatch, err := s.admission.unpack(ctx.Context(), int64(len(body)), parse)
	if err != nil {
		return nil, unreadBody(err)
	}
	defer releaseBatch()

	request := engine.Request{Batch: batch, Arrived: arrived.CountsFrom(), Key: idempotencyKey(ctx)}
	if request.Key != "" {
		hash := sha256.Sum256(body)
		request.BodyHash = hash[:]
	}
	return accept(ctx, input, request, parse)
}

// unreadBody explains why a body gave no batch.
func unreadBody(err error) error {
	_, overLimit := errors.AsType[*http.MaxBytesError](err)
	_, explained := errors.AsType[huma.StatusError](err)
	switch {
	case overLimit || errors.Is(err, decode.ErrTooLarge):
		return huma.NewError(http.StatusRequestEntityTooLarge, "the request is over 32 MiB, so none of it was taken; send it in parts")
	case explained || errors.Is(err, context.Canceled):
		return err
	}
	return huma.Error400BadRequest("nothing was taken: " + err.Error())
}

// accept gives a request to its dataset, unless nothing in it is usable. parse is what made its batch.
func accept(ctx huma.Context, input Input, request engine.Request, parse func(limit int64) (*ingest.Batch, error)) (*Receipt, error) {
	batch := request.Batch
	receipt, err := receiptFor(batch)
	if err != nil {
		input.Count(batch)
		return nil, err
	}
	if from, archived := input.ArchivedFrom(); archived {
		receipt.TooOld = batch.RecordsBefore(from)
	}

	accepted, err := input.Accept(ctx.Context(), request, func() (*ingest.Batch, error) { return parse(maxRequest) })
	if errors.Is(err, engine.ErrTripped) {
		ctx.SetHeader("Retry-After", "30")
		return nil, huma.Error503ServiceUnavailable(err.Error())
	}
	if errors.Is(err, engine.ErrUnavailable) {
		return nil, tryLater(ctx, err.Error())
	}
	if err != nil {
		return nil, err
	}
	if !accepted.Repeated {
		input.Count(batch)
	}
	receipt.Late = batch.RecordsBefore(accepted.LateBefore)
	if receipt.Late > 0 {
		receipt.LateBefore = new(time.Unix(accepted.LateBefore, 0).UTC())
	}
	return receipt, nil
}

// idempotencyKey is the sender's own, so that one producer's keys neither
// swallow nor reveal another's.
func idempotencyKey(ctx huma.Context) string {
	if key := ctx.Header("Idempotency-Key"); key != "" {
		return fmt.Sprintf("%q %s", grantOf(ctx.Context()).Name, key)
	}
	return ""
}
