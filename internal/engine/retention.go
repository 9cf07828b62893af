package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/archive"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Retention deletes and anonymises a dataset's events: those that have come of
// age, and those of people who are erased.
type Retention struct{ d *Dataset }

// purge is one such piece of work. It is stored until its receipt is, and each
// step can be taken again, so a crash anywhere ends in the same state.
type purge struct {
	report.Receipt
	By      string      `json:"by"`
	Ended   int64       `json:"ended"`   // the periods before this had ended when it began
	Aged    int64       `json:"aged"`    // those before this are anonymised by age
	Expired int64       `json:"expired"` // those before this are deleted
	Settled bool        `json:"settled"` // derived state has been brought into line
	Touched window.Span `json:"touched"` // the periods that were rewritten or deleted

	dataset *Dataset
	listed  []archive.Listed // the people to erase
}

// Erase erases people, by their ids. When it returns, their events in open
// periods are deleted and those in ended ones anonymised.
func (r Retention) Erase(ids []config.Label, by string, dryRun bool) (report.Receipt, error) {
	d := r.d
	if d.isClustered() {
		return report.Receipt{}, config.Errorf("", "workers hold the allowances of %s, so nobody can be erased from it; it has no archive, and a person's token is destroyed with the key of their last scope", d.Name)
	}
	p := &purge{dataset: d, By: by, Aged: math.MinInt64, Expired: math.MinInt64}
	for i, text := range ids {
		value := decode.Value{Kind: decode.Text, Text: []byte(text)}
		id := d.Policy().PersonID(value)
		if id == nil {
			return report.Receipt{}, config.Errorf(fmt.Sprintf("persons[%d]", i), "this is empty, or a placeholder that stands for no person; give a person's id")
		}
		p.listed = append(p.listed, archive.Listed{Person: d.tokeniser.Person(id), Token: string(d.Policy().Token(value))})
	}
	return p.run(dryRun)
}

// Apply deletes and anonymises what has come of age.
func (r Retention) Apply(by string, dryRun bool) (report.Receipt, error) {
	d := r.d
	if err := d.needArchive("dataset"); err != nil {
		return report.Receipt{}, err
	}
	p := &purge{dataset: d, By: by, Aged: d.agedBefore(), Expired: d.keptFrom()}
	if by == audit.System && p.Aged <= d.archive.Marks().Aged { // only expiry is due, and history may still be coming in
		p.Aged = math.MinInt64
	}
	return p.run(dryRun)
}

// Due reports whether another period has come of age since [Retention.Apply]
// last ran. A clock that has jumped makes nothing due.
func (r Retention) Due() bool {
	d := r.d
	if d.settings.Archive == nil || d.engine.Held() {
		return false
	}
	marks := d.archive.Marks()
	return d.agedBefore() > marks.Aged || d.keptFrom() > marks.Expired
}

// resume finishes a purge that a crash cut short.
func (r Retention) resume() error {
	p := &purge{dataset: r.d}
	found, err := r.d.engine.Store.Read(p.key(), p)
	if err != nil || !found {
		return err
	}
	p.listed, err = r.d.archive.List(p.ID)
	if err != nil {
		return err
	}
	return p.finish()
}

func (p *purge) key() string { return retentionKey + p.dataset.Name }

func (p *purge) run(dryRun bool) (report.Receipt, error) {
	d := p.dataset
	d.reading.Lock()
	defer d.reading.Unlock()
	// Step 1: pause at a checkpoint. Input waits at the gate.
	d.gate.Lock()
	defer d.gate.Unlock()
	now := d.engine.Now()
	p.Receipt = report.Receipt{ID: strings.ToLower(rand.Text()[:12]), Dataset: d.Name, DryRun: dryRun, Persons: len(p.listed), Started: now.UTC()}
	p.Ended = d.archive.Periods.At(now.Add(-d.grace()).Unix()).Start
	err := d.commit(func(b *store.Batch) error {
		if !dryRun {
			p.begin(b)
		}
		return nil
	})
	if err == nil {
		err = p.finish()
	}
	return p.Receipt, err
}

// begin stores the purge, and closes the periods that it will anonymise: to
// everyone if it goes by age, and to the listed people if it is an erasure.
func (p *purge) begin(b *store.Batch) {
	a := p.dataset.archive
	marks := a.Marks()
	marks.Closed = max(marks.Closed, p.Aged)
	marks.Aged = max(marks.Aged, p.Aged)
	if len(p.listed) == 0 {
		marks.Expired = p.Expired
	} else {
		until := a.Periods.At(p.Started.Unix()).End
		marks.Erasures++
		p.BlockedUntil = new(utc(until))
		a.Block(b, p.ID, p.listed, until)
		if p.dataset.settings.Archive != nil || len(a.Held()) > 0 {
			a.Bar(b, p.ID, p.listed, p.Ended)
		}
	}
	a.SetMarks(b, marks)
	b.Put(p.key(), p)
}

