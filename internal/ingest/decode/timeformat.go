package decode

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"
)

// unmistakable are the other forms that need no time.format.
var unmistakable = func() (formats []string) {
	dates := []string{"%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y", "%a %b %d %Y", "%a, %b %d, %Y"}
	for _, date := range dates {
		formats = append(formats, date, date+" %X", date+", %X")
	}
	return append(formats, "%Y%m%dT%H%M%S%z", "%Y%m%dT%H%M%S", "%Y%m%dT%H%M%S.%f%z", "%Y%m%dT%H%M%S.%f", "%Y%m%dT%X", "%Y%m%d %X",
		"%d/%b/%Y:%X", "%a %b %d %H:%M:%S %Y", "%a %b %d %H:%M:%S %z %Y")
}()

// SerialDays is the time format of a spreadsheet's day numbers.
const SerialDays = "excel"

const directives = "YymbBdejHIMSfpzZaAXs%"

var shorthands = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%R", "%H:%M", "%D", "%m/%d/%y", "%-", "%")

// CheckTimeFormat checks a strptime format, and returns it in the form that
// [NewTimeReader] takes.
func CheckTimeFormat(format string) (string, error) {
	if format == SerialDays {
		return format, nil
	}
	format = shorthands.Replace(format)
	var seen []byte
	for i := 0; i < len(format); i++ {
		if format[i] != '%' {
			continue
		}
		i++
		if i == len(format) || strings.IndexByte(directives, format[i]) < 0 {
			return "", fmt.Errorf("%q is not understood; use %%Y %%y %%m %%b %%d %%j %%H %%I %%M %%S %%f %%p %%z %%a or %%s", format[i-1:min(i+1, len(format))])
		}
		if format[i] != '%' && bytes.IndexByte(seen, format[i]) >= 0 {
			return "", fmt.Errorf("%%%c is there twice; %%m is the month and %%M is the minute", format[i])
		}
		seen = append(seen, format[i])
	}
	has := func(letters string) bool { return bytes.ContainsAny(seen, letters) }
	if !has("s") && (!has("Yy") || !has("mbBj")) {
		return "", errors.New(`it needs a year and a month, in strptime's letters, such as "%d/%m/%Y %H:%M"`)
	}
	if has("s") && has("Yy") {
		return "", errors.New("%s is a whole Unix time; write %S for the seconds")
	}
	if has("I") && !has("p") {
		return "", errors.New("%I needs %p for AM or PM; write %H for a 24-hour clock")
	}
	return format, nil
}

func (r *TimeReader) readFormat(text []byte, format string) (int64, bool) {
	if format == SerialDays {
		return r.readSerial(text)
	}
	s := cursor{text: text}
	c := civil{month: 1, day: 1}
	unix := -1      // unless the format has %s
	dayOfYear := -1 // unless it has %j
	for i := 0; i < len(format) && !s.failed; i++ {
		switch {
		case format[i] == ' ':
			s.spaces()
		case format[i] != '%':
			s.expect(format[i])
		case format[i+1] == 's':
			unix = s.number(1, 11)
			i++
		case format[i+1] == 'j': // the year may be still to come
			dayOfYear = s.number(1, 3)
			i++
		default:
			s.pad(format[i:])
			i++
			s.directive(format[i], &c)
		}
	}
	if !s.done() || unix >= 0 {
		return int64(unix), s.done()
	}
	if dayOfYear >= 0 {
		date := time.Date(c.year, 1, dayOfYear, 0, 0, 0, 0, time.UTC)
		if date.Year() != c.year {
			return 0, false
		}
		c.month = int(date.Month())
		c.day = date.Day()
	}
	return r.resolve(c)
}

// cursor reads the parts of a time. After a failure it reads nothing more.
type cursor struct {
	text   []byte
	pos    int
	failed bool
	zeros  int // that stand before the next digits
}

// pad supplies the leading zeros that numbers with nothing between them lose
// when they are stored as one: under %H%M, 130 is 01:30.
func (s *cursor) pad(format string) {
	width := 0
	for ; len(format) > 1 && format[0] == '%' && strings.IndexByte("ymdHIMS", format[1]) >= 0; format = format[2:] {
		width += 2
	}
	if width > 0 && strings.HasPrefix(format, "%Y") {
		width += 4
	}
	joined := s.pos > 0 && isDigit(s.text[s.pos-1])
	if s.zeros > 0 || width <= 2 && !joined {
		return
	}
	rest := s.text[s.pos:]
	digits := min(len(rest)-len(bytes.TrimLeft(rest, "0123456789")), width)
	s.zeros = width - digits
	// 2024111 could be two days, and 0930 has lost no zero.
	s.failed = digits < width && (joined || digits == 0 || digits > 1 && rest[0] == '0')
}

