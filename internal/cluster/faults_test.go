package cluster_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/cluster"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/pii/logs"
	"github.com/noisefloor-dp/noisefloor/internal/service"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

var long = flag.Bool("long", false, "run TestFaults at length, as make cluster does")

func TestMain(m *testing.M) {
	RunWithRoles(m, map[string]Role{
		"releaser": ServeRole(NoNoise),
		"worker":   workerRole,
		"broker": func(args []string, _ *Clock) {
			stopped, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
			defer stop()
			defer Must(kfake.NewCluster(kfake.NumBrokers(1), kfake.Ports(Must(strconv.Atoi(args[0]))), kfake.DataDir(args[1]),
				kfake.SeedTopics(sourcePartitions, "orders"), kfake.GroupMinSessionTimeout(time.Second))).Close()
			<-stopped.Done()
		},
	})
}

// workerRole is the command worker with a clock that the test moves. Its arguments are the file, the time, a name and an address.
func workerRole(args []string, clock *Clock) {
	stopped, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	clock.Set(args[1])
	c := Must(config.Load(args[0]))
	options := cluster.WorkerOptions{Name: args[2], Log: logs.New(os.Stderr, c).With("worker", args[2]), Now: clock.Now}
	if err := service.Work(stopped, c, service.WorkerOptions{WorkerOptions: options, Listen: args[3], ClockLeaps: true, SkipCatchUp: true}); err != nil {
		panic(err)
	}
}

const (
	sourcePartitions = 6
	pages            = 6
	maxCells         = 5
	declared         = "window: 1h, epsilon: 20, renoise: 0, group_by: [page], groups: [[/0], [/1], [/2], [/3], [/4], [/5]], "
	measures         = "measures: [{name: people, kind: people}, {name: views, kind: count, max_events: 2}, {name: spent, kind: sum, field: amount, min_total: -20, max_total: 50}]"
)

var underFaults = []string{
	fmt.Sprintf("name: daily, per: period, max_cells: %d, %s%s", maxCells, declared, measures),
	"name: each, per: window, max_cells: 2, " + declared + measures,
	"name: all, per: window, max_cells: 6, " + declared + "measures: [{name: views, kind: count, max_events: 1000}]",
}

type process struct {
	*Child
	name, url string
}

// site is a cluster of real processes.
type site struct {
	Client
	t                *testing.T
	kafka            *Broker
	file, brokerDir  string
	broker, releaser *process
	workers          []*process
	started          int
	now              string
	output           Buffer
	random           *rand.Rand
	people, perBatch int
	sent             atomic.Int64
	doors            atomic.Pointer[[]string] // the URLs of the workers
	erased           int                      // events that an erasure has taken out of their window, or kept out
	producer         *kgo.Client
}

func (s *site) start(role, name string, args ...string) *process {
	return &process{StartChild(s.t, &s.output, role, args...), name, ""}
}

func (s *site) startBroker() {
	_, port, _ := net.SplitHostPort(s.kafka.Addresses[0])
	s.broker = s.start("broker", "", port, s.brokerDir)
	Eventually(s.t, "the broker", func() bool { return s.producer.Ping(s.t.Context()) == nil })
}

func (s *site) startReleaser() {
	s.releaser = s.start("releaser", "", s.file, s.now)
	Eventually(s.t, "the releaser", func() bool { _, err := s.Try("GET /readyz", ""); return err == nil })
}

func (s *site) addWorker() {
	s.started++
	name := fmt.Sprint("w", s.started)
	address := FreeAddress()
	p := s.start("worker", name, s.file, s.now, name, address)
	p.url = "http://" + address
	s.setWorkers(append(s.workers, p))
}

func (s *site) setWorkers(workers []*process) {
	s.workers = workers
	var urls []string
	for _, p := range workers {
		urls = append(urls, p.url)
	}
	s.doors.Store(&urls)
}

func (s *site) takeWorker() *process {
	i := s.random.IntN(len(s.workers))
	p := s.workers[i]
	s.setWorkers(slices.Delete(s.workers, i, i+1))
	return p
}

// awaitWorkers waits until the shards are spread over just the workers that run.
func (s *site) awaitWorkers() {
	var c *ops.Cluster
	defer func() {
		if s.t.Failed() {
			s.t.Logf("the cluster was last: %+v", c)
		}
	}()
	Eventually(s.t, "the shards to be spread", func() bool {
		c = status(s.Client).Cluster
		return c != nil && len(c.Workers) == len(s.workers) && !slices.ContainsFunc(c.Shards, func(shard ops.Shard) bool { return shard.Worker == "" }) &&
			!slices.ContainsFunc(c.Workers, func(w ops.Worker) bool {
				return w.Shards == 0 || !slices.ContainsFunc(s.workers, func(p *process) bool { return p.name == w.Name })
			})
	})
}

