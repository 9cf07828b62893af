package api

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
)

// trackerRequest is one request on a tracker's route.
type trackerRequest struct {
	ctx      huma.Context
	r        *http.Request
	w        http.ResponseWriter
	protocol protocol
	received time.Time

	// These are set once its key has been checked.
	grant   auth.Grant
	dataset string
	input   Input
}

// trackerRoutes adds the routes that SDKs call, given a dataset's address as their host.
func (s *server) trackerRoutes(mux *http.ServeMux) {
	const base = "/v1/datasets/{name}"
	sites := newOrigins(s.config())
	for _, route := range []struct {
		id, method, path, summary string
		protocol                  protocol
		handle                    func(*trackerRequest) error
	}{
		{"segment", http.MethodPost, base + "/segment/v1/{call}", "Send a batch, or one event, from an SDK of Segment's or RudderStack's", segment, s.takeTracked},
		{"segment-beacon", http.MethodPost, base + "/segment/beacon/v1/batch", "Send a beacon from RudderStack's SDK", segment, s.takeTracked},
		// Segment's SDK for Node keeps no path that its host has.
		{"segment-batch", http.MethodPost, "/v1/batch", "Send a batch of Segment's to the one dataset that the key reaches", segment, s.takeTracked},
		{"segment-settings", http.MethodGet, base + "/segment/v1/projects/{key}/settings", "Tell Segment's SDK where to send", segment, s.segmentSettings},
		{"segment-source", http.MethodGet, base + "/segment/sourceConfig", "Tell RudderStack's SDK that it may send", segment, s.sourceConfig},
		{"otlp-logs", http.MethodPost, base + "/otlp/v1/logs", "Send OpenTelemetry's logs, in Protobuf or JSON", otlp, s.takeTracked},
		{"snowplow", http.MethodPost, base + "/snowplow/tp2", "Send events from a tracker of Snowplow's", snowplow, s.takeTracked},
		{"snowplow-keyed", http.MethodPost, base + "/snowplow/{key}/com.snowplowanalytics.snowplow/tp2", "Send events from a tracker of Snowplow's whose endpoint holds the key", snowplow, s.takeTracked},
	} {
		op := describeTracker(operation(route.id, route.method, route.path, route.summary, senders...))
		s.api.OpenAPI().AddOperation(&op)
		serve := func(ctx huma.Context) {
			keepPrivate(ctx)
			t := &trackerRequest{ctx: ctx, protocol: route.protocol, received: s.now()}
			t.r, t.w = humago.Unwrap(ctx)
			err := sites.check(t.w, t.r)
			if err == nil {
				err = route.handle(t)
			}
			if err != nil {
				s.refuseTracked(t, err)
			}
		}
		// Some SDKs end a path with a slash.
		for _, path := range []string{route.path, route.path + "/{$}"} {
			mux.HandleFunc(route.method+" "+path, func(w http.ResponseWriter, r *http.Request) {
				s.auditRefusals(humago.NewContext(&op, r, w), serve)
			})
			mux.HandleFunc("OPTIONS "+path, func(w http.ResponseWriter, r *http.Request) {
				if err := sites.check(w, r); err != nil {
					s.refuse(humago.NewContext(&op, r, w), err)
				}
			})
		}
	}
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// describeTracker adds what the OpenAPI file needs. The bodies are their makers' to describe.
func describeTracker(op huma.Operation) huma.Operation {
	op.Description = "The key may also be the user of Basic authentication, the parameter key or writeKey, or writeKey in a body of Segment's."
	for _, match := range pathParameter.FindAllStringSubmatch(op.Path, -1) {
		op.Parameters = append(op.Parameters, &huma.Param{Name: match[1], In: "path", Required: true, Schema: &huma.Schema{Type: "string"}})
	}
	if op.Method == http.MethodPost {
		op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"application/json": {Schema: &huma.Schema{Type: "object"}}}}
	}
	op.Responses = map[string]*huma.Response{"200": {Description: "OK"}}
	return op
}

// segmentSettings answers the look-up with which Segment's SDKs for pages and apps start.
func (s *server) segmentSettings(t *trackerRequest) error {
	if err := s.checkLookUp(t); err != nil {
		return err
	}
	scheme, host := s.ownAddress(t.r)
	apiHost := host + "/v1/datasets/" + url.PathEscape(t.dataset) + "/segment/v1"
	type object = map[string]any
	t.replyJSON(object{
		"integrations": object{"Segment.io": object{"apiKey": t.r.PathValue("key"), "apiHost": apiHost, "protocol": scheme}},
		"plan":         object{},
		// Without this the SDK reports on itself to its maker.
		"metrics": object{"sampleRate": 0, "host": apiHost},
	})
	return nil
}

// sourceConfig answers the look-up with which RudderStack's SDKs for pages and apps start.
func (s *server) sourceConfig(t *trackerRequest) error {
	if err := s.checkLookUp(t); err != nil {
		return err
	}
	type object = map[string]any
	off := object{"enabled": false} // reports to the SDK's maker
	t.replyJSON(object{"source": object{
		"id":           t.dataset,
		"name":         t.dataset,
		"workspaceId":  "noisefloor",
		"enabled":      true,
		"destinations": []any{},
		"config":       object{"statsCollection": object{"errors": off, "metrics": off}},
	}})
	return nil
}

// ownAddress returns how the caller reached the service. It goes back only to
// that caller, in a reply that is not cached, so a false one misleads nobody else.
func (s *server) ownAddress(r *http.Request) (scheme, host string) {
	if s.config().BehindProxy {
		forwarded, _, _ := strings.Cut(r.Header.Get("X-Forwarded-Host"), ",")
		return "https", cmp.Or(strings.TrimSpace(forwarded), r.Host)
	}
	if r.TLS != nil {
		return "https", r.Host
	}
	return "http", r.Host
}
