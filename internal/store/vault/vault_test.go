package vault_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/internal/store/vault"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func transitOf(settings string) *vault.Transit {
	text := With(Shop(Roomy), "dir: keys", "dir: keys, vault: {"+settings+"}")
	return vault.New(Must(config.Parse("noisefloor.yaml", []byte(text))).Keys.Vault)
}

// realVault is a root's client of a server that the tests share.
type realVault struct{ Client }

func (v realVault) transit(token, more string) *vault.Transit {
	return transitOf(fmt.Sprintf("address: '%s', token: '%s'%s", v.URL, token, more))
}

func (v realVault) token(route, settings string) string {
	type auth struct {
		Token string `json:"client_token"`
	}
	return Decode[struct{ Auth auth }](v.Want(http.StatusOK, "POST /v1/auth/"+route, settings)).Auth.Token
}

func TestWithARealVault(t *testing.T) {
	const token = "vault-root-token"
	address := FreeAddress()
	Server(t, address, "vault", "server", "-dev", "-dev-no-store-token", "-dev-root-token-id="+token, "-dev-listen-address="+address)
	admin := Client{T: t, URL: "http://" + address, Token: token}
	Eventually(t, "Vault's transit engine", func() bool {
		reply, err := admin.Try("POST /v1/sys/mounts/transit", `{"type":"transit"}`)
		return err == nil && reply.Status == http.StatusNoContent
	})
	for name, test := range map[string]func(*testing.T, realVault){
		"a secret outlives a rotation, and needs the token": testRotation,
		"tokens are renewed, and their ends foreseen":       testTokens,
		"min_decryption_version can be raised":              testRefresh,
	} {
		t.Run(name, func(t *testing.T) { test(t, realVault{Client{T: t, URL: admin.URL, Token: token}}) })
	}
}

func testRotation(t *testing.T, v realVault) {
	transit := v.transit(v.Token, "")
	secret := []byte("\x00any bytes\xff")
	ciphertext := Must(transit.Encrypt(secret))
	Contains(t, ciphertext, "vault:v1:")
	Check(t, transit.Rotate())
	Contains(t, Must(transit.Encrypt(secret)), "vault:v2:")
	Equal(t, "the secret", Must(transit.Decrypt(ciphertext)), secret)

	_, err := v.transit("mistyped", "").Decrypt(ciphertext)
	if !errors.Is(err, vault.ErrUnavailable) {
		t.Fatalf("a wrong token gave %v", err)
	}
	Contains(t, err, "it answered 403")
}

func testTokens(t *testing.T, v realVault) {
	const hour = time.Hour
	// Vault's clock runs, so lengths are compared to the hour.
	rounded := func(l vault.Lease) vault.Lease {
		return vault.Lease{TTL: l.TTL.Round(hour), IsLast: l.IsLast, Left: l.Left.Round(hour), Notice: l.Notice.Round(hour)}
	}
	create := func(settings string) string { return v.token("token/create", `{"policies":["default"],`+settings+"}") }
	v.Want(http.StatusNoContent, "POST /v1/sys/auth/userpass", `{"type":"userpass"}`)
	v.Want(http.StatusNoContent, "POST /v1/auth/userpass/users/service", `{"password":"p","token_ttl":"2h","token_max_ttl":"30h"}`)
	v.Want(http.StatusNoContent, "POST /v1/auth/token/roles/periodic", `{"token_period":"2h","allowed_policies":["default"]}`)

	for _, c := range []struct {
		what, token string
		want        vault.Lease
	}{
		{"an ordinary token", create(`"ttl":"2h"`), vault.Lease{TTL: 2 * hour}},
		{"a periodic token", create(`"period":"2h"`), vault.Lease{TTL: 2 * hour}},
		{"a role's periodic token", v.token("token/create/periodic", `{}`), vault.Lease{TTL: 2 * hour}},
		{"a periodic token with a maximum", create(`"period":"2h","explicit_max_ttl":"900h"`), vault.Lease{TTL: 2 * hour, IsLast: true, Left: 900 * hour, Notice: 168 * hour}},
		{"a login with a hidden maximum", v.token("userpass/login/service", `{"password":"p"}`), vault.Lease{TTL: 2 * hour, IsLast: true, Left: 30 * hour, Notice: 10 * hour}},
	} {
		holder := Client{T: t, URL: v.URL, Token: c.token}
		holder.Want(http.StatusOK, "POST /v1/auth/token/renew-self", `{"increment":"5m"}`) // as if its time had nearly run out
		Equal(t, c.what, rounded(Must(v.transit(c.token, "").RenewToken(t.Context()))), c.want)
		left := Decode[struct{ Data struct{ TTL int } }](holder.Want(http.StatusOK, "GET /v1/auth/token/lookup-self", "")).Data.TTL
		Equal(t, "what Vault gives "+c.what, (time.Duration(left) * time.Second).Round(hour), 2*hour)
	}

	for _, kind := range []string{`"renewable":false`, `"type":"batch"`} {
		fixed := create(`"ttl":"3h",` + kind)
		Equal(t, kind, rounded(Must(v.transit(fixed, "").RenewToken(t.Context()))), vault.Lease{TTL: 3 * hour, IsLast: true, Left: 3 * hour, Notice: hour})
		Equal(t, "an agent's token", rounded(Must(v.transit(fixed, ", renew_token: false").RenewToken(t.Context()))), vault.Lease{TTL: 3 * hour})
	}
	Equal(t, "a root token", Must(v.transit(v.Token, "").RenewToken(t.Context())), vault.Lease{})
	_, err := v.transit("mistyped", "").RenewToken(t.Context())
	Contains(t, err, "it answered 403")
}

