package parquetfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

func keepAll(int64, []decode.Value) bool { return true }

func marked(v decode.Value) decode.Value {
	return decode.Value{Kind: decode.Text, Text: append([]byte("#"), v.Text...)}
}

var (
	dropIt  = ColumnRule{Drop: true}
	markIt  = ColumnRule{Change: marked}
	blankIt = ColumnRule{Change: func(decode.Value) decode.Value { return decode.Value{} }}
)

func rules(byPath map[string]ColumnRule) func(string) ColumnRule {
	return func(path string) ColumnRule { return byPath[path] }
}

func rewritten(t *testing.T, file string, byPath map[string]ColumnRule) string {
	t.Helper()
	var out strings.Builder
	if err := Rewrite(&out, strings.NewReader(file), decode.Options{}, rules(byPath), keepAll); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func footerOf(t *testing.T, file string) *format.FileMetaData {
	t.Helper()
	f, err := parquet.OpenFile(strings.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	return f.Metadata()
}

func TestARewriteWithNoRulesKeepsRowsAndTypes(t *testing.T) {
	for _, name := range []string{"nested.parquet", "snappy.parquet", "zstd-v2.parquet"} {
		file := fixture(t, name)
		out := rewritten(t, file, nil)
		want, _ := readWhole(file, decode.Options{})
		wantWhole(t, out, decode.Options{}, want...)

		essence := func(e format.SchemaElement) []any {
			return []any{e.Name, e.Type, e.RepetitionType, e.NumChildren.V, e.ConvertedType, e.LogicalType, e.Scale, e.Precision}
		}
		after := footerOf(t, out).Schema
		for i, e := range footerOf(t, file).Schema {
			if i > 0 && !reflect.DeepEqual(essence(after[i]), essence(e)) {
				t.Errorf("%s: %v became %v", name, essence(e), essence(after[i]))
			}
		}
	}
}

func TestEachLeafIsAskedAboutOnceByItsPlainPath(t *testing.T) {
	var asked []string
	err := Rewrite(io.Discard, strings.NewReader(fixture(t, "nested.parquet")), decode.Options{}, func(path string) ColumnRule {
		asked = append(asked, path)
		return ColumnRule{}
	}, keepAll)
	want := strings.Fields(`id customer.name customer.geo.country customer.geo.lat tags items.email items.price items.sizes
		attrs.key attrs.value visits.key visits.value.seen visits.value.ip grid pairs.key.x pairs.value placed total photo`)
	if err != nil || !slices.Equal(asked, want) {
		t.Errorf("got %q, %v", asked, err)
	}
}

func TestRulesDropAndChangeLeavesAtAnyDepth(t *testing.T) {
	out := rewritten(t, fixture(t, "nested.parquet"), map[string]ColumnRule{
		"id": markIt, "customer.geo.lat": markIt, "items.price": markIt, "visits.key": markIt, "placed": markIt, "photo": markIt,
		"tags": blankIt, "total": blankIt,
		"customer.name": dropIt, "items.email": dropIt, "attrs.value": dropIt, "visits.value.ip": dropIt, "grid": dropIt, "pairs.key.x": dropIt,
	})
	wantWhole(t, out, decode.Options{},
		"{id:'#1' customer:{geo:{country:'GB' lat:'#51.5'}} tags:[∅ ∅ ∅] items:[{price:'#9.99' sizes:[1 2]} ∅ {price:'#-1.00' sizes:[]}]"+
			" visits:{#7:{seen:'2024-03-13'} #8:∅} placed:'#2024-03-13T07:00:00Z' total:∅ photo:'#0xff00'}",
		"{id:'#2' customer:∅ tags:∅ items:∅ visits:∅ placed:∅ total:∅ photo:∅}",
		"{id:'#3' customer:{geo:{country:∅ lat:∅}} tags:[] items:[] visits:{} placed:∅ total:∅ photo:'#'}")
}

func TestALeafThatCannotBeNullIsLeftEmpty(t *testing.T) {
	file := written(t, parquet.Group{"a": parquet.Int(64), "b": parquet.Repeated(word)}, parquet.Row{levelled(7, 0, 0, 0), levelled("p", 0, 1, 1)})
	wantWhole(t, rewritten(t, file, map[string]ColumnRule{"x.a": blankIt, "x.b": blankIt}), decode.Options{}, "{x:{a:'' b:['']}}")
}

func TestAnOldListOfStructsStaysOneWithOneFieldLeft(t *testing.T) {
	file := written(t, listOf("element", parquet.Group{"a": word, "b": word}), parquet.Row{levelled("p", 0, 1, 0), levelled("q", 0, 1, 1)})
	wantWhole(t, rewritten(t, file, map[string]ColumnRule{"x.b": dropIt}), decode.Options{}, "{x:[{a:'p'}]}")
}

func TestKeepComesBeforeTheChangesOfItsRow(t *testing.T) {
	var calls []string
	var out strings.Builder
	reused := make([]byte, 0, 16)
	note := ColumnRule{Change: func(v decode.Value) decode.Value {
		calls = append(calls, string(v.Text))
		return decode.Value{Kind: decode.Text, Text: append(reused, v.Text...)}
	}}
	err := Rewrite(&out, bytes.NewBufferString(fixture(t, "nested.parquet")), decode.Options{Paths: []string{"id", "customer.name", "absent"}, Required: 2},
		func(path string) ColumnRule { return ColumnRule{path != "id" && path != "tags", note.Change} },
		func(row int64, values []decode.Value) bool {
			calls = append(calls, fmt.Sprintf("%d: %s", row, show(values)))
			return row != 2
		})
	if want := []string{"1: 1|Ada|∅", "1", "new", "", "2: 2|∅|∅", "3: 3|∅|∅", "3"}; err != nil || !slices.Equal(calls, want) {
		t.Errorf("got %q, %v", calls, err)
	}
	wantWhole(t, out.String(), decode.Options{}, "{id:'1' tags:['new' ∅ '']}", "{id:'3' tags:[]}")
}

func TestNoValueSurvivesInMetadata(t *testing.T) {
	file := fixture(t, "nested.parquet")
	var empty strings.Builder
	if err := Rewrite(&empty, strings.NewReader(file), decode.Options{}, rules(nil), func(int64, []decode.Value) bool { return false }); err != nil {
		t.Fatal(err)
	}
	wantWhole(t, empty.String(), decode.Options{})
	for _, out := range []string{empty.String(), rewritten(t, file, map[string]ColumnRule{"items.email": blankIt})} {
		for _, secret := range []string{"ada@example.com", "grace@example.com"} {
			if !strings.Contains(file, secret) || strings.Contains(out, secret) {
				t.Errorf("%s should be in the input alone", secret)
			}
		}
	}
}

func TestARewriteHoldsOneModestRowGroup(t *testing.T) {
	row := parquet.Row{levelled(strings.Repeat("x", rewriteGroup/8), 0, 0, 0)}
	if groups := footerOf(t, rewritten(t, written(t, word, slices.Repeat([]parquet.Row{row}, 9)...), nil)).RowGroups; len(groups) != 2 {
		t.Errorf("got %d row groups", len(groups))
	}
}

func TestARewriteThatCannotBeDoneSaysWhy(t *testing.T) {
	file := fixture(t, "snappy.parquet")
	_, closed := io.Pipe()
	_ = closed.Close()
	for _, c := range []struct {
		to   io.Writer
		file string
		o    decode.Options
		rule ColumnRule
		want string
	}{
		{io.Discard, file, require("user"), ColumnRule{}, `no column "user"`},
		{io.Discard, file[:len(file)/2], decode.Options{}, ColumnRule{}, "not a whole Parquet file"},
		{io.Discard, file, decode.Options{}, dropIt, "every column would be dropped"},
		{io.Discard, file, decode.Options{MaxBytes: 100_000}, ColumnRule{}, decode.ErrTooLarge.Error()},
		{closed, file, decode.Options{}, ColumnRule{}, io.ErrClosedPipe.Error()},
	} {
		err := Rewrite(c.to, strings.NewReader(c.file), c.o, func(string) ColumnRule { return c.rule }, keepAll)
		if err == nil || errors.Is(err, io.EOF) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
