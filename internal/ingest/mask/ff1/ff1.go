// Package ff1 encrypts a value to another of the same format, with the FF1 mode
// of NIST SP 800-38G.
//
// FF1 is deterministic, so equal values stay joinable, and it is not
// authenticated: the wrong key or tweak decrypts to a value that looks right.
package ff1

import (
	"crypto/aes"
	"fmt"
)

// minDomain is the standard's limit. A smaller domain can be recovered without the key.
const minDomain = 1_000_000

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
