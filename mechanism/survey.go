package mechanism

import (
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/window"
)

// maxSurveyScale keeps a histogram's noise, in fine steps and at a tenth of its share, within the sampler's range.
const maxSurveyScale = maxStreamScale

// Survey is the noised histograms of one [window.Waiting.Survey]. Its scope's charge
// pays for it, and it is as safe to keep and to show as a release is.
type Survey struct {
	// Provisional marks a survey that saw only a part of its scope.
	Provisional bool `json:"provisional,omitempty"`
	// Paced marks one of a scope whose windows were settled one by one, where
	// people need more room than if they are settled all at once.
	Paced bool `json:"paced,omitempty"`

	Answers []Answer `json:"answers"` // one for each of the layout's questions
}

// Answer is one noised histogram. It is empty if its question was not asked.
type Answer struct {
	Counts []int64 `json:"counts,omitempty"`
	Scale  float64 `json:"scale,omitempty"` // of each count's noise, under the plan's law
}

// Surveys reports whether the plan needs a survey of each scope, and whether that
// starts with one of values.
func (p *Plan) Surveys() (needed, values bool) {
	values = slices.ContainsFunc(p.layout.Questions, func(q window.Question) bool { return q.Topic == window.Values })
	return len(p.layout.Questions) > 0, values
}

// Answer adds noise to the exact histograms of one survey, and clears them.
//
// A charge pays for each question to be asked of each person once. If a scope has
// early surveys, set paced for every one of its surveys. Each question's share is then
// split between its early answers and its last. The questions that only early surveys
// ask have no share of their own, and take a part of one about lengths.
func (p *Plan) Answer(exact [][]int64, paced bool, noise Noise) []Answer {
	answers := make([]Answer, len(p.surveyed))
	for i, counts := range exact {
		if counts == nil {
			continue
		}
		part := partOfShare(p.layout.Questions[i].Topic, paced)
		scale := p.surveyed[i] / part
		if p.params.Law == Gaussian {
			scale = p.surveyed[i] / math.Sqrt(part)
		}
		answers[i] = Answer{Counts: make([]int64, len(counts)), Scale: scale}
		for bin, count := range counts {
			// The noise is drawn in fine steps, and rounded to the nearest person.
			z := noise(Draw{Law: p.params.Law, Scale: scale * fine, Running: true})
			answers[i].Counts[bin] = count + (z+fine/2)>>fineBits
		}
		clear(counts)
	}
	return answers
}

func partOfShare(topic window.Topic, paced bool) float64 {
	switch {
	case !paced && (topic == window.Shortages || topic == window.Arrivals):
		panic("mechanism: nothing pays for an early survey of a scope that is not paced")
	case !paced:
		return 1
	case topic == window.Lengths || topic == window.Shortages: // early, last, and shortages
		return 0.3
	case topic == window.Arrivals: // which is what those three leave
		return 0.1
	}
	return 0.5
}

// CountsArrivals reports whether the plan's early surveys can ask about [window.Arrivals].
func (p *Plan) CountsArrivals() bool {
	return slices.ContainsFunc(p.layout.Questions, func(q window.Question) bool { return q.Topic == window.Arrivals })
}

// ManyArrived reports whether the answer to that is clearly above 0.
func ManyArrived(answers []Answer) bool {
	const deviations = 3 // a false alarm only brings a survey forward
	return slices.ContainsFunc(answers, func(a Answer) bool { return len(a.Counts) == 1 && float64(a.Counts[0]) > deviations*a.Scale })
}
