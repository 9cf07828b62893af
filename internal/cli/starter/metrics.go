package starter

import (
	"maps"
	"regexp"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/pii/discover"
	"github.com/noisefloor-dp/noisefloor/window"
)

// The people that a cell needs, at the drafted budget.
const (
	// With this many, a total is usually within a few percent.
	goodCrowd = 1500
	// With fewer, a sum's bound is often not learned at all.
	leastCrowd = 400
	// With fewer, not even their number is sure to show.
	countableCrowd = 100
)

// cadence is a length of window that a draft may have.
type cadence struct {
	name, size string
	// noise is how much more a window has than a day, at the same share. One that
	// crosses days is charged more for each of them.
	noise float64
}

var (
	hourly   = cadence{"hourly", "1h", 1}
	cadences = []cadence{{"daily", "1d", 1}, {"weekly", "1w", 1.4}, {"monthly", "1mo", 1.4}, {"yearly", "1y", 1.4}}
)

func (w *writer) grid(c cadence) window.Grid {
	size, _ := window.ParseSize(c.size) // each is valid
	return window.Grid{Size: size, Zone: w.hints.zone()}
}

// chooseCadence returns the shortest windows that hold a good crowd, or else those that come nearest.
func (w *writer) chooseCadence(of *census) cadence {
	const gain = 1.5 // which is worth having fewer rows for
	best := cadences[0]
	for _, longer := range cadences[1:] {
		worth := w.worth(of, best)
		if worth >= goodCrowd {
			break
		}
		// A year is a long wait for a result, so it is only for a crowd that can have no other.
		if w.worth(of, longer) >= max(gain*worth, countableCrowd) && (longer.size != "1y" || worth < leastCrowd) {
			best = longer
		}
	}
	return best
}

// worth returns the people in a window, allowing for its noise.
func (w *writer) worth(of *census, c cadence) float64 {
	people, _ := of.crowd(w.grid(c))
	return people / c.noise
}

// writeMetrics drafts the totals and, where the crowd is large enough for them to be of
// use, the same by group and by the hour. A tenth of the budget is left for one more.
// It returns the longest windows, and whether even those hold too few people.
func (w *writer) writeMetrics() (longest cadence, thin bool) {
	c := w.chooseCadence(w.census)
	longest = c
	fewest := w.census // the crowd of the measure that has the smallest
	if w.amount != nil {
		fewest = w.census.adders()
		if own := w.chooseCadence(fewest); slices.Index(cadences, own) > slices.Index(cadences, c) {
			longest = own
		}
	}
	// Weeks do not fit into months, so no range could be run for both.
	if c.size == "1w" {
		c = longest
	}
	// A sum that few add to gets longer windows of its own, and does not hold back the counts.
	sumApart := longest != c
	sums := w.amount != nil && !sumApart
	crowd := fewest
	if sumApart {
		crowd = w.census
	}

	perHour, hours := crowd.crowd(w.grid(hourly))
	_, days := crowd.crowd(w.grid(cadences[0]))
	byHour := perHour >= goodCrowd && hours > days
	largeGroups := w.group != nil && w.worth(crowd, c)*w.group.usualShare() >= goodCrowd/2

	var groupTenths, hourTenths, sumTenths int
	switch {
	case largeGroups:
		groupTenths = 4
	case w.group != nil:
		groupTenths = 2
	}
	if byHour {
		hourTenths = 3
		groupTenths = min(groupTenths, 3)
	}
	if sumApart {
		sumTenths = 4 - points(byHour, 1)
		groupTenths = min(groupTenths, 2)
		hourTenths = min(hourTenths, 2)
	}

	w.line("\n# No measure needs a bound. The most that one person can add is learned from the data, within the budget.")
	w.line("# A share is a metric's part of the budget. These leave a tenth for one more.")
	w.line("metrics:")
	w.writeMetric(c.name, c, 9-groupTenths-hourTenths-sumTenths, nil, measures{people: true, events: true, sum: sums})
	if w.group != nil {
		w.line("")
		w.writeMetric(c.name+"_by_"+slug(w.group.path), c, groupTenths, w.group, measures{people: true, events: largeGroups && !sums, sum: largeGroups && sums})
	}
	if byHour {
		w.line("")
		w.writeMetric(hourly.name, hourly, hourTenths, nil, measures{people: true, events: true, sum: sums})
	}
	if sumApart {
		w.line("\n  # Few people have an amount, so its total is apart from the counts.")
		w.writeMetric(longest.name+"_total", longest, sumTenths, nil, measures{sum: true})
	}
	return longest, w.worth(fewest, longest) < leastCrowd
}

// measures are those that a drafted metric has.
type measures struct{ people, events, sum bool }

func (w *writer) writeMetric(name string, c cadence, tenths int, group *column, has measures) {
	w.line("  - name: %s\n    dataset: %s", name, w.dataset)
	if c.noise > 1 {
		w.line("    window: %s  # shorter ones would hold too few people for their noise", c.size)
	} else {
		w.line("    window: %s", c.size)
	}
	if group != nil {
		w.line("    group_by: [%s]", discover.Quote(group.path))
	}
	w.line("    share: 0.%d", tenths)

	var summed string
	switch {
	case !has.sum:
	case w.quantity() != nil:
		summed = "line_total"
		w.line("    derive: {%s: %s * %s}", summed, w.quantity().path, w.amount.path)
	default:
		summed = discover.Quote(w.amount.path)
	}
	w.line("    measures:")
	if has.people {
		w.line("      - {name: people, kind: people}")
	}
	if has.events {
		w.line("      - {name: events, kind: count}")
	}
	if summed != "" {
		w.line("      - {name: total, kind: sum, field: %s}", summed)
	}
}

var nameInFormula = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// quantity returns the column to multiply the amount by, if that is the price of one unit.
func (w *writer) quantity() *column {
	if !w.amount.named("unit") || !w.amount.named("price cost") || !nameInFormula.MatchString(w.amount.path) || w.find("line_total") != nil {
		return nil
	}
	for _, c := range w.numbers {
		if c.named("quantity qty") && nameInFormula.MatchString(c.path) {
			return c
		}
	}
	return nil
}

// usualShare returns the share of a column's rows that have the same value as a usual
// one does. That is one whose value is rarer than those of two thirds of the rows.
func (c *column) usualShare() float64 {
	counts := map[string]int{}
	for _, v := range c.values {
		counts[string(v.Text)]++
	}
	rarer := 0
	for _, count := range slices.Sorted(maps.Values(counts)) {
		rarer += count
		if 3*rarer >= len(c.values) {
			return float64(count) / float64(len(c.values))
		}
	}
	return 0
}
