package engine

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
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
	stale, err := load(s, c, o, nil) // the store alone, without what the head has
	if err != nil {
		return nil, err
	}
	unaudited, err := e.Audit.Resume(damage.Missing)
	if err != nil {
		return nil, err
	}

	err = e.commitAll(func(b *store.Batch) error {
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
		for _, d := range e.datasets {
			done = append(done, d.acceptGap(b, skipGap && damage.Why == "")...)
		}
		if len(done) > 0 {
			e.Audit.Add(b, audit.Record{Principal: audit.Operator, Action: "recover", Detail: strings.Join(done, " ")})
		}
		return nil
	})
	return done, err
}

func (e *Engine) mend(b *store.Batch, damage store.Damage, stale *Engine) (done []string) {
	for key, value := range damage.Missing {
		b.Put(key, value)
	}
	for _, d := range e.datasets {
		old := stale.Dataset(d.Name)
		done = append(done, d.mendArchive(b, old.archive.Marks(), damage.NewTokens)...)
		if gap := d.account.Spent().Minus(old.account.Spent()); gap.Epsilon > 0 || gap.Rho > 0 {
			done = append(done, fmt.Sprintf("Charged %v to %s, which the store had not recorded.", gap, d.Name))
		}
	}

	b.DeleteRange(store.Prefix(stateKey))
	for _, d := range e.datasets {
		d.repeats = newRepeats(d)
		d.log = d.newLog()
	}
	e.keys.keepAll(false) // no scope is left
	for _, v := range e.catalog.All() {
		if v.Ended() {
			continue
		}
		// The windows that the store has no release for are closed again, as
		// lost. From keeps them from ever taking an event or being released.
		reached := v.Closed
		if old := stale.catalog.Versions(v.Name()); v.Number <= len(old) {
			v.Closed = old[v.Number-1].Closed
		}
		done = append(done, e.lose(b, v, reached))
	}
	return done
}

// mendArchive deletes what cannot be read. With new tokens that is everything,
// since a person's old events could neither be bounded with their new ones nor erased.
func (d *Dataset) mendArchive(b *store.Batch, stale archive.Marks, newTokens bool) (done []string) {
	lost := d.archive.Unreadable()
	if newTokens {
		lost = d.archive.Held()
	}
	for _, period := range lost {
		d.archive.Delete(b, period)
	}
	if len(lost) > 0 {
		done = append(done, fmt.Sprintf("The archive of %s has lost %d periods, the first from %s: their keys have been destroyed, by retention or with a retired master key, or are lost.",
			d.Name, len(lost), utc(lost[0]).Format(time.RFC3339)))
	}

	marks := d.archive.Marks()
	if n := marks.Erasures - stale.Erasures; n > 0 {
		done = append(done, fmt.Sprintf("The archive of %s is from before %d of its erasures. Make those again.", d.Name, n))
	}
	if marks != stale { // so that retention by age runs again
		marks.Aged = stale.Aged
		marks.Expired = stale.Expired
		d.archive.SetMarks(b, marks)
	}
	return done
}

// lose gives up a version's windows as far as the one under way, and says so.
func (e *Engine) lose(b *store.Batch, v *catalog.Version, atLeast int64) string {
	through := e.Now().Unix()
	if d := e.Dataset(v.Dataset()); d != nil {
		through = d.reached()
	}
	if v.Runs() {
		through = v.Metric().Windows.At(through).End
	}
	through = max(through, atLeast)
	e.apply(b, v, catalog.Change{Event: catalog.Lose, At: through})
	return fmt.Sprintf("The open windows of %s, up to %s, are lost. Later ones pay again.", v.Name(), utc(through).Format(time.RFC3339))
}

func (d *Dataset) acceptGap(b *store.Batch, skip bool) (done []string) {
	gap := d.engine.Now().Sub(utc(d.clock.alive)).Round(time.Second)
	hasNothingToLose := len(d.live) == 0 && d.settings.Archive == nil
	if hasNothingToLose || gap <= d.settings.MaxCatchup.Duration {
		return nil
	}
	if d.clock.alive != 0 {
		done = []string{fmt.Sprintf("Accepted a gap of %v in %s. Its due windows close when the service starts.", gap, d.Name)}
	}
	d.clock.acceptGap(b, d.now())
	if skip && d.files == nil { // windows that wait for their files have missed nothing
		for _, l := range d.live {
			done = append(done, d.engine.lose(b, l.Version, l.Closed))
		}
	}
	return done
}
