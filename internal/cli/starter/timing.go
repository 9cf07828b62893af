package starter

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/pii"
)

// Words that name times.
const (
	timeWords  = "time timestamp ts date datetime at when created day datum epoch"
	otherTimes = "signup registered registration joined traits profile updated modified"
	clockWords = "time clock hour zeit uhrzeit heure hora"
)

var plainTime = regexp.MustCompile(`(?i)^(event.?|@)?(timestamp|ts|datetime)$`)

// timeScore says how likely a column is to hold the event's time, and not another.
func timeScore(c *column) int {
	switch {
	case !c.named(timeWords):
		return 0
	case c.named(otherTimes), c.Kind.IsSpecial():
		return 1
	}
	return 2 + points(!strings.Contains(c.path, "."), 2) + points(plainTime.MatchString(c.path), 1)
}

// timing is how a sample's times are written, and the range that they cover.
type timing struct {
	fields []string
	format string
	times  []int64 // of each row; 0 where it cannot be read
}

func (s *sample) guessTime(person *column, h Hints) (timing, error) {
	candidates := slices.DeleteFunc(slices.Clone(s.columns), func(c *column) bool { return c == person || c.Kind == pii.BirthDate })
	if h.Time != "" {
		c, err := s.column("--time", h.Time)
		if err != nil {
			return timing{}, err
		}
		candidates = []*column{c}
	}
	slices.SortStableFunc(candidates, func(a, b *column) int { return timeScore(b) - timeScore(a) })

	clock := s.best(func(c *column) int { return points(c.named(clockWords) && c.mostly(isClock), 1) })
	for _, c := range candidates {
		// A bare number is taken for a time only if its name says so.
		if h.Time == "" && !c.named(timeWords) && c.mostly(s.isNumber) {
			continue
		}
		for _, columns := range [][]*column{{c, clock}, {c}} {
			if slices.Contains(columns, nil) {
				continue
			}
			if t, err := s.readTimes(columns, h); err != nil || t.times != nil {
				return t, err
			}
		}
	}
	return timing{}, fmt.Errorf("no field reads as a time; name one with --time, and its form with --time-format. The sample has %s", s.names())
}

func isClock(v decode.Value) bool {
	_, reason := decode.NewTimeReader(time.UTC, "").Read(append([]byte("2000-01-01 "), v.Text...))
	return reason == drop.None && bytes.ContainsRune(v.Text, ':')
}

// isSerialDay reports whether a value could be a spreadsheet's number for a day
// from 1990 to 2049.
func isSerialDay(v decode.Value) bool {
	t, reason := decode.NewTimeReader(time.UTC, decode.SerialDays).Read(v.Text)
	year := time.Unix(t, 0).UTC().Year()
	return reason == drop.None && year >= 1990 && year < 2050
}

func (s *sample) isNumber(v decode.Value) bool {
	_, reason := v.Float(s.stream.Decimal)
	return v.Kind != decode.Bool && (reason == drop.None || reason == drop.AmbiguousNumber)
}

// readTimes finds the one format that reads the columns. Its times are nil if none does.
func (s *sample) readTimes(columns []*column, h Hints) (timing, error) {
	formats := []string{h.TimeFormat}
	if h.TimeFormat == "" {
		for _, order := range []string{"%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y"} {
			for _, date := range []string{order, strings.ReplaceAll(order, "/", "-"), strings.ReplaceAll(order, "/", ".")} {
				formats = append(formats, date, date+" %X", date+", %X")
			}
		}
		formats = append(formats, "%d-%b-%y", "%d-%b-%y %X")
		if columns[0].mostly(isSerialDay) {
			formats = append(formats, decode.SerialDays)
		}
	}
	var fits []timing
	var fewest int
	for _, format := range formats {
		t, failed := s.tryFormat(columns, format, h.zone())
		switch {
		case t.times == nil:
		case format == h.TimeFormat:
			return t, nil
		case fits == nil || failed < fewest:
			fits = []timing{t}
			fewest = failed
		case failed == fewest:
			fits = append(fits, t)
		}
	}
	if len(fits) > 1 {
		return timing{}, fmt.Errorf("in %q the day and the month could be either way round; say which with --time-format %q or --time-format %q (time.format in the configuration)",
			columns[0].path, fits[0].format, fits[1].format)
	}
	if len(fits) == 0 {
		return timing{}, nil
	}
	return fits[0], nil
}

// tryFormat reads the columns one way. Its times are nil if more than 5% of them fail.
func (s *sample) tryFormat(columns []*column, format string, zone *time.Location) (t timing, failed int) {
	reader := decode.NewTimeReader(zone, format)
	times := make([]int64, s.rows)
	for row := range times {
		text := columns[0].values[row].Text
		if len(text) == 0 {
			continue
		}
		if len(columns) == 2 {
			text = slices.Concat(text, []byte(" "), columns[1].values[row].Text)
		}
		at, reason := reader.Read(text)
		if reason != drop.None {
			failed++
			if failed*20 > columns[0].filled {
				return t, failed
			}
		} else if isLikely(at) {
			times[row] = at
		}
	}
	if slices.Max(times) == 0 {
		return t, failed
	}
	for _, c := range columns {
		t.fields = append(t.fields, c.path)
	}
	t.format = format
	t.times = times
	return t, failed
}

// isLikely reports whether a time may be an event's. Others stand in for no date,
// and would stretch the range to pay for.
func isLikely(t int64) bool {
	year := time.Unix(t, 0).UTC().Year()
	return year > 1970 && year < 2100
}

func (h Hints) zone() *time.Location { return cmp.Or(h.Zone, time.UTC) }
