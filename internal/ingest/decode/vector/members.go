package vector

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// reach is how many bytes are compared at once, and so the longest lead that can match.
const reach = 32

// Members knows which member of a JSON object is expected after which, and passes
// over those that are as expected. Its zero value is ready for use.
//
// A member is known by its lead: all the text between the value before it and its
// own, such as `,"page":`. What a lead means is for the caller to know.
type Members struct {
	// text ends in a block of zeros. No lead or value holds a zero, so nothing
	// matches past the record's end, and no read goes past the padding.
	text  []byte
	table []expected
	found [mostFound]Found
}

// Member is the number of an expected member.
type Member uint32

// None is a member that never matches, and that nothing follows.
const None Member = 0

// expected is laid out for the assembly. Text matches if it is lead wherever mask has bits.
type expected struct {
	lead, mask [reach]byte
	length     uint32
	next       Member
	isWanted   bool
}

// unmatchable has a bit in its lead that is not in its mask.
var unmatchable = expected{lead: [reach]byte{1}}

// Found is where the value of a wanted member stands, with any quotes.
type Found struct {
	Member     Member
	Start, End uint32
}

// mostFound is how many values one call of Skip can report.
const mostFound = 16

// Forget drops every member.
func (m *Members) Forget() { m.table = m.table[:0] }

// Add returns a new member, which nothing follows yet. The numbers go up from 1.
// A lead that is empty, or is too long, or holds a zero, never matches.
func (m *Members) Add(lead []byte, isWanted bool) Member {
	if len(m.table) == 0 {
		m.table = append(m.table, unmatchable) // None
	}
	e := expected{length: uint32(len(lead)), isWanted: isWanted}
	for i := range copy(e.lead[:], lead) {
		e.mask[i] = 0xff
	}
	if len(lead) == 0 || len(lead) > reach || bytes.IndexByte(lead, 0) >= 0 {
		e = unmatchable
	}
	m.table = append(m.table, e)
	return Member(len(m.table) - 1)
}

// Expect says which member to expect after one. It does nothing for None.
func (m *Members) Expect(after, next Member) {
	if after != None {
		_ = m.table[next] // the assembly does not check
		m.table[after].next = next
	}
}

// After returns the member that is expected after one.
func (m *Members) After(last Member) Member { return m.table[last].next }

// Load takes a copy of a record of under 2 GiB, and reports whether it is all ASCII.
func (m *Members) Load(record []byte) (isASCII bool) {
	size := len(record) + block
	if cap(m.text) < size {
		m.text = make([]byte, size+size/4)
	}
	m.text = m.text[:size]
	copy(m.text, record)
	*(*[block]byte)(m.text[len(record):]) = [block]byte{}

	// The record is read in place of its copy, which the processor is still writing.
	if len(record) < reach {
		record = m.text[:reach]
	}
	all := bitsOf(record[len(record)-reach:])
	for ; len(record) > reach; record = record[reach:] {
		all |= bitsOf(record)
	}
	return all&highs == 0
}

// bitsOf ORs the words in the first reach bytes of a text.
func bitsOf(text []byte) uint64 {
	part := (*[reach]byte)(text)
	return wordAt(part, 0) | wordAt(part, 8) | wordAt(part, 16) | wordAt(part, 24)
}

func wordAt(part *[reach]byte, i int) uint64 { return binary.LittleEndian.Uint64(part[i:]) }

// Skip starts at a place in the record, just past the member last. It passes over
// members while each has the expected lead and a simple value: a string with no
// escape, a number with no exponent, true, false or null. It returns where it stopped,
// the last member before that place, and the wanted values, which are good until the next call.
//
// It may stop sooner. Whether the bytes of a string are UTF-8 is not checked.
func (m *Members) Skip(at int, last Member) (int, Member, []Found) {
	// The assembly does not check.
	_ = m.text[at:][block-1]
	_ = m.table[last]
	at, last, count := skip(m, at, last)
	return at, last, m.found[:count]
}

func skipPlain(m *Members, at int, last Member) (end int, newest Member, count int) {
	for count < mostFound {
		next := m.table[last].next
		e := &m.table[next]
		if !e.matches((*[reach]byte)(m.text[at:])) {
			break
		}
		start := at + int(e.length)
		end, isSimple := simpleValue(m.text, start)
		if !isSimple {
			break
		}
		if e.isWanted {
			m.found[count] = Found{next, uint32(start), uint32(end)}
			count++
		}
		at = end
		last = next
	}
	return at, last, count
}

func (e *expected) matches(text *[reach]byte) bool {
	for i := 0; i < reach; i += 8 {
		if wordAt(text, i)&wordAt(&e.mask, i) != wordAt(&e.lead, i) {
			return false
		}
	}
	return true
}

// simpleValue returns the end of the value that starts at a place in padded text.
func simpleValue(text []byte, at int) (end int, isSimple bool) {
	switch rest := text[at:]; {
	case rest[0] == '"':
		end = at + 1 + PlainText(rest[1:])
		return end + 1, text[end] == '"'
	case string(rest[:4]) == "true", string(rest[:4]) == "null":
		return at + 4, true
	case string(rest[:5]) == "false":
		return at + 5, true
	case rest[0] == '-':
		at++
	}
	end = pastDigits(text, at)
	if end == at || text[at] == '0' && end > at+1 {
		return end, false
	}
	if text[end] == '.' {
		fraction := end + 1
		end = pastDigits(text, fraction)
		if end == fraction {
			return end, false
		}
	}
	return end, text[end] != 'e' && text[end] != 'E'
}

func pastDigits(text []byte, at int) int {
	for text[at]-'0' < 10 {
		at++
	}
	return at
}

// PlainText returns how many bytes come before the first quote, backslash or control character.
func PlainText(text []byte) int {
	i := 0
	for ; i+8 <= len(text); i += 8 {
		w := binary.LittleEndian.Uint64(text[i:])
		// Each subtraction sets the high bit of the first byte that matches.
		quotes := (w ^ ones*'"') - ones
		backslashes := (w ^ ones*'\\') - ones
		controls := w - ones*' '
		if found := (quotes | backslashes | controls) &^ w & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}
