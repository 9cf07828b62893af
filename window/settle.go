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
	w.eachDue(c, func(at ref) {
		if w.gather(at, c) {
			w.settlePerson(c, limits)
			w.dropDue(at, c)
		}
	})
	for at := range w.cells.all {
		cell := &w.cells.all[at]
		if place, open := w.cells.index[cell.name]; !open || place != at || cell.start >= c.Through {
			continue
		}
		if cell.totals != nil {
			emit(cell.start, cell.group, cell.totals)
		}
		w.cells.close(at)
	}
}

// eachDue visits everyone who has an entry in some windows, and perhaps others.
func (w *Waiting) eachDue(c Closing, visit func(ref)) {
	if w.due == nil || c.Last {
		w.due = map[int64][]Person{}
		w.dueCount = 0
		for at := range w.people.all() {
			visit(at)
			w.listDue(at)
		}
		return
	}
	for start, people := range w.due {
		if start >= c.Through {
			continue
		}
		for some := range slices.Chunk(people, 256) {
			w.people.prefetch(some)
			for _, p := range some {
				visit(w.people.findOrAdd(p))
			}
		}
		w.dueCount -= len(people)
		delete(w.due, start)
	}
}

func (w *Waiting) listDue(at ref) {
	for entry := range slices.Chunk(w.people.entries(at), w.entryWidth) {
		if entry[cellWord]&isGroup == 0 {
			start := w.cellOf(entry).start
			w.due[start] = append(w.due[start], w.people.record(at).person())
			w.dueCount++
		}
	}
}

func (w *Waiting) cellOf(entry []int64) *openCell { return &w.cells.all[entry[cellWord]>>flagBits] }

// dropDue removes a person's entries that have been settled.
func (w *Waiting) dropDue(at ref, c Closing) {
	entries := w.people.entries(at)
	kept := 0
	for from := 0; from < len(entries); from += w.entryWidth {
		entry := entries[from : from+w.entryWidth]
		if entry[cellWord]&isGroup != 0 || w.cellOf(entry).start >= c.Through {
			copy(entries[kept*w.entryWidth:], entry)
			kept++
		}
	}
	w.people.keepEntries(at, kept)
	w.people.markChanged(at)
}

// settlePerson adds the gathered person's increments to their cells.
func (w *Waiting) settlePerson(c Closing, limits []Limit) {
	p := &w.person
	width := w.layout.Width()
	p.increments = slices.Grow(p.increments[:0], len(p.entries)*width)[:len(p.entries)*width]
	clear(p.increments)

	for i := range w.tracks {
		t := &w.tracks[i]
		w.offer(t, limits[i].Centre)
		if t.fits(limits[i]) {
			w.bound(t, limits[i], c)
		}
		w.noteOffer(t, c)
	}

	for i, e := range p.entries {
		increment := p.increments[i*width : (i+1)*width]
		if e.arrives {
			increment[0] = 1
		}
		if e.cell.totals == nil {
			e.cell.totals = make([]int64, width)
		}
		for j, v := range increment {
			e.cell.totals[j] += v
		}
	}
}

// fits reports whether a limit is one under which the track can add anything.
func (t *track) fits(l Limit) bool {
	if len(l.Lengths) != t.Parts() || t.Kind == Quantile && len(l.Edges) != t.Bins-1 {
		return false
	}
	return !slices.ContainsFunc(l.Lengths, func(length float64) bool { return !(length > 0) })
}

// bound writes the person's increments in one track, and takes them from their allowances.
//
// Someone who offers too much is scaled down, by one weight in all these cells and
// in every part. So they keep their shape, and a mean of their values stays as it was.
func (w *Waiting) bound(t *track, l Limit, c Closing) {
	weight := 1.0
	for part, length := range l.Lengths {
		weight = min(weight, w.mostWeight(t, part, length, c))
	}
	const hair = 0x1p-20
	if weight < 1-hair {
		w.person.cut = true
	}
	// That weight came from floating point. The guarantee is the check in integers.
	for _, weight := range [...]float64{weight, weight * (1 - hair), 0} {
		w.writeIncrements(t, l, weight)
		if w.spend(t) {
			return
		}
	}
}

// allowance returns the whole of an allowance, as a head counts what is spent.
func (w *Waiting) allowance() int64 {
	if w.layout.Squares {
		return w.layout.Unit * w.layout.Unit
	}
	return w.layout.Unit
}

// mostWeight returns the greatest weight, up to 1, at which the person's offer in one
// part takes no more than the closing may of what they have left.
func (w *Waiting) mostWeight(t *track, part int, length float64, c Closing) float64 {
	p := &w.person
	left := float64(w.allowance() - p.head[t.spent+part])
	reserved := t.Reserve * c.Ahead * float64(w.allowance())
	room := c.pace(t) * max(left-reserved, 0)
	units := float64(w.layout.Unit) / length
	// At a weight x, what is spent grows by square·x² + linear·x.
	var square, linear float64
	for i := range p.groups {
		g := &p.groups[i]
		offered := g.offered[part] * units
		if w.layout.Squares {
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
func (w *Waiting) writeIncrements(t *track, l Limit, weight float64) {
	p := &w.person
	width := len(p.increments) / len(p.entries)
	for i := range p.groups {
		p.groups[i].adding = [mostParts]int64{}
	}
	for i := range p.entries {
		e := &p.entries[i]
		out := p.increments[i*width+t.increment:][:t.Width()]
		adding := &p.groups[e.group].adding
		if t.Bins > 0 {
			adding[0] += w.writeBins(t, l, weight, e.entry[t.totals:], out)
			continue
		}
		for part, length := range l.Lengths {
			out[part] = w.toUnits(e.offered[part] * weight / length)
			adding[part] += max(out[part], -out[part])
		}
	}
}

// writeBins spreads a person's events in one cell over the bins, and returns their total.
func (w *Waiting) writeBins(t *track, l Limit, weight float64, totals, out []int64) (total int64) {
	clear(out)
	perEvent := weight / l.Lengths[0]
	if t.Kind == Histogram {
		for bin := range out {
			out[bin] = w.toUnits(float64(totals[1+bin]) * perEvent)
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
		each := w.toUnits(float64(totals[0]) / float64(len(sample)) * perEvent)
		out[bin] += each
		total += max(each, -each)
	}
	return total
}

// toUnits converts a share of an allowance, rounding towards 0.
func (w *Waiting) toUnits(share float64) int64 {
	if math.IsNaN(share) {
		return 0
	}
	return int64(min(max(share, -1), 1) * float64(w.layout.Unit))
}

// spend takes the increments that were last written out of the person's allowances
// in a track, if they fit in every part. All that a person adds passes this check.
func (w *Waiting) spend(t *track) (fits bool) {
	p := &w.person
	var spent [mostParts]int64
	for part := range t.Parts() {
		spent[part] = p.head[t.spent+part]
		for i := range p.groups {
			before := p.groups[i].added(t, part)
			after := before + p.groups[i].adding[part]
			if after > w.layout.Unit { // which also keeps its square from overflowing
				return false
			}
			if w.layout.Squares {
				spent[part] += after*after - before*before
			} else {
				spent[part] += after - before
			}
			if spent[part] > w.allowance() {
				return false
			}
		}
	}
	for part := range t.Parts() {
		p.head[t.spent+part] = spent[part]
		for i := range p.groups {
			if g := &p.groups[i]; g.entry != nil {
				g.entry[t.amounts+2*part] += g.adding[part]
			}
		}
	}
	return true
}
