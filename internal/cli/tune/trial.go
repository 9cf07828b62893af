package tune

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// outcome is how one measure fared in a trial.
type outcome struct {
	bounds   []float64 // the learned one of each window that had a value
	low      bool      // some window was marked as running low
	valued   bool      // some cell had a value
	off, all float64   // the errors of those values, and the sizes of their truths
}

// trialWords releases the sample with real noise, and says how near the truth that came.
func (s *Study) trialWords() ([]string, error) {
	m := s.metric
	releases, err := s.trial.Finish()
	if err != nil {
		return nil, err
	}
	if m.Steps > 0 { // the study has a running total only as it ends
		releases = slices.DeleteFunc(releases, func(r sink.Release) bool { return r.End.Unix() < m.Scopes.At(r.Start.Unix()).End })
	}

	var shown float64
	outcomes := make([]outcome, len(m.Measures))
	for _, r := range releases {
		start := m.Windows.At(r.End.Unix() - 1).Start
		if m.Steps > 0 {
			start = r.Since.Unix()
		}
		for _, released := range r.Cells {
			c := s.cells[cellKey{start, strings.Join(released.Labels, string(rune(metric.Separator)))}]
			if c == nil || released.Estimates == nil {
				continue
			}
			shown++
			for i := range outcomes {
				s.compare(&outcomes[i], i, r.Measures, released, c)
			}
		}
	}

	words := []string{fmt.Sprintf("In a trial with noise, %.0f of the sample's %d cells showed (%s).", shown, len(s.cells), percent(shown, float64(len(s.cells))))}
	for i, o := range outcomes {
		if line := s.outcomeWords(i, o, releases); line != "" {
			words = append(words, m.Measures[i].Name+": "+line)
		}
	}
	return words, nil
}

// placeOf returns the place of a measure's first number among a release's, or -1.
func (s *Study) placeOf(measure int, outputs []sink.Measure) int {
	name := s.metric.Measures[measure].Outputs()[0].Name
	return slices.IndexFunc(outputs, func(out sink.Measure) bool { return out.Name == name })
}

func (s *Study) compare(o *outcome, measure int, outputs []sink.Measure, released sink.Cell, c *cell) {
	at := s.placeOf(measure, outputs)
	if at < 0 {
		return
	}
	o.valued = true
	if b := outputs[at].Bound; b != nil {
		o.low = o.low || b.RunsLow
		if b.Learned > 0 {
			o.bounds = append(o.bounds, b.Learned)
		}
	}

	var truth float64
	value := s.metric.ValueOf(measure)
	for _, v := range c.visits {
		switch m := s.metric.Measures[measure]; {
		case s.metric.Slides > 0: // the study's cells are its steps
			return
		case m.Is(mechanism.People) && value >= 0:
			truth += min(v.totals[value], 1)
		case m.Is(mechanism.People):
			truth++
		case m.Is(mechanism.Count):
			truth += v.eventsOf(value)
		case m.Is(mechanism.Sum):
			truth += v.totals[value]
		default:
			return
		}
	}
	o.off += math.Abs(released.Estimates[at].Value - truth)
	o.all += math.Abs(truth)
}

func (s *Study) outcomeWords(measure int, o outcome, releases []sink.Release) string {
	hasBound := func(r sink.Release) bool { return !r.Unlearned && s.placeOf(measure, r.Measures) >= 0 }
	if !o.valued && s.metric.Plan.Learns(measure) && !slices.ContainsFunc(releases, hasBound) {
		return "there were too few people to learn a bound from, so it had no value. Use longer windows or a larger share, or type its bounds."
	}
	var words []string
	if o.all > 0 {
		words = append(words, fmt.Sprintf("the values that showed were off by %s in all.", percent(o.off, o.all)))
	}
	if len(o.bounds) > 0 {
		slices.Sort(o.bounds)
		words = append(words, fmt.Sprintf("Its bound was learned as about %s.", show(o.bounds[len(o.bounds)/2])))
	}
	if o.low {
		words = append(words, "Many people passed its bound, so it ran low.")
	}
	return strings.Join(words, " ")
}
