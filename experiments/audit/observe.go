package main

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine/learn"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// surveyShare returns the part of a charge that a metric which learns sets aside for its surveys.
func surveyShare(m *metric.Metric) float64 {
	if m.Windows != m.Scopes {
		return 0.12
	}
	return 0.1
}

func (r *run) note(f feature, inCopy int, value float64) {
	f.read = r.reads
	r.seen.column(f, r.copies)[inCopy] = value
}

// nextStep leads from each step of the scenarios' funnel to the one after it. Their
// difference is one bin, whose noise is its own, so it tells more than the step does.
var nextStep = map[string]string{"f.view": "f.basket", "f.basket": "f.buy"}

// copyOf returns the copy that a row is of, and when the same window ends in the first copy.
func (r *run) copyOf(metric int, row sink.Row) (inCopy int, end time.Time) {
	switch s := r.scenario; {
	case s.apart:
		return metric, row.End
	case s.turn > 0:
		inCopy = int((row.End.Sub(firstDay.Add(s.from)) - 1) / s.turn)
		return inCopy, row.End.Add(-time.Duration(inCopy) * s.turn)
	}
	inCopy, _ = strconv.Atoi(row.Group["copy"]) // a row with no group has no values
	return inCopy, row.End
}

// noteRows notes a metric's stored rows. Those have no serving noise, so no reader sees more.
func (r *run) noteRows(metric int) {
	versions := map[time.Time]int{}
	r.ok(r.engine.Releases.Each(r.metrics[metric].Name(), math.MinInt64, math.MaxInt64, func(release sink.Release) bool {
		versions[release.Start]++
		for _, row := range release.Rows() {
			inCopy, end := r.copyOf(metric, row)
			note := func(name string, value float64) {
				r.note(feature{window: end.Unix(), version: versions[release.Start], cell: row.Group["cell"], value: name}, inCopy, value)
			}
			for name, v := range row.Values {
				note(name, v.Value-row.Values[nextStep[name]].Value)
				if r.scenario.apart {
					note(name+" width", v.High-v.Low)
					note(name+" bound", row.Bounds[name].Learned)
					note(name+" passed", row.Bounds[name].Passed)
				}
			}
		}
		return true
	}))
}

// noteSurveys notes each bin of the stored surveys that the last release made. No
// reader is shown those, but they are claimed to be as private as a release.
func (r *run) noteSurveys(metric int) {
	history := learn.NewHistory(r.metrics[metric])
	r.ok(history.Load(r.store))
	surveys := history.Nearest(r.now.Unix())
	if !r.scenario.files { // a live script reads after each window, so it has seen the rest
		surveys = surveys[:min(len(surveys), 1)]
	}
	for i, survey := range surveys {
		for question, answer := range survey.Answers {
			name := strconv.Itoa(question)
			for bin, count := range answer.Counts {
				r.note(feature{version: i, value: name, bin: 1 + bin}, metric, float64(count))
			}
		}
	}
}

// charged returns what the ledger says that one copy cost: the first day, or the lifetime.
func (r *run) charged() claim {
	if r.err != nil {
		return claim{}
	}
	b := r.engine.Dataset("web").Budget.Report()
	charge := report.Charge{EpsilonSpent: b.LifetimeEpsilonSpent, DeltaSpent: b.LifetimeDeltaSpent, RhoSpent: b.LifetimeRhoSpent}
	if !r.scenario.ever {
		first := slices.IndexFunc(b.Periods, func(c report.Charge) bool { return c.Start.Equal(firstDay) })
		if first < 0 {
			return claim{}
		}
		charge = b.Periods[first]
	}

	c := claim{loss: charge.EpsilonSpent, delta: charge.DeltaSpent}
	if r.scenario.zcdp {
		// Half of the budget's delta converts rho to epsilon, which the attack has no need of.
		c.loss = charge.RhoSpent
		c.delta = max(c.delta-r.config.Datasets[0].Budget.Delta/2, 0)
	}
	payers := len(r.metrics)
	if r.scenario.turn > 0 && r.scenario.ever {
		payers = r.copies
	}
	c.loss /= float64(payers)
	c.delta /= float64(payers)
	if r.scenario.surveysAlone {
		c.loss *= surveyShare(r.metrics[0])
	}
	return c
}
