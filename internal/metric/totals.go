package metric

import (
	"slices"

	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// A metric with totals is two plans over the same events: its own, and its Total's.
// Each has its own allowances, noise and threshold, and they split what a scope spends.
//
// To those who survey and learn they are one. Their questions, answers, bounds and
// limits are the metric's own and then the total's, and this file joins and parts them.

// totalShare is the part of a scope's budget that its total takes. The total is the
// largest number in a window, so it can bear more noise than the groups.
const totalShare = 0.25

// TotalKey is the group of the total's increments, and of an event that counts in the
// total alone. No other group has it, since labels are trimmed.
const TotalKey = " total"

// parts returns the metric, and its total if it has one.
func (m *Metric) parts() []*Metric {
	if m.Total == nil {
		return []*Metric{m}
	}
	return []*Metric{m, m.Total}
}

// splitOffTotal divides some parameters between the groups and the total.
func (m *Metric) splitOffTotal(all mechanism.Params) (groups, total mechanism.Params) {
	// Each part is shaded down, so that rounding cannot lift their sum past the whole.
	part := func(share float64) mechanism.Params {
		p := all
		share *= 1 - 0x1p-48
		p.Epsilon *= share
		p.Rho *= share
		p.Delta *= share
		return p
	}
	total = part(totalShare)
	total.Declared = true
	total.Groups = 1
	cells := total.Windows
	if total.Steps > 0 {
		cells = 1
	}
	total.MaxCells = min(total.MaxCells, cells)
	total.LearnCells = total.LearnCells && cells > 1
	return part(1 - totalShare), total
}

// newTotal returns the metric with no groups, under a plan of its own.
func (m *Metric) newTotal(params mechanism.Params) (*Metric, error) {
	plan, err := mechanism.Calibrate(params)
	total := *m
	total.Definition.GroupBy = nil
	total.Definition.Groups = nil
	total.Definition.Totals = false
	total.Labels = nil
	total.Declared = []string{""}
	total.MaxCells = params.MaxCells
	total.Plan = plan
	total.params = params
	total.Total = nil
	return &total, err
}

// Width returns the length of the metric's increments. Those of the narrower plan end in zeros.
func (m *Metric) Width() (width int) {
	for _, part := range m.parts() {
		width = max(width, part.Plan.Width())
	}
	return width
}

// Split parts bounds or limits, of which each track has one, into the groups' and the total's.
func Split[S ~[]E, E any](m *Metric, ofTracks S) (groups, total S) {
	at := min(len(m.Plan.Layout().Tracks), len(ofTracks))
	return ofTracks[:at:at], ofTracks[at:]
}

// NoLimits returns limits under which nothing can be added.
func (m *Metric) NoLimits() (limits []window.Limit) {
	for _, part := range m.parts() {
		limits = append(limits, make([]window.Limit, len(part.Plan.Layout().Tracks))...)
	}
	return limits
}

// Blank returns the histograms of a survey of nobody.
func (m *Metric) Blank(ask window.Ask) (counts [][]int64) {
	for _, part := range m.parts() {
		counts = append(counts, part.Plan.Layout().Blank(ask)...)
	}
	return counts
}

// Surveys is [mechanism.Plan.Surveys] for all of the metric.
func (m *Metric) Surveys() (needed, values bool) {
	for _, part := range m.parts() {
		partNeeds, partValues := part.Plan.Surveys()
		needed = needed || partNeeds
		values = values || partValues
	}
	return needed, values
}

// CountsArrivals is [mechanism.Plan.CountsArrivals] for all of the metric.
func (m *Metric) CountsArrivals() bool {
	return slices.ContainsFunc(m.parts(), func(part *Metric) bool { return part.Plan.CountsArrivals() })
}

// Answer is [mechanism.Plan.Answer] for all of the metric.
func (m *Metric) Answer(exact [][]int64, paced bool, noise mechanism.Noise) (answers []mechanism.Answer) {
	for _, part := range m.parts() {
		questions := len(part.Plan.Layout().Questions)
		answers = append(answers, part.Plan.Answer(exact[:questions], paced, noise)...)
		exact = exact[questions:]
	}
	return answers
}

// Learn is [mechanism.Plan.Learn] for all of the metric.
func (m *Metric) Learn(surveys []mechanism.Survey, last mechanism.Learned, paced bool) mechanism.Learned {
	return m.learnApart(surveys, last, func(plan *mechanism.Plan, surveys []mechanism.Survey, last mechanism.Learned) mechanism.Learned {
		return plan.Learn(surveys, last, paced)
	})
}

// Review is [mechanism.Plan.Review] for all of the metric.
func (m *Metric) Review(surveys []mechanism.Survey, fixed mechanism.Learned) mechanism.Learned {
	return m.learnApart(surveys, fixed, (*mechanism.Plan).Review)
}

type learning func(*mechanism.Plan, []mechanism.Survey, mechanism.Learned) mechanism.Learned

func (m *Metric) learnApart(surveys []mechanism.Survey, last mechanism.Learned, learn learning) mechanism.Learned {
	if m.Total == nil {
		return learn(m.Plan, surveys, last)
	}
	questions := len(m.Plan.Layout().Questions)
	var ofGroups, ofTotal []mechanism.Survey
	for _, s := range surveys {
		answers := s.Answers
		at := min(questions, len(answers))
		s.Answers = answers[:at]
		ofGroups = append(ofGroups, s)
		s.Answers = answers[at:]
		ofTotal = append(ofTotal, s)
	}
	lastOfGroups, lastOfTotal := Split(m, last)
	return slices.Concat(learn(m.Plan, ofGroups, lastOfGroups), learn(m.Total.Plan, ofTotal, lastOfTotal))
}
