package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	krb5conf "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/kerberos"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// signInAgainAfter spares the KDC, since connections are tried twice a second.
const signInAgainAfter = 30 * time.Second

// principal signs in to the KDC for each connection, so no ticket has to be renewed.
type principal struct {
	settings *config.SASL

	mu      sync.Mutex // held during a sign-in
	failure error      // of the last one
	failed  time.Time
}

func newKerberos(c *config.SASL) (sasl.Mechanism, error) {
	p := &principal{settings: c}
	_, err := p.newClient()
	return kerberos.Kerberos(p.signIn), err
}

func (p *principal) signIn(context.Context) (kerberos.Auth, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.failed) < signInAgainAfter {
		return kerberos.Auth{}, p.failure
	}
	krb5, err := p.newClient()
	if err != nil {
		return kerberos.Auth{}, err
	}
	if err := krb5.Login(); err != nil {
		p.failure = fmt.Errorf("signing in to Kerberos: %w", err)
		p.failed = time.Now()
		return kerberos.Auth{}, p.failure
	}
	// The mechanism destroys the client once its exchange is over.
	return kerberos.Auth{Client: krb5, Service: cmp.Or(p.settings.ServiceName, "kafka")}, nil
}

// newClient reads the files and the secrets.
func (p *principal) newClient() (*client.Client, error) {
	c := p.settings
	realms, err := krb5conf.Load(cmp.Or(string(c.Krb5Conf), os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	// The library reads the rest of a file that has settings for Kerberos 4.
	if _, partly := errors.AsType[krb5conf.UnsupportedDirective](err); err != nil && !partly {
		return nil, fmt.Errorf("krb5_conf: %w", err)
	}
	name, nameErr := c.Username.Reveal()
	password, passwordErr := c.Password.Reveal()
	if err := errors.Join(nameErr, passwordErr); err != nil {
		return nil, err
	}
	user, realm, _ := strings.Cut(name, "@")
	realm = cmp.Or(realm, realms.LibDefaults.DefaultRealm)
	if realm == "" {
		return nil, errors.New("the username has no realm, and krb5_conf no default_realm; write it as in noisefloor@EXAMPLE.COM")
	}
	withoutFAST := client.DisablePAFXFAST(true) // Active Directory does not negotiate it
	if c.Keytab == "" {
		return client.NewWithPassword(user, realm, password, realms, withoutFAST), nil
	}
	data, err := os.ReadFile(string(c.Keytab))
	if err != nil {
		return nil, fmt.Errorf("keytab: %w", err)
	}
	keys := keytab.New()
	if keys.Unmarshal(data) != nil { // its error quotes the file, keys and all
		return nil, fmt.Errorf("keytab: %s is not a keytab, or is cut short", c.Keytab)
	}
	return client.NewWithKeytab(user, realm, keys, realms, withoutFAST), nil
}
