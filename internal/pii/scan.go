package pii

// The classes of a byte.
const (
	digit     = 1 << iota
	hexLetter // a to f
	farLetter // g to z
	upper
	trigger // punctuation that stands inside or just before some kind of value

	letter = hexLetter | farLetter
	alnum  = digit | letter
	hex    = digit | hexLetter
)

var classes = func() (table [256]uint8) {
	for c := '0'; c <= '9'; c++ {
		table[c] = digit
	}
	for c := 'a'; c <= 'z'; c++ {
		table[c] = farLetter
		if c <= 'f' {
			table[c] = hexLetter
		}
		table[c-'a'+'A'] = table[c] | upper
	}
	for _, c := range []byte("@%:=-\\\xef") { // the last starts a full-width colon
		table[c] = trigger
	}
	return table
}()

// scanner is one search of one text.
type scanner struct {
	text  []byte
	spans []Span

	// How far each family of values has read. None starts again before there,
	// which keeps the search linear, yet one family may overlap another.
	numbersRead, hexRead, keysRead, valuesRead int
}

func (s *scanner) add(kind Kind, start, end int) { s.spans = append(s.spans, Span{kind, start, end}) }

// scan makes the one pass over the text, and stops at each word and each trigger.
func (s *scanner) scan() {
	text := s.text
	for i := 0; i < len(text); {
		class := classes[text[i]]
		if class&alnum == 0 {
			if class == trigger {
				i = s.punctuation(i)
			}
			i++
			continue
		}
		start := i
		i++
		for i < len(text) && classes[text[i]]&alnum != 0 {
			class |= classes[text[i]]
			i++
		}
		// Most words are letters before a space, and only these can start a value.
		if class&digit != 0 || i-start == len("bearer") || i-start >= 16 || i < len(text) && text[i] != ' ' {
			s.word(start, i, class)
		}
	}
}

// punctuation looks around a trigger, and returns the last byte that it used.
func (s *scanner) punctuation(i int) int {
	switch s.text[i] {
	case '@':
		s.email(i, i+1)
	case '%': // for an address that is none once its other escapes are undone
		if s.has(i, "%40") {
			s.email(i, i+3)
		}
	case ':':
		switch {
		case s.has(i, "://"):
			s.urlPassword(i + 3)
		case s.at(i+1) != ':':
			s.assignment(i, i+1)
		case !s.is(i-1, alnum):
			s.ipv6(i)
		}
	case '=':
		s.assignment(i, i+1)
	case '-':
		if s.at(i+1) == '-' {
			s.privateKey(i)
		}
	case '\\':
		if s.isEscape(i + 1) {
			return i + 1
		}
	default:
		if s.has(i, "：") {
			s.assignment(i, i+len("："))
		}
	}
	return i
}

// word looks for values that start at a run of ASCII letters and digits. Its
// class joins those of all its bytes.
func (s *scanner) word(start, end int, class uint8) {
	if class&farLetter == 0 {
		if end-start == 8 && s.isUUID(start) {
			// Its groups could pass for a card's or a MAC's, so it is passed over whole.
			s.numbersRead = max(s.numbersRead, start+uuidLength)
			s.hexRead = max(s.hexRead, start+uuidLength)
		}
		// A MAC has a third group, and so has an IPv6 address unless it has "::".
		separator := s.at(end)
		if end-start <= 4 && separator != ' ' && s.at(s.skip(end+1, hex)) == separator {
			isMAC := s.mac(start, end)
			if !isMAC && separator == ':' {
				s.ipv6(start)
			}
		}
	}
	if c := s.at(end); s.is(start, letter) && (end-start >= len("bearer") || c == '_' || c == '-') {
		s.key(start, end)
	}
	if class&digit == 0 || start < s.numbersRead {
		return
	}
	first := s.skip(start, letter)
	switch {
	case first == start:
		s.number(start)
	case first-start == 2 && s.iban(start):
	case first-start == 6 && s.hasFolded(start, "iban"):
		s.iban(start + 4)
	case cueOf(s.text[start:first])&^otherCue != 0: // as in tel13812341234
		s.number(first)
	}
}

// at returns the byte at i, or 0 outside the text.
func (s *scanner) at(i int) byte {
	if uint(i) < uint(len(s.text)) {
		return s.text[i]
	}
	return 0
}

func (s *scanner) is(i int, class uint8) bool { return classes[s.at(i)]&class != 0 }

// isEscape reports whether i is the letter of \n, \r or \t. Quoted text is common
// in logs, and that letter is no part of the word after it.
func (s *scanner) isEscape(i int) bool {
	c := s.at(i)
	return (c == 'n' || c == 'r' || c == 't') && s.at(i-1) == '\\'
}

// skip returns the end of the run of a class that starts at i.
func (s *scanner) skip(i int, class uint8) int {
	for s.is(i, class) {
		i++
	}
	return i
}

func (s *scanner) has(i int, word string) bool {
	return i >= 0 && i+len(word) <= len(s.text) && string(s.text[i:i+len(word)]) == word
}

// hasFolded is like has for a word in lower case, and takes the text in any.
func (s *scanner) hasFolded(i int, word string) bool {
	for j := range len(word) {
		if lower(s.at(i+j)) != word[j] {
			return false
		}
	}
	return true
}

// value returns the number that a few digits spell.
func (s *scanner) value(start, end int) (n int) {
	for _, c := range s.text[start:end] {
		n = n*10 + int(c-'0')
	}
	return n
}

const uuidLength = 36

func (s *scanner) isUUID(i int) bool {
	for _, length := range [...]int{8, 4, 4, 4} {
		if s.at(i+length) != '-' || s.skip(i, hex) != i+length {
			return false
		}
		i += length + 1
	}
	return s.skip(i, hex) == i+12
}

func lower(c byte) byte {
	if classes[c]&upper != 0 {
		return c + 'a' - 'A'
	}
	return c
}
