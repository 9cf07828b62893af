// Package export writes masked records to files and to Kafka. They are single
// records, and outside the promise of differential privacy.
//
// A record leaves only as its audience's clearance may see it. One bound for Kafka
// stays in the outbox until the broker has it, so it may be delivered twice.
package export

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/outbox"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

const (
	writeTimeout = 10 * time.Second
	retryEvery   = 500 * time.Millisecond
)

// Topic delivers one export.
type Topic struct {
	Policy   *mask.Policy
	Export   config.Export
	Producer *kafka.Producer
	Log      *slog.Logger
	Outbox   *outbox.Outbox
	Audit    *audit.Log
	Report   func(error) // of how each try went
}

// Run gives the topic every record at least once, in order, until ctx ends.
func (t Topic) Run(ctx context.Context) {
	for ctx.Err() == nil {
		entries, news, err := t.Outbox.Next(t.Policy.Dataset.Name, t.Export.Queue())
		if err == nil && len(entries) > 0 {
			err = t.deliver(ctx, entries)
		}
		if ctx.Err() == nil {
			t.Report(err)
		}
		if err != nil {
			wait.For(ctx, retryEvery)
		} else if len(entries) == 0 {
			wait.ForNews(ctx, news, time.Hour)
		}
	}
}

// deliver writes entries to the topic, and only then takes them out of the outbox.
func (t Topic) deliver(ctx context.Context, entries []outbox.Entry) error {
	if err := t.produce(ctx, t.messages(entries)); err != nil {
		return err
	}
	for _, e := range entries {
		r := Record(t.Policy, t.Export.Clearance, e.Records)
		r.Principal = audit.Configuration
		r.Target = t.Export.Name
		r.Detail = fmt.Sprintf("%s, policy v%d", r.Detail, e.Policy)
		if e.Records == 0 {
			r.Result = audit.Failed
			r.Detail = "the key of undelivered records is lost"
		}
		t.Audit.Tally(r)
	}
	return t.Outbox.Remove(entries)
}

// messages returns the entries' records, each with its id.
func (t Topic) messages(entries []outbox.Entry) []*kgo.Record {
	var messages []*kgo.Record
	stamper := NewStamper(t.Policy, t.Export)
	for _, e := range entries {
		n := 0
		for copied := range e.All() {
			// A withheld record is numbered too, so that an erasure changes no other's id.
			id := fmt.Appendf(nil, "%d.%d", e.Number, n)
			n++
			if len(copied.Record) > 0 { // or else an erasure has withheld it
				messages = append(messages, stamper.Message(copied, e.Policy, id))
			}
		}
	}
	return messages
}

// produce returns nil once the broker has every message that is not too large for it.
func (t Topic) produce(ctx context.Context, messages []*kgo.Record) error {
	// A write under way gets a moment to finish, so that a stop seldom repeats a record.
	stopping := ctx
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	unwatch := context.AfterFunc(stopping, func() { time.AfterFunc(retryEvery, cancel) })
	defer unwatch()
	outcome, err := t.Producer.Write(ctx, messages)
	if err != nil { // all will be tried again, and counted then
		return err
	}
	for range outcome.TooLarge {
		t.Audit.Tally(audit.Record{
			Principal: audit.Configuration, Action: "export", Dataset: t.Policy.Dataset.Name,
			Target: t.Export.Name, Result: audit.Failed, Detail: "too large for Kafka",
		})
	}
	outcome.Log(t.Log, t.Export.Topic)
	return nil
}

// Record returns the audit record of an export. Its fields are those that leave
// as more than a placeholder.
func Record(p *mask.Policy, clearance config.Class, records int64) audit.Record {
	masks := p.Masks(clearance)
	maps.DeleteFunc(masks, func(_ string, m config.Mask) bool { return m.Kind == config.MaskDrop || m.Kind == config.MaskRedact })
	return audit.Record{
		Action: "export", Dataset: p.Dataset.Name, Fields: slices.Sorted(maps.Keys(masks)),
		Masked: true, Count: records, Detail: "clearance " + string(clearance),
	}
}
