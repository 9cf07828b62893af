// Package catalog keeps the definitions of metrics: their versions, who owns them,
// and how far each has come. It knows nothing of events or of the ledger.
//
// A definition never changes; a new one under the same name is a new version.
// Every change of a version's state goes through the one table in states.go.
package catalog

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// The catalog's records. The ledger head copies both.
const (
	versionKey  = store.HeadPrefix + "metric/"   // {name}/{version}
	progressKey = store.HeadPrefix + "progress/" // {name}/{version}
)

// Catalog is every version that a store has had, ended ones too.
//
// Its own lock guards only which versions there are. What is in a version is
// guarded by the lock of that version's dataset, which the caller holds.
type Catalog struct {
	mu       sync.RWMutex
	versions map[string][]*Version // by name, oldest first
}

// Load reads the catalog. No version runs until it has been through [Version.Revive].
func Load(r store.Records) (*Catalog, error) {
	c := &Catalog{versions: map[string][]*Version{}}
	keys, err := r.Keys(versionKey)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		var stored Registration
		registrationErr := r.Get(key, &stored)
		v := newVersion(stored)
		progressErr := r.Get(progressKey+v.ID(), &v.Progress)
		if err := errors.Join(registrationErr, progressErr); err != nil {
			return nil, err
		}
		c.versions[v.name] = append(c.versions[v.name], v)
	}
	return c, nil
}

// Names returns every name that has had a version, in order.
func (c *Catalog) Names() []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Sorted(maps.Keys(c.versions))
}

// Versions returns a name's versions, oldest first.
func (c *Catalog) Versions(name string) []*Version {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Clone(c.versions[name])
}

// All returns every version, by name and then oldest first.
func (c *Catalog) All() (all []*Version) {
	for _, name := range c.Names() {
		all = append(all, c.Versions(name)...)
	}
	return all
}

// Current returns a name's versions that have not ended: the running one, one that
// waits to take over, and any that still has windows to close. They share a dataset.
func (c *Catalog) Current(name string) []*Version {
	return slices.DeleteFunc(c.Versions(name), (*Version).Ended)
}

// Add stores a version. If one with its number stood in for it, it takes that one's place.
func (c *Catalog) Add(b *store.Batch, v *Version) {
	c.mu.Lock()
	defer c.mu.Unlock()
	earlier := c.versions[v.name][:v.Number-1]
	c.versions[v.name] = append(earlier, v)
	v.Save(b)
}

// Owners returns the owner of each of a dataset's versions, by its name in the ledger.
func (c *Catalog) Owners(dataset string) map[string]Owner {
	c.mu.RLock()
	defer c.mu.RUnlock()
	owners := map[string]Owner{}
	for _, versions := range c.versions {
		for _, v := range versions {
			if v.dataset == dataset {
				owners[v.Holder()] = v.Owner
			}
		}
	}
	return owners
}
