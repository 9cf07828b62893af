package cluster

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
)

// A worker has no counters and sends no alerts, so it tells the releaser what
// Kafka has lost, in its next transaction. A group's offset moves past a loss only
// with the partition's next record, and until then each worker that is given the
// partition finds the loss again. The releaser reports it once.

// mostRemembered bounds the losses that the releaser keeps in its position. One
// that it has forgotten is at worst reported again.
const mostRemembered = 256

// fitOffsets starts each partition at an exact offset that it still has, and
// notes those that are gone.
func (m *member) fitOffsets(ctx context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	committed := kafka.Positions{}
	for topic, assigned := range offsets {
		committed[topic] = kafka.Position{}.Clone()
		for partition, o := range assigned {
			if at := o.EpochOffset(); at.Offset >= 0 {
				committed[topic].Set(partition, at.Offset, at.Epoch)
			}
		}
	}
	m.mu.Lock()
	cut := m.cut
	m.cut = nil
	m.mu.Unlock()
	if len(offsets) == 0 {
		return offsets, nil
	}
	if cut != nil && offsets[cut.Topic] != nil && committed[cut.Topic].Offsets[cut.Partition] == cut.Reached {
		committed[cut.Topic].Set(cut.Partition, cut.Resume, cut.Epoch)
	}

	fitted, _, losses, err := kafka.FitAll(ctx, m.adminClient, slices.Sorted(maps.Keys(offsets)), committed)
	if err != nil {
		return nil, err
	}
	for _, loss := range losses {
		m.noteLoss(loss)
	}
	for topic, assigned := range offsets {
		for partition := range assigned {
			assigned[partition] = fitted[topic].Offset(partition)
		}
	}
	return offsets, nil
}

// noteFailure keeps any loss that has ended a run, in whichever topic.
func (m *member) noteFailure(err error) {
	loss, found := kafka.AsLoss(err)
	if !found {
		return
	}
	m.noteLoss(loss)
	if slices.Contains(m.topics, loss.Topic) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.cut = &loss
	}
}

func (m *member) noteLoss(loss kafka.Loss) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Contains(m.losses, loss) {
		m.losses = append(m.losses, loss)
		m.Log.Error(loss.Error(), "topic", loss.Topic, "partition", loss.Partition)
	}
}

// putLosses puts losses at the head of a transaction. The releaser must hear of
// a truncation before it hears that the same offsets have been read again.
func (m *member) putLosses(t *transaction, losses []kafka.Loss) {
	if len(losses) == 0 {
		return
	}
	rest := t.records
	t.records = nil
	t.put(m.increments, 0, label{Kind: intakeKind}, encode(intake{Losses: losses}))
	t.records = append(t.records, rest...)
}

// reportLoss reports a loss that a worker has found, unless one has told of it before.
func (c *collector) reportLoss(loss kafka.Loss) {
	if slices.Contains(c.at.Reported, loss) {
		return
	}
	loss.Report(c.monitor, c.dataset.Name)
	c.at.Reported = append(c.at.Reported, loss)
	c.at.Reported = c.at.Reported[max(0, len(c.at.Reported)-mostRemembered):]

	// The epochs prove that what follows the cut is new, so nothing counts twice.
	// After any other step back, the open windows are given up.
	if rekeyed := c.at.Rekeyed[loss.Topic]; loss.Cause == kafka.Truncated && rekeyed != nil {
		rekeyed[loss.Partition] = min(rekeyed[loss.Partition], loss.Resume)
	}
}

// watchSource reports a source topic that is gone, or has been deleted and made again.
// Kafka drops a group's offsets with its topic, so workers see only a fresh start.
func (r *Releaser) watchSource(rekeyed, ends kafka.Positions) {
	losses := kafka.Removals(r.source.rekeyed, r.source.ends, ends)
	for topic, end := range ends {
		if before, known := r.source.ends[topic]; known && !before.SameTopic(end) {
			losses = append(losses, kafka.Loss{Cause: kafka.Replaced, Topic: topic})
		}
	}
	for _, loss := range losses {
		loss.Report(r.monitor, r.dataset.Name)
	}
	kafka.LogTopics(r.engine.Log.With("dataset", r.dataset.Name), r.dataset.Kafka, r.source.ends, ends)
	r.source.rekeyed = rekeyed
	r.source.ends = ends
}
