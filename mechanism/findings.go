package mechanism

import (
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/window"
)

// finding is what the surveys say to one question.
type finding struct {
	crowd
	window.Question
	provisional bool
	stretch     float64 // for lengths that were needed without pacing
}

// answers returns a question, and what some of the surveys have answered. Both
// are zero if the layout does not ask it.
func (l learner) answers(topic window.Topic, track, part int, wanted func(Survey) bool) (q window.Question, answers []Answer) {
	i := slices.IndexFunc(l.layout.Questions, func(q window.Question) bool {
		return q.Topic == topic && q.Track == track && q.Part == part
	})
	if i < 0 {
		return q, nil
	}
	q = l.layout.Questions[i]
	for _, s := range l.surveys {
		if wanted(s) && len(s.Answers[i].Counts) == q.Bins() {
			answers = append(answers, s.Answers[i])
		}
	}
	return q, answers
}

// find pools the answers to a question, until enough says that those will do. It
// prefers surveys of whole scopes that were settled as this one will be.
func (l learner) find(topic window.Topic, track, part int, enough func(crowd) bool) (finding, bool) {
	for _, paced := range []bool{l.paced, !l.paced} {
		q, answers := l.answers(topic, track, part, func(s Survey) bool { return !s.Provisional && s.Paced == paced })
		c, found := l.poolNearest(q, answers, enough)
		if !found {
			continue
		}
		f := finding{crowd: c, Question: q, stretch: 1}
		if l.paced && !paced { // a window may now take only half of what is left
			f.stretch = Params{Law: l.params.Law, MaxCells: 2}.overCells(1)
		}
		return f, true
	}
	return l.findEarly(topic, track, part)
}

// findEarly is find for the surveys of a scope that is under way.
func (l learner) findEarly(topic window.Topic, track, part int) (finding, bool) {
	q, answers := l.answers(topic, track, part, func(s Survey) bool { return s.Provisional })
	c, found := l.poolEarly(answers)
	return finding{crowd: c, Question: q, provisional: true, stretch: 1}, found
}

// poolNearest takes twice as many scopes each time, and stops at those whose crowd
// has clearly changed. So a small crowd is learned over many scopes, and a sudden
// change is followed at once.
func (l learner) poolNearest(q window.Question, answers []Answer, enough func(crowd) bool) (best crowd, found bool) {
	for taken := 0; taken < len(answers); {
		next := min(max(1, 2*taken), len(answers))
		if found && q.Grid.Rungs > 0 {
			further, anyone := pool(answers[taken:next], l.params.Law).cleaned()
			if anyone && math.Abs(further.median()-best.median()) > float64(q.Grid.PerDoubling) {
				break
			}
		}
		taken = next
		if pooled, anyone := pool(answers[:taken], l.params.Law).cleaned(); anyone {
			best = pooled
			found = true
		}
		if found && enough(best) {
			break
		}
	}
	return best, found
}

// poolEarly takes as many of the latest answers as show the most. They count
// different people, and those before may count none.
func (l learner) poolEarly(answers []Answer) (best crowd, found bool) {
	var most float64
	for taken := 0; taken < len(answers); {
		taken = min(taken+1+taken/2, len(answers))
		pooled, anyone := pool(answers[:taken], l.params.Law).cleaned()
		if anyone && pooled.people()/pooled.deviation > most {
			most = pooled.people() / pooled.deviation
			best = pooled
			found = true
		}
	}
	return best, found
}

// sharp is enough for a question whose answer needs only most of the crowd.
func sharp(c crowd) bool { return c.people() > 200*c.deviation }
