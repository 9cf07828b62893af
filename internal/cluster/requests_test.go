package cluster_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/noisefloor-dp/noisefloor/internal/cluster"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/service"
	"github.com/noisefloor-dp/noisefloor/internal/service/api"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const postEvents = "POST /v1/datasets/shop/events"

// newHTTPRig is a cluster whose workers listen, and whose dataset has no topic.
func newHTTPRig(t *testing.T, sessionTimeout, dataset string, metrics ...string) *rig {
	t.Parallel()
	b := NewBroker(t, kfake.GroupMinSessionTimeout(time.Second))
	text := clustered(b, "shards: 4, listen: '127.0.0.1:0', session_timeout: "+sessionTimeout, metrics...)
	text = With(text, ", topic: orders", "", Roomy, dataset)
	return &rig{Service: NewService(t), t: t, broker: b, configuration: text, ports: make(chan string)}
}

// listen starts a worker, and returns an admin's client of it once it takes requests.
func (r *rig) listen() (_ Client, stop func()) {
	stop = r.work("")
	c := Client{T: r.t, URL: <-r.ports, Token: AdminToken}
	awaitReady(c, http.StatusOK)
	return c, stop
}

func awaitReady(c Client, status int) {
	c.T.Helper()
	Eventually(c.T, fmt.Sprint("readyz to answer ", status), func() bool { return Must(c.Try("GET /readyz", "")).Status == status })
}

func TestEveryProcessTakesRequestsAsOneMachineDoes(t *testing.T) {
	const dataset = Roomy + ", origins: ['https://shop.example']"
	r := newHTTPRig(t, "6s", dataset, Hourly)
	r.configuration = With(r.configuration, "metrics:\n", "  - {name: local, person: user, time: {field: ts}, "+Roomy+"}\nmetrics:\n")
	r.serve()
	one, _ := r.listen()
	two, _ := r.listen()
	alone := Serve(t, Shop(dataset, Hourly))
	tokensOf := func(c Client) map[string]string {
		return map[string]string{
			"admin":  AdminToken,
			"server": c.As(`{"name":"server","role":"ingest"}`).Token,
			"page":   c.As(`{"name":"page","role":"ingest","public":true,"datasets":["shop"]}`).Token,
			"viewer": c.As(`{"name":"viewer","role":"viewer"}`).Token,
			"nobody": "nf_unknown",
		}
	}
	tokens, aloneTokens := tokensOf(r.Client), tokensOf(alone.Client)
	ask := func(c Client, who string, status int, route, body string, headers ...string) {
		t.Helper()
		same := alone.Client
		c.Token, same.Token = tokens[who], aloneTokens[who]
		got, want := c.Want(status, route, body, headers...), same.Want(status, route, body, headers...)
		Equal(t, "the reply", got.Body, want.Body)
		Equal(t, "the origin allowed", got.Header.Get("Access-Control-Allow-Origin"), want.Header.Get("Access-Control-Allow-Origin"))
	}
	setClocks := func(to string) {
		r.Clock.Set(to)
		alone.Clock.Set(to)
	}
	setClocks("9h30m")

	const track = "POST /v1/datasets/shop/segment/v1/track"
	keyed := Crowd("keyed", 5, At("9h"), "/")
	for i, c := range []Client{one, two, r.Client} {
		ask(c, "server", http.StatusOK, postEvents, Crowd("secret-id", 10, At("9h"), "/")+`{"page":"/"}`)
		ask(c, "server", http.StatusOK, postEvents, keyed, "Idempotency-Key", "secret-key")
		ask(c, "server", http.StatusUnprocessableEntity, postEvents, Event("ann", At("9h"), "/"), "Idempotency-Key", "secret-key")
		ask(c, "page", http.StatusOK, track, Event(fmt.Sprint("visitor", i), At("9h"), "/"), "Origin", "https://shop.example")
		ask(c, "page", http.StatusForbidden, track, Event("ann", At("9h"), "/"), "Origin", "https://other.example")
		ask(c, "server", http.StatusOK, "POST /v1/datasets/shop/otlp/v1/logs", `{"resourceLogs":[]}`)
		ask(c, "server", http.StatusBadRequest, "POST /v1/datasets/shop/snowplow/tp2", `[`)
		ask(c, "server", http.StatusBadRequest, postEvents, `{"page":"/"}`)
		ask(c, "server", http.StatusNotFound, "POST /v1/datasets/other/events", keyed)
		ask(c, "viewer", http.StatusForbidden, postEvents, keyed)
		ask(c, "nobody", http.StatusUnauthorized, postEvents, keyed)
	}
	Contains(t, one.Want(http.StatusNotFound, "GET /v1/metrics", "").Body, "send this to the releaser")
	Contains(t, one.Want(http.StatusMisdirectedRequest, "POST /v1/datasets/local/events", keyed).Body, "send this to the releaser")
	r.Want(http.StatusOK, "POST /v1/datasets/local/events", keyed)

	// A repeat is told what the first was told, and a new request that it is late.
	setClocks("10h1m")
	ask(two, "server", http.StatusOK, postEvents, keyed, "Idempotency-Key", "secret-key")
	ask(two, "server", http.StatusOK, postEvents, Crowd("late", 3, At("9h"), "/")+Crowd("timely", 2, At("10h"), "/"))
	Equal(t, "the rows", r.closeThrough("hourly", 10), "09:00 people=18 views=38; 10:00 people=2 views=2")
	r.AwaitSample(`events_total{dataset="shop"}`, 49)
	Eventually(t, "a worker's refusal to be audited", func() bool {
		r.Clock.Set("11h3m")
		return strings.Contains(r.Audited("action=request.post-events"), "viewer request.post-events refused")
	})

	keys := Must(cluster.FetchKeys(t.Context(), parse(r.configuration)))
	for _, record := range append(internal(r.broker, "events"), internal(r.broker, "increments")...) {
		if text := fmt.Sprintf("%s %s %s", record.Key, record.Value, keys.Open(record)); strings.Contains(text, "secret-") {
			t.Fatalf("Kafka holds an id or a key: %q", text)
		}
	}

	// What the releaser has answered for holds at every worker.
	one.Token = tokens["server"]
	r.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/trip", "")
	Contains(t, one.Want(http.StatusServiceUnavailable, postEvents, keyed).Body, "tripped")
	r.Want(http.StatusNoContent, "DELETE /v1/tokens/server", "")
	one.Want(http.StatusUnauthorized, postEvents, keyed)
}

