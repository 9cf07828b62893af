package ingest

import (
	"bytes"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func TestALargeIDIsExactInEveryFormat(t *testing.T) {
	type row struct {
		ID    int64  `parquet:"id"`
		Time  string `parquet:"ts"`
		Price uint64 `parquet:"price"`
		Code  int64  `parquet:"code"`
	}
	var columns bytes.Buffer
	rows := []row{{1, "2026-03-01", 18446744073709551613, -7312345678901234561}, {2, "2026-03-01", 18446744073709551614, -7312345678901234562}}
	if err := parquet.Write(&columns, rows); err != nil {
		t.Fatal(err)
	}
	inputs := map[string]string{
		"Parquet": columns.String(),
		"CSV":     "id,ts,price,code\n1,2026-03-01,18446744073709551613,-7312345678901234561\n2,2026-03-01,18446744073709551614.0,-7312345678901234562\n",
		"JSON": `{"id":1,"ts":"2026-03-01","price":18446744073709551613,"code":-7312345678901234561.0}` + "\n" +
			`{"id":2,"ts":"2026-03-01","price":1.8446744073709551614e19,"code":-7312345678901234562}`,
	}
	const first, second = "18446744073709551613", "18446744073709551614"
	for settings, want := range map[string][]string{
		`group_by: [price]`: {first, second},
		`group_by: [code]`:  {"-7312345678901234561", "-7312345678901234562"},
		`group_by: [price], groups: [18446744073709551614, 5]`:           {second},
		`group_by: [price], where: code == -7312345678901234561`:         {first},
		`group_by: [price], where: code < -7312345678901234561`:          {second},
		`group_by: [price], where: "price in [1, 18446744073709551614]"`: {second},
		`group_by: [x], derive: {x: "tax ?? code"}`:                      {"-7312345678901234561", "-7312345678901234562"},
	} {
		r := router(t, "ts", settings+", "+people)
		for format, input := range inputs {
			if got := selected(collect(t, r, input)); !slices.Equal(got, want) {
				t.Errorf("%s, from %s: got %q", settings, format, got)
			}
		}
	}
}

func TestFieldsOfNoTypeAreEqualInEveryFormat(t *testing.T) {
	r := router(t, "ts", "where: paid == code, "+byCountry+people)
	for _, input := range []string{
		"id,ts,paid,code,country\n1,2026-03-01,9.5,9.50,same\n2,2026-03-01,7,007,other\n",
		"id;ts;paid;code;country\n1;2026-03-01;9,5;9,50;same\n2;2026-03-01;9,5;95;other\n",
		`[{"id":1,"ts":"2026-03-01","paid":9.5,"code":"9.50","country":"same"},{"id":2,"ts":"2026-03-01","paid":7,"code":"007"}]`,
	} {
		b := collect(t, r, input)
		if got := slices.Concat(selected(b), dropped(b)); !slices.Equal(got, []string{"same"}) {
			t.Errorf("%s: got %q", input, got)
		}
	}
}
