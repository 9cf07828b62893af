package config

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strings"
	"time"
)

// Certificate is what the API serves TLS with.
type Certificate struct {
	CertFile Path `json:"cert_file"`
	KeyFile  Path `json:"key_file"`
}

// Alerts is where on-call hears of trouble, and when.
type Alerts struct {
	Webhook      Secret    `json:"webhook"`      // takes a body that Slack accepts
	Alertmanager Secret    `json:"alertmanager"` // the base URL
	Forecast     *Duration `json:"forecast"`     // how near exhaustion must be
	Overdue      *Duration `json:"overdue"`      // how late a release must be
}

// Sinks is where releases go, besides the API.
type Sinks struct {
	Redis *Redis `json:"redis"`
	Kafka *Kafka `json:"kafka"`
	File  *File  `json:"file"`
}

// Redis is the cache of short-lived, re-noised results.
type Redis struct {
	URL      Secret    `json:"url"`
	Password Secret    `json:"password"`
	TLS      *TLS      `json:"tls"`
	TTL      *Duration `json:"ttl"`
}

// File is a JSON Lines file that gets each released row.
type File struct {
	Path Path `json:"path" short:"yes"`
}

func (s *Sinks) settle() *Error {
	if r := s.Redis; r != nil {
		r.TTL = r.TTL.or(30 * time.Second)
		if r.TTL.Duration < time.Second {
			return Errorf("sinks.redis.ttl", "must be 1s or more")
		}
		if r.URL.IsZero() {
			return Errorf("sinks.redis.url", "give the server, such as redis://127.0.0.1:6379/0")
		}
	}
	if s.File != nil && s.File.Path == "" {
		return Errorf("sinks.file.path", "name the file, such as releases.jsonl")
	}
	if s.Kafka != nil {
		if err := s.Kafka.check(); err != nil {
			return err.Under("sinks.kafka")
		}
	}
	return nil
}

// IsHTTP reports whether an address is an http or https URL.
func IsHTTP(address string) bool {
	return strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://")
}

// TLS is how a client checks a server, and shows who it is.
type TLS struct {
	Enabled    *bool  `json:"enabled" short:"yes"` // true unless it says otherwise
	CAFile     Path   `json:"ca_file"`
	CertFile   Path   `json:"cert_file"`
	KeyFile    Path   `json:"key_file"`
	ServerName string `json:"server_name"`
}

// Client returns the settings for a client, or nil for no TLS.
func (t *TLS) Client() (*tls.Config, error) {
	if t == nil || t.Enabled != nil && !*t.Enabled {
		return nil, nil
	}
	c := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.ServerName}
	if t.CAFile != "" {
		pem, err := os.ReadFile(string(t.CAFile))
		if err != nil {
			return nil, err
		}
		c.RootCAs = x509.NewCertPool()
		if !c.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", t.CAFile)
		}
	}
	if t.CertFile != "" || t.KeyFile != "" {
		cert, err := tls.LoadX509KeyPair(string(t.CertFile), string(t.KeyFile))
		if err != nil {
			return nil, fmt.Errorf("cert_file and key_file: %w", err)
		}
		c.Certificates = []tls.Certificate{cert}
	}
	return c, nil
}
