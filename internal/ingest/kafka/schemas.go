package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/time/rate"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka/message"
)

const (
	roundLasts = time.Second
	// Past this many refusals in a round, it pays to ask for the highest id in use.
	manyRefusals = 10
	// Refusals beyond this rate are waited for, which spares the registry.
	refusalsPerSecond = 500
)

// schemaCache fetches writers' schemas as messages name them. It is not safe for concurrent use.
//
// A schema is kept for good, but a refusal only for a round, of about a second.
// A message is given up only on a refusal that came a whole round after the
// message was seen to be in the topic. So a message whose schema was registered
// before it was sent always counts, whatever ids other people's messages have
// named, and even if the registry's replicas lag a little. The limits on requests
// only make messages wait; they never drop one.
type schemaCache struct {
	known        *message.Reader
	registry     *registry // nil if none is configured
	ends         func(context.Context) (Positions, error)
	highestKnown int // of the ids, or -1
	round        round
	lasts        time.Duration // each round, at least
	pace         *rate.Limiter
	log          *slog.Logger
	warnings     rate.Sometimes
}

// round is a stretch of time in which the registry is asked about each id once.
// The pace bounds how many refusals it can gather.
type round struct {
	began   time.Time
	reached Positions // the topics' ends as this round began
	settled Positions // and as the one before began. Refusals are final below it
	refused map[question]refusal

	askedHighest bool
	highest      int // no id above it is in use
}

// question is an id as one topic names it. Whether a refusal is final can depend on the topic.
type question struct {
	topic string
	id    int
}

func newSchemaCache(d *config.Dataset, admin *kgo.Client, log *slog.Logger) (*schemaCache, error) {
	registry, err := newRegistry(d.Kafka)
	return &schemaCache{
		known:        message.NewReader(d),
		highestKnown: -1,
		registry:     registry,
		ends:         func(ctx context.Context) (Positions, error) { return sourceEnds(ctx, admin, d.Kafka) },
		lasts:        roundLasts,
		pace:         rate.NewLimiter(refusalsPerSecond, refusalsPerSecond),
		log:          log,
		warnings:     rate.Sometimes{Interval: time.Minute},
	}, err
}

// learn makes sure that the schema of each of a partition's messages is known, or
// finally refused. If the registry cannot say, it returns an error and the
// messages must wait. A message's Line is its offset.
func (c *schemaCache) learn(ctx context.Context, topic string, partition int32, messages []decode.Record) error {
	for {
		lacking := c.lacking(messages)
		if len(lacking) == 0 {
			return nil
		}
		if time.Since(c.round.began) >= c.lasts {
			if err := c.beginRound(ctx); err != nil {
				return err
			}
			if _, remains := c.round.reached[topic]; !remains { // so no refusal would ever be final
				return errChanged
			}
		}
		final := true
		for _, m := range lacking {
			why, err := c.ask(ctx, question{topic, m.id})
			switch {
			case err != nil:
				return fmt.Errorf("schema registry: %w", err)
			case why == "": // its schema is known
			case m.offset >= c.round.settled[topic].Offsets[partition]:
				final = false
			default:
				c.warnings.Do(func() {
					c.log.Warn("a message names a schema that cannot be used; such messages are dropped", "why", why)
				})
			}
		}
		if final {
			return nil
		}
		if !wait.For(ctx, c.lasts-time.Since(c.round.began)) {
			return ctx.Err()
		}
	}
}

// unresolved is a message whose schema is not known.
type unresolved struct {
	id     int
	offset int64
}

func (c *schemaCache) lacking(messages []decode.Record) (found []unresolved) {
	if c.registry == nil {
		return nil
	}
	for _, m := range messages {
		id, framed := decode.AvroID(m.Data)
		// A registry's ids are Java's ints. To a larger one it gives the same answer as to a wrong URL.
		if framed && id >= 0 && id <= math.MaxInt32 && !c.known.Knows(id) {
			found = append(found, unresolved{id, m.Line})
		}
	}
	return found
}

func (c *schemaCache) beginRound(ctx context.Context) error {
	ends, err := c.ends(ctx)
	if err != nil {
		return err
	}
	next := round{began: time.Now(), reached: ends, settled: Positions{}, refused: map[question]refusal{}, highest: math.MaxInt32}
	for topic, end := range ends {
		if before := c.round.reached[topic]; before.SameTopic(end) {
			next.settled[topic] = before
		}
	}
	c.round = next
	return nil
}

// ask returns this round's refusal of an id, which is empty once its schema is known.
func (c *schemaCache) ask(ctx context.Context, q question) (refusal, error) {
	switch {
	case c.known.Knows(q.id):
		return "", nil
	case c.round.refused[q] != "":
		return c.round.refused[q], nil
	case q.id > c.round.highest:
		return "its id is above the highest in the registry", nil
	}
	schema, err := c.registry.byID(ctx, q.topic, q.id)
	if err == nil {
		c.known.Learn(q.id, schema)
		c.highestKnown = max(c.highestKnown, q.id)
		return "", nil
	}
	why, refused := errors.AsType[refusal](err)
	if !refused {
		return "", err
	}
	c.round.refused[q] = why
	if len(c.round.refused) >= manyRefusals {
		c.learnHighest(ctx)
	}
	return why, c.pace.Wait(ctx)
}

// learnHighest lets one request settle most of the ids in a stream of bytes that
// only look framed, such as Avro with no header.
func (c *schemaCache) learnHighest(ctx context.Context) {
	if c.round.askedHighest || c.highestKnown < 0 {
		return
	}
	c.round.askedHighest = true
	highest := c.registry.highestID(ctx, c.highestKnown)
	if highest > 0 && highest >= c.highestKnown {
		c.round.highest = highest
	}
}
