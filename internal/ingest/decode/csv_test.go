package decode

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestCSVAsPeopleSaveItReadsLikeTheCleanFile(t *testing.T) {
	for name, c := range map[string]struct {
		input         string
		first, second int
	}{
		"commas":              {"id,city\n1,Köln\n2,Rome\n", 2, 3},
		"semicolons":          {"id;city;price\n1;Köln;2,5\n2;Rome;3,5\n", 2, 3},
		"tabs":                {"id\tnote\tcity\n1\t\tKöln\n2\ta, b\tRome\n", 2, 3},
		"bars":                {"id|city\n1|Köln\n2|Rome\n", 2, 3},
		"aligned spaces":      {"  id   city\n   1   Köln \n   2\t\"Rome\"\n", 2, 3},
		"byte-order mark":     {"\ufeffid,city\n1,Köln\n2,Rome\n", 2, 3},
		"CRLF":                {"id,city\r\n1,Köln\r\n2,\"Rome\"\r\n", 2, 3},
		"CRLF doubled":        {"id,city\r\r\n1,Köln\r\r\n2,Rome\r\r\n", 2, 3},
		"CR":                  {"id,city\r1,Köln\r2,Rome\r", 2, 3},
		"CR, and LF in cells": {"id,\"a\nb\",city\r1,\"c\nd\",Köln\r2,,Rome\r", 2, 3},
		"no last newline":     {"id,city\n1,Köln\n2,Rome", 2, 3},
		"titles":              {"sep=,\nOrders, March\n5\" disks\n\nid,city\n1,Köln\n2,Rome\n", 6, 7},
		"a title with names":  {"Orders by id and city\n\nid,city\n1,Köln\n2,Rome\n", 4, 5},
		"empty rows":          {"id,city\n\n1,Köln\n,\n \n\"\",\"\"\n2,Rome\n\n", 3, 7},
		"spare columns":       {",id,city,,\n,1,Köln\n,2,Rome,,,,\n", 2, 3},
		"header's case":       {" ID ,\u00a0City\n1,Köln\n2,Rome\n", 2, 3},
		"quotes and spaces":   {"\"id\", \"city\"\n\"1\" , \" Köln\"\n 2 ,Rome \n", 2, 3},
		"a cell over lines":   {"id,note,city\n1,\"a\n\n\"\"b\"\"\",Köln\n2,,Rome\n", 2, 5},
		"the exact name wins": {"ID,id,city\n8,1,Köln\n9,2,Rome\n", 2, 3},
	} {
		t.Run(name, func(t *testing.T) {
			wantRecords(t, c.input, require("id", "city"), fmt.Sprint(c.first, ": 1|Köln"), fmt.Sprint(c.second, ": 2|Rome"))
		})
	}
}

func TestTheConfiguredDelimiterIsUsed(t *testing.T) {
	o := require("id", "city")
	o.Delimiter = "¦"
	wantRecords(t, "id¦city\n1¦a,b\n", o, "2: 1|a,b")
}

func TestAColumnThatIsNotRequiredMayBeAbsent(t *testing.T) {
	wantRecords(t, "id,city\n1,\n", Options{Paths: []string{"id", "city", "price"}, Required: 1}, "2: 1|∅|∅")
}

func TestABadRowIsDroppedAlone(t *testing.T) {
	for row, want := range map[string]string{
		`2,a`:           "wrong_columns",
		`2,a,b,c`:       "wrong_columns",
		`2,"a,b`:        "malformed",
		`2,"a"x,b`:      "malformed",
		"2,caf\xe9,b":   "bad_encoding",
		"2,a,caf\xe9":   "2|a", // the bad byte is in a column that is not read
		`2,5" disk,b`:   `2|5" disk`,
		`2,"a ""b""",c`: `2|a "b"`,
	} {
		wantRecords(t, "id,city,note\n1,x,y\n"+row+"\n3,x,y\n4,\"x\",y\n", require("id", "city"), "2: 1|x", "3: "+want, "4: 3|x", "5: 4|x")
	}
}

func TestAnOpenQuoteIsFollowedNoFurtherThanTheHeaderIsWide(t *testing.T) {
	const line = "x\",\"\n"
	s := newSplitter(",", 3)
	if length, state := s.split([]byte(strings.Repeat(line, 1000)), '\n', doubled); state != rowBroken || length > 4*len(line) {
		t.Errorf("read %d bytes, to state %d", length, state)
	}
}

func TestACSVRowMayBeOneMebibyte(t *testing.T) {
	for _, newline := range []string{"\n", "\r\n"} {
		row := func(size int) string { return "1," + strings.Repeat("x", size-2) + newline }
		input := "id,note" + newline + row(MaxRecord) + row(MaxRecord+1) + row(3*MaxRecord) + "2,y"
		wantRecords(t, input, require("id"), "2: 1", "3: too_large", "4: too_large", "5: 2")
	}
}

func TestCSVRowsSurviveTheEndsOfChunks(t *testing.T) {
	var input strings.Builder
	var want []string
	input.WriteString("id,note\r\n")
	for i := 0; input.Len() < 5*ChunkSize; i++ {
		note := "a\r\n" + strings.Repeat("é", i%1000) + "z"
		fmt.Fprintf(&input, "%d,\"%s\"\r\n", i, note)
		want = append(want, fmt.Sprintf("%d: %d|%s", 2+2*i, i, note))
	}
	wantRecords(t, input.String(), require("id", "note"), want...)
}

