package metric

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/metric/formula"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// Pick is a definition's having, order_by, limit and offset. It reads only releases, after
// their noise and their threshold, so it costs no budget and can show nothing new.
type Pick struct {
	having *formula.Compiler // nil if there is no condition
	holds  func(*formula.Event) bool

	order         []orderKey
	offset, limit int
}

type orderKey struct {
	name string
	// isTime is for the row's start. Otherwise the name is that of a value or a label.
	isTime bool
	// isText is for labels that are compared as text, even those that look like numbers.
	isText            bool
	descending        bool
	putsMissingsFirst bool
}

const maxOrderKeys = 16

// compilePick sets the metric's Pick, if its definition has any of those settings.
func (m *Metric) compilePick() *config.Error {
	def := m.Definition
	switch {
	case def.Having == "" && len(def.OrderBy) == 0 && def.Limit == nil && def.Offset == 0:
		return nil
	case def.Limit != nil && *def.Limit < 1:
		return config.Errorf("limit", "must be 1 or more")
	case def.Offset < 0:
		return config.Errorf("offset", "must be 0 or more")
	case len(def.OrderBy) > maxOrderKeys:
		return config.Errorf("order_by", "there can be at most %d", maxOrderKeys)
	}
	p := &Pick{offset: def.Offset, limit: *cmp.Or(def.Limit, new(math.MaxInt))}
	types := m.rowTypes()
	typeOf := func(name string) (formula.Type, error) {
		t, known := types[name]
		if !known {
			return t, fmt.Errorf("a row has no value or group called %q; %s", name, config.Suggest(name, sortedKeys(types)))
		}
		return t, nil
	}

	if def.Having != "" {
		var err error
		p.having = formula.NewCompiler(formula.Names{Field: typeOf, Zone: m.Windows.Zone}, maxMetricText)
		if p.holds, err = p.having.Filter(def.Having); err != nil {
			return config.Errorf("having", "%v", err)
		}
		m.Work += p.having.Work() // one event can make a row
	}
	for i, text := range def.OrderBy {
		var key orderKey
		text, key.putsMissingsFirst = strings.CutSuffix(text, " nulls first")
		key.name, key.descending = strings.CutSuffix(text, " desc")
		t, err := typeOf(key.name)
		key.isText = t == formula.Text
		key.isTime = err != nil && key.name == "start"
		if err != nil && !key.isTime {
			return config.Errorf(fmt.Sprintf("order_by[%d]", i), `%v, or start; add " desc" for the largest first`, err)
		}
		p.order = append(p.order, key)
	}
	m.Pick = p
	return nil
}

// rowTypes returns the names of a row's labels and values, hidden ones included.
func (m *Metric) rowTypes() map[string]formula.Type {
	types := map[string]formula.Type{}
	for _, label := range m.Labels {
		types[label.Name] = label.Type
		if label.Type == formula.Flag || !label.IsTyped {
			types[label.Name] = formula.Unknown
		}
	}
	for _, measure := range m.Definition.Measures {
		for _, out := range outputsOf(measure) {
			types[out.Name] = formula.Number
		}
	}
	return types
}

// candidate is one row of some releases, with its hidden values too.
type candidate struct {
	sink.Row
	release, index int // its place
	keys           []sortable
}

// sortable is a row's time, value or label. Numbers come before text.
type sortable struct {
	isMissing, isText bool
	number            float64
	text              string
}

func candidatesOf(r sink.Release, number int) (all []candidate) {
	r.Total = nil
	r.Measures = slices.Clone(r.Measures)
	for i := range r.Measures {
		r.Measures[i].Hidden = false
	}
	for i, row := range r.Rows() {
		all = append(all, candidate{Row: row, release: number, index: i})
	}
	return all
}

// text returns a value or a label as a formula reads it. It is empty if the row lacks that.
func (c candidate) text(name string) string {
	if v, has := c.Values[name]; has {
		return strconv.FormatFloat(v.Value, 'g', -1, 64)
	}
	return c.Group[name]
}

