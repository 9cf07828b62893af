package decode

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	z, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

// readTime returns a time in UTC, or why it is dropped.
func readTime(r *TimeReader, text string) string {
	at, reason := r.Read([]byte(text))
	if reason != drop.None {
		return reason.Code()
	}
	return time.Unix(at, 0).UTC().Format(time.DateTime)
}

func TestTimesThatNeedNoFormat(t *testing.T) {
	r := NewTimeReader(zone(t, "Europe/Paris"), "")
	for want, texts := range map[string][]string{
		"2024-03-13 14:05:00": {
			"2024-03-13T14:05:00Z", "2024-03-13t14:05:00.999999999z", "2024-03-13 15:05:00", " 2024/3/13 15:05 ", "2024.03.13 3:05\u202fPM",
			"2024-03-13T19:35:00+0530", "2024-03-13T19:35:00+05:30", "2024-03-13 09:05:00,5-05", "2024-03-13 14:05:00 UTC",
			"2024-03-13 15:05:00 +0100 CET", "2024-03-13T15:05+01:00[Europe/Paris]",
			"20240313150500", "202403131505", "20240313T140500Z", "20240313T140500.123Z", "20240313 15:05",
			"1710338700", "1710338700.75", "1710338700999", "1710338700999999", "1710338700999999999", "1.7103387e9",
			"Wed, 13 Mar 2024 14:05:00 GMT", "March 13, 2024, 3:05 pm", "13/Mar/2024:15:05:00 +0100", "Wed Mar 13 15:05:00 2024",
			"Wed Mar 13 14:05:00 UTC 2024", "Wed Mar 13 2024 15:05:00 GMT+0100 (Central European Standard Time)",
		},
		"1996-12-31 23:00:00": {"1997-01-01", "19970101", "19970101.0", "1-JAN-1997", "1997-01-01 12:00 AM", "1996-12-31 24:00", "852073200000"},
		"2024-09-12 22:00:00": {"13 Sep 2024", "13 Sept 2024", "13 September 2024"},
		"2016-12-31 23:59:59": {"2016-12-31T23:59:60Z"},

		"no_time":        {"", " ", "NULL"},
		"ambiguous_time": {"03/04/2024", "13/04/2024 10:00", "3.4.24"},
		"bad_time": {
			"2023-02-29", "2024-13-01", "0000-00-00", "2024-03-13 25:00", "2024-03-13 13:00 PM", "2024-03-13 10:00 CST", "2024-03-13T10:00+25:00",
			"20241301", "202413011000", "2024", "0", "-1710338700", "45364.5", "NaN", "1e308", "yesterday", strings.Repeat("1", 101),
		},
	} {
		for _, text := range texts {
			if got := readTime(r, text); got != want {
				t.Errorf("%q: got %s, want %s", text, got, want)
			}
		}
	}
}

func TestAFormatSettlesATime(t *testing.T) {
	for _, c := range [][3]string{
		{"%d/%m/%Y", "03/04/2024", "2024-04-03 00:00:00"},
		{"%m/%d/%Y %H:%M", "3/4/2024 8:05", "2024-03-04 08:05:00"},
		{"%D %T", "03/04/69 08:05:09", "1969-03-04 08:05:09"},
		{"%-d.%-m.%y %X", "3.4.68 8:05 pm +0100", "2068-04-03 19:05:00"},
		{"%F %I:%M %p", "2024-04-03 12:30 AM", "2024-04-03 00:30:00"},
		{"%Y年%m月%d日 %p %I:%M", "2024年4月3日 PM 3:30", "2024-04-03 15:30:00"},
		{"%F %H%M", "2024-04-03 130", "2024-04-03 01:30:00"},
		{"%F %H%M", "2024-04-03 5", "2024-04-03 00:05:00"},
		{"%F %H%M%S", "2024-04-03 93005", "2024-04-03 09:30:05"},
		{"%F %H%M", "2024-04-03 ", "2024-04-03 00:00:00"},
		{"%d%m%Y", "3042024", "2024-04-03 00:00:00"},
		{"%F %H%M%S", "2024-04-03 0930", "bad_time"},
		{"%d%m%Y", "342024", "bad_time"},
		{"%Y%m%d", "2024111", "bad_time"},
		{"%j/%Y", "60/2023", "2023-03-01 00:00:00"},
		{"%Y%j", "2023366", "bad_time"},
		{"%b %Y", "Apr 2024", "2024-04-01 00:00:00"},
		{"%s.%f", "86400.5", "1970-01-02 00:00:00"},
		{"excel", "45364.3854166666", "2024-03-13 09:15:00"},
		{"excel", "45364,5", "2024-03-13 12:00:00"},
		{"excel", "1710338700", "bad_time"},
		{"%d/%m/%Y", "2024-04-03T10:00:00Z", "2024-04-03 10:00:00"},
		{"%d/%m/%Y", "04/13/2024", "bad_time"},
		{"%d/%m/%Y", "3/4/24", "bad_time"},
		{"%Y-%d-%m", "2024-03-04", "2024-04-03 00:00:00"},
		{"%Y-%d-%m", "2024-03-04 10:00", "bad_time"},
	} {
		format, err := CheckTimeFormat(c[0])
		if err != nil {
			t.Errorf("%q: %v", c[0], err)
		} else if got := readTime(NewTimeReader(time.UTC, format), c[1]); got != c[2] {
			t.Errorf("%q as %q: got %s, want %s", c[1], c[0], got, c[2])
		}
	}
}

