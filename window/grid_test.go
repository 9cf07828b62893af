package window_test

import (
	"slices"
	"testing"
	"time"
	_ "time/tzdata" // the tests must not depend on the machine having zones

	"github.com/noisefloor-dp/noisefloor/window"
)

const day = 24 * 60 * 60

func grid(t *testing.T, text, zone string) window.Grid {
	t.Helper()
	location, err := time.LoadLocation(zone)
	if err != nil {
		t.Fatal(err)
	}
	return window.Grid{Size: size(t, text), Zone: location}
}

func unix(t *testing.T, text string) int64 {
	t.Helper()
	at, err := time.Parse("2006-01-02T15:04Z07:00", text)
	if err != nil {
		t.Fatal(err)
	}
	return at.Unix()
}

func TestWindowsFollowTheWallClock(t *testing.T) {
	for _, c := range []struct{ name, size, zone, at, start, length string }{
		{"tumbling", "5m", "UTC", "2026-03-02T09:04Z", "2026-03-02T09:00Z", "5m"},
		{"an end belongs to the next window", "5m", "UTC", "2026-03-02T09:05Z", "2026-03-02T09:05Z", "5m"},
		{"before 1970", "1h", "UTC", "1969-12-31T23:59Z", "1969-12-31T23:00Z", "1h"},
		{"a week starts on Monday", "1w", "UTC", "2026-03-08T23:59Z", "2026-03-02T00:00Z", "168h"},
		{"a week before 1970", "1w", "UTC", "1969-12-28T12:00Z", "1969-12-22T00:00Z", "168h"},
		{"a leap February", "1mo", "UTC", "2024-02-29T12:00Z", "2024-02-01T00:00Z", "696h"},
		{"a quarter", "3mo", "UTC", "2026-06-30T12:00Z", "2026-04-01T00:00Z", "2184h"},
		{"a short day", "1d", "Europe/London", "2026-03-29T12:00Z", "2026-03-29T00:00Z", "23h"},
		{"a long day", "1d", "Europe/London", "2026-10-25T23:30Z", "2026-10-25T00:00+01:00", "25h"},
		{"a short week", "1w", "Europe/London", "2026-03-29T12:00Z", "2026-03-23T00:00Z", "167h"},
		{"a long month", "1mo", "Europe/London", "2026-09-30T23:00Z", "2026-10-01T00:00+01:00", "745h"},
		{"a repeated hour is its own window", "1h", "Europe/London", "2026-10-25T01:30Z", "2026-10-25T01:00Z", "1h"},
		{"a window stretches over a repeated hour", "6h", "Europe/London", "2026-10-25T01:30Z", "2026-10-25T00:00+01:00", "7h"},
		{"a skipped midnight", "1d", "America/Sao_Paulo", "2018-11-04T12:00-02:00", "2018-11-04T01:00-02:00", "23h"},
		{"a repeated midnight", "1d", "America/Havana", "2026-11-01T00:30-05:00", "2026-11-01T00:00-04:00", "25h"},
		{"clocks go back into yesterday", "1d", "America/St_Johns", "2006-10-28T23:30-03:30", "2006-10-29T00:00-02:30", "25h"},
		{"the day before a skipped day", "1d", "Pacific/Apia", "2011-12-29T23:59-10:00", "2011-12-29T00:00-10:00", "24h"},
		{"a half-hour zone", "1h", "Asia/Kolkata", "2026-03-02T09:00Z", "2026-03-02T14:00+05:30", "1h"},
		{"a half-hour change", "1d", "Australia/Lord_Howe", "2026-10-04T12:00+11:00", "2026-10-04T00:00+10:30", "23h30m"},
		{"the end of a far leap year", "1h", "Europe/London", "2040-12-31T12:30Z", "2040-12-31T12:00Z", "1h"},
	} {
		got := grid(t, c.size, c.zone).At(unix(t, c.at))
		length, _ := time.ParseDuration(c.length)
		if start := unix(t, c.start); got != (window.Span{Start: start, End: start + int64(length.Seconds())}) {
			t.Errorf("%s: %ds from %v, want %s from %s", c.name, got.End-got.Start, time.Unix(got.Start, 0).UTC(), c.length, c.start)
		}
	}
}

