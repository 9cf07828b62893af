// Package learn says when a metric surveys its people, and keeps the noised surveys
// and the bounds that follow from them. It never sees a person or an exact count.
//
// A scope's charge pays for each question to be asked of each person once. So:
//
//   - A survey is stored in the batch that pays for its scope, or a later one, and
//     is marked as taken in that same batch. A restart never takes it again.
//   - A scope has one survey before its last window closes. If it has earlier windows,
//     it has early surveys too, which together count each person once. They and the
//     last then split each question's share.
//   - Bounds are chosen from noised surveys alone, before the window's events are bounded.
package learn

import (
	"cmp"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// The package's records. They are as safe to keep as releases are.
const (
	surveyKey = "survey/"  // {name}/{fingerprint}/{law}/{through}
	liveKey   = "learned/" // {name}/{version}
)

// Remembered is the most surveys of whole scopes that are pooled, or kept.
const Remembered = 64

// History is the latest surveys of one definition. Its runs and its live versions
// share them, so each learns from all that came before. It is not safe for concurrent use.
type History struct {
	prefix  string
	surveys []dated // oldest first
	dropped []int64 // since it was last saved
}

type dated struct {
	mechanism.Survey
	through int64
	saved   bool
}

// NewHistory returns an empty history.
func NewHistory(m *metric.Metric) *History {
	// Each law measures lengths in its own way.
	laws := m.Plan.Law()
	if m.Total != nil {
		laws += "," + m.Total.Plan.Law()
	}
	return &History{prefix: surveyKey + m.Name() + "/" + m.Fingerprint + "/" + string(laws) + "/"}
}

// Load reads the stored surveys into an empty history.
func (h *History) Load(s *store.Store) error {
	records := store.Records{Store: s}
	keys, err := records.Keys(h.prefix)
	if err != nil {
		return err
	}
	for _, key := range keys {
		d := dated{saved: true}
		d.through, err = store.ParseTimeKey(key[len(h.prefix):])
		if err := cmp.Or(err, records.Get(key, &d.Survey)); err != nil {
			return err
		}
		h.surveys = append(h.surveys, d)
	}
	return nil
}

// Add takes a survey of the events before a time. Its answers join those of any
// that was taken then already, since values are asked about apart from the rest.
func (h *History) Add(through int64, s mechanism.Survey) {
	at, found := slices.BinarySearchFunc(h.surveys, through, func(d dated, t int64) int { return cmp.Compare(d.through, t) })
	if !found {
		h.surveys = slices.Insert(h.surveys, at, dated{})
	}
	if before := h.surveys[at].Answers; len(before) == len(s.Answers) {
		for i, answer := range s.Answers {
			if answer.Counts == nil {
				s.Answers[i] = before[i]
			}
		}
	}
	h.surveys[at] = dated{Survey: s, through: through}

	// Surveys of parts of a scope are of no use once there is one of a whole.
	provisional := Remembered
	if !s.Provisional {
		provisional = 0
	}
	h.keep(through, Remembered, provisional)
}

// Withhold keeps the survey of a time from being stored.
func (h *History) Withhold(through int64) {
	for i, d := range h.surveys {
		h.surveys[i].saved = d.saved || d.through == through
	}
}

// keep drops all but so many of the latest surveys up to a time, of each kind.
func (h *History) keep(through int64, whole, provisional int) {
	room := map[bool]int{false: whole, true: provisional}
	for i, d := range slices.Backward(h.surveys) {
		if d.through > through {
			continue
		}
		room[d.Provisional]--
		if room[d.Provisional] < 0 {
			h.dropped = append(h.dropped, d.through)
			h.surveys = slices.Delete(h.surveys, i, i+1)
		}
	}
}

// Nearest returns the surveys, from the nearest to a time to the furthest.
func (h *History) Nearest(t int64) (surveys []mechanism.Survey) {
	distance := func(d dated) int64 { return max(d.through-t, t-d.through) }
	for _, d := range slices.SortedStableFunc(slices.Values(h.surveys), func(a, b dated) int { return cmp.Compare(distance(a), distance(b)) }) {
		surveys = append(surveys, d.Survey)
	}
	return surveys
}

// Save stores what has changed. The surveys must be paid for by this batch or an earlier one.
func (h *History) Save(b *store.Batch) {
	if len(h.surveys) > 0 {
		h.keep(h.surveys[len(h.surveys)-1].through, Remembered, Remembered)
	}
	for _, through := range h.dropped {
		b.Delete(h.prefix + store.TimeKey(through))
	}
	h.dropped = nil
	for i, d := range h.surveys {
		if !d.saved {
			b.Put(h.prefix+store.TimeKey(d.through), d.Survey)
			h.surveys[i].saved = true
		}
	}
}
