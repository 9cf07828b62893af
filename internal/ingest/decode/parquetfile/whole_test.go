package parquetfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// outline writes a node much as JSON would.
func outline(n decode.Node) string {
	var parts []string
	for _, child := range n.Children {
		if n.Kind == decode.Object {
			parts = append(parts, child.Name+":"+outline(child))
		} else {
			parts = append(parts, child.Name+outline(child))
		}
	}
	switch n.Kind {
	case decode.Object:
		return "{" + strings.Join(parts, " ") + "}"
	case decode.Array:
		return "[" + strings.Join(parts, " ") + "]"
	case decode.Text:
		return "'" + string(n.Text) + "'"
	}
	return show([]decode.Value{n.Value})
}

// readWhole returns the outline of each record, or why it is dropped.
func readWhole(input string, o decode.Options) (rows []string, err error) {
	r := strings.NewReader(input)
	s, err := Open(r, r, o)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	var chunk decode.Chunk
	for parser := s.NewParser(); ; {
		if err := s.Next(&chunk); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		for _, record := range chunk.Records {
			if node, _ := parser.Whole(record.Data); record.Fault == drop.None {
				rows = append(rows, outline(node))
			} else {
				rows = append(rows, record.Fault.Code())
			}
		}
	}
}

func wantWhole(t *testing.T, input string, o decode.Options, want ...string) {
	t.Helper()
	if got, err := readWhole(input, o); err != nil || !slices.Equal(got, want) {
		t.Errorf("%v\n got %.600q\nwant %.600q", err, got, want)
	}
}

// written returns a file with one field, x, from its rows' values and levels.
func written(t *testing.T, x parquet.Node, rows ...parquet.Row) string {
	t.Helper()
	var file bytes.Buffer
	w := parquet.NewWriter(&file, parquet.NewSchema("row", parquet.Group{"x": x}), parquet.Compression(&parquet.Snappy))
	if _, err := w.WriteRows(rows); err != nil || w.Close() != nil {
		t.Fatal("cannot write", err)
	}
	return file.String()
}

func levelled(value any, repetition, definition, column int) parquet.Value {
	return parquet.ValueOf(value).Level(repetition, definition, column)
}

// annotated is a group of any shape that claims to be a list or a map.
type annotated struct {
	parquet.Group
	as parquet.Node
}

func (a annotated) Type() parquet.Type { return a.as.Type() }

var word = parquet.String()

func listOf(name string, repeated parquet.Node) parquet.Node {
	return annotated{parquet.Group{name: parquet.Repeated(repeated)}, parquet.List(word)}
}

var nestedRows = []string{
	"{id:1 customer:{name:'Ada' geo:{country:'GB' lat:51.5}} tags:['new' ∅ '']" +
		" items:[{email:'ada@example.com' price:9.99 sizes:[1 2]} ∅ {email:∅ price:-1.00 sizes:[]}]" +
		" attrs:{tier:'gold' note:∅} visits:{7:{seen:'2024-03-13' ip:'192.0.2.1'} 8:∅} grid:[[1 2] [] ∅ [∅]]" +
		" pairs:[{key:{x:1} value:'one'}] placed:'2024-03-13T07:00:00Z' total:12345678901234567890.50 photo:'0xff00'}",
	"{id:2 customer:∅ tags:∅ items:∅ attrs:∅ visits:∅ grid:∅ pairs:∅ placed:∅ total:∅ photo:∅}",
	"{id:3 customer:{name:∅ geo:{country:∅ lat:∅}} tags:[] items:[] attrs:{} visits:{} grid:[] pairs:[] placed:∅ total:0.00 photo:''}",
}

func TestAWholeParquetRowIsNestedAsInJSON(t *testing.T) {
	file := fixture(t, "nested.parquet")
	o := decode.Options{Paths: []string{"customer.geo.country", "absent", "id"}}
	wantWhole(t, file, decode.Options{}, nestedRows...)
	wantWhole(t, file, o, "{customer.geo.country:'GB' absent:∅ id:1}", "{customer.geo.country:∅ absent:∅ id:2}", "{customer.geo.country:∅ absent:∅ id:3}")
	o.Whole = true
	wantWhole(t, file, o, nestedRows...)
	wantRecords(t, file, o, "1: GB|∅|1", "2: ∅|∅|2", "3: ∅|∅|3")
}

