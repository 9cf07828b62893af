package engine_test

import (
	"cmp"
	"math"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
)

var admin = catalog.Owner{Name: "admin"}

// rig is an engine on a disk in memory that loses whatever was not synced.
type rig struct {
	*engine.Engine
	t      *testing.T
	disk   *vfs.MemFS
	wrap   func(vfs.FS) vfs.FS
	clock  Clock
	noise  mechanism.Noise
	yaml   string
	store  *store.Store
	config *config.Config

	// Unless lanes is set, each start has another number of them, as on another machine.
	lanes, starts int

	stopwatch Stopwatch
	tokeniser func(keyring.Secret, string) mask.Tokeniser // nil for the real one
	sealer    keyring.Sealer                              // likewise
}

// newRig returns a rig that has yet to start, with no noise and its clock at 09:00.
func newRig(t *testing.T, yaml string) *rig {
	r := &rig{t: t, yaml: yaml, disk: vfs.NewCrashableMem(), noise: NoNoise, wrap: func(fs vfs.FS) vfs.FS { return fs }}
	r.clock.Set("9h")
	t.Cleanup(r.powerOff)
	return r
}

func started(t *testing.T, yaml string) *rig {
	t.Helper()
	r := newRig(t, yaml)
	Check(t, r.start())
	return r
}

func (r *rig) powerOff() {
	r.disk = r.disk.CrashClone(vfs.CrashCloneCfg{})
	if r.store != nil {
		_ = r.store.Close() // on the disk that was left behind
	}
	r.store = nil
}

func (r *rig) options() (store.Options, engine.Options) {
	r.config = Must(config.Parse("/noisefloor.yaml", []byte(r.yaml)))
	r.starts++
	return store.Options{Dir: "/data", KeysDir: "/keys", FS: r.wrap(r.disk), Sealer: r.sealer}, engine.Options{
		Now: r.clock.Now, Noise: r.noise, Tokeniser: r.tokeniser, Lanes: cmp.Or(r.lanes, []int{2, 3, 3, 1}[r.starts%4]),
		Uptime: r.stopwatch.Uptime, Sleep: r.stopwatch.Sleep,
	}
}

// open cuts the power if the rig is running, and opens the engine as run does.
func (r *rig) open() error {
	r.powerOff()
	where, options := r.options()
	s, err := store.Open(where)
	if err != nil {
		return err
	}
	r.store = s
	r.Engine, err = engine.Open(s, r.config, options)
	return err
}

// start is open, and then what serve does.
func (r *rig) start() error {
	if err := r.open(); err != nil {
		return err
	}
	return r.Start(Must(metric.CompileAll(r.config)))
}

func (r *rig) restart() {
	r.t.Helper()
	Check(r.t, r.start())
}

func (r *rig) shop() *engine.Dataset { return r.Dataset("shop") }

func (r *rig) batch(events ...string) *ingest.Batch {
	router := r.shop().Router()
	return collect(router, events...)
}

func collect(router *ingest.Router, events ...string) *ingest.Batch {
	return Must(router.Collect("test", Must(decode.Open(strings.NewReader(strings.Join(events, "")), "", router.Options()))))
}

// batchAt is a batch from a source that has then been read up to a position.
func (r *rig) batchAt(position string, events ...string) *ingest.Batch {
	b := r.batch(events...)
	b.Position = []byte(position)
	return b
}

// send returns once the events are acknowledged.
func (r *rig) send(events ...string) *ingest.Batch {
	r.t.Helper()
	b := r.batch(events...)
	_, err := r.shop().Accept(engine.Request{Batch: b})
	Check(r.t, err)
	return b
}

// advance moves the clock, and closes what is due.
func (r *rig) advance(to string) {
	r.t.Helper()
	r.clock.Set(to)
	Check(r.t, r.shop().CloseDue(r.clock.Now()))
}

func (r *rig) rows(metric string) (rows []sink.Row) {
	Check(r.t, r.Releases.Each(metric, math.MinInt64, math.MaxInt64, func(release sink.Release) bool {
		rows = append(rows, release.Rows()...)
		return true
	}))
	return rows
}

// shows checks all the rows of the metric hourly.
func (r *rig) shows(want string) {
	r.t.Helper()
	Equal(r.t, "the rows", Brief(r.rows("hourly")), want)
}

func (r *rig) budget() report.Budget { return r.shop().Budget.Report() }

func (r *rig) hasSpent(epsilon float64) {
	r.t.Helper()
	Equal(r.t, "the epsilon spent", r.budget().LifetimeEpsilonSpent, epsilon)
}

func (r *rig) compile(settings string) *metric.Metric {
	r.t.Helper()
	m, err := metric.CompileIn(r.config, Must(config.ParseMetric("", []byte("{dataset: shop, "+settings+"}"))))
	if err != nil {
		r.t.Fatal(err)
	}
	return m
}

func (r *rig) register(settings string, by catalog.Owner) error {
	_, err := r.Metrics.Register(r.t.Context(), r.compile(settings), by)
	return err
}

// records returns the stored records under a prefix, as they lie on disk.
func (r *rig) records(prefix string) map[string][]byte {
	found := map[string][]byte{}
	Check(r.t, r.store.Scan(store.Prefix(prefix), func(key string, value []byte) error {
		found[key] = append([]byte{}, value...)
		return nil
	}))
	return found
}