// finish takes the steps after the first. Half a purge must not be served from, so
// a failure stops the engine, and the next start goes on.
func (p *purge) finish() error {
	e := p.dataset.engine
	for _, step := range []func() error{p.rewriteArchive, p.settleState, p.vacuum} {
		if err := step(); err != nil {
			if !p.DryRun {
				e.fail(err)
			}
			return err
		}
	}
	p.Finished = e.Now().UTC()
	action := "retention"
	if p.Persons > 0 {
		action = "erasure"
	}
	b := e.Store.NewBatch()
	summary, err := json.Marshal(p.Receipt)
	b.Fail(err)
	b.Delete(p.key())
	e.Audit.Add(b, audit.Record{Principal: p.By, Action: action, Dataset: p.dataset.Name, Target: p.ID, Detail: string(summary)})
	return e.Store.Commit(b)
}

// rewriteArchive is step 2. Each period changes in one commit, with the purge's counts.
func (p *purge) rewriteArchive() error {
	d := p.dataset
	r := archive.Rewrite{ID: p.ID, Policy: d.Policy(), Listed: p.listed, Ended: p.Ended, Aged: p.Aged, Where: &metric.Selector{}, DryRun: p.DryRun}
	if d.settings.Archive != nil {
		var mistake *config.Error
		r.Where, mistake = metric.NewFilter(d.settings.Archive.Where, r.Policy.Dataset)
		if mistake != nil {
			return mistake
		}
	}
	for _, start := range d.archive.Held() {
		b, changed, err := p.rewritePeriod(start, r)
		if err != nil {
			return err
		}
		if p.DryRun {
			continue
		}
		if changed {
			p.touch(d.archive.Periods.At(start))
			b.Put(p.key(), p)
		}
		if err := d.engine.Store.Commit(b); err != nil {
			return err
		}
	}
	return nil
}

// rewritePeriod counts what becomes of one period, and returns the batch that makes it so.
func (p *purge) rewritePeriod(start int64, r archive.Rewrite) (b *store.Batch, changed bool, err error) {
	d := p.dataset
	if start < p.Expired {
		p.PeriodsDeleted++
		b = d.engine.Store.NewBatch()
		if !p.DryRun {
			d.archive.Delete(b, start)
		}
		return b, true, nil
	}
	b, change, err := d.archive.Rewrite(start, r)
	if change.Rewritten {
		p.PeriodsRewritten++
	}
	p.EventsAnonymised += change.Anonymised
	p.EventsDeleted += change.Deleted
	return b, change.Rewritten, err
}

func (p *purge) touch(period window.Span) {
	if p.Touched == (window.Span{}) {
		p.Touched.Start = period.Start
	}
	p.Touched.End = period.End
}

// settleState is step 3. Releases stay, being private already.
func (p *purge) settleState() error {
	if p.Settled || p.DryRun || len(p.listed) == 0 {
		return nil
	}
	d := p.dataset
	var people []window.Person
	tokens := map[string]bool{}
	for _, listed := range p.listed {
		people = append(people, listed.Person)
		tokens[listed.Token] = true
	}
	return d.commit(func(b *store.Batch) error {
		for _, l := range d.live {
			p.CellsCorrected += d.erase(l, people, p.Started.Unix())
			b.Fail(d.keyScopes(l, map[string]bool{}))
			for _, life := range l.allowances.RewriteKept(l.places(b)) {
				delete(l.keys, life) // this commit makes it a new one, and destroys the old
			}
		}
		d.repeats.erase(people)
		// The keys that have sealed their tokens go to no scope that opens from now on.
		d.generation = newGeneration()
		p.Settled = true
		b.AtCommit(func() { // the outbox is every dataset's, so it changes only as a batch is written
			p.ExportsWithheld = d.engine.Outbox.Withhold(b, d.Name, tokens)
			b.Put(p.key(), p)
		})
		return nil
	})
}

// vacuum is step 4. Destroying the keys is what erases; compacting frees the disk.
func (p *purge) vacuum() error {
	if p.DryRun {
		return nil
	}
	d := p.dataset
	s := d.engine.Store
	err := errors.Join(d.archive.Sweep(), d.engine.Outbox.Sweep())
	if err == nil && p.Touched != (window.Span{}) {
		err = s.Compact(context.Background(), d.archive.Range(p.Touched))
	}
	if err == nil && p.Persons > 0 {
		err = s.Compact(context.Background(), store.Prefix(stateKey))
	}
	return err
}
