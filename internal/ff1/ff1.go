// Package ff1 encrypts a value to another of the same format, with the FF1 mode
// of NIST SP 800-38G.
//
// FF1 is deterministic, so equal values stay joinable, and it is not
// authenticated: the wrong key or tweak decrypts to a value that looks right.
package ff1

import (
	"crypto/aes"
	"errors"
	"fmt"
	"math"
	"slices"
)

// The standard's limits. A smaller domain can be recovered without the key.
const (
	minDomain = 1_000_000
	maxRadix  = 1 << 16
)

// Cipher is FF1 under one key. It is safe for concurrent use.
type Cipher struct {
	// A function, because fmt cannot look inside one, even where it skips Format.
	encryptBlock func(dst, src []byte)
}

// New returns a cipher for an AES key of 16, 24 or 32 bytes.
func New(key []byte) (*Cipher, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("an FF1 key of %d bytes will not do; use 16, 24 or 32", len(key))
	}
	return &Cipher{block.Encrypt}, nil
}

// Format keeps the key out of logs.
func (Cipher) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "[ff1 key]") }

type direction bool

const (
	forwards  direction = true
	backwards direction = false
)

// Encrypt returns as many numerals as it is given, each below radix. The first
// is the most significant. They must have at least a million possible values.
func (c *Cipher) Encrypt(tweak []byte, radix int, numerals []uint16) ([]uint16, error) {
	return c.numerals(forwards, tweak, radix, numerals)
}

// Decrypt undoes [Cipher.Encrypt].
func (c *Cipher) Decrypt(tweak []byte, radix int, numerals []uint16) ([]uint16, error) {
	return c.numerals(backwards, tweak, radix, numerals)
}

func (c *Cipher) numerals(d direction, tweak []byte, radix int, numerals []uint16) ([]uint16, error) {
	switch {
	case radix < 2 || radix > maxRadix:
		return nil, fmt.Errorf("FF1 has no radix %d; use one from 2 to %d", radix, maxRadix)
	case uint64(len(numerals)) > math.MaxUint32 || uint64(len(tweak)) > math.MaxUint32:
		return nil, errors.New("the value or the tweak is too long for FF1; keep each under 2^32")
	case len(numerals) < minLength(radix):
		return nil, fmt.Errorf("%d numerals of radix %d have under a million values, too few for FF1; give at least %d", len(numerals), radix, minLength(radix))
	case int(slices.Max(numerals)) >= radix:
		return nil, fmt.Errorf("a numeral is too large for radix %d; each must be below it", radix)
	}
	out := slices.Clone(numerals)
	c.newNetwork(tweak, radix, len(out)).run(d, out)
	return out, nil
}

func minLength(radix int) (length int) {
	for domain := uint64(1); domain < minDomain; domain *= uint64(radix) {
		length++
	}
	return length
}
