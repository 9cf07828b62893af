// Package cluster spreads a dataset over workers. Kafka does the distributed
// work: consumer groups assign partitions, transactions fence, and a compacted
// topic keeps the state.
//
//	source  -> re-key  -> events -> shards -> increments -> releaser
//	request -> gateway ---^   ^       |                        |
//	                          |     state                      |
//	                          +---------- tables --------------+
//
// The control topic tells every part the policy and the metrics.
//
// The privacy rules are the engine's. This package only carries its metrics and
// closing marks out to the shards, and brings the increments back. Its invariants:
//
//   - A person's token picks their shard, so each person has one allowance.
//   - What a worker writes commits in one transaction with the offsets that it read.
//   - Only the releaser draws noise, and only while its claim in the control topic stands.
//   - A window closes only once every shard has answered its closing mark.
//   - That mark goes out only once each gateway has committed its earlier requests, or is fenced (roster.go).
//   - No mark goes out while an erasure is under way (erase.go).
//   - Every value in the internal topics is sealed, and no secret key passes through Kafka.
//   - If increments may have been lost or repeated, the open windows are given up.
//
// docs/reference/cluster.md has the argument.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
)

const retryEvery = 500 * time.Millisecond

// names are a dataset's topics and consumer groups.
type names struct {
	control, events, state, increments string
	rekeyGroup, shardGroup             string
	releaserID                         string // transactional
	gatewayIDs                         string // starts the transactional id of each session
}

func namesOf(c *config.Cluster, dataset string) names {
	p := c.Name + "." + dataset + "."
	return names{
		control: p + "control", events: p + "events", state: p + "state", increments: p + "increments",
		rekeyGroup: p + "rekey", shardGroup: p + "shards",
		releaserID: p + "releaser", gatewayIDs: p + "gateway.",
	}
}

// brokers is how the releaser or a worker reaches one dataset's Kafka.
type brokers struct {
	names
	cluster     *config.Cluster
	dataset     *config.Dataset
	options     []kgo.Opt
	adminClient *kgo.Client  // for requests about topics and groups; it neither reads nor writes records
	admin       *kadm.Client // the same connection
}

// connect makes no request. An error's path is under the kafka block.
func connect(c *config.Cluster, d *config.Dataset) (*brokers, *config.Error) {
	options, mistake := kafka.ClientOptions(&d.Kafka.Kafka)
	if mistake != nil {
		return nil, mistake
	}
	adminClient, err := kafka.NewAdmin(options)
	if err != nil {
		return nil, config.Errorf("", "%v", err)
	}
	return &brokers{namesOf(c, d.Name), c, d, options, adminClient, kadm.NewClient(adminClient)}, nil
}

// producing returns the options of a client that writes in transactions.
func (b *brokers) producing(id string, l limits) []kgo.Opt {
	return slices.Concat(b.options, []kgo.Opt{
		kgo.TransactionalID(id),
		kgo.TransactionTimeout(b.cluster.SessionTimeout.Duration), // a dead writer holds readers up for this long
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()), // sealed values do not shrink
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 { return int32(l.of(topic)) }),
		kgo.ProducerLinger(0),
		kgo.MetadataMinAge(retryEvery),
	})
}

// newProducer returns a client that has fenced any earlier one with its id, and
// has aborted what that left open. It outlives ctx, until it is stopped.
func (b *brokers) newProducer(ctx context.Context, id string, l limits) (_ *kgo.Client, stop func(), _ error) {
	clientCtx, cancelClient := context.WithCancel(context.WithoutCancel(ctx))
	client, err := kgo.NewClient(append(b.producing(id, l), kgo.WithContext(clientCtx))...)
	if err != nil {
		cancelClient()
		return nil, nil, err
	}
	stop = func() {
		cancelClient()
		client.Close()
	}
	short, cancel := b.withTimeout(ctx)
	defer cancel()
	if _, _, err := client.ProducerID(short); err != nil {
		stop()
		return nil, nil, err
	}
	return client, stop, nil
}

// withTimeout bounds a transaction's requests, which would wait for ever for a broker that is down.
func (b *brokers) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, b.cluster.SessionTimeout.Duration+5*time.Second)
}

// produce returns once the brokers have all the records, or ctx ends.
func produce(ctx context.Context, client *kgo.Client, l limits, records []*kgo.Record) error {
	if err := l.check(records); err != nil {
		return err
	}
	outcomes := make(chan error, len(records))
	for _, r := range records {
		client.Produce(ctx, r, func(_ *kgo.Record, err error) { outcomes <- err })
	}
	for range records {
		select {
		case err := <-outcomes:
			if errors.Is(err, kerr.MessageTooLarge) {
				return fmt.Errorf("%w; if this goes on, raise the max.message.bytes of the cluster's topics to %d", err, wantedLimit)
			}
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// fatal is an error that trying again cannot mend.
type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }

// retry calls try until it succeeds, fails for good, or ctx ends. It tells
// report how each try went.
func retry(ctx context.Context, report func(error), try func() error) error {
	for {
		err := try()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if _, forGood := errors.AsType[fatal](err); forGood {
			return err
		}
		report(err)
		if err == nil {
			return nil
		}
		wait.For(ctx, retryEvery)
	}
}
