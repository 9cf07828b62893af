package decode

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// eachDamaged calls use with seeds as they are, and with a few bytes put in, replaced or taken out.
func eachDamaged(seeds []string, damage string, use func(text []byte)) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		text := seeds[random.IntN(len(seeds))]
		for range random.IntN(3) {
			at := random.IntN(len(text) + 1)
			added := damage[random.IntN(len(damage)):][:random.IntN(2)]
			text = text[:at] + added + text[min(at+random.IntN(2), len(text)):]
		}
		use([]byte(text))
	}
}

func TestTheUsualTimesAreReadAsTheGeneralReadersReadThem(t *testing.T) {
	zone, err := time.LoadLocation("Europe/London")
	if err != nil {
		t.Fatal(err)
	}
	seeds := []string{
		"2026-03-29 01:30:59", "2024-02-29T23:59:60Z", "2026-10-25T01:05:30.123456789012-05:30", "2026-03-02 24:00:00+23:59",
		"1772452800", "1772452800123", "1772452800123456",
	}
	quick := NewTimeReader(zone, "")
	general := NewTimeReader(zone, "")
	eachDamaged(seeds, "0123469-+:.,TZz ", func(text []byte) {
		got, reason := quick.readUsual(text)
		want, wantReason := general.read(text)
		if got != want || reason != wantReason {
			t.Fatalf("%q is %d, %q the quick way, and %d, %q the other", text, got, reason.Code(), want, wantReason.Code())
		}
	})
}

func checkPlainRow(t *testing.T, row []byte, delimiter byte) (isPlain bool) {
	p := (&table{delimiter: string(delimiter), newline: '\n', names: []string{"a", "b", "c"}, named: 3, columns: []int{2, -1, 0, 1}}).parser()
	got := make([]Value, 4)
	want := make([]Value, 4)
	reason := p.Project(row, got)
	wantReason := p.projectAny(row, want)
	if reason != wantReason || reason == drop.None && !reflect.DeepEqual(got, want) {
		t.Fatalf("%q is %q, %q the quick way, and %q, %q the other", row, got, reason.Code(), want, wantReason.Code())
	}
	return p.plain.split(row)
}

func TestAPlainRowIsSplitAsAnyOtherIs(t *testing.T) {
	seeds := []string{"1,two,3", `"1","t,w,o",""` + "\r", `, é ," 3 "`, string(bytes.Repeat([]byte("x"), 62)) + `,"a,",b`}
	plain := 0
	eachDamaged(seeds, ",,\"\"\\ \t\r\xff", func(row []byte) {
		for _, delimiter := range []byte(",\t \\") {
			if checkPlainRow(t, bytes.ReplaceAll(row, []byte(","), []byte{delimiter}), delimiter) {
				plain++
			}
		}
	})
	if plain == 0 {
		t.Error("no row was plain")
	}
}

func TestARowThatShowsATimeIsNoHeader(t *testing.T) {
	const header = "id,ts,page"
	rows := &table{delimiter: ",", newline: '\n', names: strings.Split(header, ","), named: 3, columns: []int{0, 1}}
	check := newHeaderCheck(rows.parser(), []byte(header), Options{TimeParts: 1})
	shown := 0
	eachDamaged([]string{header, "ts,id,page", "id,2026,ts", "ts,1772452800,id", "id,202,ts"}, ",, 09t", func(line []byte) {
		if !check.showsTime(line) {
			return
		}
		shown++
		if check.classify(line) != dataRow {
			t.Fatalf("%q shows a time, and is a header", line)
		}
	})
	if shown == 0 {
		t.Error("no row showed a time")
	}
}

func FuzzAPlainRowIsSplitAsAnyOtherIs(f *testing.F) {
	f.Add([]byte(`1,"t,w,o", 3`))
	f.Fuzz(func(t *testing.T, row []byte) {
		line, _, _ := bytes.Cut(row, []byte("\n"))
		checkPlainRow(t, line, ',')
	})
}
