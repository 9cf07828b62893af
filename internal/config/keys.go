package config

import (
	"cmp"
	"os"
	"time"
)

// Keys is where the keys are, and how often the master key changes.
type Keys struct {
	Dir         Path      `json:"dir"` // empty for a folder under the user's own
	Vault       *Vault    `json:"vault"`
	RotateEvery *Duration `json:"rotate_every"`
}

// Vault is a transit key in Vault or OpenBao, which encrypts the master key.
type Vault struct {
	Address   string `json:"address"`
	Token     Secret `json:"token"`
	Key       string `json:"key"`
	Mount     string `json:"mount"`
	Namespace string `json:"namespace"`
	TLS       *TLS   `json:"tls"`
	// RenewToken is false if an agent renews and replaces the token.
	RenewToken *bool `json:"renew_token"`
}

// VaultTokenSetting names the token in alerts and metrics.
const VaultTokenSetting = "keys.vault.token"

// takeEnvironment fills in what the file leaves out from the variables that Vault's
// own tools read. VAULT_SKIP_VERIFY is not among them, since the master key crosses this connection.
func (v *Vault) takeEnvironment() {
	v.Address = cmp.Or(v.Address, os.Getenv("VAULT_ADDR"))
	v.Namespace = cmp.Or(v.Namespace, os.Getenv("VAULT_NAMESPACE"))
	if v.TLS == nil {
		v.TLS = &TLS{} // the address says whether it is used
	}
	t := v.TLS
	t.ServerName = cmp.Or(t.ServerName, os.Getenv("VAULT_TLS_SERVER_NAME"))
	if t.CAFile == "" {
		t.CAFile = Path(os.Getenv("VAULT_CACERT"))
		t.caText = os.Getenv("VAULT_CACERT_BYTES")
		t.caDir = os.Getenv("VAULT_CAPATH")
	}
	if t.CertFile == "" && t.KeyFile == "" {
		t.CertFile = Path(os.Getenv("VAULT_CLIENT_CERT"))
		t.KeyFile = Path(os.Getenv("VAULT_CLIENT_KEY"))
	}
}

// Audit is how long the audit log is kept, and where it is copied.
type Audit struct {
	Keep  *Duration `json:"keep"`
	Kafka *Kafka    `json:"kafka"`
}

func (k *Keys) settle() *Error {
	if k.RotateEvery != nil && k.RotateEvery.Duration < time.Second {
		return Errorf("keys.rotate_every", "must be 1s or more, such as 90d")
	}
	v := k.Vault
	if v == nil {
		return nil
	}
	v.takeEnvironment()
	if !IsHTTP(v.Address) {
		return Errorf("keys.vault.address", "must start with http:// or https://; give it here, or in VAULT_ADDR")
	}
	v.Token = cmp.Or(v.Token, Secret{Env: "VAULT_TOKEN"})
	v.RenewToken = cmp.Or(v.RenewToken, new(true))
	v.Key = cmp.Or(v.Key, "noisefloor")
	v.Mount = cmp.Or(v.Mount, "transit")
	return CheckName("keys.vault.key", v.Key)
}

func (a *Audit) settle() *Error {
	a.Keep = a.Keep.or(400 * 24 * time.Hour)
	if a.Keep.Duration < time.Second {
		return Errorf("audit.keep", "must be 1s or more, such as 400d")
	}
	if a.Kafka != nil {
		if err := a.Kafka.check(); err != nil {
			return err.Under("audit.kafka")
		}
	}
	return nil
}
