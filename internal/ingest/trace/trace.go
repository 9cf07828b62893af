// Package trace shows that an export holds what the policy makes of its source.
//
// It masks a stretch of the source topics again, and sets the result beside the export,
// position by position. It keeps only keyed digests, and reports only positions, so no
// value is ever in its findings.
package trace

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/encode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/envelope"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/export"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

const (
	// mostOffsets bounds a stretch, since each offset takes about 60 bytes of memory.
	mostOffsets = 20_000_000
	// A producer stamps a source's message by its own clock, which may be ahead of the
	// service's. So the export is read from this long before the stretch.
	clockSlack = time.Hour
	lookEvery  = 250 * time.Millisecond
)

// Trace is one comparison.
type Trace struct {
	Policy *mask.Policy // as the configuration now has it
	Export config.Export
	Opener *envelope.Opener

	From, To time.Time     // of the source's messages; zero for all that the topics hold
	Patience time.Duration // for records that the service has yet to deliver
}

// comparison is a trace under way.
type comparison struct {
	Trace
	stamper export.Stamper
	stretch kafka.Stretch
	// earliest is the oldest stamp in the stretch, or From. One producer's fast clock can
	// start the stretch long before From, and the messages that follow then have older stamps.
	earliest time.Time
	// followsRange has the export's partitions whose latest genuine record was in the range.
	followsRange map[int32]bool

	expected map[Partition]map[int64]expectation // by the source's offset, for each message that was read
	awaited  int                                 // how many that the policy exports the export has not shown
	report   Report
}

// expectation is what the policy makes of one message of the source.
type expectation struct {
	digest     [16]byte
	isExported bool
	isSeen     bool
}

// Run reads both topics. An error means that it could not, and says nothing of the export.
func (t Trace) Run(ctx context.Context) (Report, error) {
	c := &comparison{
		Trace:        t,
		stamper:      export.NewStamper(t.Policy, t.Export),
		earliest:     t.From,
		followsRange: map[int32]bool{},
		expected:     map[Partition]map[int64]expectation{},
	}
	if t.Policy.Dataset.Kafka.HasTopics() {
		if err := c.readSource(ctx); err != nil {
			return Report{}, fmt.Errorf("reading the source: %w", err)
		}
	}
	if err := c.readExport(ctx); err != nil {
		return Report{}, fmt.Errorf("reading the topic %s: %w", t.Export.Topic, err)
	}
	for partition, offsets := range c.expected {
		for offset, e := range offsets {
			if e.isExported && !e.isSeen {
				c.report.add(Finding{Kind: Missing, Source: &Position{partition, offset}, Why: "the policy exports it, and the export does not have it"})
			}
		}
	}
	c.report.sort()
	return c.report, nil
}

func connect(c *config.Kafka) ([]kgo.Opt, *kgo.Client, error) {
	options, mistake := kafka.ClientOptions(c)
	if mistake != nil {
		return nil, nil, mistake
	}
	admin, err := kafka.NewAdmin(options)
	return options, admin, err
}

// readSource takes the stretch's messages down the path that the service does.
func (c *comparison) readSource(ctx context.Context) error {
	d := c.Policy.Dataset
	options, admin, err := connect(&d.Kafka.Kafka)
	if err != nil {
		return err
	}
	defer admin.Close()
	topics, err := kafka.Topics(ctx, admin, d.Kafka)
	if err != nil {
		return err
	}
	if c.stretch, err = kafka.StretchOf(ctx, admin, topics, c.From, c.To); err != nil {
		return err
	}
	if n := c.stretch.Len(); n > mostOffsets {
		return fmt.Errorf("the stretch has %d messages, and one trace can hold %d; narrow it with --from and --to", n, mostOffsets)
	}
	c.report.noteStretch(c.stretch)

	decoder, decoderMistake := kafka.NewDecoder(d, admin, c.Opener, slog.New(slog.DiscardHandler))
	filter, filterMistake := metric.NewFilter(c.Export.Where, d)
	if mistake := cmp.Or(decoderMistake, filterMistake); mistake != nil {
		return mistake
	}
	audience := ingest.Audience{Name: c.Export.Name, Clearance: c.Export.Clearance, Filter: filter, Encode: encode.JSON}
	router := ingest.NewRouter(c.Policy, nil, time.Now).Copying(audience)
	batch := router.NewBatch()
	return c.stretch.Read(ctx, options, func(records []*kgo.Record) error {
		batch.Reset()
		if err := decoder.Route(ctx, router, records, batch); err != nil {
			return err
		}
		for _, m := range records {
			c.noteRead(m)
		}
		for copied := range batch.Copies[0].All() {
			c.expect(Partition{records[0].Topic, records[0].Partition}, copied)
		}
		return nil
	})
}

