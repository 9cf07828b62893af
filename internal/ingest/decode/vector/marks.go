package vector

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// block is how many bytes have their marks in one word.
const block = 64

// Marks is the places in a text of some bytes. Its zero value is ready for use.
type Marks struct {
	words []uint64 // a bit for each byte of the text, lowest first
	index int      // of the word under way
	word  uint64   // the marks in it that Next has not yet given
}

// Find marks each byte of text that is a, b or c. If it returns true, all of text is ASCII.
//
// To spare a copy it may read up to a block of the slice's spare capacity, so nothing
// may be writing there. What it reads there can only make it return false.
func (m *Marks) Find(text []byte, a, b, c byte) (isASCII bool) {
	whole := len(text) / block
	m.words = slices.Grow(m.words[:0], whole+1)[:whole+1]
	if size := (whole + 1) * block; size <= cap(text) {
		isASCII = mark(text[:size], a, b, c, m.words)
	} else {
		var last [block]byte
		copy(last[:], text[whole*block:])
		isASCII = whole == 0 || mark(text[:whole*block], a, b, c, m.words)
		isASCII = mark(last[:], a, b, c, m.words[whole:]) && isASCII
	}
	m.words[whole] &= 1<<(uint(len(text))%block) - 1 // the rest is no part of the text

	m.index = 0
	m.word = m.words[0]
	return isASCII
}

// Next returns the place of the next mark, or -1 after the last.
func (m *Marks) Next() int {
	for m.word == 0 {
		if m.index+1 >= len(m.words) {
			return -1
		}
		m.index++
		m.word = m.words[m.index]
	}
	place := m.index*block + bits.TrailingZeros64(m.word)
	m.word &= m.word - 1
	return place
}

// Bytes of a word, for work on eight at once.
const (
	ones  = 0x0101010101010101 // the lowest bit of each
	highs = 0x8080808080808080 // the highest
)

// markPlain fills a word for each block of text, which is one or more whole blocks.
func markPlain(text []byte, a, b, c byte, words []uint64) (isASCII bool) {
	// A product with this brings the highest bit of each byte into the top byte, in order.
	const gather = 0x0002040810204081
	var all uint64
	for n := range len(text) / block {
		var marks uint64
		for i := 0; i < block; i += 8 {
			w := binary.LittleEndian.Uint64(text[n*block+i:])
			all |= w
			matches := highs &^ (differs(w, a) & differs(w, b) & differs(w, c))
			marks |= matches * gather >> 56 << i
		}
		words[n] = marks
	}
	return all&highs == 0
}

// differs sets the highest bit of just those bytes of w that are not b.
func differs(w uint64, b byte) uint64 {
	w ^= ones * uint64(b)
	return (w&^highs + ^uint64(highs)) | w
}
