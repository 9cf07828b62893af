package decode

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"
)

const (
	headerLines = 100  // how far down the header may stand, under titles and notes
	headerCells = 1000 // how far along it a name may hold a line break
)

var delimiters = []string{",", ";", "\t", "|", Whitespace}

// header is one way to read one line as the header.
type header struct {
	table
	line, end int // its number from 0, and the offset just past it
}

func openCSV(sc *scanner, o Options) (*Stream, error) {
	var h header
	var line []byte
	err := sc.step(&Chunk{Buf: make([]byte, MaxRecord)}, func(_ *Chunk, data []byte) (used int, err error) {
		h, err = findHeader(data, sc.newline, o)
		line = bytes.TrimSuffix(data[:h.end], []byte{sc.newline})
		line = line[bytes.LastIndexByte(line, sc.newline)+1:]
		return h.end, err
	})
	if err != nil {
		return nil, err
	}
	sc.line += int64(h.line) + 1

	// TSV has no quoting of its own. Spreadsheets add some, but quote a header only if they quote all text.
	h.strayQuotes = h.delimiter == "\t" && bytes.IndexByte(line, '"') < 0
	if o.Multiline != nil {
		h.strayQuotes = !*o.Multiline
	}

	s := &Stream{Format: CSV, Delimiter: h.delimiter, Decimal: o.Decimal, newParser: func() Parser { return h.parser() }}
	s.Layout = Layout{Header: h.names[:h.named], CRLF: bytes.HasSuffix(line, []byte("\r"))}
	if s.Decimal == DecimalUnset && h.delimiter == ";" {
		s.Decimal = decimalLikelyComma
	}
	parser := h.parser()
	rows := &rowCutter{
		scanner:   sc,
		rows:      parser,
		blank:     " \t\r" + string(parser.splitter.delimiter),
		headers:   newHeaderCheck(parser, line, o),
		strays:    newStrayCheck(h.parser(), o),
		multiline: o.Multiline,
	}
	s.next = func(c *Chunk) error { return sc.next(c, rows.cut) }
	return s, nil
}

// csvNewline returns how the first line ends. Later lines have no say, since a
// cell may hold either character.
func csvNewline(head []byte) byte {
	quoted := false
	for i, b := range head {
		if b == '"' {
			quoted = !quoted
		}
		if quoted || b != '\r' && b != '\n' {
			continue
		}
		if !bytes.HasPrefix(bytes.TrimLeft(head[i:], "\r"), []byte("\n")) {
			return '\r'
		}
		break
	}
	return '\n'
}

// findHeader returns the first line that names all the required columns.
func findHeader(data []byte, newline byte, o Options) (header, error) {
	candidates := readHeaders(data, newline, o.Delimiter)
	if len(o.Paths) == 0 {
		return guessHeader(candidates)
	}
	var closest []string // the fewest required columns that any line lacks
	for i, h := range candidates {
		columns, missing, err := FindColumns(h.names, o)
		if len(missing) == 0 {
			h.columns = columns
			if h.delimiter == Whitespace && isTitle(h, candidates[i+1:], data, o) {
				continue
			}
			return h, err
		}
		if closest == nil || len(missing) < len(closest) {
			closest = missing
		}
	}
	if closest == nil {
		closest = o.Paths[:o.Required]
	}
	// The line may be data and not a header, so none of it is quoted.
	fix := "correct the name in the configuration, or set input.delimiter"
	if start := data[:min(len(data), 4096)]; bytes.IndexByte(start, 0) >= 0 || !utf8.Valid(start[:endOfLine(start, 0, newline)]) {
		fix = "the file is not UTF-8, so set input.encoding, such as windows-1252 or utf-16le"
	} else if bytes.Contains(start, []byte("\n{")) {
		fix = "if this is JSON Lines with a bad first line, remove that line or set input.format: jsonl"
	}
	return header{}, fmt.Errorf("no header in the first %d lines has the column %s; %s", headerLines, QuoteColumns(closest), fix)
}

// isTitle reports whether a line of words, such as "Orders by user and date", has
// the real header under it. No event may stand between, so none has a say.
func isTitle(line header, later []header, data []byte, o Options) bool {
	for _, h := range later {
		if h.end > line.end && countDigits(data[line.end:h.end], timeDigits) == timeDigits {
			break
		}
		if _, missing, _ := FindColumns(h.names, o); len(missing) == 0 && h.delimiter != Whitespace {
			return true
		}
	}
	return false
}

// readHeaders returns each of the first lines, split by each delimiter that it may have.
func readHeaders(data []byte, newline byte, delimiter string) []header {
	tried := delimiters
	if delimiter != "" {
		tried = []string{delimiter}
	}
	var out []header
	pos := 0
	for line := 0; line < headerLines && pos < len(data); line++ {
		for _, d := range tried {
			s := newSplitter(d, headerCells)
			length, state := s.split(data[pos:], newline, doubled)
			if state != rowWhole || s.filled() == 0 {
				continue
			}
			h := header{
				table: table{delimiter: d, newline: newline, named: s.filled()},
				line:  line + bytes.Count(data[pos:pos+length], []byte{newline}),
				end:   min(pos+length+1, len(data)),
			}
			for _, c := range s.cells {
				h.names = append(h.names, string(c.text()))
			}
			out = append(out, h)
		}
		pos = endOfLine(data, pos, newline) + 1
	}
	return out
}

// guessHeader serves a first look at a file, when no column is known. It takes
// the shape that most lines have, and the first line that fills it.
func guessHeader(candidates []header) (header, error) {
	type shape struct {
		delimiter string
		cells     int
	}
	lines := map[shape]int{}
	var best shape
	var bestScore int
	for _, h := range candidates {
		s := shape{h.delimiter, len(h.names)}
		lines[s]++
		score := 4 * lines[s]
		if h.delimiter == Whitespace { // text with spaces is commoner than aligned columns
			score = lines[s]
		}
		if h.named > 1 && score > bestScore {
			best = s
			bestScore = score
		}
	}
	// A spreadsheet pads lines with empty cells, and not always the header and the rows alike.
	filled := 0
	for _, h := range candidates {
		if h.delimiter == best.delimiter && len(h.names) == best.cells && h.holdsTime() && (filled == 0 || h.named < filled) {
			filled = h.named
		}
	}
	var found header
	most := 0
	for _, h := range candidates {
		named := len(slices.DeleteFunc(slices.Clone(h.names), func(n string) bool { return n == "" }))
		wideEnough := len(h.names) >= best.cells || filled > 0 && h.named >= filled && !h.holdsTime()
		// A later line must be clearly fuller, or a nameless index column would make the
		// first row of data the header. However many are nameless, an event never displaces names.
		displaces := named > most+1 && (!h.holdsTime() || found.holdsTime())
		if len(found.names) < best.cells && named > most && !h.holdsTime() { // that was a title
			displaces = true
		}
		if h.delimiter == best.delimiter && wideEnough && named > 1 && (most == 0 || displaces) {
			found = h
			most = named
		}
	}
	if most == 0 {
		return header{}, errors.New("no header with two or more columns was found")
	}
	return found, nil
}

// holdsTime reports whether a line has a cell that starts as a date or a Unix time
// does, and so is likelier an event than a header. A year alone may name a column.
func (h header) holdsTime() bool { return slices.ContainsFunc(h.names, startsAsTime) }

var startsAsTime = regexp.MustCompile(`^(\d{5}|\d+[-/. ]\w+[-/. ]\d\d|[A-Z][a-z]+ \d\d?, \d{4})`).MatchString
