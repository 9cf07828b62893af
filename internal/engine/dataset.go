package engine

import (
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
	"github.com/noisefloor-dp/noisefloor/internal/engine/loads"
	"github.com/noisefloor-dp/noisefloor/internal/engine/wal"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/envelope"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/pii/drift"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/archive"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// The records that a dataset keeps itself. None names a person or a group.
const (
	policyKey    = store.HeadPrefix + "policy/"    // {dataset}
	placementKey = store.HeadPrefix + "placement/" // {dataset}
	stateKey     = "state/"                        // {name}/{version}/{scope}/{table}/{part}
	repeatsKey   = stateKey + "+ids/"              // {dataset}/{period}/{expiry}/{part}; a plus sign is in no metric's name
	logKey       = stateKey + "+log/"              // {dataset}/marks, and {dataset}/records/{number}
	aliveKey     = "alive/"                        // {dataset}
	gapKey       = "gap/"                          // {dataset}
	outageKey    = "outage/"                       // {dataset}
	positionKey  = "position/"                     // {dataset}
	loadsKey     = "loads/"                        // {dataset}
	retentionKey = "retention/"                    // {dataset}
	erasingKey   = "erasing/"                      // {dataset}, and {dataset}/people, which is sealed under a key of its own
	receiptKey   = "receipt/"                      // {day}/{token}
)

// Dataset is the loop of one dataset: it accepts events, closes windows, and
// commits. It is safe for concurrent use, and shares no lock with any other.
type Dataset struct {
	Name  string
	Drift *drift.Watch // over its live events

	Budget    Budget
	Queries   Queries
	Loads     Loads
	Retention Retention
	Shards    Shards

	engine    *Engine
	settings  *config.Dataset // without its fields and exports, which are the policy's
	tokeniser mask.Tokeniser
	archive   *archive.Archive
	policy    atomic.Pointer[mask.Policy]
	router    atomic.Pointer[ingest.Router]

	// The package's comment says what each lock is for, and their order.
	loading       sync.Mutex
	reading, gate sync.RWMutex

	committing sync.Mutex
	synced     uint64 // what added was at the last commit
	log        *wal.Log

	bounding sync.RWMutex
	lanes    *bound.Lanes
	// bounders has a place for each batch that may be bounded at once. More would
	// only wait for the lanes, and hold memory meanwhile.
	bounders      chan struct{}
	unloggedBytes atomic.Int64 // of the batches in unlogged
	loggedEvents  atomic.Int64 // since the log was retired, whether or not a commit has stored them

	mu         timedMutex
	nextSync   *syncGroup // nil if nobody waits for the next commit
	account    *account.Account
	live       []*liveMetric
	repeats    *repeats
	files      *loads.Record  // nil if the clock closes its windows
	paidInLoad *account.Bills // collects what live metrics pay, while a load closes their windows
	clock      clock
	placement  string        // the cluster that holds its allowances, if any
	erasing    *shardErasure // that its shards have yet to finish, if any
	// generation sets apart the keys of scopes that open after an erasure or a restart.
	generation   string
	policyRecord policyRecord
	position     json.RawMessage // how far its source has been read
	added        uint64          // counts the batches of events taken

	// What the next commit must store.
	unlogged      []*wal.Entry
	retiresLog    bool     // it holds events that must not outlast this commit's change
	destroyed     []string // the versions whose logged events count no more
	policyChange  *audit.Record
	positionMoved bool
	copies        []ingest.Copies    // for exports
	receipts      map[string]receipt // kept until they are on disk
	closed        []closedWindow
	surveys       []*survey
}

func loadDataset(e *Engine, index int, r store.Records) (*Dataset, error) {
	settings := new(e.Config().Datasets[index])
	settings.Fields = nil
	settings.Exports = nil
	name := settings.Name
	d := &Dataset{
		Name:       name,
		Drift:      drift.New(e.Now),
		engine:     e,
		settings:   settings,
		tokeniser:  e.Tokeniser(e.Store.TokenKey(), name),
		generation: newGeneration(),
		receipts:   map[string]receipt{},
		lanes:      bound.NewLanes(e.Lanes),
		bounders:   make(chan struct{}, e.Lanes+1),
	}
	d.log = d.newLog()
	d.Budget = Budget{d}
	d.Queries = Queries{d}
	d.Retention = Retention{d}
	d.Loads = Loads{d}
	d.Shards = Shards{d}

	var marks json.RawMessage
	err := errors.Join(
		d.clock.load(r, settings),
		r.Get(positionKey+name, &d.position),
		r.Get(loadsKey+name, &d.files),
		r.Get(policyKey+name, &d.policyRecord),
		r.Get(placementKey+name, &d.placement),
		r.Get(archive.MarksKey(name), &marks),
	)
	if err != nil {
		return nil, err
	}
	d.repeats = newRepeats(d)
	d.archive, err = archive.Open(e.Store, settings, marks)
	if err != nil {
		return nil, err
	}

	options := account.Options{Dataset: settings, Catalog: e.catalog, Audit: e.Audit, Log: e.Log, Now: e.Now}
	d.account, err = account.Load(r, options, len(d.archive.Held()) > 0)
	if mistake, ok := errors.AsType[*config.Error](err); ok {
		return nil, e.Config().Locate(mistake.Under("datasets[%d]", index))
	}
	if err != nil {
		return nil, err
	}
	d.setPolicy(e.Config())
	return d, nil
}

// Opener returns the private key to which the dataset's events can be encrypted.
func (d *Dataset) Opener() (*envelope.Opener, error) {
	return envelope.NewOpener(d.engine.Store.TokenKey(), d.Name)
}

func (d *Dataset) now() int64 { return d.engine.Now().Unix() }

// grace is for what belongs to no metric. Each of those has its own.
func (d *Dataset) grace() time.Duration { return d.settings.SendersGrace() }

func (d *Dataset) isClustered() bool { return d.engine.Config().Clustered(d.settings) }

// local writes a time for a message, in the dataset's zone.
func (d *Dataset) local(t int64) string {
	return time.Unix(t, 0).In(d.settings.Time.Zone.Location).Format(time.RFC3339)
}

func utc(t int64) time.Time { return time.Unix(t, 0).UTC() }
