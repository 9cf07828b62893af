package api

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/noisefloor-dp/noisefloor/internal/auth"
	"github.com/noisefloor-dp/noisefloor/internal/decode"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
)

const (
	postEvents = "post-events"
	maxRequest = 32 << 20
	uploadTime = 5 * time.Minute
)

func (s *server) eventRoutes() {
	op := operation(postEvents, http.MethodPost, "/v1/datasets/{name}/events", "Send events", auth.Admin, auth.Ingest)
	text := &huma.Schema{Type: "string"}
	op.Description = "Up to 32 MiB, plain or compressed with gzip or zstd. A 200 means that the events are on disk."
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

func (s *server) takeEvents(ctx huma.Context) (*Receipt, error) {
	name := ctx.Param("name")
	if err := maySee(ctx.Context(), name); err != nil {
		return nil, err
	}
	if _, err := s.engine.Router(name); err != nil {
		return nil, err
	}
	if s.monitor.Shortage() != nil {
		ctx.SetHeader("Retry-After", "5")
		return nil, huma.Error503ServiceUnavailable("input is paused; send the request again later")
	}

	r, w := humago.Unwrap(ctx)
	_ = ctx.SetReadDeadline(time.Now().Add(uploadTime)) // a server that cannot has its own
	var batch *ingest.Batch
	body, err := readBody(r, w)
	if err == nil { // the policy is taken only now, since a body can be slow to come
		router, _ := s.engine.Router(name)
		batch, err = readEvents(r, bytes.NewReader(body), router)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || errors.Is(err, decode.ErrTooLarge) {
		return nil, huma.NewError(http.StatusRequestEntityTooLarge, "the request is over 32 MiB, so none of it was taken; send it in parts")
	}
	if err != nil {
		return nil, huma.Error400BadRequest("nothing was taken: " + err.Error())
	}

	receipt, err := receiptFor(batch)
	if from, archived := s.engine.ArchivedFrom(name); archived && err == nil {
		for _, event := range batch.Events {
			if event.Time < from {
				receipt.TooOld++
			}
		}
	}
	repeated := false
	if err == nil {
		var hash [sha256.Size]byte
		key := idempotencyKey(ctx)
		if key != "" {
			hash = sha256.Sum256(body)
		}
		repeated, err = s.engine.Accept(name, batch, key, hash[:])
	}
	if errors.Is(err, engine.ErrTripped) {
		ctx.SetHeader("Retry-After", "30")
		return nil, huma.Error503ServiceUnavailable(err.Error())
	}
	if !repeated && (err == nil || receipt == nil) {
		s.monitor.Count(name, batch)
	}
	return receipt, err
}

// idempotencyKey is the sender's own, so that one producer's keys neither
// swallow nor reveal another's.
func idempotencyKey(ctx huma.Context) string {
	if key := ctx.Header("Idempotency-Key"); key != "" {
		return fmt.Sprintf("%q %s", grantOf(ctx.Context()).Name, key)
	}
	return ""
}