func TestAFormatThatWouldMisreadIsRefused(t *testing.T) {
	for format, want := range map[string]string{
		"dd/MM/yyyy":        "strptime's letters",
		"%d/%M/%Y":          "needs a year and a month",
		"%d/%m/%Y %H:%m":    "%M is the minute",
		"%d/%m/%Y %H:%M:%s": "write %S",
		"%d/%m/%Y %I:%M":    "%I needs %p",
		"%Y-%m-%q":          `"%q" is not understood`,
		"%Y-%m%":            `"%" is not understood`,
	} {
		if _, err := CheckTimeFormat(format); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", format, err, want)
		}
	}
}

func TestARepeatedHourIsTheFirstAndASkippedOneMovesForward(t *testing.T) {
	for _, c := range [][3]string{
		{"Europe/London", "2024-10-27 01:30", "2024-10-27 00:30:00"},
		{"Europe/London", "2024-10-27 02:00", "2024-10-27 02:00:00"},
		{"Europe/London", "2024-10-27 01:30+00:00", "2024-10-27 01:30:00"},
		{"Europe/London", "2024-03-31 01:30", "2024-03-31 01:30:00"},
		{"Europe/London", "2024-03-31 02:00", "2024-03-31 01:00:00"},
		{"America/New_York", "2024-11-03 01:30", "2024-11-03 05:30:00"},
		{"America/New_York", "2024-03-10 02:30", "2024-03-10 07:30:00"},
		{"America/Sao_Paulo", "2018-11-04", "2018-11-04 03:00:00"},
		{"Australia/Lord_Howe", "2024-04-07 01:45", "2024-04-06 14:45:00"},
	} {
		if got := readTime(NewTimeReader(zone(t, c[0]), ""), c[1]); got != c[2] {
			t.Errorf("%s in %s: got %s, want %s", c[1], c[0], got, c[2])
		}
	}
}

func FuzzATimeIsReadAloneAndAsPackageTimeReadsIt(f *testing.F) {
	f.Add("2024-10-27 01:30", "")
	f.Add("2024-03-31T01:30:00.5-03:30", "")
	f.Add("1710338700999", "")
	f.Add("31/3/24 1:30 pm", "%d/%m/%y %X")
	f.Add("45364.5", "excel")
	london := zone(f, "Europe/London")
	used := NewTimeReader(london, "") // one for all inputs, so that what it remembers is put to the test

	f.Fuzz(func(t *testing.T, text, format string) {
		format, _ = CheckTimeFormat(format) // empty if it is refused
		fresh := NewTimeReader(london, format)
		used.format = format
		used.yearDayMonth = fresh.yearDayMonth
		used.lastText = nil
		got := readTime(fresh, text)
		if again := readTime(used, text); again != got {
			t.Errorf("got %s alone and %s after other times", got, again)
		}
		at, err := time.Parse(time.RFC3339, text)
		if want := at.UTC().Format(time.DateTime); err == nil && format == "" && text == at.Format(time.RFC3339Nano) && !strings.Contains(text, "24:") && got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
