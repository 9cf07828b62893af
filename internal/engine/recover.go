package engine

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/archive"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// Recover mends a store that refuses to start, and lets closing go on after a
// long gap. It returns what it did, a line at a time.
//
// Damage gives nothing back: the ledger becomes the head's, which has every
// charge that anyone has seen. The open scopes are destroyed, since their
// allowances may be stale, and their windows are marked lost.
//
// After a gap with no damage, the windows that are due catch up and are paid
// for. With skipGap they are marked lost instead, at no charge.
func Recover(s *store.Store, damage store.Damage, c *config.Config, o Options, skipGap bool) (done []string, err error) {
	e, err := load(s, c, o, damage.Missing)
	if err != nil {
		return nil, err
	}
	if damage.Why == "" {
		err := e.restore()
		if needs, ok := errors.AsType[*store.NeedsRecovery](err); ok {
			damage.Why = needs.Why
		} else if err != nil {
			return nil, err
		}
	}
	stale, err := load(s, c, o, nil)
	if err != nil {
		return nil, err
	}
	unaudited, err := e.audit.Resume(damage.Missing)
	if err != nil {
		return nil, err
	}

	err = e.commit(func(b *store.Batch) error {
		if damage.Why != "" {
			done = append(done, "Found: "+damage.Why+".")
			done = append(done, e.mend(b, damage, stale)...)
		}
		if damage.NewTokens {
			done = append(done, "The audit log's key is lost, so noisefloor audit verify will call its earlier records altered.")
		}
		if unaudited > 0 {
			done = append(done, fmt.Sprintf("The audit log has lost its last %d records, and noisefloor audit verify will say so.", unaudited))
		}
		for _, name := range c.DatasetNames() {
			done = append(done, e.acceptGap(b, e.datasets[name], skipGap && damage.Why == "")...)
		}
		if len(done) > 0 {
			e.audit.Add(b, audit.Record{Principal: audit.Operator, Action: "recover", Detail: strings.Join(done, " ")})
		}
		return nil
	})
	return done, err
}

func (e *Engine) mend(b *store.Batch, damage store.Damage, stale *Engine) (done []string) {
	for key, value := range damage.Missing {
		b.Put(key, value)
	}
	for _, name := range e.Config().DatasetNames() {
		gap := e.datasets[name].ledger.Account().Lifetime.Total().Minus(stale.datasets[name].ledger.Account().Lifetime.Total())
		done = append(done, e.datasets[name].mendArchive(b, stale.datasets[name].archive.Marks(), damage.NewTokens)...)
		if gap.Epsilon > 0 {
			done = append(done, fmt.Sprintf("Charged %v to %s, which the store had not recorded.", gap, name))
		}
	}

	b.DeleteRange(store.Prefix(stateKey))
	e.dormant = false
	for name := range e.versions {
		for _, v := range e.current(name) {
			// The windows that the store has no release for are closed again, as
			// lost. From keeps them from ever taking an event or being released.
			reached := v.Closed
			if old := stale.versions[name]; v.Number <= len(old) {
				v.Closed = old[v.Number-1].Closed
			}
			done = append(done, e.lose(b, v, reached))
		}
	}
	return done
}

// mendArchive deletes what cannot be read. With new tokens that is everything,
// since a person's old events could neither be bounded with their new ones nor erased.
func (d *dataset) mendArchive(b *store.Batch, stale archive.Marks, newTokens bool) (done []string) {
	lost, marks := d.archive.Unreadable(), d.archive.Marks()
	if newTokens {
		lost = d.archive.Held()
	}
	for _, period := range lost {
		d.archive.Delete(b, period)
	}
	if len(lost) > 0 {
		done = append(done, fmt.Sprintf("The archive of %s has lost %d periods, the first from %s: their keys have been destroyed, by retention or with a retired master key, or are lost.", d.Name, len(lost), at(lost[0]).Format(time.RFC3339)))
	}
	if n := marks.Erasures - stale.Erasures; n > 0 {
		done = append(done, fmt.Sprintf("The archive of %s is from before %d of its erasures. Make those again.", d.Name, n))
	}
	if marks != stale { // so that retention by age runs again
		marks.Aged, marks.Expired = stale.Aged, stale.Expired
		d.archive.SetMarks(b, marks)
	}
	return done
}

// lose gives up a version's windows as far as the one under way, and says so.
func (e *Engine) lose(b *store.Batch, v *version, atLeast int64) string {
	v.destroy(b)
	through := e.Now().Unix()
	if v.job != nil {
		through = v.job.metric.Windows.At(through).End
	}
	v.From, v.ResumeFrom = max(v.From, atLeast, through), max(v.ResumeFrom, atLeast, through)
	v.saveProgress(b)
	return fmt.Sprintf("The open windows of %s, up to %s, are lost. Later ones pay again.",
		v.name(), at(max(atLeast, through)).Format(time.RFC3339))
}

func (e *Engine) acceptGap(b *store.Batch, d *dataset, skip bool) (done []string) {
	gap := e.Now().Sub(time.Unix(d.alive, 0)).Round(time.Second)
	if len(d.live) == 0 && d.Archive == nil || gap <= d.MaxCatchup.Duration {
		return nil
	}
	if d.alive != 0 {
		done = []string{fmt.Sprintf("Accepted a gap of %v in %s. Its due windows close when the service starts.", gap, d.Name)}
	}
	d.acceptedOutage = cmp.Or(d.acceptedOutage, d.alive)
	d.alive = e.Now().Unix() // the operator vouches for the clock, so nothing waits for it to prove steady
	d.saveAlive(b, d.alive)
	for _, v := range d.live {
		if skip {
			done = append(done, e.lose(b, v, v.Closed))
		}
	}
	return done
}
