// Package vault has the transit engine of Vault or OpenBao encrypt the master key.
//
// Each call makes a connection of its own, with the token and the certificates that the files hold then.
package vault

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// ErrUnavailable means that Vault could not be reached, or refused.
var ErrUnavailable = errors.New("check that it is up and unsealed, and that the token may use that transit key")

// Transit is one transit key. It is safe for concurrent use.
type Transit struct {
	settings *config.Vault

	mu     sync.Mutex // guards the fields below, which are set at the first call
	shared *api.Client
	token  *config.Followed[string]
}

// New reads no file and makes no request.
func New(settings *config.Vault) *Transit { return &Transit{settings: settings} }

// Encrypt returns a secret as Vault's ciphertext.
func (t *Transit) Encrypt(secret []byte) (string, error) {
	return t.call("encrypt/"+t.settings.Key, map[string]any{"plaintext": base64.StdEncoding.EncodeToString(secret)}, "ciphertext")
}

// Decrypt undoes [Transit.Encrypt].
func (t *Transit) Decrypt(ciphertext string) ([]byte, error) {
	text, err := t.call("decrypt/"+t.settings.Key, map[string]any{"ciphertext": ciphertext}, "plaintext")
	if err != nil && strings.Contains(err.Error(), "too old") {
		return nil, fmt.Errorf("%w; the transit key's min_decryption_version has passed this copy of the master key: "+
			"lower it, run `noisefloor keys status`, which rewraps the copy, and raise it again", err)
	}
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(text)
}

// Rotate gives the transit key a new version.
func (t *Transit) Rotate() error {
	_, err := t.call("keys/"+t.settings.Key+"/rotate", nil, "")
	return err
}

// call posts to the transit engine, and returns the field of its answer that is wanted, if any.
func (t *Transit) call(path string, body map[string]any, want string) (text string, err error) {
	var reply *api.Secret
	client, err := t.client()
	if err == nil {
		reply, err = client.Logical().Write(t.settings.Mount+"/"+path, body)
	}
	if err == nil && reply != nil {
		text, _ = reply.Data[want].(string)
	}
	if err == nil && text == "" && want != "" {
		err = errors.New("its answer has no " + want)
	}
	if err != nil {
		return "", fmt.Errorf("the master key needs Vault at %s, for %s/%s: %w; %w", t.settings.Address, t.settings.Mount, path, inOneLine(err), ErrUnavailable)
	}
	return text, nil
}

// inOneLine shortens the library's own text for a refusal, which runs over many.
func inOneLine(err error) error {
	if refusal, ok := errors.AsType[*api.ResponseError](err); ok {
		return fmt.Errorf("it answered %d %q", refusal.StatusCode, refusal.Errors)
	}
	return err
}

// client returns one for a single call, with the token that an agent may just have written.
func (t *Transit) client() (*api.Client, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.shared == nil {
		if err := t.connect(); err != nil {
			return nil, err
		}
	}
	client := t.shared.WithNamespace(t.settings.Namespace) // a copy
	client.SetToken(strings.TrimSpace(t.token.Current()))
	return client, nil
}

func (t *Transit) connect() (err error) {
	token, tokenErr := t.settings.Token.Follow()
	tls, tlsErr := t.settings.TLS.Follow()
	if err := errors.Join(tokenErr, tlsErr); err != nil {
		return err
	}
	web := &http.Client{
		Transport: tls.Transport(&http.Transport{DisableKeepAlives: true}),
		// The library follows a standby's redirect itself, and refuses one from https to http.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	t.token = token
	t.shared, err = api.NewClient(&api.Config{Address: t.settings.Address, Timeout: 10 * time.Second, HttpClient: web})
	return err
}