func TestOtherWritersListsAndMapsAreRead(t *testing.T) {
	one := parquet.Row{levelled("p", 0, 1, 0), levelled("q", 1, 1, 0)}
	two := append(slices.Clone(one), levelled("r", 0, 1, 1), levelled("s", 1, 1, 1))
	for _, c := range []struct {
		x    parquet.Node
		row  parquet.Row
		want string
	}{
		{parquet.Repeated(word), one, "['p' 'q']"},
		{parquet.Repeated(word), parquet.Row{levelled(nil, 0, 0, 0)}, "[]"},
		{parquet.Repeated(parquet.Group{"a": word}), one, "[{a:'p'} {a:'q'}]"},
		{listOf("element", word), one, "['p' 'q']"},
		{listOf("bag", parquet.Group{"a": word}), one, "['p' 'q']"},
		{listOf("array", parquet.Group{"a": word}), one, "[{a:'p'} {a:'q'}]"},
		{listOf("x_tuple", parquet.Group{"a": word}), one, "[{a:'p'} {a:'q'}]"},
		{listOf("element", parquet.Group{"a": word, "b": word}), two, "[{a:'p' b:'r'} {a:'q' b:'s'}]"},
		{listOf("array", listOf("array", word)), parquet.Row{levelled("p", 0, 2, 0), levelled("q", 2, 2, 0), levelled(nil, 1, 1, 0)}, "[['p' 'q'] []]"},
		{annotated{parquet.Group{"map": parquet.Repeated(parquet.Group{"k": word, "v": word})}, parquet.Map(word, word)}, two, "{p:'r' q:'s'}"},
		{annotated{parquet.Group{"map": parquet.Repeated(parquet.Group{"k": word})}, parquet.Map(word, word)}, one, "{p:∅ q:∅}"},
		{parquet.Optional(parquet.List(word)), parquet.Row{levelled(nil, 0, 0, 0), levelled(nil, 1, 0, 0)}, "∅"}, // as DuckDB pads an array
		{parquet.Map(word, word), append(parquet.Row{one[0], levelled("p", 1, 1, 0)}, two[2:]...), "{p:'s'}"},
	} {
		file := written(t, c.x, c.row)
		wantWhole(t, file, decode.Options{}, "{x:"+c.want+"}")
		wantWhole(t, rewritten(t, file, nil), decode.Options{}, "{x:"+c.want+"}")
	}
}

func TestWholeRowsStayInStepOverPagesAndRowGroups(t *testing.T) {
	type row struct{ Words []string }
	var rows []row
	var want []string
	for i := range 3000 {
		rows = append(rows, row{slices.Repeat([]string{fmt.Sprint(i)}, i%5*i%300)})
		want = append(want, "{Words:["+strings.TrimSpace(strings.Repeat(fmt.Sprintf("'%d' ", i), i%5*i%300))+"]}")
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, parquet.PageBufferSize(1000), parquet.MaxRowsPerRowGroup(700)); err != nil {
		t.Fatal(err)
	}
	wantWhole(t, file.String(), decode.Options{}, want...)
	wantWhole(t, rewritten(t, file.String(), nil), decode.Options{}, want...)
}

func TestAParquetRowOverALimitIsDroppedAlone(t *testing.T) {
	long := append(parquet.Row{levelled("", 0, 1, 0)}, slices.Repeat(parquet.Row{levelled(strings.Repeat("x", 1000), 1, 1, 0)}, 3000)...)
	file := written(t, parquet.Repeated(word), long, parquet.Row{levelled("p", 0, 1, 0)})
	wantWhole(t, file, decode.Options{}, "too_large", "{x:['p']}")
	if _, err := readWhole(file, decode.Options{MaxBytes: 2 * decode.MaxRecord}); !errors.Is(err, decode.ErrTooLarge) {
		t.Errorf("the bytes of a dropped row must count, but got %v", err)
	}

	deep := word
	for range decode.MaxDepth {
		deep = parquet.Optional(parquet.Group{"x": deep})
	}
	file = written(t, deep, parquet.Row{levelled("p", 0, decode.MaxDepth, 0)}, parquet.Row{levelled(nil, 0, decode.MaxDepth-1, 0)})
	wantWhole(t, file, decode.Options{}, "too_deep", strings.Repeat("{x:", decode.MaxDepth)+"∅"+strings.Repeat("}", decode.MaxDepth))
}

func TestParquetColumnsThatDisagreeAreDamage(t *testing.T) {
	p := levelled("p", 0, 1, 0)
	q := levelled("r", 0, 1, 1)
	for _, row := range []parquet.Row{
		{p, levelled("q", 1, 1, 0), q},
		{p, q, levelled("s", 1, 1, 1)},
		{p, levelled(nil, 0, 0, 1)},
	} {
		for _, rows := range [][]parquet.Row{{row}, {row, {p, q}}} {
			file := written(t, parquet.Repeated(parquet.Group{"a": word, "b": word}), rows...)
			_, readErr := readWhole(file, decode.Options{})
			for _, err := range []error{readErr, Rewrite(io.Discard, strings.NewReader(file), decode.Options{}, rules(nil), keepAll)} {
				if err == nil || errors.Is(err, io.EOF) || !strings.Contains(err.Error(), "damaged") {
					t.Errorf("%v: got %v", rows, err)
				}
			}
		}
	}
}

func TestNoDamagedByteOfParquetCausesAPanic(t *testing.T) {
	file := fixture(t, "nested.parquet")
	o := decode.Options{Paths: []string{"id"}, Whole: true, MaxBytes: 1 << 20}
	for i := 4; i < len(file); i += 3 {
		damaged := []byte(file)
		damaged[i] ^= 1 << (i % 7)
		_, _ = readWhole(string(damaged), o)
		_ = Rewrite(io.Discard, bytes.NewReader(damaged), o, func(string) ColumnRule { return ColumnRule{Change: marked} }, keepAll)
	}
}
