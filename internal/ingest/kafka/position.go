package kafka

import (
	"maps"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// noID ends the Topic of a position if the brokers give no ids, as before Kafka 2.8.
const noID = "/00000000000000000000000000000000"

// Position is a place in each partition of one topic.
type Position struct {
	// Topic is the topic's name, a slash and its id, since one that is deleted and
	// made again keeps its name and starts its offsets afresh.
	Topic   string          `json:"topic"`
	Offsets map[int32]int64 `json:"offsets"`
	// Epochs holds the leader epoch of the record before each offset, where that is
	// known. It tells the log that was read from one that has been cut and has
	// grown again. In what [End] returns, it holds the present leaders' epochs.
	Epochs map[int32]int32 `json:"epochs,omitempty"`
}

// Clone returns a copy whose maps are its own, and not nil.
func (p Position) Clone() Position {
	clone := Position{p.Topic, map[int32]int64{}, map[int32]int32{}}
	maps.Copy(clone.Offsets, p.Offsets)
	maps.Copy(clone.Epochs, p.Epochs)
	return clone
}

// Set moves one partition. A negative epoch is one that is not known.
func (p Position) Set(partition int32, offset int64, epoch int32) {
	p.Offsets[partition] = offset
	p.Epochs[partition] = epoch
	if epoch < 0 {
		delete(p.Epochs, partition)
	}
}

// Pass moves a record's partition past it.
func (p Position) Pass(r *kgo.Record) { p.Set(r.Partition, r.Offset+1, r.LeaderEpoch) }

// Offset returns where a consumer is to start in a partition. Given the epoch,
// the consumer notices a truncation even before it has read a record.
func (p Position) Offset(partition int32) kgo.Offset {
	return kgo.NoResetOffset().At(p.Offsets[partition]).WithEpoch(p.epoch(partition))
}

func (p Position) epoch(partition int32) int32 {
	epoch, known := p.Epochs[partition]
	if !known {
		return -1
	}
	return epoch
}

// SameTopic reports whether two positions may be in one topic. An upgrade of the
// brokers gives a topic its id and a downgrade takes that away, so only two real
// ids tell topics of one name apart.
func (p Position) SameTopic(other Position) bool {
	name, _, _ := strings.Cut(p.Topic, "/")
	otherName, _, _ := strings.Cut(other.Topic, "/")
	return name == otherName && (p.Topic == other.Topic || !p.hasID() || !other.hasID())
}

func (p Position) hasID() bool { return !strings.HasSuffix(p.Topic, noID) }

// covers reports whether p knows the topic and every partition of other.
func (p Position) covers(other Position) bool {
	for partition := range other.Offsets {
		if _, ok := p.Offsets[partition]; !ok {
			return false
		}
	}
	return p.SameTopic(other)
}

// Lag returns how many offsets lie between p and end.
func (p Position) Lag(end Position) (total int64) {
	for partition, offset := range end.Offsets {
		total += max(0, offset-p.Offsets[partition])
	}
	return total
}
