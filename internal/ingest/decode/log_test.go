package decode

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// The files are what nginx 1.22 and Apache 2.4 wrote for the same requests.
func TestTheLogsOfRealServersReadAlike(t *testing.T) {
	o := require("ip", "user", "time", "method", "path", "query", "protocol", "referrer", "user_agent")
	const at = "|31/Dec/2026:09:36:10 +0000|"
	for name, differences := range map[string][3]string{
		"nginx":             {`/a b|∅|HTTP/1.1`, `/" 200 1 "x|∅|HTTP/1.1`, `\xFF\xFE`},
		"apache":            {`/a b|∅|∅`, `/" 200|∅|∅`, `\xff\xfe`},
		"nginx-escape-json": {`/a b|∅|HTTP/1.1`, `/" 200 1 "x|∅|HTTP/1.1`, `\xFF\xFE`},
	} {
		log, err := os.ReadFile("testdata/" + name + ".log")
		if err != nil {
			t.Fatal(err)
		}
		var want []string
		for i, rest := range []string{
			"∅" + at + "GET|/index.html|q=a%20b&e=ann@example.com|HTTP/1.1|https://example.org/?s=1|Mozilla/5.0 (X11; Linux)",
			"∅" + at + "HEAD|/index.html|∅|HTTP/1.0|∅|∅",
			"∅" + at + "GET|/café|∅|HTTP/1.1|∅|a\" \"b\\\tc\\",
			"∅" + at + "GET|" + differences[0] + "|∅|∅",
			"∅" + at + "GET|" + differences[1] + "|∅|∅",
			"x [01/Jan/2020] \"GET /forged HTTP/1.1\" 200 1\n9.9.9.9 - -" + at + "GET|/private|∅|HTTP/1.1|∅|" + differences[2],
			"∅" + at + "GET|/private|∅|HTTP/1.1|∅|∅",
			"ann lee" + at + "GET|/private|∅|HTTP/1.1|∅|∅",
			"∅" + at + "∅|∅|∅|∅|∅|∅",
			"∅" + at + "GET|/index.html|∅|∅|∅|∅",
			"∅" + at + "∅|∅|∅|∅|∅|∅",
		} {
			want = append(want, fmt.Sprintf("%d: 127.0.0.1|%s", i+1, rest))
		}
		if name == "nginx-escape-json" { // which leaves high bytes as they came
			want[5] = "6: bad_encoding"
		}
		wantRecords(t, string(log), o, want...)

		// Whichever request comes first, the format is known.
		for line := range strings.Lines(string(log)) {
			wantRecords(t, line, require("ip"), "1: 127.0.0.1")
		}
	}
}

const request = ` [02/Mar/2026:09:00:00 +0100] "GET / HTTP/1.1" `

func TestTheKindsOfCombinedLine(t *testing.T) {
	o := require("host", "ip", "status", "bytes", "user_agent", "extra_1", "extra_2")
	o.Format = Combined
	for line, want := range map[string]string{
		"::1 - -" + request + "304 -\r":                                 "∅|::1|304|∅|∅|∅|∅",
		"\x00\x00a.example - -" + request + "200 5 0.012":               "∅|a.example|200|5|∅|0.012|∅",
		"shop.example:443 ::1 - -" + request + `200 5 "-" "x"`:          "shop.example:443|::1|200|5|x|∅|∅",
		"10.0.0.7 ::1 - -" + request + "200 5":                          "10.0.0.7|::1|200|5|∅|∅|∅",
		"::1 ident - x" + request + `200 5 "-" "x" "::2, ::3" up="a b"`: `∅|::1|200|5|x|::2, ::3|up="a b"`,

		"Mar 2 09:00:00 web nginx: ::1 - -" + request + "200 5":          "malformed",
		"::2, ::1 - -" + request + "200 5":                               "malformed",
		"::1 - -" + request + `200 5 "-" "cut short`:                     "malformed",
		"::1 - -" + request + `200 5 "-" "x"::2 - -` + request + "200 5": "malformed",
		"::1 - -" + request + "200 5 x\r::2 - -" + request + "200 5":     "malformed",
		"::1 - -" + request + "0.012 200 5":                              "malformed",
		"::1 - -" + request:                                              "malformed",
	} {
		wantRecords(t, line+"\n\n::9 - -"+request+"200 1", o, "1: "+want, "3: ∅|::9|200|1|∅|∅|∅")
	}
	wantFailure(t, "::1 - -"+request+"200 5", require("address"), `has no field "address"; it has host, ip, user`)
}

