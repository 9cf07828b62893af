package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// topic is what one internal topic must be like.
type topic struct {
	name       string
	partitions int
	cleanup    string
}

// makeTopics creates the topics that are missing, and checks them all.
func (b *brokers) makeTopics(ctx context.Context) error {
	shards := b.cluster.Shards
	for _, t := range []topic{{b.control, 1, "compact"}, {b.events, shards, "delete"}, {b.state, shards, "compact"}, {b.increments, shards, "delete"}} {
		if err := b.makeTopic(ctx, t); err != nil {
			return fmt.Errorf("topic %s: %w", t.name, err)
		}
	}
	return nil
}

func (b *brokers) makeTopic(ctx context.Context, t topic) error {
	found, err := b.admin.ListTopics(ctx, t.name)
	if err != nil {
		return err
	}
	// Asking first lets a releaser that may not create topics use ones made for it.
	err = found[t.name].Err
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return b.createTopic(ctx, t)
	}
	if err != nil {
		return err
	}
	if n := len(found[t.name].Partitions); n != t.partitions {
		return fatal{config.Errorf("", "it has %d partitions, and needs %d; put cluster.shards back, or choose a new cluster.name", n, t.partitions)}
	}
	return b.checkSettings(ctx, t)
}

func (b *brokers) createTopic(ctx context.Context, t topic) error {
	const hour = "3600000"
	settings := map[string]*string{
		"cleanup.policy":    &t.cleanup,
		"max.message.bytes": new(strconv.Itoa(wantedLimit)),
		"segment.ms":        new(hour), // only a closed segment is deleted or compacted
	}
	if t.cleanup == "delete" {
		settings["retention.ms"] = new(strconv.FormatInt(b.cluster.Retention.Milliseconds(), 10))
	} else {
		settings["segment.bytes"] = new(strconv.Itoa(64 << 20))
		settings["delete.retention.ms"] = new(hour)
	}
	create := func() error {
		_, err := b.admin.CreateTopic(ctx, int32(t.partitions), int16(cmp.Or(b.cluster.Replicas, -1)), settings, t.name)
		return err
	}
	err := create()
	if errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidConfig) {
		// Hosted brokers cap the size of a message. Their own limit may well do.
		delete(settings, "max.message.bytes")
		if err = create(); err == nil {
			return b.checkSettings(ctx, t)
		}
	}
	if errors.Is(err, kerr.InvalidReplicationFactor) {
		return fatal{config.Errorf("", "%v; set cluster.replicas to no more than there are brokers", err)}
	}
	return err
}

func (b *brokers) checkSettings(ctx context.Context, t topic) error {
	described, err := b.admin.DescribeTopicConfigs(ctx, t.name)
	if err != nil {
		return err
	}
	resource, err := described.On(t.name, nil)
	if err := cmp.Or(err, resource.Err); err != nil {
		return err
	}
	settings := map[string]string{}
	for _, s := range resource.Configs {
		settings[s.Key] = s.MaybeValue()
	}
	largest, _ := strconv.Atoi(settings["max.message.bytes"]) // 0, and so too small, if it is missing
	switch {
	case settings["cleanup.policy"] != t.cleanup:
		return fatal{config.Errorf("", "its cleanup.policy is %q, which would lose records or keep them for ever; set that to %s", settings["cleanup.policy"], t.cleanup)}
	case t.cleanup == "delete" && settings["retention.ms"] == "-1":
		return fatal{config.Errorf("", "it would grow without bound; set its retention.ms")}
	case largest < leastLimit:
		return fatal{config.Errorf("", "its max.message.bytes is too small; set that to %d or more", leastLimit)}
	}
	return nil
}
