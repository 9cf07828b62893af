package ops

import (
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// FileCredentials records how the certificates and secrets in files stand, and logs any change.
func (m *Monitor) FileCredentials(latest []config.Credential) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range latest {
		i := slices.IndexFunc(m.files, func(old config.Credential) bool { return old.Setting == c.Setting })
		if i < 0 {
			continue
		}
		m.logRenewal(m.files[i], c)
		if !c.Expires.Equal(m.files[i].Expires) {
			m.log.Info("a new certificate is in use", "setting", c.Setting, "expires", c.Expires)
		}
	}
	m.files = latest
}

// VaultToken records how Vault's token stands, and logs any change.
func (m *Monitor) VaultToken(latest config.Credential) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.logRenewal(m.token, latest)
	if latest.Trouble != nil { // its end comes no later for Vault being down
		latest.Expires = m.token.Expires
		latest.WarnFrom = m.token.WarnFrom
	}
	m.token = latest
}

func (m *Monitor) logRenewal(was, is config.Credential) {
	switch {
	case is.Trouble != nil && was.Trouble == nil:
		m.log.Error("a renewal is failing, and will be tried again", "setting", is.Setting, "error", is.Trouble)
	case is.Trouble == nil && was.Trouble != nil:
		m.log.Info("a renewal works again", "setting", is.Setting)
	}
}

// Credentials returns how each certificate, secret and token stood when it was last looked at.
func (m *Monitor) Credentials() []config.Credential {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := slices.Clone(m.files)
	if m.token.Setting != "" {
		all = append(all, m.token)
	}
	return all
}

func (e emitter) credential(c config.Credential, now time.Time) {
	e.gauge("renewal_failing", "1 while a credential's file cannot be used, or Vault's token cannot be renewed.", flag(c.Trouble != nil), "setting", c.Setting)
	if !c.Expires.IsZero() {
		e.gauge("credential_expiry_timestamp_seconds", "When a certificate expires, or Vault's token does for good.", float64(c.Expires.Unix()), "setting", c.Setting)
		e.gauge("credential_expiring", "1 once a certificate or Vault's token should have been replaced.", flag(c.IsExpiring(now)), "setting", c.Setting)
	}
}
