package window

import "math"

// mostParts is the most parts in one track.
const mostParts = 3

// duePerson is one person's entries in the windows that are being closed.
type duePerson struct {
	token   Person
	head    []int64
	entries []dueEntry
	groups  []dueGroup

	increments []int64 // one for each entry
	cut        bool    // some track has had to scale them down
}

type dueEntry struct {
	entry    []int64
	start    int64 // of its window
	place    int   // of its group, among the open ones
	group    int
	arrives  bool               // the person is first counted in their group here
	offered  [mostParts]float64 // in the track at hand
	furthest int                // if that is a Funnel
}

// dueGroup is what an allowance counts as one cell: one entry, or in a running
// total all of a group's steps.
type dueGroup struct {
	entry    []int64            // of a running total's group; else nil
	offered  [mostParts]float64 // the sizes of its entries' offers, in the track at hand
	adding   [mostParts]int64   // and of their increments
	earliest int64              // the start of its first entry with an event, if that is a Filtered count of People
}

// added returns the units that the person has added to the group in earlier windows.
func (g *dueGroup) added(t *track, part int) int64 {
	if g.entry == nil {
		return 0
	}
	return g.entry[t.amounts+2*part]
}

// offeredBefore returns the amount that they offered for those.
func (g *dueGroup) offeredBefore(t *track, part int) float64 {
	if g.entry == nil {
		return 0
	}
	return number(g.entry[t.amounts+2*part+1])
}

// gather makes someone the person at hand, and reports whether they have any entry that is due.
func (v *visitor) gather(at ref, c Closing) bool {
	p := &v.person
	p.token = v.people.record(at).person()
	p.head = v.people.head(at)
	p.entries = p.entries[:0]
	p.groups = p.groups[:0]
	p.cut = false

	entries := v.people.entries(at)
	for from := 0; from < len(entries); from += v.entryWidth {
		entry := entries[from : from+v.entryWidth]
		if entry[cellWord]&isGroup != 0 {
			continue
		}
		start := v.open.startOf(entry)
		if start >= c.Through {
			continue
		}
		place := int(entry[cellWord] >> flagBits)
		if !v.layout.Running {
			p.addEntry(entry, place, start)
			continue
		}
		group := v.gatherGroup(at, groupName(v.open.of(entry).digest))
		earliest := p.groups[group].entry[cellWord] >> flagBits
		p.entries = append(p.entries, dueEntry{entry: entry, start: start, place: place, group: group, arrives: start == earliest})
	}
	return len(p.entries) > 0
}

// addEntry adds an entry that is a group of its own, as all are outside a running total.
func (p *duePerson) addEntry(entry []int64, place int, start int64) {
	p.entries = append(p.entries, dueEntry{})
	e := &p.entries[len(p.entries)-1]
	e.entry = entry
	e.place = place
	e.start = start
	e.group = len(p.groups)
	e.arrives = true
	p.groups = append(p.groups, dueGroup{})
}

// gatherGroup returns the place of a step's group among those of the person at hand.
func (v *visitor) gatherGroup(at ref, name Cell) int {
	p := &v.person
	for i := range p.groups {
		if Cell(p.groups[i].entry[0]) == name {
			return i
		}
	}
	p.groups = append(p.groups, dueGroup{entry: v.people.entry(at, name)})
	return len(p.groups) - 1
}

// offer works out what the person at hand would add to a track, if nothing bounded them.
func (v *visitor) offer(t *track, centre float64) {
	p := &v.person
	for i := range p.groups {
		p.groups[i].offered = [mostParts]float64{}
	}
	if t.Kind == People && t.Filtered {
		p.findEarliest(t)
	}
	for i := range p.entries {
		e := &p.entries[i]
		g := &p.groups[e.group]
		for part := range t.parts {
			var amount float64
			switch {
			case t.Kind == People && t.Filtered: // in a running total, they count once in a group
				amount = oneIf(e.start == g.earliest && g.offeredBefore(t, 0) == 0)
			case t.Kind == People:
				amount = oneIf(e.arrives)
			case t.Kind == Returning:
				amount = oneIf(v.hasReturned(t, e))
			case t.Kind == Funnel:
				e.furthest = v.spills.furthest(t, e.entry[t.totals:])
				amount = oneIf(e.furthest > 0)
			case t.Kind == Capped:
				isCut := p.cut || e.entry[cellWord]&entryCut != 0
				amount = oneIf(isCut && g.offered[0]+g.offeredBefore(t, 0) == 0)
			default:
				amount = t.amount(e.entry, part, centre)
			}
			e.offered[part] = amount
			g.offered[part] += math.Abs(amount)
		}
	}
}

func (p *duePerson) findEarliest(t *track) {
	for i := range p.groups {
		p.groups[i].earliest = math.MaxInt64
	}
	for i := range p.entries {
		if e := &p.entries[i]; e.entry[t.totals] != 0 {
			g := &p.groups[e.group]
			g.earliest = min(g.earliest, e.start)
		}
	}
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// need returns what the person at hand has offered to a part so far, and the least
// allowance under which none of it would be cut. Both are squares, if the layout's are.
func (v *visitor) need(t *track, part int, c Closing) (offered, needed float64) {
	p := &v.person
	var growth float64
	for i := range p.groups {
		g := &p.groups[i]
		if v.layout.Squares {
			growth += g.offered[part] * (g.offered[part] + 2*g.offeredBefore(t, part))
		} else {
			growth += g.offered[part]
		}
	}
	words := p.head[t.needs[part]:]
	before := number(words[offeredWord])
	return before + growth, max(number(words[neededWord]), before+growth/c.pace(t))
}

// noteOffer remembers what the person at hand has offered to a track, for later surveys.
func (v *visitor) noteOffer(t *track, c Closing) {
	p := &v.person
	for part, at := range t.needs {
		if at != nowhere {
			offered, needed := v.need(t, part, c)
			if shortage := t.shortages[part]; shortage != nowhere && p.head[at+offeredWord] == 0 {
				p.head[shortage+sinceWord] = p.entries[0].start
			}
			p.head[at+offeredWord] = word(offered)
			p.head[at+neededWord] = word(needed)
		}
		for i := range p.groups {
			if g := &p.groups[i]; g.entry != nil {
				g.entry[t.amounts+2*part+1] = word(g.offeredBefore(t, part) + g.offered[part])
			}
		}
	}
}
