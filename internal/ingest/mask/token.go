package mask

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/dchest/siphash"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask/sip"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Tokeniser makes one dataset's tokens. Only tests and experiments use any but
// the one from [NewTokeniser].
type Tokeniser interface {
	// Person returns the token of an id that is already canonical.
	Person(id []byte) window.Person
	// Group returns a digest of a group's key, which nobody can make collide.
	Group(key []byte) uint64
	// Value returns the token of a field's value, which is the same in every field
	// and dataset. It differs from the person token, so no export gives that away.
	Value(text []byte) [2]uint64
}

// sipKeys is SipHash under a key for each purpose.
type sipKeys struct{ person, group, value [2]uint64 }

// NewTokeniser derives a dataset's keys from the store's token key.
func NewTokeniser(secret keyring.Secret, dataset string) Tokeniser {
	derive := func(purpose string) [2]uint64 {
		sum := secret.Derive(purpose)
		return [2]uint64{binary.LittleEndian.Uint64(sum), binary.LittleEndian.Uint64(sum[8:])}
	}
	return &sipKeys{derive("person/" + dataset), derive("group/" + dataset), derive("value")}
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

// Queues returns queues whose sums are what t's Person and Group return, for less
// work. Both are nil unless t is from [NewTokeniser].
func Queues(t Tokeniser) (people, groups *sip.Queue) {
	k, ok := t.(*sipKeys)
	if !ok {
		return nil, nil
	}
	return sip.New128(k.person), sip.New64(k.group)
}

// Format keeps the keys out of logs.
func (*sipKeys) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "[keys]") }

// Fingerprint returns a digest of some texts that nobody can make without the store's keys.
func (p *Policy) Fingerprint(parts ...[]byte) [16]byte {
	mac := hmac.New(sha256.New, p.fingerprints)
	for _, part := range parts { // each after its length, so that no byte can move from one to the next
		mac.Write(binary.AppendUvarint(nil, uint64(len(part))))
		mac.Write(part)
	}
	return [16]byte(mac.Sum(nil))
}
