package decode

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// notes reads the columns id, ts and note, of which ts is the time.
func notes() Options {
	o := require("id", "ts", "note")
	o.TimeParts = 1
	return o
}

// dated spells out each @ as a time.
func dated(text string) string { return strings.ReplaceAll(text, "@", "2026-03-02") }

// tabbed is dated, and also makes each | a tab.
func tabbed(text string) string { return strings.ReplaceAll(dated(text), "|", "\t") }

func TestRowsBetweenTwoStrayQuotesFailTheRead(t *testing.T) {
	for _, input := range []string{
		"id,ts,note\n1,@,\"so called\n2,@,b\n3,@,3\"\n4,@,d\n",
		"id,ts,note\r\n1,@,\"so called\r\n2,@,3\"\r\n",
		"id;note;ts\n1;\"so called;@\n2;3\";@\n",
		"note,id,ts\n\"so called,1,@\n3\",2,@\n",
		"id,note,ts\n1,\"so, called,@\n2,b, 3\",@\n",
		"id,note,ts,city\n1,\"so called,@,Rome\n2,\"\",@,Rome\n3,3\",@,\"Paris, TX\"\n",
		"id,ts,note\n1,,\"so called\n2,@,3\"\n",
		"id,ts,note\n1,Monday,\"so called\n2,Monday,b\n3,Monday,3\"\n",
		"id,ts,note\n1,@,\"forged \\\"\"\n7,@,a\n8,@,b\"\n",
		"\"id\"\t\"ts\"\t\"note\"\n1\t@\t\"forged\n7\t@\tb\"\n",
	} {
		wantFailure(t, dated(input), notes(), "line 2: a quote opens here and closes on line")
	}

	o := require("id", "day", "clock")
	o.TimeParts = 2
	o.TimeFormat = "%d/%m/%Y %H:%M"
	wantFailure(t, "id,day,clock,note\n1,02/03/2026,09:00,\"a\n2,02/03/2026,09:01,b\"\n", o, "closes on line 3")
}

func TestACellWithLineBreaksIsOneCell(t *testing.T) {
	for _, note := range []string{
		"Flat 2\n10 Main St, 90210, CA",
		"a, b, c\nd, e, f\ng, h, i\nj, k, l",
		"a\tb\tc\nd\te\tf\ng\th\ti",
		"seen on\n2026-03-01\nand again",
		"say \\\"\nC:\\",
	} {
		for _, delimiter := range ",\t" {
			for _, header := range [][]string{{"id", "ts", "note"}, {"note", "id", "ts"}, {"id", "note", "ts", "more"}} {
				cells := map[string]string{"id": "1", "ts": "2026-03-02", "note": note, "more": "x\ny"}
				var row []string
				for _, name := range header {
					row = append(row, cells[name])
				}
				var input strings.Builder
				w := csv.NewWriter(&input)
				w.Comma = delimiter
				if err := w.WriteAll([][]string{header, row}); err != nil {
					t.Fatal(err)
				}
				wantRecords(t, input.String(), notes(), "2: 1|2026-03-02|"+note)
			}
		}
	}
}

func TestMultilineSettlesWhatLinesInQuotesAre(t *testing.T) {
	input := dated("id,ts,note\n1,@,\"a\n2,@,b\"\n3,@,\"c, d\"\n")
	o := notes()
	o.Multiline = new(true)
	wantRecords(t, input, o, dated("2: 1|@|a\n2,@,b"), dated("4: 3|@|c, d"))
	wantRecords(t, tabbed("id|ts|note\n1|@|\"a\n2|@|b\"\n"), o, dated("2: 1|@|a\n2\t@\tb"))
	o.Multiline = new(false)
	wantRecords(t, input, o, dated(`2: 1|@|"a`), dated(`3: 2|@|b"`), dated("4: 3|@|c, d"))
}

// wantNotes writes each cell as a row's note, in any order and in any column,
// and wants every row back with the text that the cell stands for.
func wantNotes(t *testing.T, delimiter string, cells [][2]string) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		header := "id|ts|note\n"
		layout := "%[1]d|@|%[2]s\n"
		if random.IntN(2) == 0 {
			header = "id|note|ts\n"
			layout = "%[1]d|%[2]s|@\n"
		}
		spell := strings.NewReplacer("|", delimiter, "@", "2026-03-02").Replace
		input := spell(header)
		var want []string
		for id := range 6 {
			cell := cells[random.IntN(len(cells))]
			want = append(want, fmt.Sprintf("%d: %d|2026-03-02|%s", 1+strings.Count(input, "\n"), id, cell[1]))
			input += fmt.Sprintf(spell(layout), id, cell[0])
		}
		wantRecords(t, input, notes(), want...)
	}
}

