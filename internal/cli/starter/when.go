package starter

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
)

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
)

const oftenEmpty = "is often empty"

// timeColumn is a column that reads as times, and what may be said against its being the event's.
type timeColumn struct {
	*column
	timing
	// ambiguity is set if the day and the month could be either way round. That matters only if it is chosen.
	ambiguity error

	score     int
	rows      int
	datesOnly bool
	flaw      string // such as "is often empty"
}

// grain is the least difference that two columns can both show.
func (t *timeColumn) grain(other *timeColumn, finest int64) int64 {
	if t.datesOnly || other.datesOnly {
		return day
	}
	return finest
}

// moments counts the stretches of some length in which a column has a time.
func (t *timeColumn) moments(length int64) int {
	seen := map[int64]bool{}
	for _, at := range t.times {
		if at != 0 {
			seen[at/length] = true
		}
	}
	return len(seen)
}

// changes returns the share of people with several rows for whom a time changes by more than
// a grain. It is not known if there are too few such people.
func (t *timeColumn) changes(people []string, grain int64) (share float64, known bool) {
	first := map[string]int64{}
	changed := map[string]bool{} // has a key for each person who is seen again
	for row, at := range t.times {
		who := people[row]
		if at == 0 || who == "" {
			continue
		}
		if first[who] == 0 {
			first[who] = at
			continue
		}
		changed[who] = changed[who] || max(at-first[who], first[who]-at) >= grain
	}
	for _, did := range changed {
		share += float64(points(did, 1)) / float64(len(changed))
	}
	return share, len(changed) >= 2*enoughRepeats
}

// agrees reports whether two columns would put nearly all events in the same windows.
func (t *timeColumn) agrees(other *timeColumn) bool {
	near := int64(hour)
	if t.datesOnly != other.datesOnly {
		near = day + 12*hour // the date may be in another zone
	}
	var both, apart int
	for row, at := range t.times {
		if at != 0 && other.times[row] != 0 {
			both++
			apart += points(max(at-other.times[row], other.times[row]-at) > near, 1)
		}
	}
	return both > 0 && 10*apart <= both
}

// chooseTime picks the time that is the event's own, or asks if two are close.
func (s *sample) chooseTime(candidates []*timeColumn, p person, h Hints) (timing, reasons, error) {
	candidates = slices.DeleteFunc(candidates, func(t *timeColumn) bool { return h.Time == "" && p.has(t.path) })
	if len(candidates) == 0 {
		return timing{}, nil, fmt.Errorf("no field reads as a time; name one with --time, and its form with --time-format. The sample has %s", s.names())
	}
	if h.Time != "" {
		return candidates[0].timing, nil, candidates[0].ambiguity
	}
	people := make([]string, s.rows)
	for row := range people {
		people[row] = string(mask.PersonID(p.at(row)))
	}
	findFlaws(candidates, people)
	// Of two that are named alike, the one on fewer days has fewer wrong clocks in it.
	slices.SortStableFunc(candidates, func(a, b *timeColumn) int {
		return cmp.Or(points(a.flaw != "", 1)-points(b.flaw != "", 1), b.score-a.score, b.rows-a.rows, a.moments(day)-b.moments(day))
	})

	best := candidates[0]
	for _, t := range candidates {
		if best.datesOnly && !t.datesOnly && t.flaw == "" && t.score >= unnamedTime && t.agrees(best) {
			best = t
		}
	}
	var why reasons
	if doubt := doubtTime(best, candidates, people, p.rows()); doubt != "" {
		q := &Question{Text: "which field is the event's time?", Doubt: doubt, Flag: "--time"}
		for _, t := range candidates {
			q.Options = append(q.Options, Option{t.path, t.evidence(s.rows)})
		}
		picked, err := h.settle(q)
		if err != nil {
			return timing{}, nil, err
		}
		best = candidates[picked]
		why.add("You chose %s as the time. It is %s.", best, best.evidence(s.rows))
		return best.timing, why, best.ambiguity
	}
	return best.timing, explainTime(best, candidates, s.rows), best.ambiguity
}