func TestALogWhoseLinesEndInCarriageReturnsIsRefusedForThat(t *testing.T) {
	const line = "::1 - -" + request + "200 5\r"
	for _, log := range []string{line + line, "#Version: 1.0\r#Fields: date time c-ip\r2026-03-02 09:00:00 ::1\r"} {
		wantFailure(t, log, require("ip"), "lines end in a carriage return alone")
	}
	wantRecords(t, line, require("ip"), "1: ::1")
}

func TestW3CLogsFollowTheirDirectives(t *testing.T) {
	o := require("ip", "time", "path", "user_agent", "time_taken")
	const cloudFront = "#Version: 1.0\n#Fields: date time c-ip cs-uri-stem cs(User-Agent) time-taken\n" +
		"2026-03-02\t09:00:00\t::1\t/a%2520b+c\tBot/1%20(+x)%zz%\t0.002\n" +
		"2026-03-02\t09:00:01\t::2\t/\t%FF\t-"
	wantRecords(t, cloudFront, o, "3: ::1|2026-03-02T09:00:00Z|/a%20b+c|Bot/1 (+x)%zz%|0.002", "4: ::2|2026-03-02T09:00:01Z|/|%FF|∅")

	const start = "\ufeff#Software: Microsoft Internet Information Services 10.0\r\n#Version: 1.0\r\n#Date: 2026-03-02 09:00:00\r\n"
	const iis = start + "#Fields: date time c-ip cs-uri-stem cs(User-Agent) time-taken\r\n" +
		"2026-03-02 09:00:00 ::1 /c++%20 \"Bot/1+(x)\ty 15\r\n" +
		"2026-03-02 09:00:00 ::1 /\r\n" +
		start + "#Fields: time-taken cs(User-Agent) s-port cs-uri-stem c-ip date time\r\n" +
		"7 - 80 / ::2 2026-03-02 09:00:01\r\n\x00\x00"
	wantRecords(t, iis, o, "5: ::1|2026-03-02T09:00:00Z|/c++%20|\"Bot/1 (x)\ty|15", "6: wrong_columns", "11: ::2|2026-03-02T09:00:01Z|/|∅|7")

	wantFailure(t, cloudFront, require("c-ip"), `line 2: the log has no field "c-ip"; its fields are read as time, ip, path, user_agent, time_taken`)
	wantFailure(t, cloudFront+"\n#Fields: date time c-ip\n", o, `line 5: the log has no field "path"`)
	wantFailure(t, cloudFront+"\n#Fields: 1 2\n", o, "line 5: the #Fields directive is not a list of names")
	wantFailure(t, "2026-03-02 09:00:00 ::1\n", Options{Format: W3C}, "line 1: no #Fields directive")
	var many strings.Builder
	for i := range 257 {
		fmt.Fprintf(&many, "#Fields: date time x-%d\n", i)
	}
	wantFailure(t, many.String(), Options{}, "line 257: the file has more than 256")
}

func TestAVisitorCannotGiveALogAnotherDirective(t *testing.T) {
	const log = "#Version: 1.0\n#Fields: cs(User-Agent) cs-uri-stem c-ip time\n#Fields: c-ip a.example 09:00:00\nBot / ::2 09:00:01\n"
	wantRecords(t, log, require("ip", "path"), "3: a.example|c-ip", "4: ::2|/")
}

func FuzzNoLineOfALogHasASayInTheNext(f *testing.F) {
	f.Add(`::1 - x [` + request + `200 5 "\x22" "a\"" b="c`)
	f.Add("2026-03-02\t09:00:00\t%0A#Fields: time")
	f.Add("#Fields: 1 2 3")
	f.Fuzz(func(t *testing.T, line string) {
		line = strings.ReplaceAll(line, "\n", "")
		for format, around := range map[Format][2]string{
			Combined: {"\n", "::9 - -" + request + "200 1"},
			W3C:      {"#Fields: date time c-ip\n", "2026-03-02 09:00:00 ::9"},
		} {
			if format == W3C && strings.Contains(line, "#Fields:") && !strings.HasPrefix(line, "2") {
				continue // only the server starts a line
			}
			o := Options{Format: format, Paths: []string{"ip", "time", "path", "user", "user_agent", "extra_1"}}
			got, err := read(strings.NewReader(around[0]+line+"\n"+around[1]), "", o)
			if err != nil || len(got) == 0 || len(got) > 2 || !strings.HasPrefix(got[len(got)-1], "3: ::9|") {
				t.Fatalf("%s: %q gives %q, %v", format, line, got, err)
			}
		}
	})
}
