package cluster_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/cluster"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
	"github.com/noisefloor-dp/noisefloor/internal/pii/logs"
	"github.com/noisefloor-dp/noisefloor/internal/service"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

const secret = "a-secret-of-thirty-two-characters"

// clustered returns the shop's configuration with a cluster, at an ops_listen that outlasts a restart.
func clustered(b *Broker, settings string, metrics ...string) string {
	return fmt.Sprintf("cluster: {name: %s, secret: %s, %s}\n", b.Name("nf"), secret, settings) +
		With(Shop(Roomy+b.Source(""), metrics...), "ops_listen: 127.0.0.1:0", "ops_listen: "+FreeAddress())
}

func parse(configuration string) *config.Config {
	return Must(config.Parse("noisefloor.yaml", []byte(configuration)))
}

// rig is a broker, a releaser and workers, all in this process.
type rig struct {
	*Service
	t             *testing.T
	broker        *Broker
	configuration string
	workers       int
	ports         chan string // the URL of each worker that listens
}

func newRig(t *testing.T, metrics ...string) *rig {
	t.Parallel()
	b := NewBroker(t)
	return &rig{Service: NewService(t), t: t, broker: b, configuration: clustered(b, "shards: 4, session_timeout: 6s", metrics...)}
}

// started returns a rig with a releaser and one worker, and what stops that.
func started(t *testing.T, metrics ...string) (r *rig, stopWorker func()) {
	r = newRig(t, metrics...)
	r.serve()
	return r, r.work("")
}

func (r *rig) serve() {
	r.t.Helper()
	Check(r.t, r.Start(r.configuration))
	r.AwaitSample(`cluster_waiting{dataset="shop",for="kafka"}`, 0) // which follows its first claim
}

// tryWork runs a worker until it fails or ctx ends.
func (r *rig) tryWork(ctx context.Context, configuration, name, only string) error {
	c := parse(configuration)
	options := cluster.WorkerOptions{Name: name, Only: only, Log: logs.New(&r.Log, c).With("worker", name), Now: r.Clock.Now}
	ready := func(url string) { r.ports <- url }
	return service.Work(ctx, c, service.WorkerOptions{WorkerOptions: options, ClockLeaps: true, SkipCatchUp: !r.CatchUp, Ready: ready})
}

func (r *rig) work(only string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	r.workers++
	done, name, configuration := make(chan error, 1), fmt.Sprint("w", r.workers), r.configuration
	go func() { done <- r.tryWork(ctx, configuration, name, only) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.t.Errorf("%s failed: %v", name, err)
		}
	})
	r.t.Cleanup(stop)
	return stop
}

// drain waits until the shards have taken all that the topic holds. It asks Kafka, and not the releaser.
func drain(b *Broker) {
	b.T.Helper()
	awaitGroup(b, "nf.shop.rekey", "orders")
	awaitGroup(b, "nf.shop.shards", "nf.shop.events")
}

func awaitGroup(b *Broker, group, topic string) {
	b.T.Helper()
	client := b.Client()
	Eventually(b.T, group+" to catch up", func() bool {
		start, end, err := kafka.Extent(b.T.Context(), client, b.Name(topic))
		committed, _ := kadm.NewClient(client).FetchOffsets(b.T.Context(), b.Name(group))
		committed.Each(func(o kadm.OffsetResponse) { start.Offsets[o.Partition] = max(start.Offsets[o.Partition], o.At) })
		return err == nil && start.Lag(end) == 0
	})
}

// internal returns the committed records of an internal topic, each partition's in order.
func internal(b *Broker, name string) (records []*kgo.Record) {
	topic := b.Name("nf.shop." + name)
	client := b.Client(append(kafka.Committed(), kgo.ConsumeTopics(topic), kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()))...)
	defer client.Close()
	read, end, err := kafka.Extent(b.T.Context(), client, topic)
	for Check(b.T, err); read.Lag(end) > 0; {
		fetches := client.PollFetches(b.T.Context())
		Check(b.T, fetches.Err())
		for record := range fetches.RecordsAll() {
			if read.Offsets[record.Partition] = record.Offset + 1; !record.Attrs.IsControl() {
				records = append(records, record)
			}
		}
	}
	return records
}

func ofKind(records []*kgo.Record, kind string) []*kgo.Record {
	return slices.DeleteFunc(records, func(r *kgo.Record) bool {
		found, _ := cluster.LabelOf(r)
		return found != kind
	})
}

// write puts a record in an internal topic, as a fault or an admin of the brokers could.
func (r *rig) write(like *kgo.Record, value []byte) {
	Check(r.t, r.broker.Client().ProduceSync(r.t.Context(), &kgo.Record{Topic: like.Topic, Partition: like.Partition, Key: like.Key, Value: value}).FirstErr())
}

func status(c Client) ops.DatasetStatus {
	return Decode[ops.Status](Client{T: c.T, URL: c.OpsURL}.Want(http.StatusOK, "GET /status", "")).Datasets[0]
}

// rowsFrom waits for the window that starts at last, and returns the rows from first to that.
func rowsFrom(c Client, metric, first, last string) (rows []sink.Row) {
	c.T.Helper()
	Eventually(c.T, metric+" at "+last, func() bool {
		rows = slices.DeleteFunc(c.Rows(metric), func(row sink.Row) bool { return row.Start.Before(At(first)) || row.Start.After(At(last)) })
		return len(rows) > 0 && rows[len(rows)-1].Start.Equal(At(last))
	})
	return rows
}

// closeThrough moves the clock past an hourly window, and returns the rows from 09:00 to it.
func (r *rig) closeThrough(metric string, hour int) string {
	r.t.Helper()
	r.Clock.Set(fmt.Sprintf("%dh1m", hour+1))
	return Brief(rowsFrom(r.Client, metric, "9h", fmt.Sprint(hour, "h")))
}

func (r *rig) awaitLog(text string) {
	r.t.Helper()
	Eventually(r.t, "the log to say "+text, func() bool { return strings.Contains(r.Log.String(), text) })
}

// register adds a count of people through the API, and waits until workers can know of it.
func (r *rig) register(settings string) {
	r.t.Helper()
	r.publishes(func() {
		r.Want(http.StatusCreated, "POST /v1/metrics", `{`+settings+`,"dataset":"shop","epsilon":100,"max_cells":2,"renoise":0,"measures":[{"name":"people","kind":"people"}]}`)
	})
}

// publishes makes a change, and waits for the tables that follow from it.
func (r *rig) publishes(change func()) {
	r.t.Helper()
	sent := func() int { return len(ofKind(internal(r.broker, "events"), "tables")) }
	before := sent()
	change()
	Eventually(r.t, "new tables", func() bool { return sent() >= before+4 })
}
