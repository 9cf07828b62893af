package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/outbox"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/internal/store/release"
	"github.com/noisefloor-dp/noisefloor/internal/store/rotation"
	"github.com/noisefloor-dp/noisefloor/internal/store/vault"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// ErrNotFound means that there is no such dataset or metric.
var ErrNotFound = errors.New("not found")

// Options is what the engine is handed. Only tests and experiments set the
// clocks, the noise, the tokeniser or the lanes.
type Options struct {
	Log       *slog.Logger
	Now       func() time.Time
	Noise     mechanism.Noise
	Tokeniser func(secret keyring.Secret, dataset string) mask.Tokeniser
	// Lanes is how many cores can bound one dataset's events at once.
	Lanes int

	// Uptime and Sleep pace scans. Unlike Now, they never jump.
	Uptime func() time.Duration
	Sleep  func(ctx context.Context, d time.Duration)
}

// Each lane looks through all of a batch for its own rows, so more would gain little.
const mostLanes = 16

func (o Options) withDefaults() Options {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	o.Lanes = cmp.Or(o.Lanes, min(runtime.GOMAXPROCS(0), mostLanes))
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Noise == nil {
		o.Noise = mechanism.Secure
	}
	if o.Tokeniser == nil {
		o.Tokeniser = mask.NewTokeniser
	}
	if o.Uptime == nil {
		started := time.Now()
		o.Uptime = func() time.Duration { return time.Since(started) }
	}
	if o.Sleep == nil {
		o.Sleep = func(ctx context.Context, d time.Duration) { wait.For(ctx, d) }
	}
	return o
}

// Engine is a store's datasets, and what they share. It is safe for concurrent use.
type Engine struct {
	Options
	Store    *store.Store
	Audit    *audit.Log
	Releases *release.Log
	Outbox   *outbox.Outbox // the records that exports have yet to deliver
	Metrics  Metrics

	config   atomic.Pointer[config.Config]
	datasets []*Dataset // by name, which is the order of their locks
	catalog  *catalog.Catalog
	keys     *scopeKeys
	scans    *scans

	across sync.Mutex // see the package's comment

	failed context.Context
	fail   context.CancelCauseFunc
}

// Open loads the engine's state from a store. The error is a
// [*store.NeedsRecovery] if part of that state cannot be read.
func Open(s *store.Store, c *config.Config, o Options) (*Engine, error) {
	e, err := load(s, c, o, nil)
	if err != nil {
		return nil, err
	}
	if err := e.restore(); err != nil {
		return nil, err
	}
	if err := e.resumePurges(); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *Engine) resumePurges() error {
	for _, d := range e.datasets {
		if err := d.Retention.resume(); err != nil {
			return err
		}
	}
	return nil
}

// StoreOptions returns where a configuration keeps its store and its keys.
func StoreOptions(c *config.Config) store.Options {
	o := store.Options{Dir: string(c.DataDir), KeysDir: string(c.Keys.Dir), ConfigFile: c.File()}
	if c.Keys.Vault != nil {
		o.Vault = vault.New(c.Keys.Vault)
	}
	return o
}

// load reads all but the open scopes. Records in newer replace the store's.
func load(s *store.Store, c *config.Config, o Options, newer map[string]json.RawMessage) (*Engine, error) {
	e := &Engine{Options: o.withDefaults(), Store: s, keys: newScopeKeys(s.Ring()), scans: newScans()}
	e.Metrics = Metrics{e}
	e.config.Store(c)
	e.failed, e.fail = context.WithCancelCause(context.Background())

	records := store.Records{Store: s, Newer: newer}
	var auditErr, outboxErr, releasesErr, catalogErr error
	e.Audit, auditErr = audit.Open(s, e.Now)
	e.Outbox, outboxErr = outbox.Open(s, e.Now)
	e.Releases, releasesErr = release.Open(s, e.Now)
	e.catalog, catalogErr = catalog.Load(records)
	if err := cmp.Or(auditErr, outboxErr, releasesErr, catalogErr); err != nil {
		return nil, err
	}

	for i := range c.Datasets {
		d, err := loadDataset(e, i, records)
		if err != nil {
			return nil, err
		}
		e.datasets = append(e.datasets, d)
	}
	slices.SortFunc(e.datasets, func(a, b *Dataset) int { return cmp.Compare(a.Name, b.Name) })

	for _, v := range e.catalog.All() {
		if !v.Ended() {
			e.revive(v)
		}
	}
	for _, d := range e.datasets {
		d.reroute()
	}
	return e, nil
}

// revive makes a stored version live, if the configuration still allows it.
func (e *Engine) revive(v *catalog.Version) {
	d := e.Dataset(v.Dataset())
	if d == nil {
		v.Revive(nil)
	} else {
		v.Revive(d.Policy().Dataset)
	}
	if v.Unfit != nil {
		// A run may name fewer datasets than the service does, and must leave the others' scopes readable.
		e.keys.keepAll(true)
		return
	}
	d.live = append(d.live, newLiveMetric(v, e.Noise, d.lanes))
}

// restore reads back every dataset's open scopes.
func (e *Engine) restore() error {
	for _, d := range e.datasets {
		if err := d.restore(); err != nil {
			return err
		}
	}
	return nil
}

// Config returns the configuration that the engine was opened with, and the policy in force.
func (e *Engine) Config() *config.Config { return e.config.Load() }

// Dataset returns a dataset, or nil if the configuration has none of that name.
func (e *Engine) Dataset(name string) *Dataset {
	for _, d := range e.datasets {
		if d.Name == name {
			return d
		}
	}
	return nil
}

// Find is [Engine.Dataset] for a name that someone has typed.
func (e *Engine) Find(dataset string) (*Dataset, error) {
	if d := e.Dataset(dataset); d != nil {
		return d, nil
	}
	return nil, fmt.Errorf("dataset %q: %w", dataset, ErrNotFound)
}

// Keys returns the keeper of the master key.
func (e *Engine) Keys() rotation.Keeper {
	return rotation.Keeper{Store: e.Store, Audit: e.Audit, Keys: e.Config().Keys, Now: e.Now}
}

// Failed is done once a commit has failed, with that as its cause. Memory may
// then be ahead of the disk, so the engine takes and publishes nothing more.
func (e *Engine) Failed() context.Context { return e.failed }

// Flush stores all that has changed in every dataset, the policy included.
func (e *Engine) Flush() error {
	for _, d := range e.datasets {
		if err := cmp.Or(d.commit(noChange), d.dropRetired()); err != nil {
			return err
		}
	}
	return nil
}

// Checkpoint is [Engine.Flush], and leaves no event in any dataset's log.
func (e *Engine) Checkpoint() error {
	for _, d := range e.datasets {
		if err := d.emptyLog(); err != nil {
			return err
		}
	}
	return nil
}
