package config

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka/connect"
)

// Kafka is one topic, and how to reach it.
type Kafka struct {
	Brokers []string `json:"brokers"`
	Topic   string   `json:"topic"`
	TLS     *TLS     `json:"tls"`
	SASL    *SASL    `json:"sasl"`
}

// KafkaSource is the topics of a dataset's events: all that Topic, Topics and TopicPattern give.
type KafkaSource struct {
	Kafka
	Topics         []string  `json:"topics"`
	TopicPattern   string    `json:"topic_pattern"` // a regular expression for a whole name
	SchemaRegistry *Registry `json:"schema_registry"`
	Debezium       *Debezium `json:"debezium"`
	Encrypted      bool      `json:"encrypted"`  // messages in the clear are dropped
	KeySecret      Secret    `json:"key_secret"` // with which send hashes record keys

	pattern *regexp.Regexp // nil if there is none
	own     []string       // topics that the pattern fits, and that Noisefloor itself writes
}

// Registry is a Confluent schema registry.
type Registry struct {
	URL      string `json:"url" short:"yes"`
	Username Secret `json:"username"`
	Password Secret `json:"password"`
	TLS      *TLS   `json:"tls"`
}

// Debezium says that a topic holds changes to a database's rows, and which of those are events.
type Debezium struct {
	Enabled    *bool             `json:"enabled" short:"yes"` // true unless it says otherwise
	Operations []string          `json:"operations"`
	Columns    map[string]string `json:"columns"` // types that the messages do not give
}

