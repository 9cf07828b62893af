package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/sync/semaphore"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/tracker"
)

const (
	// maxPublic bounds a stranger's request: as sent, unpacked and as events. The SDKs keep to about half of it.
	maxPublic = smallRequest
	// bytesPerEvent is the size that costs an address as much as one event.
	bytesPerEvent = 1 << 10

	publicUploadTime = 30 * time.Second
	// publicPatience is how long a stranger's request waits for each turn. A beacon
	// is never sent again, so it is better kept waiting than refused.
	publicPatience = 10 * time.Second
)

// publicLane is the way in for requests that anyone could make: those with a public
// key, and those whose key is not known until their body has been read.
//
// All the waiting that strangers can cause is done here, before a request counts as
// having arrived. So they hold no window open and mark none partial, and they are
// never more than a quarter of what [admission] keeps for small requests.
//
// A request takes from uploads, then a translator, then from admitted, and never in another order.
type publicLane struct {
	addresses   *addressLimiter
	uploads     *semaphore.Weighted // bytes of bodies that are not tiny
	translators *semaphore.Weighted // half of the cores
	admitted    *semaphore.Weighted // bytes of events that have arrived

	proxyWarning sync.Once
}

func newPublicLane(eventsPerAddress int) *publicLane {
	return &publicLane{
		addresses:   newAddressLimiter(eventsPerAddress),
		uploads:     semaphore.NewWeighted(64 * maxPublic),
		translators: semaphore.NewWeighted(int64(max(runtime.GOMAXPROCS(0)/2, 1))),
		admitted:    semaphore.NewWeighted(8 * smallRequest),
	}
}

// takePublic takes a request that anyone could have made. The key is "" if it may be in the body.
func (s *server) takePublic(t *trackerRequest, key string, inHeader bool) error {
	if t.r.ContentLength > maxPublic {
		return s.refuseLarge(t, key, inHeader)
	}
	// The address pays first, so that it cannot use up the key's rate, or hold many uploads open.
	paid := 1 + max(t.r.ContentLength, 0)/bytesPerEvent
	if err := s.admitAddress(t, paid); err != nil {
		return err
	}
	pay := func(cost int64) {
		s.public.addresses.adjust(s.callerOf(t.ctx), cost-paid, s.now())
		paid = cost
	}
	keyInBody := key == "" && t.protocol == segment
	if !keyInBody {
		if err := s.checkKey(t, key, inHeader); err != nil {
			return err
		}
	}

	body, releaseBody, err := s.public.upload(t, pay)
	if err != nil {
		return failedUpload(err, maxPublic)
	}
	defer releaseBody()

	events, release, err := s.public.translate(t, func() (*tracker.Events, error) {
		events, cost, err := s.readPublic(t, body, keyInBody)
		if t.dataset != "" && !t.grant.Public { // it was a server's after all
			cost = 0
		}
		pay(cost)
		return events, err
	})
	if err != nil {
		return err
	}
	defer release()

	if err := checkOpen(t.ctx, t.input); err != nil {
		return err
	}
	arrived := s.arrivals[t.dataset].Arrive()
	defer arrived.Done()
	return s.commitTracked(t, arrived, events.Size(), func(int64) (*tracker.Events, error) { return events, nil })
}

// refuseLarge refuses a body unread. A server whose key has expired must hear of that, and not of a limit that it never had.
func (s *server) refuseLarge(t *trackerRequest, key string, inHeader bool) error {
	if _, known := s.tokens.Check(key); key != "" && !known {
		return s.checkKey(t, key, inHeader)
	}
	return untranslated(decode.ErrTooLarge, maxPublic)
}

// readPublic returns a body's events, and what the work costs its address even if it fails.
func (s *server) readPublic(t *trackerRequest, body []byte, keyInBody bool) (_ *tracker.Events, cost int64, _ error) {
	unpacked, err := inflate(t.r, body, maxPublic)
	cost = 1 + int64(max(len(body), len(unpacked)))/bytesPerEvent
	if err != nil {
		return nil, cost, untranslated(err, maxPublic)
	}
	if keyInBody {
		if err := s.checkKey(t, tracker.SegmentKey(unpacked), false); err != nil {
			return nil, cost, err
		}
	}
	events, err := t.translate(unpacked, maxPublic)
	if errors.Is(err, decode.ErrTooLarge) {
		cost = maxPublic / bytesPerEvent
	}
	if events != nil { // those before a fault were work too
		cost = max(cost, int64(events.Len()), events.Size()/bytesPerEvent)
	}
	if err != nil {
		return nil, cost, untranslated(err, maxPublic)
	}
	return events, cost, nil
}

// admitAddress charges the caller's address for some events, unless it has sent too many.
func (s *server) admitAddress(t *trackerRequest, events int64) error {
	wait := s.public.addresses.admit(s.callerOf(t.ctx), events, s.now())
	if wait == 0 {
		return nil
	}
	if (t.r.Header.Get("X-Forwarded-For") != "") != s.config().BehindProxy {
		s.public.proxyWarning.Do(func() {
			s.log.Warn("an address has passed limits.events_per_address, and may be a proxy's that all visitors share; " +
				"behind a proxy, set behind_proxy: true and have the proxy add X-Forwarded-For")
		})
	}
	// In steps, so that it says little of what others at the address have sent.
	const step = 5
	t.ctx.SetHeader("Retry-After", strconv.Itoa(step*(1+int(wait.Seconds())/step)))
	return huma.Error429TooManyRequests(fmt.Sprintf("one address may send %d events a second; slow down", s.public.addresses.perSecond))
}

// upload reads a stranger's body. Unless it fails, call release once the body is no longer needed.
func (p *publicLane) upload(t *trackerRequest, pay func(cost int64)) (body []byte, release func(), err error) {
	_ = t.ctx.SetReadDeadline(time.Now().Add(publicUploadTime)) // a server that cannot has its own
	in := http.MaxBytesReader(t.w, t.r.Body, maxPublic)
	body, err = io.ReadAll(io.LimitReader(in, tinyRequest+1))
	if err != nil || len(body) <= tinyRequest {
		return body, func() {}, err
	}

	size := t.r.ContentLength
	if size < 0 { // taken for the largest, until its size is known
		size = maxPublic
		pay(size / bytesPerEvent)
	}
	release, err = awaitTurn(t.r.Context(), p.uploads, size)
	if err != nil {
		return nil, nil, err
	}
	rest, err := io.ReadAll(in)
	if err != nil {
		release()
		return nil, nil, err
	}
	return append(body, rest...), release, nil
}

// translate calls read in its turn, and waits until the events may arrive. Unless
// it fails, call release once they are stored. It keeps its turn while it waits,
// since otherwise nothing would bound the memory of those that wait.
func (p *publicLane) translate(t *trackerRequest, read func() (*tracker.Events, error)) (events *tracker.Events, release func(), err error) {
	endTurn, err := awaitTurn(t.r.Context(), p.translators, 1)
	if err != nil {
		return nil, nil, err
	}
	defer endTurn()
	events, err = read()
	if err != nil {
		return nil, nil, err
	}
	release, err = awaitTurn(t.r.Context(), p.admitted, max(events.Size(), tinyRequest))
	return events, release, err
}

// awaitTurn takes from a semaphore, and returns what gives back.
func awaitTurn(ctx context.Context, lane *semaphore.Weighted, n int64) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, publicPatience)
	defer cancel()
	if lane.Acquire(ctx, n) != nil {
		return nil, huma.Error503ServiceUnavailable("the service is busy; send the request again later")
	}
	return func() { lane.Release(n) }, nil
}
