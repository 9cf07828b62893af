package mask

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// topAge starts the last band, since the very old are few.
const topAge = 90

// generaliser replaces a value with a range that many people share.
type generaliser struct {
	config.Mask
	zone  *time.Location
	times *decode.TimeReader
}

var nameWord = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)

// impliedBy settles what a value alone cannot: 52 may be an age or a latitude.
var impliedBy = map[string]string{
	"lat": config.ToCoordinates, "latitude": config.ToCoordinates, "lon": config.ToCoordinates, "lng": config.ToCoordinates,
	"longitude": config.ToCoordinates, "coords": config.ToCoordinates, "coordinates": config.ToCoordinates, "geo": config.ToCoordinates,
	"age": config.ToAge, "dob": config.ToAge, "birth": config.ToAge, "birthday": config.ToAge, "birthdate": config.ToAge, "born": config.ToAge,
	"ip": config.ToIP,
}

func newGeneraliser(field string, m config.Mask, t config.Time) *generaliser {
	for _, word := range nameWord.FindAllString(field[strings.LastIndexByte(field, '.')+1:], -1) {
		m.To = cmp.Or(m.To, impliedBy[strings.ToLower(word)])
	}
	return &generaliser{m, t.Zone.Location, decode.NewTimeReader(t.Zone.Location, cmp.Or(m.Format, t.Format))}
}

func (g *generaliser) generalise(v decode.Value, at int64) decode.Value {
	var wide string
	s := strings.TrimSpace(string(v.Text))
	switch g.To {
	case config.ToIP:
		wide = g.network(s)
	case config.ToCoordinates:
		wide = g.place(s)
	case config.ToAge:
		wide = cmp.Or(g.ageBand(s), g.ageOn(v.Text, at))
	case config.ToMonth:
		wide = g.month(v.Text)
	default:
		wide = cmp.Or(g.network(s), g.ageBand(s), g.place(s), g.month(v.Text))
	}
	if wide == "" {
		return redacted
	}
	if _, err := strconv.ParseFloat(wide, 64); err == nil {
		return decode.Value{Kind: v.Kind, Text: []byte(wide)}
	}
	return text([]byte(wide))
}

func (g *generaliser) network(s string) string {
	address, err := netip.ParseAddr(s)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(s)
		address = withPort.Addr()
	}
	address = address.Unmap()
	if !address.IsValid() {
		return ""
	}
	bits := orElse(g.Prefix6, 48)
	if address.Is4() {
		bits = orElse(g.Prefix, 24)
	}
	prefix, _ := address.Prefix(bits) // the length is checked with the configuration
	return prefix.String()
}

// place rounds one coordinate, or a pair.
func (g *generaliser) place(s string) string {
	parts := strings.Split(s, ",")
	decimalComma := len(parts) == 2 && !strings.ContainsAny(s, ". ") // 52,37 is one number
	if decimalComma {
		parts = []string{strings.Replace(s, ",", ".", 1)}
	}
	decimals := orElse(g.Decimals, 1)
	for i, part := range parts {
		degrees, err := strconv.ParseFloat(strings.TrimSpace(part), 64)
		if err != nil || !(math.Abs(degrees) <= 180) || i > 1 {
			return ""
		}
		scale := math.Pow10(decimals)
		rounded := math.Round(degrees*scale)/scale + 0 // adding 0 turns -0 into 0
		parts[i] = strconv.FormatFloat(rounded, 'f', decimals, 64)
	}
	if decimalComma {
		return strings.Replace(parts[0], ".", ",", 1)
	}
	return strings.Join(parts, ",")
}

func (g *generaliser) ageBand(s string) string {
	years, err := strconv.Atoi(strings.TrimSuffix(s, ".0"))
	if err != nil {
		return ""
	}
	return g.band(years)
}

// ageOn reads a date of birth. The age is at the event, and not at the clock's
// time, so that an event is masked alike whenever that happens.
func (g *generaliser) ageOn(date []byte, at int64) string {
	birth, reason := g.times.Read(date)
	if reason != drop.None || at == NoTime {
		return ""
	}
	born := time.Unix(birth, 0).In(g.zone)
	then := time.Unix(at, 0).In(g.zone)
	years := then.Year() - born.Year()
	if born.AddDate(years, 0, 0).After(then) {
		years--
	}
	return g.band(years)
}

func (g *generaliser) band(years int) string {
	width := orElse(g.Band, 10)
	switch low := years / width * width; {
	case years < 0 || years > 150:
		return ""
	case low+width > topAge:
		return fmt.Sprint(topAge/width*width, "+")
	default:
		return fmt.Sprint(low, "-", low+width-1)
	}
}

func (g *generaliser) month(date []byte) string {
	t, reason := g.times.Read(date)
	if reason != drop.None {
		return ""
	}
	return time.Unix(t, 0).In(g.zone).Format("2006-01")
}
