package api

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/noisefloor-dp/noisefloor/internal/auth"
	"github.com/noisefloor-dp/noisefloor/internal/decode"
	"github.com/noisefloor-dp/noisefloor/internal/drop"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
)

const (
	postEvents = "post-events"
	maxRequest = 32 << 20
	uploadTime = 5 * time.Minute
)

// Receipt is the reply to a request of events. It follows from the request
// alone: it never tells what bounding, a filter or a closed window left out,
// since that would depend on other events.
type Receipt struct {
	Received int64     `json:"received"`
	Accepted int64     `json:"accepted" doc:"Events with a person and a time, now on disk"`
	Dropped  []Dropped `json:"dropped,omitempty"`
	TooOld   int64     `json:"too_old_to_archive,omitempty" doc:"Of those accepted, the ones that the archive no longer takes"`
}

// Dropped is the events of a request that were unusable for one reason.
type Dropped struct {
	Reason string  `json:"reason"`
	Why    string  `json:"why"`
	Events int64   `json:"events"`
	Lines  []int64 `json:"lines" doc:"The first few"`
}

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

func readBody(r *http.Request, w http.ResponseWriter) ([]byte, error) {
	if r.ContentLength > maxRequest {
		return nil, decode.ErrTooLarge
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 1<<20)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxRequest))
	return body.Bytes(), err
}

func readEvents(r *http.Request, body io.Reader, router *ingest.Router) (*ingest.Batch, error) {
	options := router.Options()
	options.MaxBytes = maxRequest
	// What the request says of itself outranks how the dataset's files are written.
	media, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch {
	case strings.Contains(media, "json"):
		options.Format, options.Encoding = decode.JSON, ""
	case media == "text/csv" || media == "text/tab-separated-values":
		options.Format = decode.CSV
	case options.Format == decode.Parquet:
		options.Format = decode.Detect
	}
	if charset := parameters["charset"]; charset != "" {
		options.Encoding = charset
	}
	body, isParquet := decode.IsParquet(body)
	if isParquet { // a few bytes of it can unpack to gigabytes, before any limit can count them
		return nil, errors.New("this is Parquet, which only files may be; send JSON Lines, a JSON array or CSV")
	}
	stream, err := decode.Open(body, "", options)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return router.Collect("request", stream)
}

// receiptFor sums up a batch, or refuses one that holds nothing like an event.
func receiptFor(b *ingest.Batch) (*Receipt, error) {
	receipt := &Receipt{Received: b.Records, Accepted: int64(len(b.Events))}
	var unreadable int64
	for _, c := range b.Drops.Counts() {
		if c.Metric != "" {
			continue
		}
		dropped := Dropped{Reason: c.Reason.Code(), Why: c.Reason.String(), Events: c.Events}
		for _, place := range c.First {
			dropped.Lines = append(dropped.Lines, place.Line)
		}
		if receipt.Dropped = append(receipt.Dropped, dropped); c.Reason.Unreadable() {
			unreadable += c.Events
		}
	}
	if b.Records == 0 || unreadable < b.Records {
		return receipt, nil
	}
	first, status := receipt.Dropped[0], http.StatusBadRequest
	if first.Reason == drop.TooLarge.Code() {
		status = http.StatusRequestEntityTooLarge
	}
	return nil, huma.NewError(status, fmt.Sprintf("no event could be read; line %d is %s. Send JSON Lines, a JSON array or CSV", first.Lines[0], first.Why))
}
