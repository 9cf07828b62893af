package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The mechanisms of SASL.
const (
	Plain       = "plain"
	ScramSHA256 = "scram-sha-256"
	ScramSHA512 = "scram-sha-512"
	OAuthBearer = "oauthbearer"
	AWSMSKIAM   = "aws-msk-iam"
	Kerberos    = "gssapi"
)

// SASL is a Kafka login.
type SASL struct {
	Mechanism string `json:"mechanism"`
	Username  Secret `json:"username"` // for Kerberos, the principal
	Password  Secret `json:"password"`

	// OAUTHBEARER takes a token, or the client credentials that fetch one.
	Token        Secret            `json:"token"`
	TokenURL     string            `json:"token_url"`
	TokenTLS     *TLS              `json:"token_tls"`
	ClientID     Secret            `json:"client_id"`
	ClientSecret Secret            `json:"client_secret"`
	Scopes       []string          `json:"scopes"`
	Audience     string            `json:"audience"`
	Extensions   map[string]string `json:"extensions"`

	// Without these, AWS's credentials are found as its own tools find them.
	AccessKeyID     Secret `json:"access_key_id"`
	SecretAccessKey Secret `json:"secret_access_key"`
	SessionToken    Secret `json:"session_token"`

	Keytab      Path   `json:"keytab"`
	Krb5Conf    Path   `json:"krb5_conf"`
	ServiceName string `json:"service_name"`
}

func (s *SASL) settle() *Error {
	if s == nil {
		return nil
	}
	s.Mechanism = cmp.Or(strings.ReplaceAll(strings.ToLower(s.Mechanism), "_", "-"), Plain)
	if s.Mechanism == "kerberos" {
		s.Mechanism = Kerberos
	}
	if err := oneOf("sasl.mechanism", s.Mechanism, Plain, ScramSHA256, ScramSHA512, OAuthBearer, AWSMSKIAM, Kerberos); err != nil {
		return err
	}
	switch s.Mechanism {
	case OAuthBearer:
		return s.checkOAuth()
	case AWSMSKIAM:
		if s.AccessKeyID.IsZero() != s.SecretAccessKey.IsZero() || s.AccessKeyID.IsZero() && !s.SessionToken.IsZero() {
			return Errorf("sasl", "give both access_key_id and secret_access_key, or neither, to use the role that this process runs in")
		}
		return s.takesOnly("access_key_id", "secret_access_key", "session_token")
	case Kerberos:
		if s.Username.IsZero() || s.Password.IsZero() == (s.Keytab == "") {
			return Errorf("sasl", "needs a username, such as noisefloor@EXAMPLE.COM, and either a keytab or a password")
		}
		return s.takesOnly("username", "password", "keytab", "krb5_conf", "service_name")
	default:
		if s.Username.IsZero() || s.Password.IsZero() {
			return Errorf("sasl", "needs a username and a password, or another mechanism")
		}
		return s.takesOnly("username", "password")
	}
}

var extensionName = regexp.MustCompile(`^[A-Za-z]+$`) // RFC 7628, section 3.1

func (s *SASL) checkOAuth() *Error {
	for _, name := range slices.Sorted(maps.Keys(s.Extensions)) {
		if !extensionName.MatchString(name) || name == "auth" {
			return Errorf("sasl.extensions."+name, "an extension's name has only letters, and is not auth")
		}
	}
	switch {
	case !s.Token.IsZero():
		return s.takesOnly("token", "extensions")
	case s.TokenURL == "" || s.ClientID.IsZero() || s.ClientSecret.IsZero():
		return Errorf("sasl", "needs a token_url, a client_id and a client_secret, or a token, such as token: {file: /run/secrets/kafka}")
	case !IsHTTP(s.TokenURL):
		return Errorf("sasl.token_url", "must start with https:// or http://")
	}
	return s.takesOnly("token_url", "token_tls", "client_id", "client_secret", "scopes", "audience", "extensions")
}

// takesOnly refuses any other setting, which would be ignored in silence.
func (s *SASL) takesOnly(names ...string) *Error {
	given := map[string]bool{
		"username":          !s.Username.IsZero(),
		"password":          !s.Password.IsZero(),
		"token":             !s.Token.IsZero(),
		"token_url":         s.TokenURL != "",
		"token_tls":         s.TokenTLS != nil,
		"client_id":         !s.ClientID.IsZero(),
		"client_secret":     !s.ClientSecret.IsZero(),
		"scopes":            s.Scopes != nil,
		"audience":          s.Audience != "",
		"extensions":        s.Extensions != nil,
		"access_key_id":     !s.AccessKeyID.IsZero(),
		"secret_access_key": !s.SecretAccessKey.IsZero(),
		"session_token":     !s.SessionToken.IsZero(),
		"keytab":            s.Keytab != "",
		"krb5_conf":         s.Krb5Conf != "",
		"service_name":      s.ServiceName != "",
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if given[name] && !slices.Contains(names, name) {
			return Errorf("sasl."+name, "this %s login takes only %s; remove it", s.Mechanism, strings.Join(names, ", "))
		}
	}
	return nil
}
