package engine

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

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
// Its dataset's lock guards it.
type liveMetric struct {
	*catalog.Version
	noise      mechanism.Noise
	allowances *bound.Table
	windows    *accumulate.Windows
	changed    bool // since the last checkpoint

	// These are for a plan that waits; see learn.go. Only a commit uses learned.
	learned      *learn.Live
	asked        *survey // that the shards are answering
	awaitsShards bool

	// keys seals each stored scope. Only a commit uses it.
	keys map[window.Span]*keyring.Key

	// While a commit draws the windows' noise, outside the lock, they are that commit's
	// alone. Increments wait meanwhile, and are added when it gives them back. So a
	// change, which runs at the start of a commit, always finds none waiting.
	lent      bool
	lentBytes int64
	waiting   bound.Combined
}

func newLiveMetric(v *catalog.Version, noise mechanism.Noise) *liveMetric {
	l := &liveMetric{Version: v, noise: noise}
	if v.Metric().Plan.Waits() {
		l.learned = learn.NewLive(v.Metric(), v.ID())
	}
	l.startEmpty()
	return l
}

func (l *liveMetric) startEmpty() {
	l.allowances = bound.NewErasable(l.Metric())
	l.windows = accumulate.New(l.Metric(), l.noise)
	l.keys = map[window.Span]*keyring.Key{}
	l.asked = nil
}

// receiver returns what takes the metric's increments now.
func (l *liveMetric) receiver() bound.Receiver {
	l.changed = true
	if l.lent {
		return &l.waiting
	}
	return l.windows
}

func (l *liveMetric) lendWindows() {
	l.lent = true
	l.lentBytes = l.windows.Bytes()
}

func (l *liveMetric) takeBackWindows() {
	l.lent = false
	l.waiting.MoveTo(l.windows)
}

func (l *liveMetric) bytes() int64 {
	if l.lent {
		return l.allowances.Bytes() + l.lentBytes + l.waiting.Bytes()
	}
	return l.allowances.Bytes() + l.windows.Bytes()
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
	l.allowances.EndScope(scope, l.places(b))
	l.windows.EndScope(scope, l.places(b))
	delete(l.keys, scope)
	if l.asked != nil && scope.Contains(l.asked.Ask.Through-1) {
		l.asked = nil
	}
}

// endExpired destroys the kept tables that no open window reads.
func (l *liveMetric) endExpired(b *store.Batch) {
	for _, life := range l.allowances.Expired(l.Closed) {
		l.endScope(b, life)
	}
}

// destroy ends the scopes that start within a span.
func (l *liveMetric) destroy(b *store.Batch, span window.Span) {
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

	l := d.liveOf(v)
	switch {
	case l == nil:
	case v.Ended():
		d.giveUp(l, l.Awaited)
		d.live = slices.DeleteFunc(d.live, func(other *liveMetric) bool { return other == l })
	case destroyed == spans.Always:
		l.startEmpty()
	default:
		l.destroy(b, destroyed)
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
