// Package vault has the transit engine of Vault or OpenBao encrypt the master key.
//
// It keeps no state: each call reads the token anew and makes a connection of its own.
package vault

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// ErrUnavailable means that Vault could not be reached, or refused.
var ErrUnavailable = errors.New("check that it is up and unsealed, and that the token may use that transit key")

// Transit is one transit key.
type Transit struct{ *config.Vault }

// Encrypt returns a secret as Vault's ciphertext.
func (t Transit) Encrypt(secret []byte) (string, error) {
	return t.call("encrypt/"+t.Key, map[string]any{"plaintext": base64.StdEncoding.EncodeToString(secret)}, "ciphertext")
}

// Decrypt undoes [Transit.Encrypt].
func (t Transit) Decrypt(ciphertext string) ([]byte, error) {
	text, err := t.call("decrypt/"+t.Key, map[string]any{"ciphertext": ciphertext}, "plaintext")
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(text)
}

// Rotate gives the transit key a new version.
func (t Transit) Rotate() error {
	_, err := t.call("keys/"+t.Key+"/rotate", nil, "")
	return err
}

// call posts to the transit engine, and returns the field of its answer that is wanted, if any.
func (t Transit) call(path string, body map[string]any, want string) (text string, err error) {
	var reply *api.Secret
	client, err := t.client()
	if err == nil {
		reply, err = client.Logical().Write(t.Mount+"/"+path, body)
	}
	if err == nil && reply != nil {
		text, _ = reply.Data[want].(string)
	}
	if refusal, ok := errors.AsType[*api.ResponseError](err); ok { // its own text runs over many lines
		err = fmt.Errorf("it answered %d %q", refusal.StatusCode, refusal.Errors)
	} else if err == nil && text == "" && want != "" {
		err = errors.New("its answer has no " + want)
	}
	if err != nil {
		return "", fmt.Errorf("the master key needs Vault at %s, for %s/%s: %w; %w", t.Address, t.Mount, path, err, ErrUnavailable)
	}
	return text, nil
}

// client reads the token anew, since an agent may have renewed it.
func (t Transit) client() (*api.Client, error) {
	token, tokenErr := t.Token.Reveal()
	tls, tlsErr := t.TLS.Client()
	if err := errors.Join(tokenErr, tlsErr); err != nil {
		return nil, err
	}
	client, err := api.NewClient(&api.Config{
		Address: t.Address, Timeout: 10 * time.Second,
		HttpClient: &http.Client{Transport: &http.Transport{TLSClientConfig: tls, DisableKeepAlives: true}},
	})
	if err != nil {
		return nil, err
	}
	client.SetToken(token)
	return client.WithNamespace(t.Namespace), nil
}
