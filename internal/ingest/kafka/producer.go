package kafka

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

const (
	// usualLimit is the lowest default of max.message.bytes in any version of Kafka.
	usualLimit = 1_000_012
	// MaxBatch keeps a batch within the 100 MiB that brokers and clients take in a request.
	MaxBatch = 64 << 20

	askLimitEvery = time.Minute

	// Neither a batch nor a record nor a header adds more than this to what it holds.
	batchOverhead  = 70
	recordOverhead = 30
	headerOverhead = 10
)

// Limits returns the max.message.bytes of topics, which bounds a whole batch. It
// leaves out any that the brokers do not tell, as when the login may not describe it.
func Limits(ctx context.Context, client *kgo.Client, topics ...string) map[string]int {
	const setting = "max.message.bytes"
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, topic := range topics {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{setting},
		})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil
	}
	limits := map[string]int{}
	for _, resource := range response.Resources {
		for _, c := range resource.Configs {
			if c.Name != setting || c.Value == nil {
				continue
			}
			if limit, err := strconv.Atoi(*c.Value); err == nil && limit > 0 {
				limits[resource.ResourceName] = min(limit, MaxBatch)
			}
		}
	}
	return limits
}

// BatchSize returns the most bytes that a batch of one message can take, if it is not compressed.
func BatchSize(m *kgo.Record) int { return batchOverhead + recordSize(m) }

func recordSize(m *kgo.Record) int {
	size := recordOverhead + len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		size += headerOverhead + len(h.Key) + len(h.Value)
	}
	return size
}

// Producer writes to one topic, in batches that the topic takes. It is not safe for concurrent use.
//
// The client would settle on a limit once, and refuse larger messages without
// asking. So it is given none, and no more than one batch's worth at a time.
type Producer struct {
	client *kgo.Client
	topic  string
	limit  int
	asked  time.Time
}

// NewProducer returns a producer, which must be closed. Its writes end with their
// context, which a silent broker would otherwise hold for ever.
func NewProducer(c *config.Kafka) (*Producer, *config.Error) {
	options, mistake := ClientOptions(c)
	if mistake != nil {
		return nil, mistake
	}
	client, err := kgo.NewClient(append(options,
		kgo.AllowAutoTopicCreation(), kgo.AllowIdempotentProduceCancellation(),
		kgo.DefaultProduceTopic(c.Topic), kgo.ProducerBatchMaxBytes(MaxBatch),
	)...)
	if err != nil {
		return nil, config.Errorf("", "%v", err)
	}
	return &Producer{client: client, topic: c.Topic}, nil
}

// Close closes the connections.
func (p *Producer) Close() { p.client.Close() }

// Outcome is what became of the messages of one write.
type Outcome struct {
	Sent int
	// TooLarge has the indexes of those that the topic refused even alone, once
	// compressed. Trying them again would hold up all that follow for ever.
	TooLarge []int
}

// Log tells the operator of any messages that were left out.
func (o Outcome) Log(log *slog.Logger, topic string) {
	if len(o.TooLarge) > 0 {
		log.Error("messages that are too large for a topic are left out; raise its max.message.bytes", "topic", topic, "messages", len(o.TooLarge))
	}
}

// Write returns nil once the brokers have every message that is not too large for
// them. The messages of one key keep their order.
func (p *Producer) Write(ctx context.Context, messages []*kgo.Record) (Outcome, error) {
	var outcome Outcome
	if len(messages) > 0 && time.Since(p.asked) >= askLimitEvery {
		p.askLimit(ctx, usualLimit)
	}
	waiting := make([]int, len(messages))
	for i := range waiting {
		waiting[i] = i
	}
	for len(waiting) > 0 {
		n, size := p.fitting(messages, waiting)
		refused, err := p.send(ctx, messages, waiting[:n], &outcome)
		switch {
		case err != nil:
			return outcome, err
		case n == 1:
			outcome.TooLarge = append(outcome.TooLarge, refused...)
		case len(refused) > 0:
			// The limit has been lowered, or is not known. The next batch is smaller
			// whatever the brokers say, so this ends.
			p.askLimit(ctx, size/2)
			if p.limit >= size {
				p.limit = size / 2
			}
			n -= len(refused)
			copy(waiting[n:], refused)
		}
		waiting = waiting[n:]
	}
	return outcome, nil
}

func (p *Producer) askLimit(ctx context.Context, otherwise int) {
	limit, told := Limits(ctx, p.client, p.topic)[p.topic]
	if !told {
		limit = otherwise
	}
	p.limit = limit
	p.asked = time.Now()
}

// fitting returns how many of the waiting messages fit in a batch, which is at least one, and their size.
func (p *Producer) fitting(messages []*kgo.Record, waiting []int) (n, size int) {
	size = BatchSize(messages[waiting[0]])
	for n = 1; n < len(waiting) && size+recordSize(messages[waiting[n]]) <= p.limit; n++ {
		size += recordSize(messages[waiting[n]])
	}
	return n, size
}

// send writes some of the messages, and returns those that were refused for their size, in order.
func (p *Producer) send(ctx context.Context, messages []*kgo.Record, chosen []int, outcome *Outcome) (refused []int, err error) {
	copies := make([]*kgo.Record, len(chosen)) // since the client writes on a record
	for i, index := range chosen {
		m := messages[index]
		copies[i] = &kgo.Record{Key: m.Key, Value: m.Value, Headers: m.Headers}
	}
	tooLarge := map[*kgo.Record]bool{}
	for _, result := range p.client.ProduceSync(ctx, copies...) { // in the order in which they ended
		switch {
		case result.Err == nil:
			outcome.Sent++
		case errors.Is(result.Err, kerr.MessageTooLarge) || errors.Is(result.Err, kerr.RecordListTooLarge):
			tooLarge[result.Record] = true
		default:
			err = result.Err
		}
	}
	for i, index := range chosen {
		if tooLarge[copies[i]] {
			refused = append(refused, index)
		}
	}
	return refused, err
}
