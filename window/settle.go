package window

import (
	"math"
	"slices"
)

// Closing is the windows of a scope that are closed together.
type Closing struct {
	Through int64 `json:"through"`        // all that start earlier
	Last    bool  `json:"last,omitempty"` // the scope has no later one

	Ahead float64 `json:"ahead,omitempty"` // the share of the scope that is still to come
}

// pace returns the share of what a person has left that the closing may take.
func (c Closing) pace(t *track) float64 {
	switch {
	case !t.Paced || c.Last:
		return 1
	case t.Reserve > 0:
		return 0.75
	}
	return 0.5
}

// Settle bounds all that waits in some windows, and emits the sum of the increments
// of each cell. limits has one for each track. emit must not keep the increment.
//
// Whatever the limits are, the increments of one person in one part, over all the
// calls, have a length of at most the layout's Unit.
func (w *Waiting) Settle(c Closing, limits []Limit, emit func(start int64, group string, increment []int64)) {
	settle := func(v *visitor, at ref) {
		if v.gather(at, c) {
			v.settlePerson(c, limits)
			v.dropDue(at, c)
		}
	}
	var visitors []*visitor
	if w.due == nil || c.Last {
		visitors = w.visitAll(settle)
		w.listDue(c)
	} else {
		visitors = w.visitListed(c, settle)
		w.unlist(c)
	}

	totalsOf(visitors).emit(func(place int) *openGroup { return &w.open.all[place] }, emit)
	w.open.closeBefore(c.Through)
}

// listDue lists everyone who still waits after a closing, under their windows.
func (w *Waiting) listDue(c Closing) {
	w.due = nil
	w.dueCount = 0
	if c.Last {
		return
	}
	w.due = map[int64][]Person{}
	for at := range w.people.all() {
		for entry := range slices.Chunk(w.people.entries(at), w.entryWidth) {
			if entry[cellWord]&isGroup == 0 {
				w.list(w.people.record(at).person(), w.open.startOf(entry))
			}
		}
	}
}

func (w *Waiting) list(p Person, start int64) {
	w.due[start] = append(w.due[start], p)
	w.dueCount++
}

func (w *Waiting) unlist(c Closing) {
	for start, people := range w.due {
		if start < c.Through {
			w.dueCount -= len(people)
			delete(w.due, start)
		}
	}
}

// dropDue removes a person's entries that have been settled.
func (v *visitor) dropDue(at ref, c Closing) {
	entries := v.people.entries(at)
	kept := 0
	for from := 0; from < len(entries); from += v.entryWidth {
		entry := entries[from : from+v.entryWidth]
		if entry[cellWord]&isGroup != 0 || v.open.startOf(entry) >= c.Through {
			copy(entries[kept*v.entryWidth:], entry)
			kept++
			continue
		}
		for _, funnel := range v.funnels {
			if header := entry[funnel+headerOfMarks]; header < 0 {
				v.spent = append(v.spent, header)
			}
		}
	}
	v.people.keepEntries(at, kept)
	v.markChanged(at)
}

// settlePerson adds the gathered person's increments to their cells.
func (v *visitor) settlePerson(c Closing, limits []Limit) {
	p := &v.person
	width := v.totals.width
	p.increments = slices.Grow(p.increments[:0], len(p.entries)*width)[:len(p.entries)*width]
	clear(p.increments)

	for i := range v.tracks {
		t := &v.tracks[i]
		v.offer(t, limits[i].Centre)
		if t.fits(&limits[i]) {
			v.bound(t, &limits[i], c)
		}
		v.noteOffer(t, c)
	}

	for i := range p.entries {
		e := &p.entries[i]
		increment := p.increments[i*width : (i+1)*width]
		if e.arrives {
			increment[0] = 1
		}
		v.totals.add(Cell(e.entry[0]), e.place, increment)
	}
}

// fits reports whether a limit is one under which the track can add anything.
func (t *track) fits(l *Limit) bool {
	if len(l.Lengths) != t.parts || t.Kind == Quantile && len(l.Edges) != t.Bins-1 {
		return false
	}
	return !slices.ContainsFunc(l.Lengths, func(length float64) bool { return !(length > 0) })
}

// bound writes the person's increments in one track, and takes them from their allowances.
//
// Someone who offers too much is scaled down, by one weight in all these cells and
// in every part. So they keep their shape, and a mean of their values stays as it was.
func (v *visitor) bound(t *track, l *Limit, c Closing) {
	weight := 1.0
	for part, length := range l.Lengths {
		weight = min(weight, v.mostWeight(t, part, length, c))
	}
	const hair = 0x1p-20
	// An origin must change nothing but its own track, so that never counts as a cut.
	if weight < 1-hair && t.Kind != Returning {
		v.person.cut = true
	}
	// That weight came from floating point. The guarantee is the check in integers.
	for _, weight := range [...]float64{weight, weight * (1 - hair), 0} {
		v.writeIncrements(t, l, weight)
		if v.spend(t) {
			return
		}
	}
}

