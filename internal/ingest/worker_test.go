package ingest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/window"
)

func TestAnEventNeedsAPersonAndATimeInRange(t *testing.T) {
	r := router(t, "ts", "group_by: [code], "+people).Within(window.Span{Start: now.Unix() - 86400, End: now.Unix() + 86400})
	for fields, want := range map[string]string{
		`"id":null`:                   "no_person id",
		`"id":{"a":1}`:                "no_person id",
		`"ts":""`:                     "no_time ts",
		`"ts":true`:                   "bad_time ts",
		`"ts":"03/04/2024"`:           "ambiguous_time ts",
		`"ts":"2026-03-01T11:59:59Z"`: "out_of_range ts",
		`"ts":"2026-03-01T12:00:00Z"`: "kept",
		`"ts":"2026-03-02T12:05:00Z"`: "kept",
		`"ts":"2026-03-02T12:05:01Z"`: "future ts",
		`"ts":"2026-03-03T12:00:00Z"`: "out_of_range ts",
	} {
		if got := outcome(t, r, `"code":"kept",`+fields); got != want {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}
}

func TestATimeMayComeFromTwoColumns(t *testing.T) {
	r := router(t, `{field: [day, clock], zone: Asia/Tokyo, format: "%d/%m/%Y %H:%M"}`, people)
	b := collect(t, r, "id,day,clock\n1,2/3/2026,21:00\n2,2/3/2026,\n")
	if len(b.Events) != 1 || b.Events[0].Time != now.Unix() || !slices.Equal(dropped(b), []string{"no_time day"}) {
		t.Errorf("got %v and %q", b.Events, dropped(b))
	}
}

func TestAPersonHasOneTokenInEveryFormat(t *testing.T) {
	r := router(t, "ts", people)
	want := Event{tokeniser.Person([]byte("9007199254740993")), now.Unix()}
	for _, input := range []string{
		"id,ts\n 9007199254740993.0 ,2026-03-02 12:00\n",
		`{"id":9007199254740993,"ts":1772452800000}`,
		`[{"id":"09007199254740993","ts":"2026-03-02T13:00:00+01:00"}]`,
	} {
		if got := collect(t, r, input).Events; !slices.Equal(got, []Event{want}) {
			t.Errorf("%s: got %v", input, got)
		}
	}
}

func TestAMetricTakesWhatItCanRead(t *testing.T) {
	for settings, cases := range map[string]map[string]string{
		"group_by: [code, country], " + people: {
			`"code":" Ko\u0308ln ","country":"de"`: "Köln/de",
			`"code":200.0,"country":true`:          "200/true",
			`"code":2e2`:                           "200/",
			`"code":"007"`:                         "007/",
			`"code":-0.0,"country":1.50`:           "0/1.5",
			`"code":-9007199254740993`:             "-9007199254740993/",
			`"code":[1]`:                           "bad_value code m0",
			`"code":"a\u0000b"`:                    "bad_value code m0",

			`"code":"` + strings.Repeat("x", 40) + `"`: strings.Repeat("x", 40) + "/",
			`"code":"` + strings.Repeat("x", 41) + `"`: "bad_value code m0",
		},
		"group_by: [price], " + people: {`"price":"2,50"`: "2.5", `"price":null`: "", `"price":"x"`: "bad_number price m0"},
		"measures: [{name: p, kind: sum, field: price, max_total: 9}, {name: t, kind: mean, field: tax, min: 0, max: 9, max_events: 1}]": {
			`"price":2.5,"tax":"1"`:      "2.5 1",
			`"price":true,"tax":"False"`: "1 0",
			`"price":"TRUE"`:             "1 none",
			`"price":"NA","tax":1`:       "none 1",
			`"price":2.5,"tax":"NaN"`:    "bad_number tax m0",
			`"price":"-Infinity"`:        "bad_number price m0",
			`"price":1e999`:              "bad_number price m0",
			`"price":"1,234","tax":null`: "ambiguous_number price m0",
		},
		"derive: {price: price / tax}, " + sumPrice: {
			`"price":6,"tax":3`:        "2",
			`"price":6`:                "none",
			`"tax":"x"`:                "bad_number tax m0",
			`"price":0,"tax":0`:        "bad_number price m0",
			`"price":1e308,"tax":1e-9`: "bad_number price m0",
		},
		`derive: {price: "price + (tax ?? 1)"}, ` + sumPrice: {`"price":6`: "7", `"price":6,"tax":"NULL"`: "7", `"price":6,"tax":0`: "6"},
		`where: "price > 0 && paid", ` + sumPrice: {
			`"price":1,"paid":"Yes"`: "1",
			`"price":1,"paid":0`:     "",
			`"price":1,"paid":"so"`:  "bad_value paid m0",
			`"price":1`:              "no_value paid m0",
			`"paid":true`:            "no_value price m0",
		},
		`where: "country != nil", ` + byCountry + people: {`"country":"NA"`: "NA", `"country":" "`: ""},
		`where: "country != 'FR'", ` + sumPrice:          {`"price":1`: "1", `"price":1,"country":" FR"`: ""},
		"groups: [FR], " + byCountry + people:            {`"country":"FR "`: "FR", `"country":"fr"`: ""},
	} {
		r := router(t, "ts", settings)
		for fields, want := range cases {
			if got := outcome(t, r, fields); got != want {
				t.Errorf("%s\n%s: got %q, want %q", settings, fields, got, want)
			}
		}
	}
}

func TestAHugeValueSaturatesAndKeepsItsSign(t *testing.T) {
	b := collect(t, router(t, "ts", sumPrice), "id,ts,price\n1,2026-03-01,1e308\n1,2026-03-01,-1e308\n")
	s := b.Selections[0]
	if bound := s.Metric.Plan.Units(0, 100); len(s.Values) != 2 || s.Values[0] < bound || s.Values[1] != -s.Values[0] {
		t.Errorf("got %v", s.Values)
	}
}

func TestAValueThatOneMetricCannotReadCostsNoOtherMetric(t *testing.T) {
	r := router(t, "ts", byCountry+sumPrice, byCountry+people, "derive: {country: lower(country)}, "+byCountry+people)
	if got := outcome(t, r, `"country":"FR","price":"free"`); got != "FR; fr; bad_number price m0" {
		t.Errorf("got %q", got)
	}
}

func TestOnlyWhatAMetricMayUseReachesABatch(t *testing.T) {
	r := router(t, "ts", `where: "country == 'France'", group_by: [email, name], `+people, `where: "email contains '@'", `+people)
	if want := []string{"id", "ts", "country", "email", "name"}; !slices.Equal(r.Options().Paths, want) {
		t.Errorf("the fields read are %q", r.Options().Paths)
	}
	b := collect(t, r, "id,ts,country,email,name,card,note\nAnn@example.com,2026-03-01,France,Ann@example.com,Ann,4111,private\n")
	exported := r.policy.Token(decode.Value{Kind: decode.Text, Text: []byte("ann@example.com")})
	label := r.policy.Relabel(decode.Value{Kind: decode.Text, Text: exported}, 0)
	want := fmt.Sprintf("%s\x00[redacted]", label.Text)
	if string(b.keys) != want || len(b.Selections[1].Rows) > 0 {
		t.Errorf("the batch holds %q, and a filter saw the address in %d rows", b.keys, len(b.Selections[1].Rows))
	}
}

func TestACellIsNamedByItsGroupAndItsWindow(t *testing.T) {
	b := collect(t, router(t, "ts", "group_by: [country, code], "+people), "id,ts,country,code\n1,20260301,a,bc\n2,20260301, a,bc\n1,20260301,ab,c\n")
	rows := b.Selections[0].Rows
	if cell := b.Cell(rows[0], 0); cell != b.Cell(rows[1], 0) || cell == b.Cell(rows[2], 0) || cell == b.Cell(rows[0], 60) {
		t.Error("one group has two names, or two share one")
	}
}

func TestADropHoldsItsLineAndNothingOfTheEvent(t *testing.T) {
	b := collect(t, router(t, "ts", sumPrice), "Orders\nid,ts,price\n\nann,secret,1\nann,20260301,secret\nsecret\n")
	at := func(line int64) []drop.Place { return []drop.Place{{Source: "input", Line: line}} }
	want := []*drop.Count{
		{Key: drop.Key{Reason: drop.WrongColumns}, Events: 1, First: at(6)},
		{Key: drop.Key{Reason: drop.BadTime, Field: "ts"}, Events: 1, First: at(4)},
		{Key: drop.Key{Reason: drop.BadNumber, Field: "price", Metric: "m0"}, Events: 1, First: at(5)},
	}
	if !reflect.DeepEqual(b.Drops.Counts(), want) || b.Records != 3 {
		t.Errorf("got %q of %d records", dropped(b), b.Records)
	}
}

func TestABatchKeepsOneCopyOfALongKey(t *testing.T) {
	long := strings.Repeat("x", 38)
	r := router(t, "ts", `derive: {a: "'`+long+`'", b: "'`+long+`' + country"}, group_by: [a, b], `+people)
	b := collect(t, r, "id,ts,country\n"+strings.Repeat("a,2026-03-01,FR\nb,2026-03-01,ES\n", 50))
	rows := b.Selections[0].Rows
	start := long + "\x00" + long
	if len(b.keys) != 2*(len(start)+2) || string(b.Key(rows[98])) != start+"FR" || string(b.Key(rows[99])) != start+"ES" {
		t.Errorf("the batch holds %d bytes of keys, and its last is %q", len(b.keys), b.Key(rows[99]))
	}
}

func TestABodyWhoseSelectionsAreTooLargeIsSelectedAgainInChunks(t *testing.T) {
	r := router(t, "ts", byCountry+sumPrice)
	var text strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&text, `{"id":%d,"ts":"2026-03-01","country":"c%d","price":%d}`+"\n", i+1, i, i%100)
	}
	selected := func(most int) (rows []string, chunks int) {
		open := func(o decode.Options) (*decode.Stream, error) {
			return decode.Open(strings.NewReader(text.String()), "", o)
		}
		whole, err := r.collectBody(Body{Open: open, MostSelected: most})
		if err != nil || len(whole.Events) != 5000 || whole.SelectedBytes()-whole.unkept > most {
			t.Fatalf("got %d events, %d bytes of selections and %v", len(whole.Events), whole.SelectedBytes(), err)
		}
		err = whole.EachSelected(func(b *Batch) {
			chunks++
			for i, row := range b.Selections[0].Rows {
				rows = append(rows, fmt.Sprint(b.Events[row.Event], string(b.Key(row)), b.Selections[0].Values[i]))
			}
		})
		if err != nil {
			t.Fatal(err)
		}
		return rows, chunks
	}
	want, one := selected(1 << 20)
	got, several := selected(100_000)
	if len(want) != 5000 || !slices.Equal(got, want) || one != 1 || several < 5 {
		t.Errorf("%d rows in %d chunks are not the %d rows in %d", len(got), several, len(want), one)
	}
}
