package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// A transaction takes no more requests once it has this many, or this many events.
const (
	requestsAtOnce = 2000
	eventsAtOnce   = 100_000
)

// producedAtOnce is how many records of a transaction are kept in memory before they are written.
const producedAtOnce = 64

var errSessionEnded = errors.New("the releaser has ended this gateway's session")

// session is a gateway's work under one transactional id. Any failure ends it.
//
// One goroutine visits the releaser (visiting.go) and commits, in turn. So each request is judged
// by the last answer, and once judged it has been committed or handed back before the next visit.
type session struct {
	*Gateway
	id       string
	replaces []string
	report   func(error)

	control  *controlReader
	producer *kgo.Client
	limits   limits
	routing  *routing // as of the last visit

	hasJoined bool
	isWriting bool // a transaction may be open
	visited   time.Time
	dueBy     time.Time
	briefed   int64
	briefing  briefing
}

func (g *Gateway) newSessionID() string { return g.gatewayIDs + rand.Text() }

func (s *session) run(ctx context.Context) error {
	tail, err := s.tail(ctx, s.names.control, 0)
	if err != nil {
		return err
	}
	defer tail.close()
	s.control = &controlReader{tail: tail, keys: s.keys}

	// The producer comes before the first visit. One that started after
	// the releaser had fenced its id would be able to commit.
	s.limits = s.askLimits(ctx)
	producer, stop, err := s.newProducer(ctx, s.id, s.limits)
	if err != nil {
		return err
	}
	defer stop()
	s.producer = producer

	err = s.step(ctx, nil)
	for err == nil {
		s.report(nil)
		err = s.step(ctx, s.gather(ctx))
	}
	if ctx.Err() != nil && s.hasJoined && !s.isWriting {
		s.leave(context.WithoutCancel(ctx))
	}
	return err
}

// gather returns the requests that wait, as soon as there is one, or none once a visit is due.
func (s *session) gather(ctx context.Context) (group []*request) {
	select {
	case r := <-s.requests:
		group = append(group, r)
	case <-time.After(visitEvery - time.Since(s.visited)):
		return nil
	case <-ctx.Done():
		return nil
	}
	for events := len(group[0].Batch.Events); events < eventsAtOnce && len(group) < requestsAtOnce; {
		select {
		case r := <-s.requests:
			group = append(group, r)
			events += len(r.Batch.Events)
		default:
			return group
		}
	}
	return group
}

// step answers every request of a group, and commits in one transaction those that are to count.
func (s *session) step(ctx context.Context, group []*request) error {
	group, err := s.fit(ctx, group)
	if err != nil {
		answerAll(group, errNotWritten)
		return err
	}
	ctx, cancel := s.withTimeout(ctx)
	defer cancel()
	taken, err := s.admit(ctx, group)
	if err != nil {
		answerAll(taken, errNotWritten)
		return err
	}
	if len(taken) == 0 {
		return nil
	}

	s.isWriting = true
	if err := s.write(ctx, taken); err != nil {
		answerAll(taken, errNotWritten)
		return err
	}
	if err := s.producer.EndTransaction(ctx, kgo.TryCommit); err != nil {
		answerAll(taken, errInDoubt)
		return err
	}
	s.isWriting = false
	answerAll(taken, nil)
	return nil
}

func answerAll(group []*request, outcome error) {
	for _, r := range group {
		r.done <- outcome
	}
}

// admit answers the requests that are not to be written, and returns the rest, even if it fails.
func (s *session) admit(ctx context.Context, group []*request) (rest []*request, _ error) {
	if s.briefing.Tripped {
		answerAll(group, engine.ErrTripped)
		group = nil
	}
	var keys []requestKey
	for _, r := range group {
		if r.Key != "" {
			keys = append(keys, s.keyOf(r))
		}
	}
	if keys == nil && time.Since(s.visited) < visitEvery {
		return group, nil
	}
	verdicts, err := s.visitReleaser(ctx, keys)
	if err != nil {
		return group, err
	}
	return answerKnown(group, verdicts), nil
}

// answerKnown answers the requests whose keys have been seen, and returns the rest.
func answerKnown(group []*request, verdicts []verdict) (rest []*request) {
	for _, r := range group {
		var v verdict
		if r.Key != "" {
			v = verdicts[0]
			verdicts = verdicts[1:]
		}
		switch {
		case v.Busy:
			r.done <- errKeyBusy
		case v.Reused:
			r.done <- engine.ErrKeyReused
		case v.Earlier.Repeated:
			r.accepted = v.Earlier
			r.done <- nil
		default:
			rest = append(rest, r)
		}
	}
	return rest
}

// keyOf digests a request's key and body, since a sender may put anything in either.
func (s *session) keyOf(r *request) requestKey {
	secret := keyring.Secret(s.keys.current.Load().Token)
	digest := func(text string) []byte { return secret.Derive("cluster/receipt/" + s.dataset.Name + "/" + text)[:16] }
	return requestKey{Key: hex.EncodeToString(digest(r.Key)), Body: digest(string(r.BodyHash))}
}

// write begins a transaction, and produces the requests' rows and receipts.
func (s *session) write(ctx context.Context, group []*request) error {
	if err := s.producer.BeginTransaction(); err != nil {
		return err
	}
	rows := s.newShuffle(s.routing)
	var receipts []receipt
	for _, r := range group {
		openFrom, lateBefore := s.openTo(r)
		r.accepted.LateBefore = lateBefore
		if r.Key != "" {
			receipts = append(receipts, receipt{s.keyOf(r), lateBefore})
		}
		var err error
		readErr := r.Batch.EachSelected(func(b *ingest.Batch) {
			if err == nil {
				err = rows.add(ctx, b, openFrom, &r.late)
			}
			if err == nil && len(rows.records) >= producedAtOnce {
				err = produce(ctx, s.producer, s.limits, rows.records)
				rows.records = nil
			}
		})
		if err := cmp.Or(err, readErr); err != nil {
			return err
		}
	}
	rows.flush()
	// An empty transaction never reaches Kafka, so a session that has been fenced could acknowledge it.
	if receipts != nil || len(rows.records) == 0 {
		rows.put(s.increments, 0, label{Kind: receiptsKind}, encode(receipts))
	}
	return produce(ctx, s.producer, s.limits, rows.records)
}

// openTo returns, for each route, the start of the first window that a request is in
// time for, and the time before which its events are late for some running metric.
//
// A window that was due takes none of it, even if its mark has yet to go out. So what
// the sender is told is exact, and how fast other people's events go decides nothing.
func (s *session) openTo(r *request) (openFrom map[string]int64, lateBefore int64) {
	arrived := later(r.Arrived, s.dueBy)
	openFrom = map[string]int64{}
	lateBefore = math.MinInt64
	for _, rt := range s.routing.routes {
		deadline, lives := s.briefing.Deadlines[rt.name]
		if !lives { // no shard has a table for it any more
			continue
		}
		from := max(rt.metric.Windows.At(arrived.Add(-deadline.Grace).Unix()).Start, deadline.Closed)
		openFrom[rt.name] = from
		if deadline.Running {
			lateBefore = max(lateBefore, from)
		}
	}
	return openFrom, lateBefore
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
