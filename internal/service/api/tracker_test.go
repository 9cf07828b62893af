package api_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// trackerRoutes are tested here, since they take keys in ways of their own.
var trackerRoutes = []string{
	"POST /v1/batch",
	"POST /v1/datasets/{name}/segment/v1/{call}",
	"POST /v1/datasets/{name}/segment/beacon/v1/batch",
	"GET /v1/datasets/{name}/segment/v1/projects/{key}/settings",
	"GET /v1/datasets/{name}/segment/sourceConfig",
	"POST /v1/datasets/{name}/otlp/v1/logs",
	"POST /v1/datasets/{name}/snowplow/tp2",
	"POST /v1/datasets/{name}/snowplow/{key}/com.snowplowanalytics.snowplow/tp2",
}

const (
	postTrack    = "POST /v1/datasets/segment/segment/v1/track"
	postBatch    = "POST /v1/datasets/segment/segment/v1/batch"
	postLogs     = "POST /v1/datasets/otlp/otlp/v1/logs"
	postSnowplow = "POST /v1/datasets/snowplow/snowplow/tp2"

	shopOrigin = "https://shop.example"
	purchase   = `{"userId":"ann","event":"buy","properties":{"price":10}}`
)

// trackerSettings has a dataset for each protocol, and a metric of its sales. The one for OpenTelemetry lists no origin.
func trackerSettings(more, origin string) string {
	datasets := "datasets:\n"
	metrics := "metrics:\n"
	for _, d := range []struct{ name, person, time, group, price, origins string }{
		{"segment", "[userId, anonymousId]", "timestamp", "event", "properties.price", origin},
		{"otlp", "attributes.user.id", "timestamp", "resource.service.name", "attributes.order.price", ""},
		{"snowplow", "[user_id, domain_userid]", "derived_tstamp", "app_id", "unstruct_event_com_acme_purchase_1.price", origin},
	} {
		if d.origins != "" {
			d.origins = fmt.Sprintf("origins: [%q], ", d.origins)
		}
		datasets += fmt.Sprintf("  - {name: %s, person: %s, time: {field: %s}, fields: {%s: public, %s: internal}, %s%s}\n",
			d.name, d.person, d.time, d.group, d.price, d.origins, "grace: 10s, k: 0, budget: {period: 1d, epsilon: 1000, delta: 0.01}")
		metrics += fmt.Sprintf("  - {name: %s, dataset: %[1]s, window: 1h, epsilon: 100, max_cells: 3, renoise: 0, group_by: [%s], groups: %s, where: %s > 0,"+
			" measures: [{name: people, kind: people}, {name: revenue, kind: sum, field: %[4]s, min_total: 0, max_total: 100}]}\n",
			d.name, d.group, "[[beacon], [buy], [http], [node], [page], [proto], [rudder], [segment]]", d.price)
	}
	return "data_dir: data\nkeys: {dir: keys}\nlisten: 127.0.0.1:0\nops_listen: 127.0.0.1:0\n" + more + "\n" + datasets + metrics
}

// serveTrackers starts a service whose clock then says 09:30.
func serveTrackers(t *testing.T, more, origin string) *Service {
	s := Serve(t, trackerSettings(more, origin))
	s.Clock.Set("9h30m")
	return s
}

func secretKey(s *Service, dataset string) Client {
	return s.As(fmt.Sprintf(`{"name":"server","role":"ingest","datasets":[%q]}`, dataset))
}

func publicKey(s *Service, dataset string) Client {
	return s.As(fmt.Sprintf(`{"name":"page","role":"ingest","datasets":[%q],"public":true}`, dataset))
}

// sales closes the window from 09:00, and returns each group that has people, with their number and their revenue.
func sales(s *Service, metric string) string {
	s.Clock.Set("10h30m")
	var groups []string
	for _, row := range s.AwaitRows(metric, 16) { // of two windows
		for _, label := range row.Group {
			if people := row.Values["people"].Value; people > 0 {
				groups = append(groups, fmt.Sprint(label, " ", people, " ", row.Values["revenue"].Value))
			}
		}
	}
	return strings.Join(groups, "; ")
}

func batchOf(events int) string {
	return `{"batch":[` + purchase + strings.Repeat(","+purchase, events-1) + "]}"
}

