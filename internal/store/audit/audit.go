// Package audit keeps a log of who did what, in which any change shows.
//
// Records are numbered, and each is signed together with the signature before it,
// under a key from the key folder. The ledger head, which lies there too, copies
// where the log begins and ends. So whoever has only the data folder can neither
// alter a record, nor remove one, nor cut off either end, unnoticed.
package audit

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// Record is one thing that happened. It names fields, and never holds a value.
type Record struct {
	Number    uint64    `json:"number"`
	Time      time.Time `json:"time"`
	Principal string    `json:"principal"`
	Action    string    `json:"action"`
	Dataset   string    `json:"dataset,omitempty"`
	Target    string    `json:"target,omitempty" doc:"The metric, export, token or key"`
	Fields    []string  `json:"fields,omitempty"`
	Result    string    `json:"result" enum:"done,refused,failed"`
	Masked    bool      `json:"masked" doc:"Whether masking applied"`
	Count     int64     `json:"count,omitempty" doc:"Of the requests, records or values that it stands for"`
	Detail    string    `json:"detail,omitempty"`
	Previous  string    `json:"previous,omitempty" doc:"The signature of the record before"`
}

// The results. A record with none is Done.
const (
	Done    = "done"
	Refused = "refused"
	Failed  = "failed"
)

// The principals that have no token.
const (
	Operator      = "operator" // a command, on the machine
	Configuration = "configuration"
	System        = "system"
	Anonymous     = "anonymous"
	Worker        = "worker" // of a cluster
)

const (
	recordKey = "audit/" // {number}
	endsKey   = store.HeadPrefix + "audit"
)

// ends is where the log begins and ends.
type ends struct {
	Trimmed   uint64 `json:"trimmed"` // the last record that has expired
	Last      uint64 `json:"last"`
	Signature string `json:"signature"` // of the last record
}

// signed is how a record is stored.
type signed struct {
	Record    json.RawMessage `json:"record"`
	Signature string          `json:"signature"`
}

// Log is a store's audit log. It is safe for concurrent use.
//
// mu, taking and trimming are never held together. The last two are held across
// commits, so nothing that runs within a commit may take them.
type Log struct {
	store *store.Store
	now   func() time.Time
	key   keyring.Secret
	ends  ends // changes only within a commit

	mu       sync.Mutex // guards tallies
	tallies  map[string]*tally
	taking   sync.Mutex // held while notes are taken in, so that none is written twice
	trimming sync.Mutex // keeps Trim from deleting what Verify is about to read
}

// Open returns the log in a store.
func Open(s *store.Store, now func() time.Time) (*Log, error) {
	l := &Log{store: s, now: now, key: s.TokenKey().Derive("audit"), tallies: map[string]*tally{}}
	_, err := s.Read(endsKey, &l.ends)
	return l, err
}

// Resume goes on from where the ledger head says that the log ends, if it is among
// the records that the store lacks. Those between are then missing for good, and
// [Log.Verify] says so. It returns how many they are. Call it before any other method.
func (l *Log) Resume(newer map[string]json.RawMessage) (lost uint64, err error) {
	stored := l.ends.Last
	if newer[endsKey] != nil {
		err = json.Unmarshal(newer[endsKey], &l.ends)
	}
	return max(l.ends.Last, stored) - stored, err
}

func (l *Log) sign(value any) signed {
	text, _ := json.Marshal(value) // of strings, numbers and the clock's time
	return signed{text, l.signature(text)}
}

func (l *Log) signature(text []byte) string {
	mac := hmac.New(sha256.New, l.key)
	mac.Write(text)
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// open reads what it can into value, and reports whether the signature fits.
func (l *Log) open(stored []byte, value any) (signature string, sound bool) {
	var s signed
	if json.Unmarshal(stored, &s) != nil || json.Unmarshal(s.Record, value) != nil {
		return "", false
	}
	return s.Signature, hmac.Equal([]byte(s.Signature), []byte(l.signature(s.Record)))
}

func keyOf(number uint64) string { return fmt.Sprintf("%s%016x", recordKey, number) }

// Add adds a record to a batch, so that it is stored if and only if what it
// tells of is.
func (l *Log) Add(b *store.Batch, r Record) {
	if r.Time.IsZero() {
		r.Time = l.now()
	}
	r.Time = r.Time.UTC().Truncate(time.Millisecond)
	if r.Result == "" {
		r.Result = Done
	}
	// The number and the signature wait for the commit, so that the chain has the
	// order of the commits, and a batch that is never committed leaves no gap.
	b.AtCommit(func() {
		r.Number = l.ends.Last + 1
		r.Previous = l.ends.Signature
		s := l.sign(r)
		l.ends.Last = r.Number
		l.ends.Signature = s.Signature
		b.Put(keyOf(r.Number), s)
		b.Put(endsKey, l.ends)
	})
}

// Write returns once a record is on disk.
func (l *Log) Write(r Record) error {
	b := l.store.NewBatch()
	l.Add(b, r)
	return l.store.Commit(b)
}

// settled returns the ends as they are on disk.
func (l *Log) settled() (e ends, err error) {
	err = l.store.Between(func() { e = l.ends })
	return e, err
}
