package tune

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// Notice goes with anything that is read off a sample.
const Notice = "Figures read off a sample are exact, and outside the privacy promise: keep them to operators. A bound taken from real data reflects the people in it."

// Words says what the study found, a line at a time. Call it once.
func (s *Study) Words() ([]string, error) {
	if len(s.visits) == 0 {
		return []string{"The filter leaves no event of the sample."}, nil
	}
	words, err := s.showingWords()
	if err != nil {
		return nil, err
	}
	words = append(words, s.cellWords()...)
	for i, measure := range s.metric.Measures {
		if lines := s.typedWords(i); lines != nil {
			words = append(words, measure.Name+": "+strings.Join(lines, " "))
		}
	}
	return append(words, s.hourWords()...), nil
}

func (s *Study) showingWords() ([]string, error) {
	if s.trial != nil {
		return s.trialWords()
	}
	var showing float64
	for _, c := range s.cells {
		showing += s.metric.Plan.ChanceToShow(c.admitted)
	}
	return []string{fmt.Sprintf("About %.0f of the sample's %d cells would show (%s).", showing, len(s.cells), percent(showing, float64(len(s.cells))))}, nil
}

// cellWords says what max_cells would drop, if it is typed or drops anything.
func (s *Study) cellWords() []string {
	var all hour
	for _, h := range s.hours {
		all.events += h.events
		all.lost += h.lost
	}
	share := percent(float64(all.lost), float64(all.events))
	switch m := s.metric; {
	case m.Definition.MaxCells != nil:
		cells := upperLimit("max_cells", float64(m.MaxCells), slices.Collect(maps.Values(s.cellsOf)))
		return []string{fmt.Sprintf("max_cells would drop %s of its events.%s", share, cells.advice())}
	case all.lost > 0:
		return []string{fmt.Sprintf("The limit of %d cells for each person would drop %s of its events.", m.MaxCells, share)}
	}
	return nil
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

// typedWords says what each of a measure's typed bounds would do.
func (s *Study) typedWords(measure int) (words []string) {
	m := s.metric.Measures[measure]
	value := s.metric.ValueOf(measure)
	if s.metric.Slides > 0 || m.Where != "" { // the study's visits are not what these bounds apply to
		return nil
	}
	switch kind := mechanism.Kind(m.Kind); {
	case m.MinTotal != nil || m.MaxTotal != nil:
		var totals []float64
		for _, v := range s.visits {
			if v.admitted {
				totals = append(totals, v.totals[value])
			}
		}
		least := cmp.Or(m.MinTotal, new(0.0))
		words = append(words, clampWords(totals, least, m.MaxTotal, "people's totals", "_total"))
	case (kind == mechanism.Mean || kind == mechanism.Variance) && (m.Min != nil || m.Max != nil):
		words = append(words, clampWords(s.values[value], m.Min, m.Max, "values", ""))
	}
	if m.MaxEvents != nil {
		words = append(words, s.eventWords(float64(*m.MaxEvents)))
	}
	return words
}

func (s *Study) eventWords(maxEvents float64) string {
	var counts []float64
	var all, cut float64
	for _, v := range s.visits {
		if v.admitted {
			counts = append(counts, v.events)
			all += v.events
			cut += max(0, v.events-maxEvents)
		}
	}
	return fmt.Sprintf("max_events would drop %s of the events that max_cells leaves.%s", percent(cut, all), upperLimit("max_events", maxEvents, counts).advice())
}

// clampWords takes the bounds min and max, with a suffix to their names. Either may be nil.
func clampWords(values []float64, least, most *float64, what, suffix string) string {
	var cut, raw, clamped float64
	for _, v := range values {
		within := min(max(v, *cmp.Or(least, new(math.Inf(-1)))), *cmp.Or(most, new(math.Inf(1))))
		if within != v {
			cut++
		}
		raw += v
		clamped += within
	}
	words := fmt.Sprintf("the bounds would clamp %s of %s, and keep %s of their sum.", percent(cut, float64(len(values))), what, percent(clamped, raw))
	if least != nil {
		words += lowerLimit("min"+suffix, *least, values).advice()
	}
	if most != nil {
		words += upperLimit("max"+suffix, *most, values).advice()
	}
	return words
}

func percent(part, whole float64) string {
	if whole == 0 || part == 0 {
		return "0%"
	}
	return strconv.FormatFloat(100*part/whole, 'f', 1, 64) + "%"
}
