package decode

import (
	"bytes"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/vector"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// lineCutter cuts JSON Lines, and lines of any length that hold objects with
// nothing between them, as Firehose writes.
//
// Each line settles for itself which it is. Within a line, [nextObject] finds an
// object without following the one before it, so a broken one is dropped alone.
type lineCutter struct {
	*scanner
	check   *jsonParser  // nil until a line holds several objects
	marks   vector.Marks // the line breaks and opening braces of the data that is being cut
	midLine bool         // the line under way has been cut in part
	joined  bool         // it is being cut into objects
}

// lookAround is how much is kept of a piece that is too large, so that the start
// of the next object is known even if it lies across two chunks.
const lookAround = 1024

func (l *lineCutter) next(c *Chunk) error { return l.scanner.next(c, l.cut) }

func (l *lineCutter) cut(c *Chunk, data []byte) (int, error) {
	pos := 0
	l.marks.Find(data, l.newline, '{', '{')
	for pos < len(data) {
		line, used, hasLooseBrace := l.nextLine(data, pos)
		// Nearly every line is plainly one object, and this is the path that it takes.
		if used > 0 && !hasLooseBrace && data[pos] == '{' && used <= MaxRecord && !l.midLine {
			c.Add(line, l.line, drop.None)
			pos += used
			l.line++
			continue
		}
		ended := used > 0
		if !ended {
			line = data[pos:]
		}
		if !l.midLine {
			long := longer(line, MaxRecord)
			if !ended && !long {
				return pos, nil
			}
			// A line that does not start as an object may be anybody's text, so nothing in it is an event.
			start := skipSpace(line, 0)
			isObject := byteAt(line, start) == '{'
			l.joined = isObject && (long || holdsSeveral(line, start))
			if !l.joined && (isObject || long || len(bytes.TrimSpace(line)) > 0) {
				l.add(c, line)
			}
		}
		taken := len(line)
		if l.joined {
			taken = l.cutJoined(c, line, ended)
		}
		l.midLine = !ended
		if !ended {
			return pos + taken, nil
		}
		pos += used
		l.line++
	}
	return pos, nil
}

// nextLine is [scanner.cutLine] for the line at pos, which is where the marks have got to.
// It also reports whether [nextLooseBrace] would find anything in the line.
func (l *lineCutter) nextLine(data []byte, pos int) (line []byte, used int, hasLooseBrace bool) {
	for i := l.marks.Next(); i >= 0; i = l.marks.Next() {
		if data[i] != '{' {
			return data[pos:i], i + 1 - pos, hasLooseBrace
		}
		if i > pos && isLoose(data[pos:i]) {
			hasLooseBrace = true
		}
	}
	line, used = l.cutLine(data[pos:])
	return line, used, hasLooseBrace
}

func (l *lineCutter) add(c *Chunk, data []byte) {
	if longer(data, MaxRecord) {
		c.Add(nil, l.line, drop.TooLarge)
		return
	}
	c.Add(data, l.line, drop.None)
}

// cutJoined adds the objects in all or part of a line, and returns the bytes that it has used.
func (l *lineCutter) cutJoined(c *Chunk, line []byte, ended bool) int {
	pos := 0
	for {
		end := nextObject(line, pos)
		if end == len(line) && !ended {
			break
		}
		if !l.skipping {
			l.addPiece(c, line[pos:end])
		}
		l.skipping = false
		if end == len(line) {
			return end
		}
		pos = end
	}
	if !l.skipping && len(line)-pos <= MaxRecord+lookAround {
		return pos
	}
	if !l.skipping {
		l.add(c, line[pos:])
	}
	l.skipping = true
	return max(pos, len(line)-lookAround)
}

// addPiece adds the whole objects that a piece starts with, and then any rest as one bad record.
func (l *lineCutter) addPiece(c *Chunk, piece []byte) {
	if len(piece) > MaxRecord+lookAround { // as it would be had a chunk ended in it
		l.add(c, piece)
		return
	}
	if l.check == nil {
		l.check = &jsonParser{}
	}
	for pos := skipSpace(piece, 0); pos < len(piece); {
		end := bad
		if piece[pos] == '{' {
			end = l.check.object(piece, pos, 1, vector.None, nil, nil)
		}
		if end == bad {
			end = len(piece)
		}
		l.add(c, piece[pos:end])
		pos = skipSpace(piece, end)
	}
}

// holdsSeveral reports whether a line may have more than the object at start.
func holdsSeveral(line []byte, start int) bool {
	for i := nextLooseBrace(line, start); i < len(line); i = nextLooseBrace(line, i) {
		if opensKey(line, i) || line[i-1] == '}' {
			return true
		}
	}
	return false
}

// nextObject returns the place of the first brace after from that cannot lie
// inside a valid object, or the line's length. So no text in an event can pass for another.
//
// In a string, a quote straight after a brace would end the string, and no key
// could follow it. Outside strings, an inner object follows a colon, a comma or a bracket.
func nextObject(line []byte, from int) int {
	i := nextLooseBrace(line, from)
	for i < len(line) && !opensKey(line, i) {
		i = nextLooseBrace(line, i)
	}
	return i
}

// nextLooseBrace returns the place of the first opening brace after from that follows
// something other than a colon, a comma, a bracket or a line break, or the text's length.
func nextLooseBrace(text []byte, from int) int {
	for i := from + 1; i < len(text); i++ {
		n := bytes.IndexByte(text[i:], '{')
		if n < 0 {
			break
		}
		i += n
		if isLoose(text[from:i]) {
			return i
		}
	}
	return len(text)
}

// isLoose reports whether a brace after some text could not open an inner object, or a line.
func isLoose(before []byte) bool {
	for i := len(before) - 1; i >= 0; i-- {
		if b := before[i]; !isSpace(b) {
			return b != ':' && b != ',' && b != '[' && b != '\n'
		}
	}
	return false
}

// opensKey reports whether the brace at i is followed by a quote that cannot be the end of a string.
func opensKey(line []byte, i int) bool {
	quote := skipSpace(line, i+1)
	b := byteAt(line, quote+1)
	return byteAt(line, quote) == '"' && b > ' ' && b != ',' && b != ':' && b != ']' && b != '}'
}
