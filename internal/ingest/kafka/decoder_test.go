package kafka

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka/message"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
)

// handovers is a sampler that notes how many records the worker is given at a time.
type handovers []int

func (h *handovers) Wanted(records int) int {
	*h = append(*h, records)
	return 0
}

func (*handovers) See(*mask.Policy, decode.Node) {}

func TestMessagesThatSwellAreRoutedAFewAtATime(t *testing.T) {
	c, err := config.Parse("", []byte("datasets: [{name: a, person: user, time: at, budget: {epsilon: 1}, kafka: {brokers: [b], topic: t}}]"))
	if err != nil {
		t.Fatal(err)
	}
	dataset := &c.Datasets[0]
	decoder, mistake := NewDecoder(dataset, nil, nil, slog.New(slog.DiscardHandler))
	if mistake != nil {
		t.Fatal(mistake)
	}
	// An empty line takes two bytes, and over a thousand as JSON.
	text := fmt.Sprintf(`syntax = "proto3"; message Order { int64 user = 1; string at = 2; repeated Line lines = 3; } message Line { bool %s = 1; }`, strings.Repeat("x", 1000))
	schema, err := message.ParseSchema("PROTOBUF", message.Text{Text: text})
	if err != nil {
		t.Fatal(err)
	}
	decoder.schemas.known.Learn(1, schema)
	orderOf := func(lines int) *kgo.Record {
		return &kgo.Record{Topic: "t", Value: []byte("\x00\x00\x00\x00\x01\x00\x08\x07\x12\x0a2020-03-02" + strings.Repeat("\x1a\x00", lines))}
	}
	records := append([]*kgo.Record{{Topic: "t"}, orderOf(2000)}, slices.Repeat([]*kgo.Record{orderOf(1000)}, 20)...)

	var sizes handovers
	router := ingest.NewRouter(mask.NewPolicy(dataset, []byte("key"), nil), nil, time.Now).Sampling(&sizes)
	batch := router.NewBatch()
	if err := decoder.Route(t.Context(), router, records, batch); err != nil {
		t.Fatal(err)
	}
	// The tombstone is no record, and the first order is too large.
	if batch.Records != 21 || len(batch.Events) != 20 || !slices.Equal(sizes, handovers{10, 9, 2}) {
		t.Errorf("%d records gave %d events, in parts of %v", batch.Records, len(batch.Events), sizes)
	}
}
