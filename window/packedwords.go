package window

import (
	"encoding/binary"
	"math/bits"
)

// A packed word starts with a byte that is the word itself, or says which of its bytes follow.
// A word is most often a small count, a total of a few bytes, or a float64 whose low bytes
// are 0. A varint would take nine bytes for the last, and is slower to read.
const (
	lowBytes  = 0xf0 // plus n: its n+1 lowest bytes follow, and the rest are 0
	highBytes = 0xf8 // plus n: its n+1 highest
)

func packWords(out []byte, words []int64) []byte {
	for _, word := range words {
		v := uint64(word<<1 ^ word>>63) // the sign goes last, so that a small negative number is small
		if v < lowBytes {
			out = append(out, byte(v))
			continue
		}
		unused := bits.LeadingZeros64(v) / 8
		tag := lowBytes
		if zeros := bits.TrailingZeros64(v) / 8; zeros > unused {
			unused = zeros
			tag = highBytes
			v >>= 8 * zeros
		}
		out = binary.LittleEndian.AppendUint64(append(out, byte(tag+7-unused)), v)
		out = out[:len(out)-unused]
	}
	return out
}

// unpackWords fills words from the front of what packWords wrote, and returns the rest.
func unpackWords(words []int64, from []byte) []byte {
	for i := range words {
		tag := from[0]
		v := uint64(tag)
		from = from[1:]
		if tag >= lowBytes {
			n := int(tag&7) + 1
			v = 0
			for j, b := range from[:n] {
				v |= uint64(b) << (8 * j & 63)
			}
			if tag >= highBytes {
				v <<= 8 * (8 - n)
			}
			from = from[n:]
		}
		words[i] = int64(v>>1) ^ -int64(v&1)
	}
	return from
}

// shortNames packs the names of cells. A name is eight random bytes, but many people
// share it. So each of a table's first cells gets a number, which takes one or two.
type shortNames struct {
	names []int64
	// slots is a hash table of numbers, at most half full. Number n stands for names[n-1], and 0 for none.
	slots []uint16
}

const mostShortNames = 1<<10 - 1 // more would no longer stay in the processor's cache

// append appends a name's number, or 0 and the name itself.
func (s *shortNames) append(out []byte, name int64) []byte {
	if 2*len(s.names) >= len(s.slots) {
		s.slots = make([]uint16, max(2*len(s.slots), 8))
		for i, known := range s.names {
			*s.probe(known) = uint16(i + 1)
		}
	}
	number := s.probe(name)
	if *number == 0 && len(s.names) < mostShortNames {
		s.names = append(s.names, name)
		*number = uint16(len(s.names))
	}
	if *number == 0 {
		return binary.LittleEndian.AppendUint64(append(out, 0), uint64(name))
	}
	return binary.AppendUvarint(out, uint64(*number))
}

func (s *shortNames) read(from []byte) (name int64, rest []byte) {
	number, size := binary.Uvarint(from)
	if number == 0 {
		return int64(binary.LittleEndian.Uint64(from[1:])), from[1+8:]
	}
	return s.names[number-1], from[size:]
}

// probe returns a name's slot, or the empty one where it belongs.
func (s *shortNames) probe(name int64) *uint16 {
	for i := int(uint64(name) * golden >> 48); ; i++ {
		slot := &s.slots[i&(len(s.slots)-1)]
		if *slot == 0 || s.names[*slot-1] == name {
			return slot
		}
	}
}

func (s *shortNames) bytes() int64 { return int64(8*cap(s.names) + 2*len(s.slots)) }
