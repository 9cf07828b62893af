package ops

import (
	"fmt"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// DescribeRead tells an operator what became of the rows of some files, a line at a time.
func DescribeRead(s *ingest.Summary) []string {
	if s.Records == 0 {
		return nil
	}
	rows := "rows"
	if s.Records == 1 {
		rows = "row"
	}
	lines := []string{fmt.Sprintf("Read %d %s: %d usable, %d dropped.", s.Records, rows, s.Events, s.Records-s.Events)}
	for _, field := range s.NeverSeen {
		lines = append(lines, fmt.Sprintf("  No row has the field %q. If some should, correct its name in the configuration.", field))
	}
	return append(lines, DescribeDrops(&s.Drops)...)
}

// DescribeDrops returns an indented line for each kind of drop.
func DescribeDrops(drops *drop.Tally) (lines []string) {
	for _, c := range drops.Counts() {
		line := fmt.Sprintf("  %d dropped", c.Events)
		if c.Metric != "" {
			line += " from " + c.Metric
		}
		if c.Field != "" {
			line += fmt.Sprintf(", field %q", c.Field)
		}
		line += fmt.Sprintf(": %v", c.Reason)
		switch {
		case len(c.First) == 0:
		case c.Events > int64(len(c.First)):
			line += " (" + Places(c.First) + ", ...)"
		default:
			line += " (" + Places(c.First) + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

// Places lists where drops happened, as source:line.
func Places(places []drop.Place) string {
	texts := make([]string, len(places))
	for i, p := range places {
		if i > 0 && p.Source == places[i-1].Source {
			texts[i] = fmt.Sprintf("line %d", p.Line)
		} else {
			texts[i] = fmt.Sprintf("%s:%d", p.Source, p.Line)
		}
	}
	return strings.Join(texts, ", ")
}
