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

// chooseCadence returns the shortest windows that hold a good crowd, or else those
// that come nearest, and the people in one of them.
func (w *writer) chooseCadence() (best cadence, people float64) {
	const gain = 1.5 // which is worth having fewer rows for
	adding := w.addingShare()
	best = cadences[0]
	people, _ = w.census.crowd(w.grid(best))
	for _, longer := range cadences[1:] {
		worth := people / best.noise
		if worth*adding >= goodCrowd {
			break
		}
		more, _ := w.census.crowd(w.grid(longer))
		// A year is a long wait for a result, so it is only for a crowd that can have no other.
		if more/longer.noise >= max(gain*worth, countableCrowd) && (longer.size != "1y" || worth*adding < leastCrowd) {
			best = longer
			people = more
		}
	}
	return best, people
}

// addingShare returns the share of rows that add to the total. Where few visitors
// buy, revenue needs a crowd of buyers.
func (w *writer) addingShare() float64 {
	if w.amount == nil {
		return 1
	}
	var adding float64
	for _, v := range w.amount.values {
		if value, _ := v.Float(w.decimal); value != 0 { // 0 if it cannot be read
			adding++
		}
	}
	return adding / float64(w.rows)
}

// writeMetrics drafts the totals and, where the crowd is large enough for them to be of
// use, the same by group and by the hour. A tenth of the budget is left for one more.
func (w *writer) writeMetrics(c cadence, people float64) {
	perHour, hours := w.census.crowd(w.grid(hourly))
	_, days := w.census.crowd(w.grid(cadences[0]))
	adding := w.addingShare()
	byHour := perHour*adding >= goodCrowd && hours > days
	largeGroups := w.group != nil && people*adding*w.group.usualShare() >= goodCrowd*c.noise/2

	var groupTenths, hourTenths int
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

	w.line("\n# No measure needs a bound. The most that one person can add is learned from the data, within the budget.")
	w.line("# A share is a metric's part of the budget. These leave a tenth for one more.")
	w.line("metrics:")
	w.writeMetric(c.name, c, 9-groupTenths-hourTenths, nil, true)
	if w.group != nil {
		w.line("")
		w.writeMetric(c.name+"_by_"+slug(w.group.path), c, groupTenths, w.group, largeGroups)
	}
	if byHour {
		w.line("")
		w.writeMetric(hourly.name, hourly, hourTenths, nil, true)
	}
}

func (w *writer) writeMetric(name string, c cadence, tenths int, group *column, totals bool) {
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
	case !totals || w.amount == nil:
	case w.quantity() != nil:
		summed = "line_total"
		w.line("    derive: {%s: %s * %s}", summed, w.quantity().path, w.amount.path)
	default:
		summed = discover.Quote(w.amount.path)
	}
	w.line("    measures:\n      - {name: people, kind: people}")
	if totals && (group == nil || summed == "") {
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
