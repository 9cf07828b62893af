package engine

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/engine/sharded"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/window"
)

// ErrBusy means that an erasure cannot begin until another has ended, or a window has closed.
var ErrBusy = errors.New("a window is being closed, or another erasure is under way")

// shardErasure is an erasure that a cluster's shards are applying. It is stored
// from [Shards.Erase] until [Shards.FinishErasure], and no window closes in between.
//
// Each shard erases once, in the transaction that sends its undos, and the releaser
// stores those with its position. The recount is kept in memory, and asked for
// again after a restart. The dataset's lock guards it all.
type shardErasure struct {
	report.Receipt
	By string `json:"by"`

	people  sharded.People // nil if the list was lost with its key
	recount *recount
}

// recount is how many people each cell has. A shard's part in that is its
// answer, and the increments that it has sent since.
type recount struct {
	id       string
	answered map[int32]bool
	heads    map[string]map[window.Cell]int64 // by table
}

func newRecount() *recount {
	return &recount{id: rand.Text(), answered: map[int32]bool{}, heads: map[string]map[window.Cell]int64{}}
}

func (r *recount) headsOf(table string) map[window.Cell]int64 {
	if r.heads[table] == nil {
		r.heads[table] = map[window.Cell]int64{}
	}
	return r.heads[table]
}

// erasureKeyName follows the dataset's prefix in the purpose of the key that seals an erasure's list.
func erasureKeyName(id string) string { return "erasure-" + id }

func (s Shards) erasureRecord() string { return erasingKey + s.d.Name }
func (s Shards) peopleRecord() string  { return s.erasureRecord() + "/people" }

// Erase begins an erasure, which the next instructions carry. It returns its id once that is on disk.
func (s Shards) Erase(ids []config.Label, by string) (id string, _ error) {
	d := s.d
	listed, err := d.listPeople(ids)
	if err != nil {
		return "", err
	}
	e := &shardErasure{By: by, recount: newRecount()}
	for _, one := range listed {
		e.people = e.people.Append(one.Person)
	}
	e.Receipt = report.Receipt{ID: strings.ToLower(rand.Text()[:12]), Dataset: d.Name, Persons: len(listed)}
	return e.ID, d.commit(func(b *store.Batch) error {
		// The shards may have destroyed the allowances of a window that is marked, and so could not take anyone out of it.
		isMarked := func(l *liveMetric) bool { return l.NextWindow().End <= l.Marked }
		if d.erasing != nil || slices.ContainsFunc(d.live, isMarked) {
			return ErrBusy
		}
		key, err := d.engine.Store.Ring().Key(d.sharedKeyPrefix() + erasureKeyName(e.ID))
		if err != nil {
			return err
		}
		e.Started = d.engine.Now().UTC()
		d.erasing = e
		b.Seal(s.peopleRecord(), e.people, key)
		s.saveErasure(b)
		return nil
	})
}

// Erasing reports whether an erasure is under way.
func (s Shards) Erasing() bool {
	s.d.mu.Lock()
	defer s.d.mu.Unlock()
	return s.d.erasing != nil
}

func (s Shards) saveErasure(b *store.Batch) {
	if s.d.erasing != nil {
		b.Put(s.erasureRecord(), s.d.erasing)
	}
}

func (s Shards) deleteErasure(b *store.Batch) {
	s.d.erasing = nil
	b.Delete(s.erasureRecord())
	b.Delete(s.peopleRecord())
}

// resumeErasure reads back one that a restart has cut short.
func (s Shards) resumeErasure() error {
	stored := s.d.engine.Store
	e := &shardErasure{recount: newRecount()}
	found, err := stored.Read(s.erasureRecord(), e)
	if err != nil || !found {
		return err
	}
	sealed, err := stored.Get(s.peopleRecord())
	if err == nil {
		e.people, err = stored.Unseal(s.peopleRecord(), sealed)
	}
	if errors.Is(err, keyring.ErrLost) { // the cells that it has touched still need their recount
		s.d.engine.Log.Error("the list of an unfinished erasure is lost; make that erasure again", "dataset", s.d.Name, "receipt", e.ID)
		err = nil
	}
	s.d.erasing = e
	return err
}

func correctsCells(in sharded.Increments) bool {
	return in.Step == sharded.Undos || in.Step == sharded.Dropped
}

// takeErasureStep takes one part of a shard's answer. l is nil if it has no table, or one that has ended.
func (s Shards) takeErasureStep(l *liveMetric, in sharded.Increments) {
	e := s.d.erasing
	switch {
	case e == nil: // the topic is being read again, which has broken a chain
	case in.Step == sharded.Recounted && string(in.Part) == e.recount.id:
		e.recount.answered[in.Shard] = true
	case l == nil:
	case in.Step == sharded.Dropped:
		e.CellsCorrected += in.CellsDropped()
	case in.Step == sharded.Undos:
		e.CellsCorrected += s.d.undo(l, in.ReadUndos()) // which leave their cells with nobody, until the recount
	case in.Step == sharded.Heads:
		in.AddHeads(e.recount.id, e.recount.headsOf(in.Table))
	}
}

// headsAfterRecount returns the counts to which some increments must add their people, or nil.
func (s Shards) headsAfterRecount(l *liveMetric, in sharded.Increments) map[window.Cell]int64 {
	e := s.d.erasing
	if e == nil || !e.recount.answered[in.Shard] || !sharded.NeedsRecount(l.Metric()) {
		return nil
	}
	return e.recount.headsOf(in.Table)
}

// errUnanswered keeps a change from being committed.
var errUnanswered = errors.New("a shard has yet to answer")

// FinishErasure ends the erasure under way and audits it, if every shard has answered.
// [Shards.Keys] then destroys the key of its list.
func (s Shards) FinishErasure() (receipt report.Receipt, finished bool, _ error) {
	d := s.d
	err := d.commit(func(b *store.Batch) error {
		e := d.erasing
		if e == nil || len(e.recount.answered) < d.engine.Config().Cluster.Shards {
			return errUnanswered
		}
		for _, l := range d.live {
			if sharded.NeedsRecount(l.Metric()) {
				s.setHeads(l, e.recount)
			}
		}
		e.Finished = d.engine.Now().UTC()
		receipt = e.Receipt
		summary, err := json.Marshal(receipt)
		b.Fail(err)
		record := audit.Record{Principal: e.By, Action: "erasure", Dataset: d.Name, Target: e.ID, Detail: string(summary)}
		if e.people == nil {
			record.Result = audit.Failed
		}
		d.engine.Audit.Add(b, record)
		s.deleteErasure(b)
		return nil
	})
	if errors.Is(err, errUnanswered) {
		return receipt, false, nil
	}
	return receipt, err == nil, err
}

// setHeads tells each of a metric's open cells how many people it has.
func (s Shards) setHeads(l *liveMetric, r *recount) {
	l.changed = true
	nothing := make([]int64, l.Metric().Width())
	for _, cell := range slices.Collect(l.windows.Cells()) {
		var heads int64
		for _, t := range l.Tables() {
			heads += r.heads[t.Name][s.d.cellName(cell.Window, []byte(cell.Group))]
		}
		l.windows.Remove(cell, nothing, int(heads))
	}
}
