package decode

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// The places of a line's fields in [combinedNames].
const (
	atHost = iota
	atIP
	atUser
	atTime
	atMethod
	atPath
	atQuery
	atProtocol
	atStatus
	atBytes
	atReferrer
	atUserAgent
	atExtra
)

// MostExtras is how many fields of an access log are read after the usual ones.
const MostExtras = 50

var combinedNames = func() []string {
	names := []string{"host", "ip", "user", "time", "method", "path", "query", "protocol", "status", "bytes", "referrer", "user_agent"}
	for i := range MostExtras {
		names = append(names, fmt.Sprint("extra_", i+1))
	}
	return names
}()

// startsCombined reports whether the first line is one of nginx's or Apache's. It
// goes by what the server writes, and holds whatever a visitor has put between.
var startsCombined = regexp.MustCompile(`^\x00*[^\s",;]+ \S+ [^\n]*?\[\d\d/[A-Z][a-z]{2}/\d{4}:\d\d:\d\d:\d\d [-+]\d{4}\] "`).Match

// openCombined reads the common and combined formats. Servers escape line breaks,
// so each line is one request, and a quote never reaches into the next.
func openCombined(sc *scanner, o Options) (*Stream, error) {
	columns, missing, _ := FindColumns(combinedNames, o) // no two names are alike
	if len(missing) > 0 {
		return nil, fmt.Errorf("an access log has no field %s; it has %s and so on", QuoteColumns(missing), strings.Join(combinedNames[:atExtra+2], ", "))
	}
	cut := func(c *Chunk, data []byte) (int, error) {
		return sc.cutLines(c, data, func(line, _ []byte, size int) int {
			if line = trimLogLine(line); len(line) > 0 {
				c.Records = append(c.Records, Record{Data: line, Line: sc.line})
			}
			return size
		}), nil
	}
	return &Stream{
		Format:    Combined,
		Decimal:   o.Decimal,
		next:      func(c *Chunk) error { return sc.next(c, cut) },
		newParser: func() Parser { return &combinedParser{columns: columns} },
	}, nil
}

// trimLogLine also takes off the zeros that pad a log which was truncated while open.
func trimLogLine(line []byte) []byte { return bytes.Trim(line, "\x00 \r") }

// combinedParser reads one line of nginx's or Apache's.
type combinedParser struct {
	columns []int    // of each path, or -1
	fields  [][]byte // of the last line, still escaped
}

func (p *combinedParser) Project(record []byte, out []Value) drop.Reason {
	if !p.parse(record) {
		return drop.Malformed
	}
	for i, column := range p.columns {
		out[i] = Value{}
		if column >= 0 && column < len(p.fields) {
			out[i] = logValue(p.fields[column], unescapeBackslashes)
		}
		if !utf8.Valid(out[i].Text) {
			return drop.BadEncoding
		}
	}
	return drop.None
}

func (p *combinedParser) Whole(record []byte) (Node, drop.Reason) {
	if !p.parse(record) {
		return Node{}, drop.Malformed
	}
	row := Node{Value: Value{Kind: Object}}
	for column, field := range p.fields {
		if column != atHost || field != nil {
			row.Children = append(row.Children, Node{Name: combinedNames[column], Value: logValue(field, unescapeBackslashes)})
		}
	}
	return row, drop.None
}

var space = []byte(" ")

// parse fills p.fields, and reports whether the line is of the format.
func (p *combinedParser) parse(line []byte) bool {
	p.fields = append(p.fields[:0], make([][]byte, atReferrer)...)

	// A visitor chooses the user's name, which may hold spaces, brackets and a
	// whole date, but no bare quote. So the time is what stands just before the first one.
	head, _, found := bytes.Cut(line, []byte(`] "`))
	opener := bytes.LastIndexByte(head, '[')
	if !found || opener < 0 || bytes.IndexByte(line, '\r') >= 0 || !p.parseClient(head[:opener]) {
		return false
	}
	p.fields[atTime] = head[opener+1:]

	request, rest, ok := cutLogField(line[len(head)+2:])
	if !ok {
		return false
	}
	p.parseRequest(request)
	p.fields[atStatus], rest, _ = bytes.Cut(rest, space)
	p.fields[atBytes], rest, _ = bytes.Cut(rest, space)
	if !isCount(p.fields[atStatus]) || len(p.fields[atStatus]) > 3 || !isCount(p.fields[atBytes]) {
		return false
	}
	if len(rest) > 0 && rest[0] != '"' { // the common format, with more after it
		p.fields = append(p.fields, nil, nil)
	}
	for len(rest) > 0 && len(p.fields) < len(combinedNames) {
		var field []byte
		field, rest, ok = cutLogField(rest)
		if !ok {
			return false
		}
		p.fields = append(p.fields, field)
	}
	return true
}

