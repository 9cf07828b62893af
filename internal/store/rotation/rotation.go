// Package rotation changes the master key, by hand or on a schedule, and audits that.
//
// A rotation has three steps: make a version, rewrap the data keys under it, and
// retire the old one. Every key can be read after each, so a crash may come anywhere.
package rotation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// rotatedKey holds when the master key was last rotated, or first seen.
const rotatedKey = "rotated"

// Keeper looks after a store's master key.
type Keeper struct {
	Store *store.Store
	Audit *audit.Log
	Keys  config.Keys
	Now   func() time.Time
}

// Status describes the master key.
type Status struct {
	Versions     []keyring.Version `json:"versions"`
	NextRotation *time.Time        `json:"next_rotation,omitempty"`
}

// Status describes the master key.
func (k Keeper) Status() (Status, error) {
	s := Status{Versions: k.Store.Ring().Versions()}
	var rotated time.Time
	found, err := k.Store.Read(rotatedKey, &rotated)
	if found && k.Keys.RotateEvery != nil {
		s.NextRotation = new(rotated.Add(k.Keys.RotateEvery.Duration))
	}
	return s, err
}

// Rotate makes a new version. The old ones stay until they are retired.
func (k Keeper) Rotate(by string) error {
	version, err := k.Store.Ring().Rotate()
	if err != nil {
		k.Audit.Tally(audit.Record{Principal: by, Action: "keys.rotate", Result: audit.Failed})
		return err
	}
	b := k.Store.NewBatch()
	b.Put(rotatedKey, k.Now().UTC())
	k.Audit.Add(b, audit.Record{Principal: by, Action: "keys.rotate", Target: fmt.Sprint("master v", version)})
	if err := k.Store.Commit(b); err != nil {
		return err
	}
	// The transit key has a new version too. If the older master keys cannot follow it now,
	// the rotation still stands; the service's schedule or the next command says so.
	_ = k.Refresh()
	return nil
}

// Refresh brings the versions that Vault encrypts under its newest transit key.
func (k Keeper) Refresh() error {
	n, err := k.Store.Ring().Refresh()
	if n > 0 {
		err = errors.Join(err, k.Audit.Write(audit.Record{Principal: audit.System, Action: "keys.rewrap", Target: "master", Count: int64(n)}))
	}
	return err
}

// Rewrap brings the data keys over to the current version.
func (k Keeper) Rewrap() error {
	n, err := k.Store.Ring().Rewrap()
	if n > 0 {
		err = errors.Join(err, k.Audit.Write(audit.Record{Principal: audit.System, Action: "keys.rewrap", Count: int64(n)}))
	}
	return err
}

// Retire destroys a version, or with 0 all but the current one.
func (k Keeper) Retire(by string, version int) error {
	versions := []keyring.Version{{Number: version}}
	if all := k.Store.Ring().Versions(); version == 0 {
		versions = all[:max(len(all)-1, 1)] // if there is no other, the refusal says to rotate
	}
	for _, v := range versions {
		r := audit.Record{Principal: by, Action: "keys.retire", Target: fmt.Sprint("master v", v.Number)}
		err := k.Store.Ring().Retire(v.Number)
		if err != nil {
			r.Result = audit.Refused
		}
		auditErr := k.Audit.Write(r)
		if err := cmp.Or(auditErr, err); err != nil {
			return err
		}
	}
	return nil
}

// Adopt moves the master key into Vault, if one is configured, and leaves no
// version of it in a plain file.
func (k Keeper) Adopt() error {
	if k.Keys.Vault == nil {
		return nil
	}
	// The newest comes first: the others can be retired only once Vault has the current one.
	for _, v := range slices.Backward(k.Store.Ring().Versions()) {
		if v.KeptIn != keyring.InFile {
			continue
		}
		if v.Current {
			if err := k.Rotate(audit.Configuration); err != nil {
				return err
			}
		}
		rewrapErr := k.Rewrap()
		retireErr := k.Retire(audit.Configuration, v.Number)
		if err := cmp.Or(rewrapErr, retireErr); err != nil {
			return err
		}
	}
	return nil
}

// Keep rotates if that is due, and finishes any rewrapping.
func (k Keeper) Keep() error {
	s, err := k.Status()
	switch {
	case err != nil || k.Keys.RotateEvery == nil:
	case s.NextRotation == nil: // the schedule starts from when it is first seen
		b := k.Store.NewBatch()
		b.Put(rotatedKey, k.Now().UTC())
		err = k.Store.Commit(b)
	case !s.NextRotation.After(k.Now()):
		err = k.Rotate(audit.System)
	}
	return errors.Join(err, k.Rewrap())
}
