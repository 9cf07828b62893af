// Package mask replaces people's ids with tokens, and masks fields by their class.
package mask

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/dchest/siphash"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/decode"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Tokeniser makes one dataset's tokens. Only tests and experiments use any but
// the one from [NewTokeniser].
type Tokeniser interface {
	// Person returns the token of an id that is already canonical.
	Person(id []byte) window.Person
	// Group returns a digest of a group's key, which nobody can make collide.
	Group(key []byte) uint64
	// Value returns the token of a field's value. It differs from the person
	// token of the same text, so a label never gives that away.
	Value(text []byte) [2]uint64
}

// sipKeys is SipHash under a key for each purpose.
type sipKeys struct{ person, group, value [2]uint64 }

// NewTokeniser derives a dataset's keys from the store's token key.
func NewTokeniser(secret []byte, dataset string) Tokeniser {
	derive := func(purpose string) [2]uint64 {
		mac := hmac.New(sha256.New, secret)
		mac.Write([]byte(purpose + "/" + dataset))
		sum := mac.Sum(nil)
		return [2]uint64{binary.LittleEndian.Uint64(sum), binary.LittleEndian.Uint64(sum[8:])}
	}
	return &sipKeys{derive("person"), derive("group"), derive("value")}
}

func (k *sipKeys) Person(id []byte) window.Person {
	a, b := siphash.Hash128(k.person[0], k.person[1], id)
	return window.Person{Hi: a, Lo: b}
}

func (k *sipKeys) Group(key []byte) uint64 { return siphash.Hash(k.group[0], k.group[1], key) }

func (k *sipKeys) Value(text []byte) [2]uint64 {
	a, b := siphash.Hash128(k.value[0], k.value[1], text)
	return [2]uint64{a, b}
}

// Format keeps the keys out of logs.
func (*sipKeys) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "[keys]") }

var redacted = decode.Value{Kind: decode.Text, Text: []byte("[redacted]")}

// Apply returns a value as its mask leaves it.
func Apply(m config.Mask, v decode.Value, t Tokeniser) decode.Value {
	switch {
	case m == "" || v.Kind == decode.Missing:
		return v
	case m == config.MaskRedact:
		return redacted
	case m == config.MaskToken:
		if id := CanonicalID(v); id != nil {
			token := t.Value(id)
			return decode.Value{Kind: decode.Text, Text: fmt.Appendf(nil, "%016x%016x", token[0], token[1])}
		}
	}
	return decode.Value{}
}
