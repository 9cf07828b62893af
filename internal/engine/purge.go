package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/archive"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/window"
)

// purge is one erasure, or one run of retention. It is stored until its receipt is, and
// each step can be taken again, so a crash anywhere ends in the same state.
//
// It shuts out whatever reads the archive, from start to end. Input waits only for
// a few of its commits, and none of those reads or writes the archive's old blocks.
type purge struct {
	report.Receipt
	By      string `json:"by"`
	Ended   int64  `json:"ended"`   // the periods before this had ended when it began
	Aged    int64  `json:"aged"`    // those before this are anonymised by age
	Expired int64  `json:"expired"` // those before this are deleted

	dataset      *Dataset
	listed       []archive.Listed      // the people to erase
	stopRefusing func() (anyCame bool) // set once an erasure has begun
}

func (p *purge) key() string { return retentionKey + p.dataset.Name }

func (p *purge) run(dryRun bool) (report.Receipt, error) {
	d := p.dataset
	d.reading.Lock()
	defer d.reading.Unlock()
	// A dataset has one stored purge, and this one must not take the place of one that waits.
	isWaiting, err := d.engine.Store.Read(p.key(), &purge{})
	if err != nil {
		return report.Receipt{}, err
	}
	if isWaiting {
		return report.Receipt{}, config.Errorf("", "an erasure from %s was cut short, and this configuration cannot finish it; start noisefloor serve, which does, and try again", d.Name)
	}
	now := d.engine.Now()
	p.Receipt = report.Receipt{ID: strings.ToLower(rand.Text()[:12]), Dataset: d.Name, DryRun: dryRun, Persons: len(p.listed), Started: now.UTC()}
	p.Ended = d.archive.Periods.At(now.Add(-d.grace()).Unix()).Start
	if dryRun {
		err := p.finish(p.rewriteArchive)
		return p.Receipt, err
	}

	begin := func() error { return p.commitAndSettle(p.begin) }
	err = p.finish(begin, p.rewriteArchive, p.settleLatecomers)
	return p.Receipt, err
}

// begin stores the purge, and closes the periods that it will anonymise: to
// everyone if it goes by age, and to the listed people if it is an erasure.
func (p *purge) begin(b *store.Batch) error {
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
		p.stopRefusing = a.Refuse(p.listed)
		if p.dataset.settings.Archive != nil || len(a.Held()) > 0 {
			a.Bar(b, p.ID, p.listed, p.Ended)
		}
	}
	a.SetMarks(b, marks)
	b.Put(p.key(), p)
	return nil
}