func TestEachTrackersRouteTakesOnlyASenderOfItsDataset(t *testing.T) {
	s := serveTrackers(t, "", shopOrigin)
	named := strings.NewReplacer("{name}", "segment", "{call}", "b", "{key}", "-")
	for _, caller := range []struct {
		Client
		status int
	}{
		{Client{T: t, URL: s.URL}, http.StatusUnauthorized},
		{Client{T: t, URL: s.URL, Token: "nf_unknown"}, http.StatusUnauthorized},
		{s.As(`{"name":"a","role":"analyst"}`), http.StatusForbidden},
		{s.As(`{"name":"a","role":"ingest","datasets":["segment"],"allowed_addresses":["10.0.0.1"]}`), http.StatusForbidden},
		{s.As(`{"name":"a","role":"ingest","datasets":["otlp","snowplow"]}`), http.StatusForbidden},
		{secretKey(s, "segment"), http.StatusOK},
		{publicKey(s, "segment"), http.StatusOK},
	} {
		for _, route := range trackerRoutes {
			caller.Want(caller.status, named.Replace(route), `{"batch":[],"data":[]}`)
		}
	}
	publicKey(s, "otlp").Want(http.StatusForbidden, postTrack, purchase)
}

func TestAWriteKeyIsFoundWhereverSDKsPutIt(t *testing.T) {
	s := serveTrackers(t, "", shopOrigin)
	nobody := Client{T: t, URL: s.URL}
	for _, key := range []string{secretKey(s, "segment").Token, publicKey(s, "segment").Token} {
		inBody := With(batchOf(1), `{"batch"`, `{"writeKey":"`+key+`","batch"`)
		nobody.Want(http.StatusOK, postTrack, purchase, "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(key+":")))
		nobody.Want(http.StatusOK, postTrack+"/?writeKey="+key, purchase, "Content-Type", "text/plain")
		nobody.Want(http.StatusOK, postBatch, inBody)
		nobody.Want(http.StatusOK, "POST /v1/batch", zipped(inBody), "Content-Encoding", "gzip")
	}
	nobody.Want(http.StatusForbidden, postTrack+"?key="+AdminToken, purchase)
	Equal(t, "the sales", sales(s, "segment"), "buy 1 80")
}

func TestAPublicKeyCanOnlySend(t *testing.T) {
	s := Serve(t, twoDatasets)
	page := publicKey(s, "shop")
	for route, allowed := range routes {
		if !strings.Contains(allowed, "nobody") {
			page.Want(http.StatusUnauthorized, With(route, "{name}", "shop"), "{}")
		}
	}
	for _, grant := range []string{`"role":"viewer","datasets":["shop"]`, `"role":"ingest"`, `"role":"ingest","datasets":["shop","other"]`} {
		s.Want(http.StatusUnprocessableEntity, "POST /v1/tokens", `{"name":"a","public":true,`+grant+"}")
	}
}

func TestOnlyListedOriginsSendAndOnlyWithAPublicKey(t *testing.T) {
	s := serveTrackers(t, "", "https://*.shop.example")
	const listed = "https://www.shop.example"
	page := publicKey(s, "segment")
	preflight := func(status int, route, origin string) string {
		reply := Client{T: t, URL: s.URL}.Want(status, With(route, "POST", "OPTIONS"), "", "Origin", origin, "Access-Control-Request-Method", "POST")
		return reply.Header.Get("Access-Control-Allow-Origin")
	}
	Equal(t, "a listed origin", preflight(http.StatusNoContent, postTrack, listed), listed)
	Equal(t, "another", preflight(http.StatusForbidden, postTrack, "https://evilshop.example"), "")
	Equal(t, "a dataset with none", preflight(http.StatusForbidden, postLogs, listed), "")
	Equal(t, "another route", preflight(http.StatusNotFound, "POST /v1/datasets/segment/events", listed), "")

	page.Want(http.StatusOK, postTrack, purchase, "Origin", listed)
	page.Want(http.StatusForbidden, postTrack, purchase, "Origin", "null")
	refusal := secretKey(s, "segment").Want(http.StatusForbidden, postTrack, purchase, "Origin", listed)
	Contains(t, refusal.Body, "revoke this token")
	Equal(t, "who may read the refusal", refusal.Header.Get("Access-Control-Allow-Origin"), listed)
	Equal(t, "the sales", sales(s, "segment"), "buy 1 10")
}

func TestAPublicKeyIsLimitedByAddress(t *testing.T) {
	s := serveTrackers(t, "behind_proxy: true\nlimits: {events_per_address: 1}", shopOrigin)
	page := publicKey(s, "segment")
	from := func(c Client, status int, address string, events int) Reply {
		t.Helper()
		return c.Want(status, postBatch, batchOf(events), "X-Forwarded-For", address)
	}
	from(page, http.StatusOK, "192.0.2.1", 28)
	Equal(t, "Retry-After", from(page, http.StatusTooManyRequests, "198.51.100.7, 192.0.2.1", 1).Header.Get("Retry-After"), "10")
	from(page, http.StatusOK, "192.0.2.2", 1)
	from(secretKey(s, "segment"), http.StatusOK, "192.0.2.1", 100)

	from(page, http.StatusOK, "2001:db8:0:1::1", 28)
	from(page, http.StatusTooManyRequests, "2001:db8:0:1::2", 1)
	from(page, http.StatusOK, "2001:db8:0:2::1", 200)
	from(page, http.StatusTooManyRequests, "2001:db8:0:3::1", 1)
	from(page, http.StatusOK, "2001:db8:1::1", 1)

	// A server whose key is in the body is charged only until that has been read.
	inBody := With(batchOf(100), `{"batch"`, `{"writeKey":"`+secretKey(s, "segment").Token+`","batch"`)
	for range 5 {
		Client{T: t, URL: s.URL}.Want(http.StatusOK, postBatch, inBody, "X-Forwarded-For", "192.0.2.3")
	}
	s.Clock.Set("9h30m10s")
	from(page, http.StatusOK, "192.0.2.1", 1)
}

func TestAStrangersUploadHoldsNoWindowOpen(t *testing.T) {
	s := serveTrackers(t, "", shopOrigin)
	page := publicKey(s, "segment")
	page.Want(http.StatusOK, postTrack, purchase)

	s.Clock.Set("9h59m59s")
	conn := Must(net.Dial("tcp", strings.TrimPrefix(s.URL, "http://")))
	defer conn.Close()
	fmt.Fprintf(conn, "%s?key=%s HTTP/1.1\r\nHost: x\r\nContent-Length: 100\r\nExpect: 100-continue\r\n\r\n", postTrack, page.Token)
	asked := make([]byte, 12)
	Must(io.ReadFull(conn, asked))
	Equal(t, "the answer once the body is being read", string(asked), "HTTP/1.1 100")

	s.Clock.Set("10h0m11s") // a secret key's upload would be waited for until 10:00:14
	s.AwaitRows("segment", 16)
	Equal(t, "the sales", sales(s, "segment"), "buy 1 10")
}

func TestAPublicKeyIsToldOnlyOfItsOwnRequest(t *testing.T) {
	s := serveTrackers(t, "", shopOrigin)
	old := With(purchase, "{\"userId\"", `{"timestamp":"2026-03-02T07:00:00Z","userId"`)
	Contains(t, secretKey(s, "segment").Want(http.StatusOK, postTrack, old).Body, `"late":1`)
	Equal(t, "the reply", publicKey(s, "segment").Want(http.StatusOK, postTrack, old).Body, `{"success":true,"received":1,"accepted":1}`+"\n")
}

func TestASenderIsNotToldOfAnExport(t *testing.T) {
	export := fmt.Sprintf("exports: [{name: x, brokers: [%q], topic: masked, where: properties.price > 5}]", NewFakeBroker(t).Addresses[0])
	s := Serve(t, With(trackerSettings("", shopOrigin), "{name: segment, person:", "{name: segment, "+export+", person:"))
	refusal := publicKey(s, "segment").Want(http.StatusBadRequest, postTrack, `{"properties":{"price":"dear"}}`).Body
	Contains(t, refusal, "no_person")
	Equal(t, "whether the export's filter shows in "+refusal, strings.Contains(refusal, "price"), false)
}

// wantNoNewField sends one new field, and checks that its alert is the only one.
func wantNoNewField(s *Service) {
	secretKey(s, "segment").Want(http.StatusOK, postTrack, `{"userId":"ann","coupon_code":1}`)
	Eventually(s.T, "the alert", func() bool { return strings.Contains(s.Log.String(), "coupon_code") })
	for line := range strings.Lines(s.Log.String()) {
		if strings.Contains(line, "NoisefloorNewField") && !strings.Contains(line, "coupon_code") {
			s.T.Errorf("an SDK's own field raised an alert: %s", line)
		}
	}
}

func TestAStrangersNewFieldIsNotNamed(t *testing.T) {
	s := serveTrackers(t, "", shopOrigin)
	publicKey(s, "segment").Want(http.StatusOK, postTrack, `{"userId":"ann","coupon_code":1}`)
	Eventually(t, "the alert", func() bool { return strings.Contains(s.Log.String(), `new field, \"*\"`) })
}

func TestAnSDKIsToldToRetryOnlyWhatMayYetBeStored(t *testing.T) {
	s := serveTrackers(t, "", shopOrigin)
	page := publicKey(s, "segment")
	snowplow := publicKey(s, "snowplow")
	logs := secretKey(s, "otlp")
	const asProtobuf = "application/x-protobuf"

	Contains(t, page.Want(http.StatusOK, postBatch, `{"batch":[{"userId":"bob","x":NaN},`+purchase+"]}").Body, `"accepted":1`, "malformed")
	Contains(t, page.Want(http.StatusBadRequest, postTrack, `{"event":"buy"}`).Body, "no_person")
	page.Want(http.StatusBadRequest, postBatch, purchase)
	page.Want(http.StatusBadRequest, postBatch, batchOf(1), "Content-Encoding", "gzip")
	page.Want(http.StatusNotFound, With(postTrack, "track", "tracks"), purchase)
	Contains(t, logs.Want(http.StatusOK, postLogs, `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{}]}]}]}`).Body, `"rejectedLogRecords":"1"`)
	Contains(t, logs.Want(http.StatusBadRequest, postLogs, "{").Body, `"code":3`)
	status := logs.Want(http.StatusBadRequest, postLogs, "\n\x7f", "Content-Type", asProtobuf)
	Equal(t, "the status", status.Header.Get("Content-Type")+" "+status.Body[:3], asProtobuf+" \x08\x03\x12")
	Equal(t, "the sales", sales(s, "segment"), "buy 1 10")

	bomb := zipped(strings.Repeat(" ", 2<<20))
	page.Want(http.StatusRequestEntityTooLarge, postBatch, bomb, "Content-Encoding", "gzip")
	s.Clock.Set("11h")
	snowplow.Want(http.StatusBadRequest, postSnowplow, bomb, "Content-Encoding", "gzip") // its trackers retry 413 for ever
	s.Clock.Set("12h")

	s.Want(http.StatusOK, "POST /v1/datasets/segment/breaker/trip", "")
	refusal := page.Want(http.StatusServiceUnavailable, postTrack, purchase)
	Equal(t, "Retry-After", refusal.Header.Get("Retry-After"), "30")
	Equal(t, "whether a stranger hears of the breaker", strings.Contains(refusal.Body, "breaker"), false)
}

func TestARetriedOrderCountsOnceAndItsReplyDoesNotTell(t *testing.T) {
	settings := With(trackerSettings("", shopOrigin),
		"{name: segment, person:", "{name: segment, event_id: messageId, input: {unnest: properties.products}, person:",
		"properties.price", "properties.products.price")
	s := Serve(t, settings)
	s.Clock.Set("9h30m")
	page := publicKey(s, "segment")
	const order = `{"messageId":"1","userId":"ann","event":"buy","properties":{"products":[{"price":3},{"price":4}]}}`
	for range 2 {
		Equal(t, "the reply", page.Want(http.StatusOK, postTrack, order).Body, `{"success":true,"received":1,"accepted":1}`+"\n")
	}
	page.Want(http.StatusOK, postTrack, `{"messageId":"2","userId":"bob","event":"view"}`)
	Equal(t, "the sales", sales(s, "segment"), "buy 1 7")
}
