package query

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// Get returns a query's state, to its owner or an admin.
func (r *Runner) Get(id string, by catalog.Owner) (Reply, error) {
	// The store is read under mu, or a query that ends meanwhile would be found in neither place.
	r.mu.Lock()
	rec, found, err := r.stored(id)
	reply := Reply{ID: id, State: Done}
	if x := r.active[id]; x != nil {
		rec = x.record
		found = true
		reply = Reply{ID: id, State: Running, Cost: &x.cost, Err: x.err}
	}
	r.mu.Unlock()

	reply.Dataset = rec.Dataset
	reply.Periods = rec.Periods
	switch {
	case err != nil:
		return Reply{}, err
	case !found || by.Analyst && by.Name != rec.Owner:
		return Reply{}, fmt.Errorf("the query: %w", engine.ErrNotFound)
	case errors.Is(reply.Err, context.Canceled):
		reply.State = Cancelled
	case reply.Err != nil:
		reply.State = Failed
	case reply.State == Done:
		var a answer
		a, err = r.storedAnswer(id)
		a.fill(&reply)
	}
	return reply, err
}

// store commits a query's record and its sealed answer together.
func (r *Runner) store(id string, rec record, a answer) error {
	data, err := json.Marshal(a)
	if err != nil {
		return err
	}
	b := r.engine.Store.NewBatch()
	b.Seal(answerKey+id, data, nil)
	b.Put(recordKey+id, rec)
	return r.engine.Store.Commit(b)
}

func (r *Runner) stored(id string) (rec record, found bool, err error) {
	found, err = r.engine.Store.Read(recordKey+id, &rec)
	return rec, found, err
}

func (r *Runner) storedAnswer(id string) (a answer, err error) {
	sealed, err := r.engine.Store.Get(answerKey + id)
	if err != nil {
		return a, err
	}
	data, err := r.engine.Store.Unseal(answerKey+id, sealed)
	if err != nil {
		return a, err
	}
	err = json.Unmarshal(data, &a)
	return a, err
}

// Expire deletes the answers that are over a week old.
func (r *Runner) Expire() error {
	if !r.engine.TrustsClock() {
		return nil
	}
	b := r.engine.Store.NewBatch()
	err := r.engine.Store.Scan(store.Prefix(recordKey), func(key string, value []byte) error {
		var rec record
		unreadable := json.Unmarshal(value, &rec) != nil
		if unreadable || r.engine.Now().Sub(rec.Made) > KeepAnswersFor {
			id := key[len(recordKey):]
			b.Delete(recordKey + id)
			b.Delete(answerKey + id)
		}
		return nil
	})
	b.Fail(err)
	return r.engine.Store.Commit(b)
}
