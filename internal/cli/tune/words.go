package tune

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// Notice goes with anything that is read off a sample.
const Notice = "Figures read off a sample are exact, and outside the privacy promise: keep them to operators. A bound taken from real data reflects the people in it."

// Words says what the study found, a line at a time.
func (s *Study) Words() []string {
	if len(s.visits) == 0 {
		return []string{"The filter leaves no event of the sample."}
	}
	var showing float64
	for _, people := range s.people {
		showing += s.metric.Plan.ChanceToShow(int64(people))
	}
	var all hour
	for _, h := range s.hours {
		all.events += h.events
		all.lost += h.lost
	}
	cellsPerPerson := slices.Collect(maps.Values(s.cellsOf))
	words := []string{
		fmt.Sprintf("About %.0f of the sample's %d cells would show (%s).", showing, len(s.people), percent(showing, float64(len(s.people)))),
		fmt.Sprintf("max_cells would drop %s of its events. Suggested: max_cells: %.0f, which covers 95%% of people.",
			percent(float64(all.lost), float64(all.events)), RoundUp(Quantile(cellsPerPerson, 0.95))),
	}
	value := 0 // an index into the metric's Values, which only the measures that read a field have
	for i, measure := range s.metric.Definition.Measures {
		if line := s.measureWords(measure, value); line != "" {
			words = append(words, measure.Name+": "+line)
		}
		value += btoi(s.metric.Plan.Reads(i))
	}
	return append(words, s.hourWords()...)
}

func (s *Study) hourWords() []string {
	words := []string{"Events that max_cells would drop, hour by hour:"}
	if s.metric.PerPeriod && s.metric.Scopes != s.metric.Windows {
		words[0] = "Events that max_cells would drop, hour by hour. People use up their cells as a period goes on, and that can look like a trend:"
	}
	lost := false
	for at, h := range s.hours {
		lost = lost || h.lost > 0
		if h.events > 0 {
			line := fmt.Sprintf("  %02d:00 %6s of %-9d %s", at, percent(float64(h.lost), float64(h.events)), h.events, strings.Repeat("#", 30*h.lost/h.events))
			words = append(words, strings.TrimRight(line, " "))
		}
	}
	if !lost {
		return nil
	}
	return words
}

func (s *Study) measureWords(m config.Measure, value int) string {
	switch mechanism.Kind(m.Kind) {
	case mechanism.Count, mechanism.Histogram, mechanism.Quantile:
		return s.eventWords(*m.MaxEvents)
	case mechanism.Sum:
		var totals []float64
		for _, v := range s.visits {
			if v.admitted {
				totals = append(totals, v.totals[value])
			}
		}
		least := 0.0
		if m.MinTotal != nil {
			least = *m.MinTotal
		}
		return clampWords(totals, least, *m.MaxTotal, "people's totals", "min_total", "max_total")
	case mechanism.Mean, mechanism.Variance:
		return clampWords(s.values[value], *m.Min, *m.Max, "values", "min", "max") + " " + s.eventWords(*m.MaxEvents)
	default:
		return ""
	}
}

func (s *Study) eventWords(maxEvents int64) string {
	var counts []float64
	var all, cut float64
	for _, v := range s.visits {
		if v.admitted {
			counts = append(counts, v.events)
			all += v.events
			cut += max(0, v.events-float64(maxEvents))
		}
	}
	return fmt.Sprintf("max_events would drop %s of the events that max_cells leaves. Suggested: max_events: %.0f.", percent(cut, all), RoundUp(Quantile(counts, 0.95)))
}

func clampWords(values []float64, least, most float64, what, lowName, highName string) string {
	var cut, raw, clamped float64
	for _, v := range values {
		within := min(max(v, least), most)
		if within != v {
			cut++
		}
		raw += v
		clamped += within
	}
	show := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	return fmt.Sprintf("the bounds would clamp %s of %s, and keep %s of their sum. Suggested: %s: %s, %s: %s.",
		percent(cut, float64(len(values))), what, percent(clamped, raw),
		lowName, show(RoundUp(min(0, Quantile(values, 0.05)))), highName, show(RoundUp(max(0, Quantile(values, 0.95)))))
}

func percent(part, whole float64) string {
	if whole == 0 || part == 0 {
		return "0%"
	}
	return strconv.FormatFloat(100*part/whole, 'f', 1, 64) + "%"
}