func testRefresh(t *testing.T, v realVault) {
	v.Want(http.StatusOK, "POST /v1/transit/keys/ring", "{}")
	const policy = `path "transit/encrypt/ring" { capabilities = ["update"] } path "transit/decrypt/ring" { capabilities = ["update"] }`
	v.Want(http.StatusNoContent, "POST /v1/sys/policies/acl/narrow", fmt.Sprintf(`{"policy":%q}`, policy))
	options := keyring.Options{FS: vfs.Default, Dir: t.TempDir(), Sealer: keyring.AESGCM, Vault: v.transit(v.Token, ", key: ring")}
	ring := Must(keyring.Open(options, true))
	secret := Must(ring.Key("archive")).Secret() // which stays under the older master key
	Must(ring.Rotate())
	copied := t.TempDir()
	Check(t, os.CopyFS(copied, os.DirFS(options.Dir)))

	options.Vault = v.transit(v.token("token/create", `{"policies":["narrow"]}`), ", key: ring")
	ring = Must(keyring.Open(options, false))
	v.Want(http.StatusOK, "POST /v1/transit/keys/ring/rotate", "{}")
	v.Want(http.StatusOK, "POST /v1/transit/keys/ring/config", `{"min_decryption_version":3}`)
	Equal(t, "the versions refreshed", Must(ring.Refresh()), 2)
	Equal(t, "the versions refreshed again", Must(ring.Refresh()), 0)
	Equal(t, "the data key", []byte(Must(keyring.Open(options, false)).Existing("archive").Secret()), []byte(secret))

	options.Dir = copied
	_, err := keyring.Open(options, false)
	Contains(t, err, "min_decryption_version has passed this copy")
	Equal(t, "whether that counts as a lost key", errors.Is(err, keyring.ErrLost), false)
}

// Namespaces need Vault Enterprise, so this server only repeats the header.
func TestVaultsVariablesFillInWhatTheFileLeavesOut(t *testing.T) {
	own, other := NewCertificate(t), NewCertificate(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"data":{"ciphertext":"in %s"}}`, r.Header.Get("X-Vault-Namespace"))
	}))
	server.TLS = own.Server
	server.StartTLS()
	defer server.Close()
	t.Setenv("VAULT_ADDR", server.URL)
	t.Setenv("VAULT_TOKEN", "any")
	t.Setenv("VAULT_NAMESPACE", "team")

	for name, value := range map[string]string{
		"VAULT_CACERT":       own.CertFile,
		"VAULT_CAPATH":       filepath.Dir(own.CertFile),
		"VAULT_CACERT_BYTES": string(Must(os.ReadFile(own.CertFile))),
	} {
		t.Run(strings.ToLower(name), func(t *testing.T) {
			t.Setenv(name, value)
			t.Setenv("VAULT_SKIP_VERIFY", "true")
			Equal(t, "the answer", Must(transitOf("").Encrypt(nil)), "in team")
			Equal(t, "the answer", Must(transitOf("namespace: own").Encrypt(nil)), "in own")
			_, err := transitOf("tls: {ca_file: '" + other.CertFile + "'}").Encrypt(nil)
			Contains(t, err, "unknown authority")
		})
	}
}
