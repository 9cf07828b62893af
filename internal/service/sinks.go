package service

import (
	"cmp"
	"context"
	"errors"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
	"github.com/noisefloor-dp/noisefloor/internal/publish/deliver"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/sink"
	filesink "github.com/noisefloor-dp/noisefloor/sink/file"
	kafkasink "github.com/noisefloor-dp/noisefloor/sink/kafka"
	redissink "github.com/noisefloor-dp/noisefloor/sink/redis"
)

// The client's own log would repeat, at every try, what the monitor says once.
func init() { logging.Disable() }

func (s *service) prepareSinks() *config.Error {
	sinks := s.config.Sinks
	if sinks.File != nil {
		s.follow("file", filesink.New(string(sinks.File.Path)))
	}
	if sinks.Kafka != nil {
		producer, mistake := kafka.NewProducer(sinks.Kafka)
		if mistake != nil {
			return mistake.Under("sinks.kafka")
		}
		s.closers = append(s.closers, producer.Close)
		s.follow("kafka", kafkaSink{s, producer, sinks.Kafka.Topic})
	}
	if sinks.Redis != nil {
		if err := s.keepRedis(sinks.Redis); err != nil {
			return config.Errorf("sinks.redis", "%v", err)
		}
	}
	return nil
}

// kafkaSink writes rows in batches that their topic takes.
type kafkaSink struct {
	*service
	producer *kafka.Producer
	topic    string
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
		k.engine.Audit.Tally(audit.Record{Principal: audit.Configuration, Action: "sink.write", Target: metric, Result: audit.Failed, Detail: "too large for Kafka"})
	}
	outcome.Log(k.engine.Log, k.topic)
	return nil
}

// follow adds the task that gives a sink each stored release in order, and its last delivery at shutdown.
func (s *service) follow(name string, w deliver.Writer) {
	log := s.engine.Releases
	report := func(err error) { s.monitor.SinkState(name, err) }
	s.tasks = append(s.tasks, func(ctx context.Context) { deliver.Follow(ctx, log, name, w, report) })
	s.drains = append(s.drains, func(ctx context.Context) { report(deliver.Drain(ctx, log, name, w)) })
}

func (s *service) keepRedis(c *config.Redis) error {
	options, err := redisOptions(c)
	if err != nil {
		return err
	}
	client := goredis.NewClient(options)
	keeper := &deliver.Keeper{
		Log:     s.engine.Releases,
		Cache:   redissink.New(client, c.TTL.Duration),
		TTL:     c.TTL.Duration,
		Metrics: s.engine.Metrics.Names,
		Now:     s.engine.Now,
		Report:  func(err error) { s.monitor.SinkState("redis", err) },
	}
	before, _ := keeper.Log.Newest()
	s.tasks = append(s.tasks, func(ctx context.Context) {
		context.AfterFunc(ctx, func() { _ = client.Close() }) // this ends a write that a hung server holds
		keeper.Run(ctx, before)
	})
	return nil
}

func redisOptions(c *config.Redis) (*goredis.Options, error) {
	url, urlErr := c.URL.Reveal()
	password, passwordErr := c.Password.Reveal()
	tls, tlsErr := c.TLS.Client()
	if err := errors.Join(urlErr, passwordErr, tlsErr); err != nil {
		return nil, err
	}
	options, err := goredis.ParseURL(url)
	if err != nil { // its message would quote the password
		return nil, errors.New("the url must be like redis://127.0.0.1:6379/0, or rediss://... for TLS")
	}
	options.Password = cmp.Or(password, options.Password)
	options.TLSConfig = cmp.Or(tls, options.TLSConfig)
	options.ContextTimeoutEnabled = true // or it ignores deadlines
	options.MaxRetries = -1              // the keeper tries again, with new noise
	return options, nil
}
