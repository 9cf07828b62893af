package engine

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// The engine's keys. None names a person or a group. docs/reference/storage.md describes them.
const (
	accountKey   = store.HeadPrefix + "account/"   // {dataset}
	periodKey    = store.HeadPrefix + "period/"    // {dataset}/{start}
	policyKey    = store.HeadPrefix + "policy/"    // {dataset}
	placementKey = store.HeadPrefix + "placement/" // {dataset}
	versionKey   = store.HeadPrefix + "metric/"    // {name}/{version}
	progressKey  = store.HeadPrefix + "progress/"  // {name}/{version}
	stateKey     = "state/"                        // {name}/{version}/{scope}/{window, "allowances" or "totals"}/{part}
	aliveKey     = "alive/"                        // {dataset}
	gapKey       = "gap/"                          // {dataset}
	outageKey    = "outage/"                       // {dataset}
	historyKey   = "history/"                      // {dataset}
	positionKey  = "position/"                     // {dataset}
	retentionKey = "retention/"                    // {dataset}
	receiptKey   = "receipt/"                      // {day}/{token}
)

// records reads the store's plain records, overlaid during recovery with the
// newer ones from the ledger head.
type records struct {
	store *store.Store
	newer map[string]json.RawMessage
}

// get leaves value alone if there is no such record.
func (r records) get(key string, value any) (found bool, err error) {
	if data := r.newer[key]; data != nil {
		return true, json.Unmarshal(data, value)
	}
	return r.store.Read(key, value)
}

// keys returns the keys under a prefix, in order.
func (r records) keys(prefix string) ([]string, error) {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(r.newer)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
	err := r.store.Scan(store.Prefix(prefix), func(key string, _ []byte) error {
		keys = append(keys, key)
		return nil
	})
	slices.Sort(keys)
	return slices.Compact(keys), err
}
