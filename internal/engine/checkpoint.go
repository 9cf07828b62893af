package engine

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/window"
)

const (
	scopeKeyPrefix = "scopes-"
	allowancesPart = "allowances"
	totalsPart     = "totals"
)

// KeyHour returns the hour in which a scope ends. Those of one hour share a key.
func KeyHour(scope window.Span) int64 { return (scope.End - 1) / 3600 }

func newEra() string { return strings.ToLower(rand.Text()[:6]) }

// sealOpenScopes gives each new scope the data key that those ending in its hour share.
func (e *Engine) sealOpenScopes(b *store.Batch) {
	for _, d := range e.datasets {
		for _, v := range d.live {
			for _, s := range v.job.scopes {
				if s.key == nil {
					key, err := e.store.Ring().Key(fmt.Sprintf("%s%d-%s", scopeKeyPrefix, KeyHour(s.Span), e.era))
					s.key = key
					b.Fail(err)
				}
			}
		}
	}
}

func (v *version) scopePrefix(s *scope, part string) string {
	return stateKey + v.id() + "/" + store.TimeKey(s.Start) + "/" + part + "/"
}

func (v *version) windowPrefix(w *openWindow) string {
	return stateKey + v.id() + "/" + store.TimeKey(w.scope.Start) + "/" + store.TimeKey(w.Start) + "/"
}

// checkpoint adds all that has changed to a batch: allowances, accumulators,
// the archive, exports' records, source positions and receipts. It returns the data keys still in use.
func (e *Engine) checkpoint(b *store.Batch) (keysInUse map[string]bool) {
	keysInUse = map[string]bool{}
	e.sealOpenScopes(b)
	for _, d := range e.datasets {
		for _, v := range d.live {
			v.checkpoint(b, keysInUse)
		}
		d.archive.Checkpoint(b)
		d.noteSpending(b, e.Now())
		e.auditChanges(b, d, audit.System)
		for _, c := range d.copies {
			if e.hasQueue(d.Name, c.Queue) { // the policy may have changed since they were masked
				e.outbox.Append(b, d.Name, c)
			}
		}
		d.copies = nil
		if d.positionMoved {
			b.Put(positionKey+d.Name, d.position)
			d.positionMoved = false
		}
	}
	for key, r := range e.receipts {
		b.Put(key, r.text)
	}
	return keysInUse
}

func (v *version) checkpoint(b *store.Batch, keysInUse map[string]bool) {
	for _, s := range v.job.scopes {
		if s.key == nil { // the batch has failed
			return
		}
		if keysInUse[s.key.Purpose()] = true; v.changed {
			s.write(s.in(b), v.scopePrefix(s, allowancesPart), s.allowances.Checkpoint)
		}
		if v.changed && s.totals != nil {
			s.totalsJournal.write(s.in(b), v.scopePrefix(s, totalsPart), s.totals.Checkpoint)
		}
	}
	if v.changed {
		for _, w := range v.job.windows {
			w.write(w.scope.in(b), v.windowPrefix(w), w.state().Checkpoint)
		}
	}
	v.changed = false
}

// eraseWindow deletes the stored accumulators of a window, if it has any.
func (v *version) eraseWindow(b *store.Batch, start int64) {
	if w := v.job.windows[start]; w != nil {
		w.erase(w.scope.in(b), v.windowPrefix(w), w.next)
	}
}

// endScope destroys a scope's allowances, with any window that they still bound.
func (v *version) endScope(b *store.Batch, start int64) {
	s := v.job.scopes[start]
	if s == nil {
		return
	}
	for _, w := range v.job.windows {
		if w.scope == s {
			v.eraseWindow(b, w.Start)
			v.job.forgetWindow(w.Start)
		}
	}
	s.erase(s.in(b), v.scopePrefix(s, allowancesPart), s.next)
	s.totalsJournal.erase(s.in(b), v.scopePrefix(s, totalsPart), s.totalsJournal.next)
	delete(v.job.scopes, start)
}

// destroy ends every open scope. What was paid for them is gone, and any later
// window pays again.
func (v *version) destroy(b *store.Batch) {
	b.DeleteRange(store.Prefix(stateKey + v.id() + "/"))
	v.rename(always)
	if v.PaidUntil = 0; v.job != nil {
		v.job = newJob(v.job.metric, v.job.noise, true)
	}
}

// restore reads back the open scopes of every live metric.
func (e *Engine) restore() error {
	for _, d := range e.datasets {
		for _, v := range d.live {
			err := e.store.Scan(store.Prefix(stateKey+v.id()+"/"), func(key string, sealed []byte) error {
				part, err := e.store.Unseal(key, sealed)
				if err != nil {
					return err
				}
				return v.restorePart(strings.Split(key, "/")[3:], part, e.store.Ring().SealerOf(sealed))
			})
			if errors.Is(err, keyring.ErrLost) || errors.Is(err, wire.ErrDamaged) {
				return &store.NeedsRecovery{Why: fmt.Sprintf("the open windows of %s cannot be read: %v", v.name(), err)}
			}
			if err != nil {
				return err
			}
		}
	}
	return e.checkArchives()
}

// restorePart takes the scope, the window and the number from a part's key.
func (v *version) restorePart(key []string, part []byte, sealer *keyring.Key) error {
	start, startErr := store.ParseTimeKey(key[0])
	n, numberErr := strconv.ParseUint(key[2], 16, 64)
	s := v.job.scopeAt(start)
	s.key = sealer
	j, restore, found := &s.journal, s.allowances.Restore, s.Start
	if key[1] == totalsPart && s.totals != nil {
		j, restore = &s.totalsJournal, s.totals.Restore
	} else if key[1] != allowancesPart {
		start, startErr = store.ParseTimeKey(key[1])
		w := v.job.windowAt(start)
		j, restore, found = &w.journal, w.state().Restore, w.Start
	}
	if j.next == 0 {
		j.first, j.next = n, n
	}
	// A gap would refill allowances. A moved start means that the zone's rules changed.
	if startErr != nil || numberErr != nil || n != j.next || found != start {
		return wire.ErrDamaged
	}
	j.next, j.lap = n+1, n+1
	return restore(part)
}
