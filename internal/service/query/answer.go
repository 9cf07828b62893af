package query

import (
	"encoding/json"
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
	e := entry{id: id, record: rec}
	if x := r.active[id]; x != nil {
		e = x.entry(id)
		found = true
	}
	r.mu.Unlock()

	if err != nil {
		return Reply{}, err
	}
	if !found || !e.isReadBy(by) {
		return Reply{}, fmt.Errorf("the query: %w", engine.ErrNotFound)
	}
	reply, err := r.describe(e)
	if err != nil || reply.State != Done {
		return reply, err
	}
	var a answer
	found, err = r.unseal(answerKey+id, &a)
	if err == nil && !found { // it has just expired
		err = fmt.Errorf("the query: %w", engine.ErrNotFound)
	}
	a.fill(&reply)
	return reply, err
}

// store commits a query's record, its terms and its answer together.
func (r *Runner) store(id string, x *execution, a answer) error {
	b := r.engine.Store.NewBatch()
	// The terms are sealed too, since a filter may quote a label.
	for key, value := range map[string]any{answerKey + id: a, askedKey + id: x.terms} {
		data, err := json.Marshal(value)
		b.Fail(err)
		b.Seal(key, data, nil)
	}
	b.Put(recordKey+id, x.record)
	return r.engine.Store.Commit(b)
}

func (r *Runner) stored(id string) (rec record, found bool, err error) {
	found, err = r.engine.Store.Read(recordKey+id, &rec)
	return rec, found, err
}

// unseal reads a sealed record, and reports whether there is one.
func (r *Runner) unseal(key string, into any) (found bool, err error) {
	sealed, err := r.engine.Store.Get(key)
	if err != nil || sealed == nil {
		return false, err
	}
	data, err := r.engine.Store.Unseal(key, sealed)
	if err != nil {
		return false, err
	}
	return true, json.Unmarshal(data, into)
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
			b.Delete(askedKey + id)
			b.Delete(answerKey + id)
		}
		return nil
	})
	b.Fail(err)
	return r.engine.Store.Commit(b)
}
