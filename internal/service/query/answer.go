package query

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// Get returns a query's state, to its owner or an admin.
func (d *Desk) Get(id string, by engine.Owner) (Reply, error) {
	d.mu.Lock()
	r, found, err := d.stored(id)
	reply := Reply{ID: id, State: Done}
	if j := d.jobs[id]; j != nil {
		r, found = j.record, true
		reply = Reply{ID: id, State: Running, Cost: &j.cost, Err: j.err}
	}
	d.mu.Unlock()
	reply.Dataset, reply.Periods = r.Dataset, r.Periods
	switch {
	case err != nil:
		return Reply{}, err
	case !found || by.Analyst && by.Name != r.Owner:
		return Reply{}, fmt.Errorf("the query: %w", engine.ErrNotFound)
	case errors.Is(reply.Err, context.Canceled):
		reply.State = Cancelled
	case reply.Err != nil:
		reply.State = Failed
	case reply.State == Done:
		err = d.fill(&reply)
	}
	return reply, err
}

// fill gives the stored answer as it is. It gets no serving noise, so that a retry can be told from a new query.
func (d *Desk) fill(reply *Reply) error {
	var a engine.Answer
	data, err := d.engine.Store().Get(answerKey + reply.ID)
	if err == nil {
		data, err = d.engine.Store().Unseal(answerKey+reply.ID, data)
	}
	if err == nil {
		err = json.Unmarshal(data, &a)
	}
	for _, release := range a.Releases {
		reply.Rows = append(reply.Rows, release.Rows()...)
	}
	reply.Cost, reply.Warning = &a.Cost, a.Warning
	return err
}

// Expire deletes the answers that are over a week old.
func (d *Desk) Expire() error {
	if !d.engine.TrustsClock() {
		return nil
	}
	b := d.engine.Store().NewBatch()
	b.Fail(d.engine.Store().Scan(store.Prefix(recordKey), func(key string, value []byte) error {
		var r record
		if json.Unmarshal(value, &r) != nil || d.engine.Now().Sub(r.Made) > kept {
			b.Delete(key)
			b.Delete(answerKey + key[len(recordKey):])
		}
		return nil
	}))
	return d.engine.Store().Commit(b)
}