// eachOddWeek calls f with stretches of time in which the clocks do odd things.
func eachOddWeek(t *testing.T, f func(t *testing.T, zone string, s window.Span)) {
	for _, c := range [][2]string{
		{"UTC", "1970-01-01"}, {"Asia/Kathmandu", "1986-01-01"}, {"Pacific/Apia", "2011-12-30"},
		{"Europe/London", "2026-03-29"}, {"Europe/London", "2026-10-25"}, {"Europe/London", "2040-12-31"},
		{"America/Sao_Paulo", "2018-11-04"}, {"America/Sao_Paulo", "2019-02-17"}, {"America/Havana", "2026-11-01"},
		{"America/St_Johns", "2006-04-02"}, {"America/St_Johns", "2006-10-29"}, {"Pacific/Kwajalein", "1969-10-01"},
		{"Australia/Lord_Howe", "2026-04-05"}, {"Australia/Lord_Howe", "2026-10-04"},
	} {
		middle := unix(t, c[1]+"T00:00Z")
		t.Run(c[0]+"/"+c[1], func(t *testing.T) { f(t, c[0], window.Span{Start: middle - 3*day + 17, End: middle + 4*day}) })
	}
}

var sizes = []string{"7m", "15m", "1h", "90m", "2h", "7h", "12h", "36h", "1d", "2d", "1w", "2w", "1mo", "3mo", "1y"}

func TestEveryInstantLiesInExactlyOneWindow(t *testing.T) {
	eachOddWeek(t, func(t *testing.T, zone string, s window.Span) {
		for _, text := range sizes {
			g := grid(t, text, zone)
			next := g.At(s.Start).Start
			for w := range g.Over(s) {
				if w.Start != next || w.End <= w.Start {
					t.Fatalf("%s: %v follows a window that ends at %d", text, w, next)
				}
				for at := max(w.Start, s.Start); at < min(w.End, s.End); at += 1200 {
					if g.At(at) != w || g.At(w.End-1) != w || !w.Contains(at) || w.Contains(w.End) {
						t.Fatalf("%s: %v does not own %d, or its last second", text, w, at)
					}
				}
				next = w.End
			}
			if next < s.End {
				t.Fatalf("%s: the windows stop at %d, short of %d", text, next, s.End)
			}
		}
	})
}

func TestCountAgreesWithOver(t *testing.T) {
	eachOddWeek(t, func(t *testing.T, zone string, s window.Span) {
		for _, text := range sizes {
			g := grid(t, text, zone)
			for _, end := range []int64{s.Start, s.Start + 1, g.At(s.Start + 3*day).End, s.End + 1} {
				part := window.Span{Start: s.Start, End: end}
				if got, want := g.Count(part), len(slices.Collect(g.Over(part))); got != int64(want) {
					t.Errorf("%s over %v: Count is %d, Over yields %d", text, part, got, want)
				}
			}
		}
	})
}

// A window that straddled two periods would be paid for by only one of them.
func TestWindowsThatTileNeverStraddleAPeriod(t *testing.T) {
	eachOddWeek(t, func(t *testing.T, zone string, s window.Span) {
		for _, small := range sizes {
			for _, large := range sizes {
				windows, periods := grid(t, small, zone), grid(t, large, zone)
				if !windows.Size.Tiles(periods.Size) {
					continue
				}
				for p := range periods.Over(s) {
					if windows.At(p.Start).Start != p.Start || windows.At(p.End-1).End != p.End {
						t.Fatalf("a window of %s straddles an edge of the %s period %v", small, large, p)
					}
				}
			}
		}
	})
}

func TestWindowsAreNumberedInTheirOrder(t *testing.T) {
	for _, zone := range []string{"UTC", "Europe/Paris", "Australia/Lord_Howe", "America/Sao_Paulo"} {
		for _, size := range []string{"45m", "1h", "6h", "7h", "1d", "1w", "1mo", "1y"} {
			location, zoneErr := time.LoadLocation(zone)
			length, sizeErr := window.ParseSize(size)
			if zoneErr != nil || sizeErr != nil {
				t.Fatal(zoneErr, sizeErr)
			}
			g := window.Grid{Size: length, Zone: location}
			// Each of these is shortly before some of the zones' clocks change, or before the window numbered 0.
			for _, from := range []string{"1997-10-04", "2023-12-30", "2026-03-28", "2026-04-03", "2026-10-23"} {
				day, _ := time.Parse(time.DateOnly, from)
				w := g.At(day.Unix())
				number := g.Number(w.Start)
				for range 80 {
					if g.Number(w.End-1) != number || g.Nth(number) != w {
						t.Fatalf("%s in %s: %v has the number %d, which should be %d and gives %v", size, zone, w, g.Number(w.End-1), number, g.Nth(number))
					}
					w = g.At(w.End)
					number++
				}
			}
		}
	}
}
