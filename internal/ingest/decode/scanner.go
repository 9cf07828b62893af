package decode

import (
	"bytes"
	"errors"
	"io"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// scanner reads text a chunk at a time, and leaves the cutting to a cutFunc.
type scanner struct {
	r       io.Reader
	newline byte
	line    int64  // of the first byte not yet cut
	rest    []byte // read, but not yet cut
	eof     bool

	skipping bool // in a line that is too long
	longest  int  // the longest line that is held whole
	// A quote in a line that is not held could open a cell, whose text would then pass for rows.
	skippedQuote bool
}

// A cutFunc adds the whole records at the front of data to c, and returns how
// many bytes it has used. At the end of input it must use them all.
type cutFunc func(c *Chunk, data []byte) (used int, err error)

func (s *scanner) next(c *Chunk, cut cutFunc) error {
	c.Records = c.Records[:0]
	for len(c.Records) == 0 {
		if s.eof && len(s.rest) == 0 {
			return io.EOF
		}
		if err := s.step(c, cut); err != nil {
			return err
		}
	}
	return nil
}

// step fills the chunk's memory with what was left over and then new input, and cuts it.
// What is left over is copied, since the chunk goes on to a parser.
func (s *scanner) step(c *Chunk, cut cutFunc) error {
	if size := len(s.rest) + ChunkSize; cap(c.Buf) < size {
		c.Buf = make([]byte, size+size/16)
	}
	data := c.Buf[:len(s.rest)]
	copy(data, s.rest)
	for !s.eof && len(data) < cap(data) {
		// Not io.ReadFull: it would hide a decompressor's ErrUnexpectedEOF.
		n, err := s.r.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		s.eof = errors.Is(err, io.EOF)
		if err != nil && !s.eof {
			return err
		}
	}
	used, err := cut(c, data)
	s.rest = append(s.rest[:0], data[used:]...)
	return err
}

// cutLine returns the first line of data and the bytes that it takes up, or 0
// if the line's end has not been read yet.
func (s *scanner) cutLine(data []byte) (line []byte, used int) {
	if i := bytes.IndexByte(data, s.newline); i >= 0 {
		return data[:i], i + 1
	}
	if s.eof {
		return data, len(data)
	}
	return nil, 0
}

func longer(record []byte, limit int) bool {
	return len(record) > limit && len(bytes.TrimSuffix(record, []byte("\r"))) > limit
}

// cutLines calls each for the lines of data, and passes over any that is too
// long without holding it. each gets the line and all that follows from its
// start, and returns the bytes that it has used, or 0 to wait for more.
func (s *scanner) cutLines(c *Chunk, data []byte, each func(line, from []byte, size int) int) int {
	pos := 0
	for pos < len(data) {
		line, used := s.cutLine(data[pos:])
		switch {
		case used == 0 && !s.skipping && len(data)-pos <= s.longest+1: // the 1 is a carriage return
			return pos
		case used == 0 || s.skipping || longer(line, s.longest):
			if !s.skipping {
				c.Records = append(c.Records, Record{Line: s.line, Fault: drop.TooLarge})
			}
			s.skipping = used == 0
			if s.skipping {
				line = data[pos:]
			}
			s.skippedQuote = s.skippedQuote || bytes.IndexByte(line, '"') >= 0
			if s.skipping {
				return len(data)
			}
		default:
			used = each(line, data[pos:], used)
			if used == 0 {
				return pos
			}
		}
		pos += used
		s.line++
	}
	return pos
}
