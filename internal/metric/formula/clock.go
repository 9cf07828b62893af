package formula

import (
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// calendar is the functions that read the event's own time, by the dataset's clocks.
var calendar = map[string]func(time.Time) int{
	"year":   time.Time.Year,
	"month":  func(t time.Time) int { return int(t.Month()) },
	"day":    time.Time.Day,
	"hour":   time.Time.Hour,
	"minute": time.Time.Minute,
	// As in ISO 8601, and like windows of a week, it starts with Monday as 1.
	"weekday": func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 },
}

// epoch returns the part that gives the event's time, in seconds since 1970.
func epoch() *part {
	return numberPart(stepWork, func(e *Event) decode.Exact {
		e.failIf(e.Untimed, NoField)
		return decode.Exact{Float: float64(e.Time)}
	})
}

// wallClock returns the part that gives what the dataset's clocks showed, as if they
// were in UTC. All of a compiler's formulas share it, since finding a zone's offset is slow.
func (c *Compiler) wallClock() *part {
	if c.clock != nil {
		return c.clock
	}
	zone := c.names.Zone
	instant := epoch()
	c.clock = c.share(numberPart(zoneWork, func(e *Event) decode.Exact {
		t := instant.number(e).Float
		_, offset := time.Unix(int64(t), 0).In(zone).Zone()
		return decode.Exact{Float: t + float64(offset)}
	}, instant))
	return c.clock
}

func (c *Compiler) calendarFunction(name string) *part {
	read := calendar[name]
	clock := c.wallClock()
	return numberPart(calendarWork, func(e *Event) decode.Exact {
		shown := time.Unix(int64(clock.number(e).Float), 0).UTC()
		return decode.Exact{Float: float64(read(shown))}
	}, clock)
}