func TestTriesOfOneKeyCountOnceAcrossWorkersAndARestart(t *testing.T) {
	r := newHTTPRig(t, "6s", Roomy, Hourly)
	r.serve()
	one, _ := r.listen()
	two, _ := r.listen()
	r.Clock.Set("9h1m")
	var tries sync.WaitGroup
	for i := range 40 {
		tries.Go(func() {
			key := fmt.Sprint("key", i/4)
			reply, err := []Client{one, two}[i%2].Try(postEvents, Event(key, At("9h"), "/"), "Idempotency-Key", key)
			if err != nil || reply.Status != http.StatusOK {
				t.Errorf("a try got %v, %v", reply, err)
			}
		})
	}
	tries.Wait()
	r.serve()
	awaitReady(one, http.StatusOK)
	awaitReady(two, http.StatusOK)
	one.Want(http.StatusOK, postEvents, Event("key0", At("9h"), "/"), "Idempotency-Key", "key0")
	two.Want(http.StatusOK, postEvents, Event("key1", At("9h"), "/"), "Idempotency-Key", "key1")
	Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=10 views=10")
}

func TestAWindowWaitsForARequestThatCameInTime(t *testing.T) {
	r := newHTTPRig(t, "6s", Roomy, Hourly)
	r.serve()
	worker, _ := r.listen()
	r.Clock.Set("10h0m9s")
	body, upload := io.Pipe()
	request := Must(http.NewRequest(http.MethodPost, worker.URL+"/v1/datasets/shop/events", body))
	request.Header.Set("Authorization", "Bearer "+AdminToken)
	request.Header.Set("Expect", "100-continue") // so the body is read only once the request has arrived
	replies := make(chan string)
	go func() {
		client := http.Client{Transport: &http.Transport{ExpectContinueTimeout: time.Minute, DisableKeepAlives: true}}
		response := Must(client.Do(request)) //nolint:bodyclose // it is closed below, but Must hides that
		defer response.Body.Close()
		replies <- string(Must(io.ReadAll(response.Body)))
	}()
	Must(io.WriteString(upload, Crowd("a", 5, At("9h"), "/")))
	Must(io.WriteString(upload, Crowd("b", 5, At("9h"), "/"))) // the first write may only have been a probe for a body

	r.Clock.Set("10h0m11s")
	r.AwaitSample(`cluster_waiting{dataset="shop",for="requests"}`, 1)
	Equal(t, "late events of a later request", Decode[api.Receipt](worker.Send(Crowd("c", 3, At("9h"), "/"))).Late, 3)
	Check(t, upload.Close())
	Equal(t, "the reply", <-replies, `{"received":10,"accepted":10}`+"\n")
	Equal(t, "the rows", Brief(rowsFrom(r.Client, "hourly", "9h", "9h")), "09:00 people=10 views=10")
}

