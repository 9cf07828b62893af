package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// Topics returns the names of a source's topics, in order. For a pattern it asks
// the brokers, and never uses cached metadata, which could miss a new topic.
//
// It fails if there are none. A mistake in a pattern, or in the rights to list
// topics, would otherwise have windows close empty, and be charged for.
func Topics(ctx context.Context, client *kgo.Client, source *config.KafkaSource) ([]string, error) {
	names := source.Named()
	if source.TopicPattern != "" {
		ctx, cancel := context.WithTimeout(ctx, askWithin)
		defer cancel()
		all, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, client)
		if err != nil {
			return nil, err
		}
		for _, t := range all.Topics {
			if t.Topic != nil && !t.IsInternal && source.Reads(*t.Topic) {
				names = append(names, *t.Topic)
			}
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("no topic that this login may describe fits the topic_pattern %s, which must match a whole name", source.TopicPattern)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// sourceEnds returns the high watermarks of all of a source's topics.
func sourceEnds(ctx context.Context, client *kgo.Client, source *config.KafkaSource) (Positions, error) {
	topics, err := Topics(ctx, client, source)
	if err != nil {
		return nil, err
	}
	return look(ctx, client, topics, highWatermark)
}

// LogTopics tells which topics a pattern has gained and lost between two looks.
func LogTopics(log *slog.Logger, source *config.KafkaSource, before, now Positions) {
	for _, topic := range slices.Sorted(maps.Keys(now)) {
		if _, known := before[topic]; !known && !source.Names(topic) {
			log.Info("reading a topic that fits the pattern", "topic", topic)
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(before)) {
		if _, remains := now[topic]; !remains {
			log.Warn("a topic is gone, or may no longer be described; windows no longer wait for it", "topic", topic)
		}
	}
}

// Removals returns what was known to be unread in the topics that are gone between two looks.
func Removals(read, before, now Positions) (losses []Loss) {
	for topic, end := range before {
		if _, remains := now[topic]; remains {
			continue
		}
		for partition, offset := range end.Offsets {
			if reached := read[topic].Offsets[partition]; reached < offset {
				losses = append(losses, Loss{Cause: Removed, Topic: topic, Partition: partition, Reached: reached, Resume: offset, Epoch: -1})
			}
		}
	}
	return losses
}

// Positions is a position in each of some topics, by name.
type Positions map[string]Position

// Lag returns how many offsets lie between p and ends.
func (p Positions) Lag(ends Positions) (total int64) {
	for topic, end := range ends {
		total += p[topic].Lag(end)
	}
	return total
}

// covers reports whether p knows every topic and partition of other.
func (p Positions) covers(other Positions) bool {
	for topic, position := range other {
		if !p[topic].covers(position) {
			return false
		}
	}
	return true
}

// sameTopics reports whether two have the same topics, with the same ids.
func (p Positions) sameTopics(other Positions) bool {
	return maps.EqualFunc(p, other, func(a, b Position) bool { return a.Topic == b.Topic })
}

// storedPositions is how a source's positions are stored. They include the topics
// that it no longer reads, so that one which comes back goes on from where it was.
type storedPositions struct {
	Topics Positions `json:"topics"`
	// Format 1 stored one topic's position in place of those.
	Position
}

// parsePositions reads what was stored, which may be nil.
func parsePositions(text json.RawMessage) (Positions, error) {
	stored := storedPositions{Topics: Positions{}}
	if text == nil {
		return stored.Topics, nil
	}
	if err := json.Unmarshal(text, &stored); err != nil {
		return nil, err
	}
	if name, _, _ := strings.Cut(stored.Topic, "/"); name != "" {
		stored.Topics[name] = stored.Position
	}
	return stored.Topics, nil
}

// positionWriter writes positions as they are stored. Every batch carries them
// all, and moves one, so it keeps the text of each.
type positionWriter map[string][]byte

func (w positionWriter) set(topic string, p Position) error {
	text, err := json.Marshal(Positions{topic: p})
	if err == nil {
		w[topic] = text[1 : len(text)-1] // without the braces
	}
	return err
}

func (w positionWriter) text() json.RawMessage {
	text := []byte(`{"topics":{`)
	separator := ""
	for _, member := range w {
		text = append(text, separator...)
		text = append(text, member...)
		separator = ","
	}
	return append(text, "}}"...)
}
