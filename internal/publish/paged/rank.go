package paged

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// storedRanks is how many of the largest cells are stored for each ranking. A reader
// who wants more would touch most of the pages anyway.
const storedRanks = 1024

// Ranking is the places of the measures whose sum ranks a release's cells.
type Ranking []int

// RankingBy returns the ranking by a value, or by a histogram's bins. It is empty if the name is neither's.
func RankingBy(measures []sink.Measure, name string) (by Ranking) {
	ofBin := name + "["
	for i, m := range measures {
		if !m.Hidden && (m.Name == name || strings.HasPrefix(m.Name, ofBin)) {
			by = append(by, i)
		}
	}
	return by
}

// rankingsOf returns every ranking that a reader can name.
func rankingsOf(measures []sink.Measure) (all []Ranking) {
	for _, m := range measures {
		histogram, _, _ := strings.Cut(m.Name, "[")
		for _, name := range []string{m.Name, histogram} {
			if by := RankingBy(measures, name); len(by) > 0 && by.indexIn(all) < 0 {
				all = append(all, by)
			}
		}
	}
	return all
}

func (by Ranking) indexIn(all []Ranking) int {
	return slices.IndexFunc(all, func(other Ranking) bool { return slices.Equal(by, other) })
}

// Top returns the release with its n largest cells, in the order of their labels. Of equal cells, the earlier wins.
func (r Release) Top(n int, by Ranking) (Release, error) {
	if r.Len() <= n {
		return r, nil
	}
	positions, err := r.largest(n, by)
	if err != nil {
		return Release{}, err
	}
	slices.Sort(positions)
	top, err := r.pick(positions).Whole()
	slices.SortFunc(top.Cells, func(a, b sink.Cell) int { return slices.Compare(a.Labels, b.Labels) })
	return r.holding(top.Cells), err
}

// largest returns the positions of the n largest cells, the largest first. There must be more than n.
func (r Release) largest(n int, by Ranking) ([]int, error) {
	stored := by.indexIn(r.layout.Rankings)
	if stored < 0 || n > storedRanks || r.places != nil {
		l := leaders{most: n}
		err := r.eachSlice(func(first int, cells sink.Release) {
			some := sizer{Release: cells}
			l.add(first, some.sizes(by))
		})
		return l.positions(), err
	}
	data, err := r.get(rankingPart + strconv.Itoa(stored))
	if err != nil {
		return nil, err
	}
	d := decoder{Reader: wire.Reader{Buf: data}}
	positions := make([]int, n)
	for i := range positions {
		positions[i] = d.count(r.Len() - 1)
	}
	if d.Err != nil {
		return nil, errDamaged
	}
	return positions, nil
}

// storedRankings returns, for each ranking, the part that [Release.largest] reads.
func storedRankings(r sink.Release, rankings []Ranking) (parts [][]byte) {
	leading := slices.Repeat([]leaders{{most: storedRanks}}, len(rankings))
	all := r.Cells
	for first := 0; first < len(all); first += sliceCells {
		r.Cells = all[first:min(first+sliceCells, len(all))]
		some := sizer{Release: r}
		for i, by := range rankings {
			leading[i].add(first, some.sizes(by))
		}
	}
	for i := range leading {
		parts = append(parts, appendInts(nil, leading[i].positions()...))
	}
	return parts
}

// sizer measures some cells of a release, for any number of rankings.
type sizer struct {
	sink.Release
	// Only a row has a formula's value. It works out every formula, so the rankings share it.
	rows []sink.Row
}

// sizes returns what each cell is ranked by. One that lacks the value comes
// after those that have it, and before those that are suppressed.
func (s *sizer) sizes(by Ranking) []float64 {
	r := s.Release
	isFormula := len(by) > 0 && r.Measures[by[0]].Formula != nil
	if isFormula && s.rows == nil {
		s.rows = unlabelled(r).Rows()
	}
	sizes := make([]float64, len(r.Cells))
	for i, cell := range r.Cells {
		sizes[i] = -math.MaxFloat64
		switch {
		case !Shows(cell):
			sizes[i] = math.Inf(-1)
		case isFormula:
			if v, has := s.rows[i].Values[r.Measures[by[0]].Name]; has {
				sizes[i] = v.Value
			}
		case len(by) > 0 && !cell.Estimates[by[0]].Absent:
			sizes[i] = 0
			for _, place := range by {
				sizes[i] += cell.Estimates[place].Value
			}
		}
	}
	return sizes
}

// unlabelled returns a release whose rows are quicker to make.
func unlabelled(r sink.Release) sink.Release {
	r.Cells = slices.Clone(r.Cells)
	for i := range r.Cells {
		r.Cells[i].Labels = nil
	}
	return r
}

// leaders finds the largest cells in one pass, and holds at most twice as many as it is to find.
type leaders struct {
	most   int
	ahead  []ranked
	hasBar bool
	bar    float64 // a later cell must be larger than this to be one of them
}

type ranked struct {
	position int
	size     float64
}

func (l *leaders) add(first int, sizes []float64) {
	for i, size := range sizes {
		if l.hasBar && size <= l.bar {
			continue
		}
		l.ahead = append(l.ahead, ranked{first + i, size})
		if len(l.ahead) == 2*l.most {
			l.trim()
			l.hasBar = true
			l.bar = l.ahead[l.most-1].size
		}
	}
}

func (l *leaders) trim() {
	slices.SortFunc(l.ahead, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(b.size, a.size), cmp.Compare(a.position, b.position))
	})
	l.ahead = l.ahead[:min(l.most, len(l.ahead))]
}

func (l *leaders) positions() []int {
	l.trim()
	positions := make([]int, len(l.ahead))
	for i, cell := range l.ahead {
		positions[i] = cell.position
	}
	return positions
}
