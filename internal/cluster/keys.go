package cluster

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
)

// refreshEvery is how long a worker can keep a key that the releaser has destroyed.
const refreshEvery = 10 * time.Second

func keysetOf(e *engine.Engine, dataset string) (*keyset, error) {
	keys, err := e.Dataset(dataset).Shards.Keys()
	set := &keyset{Token: e.Store.TokenKey(), Hours: map[int64][]byte{}, Routes: keys.Routes, Until: keys.Until, Erasure: keys.Erasure, People: keys.People}
	for hour, secret := range keys.Hours {
		set.Hours[hour] = secret
	}
	return set, err
}

// keyCache is a process's copy of one dataset's keys, which it keeps in memory only.
type keyCache struct {
	ask    func(context.Context) (*keyset, error) // the releaser
	report func(error)

	fetching sync.Mutex // so that an older keyset never replaces a newer
	current  atomic.Pointer[keyset]
}

// refresh returns a keyset that was made after the call, however long that takes.
func (k *keyCache) refresh(ctx context.Context) (*keyset, error) {
	err := retry(ctx, k.report, func() error { return k.fetch(ctx) })
	return k.current.Load(), err
}

func (k *keyCache) fetch(ctx context.Context) error {
	k.fetching.Lock()
	defer k.fetching.Unlock()
	set, err := k.ask(ctx)
	if err != nil {
		return err
	}
	if old := k.current.Load(); old != nil && !bytes.Equal(old.Token, set.Token) {
		return fatal{errors.New("the releaser has a new token key; start this worker again")}
	}
	k.current.Store(set)
	return nil
}
