package pii

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// A span counts only if its kind and both its ends are the label's.
func TestRecallAndPrecisionOnLabelledSentences(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(os.Getenv("NOISEFLOOR_TEST_DATA"), "pii-sentences.json"))
	if err != nil {
		t.Skip("set NOISEFLOOR_TEST_DATA to a folder that holds pii-sentences.json")
	}
	var sentences []struct {
		Text  string `json:"full_text"`
		Spans []struct {
			Type  string `json:"entity_type"`
			Start int    `json:"start_position"` // in code points
			End   int    `json:"end_position"`
		}
	}
	if err := json.Unmarshal(data, &sentences); err != nil {
		t.Fatal(err)
	}
	kinds := map[string]Kind{"CREDIT_CARD": Card, "EMAIL_ADDRESS": Email, "IBAN_CODE": IBAN, "US_SSN": SSN, "IP_ADDRESS": IP, "PHONE_NUMBER": Phone}
	labelled, found, right := map[Kind]float64{}, map[Kind]float64{}, map[Kind]float64{}
	for _, s := range sentences {
		offset := func(n int) int { return len(string([]rune(s.Text)[:n])) }
		var labels []Span
		for _, l := range s.Spans {
			labels = append(labels, Span{kinds[l.Type], offset(l.Start), offset(l.End)})
			labelled[kinds[l.Type]]++
		}
		for _, span := range (*Finder)(nil).Find([]byte(s.Text)) {
			found[span.Kind]++
			if slices.Contains(labels, span) {
				right[span.Kind]++
			}
		}
	}
	for _, kind := range Kinds() {
		isLabelled := slices.Contains(slices.Collect(maps.Values(kinds)), kind)
		if !isLabelled && found[kind] == 0 {
			continue
		}
		// Dividing by 0 would give NaN, which is below no threshold.
		recall := right[kind] / max(labelled[kind], 1)
		precision := right[kind] / max(found[kind], 1)
		t.Logf("%-6s %3.0f labelled, %3.0f found, %3.0f right: recall %5.1f%%, precision %5.1f%%", kind, labelled[kind], found[kind], right[kind], 100*recall, 100*precision)
		if recall < 0.95 || precision < 0.95 {
			t.Errorf("%s is below 95%%", kind)
		}
	}
}
