package starter

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/pii"
)

// timing is how a sample's times are written, and the range that they cover.
type timing struct {
	fields []string
	format string
	times  []int64 // of each row; 0 where it cannot be read
}

// findTimes returns every column that reads as times, or the one that the hints name.
func (s *sample) findTimes(h Hints) (found []*timeColumn, err error) {
	// A bare number is taken for a time only if its name says so.
	columns := slices.DeleteFunc(slices.Clone(s.columns), func(c *column) bool {
		return c.Kind == pii.BirthDate || !c.named(timeWords) && c.mostly(s.isNumber)
	})
	if h.Time != "" {
		c, err := s.column("--time", h.Time)
		if err != nil {
			return nil, err
		}
		columns = []*column{c}
	}
	clock := slices.IndexFunc(s.columns, func(c *column) bool { return c.named(clockWords) && c.mostly(isClock) })
	for _, c := range columns {
		t := &timeColumn{column: c, score: timeScore(c)}
		if clock >= 0 {
			t.timing, t.ambiguity = s.readTimes([]*column{c, s.columns[clock]}, h)
		}
		if t.times == nil {
			t.timing, t.ambiguity = s.readTimes([]*column{c}, h)
		}
		if t.times != nil {
			t.measure(h.zone())
			found = append(found, t)
		}
	}
	return found, nil
}

func (t *timeColumn) measure(zone *time.Location) {
	t.datesOnly = true
	for _, at := range t.times {
		if at == 0 {
			continue
		}
		t.rows++
		if t.datesOnly && at%day != 0 {
			hours, minutes, seconds := time.Unix(at, 0).In(zone).Clock()
			t.datesOnly = hours+minutes+seconds == 0
		}
	}
}

// datedRows counts the rows that have any time, or all of them if none has.
func (s *sample) datedRows(times []*timeColumn) (n int) {
	for row := range s.rows {
		n += points(slices.ContainsFunc(times, func(t *timeColumn) bool { return t.times[row] != 0 }), 1)
	}
	return cmp.Or(n, s.rows)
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
// If two do, it returns the first with an error.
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
		return fits[0], fmt.Errorf("in %q the day and the month could be either way round; say which with --time-format %q or --time-format %q (time.format in the configuration)",
			columns[0].path, fits[0].format, fits[1].format)
	}
	if len(fits) == 0 {
		return timing{}, nil
	}
	return fits[0], nil
}

// tryFormat reads the columns one way. Its times are nil if more than 5% of them fail.
func (s *sample) tryFormat(columns []*column, format string, zone *time.Location) (t timing, failed int) {
	const hopeless = 500 // failures before any success; every column is tried in dozens of formats
	reader := decode.NewTimeReader(zone, format)
	var times []int64
	for row := range s.rows {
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
			if failed*20 > columns[0].filled || times == nil && failed > hopeless {
				return t, failed
			}
		} else if isLikely(at) {
			if times == nil {
				times = make([]int64, s.rows)
			}
			times[row] = at
		}
	}
	if times == nil {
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
