package config

import (
	"cmp"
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
	if !IsHTTP(v.Address) {
		return Errorf("keys.vault.address", "must start with http:// or https://")
	}
	v.Token = cmp.Or(v.Token, Secret{Env: "VAULT_TOKEN"})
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
