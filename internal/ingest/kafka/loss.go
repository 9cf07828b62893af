package kafka

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

// Cause is how a topic lost records.
type Cause string

// The causes. Workers send them to the releaser, so their texts must not change.
const (
	Deleted   Cause = "deleted"   // before they were read, as by retention
	Truncated Cause = "truncated" // a new leader's log parts from the one that was read
	Shortened Cause = "shortened" // the log ends below what was read, and its epochs do not say why
	Replaced  Cause = "replaced"  // the whole topic is another
	Removed   Cause = "removed"   // a topic that a pattern took is gone, with messages unread
)

// Loss is a stretch of a partition that Kafka has lost. As an error, it ends the
// reading that found it.
type Loss struct {
	Cause     Cause  `json:"cause"`
	Topic     string `json:"topic"` // its name alone
	Partition int32  `json:"partition"`
	Reached   int64  `json:"reached"` // how far it had been read
	Resume    int64  `json:"resume"`  // where reading goes on
	Epoch     int32  `json:"epoch"`   // of the record before Resume, or -1
}

func (l Loss) Error() string {
	switch l.Cause {
	case Deleted:
		return "offsets were deleted before they were read; those events are lost, and reading goes on from the oldest left"
	case Truncated:
		return "the log was truncated, and has lost offsets that were already read; reading goes on from where it was cut"
	case Shortened:
		return "the partition has lost offsets that were already read, as when its log is truncated; reading goes on from its end"
	case Removed:
		return "the topic is gone, or may no longer be described, and had messages that were not read; windows no longer wait for it"
	default:
		return "the topic is not the one that was being read, so whatever that still held is lost; reading from the start"
	}
}

// Report logs the loss and counts it, which also raises an alert.
func (l Loss) Report(monitor *ops.Monitor, dataset string) {
	from := min(l.Reached, l.Resume)
	to := max(l.Reached, l.Resume)
	attrs := []any{"topic", l.Topic}
	if l.Cause != Replaced {
		attrs = append(attrs, "partition", l.Partition, "from", from, "to", to)
	}
	monitor.OffsetsLost(dataset, to-from, l.Error(), attrs...)
}

// AsLoss returns the loss that an error tells of, if any.
func AsLoss(err error) (Loss, bool) {
	if cut, found := errors.AsType[*kgo.ErrDataLoss](err); found {
		return Loss{Truncated, cut.Topic, cut.Partition, cut.ConsumedTo, cut.ResetTo, cut.ResetToEpoch}, true
	}
	return errors.AsType[Loss](err)
}

// Truncation returns a [Loss] if a poll tells of one. The poll's records must
// then be left alone: they may be from the new log, and taking them would move
// the position past the evidence.
func Truncation(fetches kgo.Fetches) error {
	for _, failed := range fetches.Errors() {
		if loss, found := AsLoss(failed.Err); found {
			return loss
		}
	}
	return nil
}
