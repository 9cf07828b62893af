package sql

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/window"
)

// instant works out a constant time, in the dataset's zone.
func (t *translator) instant(n *node) (int64, error) {
	if text, ok := n.quoted(); ok {
		at, mistake := t.dataset.ParseTime("", text)
		if mistake != nil {
			return 0, n.refuse("this %s", mistake.Problem)
		}
		return at, nil
	}
	args := n.list("args")
	switch name := n.function(); {
	case n.castType() == "timestamp" || n.castType() == "timestamptz":
		return t.instant(n.child("arg"))
	case n.castType() == "date":
		return t.startOf(t.grid("1d"), n.child("arg"))
	case name == "date" && len(args) == 1:
		return t.startOf(t.grid("1d"), args[0])
	case name == "date_trunc" && len(args) == 2:
		buckets, err := t.truncation(args[0])
		if err != nil {
			return 0, err
		}
		return t.startOf(buckets, args[1])
	case n.child("lexpr") != nil && (n.operator() == "+" || n.operator() == "-"):
		return t.shifted(n)
	case name == "now" || n.text("op") == "SVFOP_CURRENT_TIMESTAMP" || n.text("op") == "SVFOP_LOCALTIMESTAMP":
		return t.present(n)
	case n.text("op") == "SVFOP_CURRENT_DATE":
		now, err := t.present(n)
		return t.grid("1d").At(now).Start, err
	}
	return 0, mistakeAt(n.start(), "a constant time is needed here, such as '2026-03-01', '2026-03-01 09:00', current_date - 7 or now() - interval '1 hour'")
}

func (t *translator) present(n *node) (int64, error) {
	if !t.isQuery {
		return 0, n.refuse("a standing metric cannot read the clock; for the last 30 days, set window: 30d and every: 1d beside sql")
	}
	return t.now, nil
}

func (t *translator) startOf(buckets window.Grid, n *node) (int64, error) {
	at, err := t.instant(n)
	return buckets.At(at).Start, err
}

// shifted works out a time plus or minus an interval, or a number of days.
func (t *translator) shifted(n *node) (int64, error) {
	at, err := t.instant(n.child("lexpr"))
	if err != nil {
		return 0, err
	}
	var by interval
	var isDays bool
	if by.days, isDays = n.child("rexpr").integer(); !isDays {
		if by, err = intervalOf(n.child("rexpr")); err != nil {
			return 0, err
		}
	}
	sign := 1
	if n.operator() == "-" {
		sign = -1
	}

	local := time.Unix(at, 0).In(t.dataset.Time.Zone.Location)
	if by.months != 0 || by.days != 0 {
		// A month before 31 March is the last of February, where AddDate would run on into March.
		year, month, day := local.Date()
		month += time.Month(sign * by.months)
		lastDay := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
		local = time.Date(year, month, min(day, lastDay)+sign*by.days, local.Hour(), local.Minute(), local.Second(), 0, local.Location())
	}
	at = local.Unix() + int64(sign*by.seconds)
	if year := time.Unix(at, 0).UTC().Year(); year < 1 || year > 9999 {
		return 0, n.refuse("this gives a time outside the years 1 to 9999")
	}
	return at, nil
}

func (t *translator) spellTime(at int64) string {
	return time.Unix(at, 0).In(t.dataset.Time.Zone.Location).Format(time.DateTime)
}

// interval keeps months and days apart from seconds, since their lengths follow the calendar.
type interval struct{ months, days, seconds int }

var intervalUnits = map[string]interval{
	"second": {seconds: 1}, "sec": {seconds: 1}, "s": {seconds: 1},
	"minute": {seconds: 60}, "min": {seconds: 60}, "m": {seconds: 60},
	"hour": {seconds: 3600}, "hr": {seconds: 3600}, "h": {seconds: 3600},
	"day": {days: 1}, "d": {days: 1},
	"week": {days: 7}, "w": {days: 7},
	"month": {months: 1}, "mon": {months: 1},
	"year": {months: 12}, "y": {months: 12},
}

// qualifiers gives the unit in INTERVAL '7' DAY, by the bit that PostgreSQL has for it.
var qualifiers = map[int]string{1 << 1: "month", 1 << 2: "year", 1 << 3: "day", 1 << 10: "hour", 1 << 11: "minute", 1 << 12: "second"}

var intervalTerm = regexp.MustCompile(`^\s*(\d{1,8})\s*([a-z]+)\s*`)

func intervalOf(n *node) (total interval, err error) {
	mistake := mistakeAt(n.start(), "an interval is needed here, in whole units, such as interval '15 minutes' or interval '7 days'")
	text, ok := n.quoted()
	if n.castType() == "interval" {
		text, ok = n.child("arg").quoted()
		for _, qualifier := range n.child("typeName").list("typmods") {
			bit, _ := qualifier.integer()
			text += " " + qualifiers[bit]
		}
	}
	if !ok || text == "" {
		return total, mistake
	}
	for text = strings.ToLower(text); text != ""; {
		term := intervalTerm.FindStringSubmatch(text)
		if term == nil {
			return total, mistake
		}
		text = text[len(term[0]):]
		name := term[2]
		if len(name) > len("ms") {
			name = strings.TrimSuffix(name, "s")
		}
		unit, known := intervalUnits[name]
		if !known {
			return total, mistake
		}
		count, _ := strconv.Atoi(term[1]) // of at most eight digits
		total.months += count * unit.months
		total.days += count * unit.days
		total.seconds += count * unit.seconds
	}
	return total, nil
}

// size returns the interval as a window's size, if it is one.
func (i interval) size() (string, bool) {
	var text string
	switch i {
	case interval{months: i.months}:
		text = strconv.Itoa(i.months) + "mo"
	case interval{days: i.days}:
		text = strconv.Itoa(i.days) + "d"
	case interval{seconds: i.seconds}:
		text = strconv.Itoa(i.seconds) + "s"
	}
	size, err := window.ParseSize(text)
	return size.String(), err == nil
}
