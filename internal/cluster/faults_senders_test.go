// What TestFaults does over HTTP while each fault strikes.

package cluster_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// The second of an event's hour says that its person is erased in that hour, or was in the one before.
const (
	inTheirHour    = 3599
	afterTheirHour = 3598
)

const erasedEachHour = 40

// impatient gives up on a frozen worker, as a sender would.
var impatient = &http.Client{Timeout: 2 * time.Second}

// post tries a request at one worker after another until it is acknowledged. None of its events may be late.
func (s *site) post(key, body string) {
	events := strings.Count(body, "\n")
	var reply Reply
	insist(s, "an acknowledgement", func() bool {
		doors := *s.doors.Load()
		worker := Client{URL: doors[rand.IntN(len(doors))], Token: AdminToken, HTTP: impatient}
		var err error
		reply, err = worker.Try(postEvents, body, "Idempotency-Key", key)
		return err == nil && reply.Status != http.StatusServiceUnavailable
	})
	if want := fmt.Sprintf(`{"received":%d,"accepted":%[1]d}`+"\n", events); reply.Body != want {
		s.t.Errorf("a request got %d %s", reply.Status, reply.Body)
	}
}

// insist is Eventually for a goroutine that is not the test's own.
func insist(s *site, what string, succeeds func() bool) {
	again, deadline := time.Tick(50*time.Millisecond), time.After(90*time.Second)
	for !succeeds() {
		select {
		case <-again:
		case <-s.t.Context().Done():
			return
		case <-deadline:
			s.t.Error("gave up waiting for", what)
			return
		}
	}
}

// startSenders keeps requests under way until it is stopped. Each is sent again once it has been acknowledged.
func (s *site) startSenders(hour int) (stop func()) {
	var stopping atomic.Bool
	var senders sync.WaitGroup
	for sender := range 3 {
		senders.Go(func() {
			random := rand.New(rand.NewPCG(uint64(hour), uint64(sender)))
			pace := time.Tick(100 * time.Millisecond)
			for n := 0; !stopping.Load() && !s.t.Failed(); n++ {
				var body []byte
				for range s.perBatch / 100 {
					body = append(body, s.event(random, hour)...)
				}
				key := fmt.Sprint(hour, "/", sender, "/", n)
				s.post(key, string(body))
				s.post(key, string(body))
				s.sent.Add(int64(s.perBatch / 100))
				<-pace
			}
		})
	}
	stop = func() {
		stopping.Store(true)
		senders.Wait()
	}
	s.t.Cleanup(stop)
	return stop
}

func erasedIn(hour int) (ids []string) {
	for i := range erasedEachHour {
		ids = append(ids, fmt.Sprintf("gone%d-%d", hour, i))
	}
	return ids
}

// sendErased sends events of the hour's erased people, through a worker and through the topic. It
// also sends some of the hour before's, whose day is still blocked though their hour has ended.
func (s *site) sendErased(hour int) {
	start := At(fmt.Sprint(hour, "h"))
	var events strings.Builder
	for _, id := range erasedIn(hour) {
		events.WriteString(Event(id, start.Add(inTheirHour*time.Second), "/0"))
	}
	if hour > 9 {
		for _, id := range erasedIn(hour - 1) {
			events.WriteString(Event(id, start.Add(afterTheirHour*time.Second), "/1"))
		}
	}
	s.post(fmt.Sprint("erased/", s.erased), events.String())
	Check(s.t, s.producer.ProduceSync(s.t.Context(), Messages(0, events.String())...).FirstErr())
	s.sent.Add(2 * int64(strings.Count(events.String(), "\n")))
	s.erased += 2 * erasedEachHour
}

// startErasure asks for the hour's erasure, until that is acknowledged.
func (s *site) startErasure(hour int) (await func()) {
	body := string(Must(json.Marshal(map[string]any{"persons": erasedIn(hour)})))
	var asking sync.WaitGroup
	asking.Go(func() {
		insist(s, "an erasure", func() bool {
			reply, err := s.Try(postErasure, body)
			return err == nil && reply.Status == http.StatusOK
		})
	})
	s.t.Cleanup(asking.Wait)
	return asking.Wait
}
