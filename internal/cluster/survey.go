package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

const surveyEvery = time.Second

// progress returns how far a group has got through a topic, and how far that
// reaches. Where the log has been cut, the group has got no further than the cut.
func (b *brokers) progress(ctx context.Context, group, topic string) (done, end kafka.Position, err error) {
	offsets, err := b.admin.FetchOffsets(ctx, group)
	err = cmp.Or(err, offsets.Error())
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return done, end, err
	}
	committed := kafka.Position{}.Clone()
	for partition, o := range offsets[topic] {
		if o.At >= 0 {
			committed.Set(partition, o.At, o.LeaderEpoch)
		}
	}
	fitted, err := kafka.Fit(ctx, b.adminClient, topic, committed)
	return fitted.Position, fitted.End, err
}

// survey tells the monitor who holds what, and how far behind they are.
func (r *Releaser) survey(ctx context.Context) error {
	keys, err := keysetOf(r.engine, r.dataset.Name) // this destroys spent keys, even with no worker to ask
	if err != nil {
		return err
	}
	r.keyset.Store(keys)
	c := &ops.Cluster{Workers: []ops.Worker{}, Shards: make([]ops.Shard, r.cluster.Shards)}
	r.mu.Lock()
	read := r.read
	c.WaitingFor = r.waiting
	for i, newest := range r.reports {
		c.Shards[i] = ops.Shard{StateBytes: newest.Bytes, Awaited: newest.Followed < r.mark}
	}
	r.mu.Unlock()
	defer r.monitor.ClusterState(r.dataset.Name, c) // even if Kafka cannot add to it

	rekeyed, source, err := r.progress(ctx, r.rekeyGroup, r.dataset.Kafka.Topic)
	if err != nil {
		return err
	}
	r.watchSource(source)
	r.monitor.SourceLag(r.dataset.Name, rekeyed.Lag(source))
	bounded, events, err := r.progress(ctx, r.shardGroup, r.events)
	if err != nil {
		return err
	}
	for i := range c.Shards {
		c.Shards[i].Lag = max(0, events.Offsets[int32(i)]-bounded.Offsets[int32(i)])
	}
	increments, err := kafka.End(ctx, r.adminClient, r.increments)
	if err != nil {
		return err
	}
	c.IncrementsLag = read.Lag(increments)
	groups, err := r.admin.DescribeGroups(ctx, r.rekeyGroup, r.shardGroup)
	r.noteWorkers(c, groups)
	return err
}

func (r *Releaser) noteWorkers(c *ops.Cluster, groups kadm.DescribedGroups) {
	workers := map[string]ops.Worker{}
	for name, group := range groups {
		for _, member := range group.Members {
			w := workers[member.ClientID]
			w.Name = member.ClientID
			for _, partition := range assigned(member) {
				if name == r.rekeyGroup {
					w.Partitions++
				} else if int(partition) < len(c.Shards) {
					c.Shards[partition].Worker = w.Name
					w.Shards++
					w.StateBytes += c.Shards[partition].StateBytes
				}
			}
			workers[w.Name] = w
		}
	}
	for _, name := range slices.Sorted(maps.Keys(workers)) {
		c.Workers = append(c.Workers, workers[name])
	}
}

func assigned(member kadm.DescribedGroupMember) (partitions []int32) {
	if assignment, ok := member.Assigned.AsConsumer(); ok {
		for _, t := range assignment.Topics {
			partitions = append(partitions, t.Partitions...)
		}
	}
	return partitions
}