func TestAHeaderThatWillNotDoSaysWhy(t *testing.T) {
	for input, want := range map[string]string{
		"id,town\n1,x\n":         `has the column "city"; correct the name`,
		"id,city,city\n":         `two columns named "city"`,
		"i\x00d\x00,\x00c\x00":   "set input.encoding",
		"// March\n{\"id\":1}\n": "set input.format: jsonl",

		strings.Repeat("title\n", headerLines) + "id,city\n": "in the first 100 lines",
	} {
		wantFailure(t, input, require("id", "city"), want)
	}
}

func TestAFileWithNoHeaderIsNotQuoted(t *testing.T) {
	_, err := read(strings.NewReader("ann@example.com,Köln\n"), "", require("id", "city"))
	if err == nil || strings.Contains(err.Error(), "ann") {
		t.Errorf("got %v", err)
	}
}

func FuzzCSVReadsWhatEncodingCSVWrites(f *testing.F) {
	f.Add("a", "b", uint8(0))
	f.Add("say \"hi\"\n1,2", " \"", uint8(1))
	f.Add("\r", "a\tb;c", uint8(2))
	f.Fuzz(func(t *testing.T, a, b string, delimiter uint8) {
		if !utf8.ValidString(a) || !utf8.ValidString(b) || len(a+b) > MaxRecord/4 {
			t.Skip()
		}
		var input strings.Builder
		w := csv.NewWriter(&input)
		w.Comma = rune(",;\t|"[delimiter%4])
		if err := w.WriteAll([][]string{{"id", "a", "b"}, {"1", a, b}, {"2", "x", "y"}}); err != nil {
			t.Fatal(err)
		}
		cell := func(s string) string {
			s = strings.TrimSpace(s)
			if s == "" {
				return "∅"
			}
			return s
		}
		want := []string{"2: 1|" + cell(a) + "|" + cell(b), fmt.Sprint(3+strings.Count(a+b, "\n"), ": 2|x|y")}
		o := require("id", "a", "b")
		o.Multiline = new(true)
		got, err := read(strings.NewReader(input.String()), "", o)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

func FuzzAGoodCSVRowIsReadOrTheReadFailsWhateverSurroundsIt(f *testing.F) {
	f.Add("1,,\"a", "b\"")
	f.Add("\"", "\",\"")
	f.Add("\xff\r,,,", "\x00")
	f.Fuzz(func(t *testing.T, before, after string) {
		got, err := read(strings.NewReader("id,ts,note\n"+before+dated("\ngood,@,row\n")+after), "", notes())
		line := 3 + strings.Count(before, "\n")
		if err == nil && !slices.Contains(got, fmt.Sprint(line, dated(": good|@|row"))) {
			t.Errorf("line %d is lost from %q", line, got)
		}
	})
}

func TestTheTextOfAHugeCellForgesNoRows(t *testing.T) {
	padding := strings.Repeat("x", 2*MaxRecord)
	for _, cell := range []string{padding + "\n7,a\n8", "\n7,a\n" + padding} {
		wantRecords(t, "id,note\n1,\""+cell+"\"\n2,b\n", require("id"), "2: too_large", "5: 2")
	}
	for _, cell := range []string{strings.Repeat(padding, 9) + "\n7,a\n8", strings.Repeat("\n"+padding, 9)} {
		wantFailure(t, "id,note\n1,\""+cell+"\"\n2,b\n", require("id"), "line 2: a row with a quote does not end")
	}
}

func TestFilesThatWereJoinedMustHaveTheirColumnsInOneOrder(t *testing.T) {
	wantRecords(t, "id,city\n1,a\nid,city\n2,b\n", require("id"), "2: 1", "4: 2")
	o := require("id", "ts", "city")
	o.TimeParts = 1
	wantRecords(t, "id,ts,city\n1,2026,a\n\ufeff\"ID\",ts,city,\r\n2,2026,b\n", o, "2: 1|2026|a", "4: 2|2026|b")
	wantRecords(t, "id,ts,city\nts,2026,id\n", o, "2: ts|2026|id")
	wantRecords(t, "id,ts,city\ncity,,id\n", o, "2: city|∅|id")
	wantRecords(t, "id,ts,city,page\n2,unknown,city,page\n", o, "2: 2|unknown|city")
	for _, second := range []string{"id,city,ts", "\ufeffcity,ts,id", "\"TS\",\"ID\",\"City\"\r", "id,ts,email", "id,ts,address1,city", "id,ts", "id,ts,visits_2026,city", "user,when,city,id", "id,,ts,city"} {
		wantFailure(t, "id,ts,city\n1,2026,a\n"+second+"\n2,b,2026\n", o, "line 3: a second header")
	}
}

func TestAFirstLookFindsTheHeaderHoweverItAndTheRowsArePadded(t *testing.T) {
	for _, c := range []struct{ above, header, row string }{
		{"", ",,,", "5,,,"},
		{"", ",,,", "5,check,with,sales"},
		{"", ",,,", "5"},
		{"", "", "5,,"},
		{"", ",", "5,,,,"},
		{"Orders,March,,,,\nExported,2026-04-01,,,,\n", ",tax,,", "5,1,a,b"},
		{"Orders, March\n", "", ""},
	} {
		input := c.above + "id,ts,price" + c.header + "\n" + strings.Repeat("7,2026-03-02 09:00,"+c.row+"\n", 9)
		s, err := Open(strings.NewReader(input), "", Options{})
		if err != nil || !strings.HasPrefix(strings.Join(s.Layout.Header, ","), "id,ts,price") {
			t.Errorf("%q: got %+v, %v", input, s, err)
		}
	}
}
