package decode

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// TimeReader reads times as Unix seconds. It is not safe for concurrent use.
type TimeReader struct {
	zone   *time.Location
	format string
	// The format puts the day between the year and the month, so that a time
	// which starts with its year is in doubt too.
	yearDayMonth bool

	// Events of one day come together, so the last day's arithmetic is kept.
	date       [3]int
	midnight   int64 // of date, as if in UTC
	offset     int64 // of the zone
	offsetFrom int64 // the wall-clock day for which offset holds, or noDay

	// So is the last time itself, since a busy stream repeats it.
	lastText []byte
	lastTime int64
}

const (
	day   = 24 * 60 * 60
	noDay = math.MinInt64
)

// NewTimeReader returns a reader that takes a time with no zone to be in the
// given one. The format is empty or has passed [CheckTimeFormat].
func NewTimeReader(zone *time.Location, format string) *TimeReader {
	y := strings.Index(format, "%Y")
	d := strings.Index(format, "%d")
	m := strings.Index(format, "%m")
	return &TimeReader{zone: zone, format: format, yearDayMonth: 0 <= y && y < d && d < m, offsetFrom: noDay}
}

// civil is a time as it was written.
type civil struct {
	year, month, day, hour, minute, second int
	zoned                                  bool
	offset                                 int
	meridiem                               byte // 'a' or 'p' on a twelve-hour clock
}

var dayOrMonthFirst = regexp.MustCompile(`^\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b`)

// Read reads one time. With a format it still takes the forms that start with a
// four-digit year, since those can mean only one thing.
func (r *TimeReader) Read(text []byte) (int64, drop.Reason) {
	if len(text) > 0 && bytes.Equal(text, r.lastText) {
		return r.lastTime, drop.None
	}
	t, reason := r.readUsual(text)
	if reason == drop.None {
		r.lastText = append(r.lastText[:0], text...)
		r.lastTime = t
	}
	return t, reason
}

// readUsual is read, with a short way for the usual forms.
func (r *TimeReader) readUsual(text []byte) (int64, drop.Reason) {
	if r.format != "" {
		return r.read(text)
	}
	var c civil
	if readStandard(text, &c) {
		if t, ok := r.resolve(c); ok {
			return t, drop.None
		}
	} else if t, ok := readUnix(text); ok {
		return t, drop.None
	}
	return r.read(text)
}

func (r *TimeReader) read(text []byte) (int64, drop.Reason) {
	text = bytes.TrimSpace(text)
	if IsNull(text) {
		return 0, drop.NoTime
	}
	if len(text) > 100 {
		return 0, drop.BadTime
	}
	if r.format != "" {
		if t, ok := r.readFormat(text, r.format); ok {
			return t, drop.None
		}
	}
	if c, ok := readYearFirst(text); ok && !r.yearDayMonth {
		if t, ok := r.resolve(c); ok {
			return t, drop.None
		}
	}
	if r.format != "" {
		return 0, drop.BadTime
	}
	if t, ok := r.readDigits(text); ok {
		return t, drop.None
	}
	for _, format := range unmistakable {
		if t, ok := r.readFormat(text, format); ok {
			return t, drop.None
		}
	}
	if dayOrMonthFirst.Match(text) {
		return 0, drop.AmbiguousTime
	}
	return 0, drop.BadTime
}

// readYearFirst reads RFC 3339 and its relatives.
func readYearFirst(text []byte) (c civil, ok bool) {
	if len(text) < 8 || text[4] != '-' && text[4] != '/' && text[4] != '.' {
		return c, false
	}
	s := cursor{text: text}
	separator := text[4]
	c.year = s.number(4, 4)
	s.expect(separator)
	c.month = s.number(1, 2)
	s.expect(separator)
	c.day = s.number(1, 2)
	if s.accept('T') || s.accept('t') || s.spaces() {
		s.clock(&c)
	}
	if !s.done() {
		s.spaces()
		s.zone(&c)
	}
	return c, s.done()
}

// readDigits reads 19970101, 19970101093000, and Unix times. Their unit follows
// from their size, which leaves no doubt for the years 1977 to 2286.
func (r *TimeReader) readDigits(text []byte) (int64, bool) {
	digits, whole := WholeNumber(text)
	// Until 2001, a time in milliseconds had twelve digits too.
	if n := len(digits); whole && (n == 8 || n == 14 || n == 12 && (string(digits[:2]) == "19" || string(digits[:2]) == "20")) {
		return r.readFormat(digits, "%Y%m%d%H%M%S"[:n-2])
	}
	n, err := strconv.ParseInt(string(digits), 10, 64)
	if err != nil {
		f, reason := pointOrComma(text)
		if reason != drop.None || math.Abs(f) >= 1<<63 {
			return 0, false
		}
		n = int64(f)
	}
	for n >= 1e11 {
		n /= 1000
	}
	return n, n >= 1e8
}

func pointOrComma(text []byte) (float64, drop.Reason) {
	return plainFloat(strings.Replace(string(text), ",", ".", 1))
}

// readSerial reads a spreadsheet's count of days, in which 45364.5 is noon on
// 13 March 2024.
func (r *TimeReader) readSerial(text []byte) (int64, bool) {
	const unixEpoch = 25569
	days, reason := pointOrComma(text)
	if reason != drop.None || days < 61 || days > 1e6 { // Excel is a day out before March 1900
		return 0, false
	}
	t := time.Unix(int64(math.Round((days-unixEpoch)*day)), 0).UTC()
	return r.resolve(civil{year: t.Year(), month: int(t.Month()), day: t.Day(), hour: t.Hour(), minute: t.Minute(), second: t.Second()})
}

// resolve checks a time and places it. A wall-clock time that happens twice is
// the first. One that the clocks skip is read by the offset before the change,
// so 01:30 in a skipped hour becomes 02:30.
func (r *TimeReader) resolve(c civil) (int64, bool) {
	if c.meridiem != 0 {
		if c.hour > 12 {
			return 0, false
		}
		c.hour %= 12
		if c.meridiem == 'p' {
			c.hour += 12
		}
	}
	if c.hour == 24 && c.minute+c.second > 0 || c.hour > 24 || c.minute > 59 || c.second > 60 {
		return 0, false
	}
	if date := [3]int{c.year, c.month, c.day}; date != r.date || c.month == 0 {
		t := time.Date(c.year, time.Month(c.month), c.day, 0, 0, 0, 0, time.UTC)
		if _, month, d := t.Date(); int(month) != c.month || d != c.day {
			return 0, false
		}
		r.date = date
		r.midnight = t.Unix()
	}
	wall := r.midnight + int64(c.hour*3600+c.minute*60+min(c.second, 59))
	if c.zoned {
		return wall - int64(c.offset), true
	}
	if r.offsetFrom == r.midnight {
		return wall - r.offset, true
	}
	// A day's margin on each side covers every zone's offset from UTC.
	before := r.offsetAt(r.midnight - day)
	after := r.offsetAt(r.midnight + 2*day)
	if before == after {
		r.offset = before
		r.offsetFrom = r.midnight
	} else if r.offsetAt(wall-before) != before && r.offsetAt(wall-after) == after {
		return wall - after, true
	}
	return wall - before, true
}

func (r *TimeReader) offsetAt(t int64) int64 {
	_, offset := time.Unix(t, 0).In(r.zone).Zone()
	return int64(offset)
}