// Named returns the topics that are given by name, each once, with Topic first.
func (k *KafkaSource) Named() []string {
	var names []string
	for _, name := range append([]string{k.Topic}, k.Topics...) {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// HasTopics reports whether there is a source that reads any topic. In a cluster
// a dataset may have only brokers, and take all its events over HTTP.
func (k *KafkaSource) HasTopics() bool {
	return k != nil && (k.Topic != "" || len(k.Topics) > 0 || k.TopicPattern != "")
}

// Reads reports whether a topic is one of the source's. Its pattern never takes one
// that Noisefloor writes, or one that starts with an underscore, as those of the
// brokers, the schema registry and Debezium's heartbeats do.
func (k *KafkaSource) Reads(topic string) bool {
	if k.Names(topic) {
		return true
	}
	isInternal := strings.HasPrefix(topic, "_") || ofDefaultCluster.MatchString(topic)
	return k.pattern != nil && k.pattern.MatchString(topic) && !isInternal && !slices.Contains(k.own, topic)
}

// Names reports whether a topic is given by name.
func (k *KafkaSource) Names(topic string) bool {
	return topic == k.Topic || slices.Contains(k.Topics, topic)
}

// Subscription says which topics the source reads. Two that say the same read the same.
func (k *KafkaSource) Subscription() string {
	parts := slices.Sorted(slices.Values(k.Named()))
	if k.TopicPattern != "" {
		parts = append(parts, "/"+k.TopicPattern+"/")
	}
	text := strings.Join(parts, ", ")
	if len(k.own) > 0 {
		text += " but not " + strings.Join(k.own, ", ")
	}
	return text
}

// clusterTopics end the names of the topics that a cluster keeps for each dataset.
var clusterTopics = []string{"control", "events", "state", "increments"}

// ofDefaultCluster also fits the topics of a cluster that is no longer configured.
var ofDefaultCluster = regexp.MustCompile(`^noisefloor\.[^.]+\.(` + strings.Join(clusterTopics, "|") + `)$`)

// settleOwnTopics keeps each pattern off the topics that Noisefloor writes. It goes
// by names alone, since one Kafka cluster has many addresses.
func (c *Config) settleOwnTopics() {
	written := map[string]bool{}
	for _, k := range []*Kafka{c.Sinks.Kafka, c.Audit.Kafka} {
		if k != nil {
			written[k.Topic] = true
		}
	}
	for _, d := range c.Datasets {
		for _, x := range d.Exports {
			written[x.Topic] = true
		}
		if c.Cluster == nil {
			continue
		}
		for _, ending := range clusterTopics {
			written[c.Cluster.Name+"."+d.Name+"."+ending] = true
		}
	}
	for _, d := range c.Datasets {
		for _, topic := range slices.Sorted(maps.Keys(written)) {
			if k := d.Kafka; k != nil && k.Reads(topic) && !k.Names(topic) {
				k.own = append(k.own, topic)
			}
		}
	}
}

// CheckNewExports refuses an export of next whose topic a pattern of the running
// configuration would read, since sources change only at a restart.
func (c *Config) CheckNewExports(next *Config) *Error {
	for i, d := range next.Datasets {
		for j, x := range d.Exports {
			for _, running := range c.Datasets {
				if k := running.Kafka; k != nil && k.Reads(x.Topic) && !k.Names(x.Topic) {
					return Errorf(fmt.Sprintf("datasets[%d].exports[%d].topic", i, j), "this fits the topic_pattern that %s is reading; restart the service, which leaves it out", running.Name)
				}
			}
		}
	}
	return nil
}

func (k *Kafka) check() *Error {
	if len(k.Brokers) > 0 && k.Topic == "" {
		return Errorf("topic", "name the topic")
	}
	return k.checkConnection()
}

func (k *Kafka) checkConnection() *Error {
	if len(k.Brokers) == 0 {
		return Errorf("brokers", `list at least one, such as ["127.0.0.1:9092"]`)
	}
	return k.SASL.settle()
}

func (k *KafkaSource) check() *Error {
	if k == nil {
		return nil
	}
	if r := k.SchemaRegistry; r != nil && !IsHTTP(r.URL) {
		return Errorf("kafka.schema_registry.url", "must start with http:// or https://")
	}
	if err := cmp.Or(k.checkConnection(), k.settleTopics(), k.settleDebezium()); err != nil {
		return err.Under("kafka")
	}
	return nil
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func (k *KafkaSource) settleTopics() *Error {
	const notAName = "a topic's name has only letters, digits, dots, hyphens and underscores; list several under topics, or give a regular expression as topic_pattern"
	if k.Topic != "" && !topicName.MatchString(k.Topic) {
		return Errorf("topic", notAName)
	}
	for i, name := range k.Topics {
		if !topicName.MatchString(name) {
			return Errorf(fmt.Sprintf("topics[%d]", i), notAName)
		}
	}
	if k.TopicPattern == "" {
		return nil
	}
	// It is compiled alone first, since the brackets would mend one such as a)|(b.
	_, err := regexp.Compile(k.TopicPattern)
	if err == nil {
		k.pattern, err = regexp.Compile("^(?:" + k.TopicPattern + ")$")
	}
	if err != nil {
		return Errorf("topic_pattern", "%v; write a regular expression, such as 'orders-.*'", err)
	}
	return nil
}

func (k *KafkaSource) settleDebezium() *Error {
	d := k.Debezium
	if d == nil || d.Enabled != nil && !*d.Enabled {
		k.Debezium = nil
		return nil
	}
	d.Enabled = nil
	if len(d.Operations) == 0 {
		// A row then counts once, however often it is changed or read by a snapshot.
		d.Operations = []string{"c"}
	}
	for i, op := range d.Operations {
		if !slices.Contains([]string{"c", "r", "u", "d"}, op) {
			return Errorf(fmt.Sprintf("debezium.operations[%d]", i), "must be c (create), r (read by a snapshot), u (update) or d (delete); no other has a row")
		}
	}
	for _, column := range slices.Sorted(maps.Keys(d.Columns)) {
		if _, err := connect.ParseType(d.Columns[column]); err != nil {
			return Errorf("debezium.columns."+column, "%v", err)
		}
	}
	return nil
}
