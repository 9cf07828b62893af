package paged_test

import (
	"cmp"
	"fmt"
	"math/rand"
	"reflect"
	"slices"
	"testing"
	"testing/quick"

	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// shop returns a release of many pages. Its values have ties, and some are absent or suppressed.
func shop(cells int) sink.Release {
	random := rand.New(rand.NewSource(1))
	ratio := &sink.Formula{Operator: "/", Operands: []sink.Formula{{Name: "size[0,5)"}, {Name: "views"}}}
	r := sink.Release{Status: sink.Released, GroupBy: []string{"page", "app"}, Measures: []sink.Measure{
		{Name: "views"}, {Name: "size[0,5)"}, {Name: "size[5,9)"}, {Name: "rate", Formula: ratio},
	}}
	for i := range cells {
		cell := sink.Cell{Labels: []string{fmt.Sprintf("/%05d", i/3), fmt.Sprint("app", i%3*100+random.Intn(100))}}
		for range len(r.Measures) * min(i%17, 1) {
			v := float64(random.Intn(500))
			cell.Estimates = append(cell.Estimates, sink.Estimate{Value: v, Low: v - 3, High: v + 3, Scale: 1.1, Absent: v == 7})
		}
		r.Cells = append(r.Cells, cell)
	}
	slices.SortFunc(r.Cells, func(a, b sink.Cell) int { return slices.Compare(a.Labels, b.Labels) })
	return r
}

// inPages returns a release as it is read back, and the count of the parts that have been read.
func inPages(r sink.Release) (paged.Release, *int) {
	parts := map[string][]byte{}
	layout := paged.Write(r, func(part string, data []byte) { parts[part] = slices.Clone(data) })
	r.Cells = nil
	var reads int
	return paged.Open(r, layout, func(part string) ([]byte, error) {
		reads++
		return parts[part], nil
	}), &reads
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// largest finds the top by sorting every row.
func largest(r sink.Release, n int, values ...string) []sink.Cell {
	rows := r.Rows()
	size := func(i int) (sum float64) {
		if rows[i].Status != sink.Released {
			return -2
		}
		if _, has := rows[i].Values[values[0]]; !has {
			return -1
		}
		for _, name := range values {
			place := slices.IndexFunc(r.Measures, func(m sink.Measure) bool { return m.Name == name })
			if r.Measures[place].Formula != nil {
				return rows[i].Values[name].Value
			}
			sum += r.Cells[i].Estimates[place].Value
		}
		return sum
	}
	var places []int
	var sizes []float64
	for i := range r.Cells {
		places = append(places, i)
		sizes = append(sizes, size(i))
	}
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	var cells []sink.Cell
	for _, place := range slices.Sorted(slices.Values(places[:min(n, len(places))])) {
		cells = append(cells, r.Cells[place])
	}
	return cells
}

func TestFiltersAndRanksGiveWhatAPlainPassWould(t *testing.T) {
	whole := shop(5000)
	stored, _ := inPages(whole)
	rankings := map[string][]string{"views": {"views"}, "size": {"size[0,5)", "size[5,9)"}, "size[5,9)": {"size[5,9)"}, "rate": {"rate"}}
	for _, wanted := range []paged.Wanted{
		nil,
		{nil, {"app7": true, "app250": true}},
		{{"/00017": true, "/01666": true}, nil},
		{{"/00017": true}, {"none": true}},
	} {
		want := whole
		want.Cells = slices.DeleteFunc(slices.Clone(whole.Cells), func(c sink.Cell) bool {
			return wanted != nil && (wanted[0] != nil && !wanted[0][c.Labels[0]] || wanted[1] != nil && !wanted[1][c.Labels[1]])
		})
		for name, values := range rankings {
			for _, n := range []int{1, 10, 1024, 4900} {
				top := largest(want, n, values...)
				for _, r := range []paged.Release{stored, paged.Of(whole)} {
					if wanted != nil {
						r = must(r.Only(wanted))
					}
					got := must(must(r.Top(n, paged.RankingBy(whole.Measures, name))).Whole())
					if !reflect.DeepEqual(got.Cells, top) || (got.Status == sink.Suppressed) != (len(top) == 0) {
						t.Errorf("the top %d by %s of %v is %s, and not the %d cells that it should be", n, name, wanted, got.Status, len(top))
					}
				}
			}
		}
	}
}

func TestAFewCellsTakeAFewReads(t *testing.T) {
	whole := shop(20_000)
	r, reads := inPages(whole)
	for name, c := range map[string]struct {
		read func()
		most int
	}{
		"a late slice": {func() { must(r.Slice(19_000, 19_001)) }, 1},
		"the top":      {func() { must(r.Top(10, paged.RankingBy(whole.Measures, "rate"))) }, 11},
		"one label":    {func() { must(must(r.Only(paged.Wanted{{"/04321": true}, nil})).Whole()) }, 5},
	} {
		*reads = 0
		c.read()
		if *reads > c.most {
			t.Errorf("%s took %d reads", name, *reads)
		}
	}
}

// Every field is filled at random, so one that is added to a cell and not stored fails this.
func TestCellsComeBackAsTheyWereAndPartOfThemIsRefused(t *testing.T) {
	survives := func(cells []sink.Cell) bool {
		data := paged.AppendCells(nil, cells)
		_, cutErr := paged.ReadCells(data[:len(data)/2])
		return fmt.Sprint(must(paged.ReadCells(data))) == fmt.Sprint(cells) && cutErr != nil
	}
	if err := quick.Check(survives, &quick.Config{MaxCount: 10, Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

// A release is indexed while its dataset's input waits for the commit, and an analyst chooses its formulas.
func TestIndexingWorksOutEachFormulaOnce(t *testing.T) {
	allocations := func(formulas int) float64 {
		r := shop(300)
		for i := range formulas {
			r.Measures = append(r.Measures, sink.Measure{Name: fmt.Sprint("rate", i), Formula: r.Measures[3].Formula})
			for j, cell := range r.Cells {
				if paged.Shows(cell) {
					r.Cells[j].Estimates = append(r.Cells[j].Estimates, sink.Estimate{})
				}
			}
		}
		return testing.AllocsPerRun(1, func() { paged.Write(r, func(string, []byte) {}) })
	}
	if few, many := allocations(6), allocations(60); many > 20*few {
		t.Errorf("6 more formulas take %v allocations, and ten times as many take %v", few, many)
	}
}
