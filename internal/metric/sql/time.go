package sql

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/metric/formula"
	"github.com/noisefloor-dp/noisefloor/window"
)

// truncations gives the units of date_trunc as windows.
var truncations = map[string]string{
	"second": "1s", "minute": "1m", "hour": "1h", "day": "1d", "week": "1w", "month": "1mo", "quarter": "3mo", "year": "1y",
}

func (t *translator) grid(size string) window.Grid {
	parsed, _ := window.ParseSize(size) // callers give only sizes that are valid
	return window.Grid{Size: parsed, Zone: t.dataset.Time.Zone.Location}
}

func (t *translator) misplacedTime(n *node) error {
	return mistakeAt(n.start(), "the time cannot stand here; group by date_trunc('day', %s) or the like, "+
		"take a part with extract(hour FROM %[1]s), or compare it with a constant in WHERE", t.timeColumn())
}

// bucketOf reports whether a node is the event's time, or the start of a bucket that holds
// it, and returns the buckets. Times are whole seconds, so the time itself has those.
func (t *translator) bucketOf(n *node) (buckets window.Grid, ok bool, err error) {
	args := n.list("args")
	switch name := n.function(); {
	case t.isColumn(n, t.timeColumn()):
		return t.grid("1s"), true, nil
	case n.castType() == "timestamp" || n.castType() == "timestamptz":
		return t.bucketOf(n.child("arg"))
	case n.castType() == "date":
		return t.coarsen(n.child("arg"), t.grid("1d"), true)
	case name == "date" && len(args) == 1:
		return t.coarsen(args[0], t.grid("1d"), true)
	case name == "timezone" && len(args) == 2:
		buckets, ok, err = t.bucketOf(args[1])
		if zone, _ := args[0].quoted(); ok && zone != t.dataset.Time.Zone.String() {
			err = args[0].refuse("times are in the dataset's zone, %s; leave out AT TIME ZONE", t.dataset.Time.Zone)
		}
		return buckets, ok, err
	case name == "date_trunc" && len(args) == 2:
		if buckets, err = t.truncation(args[0]); err != nil {
			return buckets, false, err
		}
		return t.coarsen(args[1], buckets, false)
	case name == "date_bin" && (len(args) == 2 || len(args) == 3):
		if buckets, err = t.bins(n); err != nil {
			return buckets, false, err
		}
		return t.coarsen(args[1], buckets, false)
	}
	return buckets, false, nil
}

// coarsen puts a time in larger buckets. A cast to a date leaves weeks and months as they are.
func (t *translator) coarsen(n *node, outer window.Grid, isCast bool) (window.Grid, bool, error) {
	inner, ok, err := t.bucketOf(n)
	switch {
	case !ok || err != nil || inner.Size.Tiles(outer.Size):
		return outer, ok, err
	case isCast && outer.Size.Tiles(inner.Size):
		return inner, true, nil
	}
	return outer, true, n.refuse("buckets of %v do not fit into those of %v; use only one of them", inner.Size, outer.Size)
}

func (t *translator) truncation(unit *node) (window.Grid, error) {
	text, _ := unit.quoted()
	size, ok := truncations[strings.TrimSuffix(strings.ToLower(text), "s")]
	if !ok {
		return window.Grid{}, unit.refuse("the unit must be 'second', 'minute', 'hour', 'day', 'week', 'month', 'quarter' or 'year'")
	}
	return t.grid(size), nil
}

// bins returns the buckets of date_bin. Windows have fixed edges, so its origin must be one of those.
func (t *translator) bins(n *node) (window.Grid, error) {
	args := n.list("args")
	stride, err := intervalOf(args[0])
	if err != nil {
		return window.Grid{}, err
	}
	size, ok := stride.size()
	if !ok {
		return window.Grid{}, args[0].refuse("the width must be from a second to 100 years, in one of seconds, days or months, such as '15 minutes'")
	}
	bins := t.grid(size)
	if len(args) == 2 {
		return bins, nil
	}
	origin, err := t.instant(args[2])
	if edge := bins.At(origin).Start; err == nil && edge != origin {
		err = mistakeAt(args[2].start(), "windows of %s have fixed edges, and this is not one; use '%s', or leave the origin out", size, t.spellTime(edge))
	}
	return bins, err
}

