package starter

import (
	"bytes"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// messageNouns are what trackers call the id that they give a message, surest first. A bare uuid has none.
var messageNouns = []string{"insert", "message", "event", ""}

// messageID returns the column that is clearly a tracker's id for each message, or nil. A wrong
// one would drop real events, so it must be named as one, look random, and repeat only in copies.
func (s *sample) messageID(p person, times []*timeColumn) *column {
	// A message that is sent again may arrive at another time, and be stored under another id.
	mayDiffer := func(c *column) bool {
		return isMessageName(c) || slices.ContainsFunc(times, func(t *timeColumn) bool { return t.column == c })
	}
	compared := slices.DeleteFunc(slices.Clone(s.columns), mayDiffer)
	for _, noun := range messageNouns {
		for _, c := range s.columns {
			if !isMessageName(c) || lastSubject(c).noun != noun || p.has(c.path) || !c.mostly(looksRandom) {
				continue
			}
			id := newIDColumn(c)
			common := id.rows >= manyValues && 20*id.rows >= 19*s.rows
			// Where nobody comes twice, a bare uuid could as well be the person's.
			ownID := noun != "" || p.columns[0].repeats()
			if common && ownID && 10*id.count >= 9*id.rows && id.repeatsOnlyInCopies(compared) {
				return c
			}
		}
	}
	return nil
}

// lastSubject reads the last part of a column's path alone.
func lastSubject(c *column) subject { return subjectOf(c.path[strings.LastIndex(c.path, ".")+1:]) }

func isMessageName(c *column) bool {
	s := lastSubject(c)
	if s.noun == "" {
		return strings.EqualFold(c.path, "uuid")
	}
	// Among an event's properties, a message or an event is the product's own: a chat, or a concert.
	placed := s.noun == "insert" || !strings.Contains(c.path, ".")
	return s.isID && !s.qualified && placed && slices.Contains(messageNouns, s.noun)
}

// looksRandom tells a generated id from a counter, which starts again on each device.
func looksRandom(v decode.Value) bool {
	const shortest = 16
	return len(v.Text) >= shortest && v.Kind == decode.Text && len(bytes.Trim(v.Text, "0123456789")) > 0
}

// repeatsOnlyInCopies reports whether the rows that share an id are the same in some other columns.
func (c *idColumn) repeatsOnlyInCopies(columns []*column) bool {
	first := make([]int, c.count+1) // each id's first row, counted from 1
	for row, id := range c.ids {
		if id == 0 || first[id] == 0 {
			first[id] = row + 1
			continue
		}
		for _, other := range columns {
			if !bytes.Equal(other.values[row].Text, other.values[first[id]-1].Text) {
				return false
			}
		}
	}
	return true
}
