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

// retention is a job under way. It is stored until its receipt is, and each step
// can be taken again, so a crash anywhere ends in the same state.
type retention struct {
	report.Receipt
	By      string      `json:"by"`
	Ended   int64       `json:"ended"`
	Aged    int64       `json:"aged"`
	Expired int64       `json:"expired"`
	Settled bool        `json:"settled"` // derived state has been brought into line
	Touched window.Span `json:"touched"` // the periods that were rewritten or deleted

	listed []archive.Listed
}

// Erase erases people, by their ids. When it returns, their events in open
// periods are deleted and those in ended ones anonymised.
func (e *Engine) Erase(dataset string, ids []config.Label, by string, dryRun bool) (report.Receipt, error) {
	d, err := e.dataset(dataset)
	if err != nil {
		return report.Receipt{}, err
	}
	if e.clustered(d) {
		return report.Receipt{}, config.Errorf("", "workers hold the allowances of %s, so nobody can be erased from it; it has no archive, and a person's token is destroyed with the key of their last scope", dataset)
	}
	job := &retention{By: by, Aged: math.MinInt64, Expired: math.MinInt64}
	for i, text := range ids {
		value := decode.Value{Kind: decode.Text, Text: []byte(text)}
		id := d.policy.Load().PersonID(value)
		if id == nil {
			return report.Receipt{}, config.Errorf(fmt.Sprintf("persons[%d]", i), "this is empty, or a placeholder that stands for no person; give a person's id")
		}
		job.listed = append(job.listed, archive.Listed{Person: d.tokeniser.Person(id), Token: string(d.policy.Load().Token(value))})
	}
	return e.retain(d, job, dryRun)
}

// Retain deletes and anonymises what has come of age.
func (e *Engine) Retain(dataset, by string, dryRun bool) (report.Receipt, error) {
	d, err := e.archived(dataset)
	if err != nil {
		return report.Receipt{}, err
	}
	job := &retention{By: by, Aged: d.agedAt(e.Now()), Expired: d.keptFrom(e.Now())}
	if by == audit.System && job.Aged <= d.archive.Marks().Aged { // only expiry is due, and history may still be coming in
		job.Aged = math.MinInt64
	}
	return e.retain(d, job, dryRun)
}

// RetentionDue reports whether another period has come of age since [Engine.Retain]
// last ran. A clock that has jumped makes nothing due.
func (e *Engine) RetentionDue(dataset string) bool {
	d := e.datasets[dataset]
	if d.Archive == nil || e.Held() {
		return false
	}
	marks := d.archive.Marks()
	return d.agedAt(e.Now()) > marks.Aged || d.keptFrom(e.Now()) > marks.Expired
}

func (e *Engine) retain(d *dataset, job *retention, dryRun bool) (report.Receipt, error) {
	d.reading.Lock()
	defer d.reading.Unlock()
	// Step 1: pause at a checkpoint. Input waits at the gate.
	d.gate.Lock()
	defer d.gate.Unlock()
	now := e.Now()
	job.Receipt = report.Receipt{ID: strings.ToLower(rand.Text()[:12]), Dataset: d.Name, DryRun: dryRun, Persons: len(job.listed), Started: now.UTC()}
	job.Ended = d.archive.Periods.At(now.Add(-d.Grace.Duration).Unix()).Start
	err := e.commit(func(b *store.Batch) error {
		if !dryRun {
			d.begin(b, job, now.Unix())
		}
		return nil
	})
	if err == nil {
		err = e.finish(d, job)
	}
	return job.Receipt, err
}

// begin stores a job, and closes the periods that it will anonymise: to everyone if
// it goes by age, and to the listed people if it is an erasure.
func (d *dataset) begin(b *store.Batch, job *retention, now int64) {
	marks := d.archive.Marks()
	marks.Closed, marks.Aged = max(marks.Closed, job.Aged), max(marks.Aged, job.Aged)
	if len(job.listed) == 0 {
		marks.Expired = job.Expired
	} else {
		until := d.archive.Periods.At(now).End
		marks.Erasures++
		job.BlockedUntil = at(until)
		d.archive.Block(b, job.ID, job.listed, until)
		if d.Archive != nil || len(d.archive.Held()) > 0 {
			d.archive.Bar(b, job.ID, job.listed, job.Ended)
		}
	}
	d.archive.SetMarks(b, marks)
	b.Put(retentionKey+d.Name, job)
}