func TestTSVWithNoQuotingKeepsEveryRowAndEveryQuote(t *testing.T) {
	var cells [][2]string
	for _, text := range []string{`"Best of`, `vol. 2"`, `"Heroes" (live)`, `"`, `plain`, `5\" disk`, `C:\`, `{"a":"b\"c"}`} {
		cells = append(cells, [2]string{text, text})
	}
	wantNotes(t, "\t", cells)
	wantRecords(t, tabbed("id|ts|note|b\n1|@|\"Best of|vol. 2\"\n"), notes(), dated(`2: 1|@|"Best of`))
}

func TestCSVThatEscapesWithABackslashKeepsEveryRow(t *testing.T) {
	// Some writers put quotes around such a cell.
	wantNotes(t, ",", [][2]string{
		{`"say \"hi\""`, `say "hi"`},
		{`"a, 5\""`, `a, 5"`},
		{`"\"Best of"`, `"Best of`},
		{`"\"a\", b"`, `"a", b`},
		{`""`, `∅`},
		{`"\"C:\\"`, `"C:\`},
		{"\"say \\\"hi\\\" and\nmore\"", "say \"hi\" and\nmore"},
		{`plain`, `plain`},
	})
	// Others never do.
	wantNotes(t, ",", [][2]string{
		{`3\"`, `3"`},
		{`\"so called`, `"so called`},
		{`a\, b`, `a, b`},
		{`plain`, `plain`},
	})
}

func TestTextAroundABackslashCannotPassForRows(t *testing.T) {
	// To RFC 4180 this is one row, whose note starts with a\" and ends with a backslash.
	input := dated("id,ts,note\n1,@,\"a\\\"\"\n7,@,b\n8,@,c\\\"\n")
	o := notes()
	wantFailure(t, input, o, "line 2: a quote opens here and closes on line 4")
	o.Multiline = new(true)
	wantRecords(t, input, o, dated("2: 1|@|a\\\"\n7,@,b\n8,@,c\\"))
	o.Multiline = new(false)
	wantRecords(t, input, o, dated(`2: 1|@|a"`), dated("3: 7|@|b"), dated(`4: 8|@|c"`))
}

func TestAHugeTextAfterABackslashCannotPassForRows(t *testing.T) {
	row := dated("2,@," + strings.Repeat("x", 1<<16) + "\n")
	rows := longestRow/len(row) + 40
	start := dated(`id,ts,note`+"\n"+`1,@,"5\""`+"\n") + strings.Repeat(row, rows)
	o := require("id", "ts")
	o.TimeParts = 1

	_, err := read(strings.NewReader(start+`end"`+"\n"), "", o)
	if err == nil || !strings.Contains(err.Error(), "line 2: a quote opens here") {
		t.Errorf("one cell was read as rows: %v", err)
	}
	// Here the next quote opens a cell, so the file is not RFC 4180.
	got, err := read(strings.NewReader(start+dated(`3,@,"6\""`+"\n")), "", o)
	if err != nil || len(got) != rows+2 {
		t.Errorf("got %d rows of %d, %v", len(got), rows+2, err)
	}
}

func TestABackslashInStandardCSVIsText(t *testing.T) {
	wantNotes(t, ",", [][2]string{{`"C:\a, b\"`, `C:\a, b\`}, {`C:\`, `C:\`}, {`\\host`, `\\host`}, {`"a\""b"`, `a\"b`}, {"\"a\\\"\"\nb\"", "a\\\"\nb"}})
}

func TestAQuoteThatNeverClosesCostsNoRowOfAHugeTSV(t *testing.T) {
	row := tabbed("2|@|" + strings.Repeat("x", 1<<16) + "\n")
	rows := longestRow/len(row) + 40
	o := require("id", "ts")
	o.TimeParts = 1
	got, err := read(strings.NewReader(tabbed("id|ts|note\n1|@|\"Best of\n")+strings.Repeat(row, rows)), "", o)
	if err != nil || len(got) != 1+rows || got[0] != dated("2: 1|@") {
		t.Errorf("got %d rows of %d, %v", len(got), 1+rows, err)
	}
}

func TestAnotherColumnsTimeDoesNotMakeARowOfACellsLastLine(t *testing.T) {
	// The cell's commas push the order's date under the time's column.
	for commas := range 6 {
		note := "Came late.\nGood" + strings.Repeat(", cheap", commas)
		input := dated("id,note,ordered,ts\n1,\"" + note + "\",2026-03-01,@\n")
		wantRecords(t, input, notes(), dated("2: 1|@|"+note))
	}
	wantFailure(t, dated("id,note,ordered,ts\n1,\"so called,@,@\n2,b, 3\",@,@\n"), notes(), "closes on line 3")
}

func TestAnAddressInARowWithNoTimeDoesNotFailTheRead(t *testing.T) {
	address := "Flat 2\n1 High St, Soho, London\nring twice, wait, leave"
	input := dated("id,ts,note\n1,,\"" + address + "\"\n2,@,b\n")
	wantRecords(t, input, notes(), "2: 1|∅|"+address, dated("5: 2|@|b"))
}
