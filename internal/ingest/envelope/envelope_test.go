package envelope

import (
	"crypto/ecdh"
	"crypto/hpke"
	"encoding/binary"
	"encoding/json"
	"testing"
)

// This follows docs/reference/storage.md, with the standard library and none of Tink.
func TestAProducerWithoutTinkCanWriteTheDocumentedFormat(t *testing.T) {
	opener, err := NewOpener([]byte("secret"), "shop")
	if err != nil {
		t.Fatal(err)
	}
	var keyset struct {
		PrimaryKeyID uint32
		Key          []struct{ KeyData struct{ Value []byte } }
	}
	if err := json.Unmarshal(opener.PublicKey(), &keyset); err != nil {
		t.Fatal(err)
	}
	value := keyset.Key[0].KeyData.Value
	public, err := hpke.DHKEM(ecdh.X25519()).NewPublicKey(value[len(value)-32:])
	if err != nil {
		t.Fatal(err)
	}
	for info, want := range map[string]bool{"shop": true, "web": false} {
		sealed, _ := hpke.Seal(public, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(info), []byte("{}"))
		message := append(binary.BigEndian.AppendUint32([]byte{1}, keyset.PrimaryKeyID), sealed...)
		if event, ok := opener.Open(message); !Is(message) || ok != want || ok && string(event) != "{}" {
			t.Errorf("for %s: got %q, %v", info, event, ok)
		}
	}
}
