package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/decode"
)

const (
	maxReferences = 100
	maxUnknown    = 10_000
)

// registry fetches writers' schemas the first time that each is met.
type registry struct {
	client  *sr.Client // nil if none is configured
	log     *slog.Logger
	schemas decode.AvroSchemas
	unknown map[int]bool
}

func newRegistry(c *config.Registry, log *slog.Logger) (*registry, error) {
	r := &registry{log: log, schemas: decode.AvroSchemas{}, unknown: map[int]bool{}}
	if c == nil {
		return r, nil
	}
	tls, tlsErr := c.TLS.Client()
	user, userErr := c.Username.Reveal()
	password, passwordErr := c.Password.Reveal()
	options := []sr.ClientOpt{sr.URLs(c.URL), sr.UserAgent("noisefloor")}
	if tls != nil {
		options = append(options, sr.DialTLSConfig(tls))
	}
	if user != "" {
		options = append(options, sr.BasicAuth(user, password))
	}
	var err error
	r.client, err = sr.NewClient(options...)
	return r, errors.Join(tlsErr, userErr, passwordErr, err)
}

// learn makes sure that a message's schema is known, or known not to exist. If
// the registry cannot say, it returns an error and the message must wait.
func (r *registry) learn(ctx context.Context, message []byte) error {
	id, isAvro := decode.AvroID(message)
	if !isAvro || r.client == nil || r.schemas[id] != nil || r.unknown[id] {
		return nil
	}
	schema, err := r.client.SchemaByID(ctx, id)
	var texts []string
	if err == nil {
		err = r.gather(ctx, schema, map[sr.SchemaReference]bool{}, &texts)
	}
	// A 404 from something that is not a registry must not cost events.
	if e, ok := errors.AsType[*sr.ResponseError](err); err != nil && (!ok || e.StatusCode != http.StatusNotFound || e.ErrorCode/100 != http.StatusNotFound) {
		return fmt.Errorf("schema registry: %w", err)
	}
	if err == nil {
		err = r.schemas.Add(id, texts)
	}
	if err != nil {
		if len(r.unknown) >= maxUnknown {
			clear(r.unknown)
		}
		r.unknown[id] = true
		r.log.Warn("the registry has no Avro schema with an id that a message names; such messages are dropped")
	}
	return nil
}

// gather lists the texts that a schema refers to, and then its own.
func (r *registry) gather(ctx context.Context, s sr.Schema, seen map[sr.SchemaReference]bool, texts *[]string) error {
	for _, ref := range s.References {
		if seen[ref] || len(seen) >= maxReferences {
			continue
		}
		seen[ref] = true
		referred, err := r.client.SchemaByVersion(ctx, ref.Subject, ref.Version)
		if err == nil {
			err = r.gather(ctx, referred.Schema, seen, texts)
		}
		if err != nil {
			return err
		}
	}
	*texts = append(*texts, s.Schema)
	return nil
}