// findFlaws compares the columns with each other. A file of one hour, or of people who each
// came once, would make any time look like an upload's or an account's by itself.
func findFlaws(candidates []*timeColumn, people []string) {
	fullest := slices.MaxFunc(candidates, func(a, b *timeColumn) int { return a.rows - b.rows })
	flag := func(flaw string, shows func(t, other *timeColumn) bool) {
		sound := slices.DeleteFunc(slices.Clone(candidates), func(t *timeColumn) bool { return t.flaw != "" })
		// Only the likeliest few are witnesses, since a wide file has hundreds of times.
		slices.SortStableFunc(sound, func(a, b *timeColumn) int { return b.score - a.score })
		for _, t := range sound {
			if slices.ContainsFunc(sound[:min(len(sound), mostOptions)], func(other *timeColumn) bool { return other != t && shows(t, other) }) {
				t.flaw = flaw
			}
		}
	}
	for _, t := range candidates {
		if 4*t.rows < 3*fullest.rows {
			t.flaw = oftenEmpty
		}
	}
	flag("hardly ever changes for a person, like an account's", func(t, other *timeColumn) bool {
		own, known := t.changes(people, 1)
		if !known || own > 0.05 {
			return false
		}
		others, _ := other.changes(people, t.grain(other, 1))
		return others > max(0.15, 5*own)
	})
	flag("comes in a few lumps, like an upload's", func(t, other *timeColumn) bool {
		// A birthday or a renewal is spread more widely than any event, and proves nothing.
		if other.score < transport {
			return false
		}
		grain := t.grain(other, minute)
		return 4*t.moments(grain) <= other.moments(grain)
	})
}

// doubtTime says why the best time may not be the event's.
func doubtTime(best *timeColumn, candidates []*timeColumn, people []string, events int) string {
	if 2*best.rows < events {
		return fmt.Sprintf("%s is empty in most rows, and those would be dropped.", best)
	}
	// The lines of a customer's one order share a time too, so this needs a doubtful name as well.
	share, known := best.changes(people, 1)
	if known && share == 0 && (best.score <= otherMoment || !best.named(timeWords)) {
		return fmt.Sprintf("%s never changes for a person, so it may be their account's.", best)
	}
	for _, t := range candidates {
		switch {
		case t == best:
		case t.flaw == "" && t.score >= best.score-1 && !t.agrees(best):
			return fmt.Sprintf("%s and %s are as likely as each other, and are often far apart.", best, t)
		case t.flaw != "" && best.score <= transport && t.score > best.score && 4*t.rows >= best.rows && !t.agrees(best):
			return fmt.Sprintf("%s has the likelier name, but it %s.", t, t.flaw)
		}
	}
	return ""
}

func (t *timeColumn) evidence(rows int) string {
	text := fmt.Sprintf("in %s of rows, on %d days", percent(t.rows, rows), t.moments(day))
	if t.moments(day) == 1 {
		text = fmt.Sprintf("in %s of rows, on one day", percent(t.rows, rows))
	}
	if t.flaw != "" {
		text += ", and " + t.flaw
	}
	return text
}

func explainTime(best *timeColumn, candidates []*timeColumn, rows int) (why reasons) {
	if len(candidates) == 1 {
		why.add("The time is %s, the only field that reads as one.", best)
	} else {
		why.add("The time is %s. It is %s.", best, best.evidence(rows))
	}
	if without := rows - best.rows; 100*without >= rows {
		why.add("The %s of rows with no time will be dropped.", percent(without, rows))
	}
	others := slices.DeleteFunc(slices.Clone(candidates), func(t *timeColumn) bool { return t == best })
	// What the rows ruled out says more than what the names did.
	telling := func(t *timeColumn) int { return points(t.flaw != "" && t.flaw != oftenEmpty, 1) }
	slices.SortStableFunc(others, func(a, b *timeColumn) int { return cmp.Or(telling(b)-telling(a), b.score-a.score) })
	for _, t := range others[:min(len(others), mostPassedOver)] {
		switch {
		case t.flaw != "":
			why.add("Not %s, which %s.", t, t.flaw)
		case t.datesOnly && !best.datesOnly:
			why.add("Not %s, which has no time of day.", t)
		case t.agrees(best):
			why.add("Not %s, which says much the same.", t)
		default:
			why.add("Not %s, whose name is less like the event's own time.", t)
		}
	}
	return why
}
