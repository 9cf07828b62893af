package learn

import (
	"cmp"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Live is what one live version has learned. It is not safe for concurrent use.
//
// Before each window closes, take every survey that [Live.Next] asks for, and then
// bound the window's events as [Live.Settle] says.
type Live struct {
	metric  *metric.Metric
	key     string
	history *History
	state   liveState
}

type liveState struct {
	Bounds mechanism.Learned `json:"bounds"`

	// The rest is about one scope.
	Scope     window.Span `json:"scope"`
	NextEarly int64       `json:"next_early,omitempty"` // the first window to end by then has an early survey
	Gap       int64       `json:"gap,omitempty"`        // in seconds, since the one before
	// Fixed is set once a running total has bounded anything. Its units must then stand for the same all period.
	Fixed bool `json:"fixed,omitempty"`

	// The ends of the last windows for which these were done.
	ArrivalsAsked int64 `json:"arrivals_asked,omitempty"`
	ValuesAsked   int64 `json:"values_asked,omitempty"`
	Surveyed      int64 `json:"surveyed,omitempty"`
	Settled       int64 `json:"settled,omitempty"`
}

// Settling says how to bound the events of one window, and of any before it that still wait.
type Settling struct {
	window.Closing
	Limits []window.Limit `json:"limits"`
}

// NewLive returns a version that has learned nothing. id names the version in the store.
func NewLive(m *metric.Metric, id string) *Live { return &Live{metric: m, key: liveKey + id} }

// Load reads what the version has stored. If history is nil, it reads that too.
func (l *Live) Load(s *store.Store, history *History) error {
	_, err := s.Read(l.key, &l.state)
	l.history = history
	if history == nil {
		l.history = NewHistory(l.metric)
		err = cmp.Or(err, l.history.Load(s))
	}
	return err
}

// Forget deletes the record of a version that has ended. Its surveys stay, for the next.
func Forget(b *store.Batch, id string) { b.Delete(liveKey + id) }

// Bounds returns the bounds in force. They never change; new ones take their place.
func (l *Live) Bounds() mechanism.Learned { return l.state.Bounds }

// isPaced reports whether a scope has several windows, and so early surveys.
func (l *Live) isPaced() bool { return l.metric.Scopes != l.metric.Windows }

func (l *Live) learn(at int64) {
	if l.state.Fixed {
		l.state.Bounds = l.metric.Review(l.history.Nearest(at), l.state.Bounds)
	} else {
		l.state.Bounds = l.metric.Learn(l.history.Nearest(at), l.state.Bounds, l.isPaced())
	}
}

func (l *Live) closing(w window.Span) window.Closing {
	scope := l.metric.Scopes.At(w.Start)
	ahead := float64(scope.End-w.End) / float64(scope.End-scope.Start)
	return window.Closing{Through: w.End, Last: w.End == scope.End, Ahead: ahead}
}

// Next returns the survey that must be taken before a window closes, if any is left.
func (l *Live) Next(w window.Span) (ask window.Ask, needed bool) {
	if scope := l.metric.Scopes.At(w.Start); scope != l.state.Scope {
		l.begin(scope)
	}
	s := &l.state
	surveys, values := l.metric.Surveys()
	ask.Closing = l.closing(w)
	ask.Early = !ask.Last
	ask.End = s.Scope.End
	switch {
	case !surveys || s.Surveyed >= w.End:
		return ask, false
	case ask.Last || s.NextEarly <= w.End:
		ask.Values = values && s.ValuesAsked < w.End
		return ask, true
	}
	// A window that closes with no bound shows nothing. So until there is one, each
	// window looks for a crowd that has come since the last survey.
	_, showsAll := l.metric.Shows(s.Bounds)
	ask.Arrivals = true
	return ask, !showsAll && !s.Fixed && s.ArrivalsAsked < w.End && l.metric.CountsArrivals()
}

func (l *Live) begin(scope window.Span) {
	l.state = liveState{Bounds: l.state.Bounds, Scope: scope}
	if l.isPaced() || l.state.Bounds == nil { // any other is about to learn from a survey of its own
		l.learn(scope.End)
	}
}

// Take adds noise to the survey that [Live.Next] asked for, learns from it, and
// stores all that. The scope must be paid for. The version has read the scope's
// events from seenFrom on.
func (l *Live) Take(b *store.Batch, ask window.Ask, exact [][]int64, seenFrom int64, noise mechanism.Noise) {
	s := &l.state
	answers := l.metric.Answer(exact, l.isPaced(), noise)
	if ask.Arrivals {
		s.ArrivalsAsked = ask.Through
		if mechanism.ManyArrived(answers) {
			s.NextEarly = ask.Through
		}
		b.Put(l.key, s)
		return
	}

	sawLittle := l.isPaced() && seenFrom > s.Scope.Start+(s.Scope.End-s.Scope.Start)/2
	l.history.Add(ask.Through, mechanism.Survey{
		Provisional: ask.Early || sawLittle,
		Paced:       l.isPaced(),
		Answers:     answers,
	})
	_, showedAll := l.metric.Shows(s.Bounds)
	l.learn(ask.Through)
	if ask.Values {
		s.ValuesAsked = ask.Through
	} else {
		s.Surveyed = ask.Through
		l.scheduleEarly(ask.Through, showedAll)
	}
	l.history.Save(b)
	b.Put(l.key, s)
}

// scheduleEarly doubles the gap between early surveys, since each visits everyone.
// They stay often enough to notice a crowd that has outgrown its bounds, and more
// often while those are provisional or some measure has none.
func (l *Live) scheduleEarly(through int64, showedAll bool) {
	const ( // in a scope
		fewest                 = 12
		fewestWhileProvisional = 48
		fewestWhileLacking     = 96
	)
	s := &l.state
	last := l.metric.Windows.At(through - 1)
	_, showsAll := l.metric.Shows(s.Bounds)
	length := s.Scope.End - s.Scope.Start
	s.Gap = min(2*s.Gap, length/fewest)
	switch {
	case !showsAll:
		s.Gap = min(s.Gap, length/fewestWhileLacking)
	case !showedAll: // the first bounds rest on the fewest people, so look again soon
		s.Gap = 0
	case slices.ContainsFunc(s.Bounds, func(b mechanism.Bound) bool { return b.Provisional }):
		s.Gap = min(s.Gap, length/fewestWhileProvisional)
	}
	s.Gap = max(s.Gap, last.End-last.Start)
	s.NextEarly = through + s.Gap
}

// Settle notes that a window is bounded under the present bounds, and reports
// whether that is new. Nothing more is learned until the window has closed.
//
// A running total that has nothing to show yet is not settled. Its events wait on,
// and are in its total once it has.
func (l *Live) Settle(b *store.Batch, w window.Span) (isNew bool) {
	s := &l.state
	showsAny, _ := l.metric.Shows(s.Bounds)
	if s.Settled >= w.End || l.metric.Steps > 0 && !showsAny {
		return false
	}
	s.Settled = w.End
	s.Fixed = l.metric.Steps > 0
	b.Put(l.key, s)
	return true
}

// Settling returns how the window that ends at a time is bounded, if it is the last that was settled.
func (l *Live) Settling(end int64) *Settling {
	if l.state.Settled != end {
		return nil
	}
	return &Settling{l.closing(l.metric.Windows.At(end - 1)), l.state.Bounds.Limits()}
}
