package metric

import "time"

// MaxAnalystWork is the most that the Work of one analyst's metrics and queries
// may add up to. It keeps the time that an event takes from saying what is in it.
const MaxAnalystWork = 100 * time.Microsecond

// work estimates the worst case of what the metric does for one event.
func (s *Selector) work() time.Duration {
	terms := 1 + len(s.Labels) + len(s.Values)
	if s.Where != nil {
		terms++
	}
	return time.Duration(terms) * 250 * time.Nanosecond
}
