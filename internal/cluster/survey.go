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

// progress returns how far a group has got through some topics, and how far they
// reach. Where a log has been cut, the group has got no further than the cut.
func (b *brokers) progress(ctx context.Context, group string, topics ...string) (done, ends kafka.Positions, err error) {
	offsets, err := b.admin.FetchOffsets(ctx, group)
	err = cmp.Or(err, offsets.Error())
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, nil, err
	}
	committed := kafka.Positions{}
	for _, topic := range topics {
		committed[topic] = kafka.Position{}.Clone()
		for partition, o := range offsets[topic] {
			if o.At >= 0 {
				committed[topic].Set(partition, o.At, o.LeaderEpoch)
			}
		}
	}
	done, ends, _, err = kafka.FitAll(ctx, b.adminClient, topics, committed)
	return done, ends, err
}

// sourceSurvey is what the last survey found of the source.
type sourceSurvey struct {
	topics        []string
	listed        time.Time
	rekeyed, ends kafka.Positions
}

// surveySource tells the monitor how far behind the re-keying is.
func (r *Releaser) surveySource(ctx context.Context) error {
	if !r.dataset.Kafka.HasTopics() {
		return nil
	}
	if time.Since(r.source.listed) >= listEvery {
		topics, err := kafka.Topics(ctx, r.adminClient, r.dataset.Kafka)
		if err != nil {
			return err
		}
		r.source.topics = topics
		r.source.listed = time.Now()
	}
	rekeyed, ends, err := r.progress(ctx, r.rekeyGroup, r.source.topics...)
	if err != nil {
		r.source.listed = time.Time{} // one may be gone
		return err
	}
	r.watchSource(rekeyed, ends)
	r.monitor.SourceLag(r.dataset.Name, rekeyed.Lag(ends))
	return nil
}

// survey tells the monitor who holds what, and how far behind they are.
func (r *Releaser) survey(ctx context.Context) error {
	if err := r.keys.fetch(ctx); err != nil { // this destroys spent keys, even with no worker to ask
		return err
	}
	c := &ops.Cluster{Workers: []ops.Worker{}, Shards: make([]ops.Shard, r.cluster.Shards)}
	r.mu.Lock()
	read := r.read
	c.WaitingFor = r.waiting
	for i, newest := range r.reports {
		c.Shards[i] = ops.Shard{StateBytes: newest.Bytes, Awaited: newest.Followed < r.mark}
	}
	r.mu.Unlock()
	defer r.monitor.ClusterState(r.dataset.Name, c) // even if Kafka cannot add to it

	if err := r.surveySource(ctx); err != nil {
		return err
	}
	bounded, events, err := r.progress(ctx, r.shardGroup, r.events)
	if err != nil {
		return err
	}
	for i := range c.Shards {
		c.Shards[i].Lag = max(0, events[r.events].Offsets[int32(i)]-bounded[r.events].Offsets[int32(i)])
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
