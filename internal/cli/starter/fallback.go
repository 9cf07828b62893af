package starter

// Neither way of covering rows without the best id keeps everyone whole. With a list,
// someone seen before and after signing in is two people. With the id that is always
// there, someone with two devices is. So both are tried on the people whom the best id
// knows, and the one that splits them less is drafted.

// slack is a difference in splitting that is too small to choose by.
const slack = 0.02

// pairing is an id, and another for the rows that lack it.
type pairing struct {
	best, filler *idColumn
	// How many people one whom the best id knows would count as, on average.
	asList, byFiller float64
}

func pair(best, filler *idColumn) pairing {
	inGaps := make([]bool, filler.count+1)
	for row, id := range filler.ids {
		inGaps[id] = inGaps[id] || best.ids[row] == 0
	}
	seen := map[[2]int32]bool{}
	known := map[int32]bool{}
	var strays int // of the filler's ids that belong to a known person and are also seen alone
	for row, id := range best.ids {
		both := [2]int32{id, filler.ids[row]}
		if both[0] == 0 || both[1] == 0 || seen[both] {
			continue
		}
		seen[both] = true
		known[id] = true
		strays += points(inGaps[both[1]], 1)
	}
	if len(known) == 0 {
		return pairing{best, filler, 1, 1}
	}
	people := float64(len(known))
	return pairing{best, filler, 1 + float64(strays)/people, float64(len(seen)) / people}
}

// fillerWillDo reports whether the filler alone loses next to no rows, and splits people no more.
func (p pairing) fillerWillDo() bool {
	return 100*p.best.fills(p.filler) <= p.filler.rows && p.byFiller <= p.asList+slack
}

func (p pairing) split() float64 {
	if p.fillerWillDo() {
		return p.byFiller
	}
	return p.asList
}

// withFallback returns the lead, a better id that it falls back from, or one that fills its gaps.
func (v *idSurvey) withFallback(lead *idColumn) (p person) {
	chosen, found := v.betterThan(lead)
	if !found {
		chosen, found = v.fillerOf(lead)
	}
	best := chosen.best
	filler := chosen.filler
	switch {
	case !found:
		p.columns = []*idColumn{lead}
		p.why.add("The person is %s, the field most like a person's id. It is %s.", lead, lead.evidence(v.events))
	case 100*filler.fills(best) < best.rows:
		p.columns = []*idColumn{best}
		p.why.add("The person is %s. It is %s.", best, best.evidence(v.events))
		p.why.add("By %s some of those would count as several people.", filler)
	case chosen.fillerWillDo():
		p.columns = []*idColumn{filler}
		p.why.add("The person is %s. It is %s.", filler, filler.evidence(v.events))
		p.why.add("Putting %s first would keep people no more whole, and it is in only %s of rows.", best, percent(best.rows, v.events))
	default:
		p.columns = []*idColumn{best, filler}
		p.why.add("The person is %s, which is in %s of rows, and else %s, which fills %s more.",
			best, percent(best.rows, v.events), filler, percent(filler.fills(best), v.events))
	}
	if found && len(p.columns) == 2 && chosen.asList >= justOne {
		p.why.add("Someone seen both with and without %s counts as two people. Here one counts as %.1f on average.", best, chosen.asList)
	}
	if found && p.columns[0] == filler && chosen.byFiller >= justOne {
		p.why.add("Someone with two of %s counts as two people. Here one counts as %.1f on average.", filler, chosen.byFiller)
	}
	return p
}

// betterThan looks for an id that gathers the lead's into people, as a user's does with devices.
func (v *idSurvey) betterThan(lead *idColumn) (pairing, bool) {
	for _, c := range v.ids {
		if c == lead || c.rank < max(lead.rank, contactID) || 100*c.rows < v.events || lead.linkTo(c).each > aboutOne {
			continue
		}
		gathers := c.linkTo(lead).each
		// Two ids of one rank are the same kind of thing only if they share a noun, or nearly match.
		likeKind := gathers < tooMany || c.noun == lead.noun && lead.isUnique()
		if c.rank > lead.rank && gathers < aCrowd || c.rank == lead.rank && gathers > justOne && likeKind {
			return pair(c, lead), true
		}
	}
	return pairing{}, false
}

// fillerOf looks for the id that fills most of the lead's gaps, and splits people least.
func (v *idSurvey) fillerOf(lead *idColumn) (chosen pairing, found bool) {
	gaps := v.events - lead.rows
	if 50*gaps < v.events {
		return chosen, false
	}
	for _, c := range v.ids {
		// An address or an account is shared too widely, and a session too short, to stand in unasked.
		if c == lead || c.rank < deviceID || c.rank == roleID && c.noun != "client" || 2*c.fills(lead) < gaps {
			continue
		}
		// A till fills the gaps too, but has few ids, or far more rows for each than a person has.
		shared := c.rows*lead.count > aCrowd*lead.rows*c.count || c.rank == deviceID && c.count < manyValues && c.repeats()
		if shared || c.linkTo(lead).each > aboutOne || c.isUnique() && lead.repeats() {
			continue
		}
		if p := pair(lead, c); !found || p.split() < chosen.split()-slack {
			chosen = p
			found = true
		}
	}
	return chosen, found
}
