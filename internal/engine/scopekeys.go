package engine

import (
	"crypto/rand"
	"fmt"
	"strings"
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/window"
)

const scopeKeyPrefix = "scopes-"

// KeyHour returns the hour in which a scope ends. Those of one hour share a key.
func KeyHour(scope window.Span) int64 { return (scope.End - 1) / hour }

func newGeneration() string { return strings.ToLower(rand.Text()[:6]) }

// scopeKeys knows which of the keys that seal open scopes each dataset needs, and
// destroys the rest. Deleted records stay on disk until they are compacted, so it is
// destroying the key that erases a scope's allowances. It is safe for concurrent use.
type scopeKeys struct {
	ring *keyring.Ring

	mu      sync.Mutex
	needed  map[string]map[string]bool // by dataset, and then by purpose
	keepAny bool
}

func newScopeKeys(ring *keyring.Ring) *scopeKeys {
	return &scopeKeys{ring: ring, needed: map[string]map[string]bool{}}
}

// keepAll stops any key from being destroyed, or lets them be again. It is for a
// store with open scopes that this configuration cannot load.
func (k *scopeKeys) keepAll(keep bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.keepAny = keep
}

// keepsAll reports whether no key can be destroyed for now.
func (k *scopeKeys) keepsAll() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.keepAny
}

// hold notes that a dataset needs a key, until its next keepOnly.
func (k *scopeKeys) hold(dataset, purpose string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.needed[dataset] == nil {
		k.needed[dataset] = map[string]bool{}
	}
	k.needed[dataset][purpose] = true
}

// keepOnly says which keys a dataset's commit has left it needing, and destroys
// those that no dataset needs.
func (k *scopeKeys) keepOnly(dataset string, purposes map[string]bool) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.needed[dataset] = purposes
	if k.keepAny {
		return nil
	}
	return k.ring.Destroy(func(purpose string) bool {
		if !strings.HasPrefix(purpose, scopeKeyPrefix) {
			return false
		}
		for _, needed := range k.needed {
			if needed[purpose] {
				return false
			}
		}
		return true
	})
}

// scopeKey returns the key of this generation that has a name, and makes it if need be.
func (d *Dataset) scopeKey(name string) (*keyring.Key, error) {
	purpose := scopeKeyPrefix + name + "-" + d.generation
	// It is held before it is made, or another dataset's commit could destroy it.
	d.engine.keys.hold(d.Name, purpose)
	return d.engine.Store.Ring().Key(purpose)
}

func (l *liveMetric) keyName(scope window.Span) string {
	name := fmt.Sprint(KeyHour(scope))
	// An erasure gives a kept table a new key. No ordinary scope may keep the old one alive.
	if scope != l.Metric().Scopes.At(scope.Start) {
		name += "-kept"
	}
	return name
}

// keyScopes gives each new scope of a metric its key, and adds the purposes of all its keys to inUse.
func (d *Dataset) keyScopes(l *liveMetric, inUse map[string]bool) error {
	if l.changed { // no scope is stored otherwise
		for scope := range l.scopes() {
			if l.keys[scope] != nil {
				continue
			}
			key, err := d.scopeKey(l.keyName(scope))
			if err != nil {
				return err
			}
			l.keys[scope] = key
		}
	}
	for _, key := range l.keys {
		inUse[key.Purpose()] = true
	}
	return nil
}
