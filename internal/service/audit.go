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
	log, c, cursors := s.engine.Audit(), s.config.Audit, s.engine.Releases()
	s.upkeep(checkpointEvery/2, "writing the audit log", func() error { return log.Flush(false) })
	s.upkeep(min(c.Keep.Duration/10, s.expireEvery), "trimming the audit log", func() (err error) {
		copied := uint64(math.MaxUint64)
		if c.Kafka != nil {
			copied, err = cursors.Cursor(auditSink)
		}
		if err != nil || !s.engine.TrustsClock() {
			return err
		}
		return log.Trim(s.engine.Now().Add(-c.Keep.Duration), copied)
	})
	if c.Kafka == nil {
		return nil
	}
	client, mistake := kafka.NewProducer(c.Kafka)
	if mistake != nil {
		return mistake.Under("audit.kafka")
	}
	s.closing = append(s.closing, client.Close)
	s.tasks = append(s.tasks, func(ctx context.Context) {
		for wait.For(ctx, checkpointEvery/2) {
			if err := s.copyAudit(ctx, client); ctx.Err() == nil {
				s.monitor.SinkState(auditSink, err)
			}
		}
	})
	return nil
}

// copyAudit gives the topic the records that it lacks. They share a key, and so a partition.
func (s *service) copyAudit(ctx context.Context, client *kgo.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for {
		cursor, err := s.engine.Releases().Cursor(auditSink)
		if err != nil {
			return err
		}
		records, last, err := s.engine.Audit().After(cursor)
		if err != nil || len(records) == 0 {
			return err
		}
		messages := make([]*kgo.Record, len(records))
		for i, record := range records {
			messages[i] = &kgo.Record{Key: []byte(auditSink), Value: record}
		}
		if err := client.ProduceSync(ctx, messages...).FirstErr(); err != nil {
			return err
		}
		if err := s.engine.Releases().SetCursor(auditSink, last); err != nil {
			return err
		}
	}
}