// allowance returns the whole of an allowance, as a head counts what is spent.
func (v *visitor) allowance() int64 {
	if v.layout.Squares {
		return v.layout.Unit * v.layout.Unit
	}
	return v.layout.Unit
}

// mostWeight returns the greatest weight, up to 1, at which the person's offer in one
// part takes no more than the closing may of what they have left.
func (v *visitor) mostWeight(t *track, part int, length float64, c Closing) float64 {
	p := &v.person
	left := float64(v.allowance() - p.head[t.spent+part])
	reserved := t.Reserve * c.Ahead * float64(v.allowance())
	room := c.pace(t) * max(left-reserved, 0)
	units := float64(v.layout.Unit) / length
	// At a weight x, what is spent grows by square·x² + linear·x.
	var square, linear float64
	for i := range p.groups {
		g := &p.groups[i]
		offered := g.offered[part] * units
		if v.layout.Squares {
			square += offered * offered
			linear += 2 * offered * float64(g.added(t, part))
		} else {
			linear += offered
		}
	}
	switch {
	case square+linear <= room:
		return 1
	case room <= 0:
		return 0
	}
	return 2 * room / (linear + math.Sqrt(linear*linear+4*square*room))
}

// writeIncrements writes the track's accumulators, and notes their sizes in each group.
func (v *visitor) writeIncrements(t *track, l *Limit, weight float64) {
	p := &v.person
	width := len(p.increments) / len(p.entries)
	for i := range p.groups {
		p.groups[i].adding = [mostParts]int64{}
	}
	for i := range p.entries {
		e := &p.entries[i]
		out := p.increments[i*width+t.increment:][:t.width]
		adding := &p.groups[e.group].adding
		if t.Kind == Funnel {
			clear(out)
			if e.furthest > 0 {
				out[e.furthest-1] = v.toUnits(weight / l.Lengths[0])
				adding[0] += out[e.furthest-1]
			}
			continue
		}
		if t.Bins > 0 {
			adding[0] += v.writeBins(t, l, weight, e.entry[t.totals:], out)
			continue
		}
		for part, length := range l.Lengths {
			out[part] = v.toUnits(e.offered[part] * weight / length)
			adding[part] += max(out[part], -out[part])
		}
	}
}

// writeBins spreads a person's events in one cell over the bins, and returns their total.
func (v *visitor) writeBins(t *track, l *Limit, weight float64, totals, out []int64) (total int64) {
	clear(out)
	perEvent := weight / l.Lengths[0]
	if t.Kind == Histogram {
		for bin := range out {
			out[bin] = v.toUnits(float64(totals[1+bin]) * perEvent)
			total += max(out[bin], -out[bin])
		}
		return total
	}
	sample := totals[1 : 1+min(max(totals[0], 0), int64(t.sampled()))]
	for _, value := range sample {
		bin, onEdge := slices.BinarySearch(l.Edges, number(value))
		if onEdge {
			bin++
		}
		each := v.toUnits(float64(totals[0]) / float64(len(sample)) * perEvent)
		out[bin] += each
		total += max(each, -each)
	}
	return total
}

// toUnits converts a share of an allowance, rounding towards 0.
func (v *visitor) toUnits(share float64) int64 {
	if math.IsNaN(share) {
		return 0
	}
	return int64(min(max(share, -1), 1) * float64(v.layout.Unit))
}

// spend takes the increments that were last written out of the person's allowances
// in a track, if they fit in every part. All that a person adds passes this check.
func (v *visitor) spend(t *track) (fits bool) {
	p := &v.person
	var spent [mostParts]int64
	for part := range t.parts {
		spent[part] = p.head[t.spent+part]
		for i := range p.groups {
			before := p.groups[i].added(t, part)
			after := before + p.groups[i].adding[part]
			if after > v.layout.Unit { // which also keeps its square from overflowing
				return false
			}
			if v.layout.Squares {
				spent[part] += after*after - before*before
			} else {
				spent[part] += after - before
			}
			if spent[part] > v.allowance() {
				return false
			}
		}
	}
	for part := range t.parts {
		p.head[t.spent+part] = spent[part]
		for i := range p.groups {
			if g := &p.groups[i]; g.entry != nil {
				g.entry[t.amounts+2*part] += g.adding[part]
			}
		}
	}
	return true
}
