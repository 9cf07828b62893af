package formula

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// The functions here give a piece of a text. Each reads a limited number of bytes from
// its start, so the text may have any length. A piece of composed text is composed, and
// changing case moves no cut, so each piece can be rebuilt from its text in any form.

const (
	// MaxPrefix is the most characters that prefix takes.
	MaxPrefix = 256
	// maxPadding is the most space that a host or a path may have at one end. No URL
	// has any, and a label would have to trim it at a cost for each byte.
	maxPadding = 32
)

func (c *Compiler) prefixCall(s *scope, text, count *node) (*part, error) {
	if count.whole == nil || !count.whole.IsInt64() || count.whole.Int64() < 1 || count.whole.Int64() > MaxPrefix {
		return nil, fmt.Errorf("prefix needs a number of characters from 1 to %d, as in prefix(postcode, 3)", MaxPrefix)
	}
	p, err := c.compile(s, text, Text)
	if err != nil {
		return nil, err
	}
	return prefix(p, int(count.whole.Int64())), nil
}

func prefix(p *part, characters int) *part {
	longest := min(p.longest, utf8.UTFMax*characters)
	cut := textPart(stepWork+countByteWork*float64(longest), longest, func(e *Event) []byte {
		text := p.text(e)
		end := 0
		for n := 0; n < characters && end < len(text); n++ {
			_, size := utf8.DecodeRune(text[end:])
			end += size
		}
		return text[:end]
	}, p)
	cut.padding = longest
	cut.rebuild = func(c *Compiler, f form) *part { return prefix(c.inForm(f, p), characters) }
	return cut
}

// urlPiece compiles host or path. It fails if the URL's query does not start
// within the limit on text, since the piece might go on beyond that.
func (c *Compiler) urlPiece(piece func(url []byte) []byte, p *part) *part {
	limit := c.maxText
	read := min(p.longest, limit)
	cut := textPart(urlWork+urlByteWork*float64(read), max(read, len(rootPath)), nil, p)
	cut.text = func(e *Event) []byte {
		text := p.text(e)
		url := before(before(text[:min(len(text), limit+1)], '?'), '#')
		found := piece(url)
		if len(url) > limit || isPadded(found) {
			e.Fail(drop.BadValue, p.field)
			return nil
		}
		return found
	}
	cut.padding = 2 * maxPadding
	cut.rebuild = func(c *Compiler, f form) *part { return c.urlPiece(piece, c.inForm(f, p)) }
	return cut
}

// host compiles host, whose result is in lower case.
func (c *Compiler) host(p *part) *part {
	cut := c.urlPiece(hostOf, c.inForm(lowered, p))
	cut.cased = true
	cut.inForms[lowered] = cut
	return cut
}

func before(text []byte, mark byte) []byte {
	if i := bytes.IndexByte(text, mark); i >= 0 {
		return text[:i]
	}
	return text
}

// isPadded reports whether either end of a text is space for maxPadding bytes. The
// cut may fall inside a character, and what is left of that is no space.
func isPadded(text []byte) bool {
	if len(text) < maxPadding {
		return false
	}
	head := bytes.TrimLeftFunc(text[:maxPadding], unicode.IsSpace)
	tail := bytes.TrimRightFunc(text[len(text)-maxPadding:], unicode.IsSpace)
	return min(len(head), len(tail)) < utf8.UTFMax
}

// splitURL splits a URL that has no query or fragment. One with no scheme starts
// with its host, as example.com/docs does, unless it starts with a single slash.
func splitURL(url []byte) (authority, path []byte) {
	scheme := before(url, '/')
	rest := url[len(scheme):]
	if bytes.HasPrefix(rest, []byte("//")) && (len(scheme) == 0 || scheme[len(scheme)-1] == ':') {
		url = rest[len("//"):]
	}
	authority = before(url, '/')
	return authority, url[len(authority):]
}

// hostOf leaves out the user, the password and the port.
func hostOf(url []byte) []byte {
	host, _ := splitURL(url)
	host = host[bytes.LastIndexByte(host, '@')+1:]
	if bytes.HasPrefix(host, []byte("[")) { // an IPv6 address has colons of its own
		return before(host[1:], ']')
	}
	return before(host, ':')
}

var rootPath = []byte("/")

// pathOf gives example.com the same path as example.com/ has.
func pathOf(url []byte) []byte {
	authority, path := splitURL(url)
	if len(path) == 0 && len(authority) > 0 {
		return rootPath
	}
	return path
}