// finish takes some steps, destroys what they have left, and stores the receipt. Half a
// purge must not be served from, so a failure stops the engine, and the next start goes on.
func (p *purge) finish(steps ...func() error) error {
	e := p.dataset.engine
	for _, step := range append(steps, p.vacuum) {
		if err := step(); err != nil {
			if !p.DryRun {
				e.fail(err)
			}
			return err
		}
	}
	if p.Persons > 0 && !p.DryRun && e.keys.keepsAll() {
		return nil // the old log and checkpoints can still be read, so the receipt waits for [Engine.Start]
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

// settleState takes the listed people out of all but the archive. Releases stay, being private already.
func (p *purge) settleState() error { return p.commitAndSettle(noChange) }

// settleLatecomers settles the state again if the listed people sent events during the
// rewrite. The archive has refused those, but exports and new scopes have taken them.
func (p *purge) settleLatecomers() error {
	if p.stopRefusing == nil {
		return nil
	}
	if anyCame := p.stopRefusing(); !anyCame {
		return nil
	}
	return p.settleState()
}

// commitAndSettle makes a change, and then settles the state in a commit of its own.
func (p *purge) commitAndSettle(first change) error {
	d := p.dataset
	if len(p.listed) == 0 {
		return d.commit(first)
	}
	// Settling checkpoints every metric at once. Input need not wait for what they have logged so far.
	if err := d.emptyLog(); err != nil {
		return err
	}
	// The first commit puts all the exports' records in the outbox, where the second
	// finds them. So no event may come between the two, and no window may close.
	d.gate.Lock()
	defer d.gate.Unlock()
	if err := d.commit(first); err != nil {
		return err
	}
	return d.commit(p.settle)
}

func (p *purge) settle(b *store.Batch) error {
	d := p.dataset
	var people []window.Person
	tokens := map[string]bool{}
	for _, listed := range p.listed {
		people = append(people, listed.Person)
		tokens[listed.Token] = true
	}
	for _, l := range d.live {
		p.CellsCorrected += d.erase(l, people, p.Started.Unix())
		b.Fail(d.keyScopes(l, map[string]bool{}))
		for _, life := range l.allowances.RewriteKept(l.places(b)) {
			delete(l.keys, life) // this commit makes it a new one, and destroys the old
		}
	}
	p.interruptUnfit(b)
	d.repeats.erase(people)
	d.retiresLog = true
	// The keys that have sealed their tokens go to no scope that opens from now on.
	d.generation = newGeneration()
	b.AtCommit(func() { // the outbox is every dataset's, so it changes only as a batch is written
		p.ExportsWithheld += d.engine.Outbox.Withhold(b, d.Name, tokens)
		b.Put(p.key(), p)
	})
	return nil
}

// interruptUnfit discards the open windows of each version that cannot run, and so cannot be
// erased from. There is one only if the configuration has changed since a crash cut this erasure short.
func (p *purge) interruptUnfit(b *store.Batch) {
	d := p.dataset
	for _, v := range d.engine.catalog.All() {
		if v.Dataset() == d.Name && v.Unfit != nil {
			v.MissedUntil(d.reached())
			d.engine.apply(b, v, catalog.Change{Event: catalog.Interrupt})
		}
	}
}

// rewriteArchive changes each period in one commit, which has the purge's counts.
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
	snapshot, err := d.snapshot()
	if err != nil {
		return err
	}
	for _, start := range snapshot.Periods() {
		if start < p.Expired {
			err = p.deletePeriod(start)
		} else {
			err = p.rewritePeriod(snapshot, start, r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *purge) deletePeriod(start int64) error {
	p.PeriodsDeleted++
	return p.discard(func(b *store.Batch) store.Range { return p.dataset.archive.Delete(b, start) })
}

func (p *purge) rewritePeriod(snapshot archive.Snapshot, start int64, r archive.Rewrite) error {
	d := p.dataset
	w, err := snapshot.Rewriter(start, r)
	if w == nil {
		return err
	}
	if !p.DryRun {
		d.committing.Lock()
		w.Detach()
		d.committing.Unlock()
	}
	if err := w.Copy(); err != nil {
		return err
	}
	p.PeriodsRewritten++
	p.EventsAnonymised += w.Anonymised
	p.EventsDeleted += w.Deleted
	return p.discard(w.Install)
}

// discard commits a change that gives up some of the archive's blocks. It then destroys
// their key, which is what erases them, and frees their disk for the next period's copy.
func (p *purge) discard(giveUp func(*store.Batch) store.Range) error {
	if p.DryRun {
		return nil
	}
	d := p.dataset
	var blocks store.Range
	err := d.commit(func(b *store.Batch) error {
		blocks = giveUp(b)
		b.Put(p.key(), p)
		return nil
	})
	if err == nil {
		err = d.archive.Sweep()
	}
	if err != nil {
		return err
	}
	return d.engine.Store.Compact(context.Background(), blocks)
}

// vacuum destroys the outbox's old keys, and any of the archive's that a crash has left.
func (p *purge) vacuum() error {
	if p.DryRun {
		return nil
	}
	d := p.dataset
	err := errors.Join(d.archive.Sweep(), d.engine.Outbox.Sweep())
	if err == nil && p.Persons > 0 {
		err = d.engine.Store.Compact(context.Background(), store.Prefix(stateKey))
	}
	return err
}
