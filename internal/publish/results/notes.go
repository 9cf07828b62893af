package results

import (
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// notes is what a reader must know of an answer.
type notes struct {
	list []string // each thing once

	// A window can lack its one measure that adds, until that has a bound. So a
	// sum is refused only if no window had anything to add.
	anyAdds     bool
	nothingAdds *BadQuery
}

func (n *notes) add(note string) {
	if !slices.Contains(n.list, note) {
		n.list = append(n.list, note)
	}
}

// summable is [summable] for the sum that a parameter asks for, and notes what that leaves out.
func (n *notes) summable(parameter string, measures []sink.Measure, why string) []sink.Measure {
	kept, left := summable(measures)
	n.anyAdds = n.anyAdds || len(kept) > 0
	if len(left) > 0 {
		slices.Sort(left)
		n.nothingAdds = &BadQuery{parameter, strings.Join(left, ", ") + why}
		n.add(n.nothingAdds.Problem)
	}
	return kept
}

const (
	notOverWindows = " cannot be summed over windows: one person can be in several, and means and quantiles do not add up, " +
		"nor do ratios that read any of these. For people so far use a metric with cumulative: true, or else one with longer windows."
	notOverGroups = " cannot be summed over groups: one person can be in several, and means and quantiles do not add up, " +
		"nor do ratios that read any of these. For people in all groups use a metric with totals: true, or else one with fewer fields in group_by."

	sumLacksHidden = "Each sum is of the groups that showed, which summed_groups counts. Hidden groups are in neither its value nor its interval, so it is marked partial."
	restIsBounded  = "The rest is the total less the groups that have values here. The total bounds each person once and the groups do so in each, " +
		"so people who pass a bound can make the rest too small, or even negative."
	onlyOurNoise = "A change is up or down if privacy noise is unlikely to explain it. With no true change, up to 1 comparison in 20 says so. " +
		"It does not allow for the ordinary ups and downs of the data."
)
