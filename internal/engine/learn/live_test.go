package learn_test

import (
	"math"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/learn"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

type rig struct {
	t      *testing.T
	store  *store.Store
	metric *metric.Metric
}

func newRig(t *testing.T, settings string) rig {
	s := Must(store.Open(store.Options{Dir: t.TempDir(), KeysDir: t.TempDir()}))
	t.Cleanup(func() { Check(t, s.Close()) })
	c := Must(config.Parse("noisefloor.yaml", []byte(Shop(Roomy, "name: m, epsilon: 10, measures: [{name: n, kind: count}], "+settings))))
	return rig{t, s, Must(metric.CompileAll(c))[0]}
}

// day closes a day's windows, with a restart before every step. It returns the
// windows, from 1, that had a survey, and the noise of the last.
func (r rig) day(day int, peopleFrom int) (surveyed []int, scale float64) {
	start := Day.Unix() + int64(day)*86400
	number := 0
	for w := range r.metric.Windows.Over(window.Span{Start: start, End: start + 86400}) {
		number++
		for needed := true; needed; {
			l := learn.NewLive(r.metric, "m/1")
			Check(r.t, l.Load(r.store, nil))
			b := r.store.NewBatch()
			var ask window.Ask
			ask, needed = l.Next(w)
			if needed {
				if !ask.Arrivals {
					surveyed = append(surveyed, number)
				}
				Equal(r.t, "that the survey is early", ask.Early, w.End < start+86400)
				exact := r.metric.Plan.Layout().Blank(ask)
				if number >= peopleFrom {
					first := slices.IndexFunc(exact, func(counts []int64) bool { return counts != nil })
					exact[first][0] = 10_000
				}
				l.Take(b, ask, exact, Day.Unix(), func(d mechanism.Draw) int64 {
					scale = d.Scale
					return 0
				})
			} else {
				l.Settle(b, w)
			}
			Check(r.t, r.store.Commit(b))
		}
	}
	return surveyed, scale
}

func TestEarlySurveysAreMostFrequentWhileThereIsNoBound(t *testing.T) {
	r := newRig(t, "window: 15m")
	surveyed, _ := r.day(0, 4)
	Equal(t, "the first day's first surveys", surveyed[:10], []int{1, 2, 3, 4, 5, 7, 9, 11, 13, 15})
	surveyed, _ = r.day(1, 1)
	Equal(t, "the second day's", surveyed, []int{1, 2, 4, 8, 16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96})
}

func TestACrowdThatComesAfterAQuietStartIsSurveyedAtOnce(t *testing.T) {
	surveyed, _ := newRig(t, "window: 5m").day(0, 12)
	Equal(t, "the first surveys", surveyed[:7], []int{1, 2, 4, 7, 10, 12, 13})
}

func TestAScopeWithEarlySurveysGivesItsLastAPartOfTheShare(t *testing.T) {
	surveyed, whole := newRig(t, "window: 1d").day(0, 1)
	Equal(t, "the surveys of one window", surveyed, []int{1})
	_, paced := newRig(t, "window: 12h").day(0, 1)
	Equal(t, "the share of epsilon that it has, in thousandths", math.Round(100*whole/paced), 120*0.3)
}

func TestOnlyTheLatestSurveysAreKept(t *testing.T) {
	r := newRig(t, "window: 1d")
	h := learn.NewHistory(r.metric)
	add := func(through int64) {
		h.Add(through, mechanism.Survey{Answers: []mechanism.Answer{{Counts: []int64{through}}}})
		b := r.store.NewBatch()
		h.Save(b)
		Check(t, r.store.Commit(b))
	}
	for through := range int64(learn.Remembered + 10) {
		add(100 + through)
	}
	add(1) // as a run over an old file does

	stored := learn.NewHistory(r.metric)
	Check(t, stored.Load(r.store))
	nearest := stored.Nearest(0)
	Equal(t, "how many there are", len(nearest), learn.Remembered)
	Equal(t, "the oldest", nearest[0].Answers[0].Counts, []int64{110})
}