func (s *site) setClock(to string) {
	s.now = to
	s.releaser.SetClock(to)
	for _, p := range s.workers {
		p.SetClock(to)
	}
}

// event draws one from the crowd, which moves on by the hour, so that some are new and some have little left.
func (s *site) event(random *rand.Rand, hour int) []byte {
	person := (hour-9)*s.people/4 + random.IntN(s.people)
	at := At(fmt.Sprint(hour, "h")).Unix() + random.Int64N(afterTheirHour)
	return fmt.Appendf(nil, `{"user":"u%d","ts":%d,"page":"/%d","amount":%d}`+"\n", person, at, random.IntN(pages), random.IntN(60)-20)
}

// send writes a batch, with each event in a partition of its own choosing.
func (s *site) send(hour int) {
	records := make([]*kgo.Record, s.perBatch)
	for i := range records {
		records[i] = &kgo.Record{Partition: s.random.Int32N(sourcePartitions), Key: []byte("misleading"), Value: s.event(s.random, hour)}
	}
	Check(s.t, s.producer.ProduceSync(s.t.Context(), records...).FirstErr())
	s.sent.Add(int64(len(records)))
}

// A fault strikes between two batches, and so while the first is on its way.
type fault struct {
	name   string
	strike func(s *site, send func())
}

var faults = []fault{
	{"a worker is killed", func(s *site, _ func()) { Kill(s.takeWorker().Cmd) }},
	{"a worker is added", func(s *site, _ func()) { s.addWorker() }},
	{"a worker freezes past its session", func(s *site, send func()) {
		p := s.takeWorker()
		Check(s.t, p.Process.Signal(syscall.SIGSTOP))
		send()
		s.awaitWorkers()
		send()
		Check(s.t, p.Process.Signal(syscall.SIGCONT))
		s.setWorkers(append(s.workers, p))
	}},
	{"the releaser is killed", func(s *site, send func()) {
		Kill(s.releaser.Cmd)
		send()
		s.startReleaser()
	}},
	// Not with SIGKILL, after which kfake, unlike Kafka, never ends the transactions that were open.
	{"the broker restarts", func(s *site, _ func()) {
		Check(s.t, s.broker.Process.Signal(syscall.SIGTERM))
		Check(s.t, s.broker.Wait())
		s.startBroker()
	}},
	{"a worker is replaced", func(s *site, _ func()) {
		p := s.takeWorker()
		Check(s.t, p.Process.Signal(syscall.SIGTERM))
		s.addWorker()
		Check(s.t, p.Wait())
	}},
}

func TestFaults(t *testing.T) {
	t.Parallel()
	s := &site{t: t, brokerDir: t.TempDir(), now: "8h59m59s", random: rand.New(rand.NewPCG(3, 4)), people: 400, perBatch: 1000}
	plan := faults[:5]
	if *long {
		plan, s.people, s.perBatch = slices.Concat(faults, faults, faults[2:4]), 10_000, 20_000
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the processes said:\n%s", &s.output)
		}
	})
	s.kafka = &Broker{T: t, Addresses: []string{FreeAddress()}}
	text := With(clustered(s.kafka, "shards: 8, session_timeout: 3s, listen: ':0'", underFaults...), "listen: 127.0.0.1:0", "listen: "+FreeAddress(), Roomy, Roomy+", max_future: 2h")
	c := parse(text)
	s.file, s.producer = WriteFile(t, t.TempDir(), "noisefloor.yaml", text), s.kafka.Client()
	s.Client = Client{T: t, URL: "http://" + c.Listen, OpsURL: "http://" + c.OpsListen, Token: AdminToken}
	s.startBroker()
	s.startReleaser()
	for range 3 {
		s.addWorker()
	}
	s.awaitWorkers()
	keys := Must(cluster.FetchKeys(t.Context(), c)) // before any is destroyed

	seen := map[string]string{}
	for i, f := range plan {
		hour, began := 9+i, time.Now()
		send := func() { s.send(hour) }
		s.setClock(fmt.Sprint(hour, "h59m")) // so the fault also meets the window before, as that closes
		send()
		s.sendErased(hour)
		stopSenders := s.startSenders(hour)
		awaitErasure := s.startErasure(hour)
		send()
		f.strike(s, send)
		send()
		s.awaitWorkers()
		send()
		awaitErasure()
		stopSenders()
		s.sendErased(hour)
		seen[fmt.Sprint(hour-1, "h")] = Brief(rowsFrom(s.Client, "daily", fmt.Sprint(hour-1, "h"), fmt.Sprint(hour-1, "h")))
		t.Logf("%02d:00 %s: %d workers, %v", hour, f.name, len(s.workers), time.Since(began).Round(100*time.Millisecond))
	}
	last := fmt.Sprint(8+len(plan), "h")
	s.setClock(fmt.Sprint(9+len(plan), "h1m"))
	s.check(last, keys)
	for hour, rows := range seen {
		Equal(t, "the release of "+hour+" as it was first seen", Brief(rowsFrom(s.Client, "daily", hour, hour)), rows)
	}
}

