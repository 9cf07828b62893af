package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // zones must work on a machine that has no database of them

	"github.com/noisefloor-dp/noisefloor/window"
)

// Path is a file or folder. One that is relative starts at the configuration's
// folder, and ~/ is the user's own.
type Path string

// Duration is a length of time, such as 500ms, 10s or 30d.
type Duration struct{ time.Duration }

// UnmarshalText reads Go's durations, and whole days.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	s := string(text)
	if days, err := strconv.ParseUint(strings.TrimSuffix(s, "d"), 10, 16); err == nil && strings.HasSuffix(s, "d") {
		s = fmt.Sprint(days*24, "h")
	}
	d.Duration, err = time.ParseDuration(s)
	if err != nil || d.Duration < 0 {
		return errors.New("must be a length of time with its unit, such as 0s, 500ms, 10s, 5m, 24h or 30d")
	}
	return nil
}

func (d *Duration) or(fallback time.Duration) *Duration { return cmp.Or(d, &Duration{fallback}) }

// Period is the stretch of event time that a budget covers.
type Period struct{ window.Size }

// UnmarshalText reads a window size.
func (p *Period) UnmarshalText(text []byte) (err error) {
	p.Size, err = window.ParseSize(string(text))
	return err
}

// Zone is a time zone, by its IANA name.
type Zone struct{ *time.Location }

// UnmarshalText loads the zone.
func (z *Zone) UnmarshalText(text []byte) (err error) {
	z.Location, err = time.LoadLocation(string(text))
	// "Local" would give the same file other windows on another machine.
	if err != nil || z.Location == time.Local {
		return fmt.Errorf("%q is not a known zone; use a name such as UTC or Europe/London", text)
	}
	return nil
}

// Bytes is an amount of memory or disk, such as 512MiB.
type Bytes int64

var bytesPattern = regexp.MustCompile(`^(\d{1,6}) ?([KMGT])i?B$`)

// UnmarshalText reads a whole number of KiB, MiB, GiB or TiB.
func (b *Bytes) UnmarshalText(text []byte) error {
	m := bytesPattern.FindStringSubmatch(string(text))
	if m == nil {
		return errors.New("must be a size such as 512MiB or 4GiB")
	}
	n, err := strconv.ParseInt(m[1], 10, 64)
	*b = Bytes(n << (10 * (1 + strings.Index("KMGT", m[2]))))
	return err
}

// Label is one value of a declared group. In JSON it may be a number too.
type Label string

// UnmarshalJSON takes a string, or any other scalar as it was typed.
func (l *Label) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == '{' || data[0] == '[' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(l))
	}
	*l = Label(data)
	return nil
}
