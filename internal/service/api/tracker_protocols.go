package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/tracker"
)

// protocol is the kind of SDK that a route serves.
type protocol int

const (
	segment protocol = iota // RudderStack's too
	otlp
	snowplow
)

// standardFields tells, for each protocol, the fields that its SDKs send unasked.
var standardFields = map[protocol]func(path string) bool{
	segment:  tracker.IsSegments,
	otlp:     tracker.IsOTLPs,
	snowplow: tracker.IsSnowplows,
}

// translate turns an unpacked body into events of at most limit bytes.
func (t *trackerRequest) translate(body []byte, limit int64) (*tracker.Events, error) {
	request := tracker.Request{Body: body, Received: t.received, MaxBytes: limit}
	switch {
	case t.protocol == snowplow:
		return tracker.Snowplow(request)
	case t.protocol == otlp && t.isProtobuf():
		return tracker.OTLPProtobuf(request)
	case t.protocol == otlp:
		return tracker.OTLPJSON(request)
	}
	call, known := tracker.SegmentCall(cmp.Or(t.r.PathValue("call"), tracker.Batch))
	if !known {
		return nil, huma.Error404NotFound("there is no such call; send to batch, track, page, screen, identify, group or alias")
	}
	return tracker.Segment(request, call)
}

// isProtobuf is all that a body's type is read for. Pages call their JSON plain text, to be spared a preflight.
func (t *trackerRequest) isProtobuf() bool {
	return strings.Contains(strings.ToLower(t.r.Header.Get("Content-Type")), "protobuf")
}

// acknowledge tells the SDK not to send a request again. The receipt follows from
// the request and the clock. A public key is not told of lateness or of the archive,
// which would show a stranger the metrics' windows and how long events are kept.
func (t *trackerRequest) acknowledge(receipt *Receipt) error {
	if t.grant.Public {
		receipt = &Receipt{Received: receipt.Received, Accepted: receipt.Accepted, Dropped: receipt.Dropped}
	}
	rejected, remarks := remarksOn(receipt)
	switch {
	case t.protocol == otlp:
		// Many logs are of nobody, so a request of only those is no mistake.
		t.replyOTLP(http.StatusOK, tracker.OTLPReply(t.isProtobuf(), rejected, remarks))
	case receipt.Accepted == 0 && rejected > 0:
		return huma.Error400BadRequest("no event is usable, so nothing was taken: " + remarks)
	default:
		t.replyJSON(struct {
			Success bool `json:"success"`
			*Receipt
		}{true, receipt})
	}
	return nil
}

// remarksOn puts in words what did not go well, if anything.
func remarksOn(receipt *Receipt) (rejected int64, remarks string) {
	var all []string
	for _, d := range receipt.Dropped {
		rejected += d.Events
		remark := fmt.Sprintf("%d dropped as %s", d.Events, d.Reason)
		if d.Field != "" {
			remark += fmt.Sprintf(" (field %q)", d.Field)
		}
		all = append(all, remark+": "+d.Why)
	}
	if receipt.Late > 0 {
		all = append(all, fmt.Sprintf("%d late for a window that had closed", receipt.Late))
	}
	return rejected, strings.Join(all, ". ")
}

// refuseTracked answers so that the SDK retries what may yet be stored, and drops
// what never can be. Every one of them retries 429 and 503, and drops 400, 401 and 403.
func (s *server) refuseTracked(t *trackerRequest, err error) {
	problem := s.problem(err)
	status := problem.GetStatus()
	message := problem.Error()
	switch {
	case status >= http.StatusInternalServerError: // OpenTelemetry's exporters give up on 500
		status = http.StatusServiceUnavailable
		if t.w.Header().Get("Retry-After") == "" {
			t.ctx.SetHeader("Retry-After", "5")
		}
		if t.grant.Public || t.dataset == "" {
			message = "nothing was taken; send the request again later" // the reason is no stranger's business
		}
	case t.protocol == snowplow && slices.Contains(retriedBySnowplow, status):
		status = http.StatusBadRequest
	}
	if t.protocol == otlp {
		t.replyOTLP(status, tracker.OTLPStatus(t.isProtobuf(), status, message))
		return
	}
	s.refuse(t.ctx, huma.NewError(status, message))
}

// retriedBySnowplow is the lasting refusals on which its trackers would block their queues for ever.
var retriedBySnowplow = []int{http.StatusNotFound, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType}

func (t *trackerRequest) replyJSON(body any) {
	t.ctx.SetHeader("Content-Type", "application/json")
	_ = json.NewEncoder(t.w).Encode(body) // the client has gone
}

// replyOTLP answers in the encoding of the request.
func (t *trackerRequest) replyOTLP(status int, body []byte) {
	t.ctx.SetHeader("Content-Type", "application/json")
	if t.isProtobuf() {
		t.ctx.SetHeader("Content-Type", "application/x-protobuf")
	}
	t.ctx.SetStatus(status)
	_, _ = t.w.Write(body) // the client has gone
}
