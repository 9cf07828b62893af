package vault_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/store/vault"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestASecretOutlivesARotationAndNeedsTheToken(t *testing.T) {
	const token = "vault-root-token"
	address := FreeAddress()
	Server(t, address, "vault", "server", "-dev", "-dev-no-store-token", "-dev-root-token-id="+token, "-dev-listen-address="+address)
	admin := Client{T: t, URL: "http://" + address, Token: token}
	Eventually(t, "Vault's transit engine", func() bool {
		reply, err := admin.Try("POST /v1/sys/mounts/transit", `{"type":"transit"}`)
		return err == nil && reply.Status == http.StatusNoContent
	})
	settings := &config.Vault{Address: admin.URL, Token: config.Secret{Value: token}, Mount: "transit", Key: "noisefloor"}
	transit := vault.Transit{Vault: settings}

	secret := []byte("\x00any bytes\xff")
	ciphertext := Must(transit.Encrypt(secret))
	Contains(t, ciphertext, "vault:v1:")
	Check(t, transit.Rotate())
	Contains(t, Must(transit.Encrypt(secret)), "vault:v2:")
	Equal(t, "the secret", Must(transit.Decrypt(ciphertext)), secret)

	settings.Token = config.Secret{Value: "mistyped"}
	_, err := transit.Decrypt(ciphertext)
	if !errors.Is(err, vault.ErrUnavailable) {
		t.Fatalf("a wrong token gave %v", err)
	}
	Contains(t, err, "it answered 403")
}
