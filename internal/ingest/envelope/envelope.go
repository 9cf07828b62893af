// Package envelope encrypts events to a dataset's public key, so that brokers
// never see them. The format is Tink's HPKE, which docs/reference/storage.md spells out.
//
// The private key is derived from the store's secret, and is never stored. The
// dataset's name is bound into each envelope, so one opens for no other dataset.
package envelope

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/tink-crypto/tink-go/v2/hybrid"
	"github.com/tink-crypto/tink-go/v2/hybrid/hpke"
	"github.com/tink-crypto/tink-go/v2/insecuresecretdataaccess"
	"github.com/tink-crypto/tink-go/v2/keyset"
	"github.com/tink-crypto/tink-go/v2/secretdata"
	"github.com/tink-crypto/tink-go/v2/tink"

	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// Is reports whether a message is an envelope. Tink starts each with a byte of 1,
// and neither JSON nor Avro starts so.
func Is(message []byte) bool { return len(message) > 0 && message[0] == 1 }

// Opener holds a dataset's private key. It is safe for concurrent use.
type Opener struct {
	dataset []byte
	hybrid  tink.HybridDecrypt
	public  []byte
}

// NewOpener derives a dataset's key pair from the store's secret.
func NewOpener(secret keyring.Secret, dataset string) (*Opener, error) {
	private, err := privateKeyset(secret.Derive("envelope/" + dataset))
	if err != nil {
		return nil, err
	}
	o := &Opener{dataset: []byte(dataset)}
	o.hybrid, err = hybrid.NewHybridDecrypt(private)
	if err != nil {
		return nil, err
	}
	public, err := private.Public()
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = public.WriteWithNoSecrets(keyset.NewJSONWriter(&text))
	o.public = text.Bytes()
	return o, err
}

func privateKeyset(secret keyring.Secret) (*keyset.Handle, error) {
	parameters, err := hpke.NewParameters(hpke.ParametersOpts{
		KEMID: hpke.DHKEM_X25519_HKDF_SHA256, KDFID: hpke.HKDFSHA256, AEADID: hpke.AES256GCM, Variant: hpke.VariantTink,
	})
	if err != nil {
		return nil, err
	}
	id := binary.BigEndian.Uint32(secret.Derive("id"))>>1 | 1 // positive in every language
	material := secretdata.NewBytesFromData(secret.Derive("key"), insecuresecretdataaccess.Token{})
	key, err := hpke.NewPrivateKey(material, id, parameters)
	if err != nil {
		return nil, err
	}
	manager := keyset.NewManager()
	if _, err := manager.AddKey(key); err != nil {
		return nil, err
	}
	if err := manager.SetPrimary(id); err != nil {
		return nil, err
	}
	return manager.Handle()
}

// PublicKey returns the key that producers encrypt to, as a Tink keyset in JSON.
func (o *Opener) PublicKey() []byte { return o.public }

// Open returns the event in an envelope, or false if it is not for this dataset or was changed.
func (o *Opener) Open(message []byte) ([]byte, bool) {
	event, err := o.hybrid.Decrypt(message, o.dataset)
	return event, err == nil
}

// Format keeps the private key out of logs.
func (*Opener) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "[key]") }

// NewSealer returns the function that puts a dataset's events in envelopes.
func NewSealer(publicKey []byte, dataset string) (func(event []byte) ([]byte, error), error) {
	public, err := keyset.ReadWithNoSecrets(keyset.NewJSONReader(bytes.NewReader(publicKey)))
	if err != nil { // its text could quote a file that holds something else
		return nil, fmt.Errorf("this is not a public key; get one with `noisefloor keys public --dataset %s`", dataset)
	}
	encrypt, err := hybrid.NewHybridEncrypt(public)
	return func(event []byte) ([]byte, error) { return encrypt.Encrypt(event, []byte(dataset)) }, err
}