func (c candidate) sortable(key orderKey) sortable {
	if key.isTime {
		return sortable{number: float64(c.Start.Unix())}
	}
	s := sortable{text: c.text(key.name)}
	s.isMissing = s.text == ""
	number, err := strconv.ParseFloat(s.text, 64)
	s.isText = key.isText || err != nil || math.IsNaN(number) || math.IsInf(number, 0)
	if !s.isText {
		s.number = number
	}
	return s
}

func (key orderKey) compare(a, b sortable) int {
	if a.isMissing != b.isMissing {
		return falseFirst(a.isMissing != key.putsMissingsFirst, b.isMissing != key.putsMissingsFirst)
	}
	order := cmp.Or(falseFirst(a.isText, b.isText), cmp.Compare(a.number, b.number), cmp.Compare(a.text, b.text))
	if key.descending {
		return -order
	}
	return order
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// choose returns the candidates that are kept, in order. Ties stay as they were.
func (p *Pick) choose(all []candidate) []candidate {
	if p.offset > 0 || p.limit < math.MaxInt { // a row that shows nothing takes up no place
		all = slices.DeleteFunc(all, func(c candidate) bool { return c.Status != sink.Released })
	}
	if p.having != nil {
		all = slices.DeleteFunc(all, p.refuser())
	}
	for i, c := range all {
		for _, key := range p.order {
			all[i].keys = append(all[i].keys, c.sortable(key))
		}
	}
	slices.SortStableFunc(all, func(a, b candidate) (order int) {
		for i := 0; order == 0 && i < len(p.order); i++ {
			order = p.order[i].compare(a.keys[i], b.keys[i])
		}
		return order
	})
	all = all[min(p.offset, len(all)):]
	return all[:min(p.limit, len(all))]
}

// refuser returns the test of whether having fails for a row, which it reads as it would an event.
func (p *Pick) refuser() func(candidate) bool {
	names := p.having.Fields()
	views := p.having.Views()
	e := &formula.Event{Fields: make([]formula.Field, len(names))}
	slots := make([]int, len(names))
	return func(c candidate) bool {
		for i, name := range names {
			slots[i] = i
			e.Fields[i].Read(decode.Value{Kind: decode.Text, Text: []byte(c.text(name))}, decode.DecimalPoint, views[i])
		}
		e.Time = c.Start.Unix()
		e.Begin(slots)
		return !p.holds(e) || e.Fault.Reason != drop.None
	}
}

// Rows returns the rows that a query keeps of all its releases, in order. The rows
// of totals are all kept, and come last.
func (p *Pick) Rows(releases []sink.Release) (rows []sink.Row) {
	var all []candidate
	var totals []sink.Row
	shown := make([][]sink.Row, len(releases))
	for i, r := range releases {
		all = append(all, candidatesOf(r, i)...)
		shown[i] = r.Rows()
		if r.Total != nil {
			totals = append(totals, shown[i][len(shown[i])-1])
		}
	}
	for _, c := range p.choose(all) {
		rows = append(rows, shown[c.release][c.index])
	}
	return append(rows, totals...)
}

// cut leaves a standing metric's release only the cells that are kept. They stay in the
// order of their labels, and the others look just like groups that were too small to show.
func (p *Pick) cut(r *sink.Release, isDeclared bool) {
	released := slices.DeleteFunc(candidatesOf(*r, 0), func(c candidate) bool { return c.Status != sink.Released })
	kept := map[int]bool{}
	for _, c := range p.choose(released) {
		kept[c.index] = true
	}
	var cells []sink.Cell
	for i, cell := range r.Cells {
		if !kept[i] {
			cell.Estimates = nil
		}
		if kept[i] || isDeclared {
			cells = append(cells, cell)
		}
	}
	r.Cells = cells
	if len(kept) == 0 && r.Status == sink.Released {
		r.Status = sink.Suppressed
	}
}