func (c *comparison) noteRead(m *kgo.Record) {
	p := Partition{m.Topic, m.Partition}
	if c.expected[p] == nil {
		c.expected[p] = map[int64]expectation{}
	}
	c.expected[p][m.Offset] = expectation{}
	c.report.Read++
	if m.Timestamp.Before(c.earliest) {
		c.earliest = m.Timestamp
	}
}

// expect takes the copy of a message that has been noted as read.
func (c *comparison) expect(p Partition, copied ingest.Copy) {
	c.expected[p][copied.From.Line] = expectation{digest: c.Policy.Fingerprint(c.stamper.Key(copied), copied.Record), isExported: true}
	c.awaited++
	c.report.Expected++
}

// readExport reads to the export's end, since a record may be delivered long after it
// came. While some are missing, it goes on reading for as long as its patience lasts.
func (c *comparison) readExport(ctx context.Context) error {
	options, admin, err := connect(&c.Export.Kafka)
	if err != nil {
		return err
	}
	defer admin.Close()
	from := c.earliest
	if !from.IsZero() {
		from = from.Add(-clockSlack)
	}
	var reached kafka.Positions
	for waited := time.Duration(0); ; waited += lookEvery {
		stretch, err := kafka.StretchOf(ctx, admin, []string{c.Export.Topic}, from, time.Time{})
		if err != nil {
			return err
		}
		if reached != nil {
			stretch.Start = reached
		}
		reached = stretch.End
		err = stretch.Read(ctx, options, func(records []*kgo.Record) error {
			for _, m := range records {
				c.check(m)
			}
			return nil
		})
		if err != nil || c.awaited == 0 || waited >= c.Patience || !wait.For(ctx, lookEvery) {
			return cmp.Or(err, ctx.Err())
		}
	}
}

// check sets one of the export's messages beside what was expected.
func (c *comparison) check(m *kgo.Record) {
	claimed := string(export.HeaderOf(m, export.SourceHeader))
	source, hasPosition := parsePosition(claimed)
	isGenuine := c.stamper.IsGenuine(m)
	found := Finding{Export: &Position{Partition{m.Topic, m.Partition}, m.Offset}}

	// A forger chooses a record's time, so one that is not genuine also goes by the genuine one before it.
	isInTime := !m.Timestamp.Before(c.From) && (c.To.IsZero() || m.Timestamp.Before(c.To))
	if isGenuine {
		c.followsRange[m.Partition] = isInTime
	}

	if !hasPosition || !c.stretch.Holds(source.Topic, source.Partition.Partition, source.Offset) {
		// It is none of the stretch's records, so time decides whether it is looked at.
		switch {
		case !isInTime && !c.followsRange[m.Partition]:
		case !isGenuine:
			found.Kind = Extra
			found.Why = "this export did not write it as it stands, or wrote it before records had fingerprints"
			c.report.add(found)
		case claimed == export.OverHTTP:
			c.report.OverHTTP++
		default:
			c.report.Outside++
		}
		return
	}

	// Only now is the position known to be one of ours, and not some text that was put in the header.
	found.Source = &source
	e, wasRead := c.expected[source.Partition][source.Offset]
	isExpected := e.isExported
	isAlike := isExpected && e.digest == c.Policy.Fingerprint(m.Key, m.Value)
	switch {
	case isGenuine && isAlike && e.isSeen:
		c.report.Repeated++
		return
	case isGenuine && isAlike:
		c.report.Matched++
	case isGenuine && !wasRead: // compaction has removed its message
		c.report.Gone++
	case !isExpected && isGenuine:
		found.Kind = Extra
		found.Why = "the policy exports nothing of that message, and policy v" + string(export.HeaderOf(m, export.PolicyHeader)) + " did"
	case !isExpected:
		found.Kind = Extra
		found.Why = "the policy exports nothing of that message, and its fingerprint is wrong"
	case isGenuine:
		found.Kind = Different
		found.Why = "policy v" + string(export.HeaderOf(m, export.PolicyHeader)) + " masked it otherwise than the policy does now"
	case isAlike:
		found.Kind = Different
		found.Why = "its fields are as the policy leaves them, but its headers have been changed"
	default:
		found.Kind = Different
		found.Why = "it has been changed since it was written"
	}
	if found.Kind != "" {
		c.report.add(found)
	}
	if isExpected && !e.isSeen {
		e.isSeen = true
		c.expected[source.Partition][source.Offset] = e
		c.awaited--
	}
}

// parsePosition reads TOPIC/PARTITION/OFFSET.
func parsePosition(text string) (Position, bool) {
	parts := strings.Split(text, "/")
	if len(parts) != 3 || slices.Contains(parts, "") {
		return Position{}, false
	}
	partition, partitionErr := strconv.ParseInt(parts[1], 10, 32)
	offset, offsetErr := strconv.ParseInt(parts[2], 10, 64)
	return Position{Partition{parts[0], int32(partition)}, offset}, partitionErr == nil && offsetErr == nil
}
