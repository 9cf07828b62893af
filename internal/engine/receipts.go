package engine

import (
	"fmt"
	"maps"

	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// receipt remembers a request with an idempotency key, by tokens of the key and
// of the body. It is kept through the next whole day.
type receipt struct {
	body  string
	added uint64
}

const day = 24 * 60 * 60

func (e *Engine) checkReceipt(d *dataset, key string, bodyHash []byte) (seen bool, err error) {
	token := func(text []byte) string {
		return fmt.Sprintf("%016x", d.tokeniser.Value(append([]byte("receipt\x00"+d.Name+"\x00"), text...)))
	}
	name, body, today := token([]byte(key)), token(bodyHash), e.Now().Unix()/day
	for _, n := range []int64{today, today - 1} {
		earlier := e.receipts[receiptsOf(n)+name].body
		if _, err := e.store.Read(receiptsOf(n)+name, &earlier); err != nil {
			return false, err
		}
		if earlier == body {
			return true, nil
		}
		if earlier != "" {
			return false, ErrKeyReused
		}
	}
	e.receipts[receiptsOf(today)+name] = receipt{body, e.added + 1}
	return false, nil
}

func receiptsOf(day int64) string { return receiptKey + store.TimeKey(day) + "/" }

// forgetReceipts lets go of those that a commit has stored.
func (e *Engine) forgetReceipts(cut uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.receipts, func(_ string, r receipt) bool { return r.added <= cut })
}
