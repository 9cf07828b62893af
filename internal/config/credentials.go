package config

import (
	"crypto/x509"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// Credential is how a certificate, a secret or a token stands.
type Credential struct {
	Setting  string    // such as sinks.kafka.tls.cert_file
	Trouble  error     // why it cannot be renewed, or nil
	Expires  time.Time // zero if it never does, or that is not known
	WarnFrom time.Time // by when it should have been replaced
}

// IsExpiring reports whether on-call should hear that the credential nears its end, or is past it.
func (c Credential) IsExpiring(now time.Time) bool {
	return !c.Expires.IsZero() && !now.Before(c.WarnFrom)
}

// A certificate is expiring in the last tenth of its life, or its last two weeks
// if that is shorter. The tools that renew them have done so by then.
const (
	longestNotice = 14 * 24 * time.Hour
	noticeShare   = 10
)

func credentialOf(c *x509.Certificate, trouble error) Credential {
	notice := min(longestNotice, c.NotAfter.Sub(c.NotBefore)/noticeShare)
	return Credential{Trouble: trouble, Expires: c.NotAfter, WarnFrom: c.NotAfter.Add(-notice)}
}

// CredentialWatch looks at every certificate and secret that a configuration has
// in a file. It finds them by their types, so a new setting cannot be left out.
// The zero value is ready for use, by one goroutine.
type CredentialWatch struct {
	looks map[any]func() Credential // by the value that names the files
}

// Look returns how each stands. It passes over one that it has never been able
// to read: whatever needs that has refused to start, so this process does not.
func (w *CredentialWatch) Look(c *Config) (found []Credential) {
	looks := map[any]func() Credential{}
	add := func(setting string, source any, files ...Path) {
		for _, file := range files {
			if file == "" || isStream(file) {
				return
			}
		}
		key := [2]any{setting, source}
		look := w.looks[key]
		if look == nil {
			look = lookAt(setting, source)
		}
		if look == nil {
			return
		}
		looks[key] = look
		credential := look()
		credential.Setting = setting
		found = append(found, credential)
	}
	walkSettings("", reflect.ValueOf(c), func(setting string, value any) {
		switch v := value.(type) {
		case Certificate:
			add(setting+".cert_file", v, v.CertFile, v.KeyFile)
		case TLS:
			if !v.isOff() {
				add(setting+".ca_file", TLS{CAFile: v.CAFile}, v.CAFile)
				add(setting+".cert_file", Certificate{v.CertFile, v.KeyFile}, v.CertFile, v.KeyFile)
			}
		case SASL:
			add(setting+".keytab", Secret{File: v.Keytab}, v.Keytab)
		case Secret:
			if setting != VaultTokenSetting { // Vault itself is asked about that one
				add(setting, v, v.File)
			}
		}
	})
	w.looks = looks
	return found
}

// lookAt starts to follow a source as its user does, or returns nil if it cannot be read.
func lookAt(setting string, source any) func() Credential {
	switch s := source.(type) {
	case Certificate:
		if followed, err := s.Follow(); err == nil {
			return func() Credential {
				pair, trouble := followed.look()
				return credentialOf(pair.Leaf, trouble)
			}
		}
	case TLS:
		if followed, err := s.followAuthorities(); err == nil {
			return func() Credential {
				trusted, trouble := followed.look()
				return credentialOf(trusted.last, trouble)
			}
		}
	case Secret:
		if followed, err := followSetting(setting, s); err == nil {
			return func() Credential {
				_, trouble := followed.look()
				return Credential{Trouble: trouble}
			}
		}
	}
	return nil
}

func followSetting(setting string, s Secret) (*Followed[string], error) {
	switch {
	case setting == "cluster.secret":
		return (&Cluster{Secret: s}).FollowSecret()
	case strings.HasPrefix(setting, "alerts."):
		return s.FollowURL()
	}
	return s.Follow()
}

// walkSettings visits each block of settings, with its path.
func walkSettings(path string, v reflect.Value, visit func(path string, value any)) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			walkSettings(path, v.Elem(), visit)
		}
	case reflect.Slice:
		for i := range v.Len() {
			walkSettings(fmt.Sprintf("%s[%d]", path, i), v.Index(i), visit)
		}
	case reflect.Struct:
		visit(path, v.Interface())
		for i := range v.NumField() {
			field := v.Type().Field(i)
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			switch {
			case !field.IsExported():
			case name != "":
				walkSettings(join(path, name), v.Field(i), visit)
			case field.Anonymous:
				walkSettings(path, v.Field(i), visit)
			}
		}
	default:
	}
}
