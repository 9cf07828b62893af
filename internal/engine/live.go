package engine

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/engine/accumulate"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/engine/learn"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// liveMetric is a version that runs: its allowances, and the windows that they feed.
// Whoever has its dataset to itself may use all of it. Events reach it through the dataset's lanes.
type liveMetric struct {
	*catalog.Version
	id         string // the version's
	noise      mechanism.Noise
	allowances *bound.Split
	windows    *accumulate.Windows
	// changed means that it is no longer its checkpoint with its logged events on top, so
	// the next commit must checkpoint it. The dataset's lock guards this.
	changed bool

	// These are for a plan that waits; see learn.go. Only a commit uses learned.
	learned      *learn.Live
	asked        *survey // that the shards are answering
	awaitsShards bool

	// keys seals each stored scope. Only a commit uses it.
	keys map[window.Span]*keyring.Key

	// While a commit draws the windows' noise, outside the lock, they are that commit's
	// alone. Increments wait meanwhile, and are added when it gives them back. So a
	// change, which runs at the start of a commit, always finds none waiting.
	cellsMu   sync.Mutex // guards these and windows, while events are being bounded
	lent      bool
	lentBytes int64
	waiting   bound.Combined
}

func newLiveMetric(v *catalog.Version, noise mechanism.Noise, lanes *bound.Lanes) *liveMetric {
	l := &liveMetric{Version: v, id: v.ID(), noise: noise}
	if v.Metric().Plan.Waits() {
		l.learned = learn.NewLive(v.Metric(), v.ID())
	}
	l.startEmpty(lanes)
	return l
}

func (l *liveMetric) startEmpty(lanes *bound.Lanes) {
	l.allowances = bound.NewSplit(l.Metric(), lanes)
	l.windows = accumulate.New(l.Metric(), l.noise)
	l.keys = map[window.Span]*keyring.Key{}
	l.asked = nil
}

// receiver returns what takes increments that the log does not account for. It needs the dataset's lock.
func (l *liveMetric) receiver() bound.Receiver {
	l.changed = true
	return cells{l}
}

// cells is where a metric's increments go. It is safe for concurrent use.
type cells struct{ *liveMetric }

func (c cells) Add(w window.Span, group []byte, increment []int64) {
	c.cellsMu.Lock()
	defer c.cellsMu.Unlock()
	c.current().Add(w, group, increment)
}

func (c cells) AddAll(in *bound.Increments) {
	c.cellsMu.Lock()
	defer c.cellsMu.Unlock()
	in.MoveTo(c.current())
}

func (c cells) current() bound.Receiver {
	if c.lent {
		return &c.waiting
	}
	return c.windows
}

func (l *liveMetric) lendWindows() {
	l.cellsMu.Lock()
	defer l.cellsMu.Unlock()
	l.lent = true
	l.lentBytes = l.windows.Bytes()
}

func (l *liveMetric) takeBackWindows() {
	l.cellsMu.Lock()
	defer l.cellsMu.Unlock()
	l.lent = false
	l.waiting.MoveTo(l.windows)
}

func (l *liveMetric) windowBytes() int64 {
	l.cellsMu.Lock()
	defer l.cellsMu.Unlock()
	if l.lent {
		return l.lentBytes + l.waiting.Bytes()
	}
	return l.windows.Bytes()
}

func (d *Dataset) allowances() (all []*bound.Split) {
	for _, l := range d.live {
		all = append(all, l.allowances)
	}
	return all
}

// scopes returns the open scopes, and the lives of the tables that are kept for later
// ones. A cluster's releaser has windows and no allowances.
func (l *liveMetric) scopes() map[window.Span]bool {
	open := map[window.Span]bool{}
	for scope := range l.allowances.Scopes() {
		open[scope] = true
	}
	for scope := range l.windows.Scopes() {
		open[scope] = true
	}
	return open
}

// endScope destroys a scope's allowances, with any window that they still bound.
func (l *liveMetric) endScope(b *store.Batch, scope window.Span) {
	l.changed = true // or a replay would open it again
	l.allowances.EndScope(scope, l.places(b))
	l.windows.EndScope(scope, l.places(b))
	delete(l.keys, scope)
	if l.asked != nil && scope.Contains(l.asked.Ask.Through-1) {
		l.asked = nil
	}
}

// closeScope ends a scope that the clock has reached, and retires the log if it is the
// last to have its hour's key. Retiring checkpoints every metric, which an analyst can
// time. So it must never depend on whether the scope had an event.
func (d *Dataset) closeScope(b *store.Batch, l *liveMetric, scope window.Span) {
	l.endScope(b, scope)
	if next := l.Metric().Scopes.At(scope.End); KeyHour(next) != KeyHour(scope) {
		d.retiresLog = true
	}
}

// endExpired destroys the kept tables that no open window reads. Each life ends with a scope, which sees to the log.
func (l *liveMetric) endExpired(b *store.Batch) {
	for _, life := range l.allowances.Expired(l.Closed) {
		l.endScope(b, life)
	}
}

