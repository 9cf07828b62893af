// Package engine joins the parts. Events go through allowances into noised
// aggregates, and a window leaves as a release in one synced batch with its
// charge, its closed mark and a checkpoint. The same code serves run, serve
// and paid queries, and a [Shard] is the half of it that a worker runs.
package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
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

// Options is what the engine is handed. Only tests and experiments set the
// clocks, the noise or the tokeniser.
type Options struct {
	Log       *slog.Logger
	Now       func() time.Time
	Noise     mechanism.Noise
	Tokeniser func(secret keyring.Secret, dataset string) mask.Tokeniser

	// Uptime and Sleep pace scans. Unlike Now, they never jump.
	Uptime func() time.Duration
	Sleep  func(ctx context.Context, d time.Duration)
}

// Engine is safe for concurrent use.
type Engine struct {
	Options
	config   atomic.Pointer[config.Config]
	audit    *audit.Log
	outbox   *outbox.Outbox
	store    *store.Store
	releases *release.Log
	datasets map[string]*dataset

	// committing is held from building a batch to publishing it. mu guards all
	// state and is let go during the sync, so events keep flowing meanwhile.
	committing sync.Mutex
	synced     uint64 // the value of added at the last commit
	lastSize   int

	mu       sync.Mutex
	versions map[string][]*version // by name, oldest first, ended ones too
	// dormant is set while the store has open scopes that this configuration
	// cannot load, as when a run names fewer datasets. Their keys must stay.
	dormant  bool
	era      string             // sets apart the keys of scopes that open after an erasure
	added    uint64             // counts the batches of events taken
	receipts map[string]receipt // not yet on disk
	scans    map[*scan]bool     // under way

	scanning  context.Context // ends at a shutdown
	stopScans context.CancelFunc

	// The memory of queries and backfills, and that of live metrics when it was last added up.
	scanBytes, lastLiveBytes atomic.Int64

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
	for _, d := range e.datasets {
		if err == nil {
			err = e.resumeRetention(d)
		}
	}
	return e, err
}

// StoreOptions returns where a configuration keeps its store and its keys.
func StoreOptions(c *config.Config) store.Options {
	o := store.Options{Dir: string(c.DataDir), KeysDir: string(c.Keys.Dir), ConfigFile: c.File()}
	if c.Keys.Vault != nil {
		o.Vault = vault.Transit{Vault: c.Keys.Vault}
	}
	return o
}

// load reads the ledgers and the metrics. Records in newer replace the store's.
func load(s *store.Store, c *config.Config, o Options, newer map[string]json.RawMessage) (*Engine, error) {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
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
	e := &Engine{Options: o, store: s, datasets: map[string]*dataset{}, versions: map[string][]*version{}, receipts: map[string]receipt{}, scans: map[*scan]bool{}, era: newEra()}
	e.scanning, e.stopScans = context.WithCancel(context.Background())
	e.failed, e.fail = context.WithCancelCause(context.Background())

	e.config.Store(c)

	var err error
	if e.audit, err = audit.Open(s, o.Now); err != nil {
		return nil, err
	}
	if e.outbox, err = outbox.Open(s, o.Now); err != nil {
		return nil, err
	}
	if e.releases, err = release.Open(s, o.Now); err != nil {
		return nil, err
	}
	records := records{s, newer}
	for i := range c.Datasets {
		if err := e.loadDataset(i, records); err != nil {
			return nil, err
		}
	}
	return e, e.loadVersions(records)
}

// Store returns the store, for those who keep records of their own in it.
func (e *Engine) Store() *store.Store { return e.store }

// Config returns the configuration that the engine was opened with, and the policy in force.
func (e *Engine) Config() *config.Config { return e.config.Load() }

// Keys returns the keeper of the master key.
func (e *Engine) Keys() rotation.Keeper {
	return rotation.Keeper{Store: e.store, Audit: e.audit, Keys: e.Config().Keys, Now: e.Now}
}

// Releases returns the stored releases.
func (e *Engine) Releases() *release.Log { return e.releases }

// Failed is done once a commit has failed, with that as its cause. Memory may
// then be ahead of the disk, so the engine takes and publishes nothing more.
func (e *Engine) Failed() context.Context { return e.failed }

// commit runs change, adds a checkpoint at the same cut, and syncs it all as one
// batch. If change returns an error it must have changed nothing.
func (e *Engine) commit(change func(*store.Batch) error) error {
	e.committing.Lock()
	defer e.committing.Unlock()
	return e.commitLocked(change)
}

func (e *Engine) commitLocked(change func(*store.Batch) error) error {
	if err := context.Cause(e.failed); err != nil {
		return err
	}
	b := e.store.NewBatchOfSize(e.lastSize + e.lastSize/4)
	e.mu.Lock()
	if err := change(b); err != nil {
		e.mu.Unlock()
		return err
	}
	cut, keysInUse, dormant := e.added, e.checkpoint(b), e.dormant
	e.mu.Unlock()

	e.lastSize = b.Size()
	err := e.store.Commit(b)
	if err == nil {
		e.synced = cut
		e.releases.Publish()
		e.outbox.Publish()
		e.forgetReceipts(cut)
		// This is what erases the allowances of scopes that have ended.
		err = e.store.Ring().Destroy(func(purpose string) bool {
			return strings.HasPrefix(purpose, scopeKeyPrefix) && !keysInUse[purpose] && !dormant
		})
	}
	if err != nil {
		e.fail(err)
	}
	return err
}

// Checkpoint stores all that has changed, the policy included.
func (e *Engine) Checkpoint() error { return e.commit(func(*store.Batch) error { return nil }) }

// Sync returns once every event that was added before the call is on disk.
// Callers that wait together share one commit.
func (e *Engine) Sync() error {
	e.mu.Lock()
	wanted := e.added
	e.mu.Unlock()

	e.committing.Lock()
	defer e.committing.Unlock()
	if e.synced >= wanted {
		return context.Cause(e.failed)
	}
	return e.commitLocked(func(*store.Batch) error { return nil })
}
