package ingest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// Summary is what became of the rows of some files. It is for the operator alone.
type Summary struct {
	Records, Events int64 // those that were read, and those of them that were usable
	Drops           drop.Tally
	NeverSeen       []string // fields that no row had, where that is no reason to refuse the files

	usable []int64 // for each metric, the events that it could read
	seen   []bool  // for each path, whether any row had it
}

func (s *Summary) add(b *Batch) {
	s.Records += b.Records
	s.Events += b.Usable()
	s.Drops.Merge(&b.Drops)
	for i, selection := range b.Selections {
		s.usable[i] += int64(len(selection.Rows)) + selection.Passed
	}
	for i, seen := range b.seen {
		s.seen[i] = s.seen[i] || seen
	}
}

// check refuses input that has been read to its end, but on which a run would waste its budget.
func (r *Router) check(s *Summary, mayLackFields bool) error {
	// A path that meets an array is a mistake in the metric, and not in one row.
	for _, c := range s.Drops.Counts() {
		if c.Reason == drop.IntoArray {
			return fmt.Errorf("%s:%d: %s is %v", c.First[0].Source, c.First[0].Line, c.Field, c.Reason)
		}
	}
	var absent []string
	for i, path := range r.paths[:r.needed()] {
		switch {
		case s.seen[i]:
		case r.mayLack(i, s.seen) || mayLackFields && i >= r.firstUsed:
			s.NeverSeen = append(s.NeverSeen, path)
		default:
			absent = append(absent, fmt.Sprintf("%q", path))
		}
	}
	lacksAll := !slices.Contains(s.seen, true)
	switch {
	case s.Records == 0 && mayLackFields:
		return nil
	case s.Records == 0:
		return errors.New("no row is usable: the input has none")
	case lacksAll && !s.unreadable():
		return fmt.Errorf("no row has the field %s; correct its name in the configuration, or %s", strings.Join(absent, " or "), decode.Unwrap)
	case len(absent) > 0 && (!lacksAll || !s.unreadable()):
		return fmt.Errorf("no row has the field %s; correct its name in the configuration", strings.Join(absent, " or "))
	case s.Events == 0 && slices.ContainsFunc(s.Drops.Counts(), func(c *drop.Count) bool { return c.Reason == drop.Malformed }):
		return errors.New("no row is usable; the reasons are above. If this is JSON with an event over several lines, put each on one, such as with jq -c")
	case s.Events == 0 && slices.ContainsFunc(s.Drops.Counts(), func(c *drop.Count) bool { return c.Reason == drop.TooLarge }):
		return errors.New("no row is usable; the reasons are above, and " + decode.Unwrap)
	case s.Events == 0:
		return errors.New("no row is usable; the reasons are above")
	}
	// One such number is a bad row. More are a habit of the whole file, and
	// leaving them out would spend budget on a wrong total.
	for _, c := range s.Drops.Counts() {
		if c.Reason == drop.AmbiguousNumber && c.Events > 1 {
			return fmt.Errorf("%s:%d: %s holds %v", c.First[0].Source, c.First[0].Line, c.Field, c.Reason)
		}
	}
	if i := slices.Index(s.usable, 0); i >= 0 && !mayLackFields {
		return fmt.Errorf("no row is usable for the metric %s; the reasons are above", r.routes[i].Name())
	}
	return nil
}

// unreadable reports whether any row could not be parsed, which would explain fields that were never seen.
func (s *Summary) unreadable() bool {
	return slices.ContainsFunc(s.Drops.Counts(), func(c *drop.Count) bool { return c.Reason.Unreadable() || c.Reason == drop.BadEncoding })
}