// destroy ends the scopes that start within a span. It retires the log whether or not there are any.
func (d *Dataset) destroy(b *store.Batch, l *liveMetric, span window.Span) {
	if span.Start < span.End {
		d.retiresLog = true
	}
	for scope := range l.scopes() {
		if span.Contains(scope.Start) {
			l.endScope(b, scope)
		}
	}
}

// apply makes a change of state, destroys what it ends, and stores it. The
// version need not run, and its dataset need not be configured.
func (e *Engine) apply(b *store.Batch, v *catalog.Version, c catalog.Change) {
	destroyed := v.Apply(c, e.Now().Unix())
	v.SaveProgress(b)
	if v.Ended() {
		v.HoldName(b)
	}
	if destroyed == spans.Always { // even parts that were never read back
		b.DeleteRange(store.Prefix(statePrefix(v)))
	}
	if v.Ended() {
		learn.Forget(b, v.ID())
	}
	d := e.Dataset(v.Dataset())
	if d == nil {
		return
	}

	if destroyed == spans.Always {
		d.dropFromLog(v)
	}
	l := d.liveOf(v)
	switch {
	case l == nil:
	case v.Ended():
		d.giveUp(l, l.Awaited)
		d.live = slices.DeleteFunc(d.live, func(other *liveMetric) bool { return other == l })
	case destroyed == spans.Always:
		l.startEmpty(d.lanes)
	default:
		d.destroy(b, l, destroyed)
	}
	if v.Ended() {
		d.account.Shrink(b, v)
	}
	d.reroute()
}

// end stops a version at once. Its open windows are never released or charged.
func (e *Engine) end(b *store.Batch, v *catalog.Version) {
	e.apply(b, v, catalog.Change{Event: catalog.End})
}

// liveOf returns nil for a version that does not run.
func (d *Dataset) liveOf(v *catalog.Version) *liveMetric {
	for _, l := range d.live {
		if l.Version == v {
			return l
		}
	}
	return nil
}

func statePrefix(v *catalog.Version) string { return stateKey + v.ID() + "/" }

// places returns where the metric's tables are stored, each sealed under its scope's key.
func (l *liveMetric) places(b *store.Batch) journal.Places {
	prefix := statePrefix(l.Version)
	return func(scope window.Span, table string) journal.Place {
		return journal.Place{
			Parts:  sealedParts{b, l.keys[scope]},
			Prefix: prefix + store.TimeKey(scope.Start) + "/" + table + "/",
		}
	}
}

type sealedParts struct {
	*store.Batch
	key *keyring.Key
}

func (s sealedParts) Put(name string, part []byte) {
	if s.key == nil { // the store would use its lasting key, which is never destroyed
		s.Fail(errors.New("a scope has no key"))
		return
	}
	s.Seal(name, part, s.key)
}

// restore reads back the open scopes of every live metric, and fails closed on
// whatever of them, or of the archive, cannot be read.
func (d *Dataset) restore() error {
	for _, l := range d.live {
		err := d.restoreMetric(l)
		if errors.Is(err, keyring.ErrLost) || errors.Is(err, wire.ErrDamaged) {
			return &store.NeedsRecovery{Why: fmt.Sprintf("the open windows of %s cannot be read: %v", l.Name(), err)}
		}
		if err != nil {
			return err
		}
	}
	if lost := d.archive.Unreadable(); len(lost) > 0 {
		return &store.NeedsRecovery{Why: fmt.Sprintf("the keys of %d archived periods of %s are lost", len(lost), d.Name)}
	}
	if err := d.replayLog(); err != nil {
		return err
	}
	return d.repeats.restore()
}

func (d *Dataset) restoreMetric(l *liveMetric) error {
	s := d.engine.Store
	if err := l.loadLearned(s, nil); err != nil {
		return err
	}
	prefix := statePrefix(l.Version)
	return s.Scan(store.Prefix(prefix), func(name string, sealed []byte) error {
		part, err := s.Unseal(name, sealed)
		if err != nil {
			return err
		}
		path := strings.Split(name[len(prefix):], "/") // the scope, the table and the part's number
		start, startErr := store.ParseTimeKey(path[0])
		number, numberErr := strconv.ParseUint(path[2], 16, 64)
		scope := bound.ScopeOf(l.Metric(), path[1], start)
		// A start that has moved means that the zone's rules have changed.
		if startErr != nil || numberErr != nil || scope.Start != start {
			return wire.ErrDamaged
		}

		key := s.Ring().SealerOf(sealed)
		l.keys[scope] = key
		d.engine.keys.hold(d.Name, key.Purpose())
		if l.allowances.Owns(path[1]) {
			return l.allowances.Restore(scope, path[1], number, part)
		}
		return l.windows.Restore(scope, path[1], number, part)
	})
}
