package store

import (
	"encoding/json"
	"slices"
	"strings"
)

// Records reads a store's plain records. During recovery it lays over them the
// newer ones that the ledger head has.
type Records struct {
	Store *Store
	Newer map[string]json.RawMessage
}

// Get reads a record into value, which it leaves alone if there is none.
func (r Records) Get(key string, value any) error {
	if data := r.Newer[key]; data != nil {
		return json.Unmarshal(data, value)
	}
	_, err := r.Store.Read(key, value)
	return err
}

// Keys returns the keys under a prefix, in order.
func (r Records) Keys(prefix string) ([]string, error) {
	var keys []string
	for key := range r.Newer {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	err := r.Store.Scan(Prefix(prefix), func(key string, _ []byte) error {
		keys = append(keys, key)
		return nil
	})
	slices.Sort(keys)
	return slices.Compact(keys), err
}
