package store

import (
	"cmp"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

// The head's records hold the ledger, the tokens and the ends of the audit log.
// The meta record carries a signature over all of them, so whoever has only the
// data folder can change none, add none and remove none.

// digest is the exclusive or of a keyed hash of each record, so that one record
// can be replaced without reading the others.
type digest [32]byte

// toggle puts a record into the digest, or takes it out if it is there.
func (s *Store) toggle(key string, value json.RawMessage) {
	if value != nil {
		subtle.XORBytes(s.digest[:], s.digest[:], s.TokenKey().Derive("record\x00"+key+"\x00"+string(value)))
	}
}

func (s *Store) signature() string {
	return hex.EncodeToString(s.TokenKey().Derive(fmt.Sprint("records ", s.meta.Commits, s.digest)))
}

// readRecords returns the store's copies of the head's records, and whether its signature fits them.
func (s *Store) readRecords() (records map[string]json.RawMessage, signed bool, err error) {
	records = map[string]json.RawMessage{}
	s.digest = digest{}
	err = s.Scan(Prefix(HeadPrefix), func(key string, value []byte) error {
		records[key] = append(json.RawMessage{}, value...)
		s.toggle(key, records[key])
		return nil
	})
	neverWritten := s.meta.Commits == 0 && len(records) == 0
	return records, neverWritten || s.meta.Signature == s.signature(), err
}

// trustHead puts the head's records in place of the store's.
func (s *Store) trustHead() error {
	b := s.NewBatch()
	b.DeleteRange(Prefix(HeadPrefix))
	for key, value := range s.head.Records {
		b.Put(key, value)
	}
	return s.guard.run(func() error { return cmp.Or(b.err, b.batch.Commit(pebble.Sync)) })
}
