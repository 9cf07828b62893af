package cluster

import (
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// visitEvery is how often a gateway reports to the releaser. A window that is due waits for the next visit of each.
const visitEvery = 200 * time.Millisecond

// visit is what a gateway's session tells the releaser. It has no transaction open at the time.
type visit struct {
	Session string `json:"session"`
	Worker  string `json:"worker,omitempty"` // empty for the releaser's own gateway

	Joins    bool     `json:"joins,omitempty"`
	Replaces []string `json:"replaces,omitempty"` // the gateway's sessions that have failed, if it joins
	Leaves   bool     `json:"leaves,omitempty"`

	// DueBy says that Kafka has every request that came before this time, and that the gateway will acknowledge.
	DueBy   time.Time      `json:"due_by"`
	Holds   []arrival.Hold `json:"holds,omitempty"`
	Briefed int64          `json:"briefed"` // the number of the briefing that is in force there
	Keys    []requestKey   `json:"keys,omitempty"`

	Intake   intake         `json:"intake"`
	Refusals []audit.Record `json:"refusals,omitempty"`
}

// answer is the releaser's reply to a visit.
type answer struct {
	// Ended is set, alone, if the session is over. It must commit nothing more.
	Ended bool `json:"ended,omitempty"`

	Lease time.Duration `json:"lease"` // how long after its visit began the gateway may go by this answer
	// DueBy is the time up to which windows may close before the next visit. A request counts as having come no earlier.
	DueBy    time.Time      `json:"due_by"`
	Holds    []arrival.Hold `json:"holds,omitempty"` // that senders are catching up on
	Briefed  int64          `json:"briefed"`
	Briefing *briefing      `json:"briefing,omitempty"` // unless the gateway has the newest
	Verdicts []verdict      `json:"verdicts,omitempty"` // one for each key
}

// briefing is what decides whether a request is taken, and which of its events are late.
type briefing struct {
	Tokens    *auth.Copy                 `json:"tokens"`
	Deadlines map[string]engine.Deadline `json:"deadlines"` // by route
	Paused    bool                       `json:"paused,omitempty"`
	Tripped   bool                       `json:"tripped,omitempty"`
}

// requestKey stands for a request that has an Idempotency-Key. Both parts are keyed digests.
type requestKey struct {
	Key  string `json:"key"`
	Body []byte `json:"body"`
}

func (k requestKey) request() engine.Request { return engine.Request{Key: k.Key, BodyHash: k.Body} }

// verdict is what the releaser knows of a key. If nothing is set, the key is now
// the session's, which must commit the request or end.
type verdict struct {
	Busy    bool            `json:"busy,omitempty"` // another try with it may yet commit
	Reused  bool            `json:"reused,omitempty"`
	Earlier engine.Accepted `json:"earlier,omitzero"`
}

// receipt commits with the rows of a request that has a key. Only that tells the releaser that the key is spent.
type receipt struct {
	requestKey
	LateBefore int64 `json:"late_before"`
}
