package crash

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// served is the service as a process of its own, on a real disk.
type served struct {
	Client
	*Child
	t     *testing.T
	file  string
	clock string
	log   Buffer

	want     model
	requests int
	unsure   string // the body of a request that has had no answer
}

func newServed(t *testing.T, configuration string) *served {
	text := With(configuration, "\nlisten: 127.0.0.1:0", "\nlisten: "+FreeAddress())
	s := &served{t: t, file: WriteFile(t, t.TempDir(), "noisefloor.yaml", text), clock: "0h"}
	s.Client = Client{T: t, URL: "http://" + Must(config.Load(s.file)).Listen, Token: AdminToken}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the service said:\n%s", &s.log)
		}
	})
	return s
}

func (s *served) start(role string) { s.Child = StartChild(s.t, &s.log, role, s.file, s.clock) }

func (s *served) awaitReady() {
	Eventually(s.t, "the service", func() bool { _, err := s.Try("GET /readyz", ""); return err == nil })
}

// events returns some people who are new, and some who come back until their allowance is gone.
func (s *served) events(hour int) string {
	var lines strings.Builder
	s.requests++
	for i := range 10 {
		lines.WriteString(s.want.add(fmt.Sprint("new", s.requests, "-", i), hour))
		lines.WriteString(s.want.add(fmt.Sprint("regular", (s.requests*7+i)%(50+20*hour)), hour))
	}
	return lines.String()
}

// post sends the request that had no answer, or else a new one, and reports whether it was acknowledged.
func (s *served) post(hour int) bool {
	if s.unsure == "" {
		s.unsure = s.events(hour)
	}
	reply, err := s.Try("POST /v1/datasets/shop/events", s.unsure, "Idempotency-Key", s.unsure[:strings.IndexByte(s.unsure, ',')])
	if err != nil || reply.Status != http.StatusOK {
		return false
	}
	s.unsure = ""
	return true
}

func (s *served) settle(hour int) {
	s.awaitReady()
	Equal(s.t, "whether the last request is acknowledged", s.unsure == "" || s.post(hour), true)
}

func (s *served) setClock(hour int) {
	s.clock = fmt.Sprint(hour, "h1m")
	s.SetClock(s.clock)
}

func TestAProcessIsKilledAgainAndAgain(t *testing.T) {
	const killsAnHour = 13
	hours := ifLong(20, 2)
	random := rand.New(rand.NewPCG(1, 2))
	broker := NewBroker(t)
	limit := 1 + hours/2 // so that the breaker opens on the way
	s := newServed(t, "sinks: {file: rows.jsonl}\n"+Shop(budgetOf(limit)+broker.Source(""), views, drain))
	w := newWitness(limit)
	producer := broker.Client()
	look := func() {
		w.see(t, s.Rows("views"))
		w.see(t, s.Rows("drain"))
		w.seeSpending(t, s.Budget().LifetimeEpsilonSpent)
	}
	// The jitter only moves the kill about. No outcome depends on it.
	killSoon := func(within time.Duration) {
		<-time.After(time.Duration(random.Int64N(int64(within))))
		Kill(s.Cmd)
	}

	for hour := range hours {
		for kill := range killsAnHour {
			s.start("serve")
			switch kill {
			case 1, 5: // as it starts
				killSoon(120 * time.Millisecond)
			case killsAnHour - 1: // as the window closes
				s.settle(hour)
				s.setClock(hour + 1)
				killSoon(120 * time.Millisecond)
			default:
				s.awaitReady()
				look()
				var load sync.WaitGroup
				var acknowledged atomic.Bool
				load.Go(func() {
					for s.post(hour) {
						acknowledged.Store(true)
						Must(0, producer.ProduceSync(t.Context(), Messages(int32(s.requests%3), s.events(hour))...).FirstErr())
					}
				})
				Eventually(t, "a request", acknowledged.Load)
				killSoon(50 * time.Millisecond)
				load.Wait()
			}
		}
		// The next hour's events must not overtake this one's in Kafka, or the model's order would not be the engine's.
		s.start("serve")
		s.awaitReady()
		s.AwaitRows("drain", hour+1)
		look()
		Kill(s.Cmd)
	}

	s.start("serve")
	s.awaitReady()
	look()
	for _, row := range s.AwaitRows("views", hours) {
		s.want.check(t, row)
	}
	Equal(t, "epsilon spent", w.spent, float64(limit))
	for line := range strings.Lines(string(Must(os.ReadFile(filepath.Join(filepath.Dir(s.file), "rows.jsonl"))))) {
		var row sink.Row
		if json.Unmarshal([]byte(line), &row) == nil { // a kill can tear a line
			w.seeOne(t, row)
		}
	}
	t.Logf("%d kills, %d requests and batches, %d windows", hours*(killsAnHour+1), s.requests, len(w.releases))
}

// onASmallDisk serves with a limit on the size of a file, at which writes fail as on a full disk.
func onASmallDisk(args []string, clock *Clock) {
	Must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 200 << 10, Max: 200 << 10}))
	ServeRole(marked)(args, clock)
}

func TestADiskThatStaysFullStopsTheProcessAndLosesNothing(t *testing.T) {
	s := newServed(t, Shop(budgetOf(10), views))
	s.start("serve on a small disk")
	s.awaitReady()
	for s.post(0) {
		if s.requests > 10_000 {
			t.Fatal("the disk never filled")
		}
	}
	Contains(t, s.Wait(), "exit status 1")
	Contains(t, &s.log, "free some disk")

	s.start("serve")
	s.settle(0)
	s.setClock(1)
	s.want.check(t, s.AwaitRows("views", 1)[0])
}
