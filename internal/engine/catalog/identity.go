package catalog

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// Identity is what gives a dataset's allowances and its ledger their meaning:
// whose events, in which period.
type Identity struct {
	Person string `json:"person"`
	Time   string `json:"time"`
	Period string `json:"period"`
}

// IdentityOf returns a dataset's identity.
func IdentityOf(d *config.Dataset) Identity {
	t := fmt.Sprintf("{field: %s, zone: %s", strings.Join(d.Time.Field, " and "), d.Time.Zone)
	if d.Time.Format != "" {
		t += fmt.Sprintf(", format: %q", d.Time.Format)
	}
	return Identity{d.Person.String(), t + "}", cmp.Or(d.Budget.Period.String(), "none")}
}

// Changed returns the mistake of having changed an identity, or nil if now is the same.
func (was Identity) Changed(now Identity) *config.Error {
	const problem = "cannot change once the dataset has been charged or archived; put back %s, or start a dataset with a new name"
	switch {
	case was.Time != now.Time:
		return config.Errorf("time", problem, was.Time)
	case was.Period != now.Period:
		return config.Errorf("budget.period", problem, was.Period)
	case was.Person != now.Person:
		return config.Errorf("person", problem, was.Person)
	}
	return nil
}
