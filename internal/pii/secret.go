package pii

import (
	"bytes"
	"strings"
)

// keyPrefix returns how many characters must follow a word and its separator
// for them to be a key, or 0 if no key starts so.
func keyPrefix(word []byte, separator byte) int {
	switch separator {
	case '_':
		switch string(word) {
		case "nf", "ghp", "gho", "ghu", "ghs", "ghr", "whsec", "npm", "hf", "sk", "rk", "github":
			return 16
		}
	case '-':
		switch string(word) {
		case "xoxb", "xoxp", "xoxa", "xoxr", "xoxs", "xoxe", "xapp":
			return 10
		case "glpat", "sk":
			return 20
		}
	}
	return 0
}

// key finds a key or a token that starts with the given word.
func (s *scanner) key(start, end int) {
	if start < s.keysRead {
		return
	}
	switch least := keyPrefix(s.text[start:end], s.at(end)); {
	case least > 0:
		s.keysRead = s.token(end, "_-")
		if s.keysRead-end > least && s.looksRandom(end, s.keysRead) {
			s.add(Secret, start, s.keysRead)
		}
	case end-start == len("bearer") && s.at(end) == ' ' && s.hasFolded(start, "bearer"):
		s.credentials(end + 1)
	case end-start == 20 && (s.has(start, "AKIA") || s.has(start, "ASIA")) && s.skip(start, upper|digit) == end: // AWS
		s.add(Secret, start, end)
	case s.has(start, "AIza"): // Google
		s.keysRead = s.token(end, "_-")
		if s.keysRead-start >= 39 {
			s.add(Secret, start, s.keysRead)
		}
	case s.has(start, "eyJ"): // a JWT, whose header starts {"
		s.keysRead = s.token(end, "_-.")
		token := s.text[start:s.keysRead]
		jwt := bytes.TrimRight(token, ".")
		if len(jwt) >= 20 && bytes.Count(token, []byte(".")) >= 2 {
			s.add(Secret, start, start+len(jwt))
		}
	}
}

// credentials finds what follows the scheme in an Authorization header.
func (s *scanner) credentials(start int) {
	end := s.token(start, "_-.~+/=")
	for s.at(end-1) == '.' {
		end--
	}
	if end-start >= 20 || end-start >= 6 && s.looksRandom(start, end) {
		s.add(Secret, start, end)
		s.keysRead = end
	}
}

// token returns the end of a run of letters, digits and the given punctuation.
func (s *scanner) token(i int, punctuation string) int {
	for s.is(i, alnum) || strings.IndexByte(punctuation, s.at(i)) >= 0 {
		i++
	}
	return i
}

// looksRandom tells a key from words, such as those of nf_conntrack_max.
func (s *scanner) looksRandom(start, end int) bool {
	for i := start + 1; i < end; i++ {
		if s.is(i, digit|upper) {
			return true
		}
	}
	return s.skip(start+1, letter)-start > 24
}

// privateKey finds a PEM block. One that was cut short goes to the end of the text.
func (s *scanner) privateKey(start int) {
	const begin, dashes = "-----BEGIN ", "-----"
	if start < s.keysRead || !s.has(start, begin) {
		return
	}
	label, _, _ := bytes.Cut(s.text[start+len(begin):min(start+64, len(s.text))], []byte(dashes))
	if !bytes.Contains(label, []byte("PRIVATE KEY")) {
		return
	}
	_, rest, _ := bytes.Cut(s.text[start:], []byte("-----END "))
	_, rest, _ = bytes.Cut(rest, []byte(dashes))
	s.keysRead = len(s.text) - len(rest)
	s.add(Secret, start, s.keysRead)
}

// urlPassword finds the password in the user:password@host at i.
func (s *scanner) urlPassword(i int) {
	colon := -1 // the first
	at := -1    // the last, since a password may hold one
	for ; s.at(i) > ' ' && strings.IndexByte(`/"<>`, s.at(i)) < 0; i++ {
		if c := s.at(i); c == ':' && colon < 0 {
			colon = i
		} else if c == '@' {
			at = i
		} else if c == '?' && s.is(i-1, digit) && s.skip(colon+1, digit) == i {
			break // that was a port, and this is the query
		}
	}
	if colon >= 0 && at > colon+1 {
		s.add(Secret, colon+1, at)
	}
}

// secretNames are how the names of secrets end. Prose uses some before a colon,
// as in "bad token: expired".
var secretNames = [...]struct {
	suffix  string
	inProse bool
}{
	{"password", false}, {"passwd", false}, {"pwd", false}, {"passphrase", false}, {"passwort", false}, {"密码", false},
	{"apikey", false}, {"api_key", false}, {"api-key", false}, {"secretkey", false}, {"secret_key", false},
	{"accesskey", false}, {"access_key", false}, {"accountkey", false}, {"private_key", false},
	{"secret", true}, {"token", true},
}

// assignment finds the value in password=value or "password": "value". The sign
// lies from sign to i.
func (s *scanner) assignment(sign, i int) {
	name := sign
	for name > sign-3 && strings.IndexByte(` "'\`, s.at(name-1)) >= 0 {
		name--
	}
	last := lower(s.at(name - 1))
	if sign < s.valuesRead || classes[last] == digit {
		return
	}
	for j := range secretNames {
		n := &secretNames[j]
		if last != n.suffix[len(n.suffix)-1] || !s.hasFolded(name-len(n.suffix), n.suffix) {
			continue
		}
		start, end, quoted := s.assigned(i)
		switch string(s.text[start:end]) {
		case "", "null", "true", "false", "[secret]":
		default:
			s.valuesRead = end
			if !n.inProse || quoted || s.at(i) != ' ' || end-start >= 8 && s.looksRandom(start, end) {
				s.add(Secret, start, end)
			}
		}
		return
	}
	if last == 'n' && s.hasFolded(name-len("authorization"), "authorization") {
		if start, _, _ := s.valueStart(i); s.hasFolded(start, "basic ") || s.hasFolded(start, "token ") {
			s.credentials(start + len("basic "))
		}
	}
}

// valueStart skips the spaces and any opening quote at i.
func (s *scanner) valueStart(i int) (start int, quote byte, escaped bool) {
	for s.at(i) == ' ' || s.at(i) == '\t' {
		i++
	}
	if s.has(i, `\"`) {
		return i + 2, '"', true
	}
	if c := s.at(i); c == '"' || c == '\'' {
		return i + 1, c, false
	}
	return i, 0, false
}

// assigned returns the value at i: all that is in its quotes, or else all before
// a space or the next name=.
func (s *scanner) assigned(i int) (start, end int, quoted bool) {
	start, quote, escaped := s.valueStart(i)
	end = start
	for ; end < len(s.text); end++ {
		switch c := s.text[end]; {
		case escaped && s.has(end, `\"`), quote != 0 && (c == quote || c == '\n'):
			return start, end, true
		case quote != 0 && c == '\\' && end+1 < len(s.text):
			end++
		case quote != 0:
		case c <= ' ', c == '"', c == ',' && (s.at(end+1) == '"' || s.at(end+1) == ' '), s.has(end, "，"), s.has(end, "。"),
			(c == '&' || c == ';') && s.at(s.token(end+1, "_")) == '=':
			return start, end, false
		}
	}
	return start, end, quote != 0
}
