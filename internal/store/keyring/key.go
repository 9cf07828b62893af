package keyring

import (
	"crypto/cipher"
	"encoding/hex"
	"fmt"
)

// Key is a data key. Its file is named {purpose}.{id}.key.
type Key struct {
	purpose string
	id      [idSize]byte
	secret  []byte
	aead    cipher.AEAD // nil if no master key can unwrap it
	master  int         // the version that wraps it
}

// Seal appends the key's id and then plain, encrypted and bound to a record's name.
func (k *Key) Seal(dst, name, plain []byte) []byte {
	return k.aead.Seal(append(dst, k.id[:]...), nil, plain, name)
}

// Purpose returns what the key is for.
func (k *Key) Purpose() string { return k.purpose }

// ID names the key.
func (k *Key) ID() string { return hex.EncodeToString(k.id[:]) }

// Secret returns the key's bytes, for a key that seals nothing.
func (k *Key) Secret() Secret { return k.secret }

// Format prints the key's file, and never its bytes.
func (k *Key) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, k.file()) }

func (k *Key) file() string { return k.purpose + "." + k.ID() + keySuffix }