// listenBehindProxy is listen for a worker whose way to the releaser can be cut.
func (r *rig) listenBehindProxy() (_ Client, isCut *atomic.Bool) {
	isCut = new(atomic.Bool)
	forward := httputil.NewSingleHostReverseProxy(Must(url.Parse(r.OpsURL)))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if isCut.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		forward.ServeHTTP(w, request)
	}))
	r.t.Cleanup(proxy.Close)
	direct := r.configuration
	r.configuration = With(direct, "shards: 4", "shards: 4, releaser: '"+proxy.URL+"'")
	c, _ := r.listen()
	r.configuration = direct
	return c, isCut
}

func TestAWorkerThatIsCutOffCannotAcknowledgeAndItsWindowsArePartial(t *testing.T) {
	r := newHTTPRig(t, "3s", Roomy, Hourly)
	r.serve()
	cutOff, isCut := r.listenBehindProxy()
	other, _ := r.listen()
	r.Clock.Set("9h59m")
	other.Send(Crowd("a", 10, At("9h"), "/"))

	stalled, resume := r.broker.StallCommit(".gateway.")
	replies := make(chan Reply)
	go func() { replies <- Must(cutOff.Try(postEvents, Crowd("b", 5, At("9h"), "/"), "Idempotency-Key", "b")) }()
	<-stalled
	isCut.Store(true)
	Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=10 views=10 partial")
	resume()
	Equal(t, "the status of the request that was held up", (<-replies).Status, http.StatusServiceUnavailable)

	// Its tokens may be out of date, and an SDK would drop its events on a 401.
	cutOff.Want(http.StatusServiceUnavailable, "GET /readyz", "")
	cutOff.Want(http.StatusServiceUnavailable, "POST /v1/datasets/shop/segment/v1/track", Event("ann", At("10h"), "/"))
	cutOff.Want(http.StatusServiceUnavailable, postEvents, Event("ann", At("10h"), "/"))

	// It refuses its senders for half of the next hour, long after it was fenced.
	r.Clock.Set("10h30m")
	isCut.Store(false)
	awaitReady(cutOff, http.StatusOK)
	again := cutOff.Want(http.StatusOK, postEvents, Crowd("b", 5, At("9h"), "/"), "Idempotency-Key", "b")
	Equal(t, "its late events, when it is sent again", Decode[api.Receipt](again).Late, 5)
	Equal(t, "the rows", r.closeThrough("hourly", 10), "09:00 people=10 views=10 partial; 10:00 people=0 views=0 partial")
}

const countOfPeople = `{"name":%q,"dataset":"shop","window":"1h","epsilon":100,"max_cells":2,"renoise":0,"measures":[{"name":"people","kind":"people"}]}`

func TestAMetricCountsWhatIsSentAsSoonAsItIsRegistered(t *testing.T) {
	r := newHTTPRig(t, "6s", Roomy, Hourly)
	r.serve()
	worker, _ := r.listen()
	r.Clock.Set("9h1m")
	names := []string{"first", "second", "third"}
	for _, name := range names {
		r.Want(http.StatusCreated, "POST /v1/metrics", fmt.Sprintf(countOfPeople, name))
		worker.Send(Event(name, At("9h1m"), "/"))
	}
	for i, name := range names {
		Equal(t, name, r.closeThrough(name, 9), fmt.Sprintf("09:00 people=%d partial", len(names)-i))
	}
}