// resumeRetention finishes a job that a crash cut short.
func (e *Engine) resumeRetention(d *dataset) error {
	job := &retention{}
	found, err := e.store.Read(retentionKey+d.Name, job)
	if err != nil || !found {
		return err
	}
	if job.listed, err = d.archive.List(job.ID); err != nil {
		return err
	}
	return e.finish(d, job)
}

// finish takes the steps after the first. Half a job must not be served from, so
// a failure stops the engine, and the next start goes on.
func (e *Engine) finish(d *dataset, job *retention) error {
	for _, step := range []func(*dataset, *retention) error{e.rewriteArchive, e.settleState, e.vacuum} {
		if err := step(d, job); err != nil {
			if !job.DryRun {
				e.fail(err)
			}
			return err
		}
	}
	job.Finished = e.Now().UTC()
	summary, err := json.Marshal(job.Receipt)
	b, action := e.store.NewBatch(), "retention"
	if b.Fail(err); job.Persons > 0 {
		action = "erasure"
	}
	b.Delete(retentionKey + d.Name)
	e.audit.Add(b, audit.Record{Principal: job.By, Action: action, Dataset: d.Name, Target: job.ID, Detail: string(summary)})
	return e.store.Commit(b)
}

// rewriteArchive is step 2. Each period changes in one commit, with the job's counts.
func (e *Engine) rewriteArchive(d *dataset, job *retention) error {
	r := archive.Rewrite{Job: job.ID, Policy: d.policy.Load(), Listed: job.listed, Ended: job.Ended, Aged: job.Aged, Where: &metric.Selector{}, DryRun: job.DryRun}
	if d.Archive != nil {
		var mistake *config.Error
		if r.Where, mistake = metric.NewFilter(d.Archive.Where, r.Policy.Dataset); mistake != nil {
			return mistake
		}
	}
	for _, start := range d.archive.Held() {
		b, change, err := e.store.NewBatch(), archive.Change{}, error(nil)
		if start >= job.Expired {
			b, change, err = d.archive.Rewrite(start, r)
		} else if job.PeriodsDeleted++; !job.DryRun {
			d.archive.Delete(b, start)
		}
		if err != nil {
			return err
		}
		if change.Rewritten {
			job.PeriodsRewritten++
		}
		job.EventsAnonymised, job.EventsDeleted = job.EventsAnonymised+change.Anonymised, job.EventsDeleted+change.Deleted
		if job.DryRun {
			continue
		}
		if change.Rewritten || start < job.Expired {
			job.touch(d.archive.Periods.At(start))
			b.Put(retentionKey+d.Name, job)
		}
		if err := e.store.Commit(b); err != nil {
			return err
		}
	}
	return nil
}

func (job *retention) touch(period window.Span) {
	if job.Touched == (window.Span{}) {
		job.Touched.Start = period.Start
	}
	job.Touched.End = period.End
}

// settleState is step 3. Releases stay, being private already.
func (e *Engine) settleState(d *dataset, job *retention) error {
	if job.Settled || job.DryRun || len(job.listed) == 0 {
		return nil
	}
	tokens := map[string]bool{}
	for _, p := range job.listed {
		tokens[p.Token] = true
	}
	return e.commit(func(b *store.Batch) error {
		for _, v := range d.live {
			if open := v.open(); open.Contains(job.Started.Unix()) {
				v.job.scopeAt(job.Started.Unix()) // so that they are blocked in it, even if it has no event yet
			}
			job.CellsCorrected += v.job.erase(job.listed, d.tokeniser)
			v.changed = true
		}
		job.ExportsWithheld = e.outbox.Withhold(b, d.Name, tokens)
		// The keys that have sealed their tokens go to no scope that opens from now on.
		e.sealOpenScopes(b)
		e.era = newEra()
		job.Settled = true
		b.Put(retentionKey+d.Name, job)
		return nil
	})
}

// vacuum is step 4. Destroying the keys is what erases; compacting frees the disk.
func (e *Engine) vacuum(d *dataset, job *retention) error {
	if job.DryRun {
		return nil
	}
	err := errors.Join(d.archive.Sweep(), e.sweepOutbox())
	if err == nil && job.Touched != (window.Span{}) {
		err = e.store.Compact(context.Background(), d.archive.Range(job.Touched))
	}
	if err == nil && job.Persons > 0 {
		err = e.store.Compact(context.Background(), store.Prefix(stateKey))
	}
	return err
}