func (s *cursor) directive(letter byte, c *civil) {
	switch letter {
	case 'Y':
		c.year = s.number(4, 4)
	case 'y':
		c.year = 2000 + s.number(2, 2)
		if c.year > 2068 { // as POSIX has it
			c.year -= 100
		}
	case 'm':
		c.month = s.number(1, 2)
	case 'b', 'B':
		c.month = 1 + s.name(12, func(i int) string { return time.Month(i + 1).String() })
		if c.month == 9 {
			s.accept('t') // Sept, in British English
		}
	case 'a', 'A':
		s.name(7, func(i int) string { return time.Weekday(i).String() })
	case 'd', 'e':
		s.spaces()
		c.day = s.number(1, 2)
	case 'H', 'I':
		c.hour = s.number(1, 2)
	case 'M':
		c.minute = s.number(1, 2)
	case 'S':
		c.second = s.number(1, 2)
	case 'f':
		s.number(1, 12)
	case 'p':
		if !s.meridiem(c) {
			s.failed = true
		}
	case 'z', 'Z':
		s.zone(c)
	case 'X':
		s.clock(c)
		if !s.done() {
			s.spaces()
			s.zone(c)
		}
	default:
		s.expect(letter)
	}
}

func (s *cursor) done() bool { return !s.failed && s.pos == len(s.text) }

func (s *cursor) accept(b byte) bool {
	if s.pos < len(s.text) && s.text[s.pos] == b {
		s.pos++
		return true
	}
	return false
}

func (s *cursor) expect(b byte) {
	if !s.accept(b) {
		s.failed = true
	}
}

func (s *cursor) word(w string) bool {
	if end := s.pos + len(w); end <= len(s.text) && strings.EqualFold(string(s.text[s.pos:end]), w) {
		s.pos = end
		return true
	}
	return false
}

func (s *cursor) spaces() bool {
	start := s.pos
	for more := true; more; {
		more = s.accept(' ') || s.pos < len(s.text) && s.text[s.pos] > 127 && (s.word("\u00a0") || s.word("\u202f"))
	}
	return s.pos > start
}

func (s *cursor) number(fewest, most int) (n int) {
	start := s.pos
	zeros := min(s.zeros, most)
	s.zeros -= zeros
	for end := min(start+most-zeros, len(s.text)); s.pos < end && isDigit(s.text[s.pos]); s.pos++ {
		n = n*10 + int(s.text[s.pos]-'0')
	}
	s.failed = s.failed || s.pos-start+zeros < fewest
	return n
}

// name reads an English name, whole or cut to three letters, and returns its index.
func (s *cursor) name(count int, names func(int) string) int {
	for i := range count {
		if s.word(names(i)) || s.word(names(i)[:3]) {
			return i
		}
	}
	s.failed = true
	return 0
}

// clock reads 9:05, 09:05:30, 09:05:30.123 or 9:05 PM.
func (s *cursor) clock(c *civil) {
	c.hour = s.number(1, 2)
	s.expect(':')
	c.minute = s.number(2, 2)
	if s.accept(':') {
		c.second = s.number(2, 2)
		if s.accept('.') || s.accept(',') {
			s.number(1, 12)
		}
	}
	if s.pos+1 < len(s.text) {
		s.spaces()
		s.meridiem(c)
	}
}

func (s *cursor) meridiem(c *civil) bool {
	if s.word("pm") {
		c.meridiem = 'p'
	} else if s.word("am") {
		c.meridiem = 'a'
	}
	return c.meridiem != 0
}

// zone reads Z, UTC, GMT, +05, +0530 or +05:30. A name such as CST is refused,
// since several zones use it, unless an offset comes before it.
func (s *cursor) zone(c *civil) {
	c.zoned = true
	if s.accept('Z') || s.accept('z') {
		return
	}
	named := s.word("UTC") || s.word("GMT")
	sign := 1
	if s.accept('-') {
		sign = -1
	} else if !s.accept('+') {
		s.failed = s.failed || !named
		return
	}
	hours := s.number(1, 2)
	minutes := 0
	if s.accept(':') || s.pos < len(s.text) && isDigit(s.text[s.pos]) {
		minutes = s.number(2, 2)
	}
	c.offset = sign * (hours*3600 + minutes*60)
	s.failed = s.failed || hours > 23 || minutes > 59

	// Go, Java and JavaScript print the zone's name after its offset.
	rest := s.text[s.pos:]
	bare := len(bytes.Trim(rest, " ABCDEFGHIJKLMNOPQRSTUVWXYZ")) == 0
	if bare || bytes.HasPrefix(rest, []byte("[")) || bytes.HasPrefix(rest, []byte(" (")) {
		s.pos = len(s.text)
	}
}
