package engine

import (
	"errors"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
)

// Why a request must be sent again later.
var (
	ErrPaused      = errors.New("this dataset's input is paused; send the request again later")
	ErrUnavailable = errors.New("the cluster is not answering")
)

// Deadline is what a cluster's gateway needs, besides a route's windows, to tell which events are late for it.
type Deadline struct {
	Grace   time.Duration `json:"grace"`
	Closed  int64         `json:"closed,omitempty"` // earlier windows take no events, whatever the clock says
	Running bool          `json:"running,omitempty"`
}

// Deadlines returns each route's deadline, and whether the breaker is tripped.
func (s Shards) Deadlines() (byRoute map[string]Deadline, tripped bool) {
	d := s.d
	d.mu.Lock()
	defer d.mu.Unlock()
	byRoute = map[string]Deadline{}
	for _, l := range d.live {
		deadline := Deadline{Grace: l.Grace(), Closed: l.Marked, Running: l.State(d.now()) == catalog.Running}
		if l.HasClosed {
			deadline.Closed = max(l.Marked, l.Closed)
		}
		for name := range l.Routes() {
			byRoute[name] = deadline
		}
	}
	return byRoute, d.account.Tripped()
}

// FindReceipt returns what became of an earlier request with r's key, which workers
// took. Its Repeated is false if there was none. Only r's Key and BodyHash are read.
func (s Shards) FindReceipt(r Request) (Accepted, error) {
	s.d.mu.Lock()
	defer s.d.mu.Unlock()
	return s.d.findReceipt(r)
}

// KeepReceipt remembers a request that workers have taken. It is stored with the next [Shards.Combine].
func (s Shards) KeepReceipt(r Request, a Accepted) error {
	s.d.mu.Lock()
	defer s.d.mu.Unlock()
	_, err := s.d.checkReceipt(r, a)
	if errors.Is(err, ErrKeyReused) { // the topic is being read again, and the first stands
		return nil
	}
	return err
}
