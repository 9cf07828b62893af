package engine

import (
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// receipt remembers a request with an idempotency key. It is kept through the
// next whole day, under a token of the key.
type receipt struct {
	text  string // a token of the body, and after a space the request's LateBefore
	added uint64
}

const day = 24 * 60 * 60

// checkReceipt returns what became of the first request with r's key. If r is
// the first, that is fresh, which it remembers.
func (d *Dataset) checkReceipt(r Request, fresh Accepted) (Accepted, error) {
	earlier, err := d.findReceipt(r)
	if err != nil || earlier.Repeated {
		return earlier, err
	}
	name := receiptsOf(d.now()/day) + d.receiptToken([]byte(r.Key))
	d.receipts[name] = receipt{fmt.Sprint(d.receiptToken(r.BodyHash), " ", fresh.LateBefore), d.added + 1}
	return fresh, nil
}

func (d *Dataset) receiptToken(text []byte) string {
	return fmt.Sprintf("%016x", d.tokeniser.Value(append([]byte("receipt\x00"+d.Name+"\x00"), text...)))
}

// findReceipt returns what became of the first request with r's key, as a repeat, if there was one.
func (d *Dataset) findReceipt(r Request) (Accepted, error) {
	name := d.receiptToken([]byte(r.Key))
	body := d.receiptToken(r.BodyHash)
	today := d.now() / day
	for _, n := range []int64{today, today - 1} {
		earlier := d.receipts[receiptsOf(n)+name].text
		if _, err := d.engine.Store.Read(receiptsOf(n)+name, &earlier); err != nil {
			return Accepted{}, err
		}
		if earlier == "" {
			continue
		}
		rest, sameBody := strings.CutPrefix(earlier, body)
		if !sameBody {
			return Accepted{}, ErrKeyReused
		}
		lateBefore, err := strconv.ParseInt(strings.TrimSpace(rest), 10, 64)
		if err != nil { // format 1 did not record it
			lateBefore = math.MinInt64
		}
		return Accepted{Repeated: true, LateBefore: lateBefore}, nil
	}
	return Accepted{}, nil
}

func receiptsOf(day int64) string { return receiptKey + store.TimeKey(day) + "/" }

// forgetReceipts lets go of those that a commit has stored.
func (d *Dataset) forgetReceipts(cut uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.receipts, func(_ string, r receipt) bool { return r.added <= cut })
}
