package main

import "math"

// score is the error of one release, over all keys.
type score struct{ shown, worst, l1, l2 float64 }

func compare(values, truth []float64, shown int) score {
	s := score{shown: float64(shown)}
	for key, value := range values {
		off := math.Abs(value - truth[key])
		s.worst = max(s.worst, off)
		s.l1 += off
		s.l2 += off * off
	}
	s.l2 = math.Sqrt(s.l2)
	return s
}

// meets reports whether a score is at least as good as a target in every way.
func (s score) meets(target score) bool {
	return s.shown >= target.shown && s.worst <= target.worst && s.l1 <= target.l1 && s.l2 <= target.l2
}

// overall has the worst error of any step, and the mean of each other figure.
func overall(steps []score) (all score) {
	n := float64(len(steps))
	for _, s := range steps {
		all.shown += s.shown / n
		all.worst = max(all.worst, s.worst)
		all.l1 += s.l1 / n
		all.l2 += s.l2 / n
	}
	return all
}

// rms is the root mean square of the errors.
func rms(values, truth []float64) float64 {
	return compare(values, truth, 0).l2 / math.Sqrt(float64(len(values)))
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}
