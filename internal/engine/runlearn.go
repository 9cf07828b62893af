package engine

import (
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
	"github.com/noisefloor-dp/noisefloor/internal/engine/learn"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// runLearning is what a run knows of the bounds of a metric whose events wait.
// It has each scope whole, so it surveys that first and then bounds it all at once.
type runLearning struct {
	history *learn.History
	bounds  mechanism.Learned
	now     int64

	// Both count the part's paid scopes, from the first. No other is ever surveyed.
	surveyed, settled int
}

// readAhead returns a table that has all the events of a scope, or nil if that cannot be had yet.
type readAhead func(scope window.Span) (*bound.Table, error)

// boundsOf returns the bounds of a paid scope, and settles it if it has not been.
// Scopes must be asked for in order.
func (p *runPart) boundsOf(scope window.Span, ahead readAhead, noise mechanism.Noise) (mechanism.Learned, error) {
	l := p.learning
	if l == nil {
		return nil, nil
	}
	var err error
	if l.settled < len(p.paid) && spans.Meet(p.paid[l.settled], scope) {
		err = p.settle(ahead, noise)
	}
	return l.bounds, err
}

// settle learns the bounds of the next paid scope, and bounds its events. A crowd
// that is too small to learn from in one scope is pooled with those around it.
func (p *runPart) settle(ahead readAhead, noise mechanism.Noise) error {
	l := p.learning
	scope := p.paid[l.settled]
	closing := p.closing(scope)
	if l.surveyed == l.settled {
		p.surveyNext(p.allowances, noise)
	}
	for {
		l.bounds = p.metric.Learn(l.history.Nearest(closing.Through), l.bounds, false)
		_, showsAll := p.metric.Shows(l.bounds)
		if showsAll || l.surveyed == len(p.paid) || l.surveyed-l.settled == learn.Remembered {
			break
		}
		table, err := ahead(p.paid[l.surveyed])
		if err != nil {
			return err
		}
		if table == nil {
			break
		}
		p.surveyNext(table, noise)
	}
	p.allowances.Settle(closing, l.bounds.Limits(), p.metric.Windows.At(scope.Start).Start, p.receiver())
	p.cuts.keep(l.bounds)
	l.settled++
	return nil
}

func (p *runPart) closing(scope window.Span) window.Closing {
	return window.Closing{Through: p.metric.Scopes.At(scope.Start).End, Last: true}
}

// surveyNext surveys the first paid scope that has not been, from a table that has its events.
func (p *runPart) surveyNext(table *bound.Table, noise mechanism.Noise) {
	l := p.learning
	m := p.metric
	scope := p.paid[l.surveyed]
	closing := p.closing(scope)
	l.surveyed++
	surveys, values := m.Surveys()
	if !surveys {
		return
	}
	asks := []window.Ask{{Closing: closing}}
	if values {
		asks = slices.Insert(asks, 0, window.Ask{Closing: closing, Values: true})
	}
	limits := m.NoLimits()
	for _, ask := range asks {
		exact := table.Survey(ask, limits)
		l.history.Add(closing.Through, mechanism.Survey{Answers: m.Answer(exact, false, noise)})
		if ask.Values { // for the centres
			limits = m.Learn(l.history.Nearest(closing.Through), l.bounds, false).Limits()
		}
	}
	// People need less in a part of a scope, which would mislead whoever learns from this later.
	if scope != m.Scopes.At(scope.Start) || scope.End > l.now {
		l.history.Withhold(closing.Through)
	}
}
