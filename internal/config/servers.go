package config

import (
	"strings"
	"time"
)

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