// timeSpan reports whether a comparison is of the event's time, and returns when it holds.
// For <> it returns when it does not.
func (t *translator) timeSpan(left *node, operator string, right *node) (span window.Span, ok bool, err error) {
	buckets, ok, err := t.bucketOf(left)
	if !ok && err == nil {
		left, right = right, left
		operator = comparisons[operator].swapped
		buckets, ok, err = t.bucketOf(left)
	}
	if !ok || err != nil {
		return span, false, err
	}
	limit, err := t.instant(right)
	if err != nil {
		return span, true, err
	}

	// The first buckets that start after the limit, and at it or after.
	after := buckets.At(limit).End
	from := buckets.At(limit - 1).End
	span = spans.Always
	switch operator {
	case ">":
		span.Start = after
	case ">=":
		span.Start = from
	case "<":
		span.End = from
	case "<=":
		span.End = after
	default:
		span = window.Span{Start: from, End: after}
	}
	return span, true, nil
}

// during returns the test of whether an event lies in a span.
func during(span window.Span) test {
	t := isTrue
	compare := func(operator string, limit int64) test {
		at := numberCode(strconv.FormatInt(limit, 10))
		return test{infix(call("epoch"), operator, at), infix(call("epoch"), comparisons[operator].opposite, at)}
	}
	if span.Start != spans.Always.Start {
		t = t.and(compare(">=", span.Start))
	}
	if span.End != spans.Always.End {
		t = t.and(compare("<", span.End))
	}
	return t
}

// narrow reports whether one of WHERE's conditions is a range of time, and narrows the query's to it.
func (t *translator) narrow(n *node) (ok bool, err error) {
	left := n.child("lexpr")
	right := n.child("rexpr")
	limits := map[string]*node{}
	if _, compares := comparisons[n.operator()]; compares && n.operator() != "<>" && left != nil {
		limits[n.operator()] = right
	}
	if ends := right.list("items"); n.text("kind") == "AEXPR_BETWEEN" {
		limits[">="] = ends[0]
		limits["<="] = ends[1]
	}
	for _, operator := range slices.Sorted(maps.Keys(limits)) {
		span, isTime, err := t.timeSpan(left, operator, limits[operator])
		if !isTime || err != nil {
			return false, err
		}
		if !t.isQuery {
			return false, mistakeAt(n.start(), "a standing metric has no range of time; leave this out, and set backfill_from beside sql to give it a history")
		}
		t.span = spans.Overlap(t.span, span)
		if t.span.Start >= t.span.End {
			return false, mistakeAt(n.start(), "this leaves no time in the range; check the dates and their order")
		}
	}
	return len(limits) > 0, nil
}

// timeParts gives what extract can take, as formulas, each with the longest bucket that keeps it.
var timeParts = map[string]struct {
	code code
	kept string
}{
	"minute":  {call("minute"), "1m"},
	"hour":    {call("hour"), "1h"},
	"day":     {call("day"), "1d"},
	"dow":     {choice(infix(call("weekday"), "==", atom("7")), atom("0"), call("weekday")), "1d"},
	"isodow":  {call("weekday"), "1d"},
	"month":   {call("month"), "1mo"},
	"quarter": {call("ceil", infix(call("month"), "/", atom("3"))), "3mo"},
	"year":    {call("year"), "1y"},
	"epoch":   {call("epoch"), "1s"},
}

func (s *scope) extract(unit, from *node) (value, error) {
	name, _ := unit.quoted()
	part, known := timeParts[strings.ToLower(name)]
	if !known {
		return null, unit.refuse("the part must be minute, hour, day, dow, isodow, month, quarter, year or epoch; for weeks, group by date_trunc('week', %s)", s.timeColumn())
	}
	buckets, isTime, err := s.bucketOf(from)
	switch {
	case err != nil:
		return null, err
	case s.released != nil:
		return null, notGrouped(from)
	case !isTime || !buckets.Size.Tiles(s.grid(part.kept).Size):
		return null, mistakeAt(from.start(), "a part can be taken only of the event's own time, as in extract(hour FROM %s)", s.timeColumn())
	}
	return value{typ: formula.Number, code: part.code, null: isFalse}, nil
}
