package ff1

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"slices"
	"unicode/utf8"
)

const maxText = 256

// EncryptText returns text of the same shape: a digit for each digit, a letter
// of the same case for each letter, and all else in place.
//
// Text with no letters is encrypted by its digits alone, so a card number gives
// the same digits however it is spaced. Its first digit is 0 only if it was, so
// a JSON number stays one.
//
// It returns false for text that is not ASCII, is over 256 bytes, or has a shape
// with under a million values. The caller must hide such text in another way.
func (c *Cipher) EncryptText(tweak, text []byte) ([]byte, bool) {
	return c.text(forwards, tweak, text)
}

// DecryptText undoes [Cipher.EncryptText], and refuses the same texts.
func (c *Cipher) DecryptText(tweak, text []byte) ([]byte, bool) {
	return c.text(backwards, tweak, text)
}

// alphabet returns the run of characters that b may become.
func alphabet(b byte) (first, size byte) {
	switch {
	case '0' <= b && b <= '9':
		return '0', 10
	case 'a' <= b && b <= 'z':
		return 'a', 26
	case 'A' <= b && b <= 'Z':
		return 'A', 26
	}
	return b, 1
}

func (c *Cipher) text(d direction, tweak, text []byte) ([]byte, bool) {
	if len(text) > maxText {
		return nil, false
	}
	domain := 1 // how many texts have this shape, counted no further than minDomain
	letters := false
	for _, b := range text {
		if b >= utf8.RuneSelf {
			return nil, false
		}
		_, size := alphabet(b)
		domain = min(domain*int(size), minDomain)
		letters = letters || size == 26
	}
	if domain < minDomain {
		return nil, false
	}
	out := bytes.Clone(text)
	if letters {
		c.mixed(d, tweak, out)
	} else {
		c.digits(d, tweak, out)
	}
	return out, true
}

// digits changes text that has no letters, in place.
func (c *Cipher) digits(d direction, tweak, text []byte) {
	x := make([]uint16, 0, 64)
	for _, b := range text {
		if first, _ := alphabet(b); first == '0' {
			x = append(x, uint16(b-'0'))
		}
	}
	// Cycle walking: a permutation, repeated until it is back in a subset, is a
	// permutation of that subset. It ends, at worst where it began.
	n := c.newNetwork(tweak, 10, len(x))
	leadingZero := x[0] == 0
	n.run(d, x)
	for (x[0] == 0) != leadingZero {
		n.run(d, x)
	}
	for i, b := range text {
		if first, _ := alphabet(b); first == '0' {
			text[i] = '0' + byte(x[0])
			x = x[1:]
		}
	}
}

// mixed changes text in place as one number, so that every character depends on
// all the others.
func (c *Cipher) mixed(d direction, tweak, text []byte) {
	var number, small big.Int
	domain := big.NewInt(1)
	// The shape's length comes last, so no two pairs of tweak and shape read alike.
	shaped := append(make([]byte, 0, len(tweak)+len(text)+2), tweak...)
	for _, b := range text {
		first, size := alphabet(b)
		shaped = append(shaped, first)
		domain.Mul(domain, small.SetUint64(uint64(size)))
		number.Mul(&number, &small)
		number.Add(&number, small.SetUint64(uint64(b-first)))
	}
	shaped = binary.BigEndian.AppendUint16(shaped, uint16(len(text)))

	// The fewest bits that hold the domain, so the walk takes under two steps on average.
	largest := domain.Sub(domain, small.SetUint64(1))
	x := bitsOf(&number, largest.BitLen())
	limit := bitsOf(largest, largest.BitLen())
	n := c.newNetwork(shaped, 2, len(x))
	n.run(d, x)
	for slices.Compare(x, limit) > 0 {
		n.run(d, x)
	}
	for i, bit := range x {
		number.SetBit(&number, len(x)-1-i, uint(bit))
	}

	var place big.Int
	for i, b := range slices.Backward(text) {
		first, size := alphabet(b)
		number.QuoRem(&number, small.SetUint64(uint64(size)), &place)
		text[i] = first + byte(place.Uint64())
	}
}

func bitsOf(number *big.Int, length int) []uint16 {
	x := make([]uint16, length)
	for i := range x {
		x[i] = uint16(number.Bit(length - 1 - i))
	}
	return x
}
