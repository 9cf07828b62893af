package pii

import (
	"bytes"
	"strconv"
)

// scanEscaped searches the text again with a URL's escapes, such as %40, undone.
func (s *scanner) scanEscaped() {
	isEscape := func(i int) bool { return s.text[i] == '%' && s.is(i+1, hex) && s.is(i+2, hex) }
	first := bytes.IndexByte(s.text, '%')
	for first >= 0 && first < len(s.text) && !isEscape(first) {
		first++
	}
	if first < 0 || first == len(s.text) {
		return
	}
	plain := scanner{text: make([]byte, 0, len(s.text))}
	offsets := make([]int, 0, len(s.text)+1) // in the text, of each plain byte
	for i := 0; i < len(s.text); i++ {
		b := s.text[i]
		offsets = append(offsets, i)
		if isEscape(i) {
			n, _ := strconv.ParseUint(string(s.text[i+1:i+3]), 16, 8) // they are hex
			b = byte(n)
			i += 2
		}
		plain.text = append(plain.text, b)
	}
	offsets = append(offsets, len(s.text))
	plain.scan()
	for _, span := range plain.spans {
		s.add(span.Kind, offsets[span.Start], offsets[span.End])
	}
}
