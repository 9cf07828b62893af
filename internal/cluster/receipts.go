package cluster

import (
	"encoding/json"
	"errors"
	"maps"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
)

// A request with an Idempotency-Key counts once, at whichever gateways it is tried.
// The releaser gives the key to one session at a time. That commits a receipt with the
// request's rows, so Kafka alone says whether the request counted. The key is free
// again once the engine has the receipt, or has read all that the ended session wrote.

// claimKeys gives a session the keys that are free and unspent. It needs the roster's lock.
func (r *roster) claimKeys(session string, keys []requestKey) ([]verdict, error) {
	isUnsure := !r.hasSwept || r.any(func(l *listing) bool { return l.isInherited })
	verdicts := make([]verdict, len(keys))
	for i, k := range keys {
		if isUnsure || r.keys[k.Key] != "" {
			verdicts[i].Busy = true
			continue
		}
		earlier, err := r.engine.Dataset(r.dataset.Name).Shards.FindReceipt(k.request())
		switch {
		case errors.Is(err, engine.ErrKeyReused):
			verdicts[i].Reused = true
		case err != nil:
			return nil, err
		case earlier.Repeated:
			verdicts[i].Earlier = earlier
		default:
			r.keys[k.Key] = session
		}
	}
	return verdicts, nil
}

// freeKeys is for a session that is over, and whose receipts the engine has. It needs the roster's lock.
func (r *roster) freeKeys(session string) {
	maps.DeleteFunc(r.keys, func(_, holder string) bool { return holder == session })
}

// keepReceipts gives the engine a record of the increments topic. It passes over one that cannot be read.
func (r *roster) keepReceipts(record []byte) error {
	var receipts []receipt
	_ = json.Unmarshal(record, &receipts) // only a record that the keys have opened is JSON
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, one := range receipts {
		if err := r.engine.Dataset(r.dataset.Name).Shards.KeepReceipt(one.request(), engine.Accepted{LateBefore: one.LateBefore}); err != nil {
			return err
		}
		delete(r.keys, one.Key)
	}
	return nil
}
