// Package kafka reads, samples and sends to a dataset's topics.
//
// A [Source] gives each batch the position that follows it, and uses no consumer
// group, so that a position is committed with the state that it describes. Its
// invariants:
//
//   - It reads only committed records, each partition in order, and each record once.
//   - It never skips offsets in silence. Whatever Kafka has lost is a [Loss], and is reported.
//   - While the brokers or the schema registry cannot answer, messages and windows wait.
package kafka

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka/login"
)

// ClientOptions returns how to reach a cluster. An error's path is under the kafka block.
func ClientOptions(c *config.Kafka) ([]kgo.Opt, *config.Error) {
	options := []kgo.Opt{kgo.SeedBrokers(c.Brokers...), kgo.ClientID("noisefloor"), kgo.DisableClientMetrics()}
	tls, err := c.TLS.Follow()
	if err != nil {
		return nil, config.Errorf("tls", "%v", err)
	}
	if tls != nil {
		options = append(options, kgo.Dialer(tls.Dial))
	}
	if c.SASL != nil {
		mechanism, err := login.Mechanism(c.SASL)
		if err != nil {
			return nil, config.Errorf("sasl", "%v", err)
		}
		options = append(options, kgo.SASL(mechanism))
	}
	if err := kgo.ValidateOpts(options...); err != nil {
		return nil, config.Errorf("brokers", "%v", err)
	}
	return options, nil
}

// Committed returns the options of a consumer that must see each committed record.
func Committed() []kgo.Opt {
	return []kgo.Opt{
		kgo.ConsumeResetOffset(kgo.NoResetOffset()), // or lost offsets are skipped in silence
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // or a partition that ends in a transaction's marker is never caught up
		kgo.FetchMaxBytes(16 << 20),
	}
}

// NewConsumer returns a client that reads the committed records of topics from their positions.
func NewConsumer(from Positions, options ...kgo.Opt) (*kgo.Client, error) {
	offsets := map[string]map[int32]kgo.Offset{}
	for topic, position := range from {
		offsets[topic] = map[int32]kgo.Offset{}
		for partition := range position.Offsets {
			offsets[topic][partition] = position.Offset(partition)
		}
	}
	partitions := kgo.ConsumePartitions(offsets)
	// A partition whose epoch is being checked misses the fetch under way, and
	// after an election it needs fresh metadata. By default each takes five seconds.
	promptly := []kgo.Opt{kgo.FetchMaxWait(retryEvery), kgo.MetadataMinAge(retryEvery)}
	return kgo.NewClient(slices.Concat(options, Committed(), promptly, []kgo.Opt{partitions})...)
}

// NewAdmin returns a client for asking questions, which soon says if the brokers are down.
func NewAdmin(options []kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append([]kgo.Opt{kgo.MetadataMinAge(10 * time.Millisecond), kgo.RetryTimeout(2 * time.Second)}, options...)...)
}