// check compares the releases with those of one machine, and with a plain model.
func (s *site) check(last string, keys *cluster.Keys) {
	t, windows := s.t, int(At(last).Sub(At("9h")).Hours())+1
	var views float64
	for _, row := range rowsFrom(s.Client, "all", "9h", last) {
		views += row.Values["views"].Value
	}
	Equal(t, "events counted, of those sent and not erased", views, float64(int(s.sent.Load())-s.erased))

	// One machine gets each metric's rows as the shards did, since each has its own order.
	for i, name := range []string{"daily", "each"} {
		events, cells := s.rekeyed(name, keys)
		alone := Serve(t, Shop(Roomy+", max_future: 24h", underFaults[i]))
		for chunk := range slices.Chunk(events, 20_000) {
			alone.Send(chunk...)
		}
		alone.Clock.Set(s.now)
		rows := rowsFrom(s.Client, name, "9h", last)
		Equal(t, name+": rows, at one for each cell", len(rows), windows*pages)
		Equal(t, name+" beside one machine", Brief(rows), Brief(rowsFrom(alone.Client, name, "9h", last)))

		var counted, allowed, touched int
		for _, row := range rows {
			counted += int(row.Values["people"].Value)
		}
		for _, of := range cells {
			allowed, touched = allowed+min(len(of), []int{maxCells, 2}[i]), touched+len(of)
		}
		Equal(t, name+": cells counted, of those that allowances permit", counted, allowed)
		Equal(t, name+": whether the bound was at work", allowed < touched, true)
		t.Logf("%s: %d windows equal one machine's; %d of %d cells of people were within allowances, and counted", name, windows, counted, touched)
	}
	// One charge for the day, and one for each window of the other two, from 08:00 on.
	Equal(t, "epsilon spent", s.Budget().LifetimeEpsilonSpent, float64(20+2*20*(windows+1)))
	Contains(t, s.Want(http.StatusOK, "GET /v1/audit?action=recover", "").Body, `"records":[]`)
	Equal(t, "whether each erasure is audited", strings.Count(s.Audited("action=erasure"), "admin erasure done") >= windows, true)
	t.Logf("%d events, of which %d were erased and the rest counted once; epsilon spent: %v", s.sent.Load(), s.erased, s.Budget().LifetimeEpsilonSpent)
}

// rekeyed reads a metric's rows back as events, with tokens for ids, and without
// those that erasures must have undone or blocked. It also returns the cells that each person touched in each scope.
func (s *site) rekeyed(name string, keys *cluster.Keys) (events []string, cells map[string]map[string]bool) {
	plan := Must(metric.CompileAll(parse(Shop(Roomy, underFaults[0]))))[0].Plan
	unit := plan.Units(2, 1)
	cells, shardOf := map[string]map[string]bool{}, map[string]int32{}
	var rows int64
	for _, record := range ofKind(internal(s.kafka, "events"), "rows") {
		if _, route := cluster.LabelOf(record); !strings.HasPrefix(route, name+"/") {
			continue
		}
		for r := (wire.Reader{Buf: keys.Open(record)}); r.More(); {
			person, at, page := fmt.Sprintf("p%x-%x", r.Uint64(), r.Uint64()), r.Varint(), r.Bytes(r.Varint())
			amount := r.Varint() / unit
			rows++
			if at%3600 == inTheirHour || at%3600 == afterTheirHour && name == "daily" {
				continue
			}
			events = append(events, fmt.Sprintf(`{"user":%q,"ts":%d,"page":%q,"amount":%d}`+"\n", person, at, page, amount))
			if shard, known := shardOf[person]; known && shard != record.Partition {
				s.t.Fatal("a person is in two shards")
			}
			shardOf[person] = record.Partition
			if name == "each" {
				person += fmt.Sprint("/", at/3600)
			}
			if cells[person] == nil {
				cells[person] = map[string]bool{}
			}
			cells[person][fmt.Sprint(at/3600, string(page))] = true
		}
	}
	Equal(s.t, name+": events re-keyed, of those sent", rows, s.sent.Load())
	return events, cells
}
