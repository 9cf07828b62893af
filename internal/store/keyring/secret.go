package keyring

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
)

// Secret is the bytes of a key. It never prints.
type Secret []byte

// Derive returns a key for one purpose, which tells nothing of any other's.
func (s Secret) Derive(purpose string) Secret {
	mac := hmac.New(sha256.New, s)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// Format hides the secret from every verb of package fmt.
func (Secret) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "[secret]") }

// MarshalText hides the secret from encoders.
func (Secret) MarshalText() ([]byte, error) { return []byte("[secret]"), nil }
