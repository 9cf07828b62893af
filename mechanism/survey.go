package mechanism

import (
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/window"
)

// maxSurveyScale keeps a histogram's noise, in fine steps and at a third of its share, within the sampler's range.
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
// split evenly between its early answers, its last and, for one about lengths, the
// question about shortages that follows it, which has no share of its own.
func (p *Plan) Answer(exact [][]int64, paced bool, noise Noise) []Answer {
	answers := make([]Answer, len(p.surveyed))
	for i, counts := range exact {
		if counts == nil {
			continue
		}
		parts := 1.0
		switch topic := p.layout.Questions[i].Topic; {
		case paced && (topic == window.Lengths || topic == window.Shortages):
			parts = 3
		case paced:
			parts = 2
		case topic == window.Shortages:
			panic("mechanism: nothing pays for a question about shortages in a scope that is not paced")
		}
		scale := p.surveyed[i] * parts
		if p.params.Law == Gaussian {
			scale = p.surveyed[i] * math.Sqrt(parts)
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
