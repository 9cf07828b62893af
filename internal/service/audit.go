package service

import (
	"context"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
)

// auditSink is the name under which the audit log's copy keeps its place.
const auditSink = "audit"

// prepareAudit adds the tasks that write, trim and copy the audit log.
func (s *service) prepareAudit() *config.Error {
	c := s.config.Audit
	s.maintain(checkpointEvery/2, "writing the audit log", func() error { return s.engine.Audit.Flush(false) })
	s.maintain(min(c.Keep.Duration/10, s.expireEvery), "trimming the audit log", s.trimAudit)
	if c.Kafka == nil {
		return nil
	}
	producer, mistake := kafka.NewProducer(c.Kafka)
	if mistake != nil {
		return mistake.Under("audit.kafka")
	}
	s.closers = append(s.closers, producer.Close)
	s.tasks = append(s.tasks, func(ctx context.Context) {
		for wait.For(ctx, checkpointEvery/2) {
			err := s.copyAudit(ctx, producer)
			if ctx.Err() == nil { // a write that a shutdown cut short is no failure of the sink
				s.monitor.SinkState(auditSink, err)
			}
		}
	})
	return nil
}

// trimAudit deletes the records that are past their time, apart from any that the topic lacks.
func (s *service) trimAudit() error {
	c := s.config.Audit
	copied := uint64(math.MaxUint64)
	if c.Kafka != nil {
		cursor, err := s.engine.Releases.Cursor(auditSink)
		if err != nil {
			return err
		}
		copied = cursor
	}
	if !s.engine.TrustsClock() {
		return nil
	}
	return s.engine.Audit.Trim(s.engine.Now().Add(-c.Keep.Duration), copied)
}

// copyAudit gives the topic the records that it lacks. They share a key, and so a partition.
func (s *service) copyAudit(ctx context.Context, producer *kafka.Producer) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for {
		cursor, err := s.engine.Releases.Cursor(auditSink)
		if err != nil {
			return err
		}
		records, last, err := s.engine.Audit.After(cursor)
		if err != nil || len(records) == 0 {
			return err
		}
		messages := make([]*kgo.Record, len(records))
		for i, record := range records {
			messages[i] = &kgo.Record{Key: []byte(auditSink), Value: record}
		}
		outcome, err := producer.Write(ctx, messages)
		if err != nil {
			return err
		}
		// An audit record of the loss could be too large in turn, and so on for ever.
		outcome.Log(s.engine.Log, s.config.Audit.Kafka.Topic)
		if err := s.engine.Releases.SetCursor(auditSink, last); err != nil {
			return err
		}
	}
}
