package config

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// Certificate is what the API serves TLS with.
type Certificate struct {
	CertFile Path `json:"cert_file"`
	KeyFile  Path `json:"key_file"`
}

// Follow returns the certificate with its key, which changes once both files hold a new pair.
func (c Certificate) Follow() (*Followed[*tls.Certificate], error) {
	parse := func(contents [][]byte) (*tls.Certificate, error) {
		if isCutShort(contents[0]) { // or the chain would be served without its last link
			return nil, fmt.Errorf("%s is cut short", c.CertFile)
		}
		pair, err := tls.X509KeyPair(contents[0], contents[1])
		return &pair, err
	}
	return follow(parse, c.CertFile, c.KeyFile)
}

// isCutShort reports whether PEM text ends inside a block, which package pem passes over.
func isCutShort(text []byte) bool {
	last := bytes.LastIndex(text, []byte("-----BEGIN"))
	if last < 0 {
		return false
	}
	block, _ := pem.Decode(text[last:])
	return block == nil
}

// TLS is how a client checks a server, and shows who it is.
type TLS struct {
	Enabled    *bool  `json:"enabled" short:"yes"` // true unless it says otherwise
	CAFile     Path   `json:"ca_file"`
	CertFile   Path   `json:"cert_file"`
	KeyFile    Path   `json:"key_file"`
	ServerName string `json:"server_name"`

	// Vault's variables can give the authorities in these forms, in place of CAFile.
	caText string
	caDir  string
}

func (t *TLS) isOff() bool { return t == nil || t.Enabled != nil && !*t.Enabled }

// authorities is the certificates that a client trusts.
type authorities struct {
	pool *x509.CertPool
	last *x509.Certificate // the one that expires last
}

// followAuthorities returns nil if the system's own are to be trusted.
func (t *TLS) followAuthorities() (*Followed[authorities], error) {
	switch {
	case t.CAFile != "":
		return follow(func(contents [][]byte) (authorities, error) { return parseAuthorities(string(t.CAFile), contents) }, t.CAFile)
	case t.caText != "":
		return follow(func([][]byte) (authorities, error) {
			return parseAuthorities("VAULT_CACERT_BYTES", [][]byte{[]byte(t.caText)})
		})
	case t.caDir == "":
		return nil, nil
	}
	entries, err := os.ReadDir(t.caDir)
	if err != nil {
		return nil, err
	}
	var files []Path
	for _, entry := range entries {
		file := filepath.Join(t.caDir, entry.Name())
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			files = append(files, Path(file))
		}
	}
	return follow(func(contents [][]byte) (authorities, error) { return parseAuthorities(t.caDir, contents) }, files...)
}

func parseAuthorities(source string, contents [][]byte) (authorities, error) {
	a := authorities{pool: x509.NewCertPool()}
	for _, text := range contents {
		if isCutShort(text) {
			return a, fmt.Errorf("%s is cut short", source)
		}
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			certificate, err := x509.ParseCertificate(block.Bytes)
			if err != nil || block.Type != "CERTIFICATE" { // a bundle may hold other things too
				continue
			}
			a.pool.AddCert(certificate)
			if a.last == nil || certificate.NotAfter.After(a.last.NotAfter) {
				a.last = certificate
			}
		}
	}
	if a.last == nil {
		return a, fmt.Errorf("%s holds no PEM certificate", source)
	}
	return a, nil
}

// ClientTLS makes a client's connections with what its files hold at the time.
//
// One lasting [tls.Config] could follow its authorities only by checking servers
// in VerifyConnection, which is not told the host if that is an IP address. So
// each connection gets a configuration of its own, and package tls does the checking.
type ClientTLS struct {
	serverName  string
	authorities *Followed[authorities]      // nil for the system's
	own         *Followed[*tls.Certificate] // nil for none

	mu     sync.Mutex
	latest *tls.Config
	pool   *x509.CertPool   // from which latest was made
	pair   *tls.Certificate // the same
}

// Follow returns the TLS of a client that lives long, or nil for no TLS.
func (t *TLS) Follow() (*ClientTLS, error) {
	if t.isOff() {
		return nil, nil
	}
	trusted, err := t.followAuthorities()
	if err != nil {
		return nil, err
	}
	c := &ClientTLS{serverName: t.ServerName, authorities: trusted}
	if t.CertFile == "" && t.KeyFile == "" {
		return c, nil
	}
	if t.CertFile == "" || t.KeyFile == "" {
		return nil, errors.New("cert_file and key_file: give both, or neither")
	}
	c.own, err = Certificate{t.CertFile, t.KeyFile}.Follow()
	if err != nil {
		return nil, fmt.Errorf("cert_file and key_file: %w", err)
	}
	return c, nil
}

// Client returns the settings as the files are now, or nil for no TLS. It is
// for a command that soon ends. Whatever outlives a certificate needs [TLS.Follow].
func (t *TLS) Client() (*tls.Config, error) {
	c, err := t.Follow()
	return c.Config(), err
}

// Config returns the settings for one connection, or nil if c is nil.
func (c *ClientTLS) Config() *tls.Config { return c.current().Clone() }

// current returns the same pointer until a file is renewed.
func (c *ClientTLS) current() *tls.Config {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var pool *x509.CertPool
	if c.authorities != nil {
		pool = c.authorities.Current().pool
	}
	var pair *tls.Certificate
	if c.own != nil {
		pair = c.own.Current()
	}
	if c.latest != nil && pool == c.pool && pair == c.pair {
		return c.latest
	}
	c.pool = pool
	c.pair = pair
	c.latest = &tls.Config{MinVersion: tls.VersionTLS12, ServerName: c.serverName, RootCAs: pool}
	if pair != nil {
		c.latest.Certificates = []tls.Certificate{*pair}
	}
	return c.latest
}

const dialTimeout = 10 * time.Second

// Dial opens a TLS connection.
func (c *ClientTLS) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: c.current()}
	return dialer.DialContext(ctx, network, address)
}

// Transport returns one that is like base, but has this TLS. If c is nil, that is base itself.
func (c *ClientTLS) Transport(base *http.Transport) http.RoundTripper {
	if c == nil {
		return base
	}
	return &renewingTransport{tls: c, base: base}
}

// renewingTransport starts a new pool of connections after each renewal.
type renewingTransport struct {
	tls  *ClientTLS
	base *http.Transport

	mu       sync.Mutex
	inUse    *http.Transport
	madeFrom *tls.Config
}

func (t *renewingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	return t.current().RoundTrip(r)
}

func (t *renewingTransport) CloseIdleConnections() { t.current().CloseIdleConnections() }

func (t *renewingTransport) current() *http.Transport {
	t.mu.Lock()
	defer t.mu.Unlock()
	settings := t.tls.current()
	if settings == t.madeFrom {
		return t.inUse
	}
	if t.inUse != nil {
		t.inUse.CloseIdleConnections()
	}
	t.madeFrom = settings
	t.inUse = t.base.Clone()
	t.inUse.TLSClientConfig = settings.Clone()
	return t.inUse
}
