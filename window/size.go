package window

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

const (
	day      = 24 * 60 * 60
	maxYears = 100
)

// Size is the length of a window or a period: a number of seconds, or of
// calendar days or months. The zero Size is no length at all.
type Size struct {
	seconds, days, months int64 // at most one is set
}

var errSize = errors.New("write a whole number and a unit, from 1s to 100y, such as 30s, 5m, 1h, 1d, 1w or 1mo")

// ParseSize reads a size such as 30s, 5m, 1h30m, 1d, 1w, 3mo or 1y. A multiple
// of 24h means that many calendar days.
func ParseSize(text string) (Size, error) {
	unit := strings.TrimLeft(text, "0123456789")
	n, _ := strconv.ParseInt(strings.TrimSuffix(text, unit), 10, 32) // 0 or huge on error; refused below

	var s Size
	switch unit {
	case "d":
		s.days = n
	case "w":
		s.days = 7 * n
	case "mo":
		s.months = n
	case "y":
		s.months = 12 * n
	default:
		d, err := time.ParseDuration(text)
		if err != nil || d < time.Second || d%time.Second != 0 {
			return Size{}, errSize
		}
		s.seconds = int64(d / time.Second)
		if s.seconds%day == 0 {
			s = Size{days: s.seconds / day}
		}
	}
	if s.IsZero() || s.seconds > maxYears*366*day || s.days > maxYears*366 || s.months > maxYears*12 {
		return Size{}, errSize
	}
	return s, nil
}

// IsZero reports whether s is the zero Size.
func (s Size) IsZero() bool { return s == Size{} }

// String gives the one spelling of s, which [ParseSize] reads back.
func (s Size) String() string {
	spell := func(n int64, unit string) string { return strconv.FormatInt(n, 10) + unit }
	switch {
	case s.IsZero():
		return ""
	case s.months > 0:
		return spell(s.months, "mo")
	case s.days > 0 && s.days%7 == 0:
		return spell(s.days/7, "w")
	case s.days > 0:
		return spell(s.days, "d")
	case s.seconds%3600 == 0:
		return spell(s.seconds/3600, "h")
	case s.seconds%60 == 0:
		return spell(s.seconds/60, "m")
	default:
		return spell(s.seconds, "s")
	}
}

func (s Size) meanSeconds() float64 {
	const month = 365.2425 * day / 12
	return float64(s.seconds+s.days*day) + float64(s.months)*month
}

// Holds returns how many of a part make up s, taking a day as 24 hours. It is 0 unless
// that is a whole number, as it never is of days in a month.
func (s Size) Holds(part Size) int64 {
	whole := s.seconds + s.days*day
	each := part.seconds + part.days*day
	if part.months > 0 {
		whole = s.months
		each = part.months
	}
	if each == 0 || whole%each != 0 {
		return 0
	}
	return whole / each
}

// Tiles reports whether every window of size s lies inside one period of the
// given size, when both are laid out in the same zone.
func (s Size) Tiles(period Size) bool {
	switch {
	case s.IsZero() || period.IsZero():
		return false
	case s.seconds > 0 && period.seconds > 0:
		return period.seconds%s.seconds == 0
	case s.seconds > 0:
		return day%s.seconds == 0
	case s.days > 0 && period.days > 0:
		return period.days%s.days == 0
	case s.days > 0:
		return s.days == 1 && period.months > 0
	default:
		return period.months > 0 && period.months%s.months == 0
	}
}
