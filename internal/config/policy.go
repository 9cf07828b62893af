package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
)

// Export is a live copy of a dataset's masked records, for one audience.
type Export struct {
	Name      string `json:"name"`
	Clearance Class  `json:"clearance"`
	Where     string `json:"where"`
	Kafka            // by default on the dataset's own cluster
}

// Queue names an export's undelivered records. They were masked for one clearance
// and meant for one topic, so a change of either starts another.
func (x Export) Queue() string {
	return fmt.Sprintf("%s~%.4x", x.Name, sha256.Sum256(fmt.Append(nil, x.Clearance, " ", x.Topic)))
}

// CheckClearance checks the clearance of those who read masked records.
func CheckClearance(path string, c Class) *Error {
	if c == Sensitive || c == Confidential {
		return Errorf(path, "must be public or internal, since %s fields never leave in the clear; mask them with fpe, and give a token the clearance to unmask", c)
	}
	return oneOf(path, c, Public, Internal)
}

func (d *Dataset) settleExports() *Error {
	for i := range d.Exports {
		x := &d.Exports[i]
		x.Clearance = cmp.Or(x.Clearance, Public)
		if x.Brokers == nil && d.Kafka != nil {
			x.Brokers = d.Kafka.Brokers
			x.TLS = cmp.Or(x.TLS, d.Kafka.TLS)
			x.SASL = cmp.Or(x.SASL, d.Kafka.SASL)
		}
		err := cmp.Or(CheckName("name", x.Name), CheckClearance("clearance", x.Clearance), x.check())
		switch {
		case err != nil:
		case slices.ContainsFunc(d.Exports[:i], func(other Export) bool { return other.Name == x.Name }):
			err = Errorf("name", "another export has this name; rename one")
		case d.Kafka != nil && d.Kafka.Names(x.Topic) && slices.Equal(d.Kafka.Brokers, x.Brokers):
			err = Errorf("topic", "this is the topic that the dataset reads; choose another")
		}
		if err != nil {
			return err.Under("exports[%d]", i)
		}
	}
	return nil
}

// WithPolicyOf returns a copy of c that has the fields, exports, discovery
// rules and sign-in groups of next, which are what a running service can change.
func (c *Config) WithPolicyOf(next *Config) *Config {
	merged := *c
	merged.Discovery = next.Discovery
	merged.SignIn = c.SignIn.withGroupsOf(next.SignIn)
	merged.origin = next.origin
	merged.Datasets = slices.Clone(c.Datasets) // c is still in use, and must not change
	for i := range merged.Datasets {
		if d := next.Dataset(merged.Datasets[i].Name); d != nil {
			merged.Datasets[i].Fields = d.Fields
			merged.Datasets[i].Exports = d.Exports
		}
	}
	return &merged
}

// Equal reports whether two configurations have the same settings.
func (c *Config) Equal(other *Config) bool {
	plain := func(c Config) Config {
		c.origin = origin{}
		c.Datasets = slices.Clone(c.Datasets)
		for i, d := range c.Datasets {
			// A zone holds a cache, so only its name is compared, as if it were one more field.
			names := append([]string{d.Time.Zone.String()}, d.Time.Field...)
			c.Datasets[i].Time = Time{Field: names, Format: d.Time.Format}
		}
		return c
	}
	return reflect.DeepEqual(plain(*c), plain(*other))
}
