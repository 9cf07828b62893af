package config_test

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func textOf(file string) string { return string(Must(os.ReadFile(file))) }

func TestAPairChangesOnlyOnceBothFilesAreWhole(t *testing.T) {
	old, renewed := NewCertificate(t), NewCertificate(t)
	followed := Must(config.Certificate{CertFile: config.Path(old.CertFile), KeyFile: config.Path(old.KeyFile)}.Follow())
	chain := textOf(renewed.CertFile) + textOf(old.CertFile)
	for _, step := range []struct {
		what, file, text string
		want             Certificate
	}{
		{"an empty file", old.CertFile, "", old},
		{"a new certificate with the old key", old.CertFile, chain, old},
		{"half a chain", old.CertFile, chain[:len(chain)-100], old},
		{"half a chain with its key", old.KeyFile, textOf(renewed.KeyFile), old},
		{"the whole pair", old.CertFile, chain, renewed},
	} {
		Check(t, os.WriteFile(step.file, []byte(step.text), 0o600))
		Equal(t, "the right certificate after "+step.what, followed.Current().Leaf.Equal(step.want.Server.Certificates[0].Leaf), true)
	}
}

func TestASecretIsFollowedThroughASwappedSymlink(t *testing.T) {
	dir := t.TempDir()
	swap := func(text string) { // as Kubernetes does
		version := t.TempDir()
		WriteFile(t, version, "password", text)
		Check(t, os.Symlink(version, filepath.Join(dir, "next")))
		Check(t, os.Rename(filepath.Join(dir, "next"), filepath.Join(dir, "..data")))
	}
	swap("one\n")
	file := filepath.Join(dir, "password")
	Check(t, os.Symlink("..data/password", file))
	password := Must(config.Secret{File: config.Path(file)}.Follow())
	for _, step := range [][2]string{{"two\n", "two"}, {"", "two"}, {"three", "three"}} {
		swap(step[0])
		Equal(t, "the password", password.Current(), step[1])
	}
	Check(t, os.Remove(file))
	Equal(t, "the password with no file", password.Current(), "three")
}

func TestAClientFollowsItsAuthorityAndItsOwnCertificate(t *testing.T) {
	var serving atomic.Pointer[Certificate] // which is also the only client that it takes
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		c := serving.Load()
		return &tls.Config{Certificates: c.Server.Certificates, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: c.Client.RootCAs}, nil
	}}
	server.StartTLS()
	defer server.Close()

	old, renewed := NewCertificate(t), NewCertificate(t)
	settings := config.TLS{CAFile: config.Path(old.CertFile), CertFile: config.Path(old.CertFile), KeyFile: config.Path(old.KeyFile)}
	secure := Must(settings.Follow())
	client := http.Client{Transport: secure.Transport(&http.Transport{DisableKeepAlives: true})}
	get := func(url string) error {
		response, err := client.Get(url)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	serving.Store(&old)
	Check(t, get(server.URL))
	serving.Store(&renewed)
	Contains(t, get(server.URL), "unknown authority")

	Check(t, os.Rename(renewed.CertFile, old.CertFile))
	Check(t, os.Rename(renewed.KeyFile, old.KeyFile))
	Check(t, get(server.URL))
	Check(t, Must(secure.Dial(t.Context(), "tcp", server.Listener.Addr().String())).Close())
	Contains(t, get(strings.Replace(server.URL, "127.0.0.1", "localhost", 1)), "wanted to match localhost")
	serving.Store(&old)
	Contains(t, get(server.URL), "unknown authority")
}

func TestTheWatchFindsEveryFileAndSaysWhichCannotBeUsed(t *testing.T) {
	dir := t.TempDir()
	ca := NewCertificate(t)
	for _, name := range []string{"hook", "password"} {
		WriteFile(t, dir, name, "http://127.0.0.1/one")
	}
	c := Must(config.Parse(filepath.Join(dir, "n.yaml"), []byte("alerts: {alertmanager: {file: hook}}\n"+Shop(Roomy+
		", kafka: {brokers: [b], topic: t, key_secret: {file: absent}, tls: {ca_file: '"+ca.CertFile+"'}, sasl: {username: u, password: {file: password}}}"))))
	var watch config.CredentialWatch
	troubled := func() map[string]bool {
		found := map[string]bool{}
		for _, credential := range watch.Look(c) {
			found[credential.Setting] = credential.Trouble != nil
		}
		return found
	}
	all := func(b bool) map[string]bool {
		return map[string]bool{"alerts.alertmanager[0]": b, "datasets[0].kafka.tls.ca_file": b, "datasets[0].kafka.sasl.password": b}
	}
	Equal(t, "the trouble at first", troubled(), all(false))
	WriteFile(t, dir, "hook", "no URL")
	WriteFile(t, dir, "password", "")
	Check(t, os.Remove(ca.CertFile))
	Equal(t, "the trouble", troubled(), all(true))
}
