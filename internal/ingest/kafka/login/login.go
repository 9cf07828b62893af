// Package login makes the SASL mechanism with which a client signs in to Kafka.
//
// A secret that can expire is read or fetched anew as connections need it, so it
// may be replaced while the service runs. No error holds a secret, or the text of
// an answer that might repeat one.
package login

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// Mechanism returns a login's mechanism. It checks that the secrets and files can
// be read, and makes no request.
func Mechanism(c *config.SASL) (sasl.Mechanism, error) {
	switch c.Mechanism {
	case config.OAuthBearer:
		return newOAuth(c)
	case config.AWSMSKIAM:
		return newAWS(c)
	case config.Kerberos:
		return newKerberos(c)
	}
	user, userErr := c.Username.Follow()
	password, passwordErr := c.Password.Follow()
	if err := errors.Join(userErr, passwordErr); err != nil {
		return nil, err
	}
	forScram := func(context.Context) (scram.Auth, error) {
		return scram.Auth{User: user.Current(), Pass: password.Current()}, nil
	}
	switch c.Mechanism {
	case config.ScramSHA256:
		return scram.Sha256(forScram), nil
	case config.ScramSHA512:
		return scram.Sha512(forScram), nil
	}
	return plain.Plain(func(context.Context) (plain.Auth, error) {
		return plain.Auth{User: user.Current(), Pass: password.Current()}, nil
	}), nil
}