// parseClient reads what comes before the time: perhaps a virtual host, and then
// the address, identd's answer and the user.
func (p *combinedParser) parseClient(text []byte) bool {
	first, rest, _ := bytes.Cut(text, space)
	second, rest, found := bytes.Cut(rest, space)
	// A visitor can make the host an address too, so of two addresses the second is theirs.
	if string(second) != "-" && (!isAddress(first) || isAddress(second)) {
		// Other words in front, such as syslog's or a list of proxies, must not pass for the address.
		rest, found = bytes.CutPrefix(rest, []byte("- "))
		found = found && !bytes.HasSuffix(first, []byte(","))
		p.fields[atHost] = first
		first = second
	}
	p.fields[atIP] = first
	if user := bytes.TrimSpace(rest); string(user) != `""` { // which is how Apache writes an empty name
		p.fields[atUser] = user
	}
	return found
}

func isAddress(text []byte) bool {
	_, err := netip.ParseAddr(string(text))
	return err == nil
}

// parseRequest splits a request line. What is not one, such as a TLS handshake, gives no fields.
func (p *combinedParser) parseRequest(request []byte) {
	method, target, _ := bytes.Cut(request, space)
	var protocol []byte
	if i := bytes.LastIndexByte(target, ' '); i >= 0 && bytes.HasPrefix(target[i+1:], []byte("HTTP/")) {
		protocol = target[i+1:]
		target = target[:i]
	}
	isMethod := len(method) > 0 && !bytes.ContainsFunc(method, func(r rune) bool { return (r < 'A' || r > 'Z') && r != '-' && r != '_' })
	if !isMethod || protocol == nil && byteAt(target, 0) != '/' {
		return
	}
	p.fields[atMethod] = method
	p.fields[atPath], p.fields[atQuery], _ = bytes.Cut(target, []byte("?"))
	p.fields[atProtocol] = protocol
}

// isCount reports whether text is digits, or the dash that stands for none.
func isCount(text []byte) bool {
	return string(text) == "-" || len(text) > 0 && countDigits(text, len(text)) == len(text)
}

// cutLogField takes a word or a quoted text off the front of a line. A word may
// end in quotes, as in host="a b".
func cutLogField(line []byte) (field, rest []byte, ok bool) {
	start := bytes.IndexAny(line, ` "`)
	if start < 0 {
		return line, nil, true
	}
	if line[start] == ' ' {
		return line[:start], bytes.TrimLeft(line[start:], " "), true
	}
	end := start
	for end == start || endsInEscape(line[start:end]) {
		n := bytes.IndexByte(line[end+1:], '"')
		if n < 0 {
			return nil, nil, false
		}
		end += 1 + n
	}
	field = line[:end+1]
	if start == 0 {
		field = line[1:end]
	}
	rest = line[end+1:]
	return field, bytes.TrimLeft(rest, " "), len(rest) == 0 || rest[0] == ' '
}

// logValue returns a field of an access log. If its escapes stand for bytes that
// are not text they stay as written, so that the request still counts.
func logValue(field []byte, unescape func([]byte) []byte) Value {
	if len(field) == 0 || string(field) == "-" {
		return Value{}
	}
	if text := unescape(field); len(text) == len(field) || utf8.Valid(text) {
		return Value{Text, text}
	}
	return Value{Text, field}
}

// unescapeBackslashes undoes nginx's \x22, Apache's \" and \n, and the \u001b of nginx's escape=json.
func unescapeBackslashes(field []byte) []byte {
	if bytes.IndexByte(field, '\\') < 0 {
		return field
	}
	text := make([]byte, 0, len(field))
	for rest := string(field); rest != ""; {
		r, isRune, tail, err := strconv.UnquoteChar(rest, '"')
		switch {
		case rest[0] != '\\' || err != nil:
			text = append(text, rest[0])
			tail = rest[1:]
		case isRune:
			text = utf8.AppendRune(text, r)
		default:
			text = append(text, byte(r))
		}
		rest = tail
	}
	return text
}

// unescapePercents undoes the %20 of a URL. A percent sign that starts no escape is text.
func unescapePercents(field []byte) []byte {
	if bytes.IndexByte(field, '%') < 0 {
		return field
	}
	text := make([]byte, 0, len(field))
	for i := 0; i < len(field); i++ {
		if field[i] == '%' && i+2 < len(field) {
			if decoded, err := hex.AppendDecode(text, field[i+1:i+3]); err == nil {
				text = decoded
				i += 2
				continue
			}
		}
		text = append(text, field[i])
	}
	return text
}