func TestChangingTheMetricsAgainAndAgainKeepsNoRequestOut(t *testing.T) {
	r := newHTTPRig(t, "6s", Roomy, Hourly)
	r.serve()
	r.Clock.Set("9h1m")
	worker := Must(cluster.NewWorker(parse(r.configuration), cluster.WorkerOptions{Name: "w", Log: slog.New(slog.DiscardHandler), Now: r.Clock.Now}))
	arrivals := map[string]*arrival.Tracker{"shop": arrival.NewTracker(r.Clock.Now, time.Minute, 0)}
	tokens := auth.NewFollower(r.Clock.Now)
	gateway := worker.OpenGateways(tokens, arrivals)["shop"]
	var running sync.WaitGroup
	running.Go(func() { Check(t, worker.Run(t.Context())) })
	t.Cleanup(worker.Close)
	t.Cleanup(running.Wait)
	Eventually(t, "the gateway to open", func() bool { return gateway.Refusal() == nil })

	parses := 0
	parseWhileAMetricComes := func() (*ingest.Batch, error) {
		parses++
		if parses > 3 {
			return nil, errors.New("the request is parsed again and again")
		}
		router := gateway.Router()
		stream := Must(decode.Open(strings.NewReader(Crowd("a", 4, At("9h"), "/")), "", router.Options()))
		defer stream.Close()
		r.Want(http.StatusCreated, "POST /v1/metrics", fmt.Sprintf(countOfPeople, fmt.Sprint("m", parses)))

		// However long this takes, the gateway goes on visiting the releaser, and so hears of new tokens.
		issued := r.As(fmt.Sprintf(`{"name":"server%d","role":"ingest"}`, parses)).Token
		_, isKnown, isStale := tokens.Verify(issued)
		Equal(t, "whether the gateway is in touch", isKnown && !isStale, true)
		return router.Collect("request", stream)
	}
	request := engine.Request{Batch: Must(parseWhileAMetricComes()), Arrived: r.Clock.Now()}
	_, err := gateway.Accept(t.Context(), request, parseWhileAMetricComes)
	Check(t, err)
	Equal(t, "the rows", r.closeThrough("m1", 9), "09:00 people=4 partial")
}

func TestSendersCatchUpOnceAWorkerListensAgain(t *testing.T) {
	t.Parallel()
	b := NewBroker(t)
	r := &rig{Service: NewService(t), t: t, broker: b, ports: make(chan string)}
	r.configuration = clustered(b, "shards: 4, listen: '127.0.0.1:0', session_timeout: 6s", Hourly)
	r.CatchUp = true
	r.serve()
	r.As(`{"name":"server","role":"ingest"}`)
	_, stop := r.listen()
	r.Clock.Set("9h59m")
	rowsFrom(r.Client, "hourly", "8h", "8h")
	stop()

	r.Clock.Set("10h2m")
	r.AwaitSample(`cluster_waiting{dataset="shop",for="requests"}`, 1)
	worker, _ := r.listen()
	Equal(t, "late events of the backlog", Decode[api.Receipt](worker.Send(Crowd("a", 4, At("9h59m"), "/"))).Late, 0)
	r.Clock.Set("10h3m")
	Equal(t, "the rows", Brief(rowsFrom(r.Client, "hourly", "9h", "9h")), "09:00 people=4 views=4 partial")
}

func TestWhatAWorkerCannotServeIsExplained(t *testing.T) {
	b := &Broker{T: t, Addresses: []string{FreeAddress()}}
	work := func(configuration string, o service.WorkerOptions) error {
		return service.Work(t.Context(), parse(configuration), o)
	}
	listen := service.WorkerOptions{Listen: "127.0.0.1:0", WorkerOptions: cluster.WorkerOptions{Log: slog.New(slog.DiscardHandler), Now: time.Now}}
	Contains(t, work(clustered(b, "", Hourly), listen), "--listen needs cluster.listen")
	listen.Listen = ""
	Contains(t, work(clustered(b, "listen: '0.0.0.0:0'", Hourly), listen), "cluster.listen", "no TLS")
	_, err := config.Parse("noisefloor.yaml", []byte(With(Shop(Roomy+b.Source(""), Hourly), ", topic: orders", "")))
	Contains(t, err, "kafka.topic", "name the topic")
}
