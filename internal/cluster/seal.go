package cluster

import (
	"crypto/cipher"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/engine/sharded"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// kind is what a record holds.
type kind string

const (
	// In the control topic.
	claimKind  kind = "claim"
	policyKind kind = "policy"
	routeKind  kind = "route"
	tableKind  kind = "table" // only its name, to show that it has been sent
	// In the events topic.
	rowsKind   kind = "rows"
	tablesKind kind = "tables"
	// In the state topic.
	partKind     kind = "part"
	manifestKind kind = "manifest"
	// In the increments topic.
	incrementsKind kind = "increments"
	reportKind     kind = "report"
	intakeKind     kind = "intake"
	recountedKind  kind = "recounted"
	receiptsKind   kind = "receipts"
)

// personal reports whether a kind tells of people. Those are sealed under their
// scope's key, so destroying that erases them from every broker.
func (k kind) personal() bool { return k == rowsKind || k == partKind || k == incrementsKind }

// label is a record's key. It is in the clear, so it names no person and no
// group, and the value is bound to it.
type label struct {
	Kind  kind                `json:"kind"`
	Name  string              `json:"name,omitempty"`  // of a route, a table or a part
	Hour  int64               `json:"hour,omitempty"`  // of the scope's key
	Piece int                 `json:"piece,omitempty"` // of a part
	Step  sharded.ErasureStep `json:"step,omitempty"`  // of increments that answer an erasure
	// What a shard sends is a chain of random links. If anything is lost, repeated
	// or rolled back, in its state or on the way, the releaser finds a break.
	After string `json:"after,omitempty"`
	Link  string `json:"link,omitempty"`
}

func labelOf(r *kgo.Record) (l label) {
	if json.Unmarshal(r.Key, &l) != nil {
		return label{}
	}
	return l
}

// encode is for this package's own types, which always have a JSON form.
func encode(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

// keyset is the keys of one dataset at one moment. It never changes.
type keyset struct {
	Token  []byte           `json:"token"`  // the token key, which also seals what is not personal
	Hours  map[int64][]byte `json:"hours"`  // the scopes' keys, by the hour that names each
	Routes []string         `json:"routes"` // those that the releaser had then
	Until  int64            `json:"until"`  // a scope before this time has its key here, or has closed

	// The erasure under way, if any. Its list comes with the keys, so that Kafka never holds it.
	Erasure string         `json:"erasure,omitempty"`
	People  sharded.People `json:"people,omitempty"`
}

// settles reports whether the keyset is recent enough to tell about a route's
// scope at some time: either it has the key, or that scope has closed. One from
// before the route may have a key that has since been destroyed and made anew.
func (set *keyset) settles(route string, hour, t int64) bool {
	return (set.Hours[hour] != nil || t < set.Until) && slices.Contains(set.Routes, route)
}

// cipher returns nil if the key is gone. Each partition has its own, so a record
// cannot be moved, and random nonces do not run out.
func (set *keyset) cipher(topic string, partition int32, l label) cipher.AEAD {
	secret := keyring.Secret(set.Token)
	if l.Kind.personal() {
		secret = set.Hours[l.Hour]
	}
	if len(secret) == 0 {
		return nil
	}
	return aeadOf(secret.Derive(fmt.Sprintf("cluster/%s/%d", topic, partition)))
}

func aeadOf(derived keyring.Secret) cipher.AEAD {
	aead, err := keyring.AESGCM(derived)
	if err != nil {
		panic(err) // a derived key has the right length
	}
	return aead
}

// open returns a record's value, or nil if it cannot.
func (set *keyset) open(r *kgo.Record, l label) []byte {
	aead := set.cipher(r.Topic, r.Partition, l)
	if aead == nil {
		return nil
	}
	plain, err := aead.Open(nil, nil, r.Value, r.Key)
	if err != nil {
		return nil
	}
	return plain
}

// decode opens a record that holds JSON.
func (set *keyset) decode(r *kgo.Record, l label, into any) bool {
	return json.Unmarshal(set.open(r, l), into) == nil
}

// transaction gathers records that commit together.
type transaction struct {
	keyset  *keyset
	records []*kgo.Record
}

// put seals a value. It leaves out one whose key is gone, since its scope has ended.
func (t *transaction) put(topic string, partition int32, l label, plain []byte) bool {
	aead := t.keyset.cipher(topic, partition, l)
	if aead == nil {
		return false
	}
	key := encode(l)
	sealed := aead.Seal(nil, nil, plain, key)
	t.records = append(t.records, &kgo.Record{Topic: topic, Partition: partition, Key: key, Value: sealed})
	return true
}

// delete adds a tombstone, which takes a label out of a compacted topic.
func (t *transaction) delete(topic string, partition int32, l label) {
	t.records = append(t.records, &kgo.Record{Topic: topic, Partition: partition, Key: encode(l)})
}
