// Package sinks makes the sinks that a configuration names, and feeds them: for as
// long as a service runs, or once after a run.
package sinks

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
	"github.com/noisefloor-dp/noisefloor/internal/publish/deliver"
	"github.com/noisefloor-dp/noisefloor/internal/publish/table"
	"github.com/noisefloor-dp/noisefloor/internal/publish/table/clickhouse"
	"github.com/noisefloor-dp/noisefloor/internal/publish/table/postgres"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/sink"
	filesink "github.com/noisefloor-dp/noisefloor/sink/file"
	kafkasink "github.com/noisefloor-dp/noisefloor/sink/kafka"
)

// Sink is one sink, with its feed. Only one of its functions may run at a time.
type Sink struct {
	// Follow delivers releases as they are made, until ctx ends. It tells report how each try went.
	Follow func(ctx context.Context, report func(error))
	// Drain delivers what the sink lacks, and gives up at the first failure.
	Drain func(ctx context.Context) error
	Close func()
	// Expires is true of a cache, which has no cursor. It gets only the releases that follow a given one.
	Expires bool
}

// Open makes the sink that has one of the configuration's [config.Sinks.Names], and does not connect yet.
// Its cursor is stored under that name, so a name must never change. A cache starts after the
// release with the given number.
func Open(e *engine.Engine, name string, after uint64, log *slog.Logger) (*Sink, *config.Error) {
	c := e.Config().Sinks
	var s *Sink
	var err error
	switch name {
	case "file":
		s = fed(deliver.ToWriter(e.Releases, name, filesink.New(string(c.File.Path))))
	case "kafka":
		producer, mistake := kafka.NewProducer(c.Kafka)
		if mistake != nil {
			return nil, mistake.Under("sinks.kafka")
		}
		s = fed(deliver.ToWriter(e.Releases, name, kafkaSink{producer, c.Kafka.Topic, e.Audit, log}))
		s.Close = producer.Close
	case "redis":
		s, err = openRedis(e, c.Redis, after, log)
	case "postgres":
		t := &postgres.Sink{Table: c.Postgres.Table, Store: e.Releases.StoreID()}
		t.Server, err = followServer(c.Postgres, postgres.Check)
		s = fed(deliver.ToTable(e.Releases, name, t))
	case "clickhouse":
		t := &clickhouse.Sink{Table: c.ClickHouse.Table, Store: e.Releases.StoreID()}
		t.Server, err = followServer(c.ClickHouse, clickhouse.Check)
		s = fed(deliver.ToTable(e.Releases, name, t))
	default:
		err = errors.New("there is no such sink")
	}
	if err != nil {
		return nil, config.Errorf("sinks."+name, "%v", err)
	}
	return s, nil
}

func fed(f *deliver.Feed) *Sink { return &Sink{Follow: f.Follow, Drain: f.Drain, Close: func() {}} }

// DrainAll gives every sink what it lacks, all at once, and returns how each fared, by name.
// A cache gets the releases that follow the one with the given number.
func DrainAll(ctx context.Context, e *engine.Engine, after uint64, log *slog.Logger) map[string]error {
	drain := func(name string) error {
		s, mistake := Open(e, name, after, log)
		if mistake != nil {
			return errors.New(mistake.Problem)
		}
		defer s.Close()
		return s.Drain(ctx)
	}
	outcomes := map[string]error{}
	var mu sync.Mutex
	var drains sync.WaitGroup
	for _, name := range e.Config().Sinks.Names() {
		drains.Go(func() {
			err := drain(name)
			mu.Lock()
			defer mu.Unlock()
			outcomes[name] = err
		})
	}
	drains.Wait()
	return outcomes
}

// followServer returns what reads a database's secrets and certificates for each connection.
// It tries them once, so that a mistake shows at the start.
func followServer(c *config.Database, check func(table.Server) error) (func() table.Server, error) {
	url, urlErr := c.URL.Follow()
	password, passwordErr := c.Password.Follow()
	tls, tlsErr := c.TLS.Follow()
	if err := errors.Join(urlErr, passwordErr, tlsErr); err != nil {
		return nil, err
	}
	current := func() table.Server {
		return table.Server{URL: url.Current(), Password: password.Current(), TLS: tls.Config()}
	}
	return current, check(current())
}

// kafkaSink writes rows in batches that their topic takes.
type kafkaSink struct {
	producer *kafka.Producer
	topic    string
	audit    *audit.Log
	log      *slog.Logger
}

// Write leaves out a row that is too large for the topic by itself, and says so.
func (k kafkaSink) Write(ctx context.Context, releases []sink.Release) error {
	messages, err := kafkasink.Messages(k.topic, releases)
	if err != nil {
		return err
	}
	outcome, err := k.producer.Write(ctx, messages)
	if err != nil {
		return err
	}
	for _, i := range outcome.TooLarge {
		metric := string(messages[i].Key)
		k.audit.Tally(audit.Record{Principal: audit.Configuration, Action: "sink.write", Target: metric, Result: audit.Failed, Detail: "too large for Kafka"})
	}
	outcome.Log(k.log, k.topic)
	return nil
}
