package kafka_test

import (
	"encoding/json"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/sink/kafka"
)

func TestEachRowIsAMessageWithNoServingNoise(t *testing.T) {
	broker := NewBroker(t)
	client := Must(kgo.NewClient(kgo.SeedBrokers(broker.Addresses...)))
	defer client.Close()
	release := sink.Release{
		Metric:   "views",
		Start:    At("9h"),
		End:      At("10h"),
		Status:   sink.Released,
		GroupBy:  []string{"page"},
		Measures: []sink.Measure{{Name: "people", Whole: true}},
		Renoise:  1,
		Cells: []sink.Cell{
			{Labels: []string{"/a"}, Estimates: []sink.Estimate{{Value: 40, Scale: 1e6, Draws: 1}}},
			{Labels: []string{"/b"}},
		},
	}
	Check(t, kafka.New(client, broker.Name("results")).Write(t.Context(), []sink.Release{release}))

	var rows []sink.Row
	for _, message := range broker.Await("results", 2) {
		Equal(t, "the key", string(message.Key), "views")
		var row sink.Row
		Check(t, json.Unmarshal(message.Value, &row))
		rows = append(rows, row)
	}
	Equal(t, "the rows", Brief(rows), "09:00 /a people=40; 09:00 /b suppressed")
}
