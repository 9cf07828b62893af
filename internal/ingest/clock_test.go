package ingest

import (
	"slices"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

func TestAFormulaReadsTheSameTimeFromTheInputAndFromTheArchive(t *testing.T) {
	r := router(t, "{field: ts, zone: Asia/Kolkata}", "where: weekday() == 7, derive: {hour: hour()}, group_by: [hour], "+people)
	const events = "id,ts\na,2026-03-01T04:29:00Z\nb,2026-03-01T04:30:00Z\nc,2026-03-01T18:30:00Z\n"
	archiving := r.Archiving()
	records, err := decode.Open(strings.NewReader(events), "events.csv", archiving.Options())
	if err != nil {
		t.Fatal(err)
	}
	live, err := archiving.Collect("test", records)
	if err != nil {
		t.Fatal(err)
	}
	for name, b := range map[string]*Batch{"the input": live, "the archive": r.Reroute(live)} {
		var hours []string
		for _, row := range b.Selections[0].Rows {
			hours = append(hours, string(b.Key(row)))
		}
		if !slices.Equal(hours, []string{"9", "10"}) {
			t.Errorf("from %s, the hours are %v", name, hours)
		}
	}
}
