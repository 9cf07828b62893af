// Package query runs paid queries, in the foreground or the background, and keeps
// their answers so that asking again is free.
package query

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/report"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// ErrBusy means that an owner has too many queries under way.
var ErrBusy = errors.New("you have 100 queries under way; wait for one to end, or cancel one")

const (
	mostEach = 100
	kept     = 7 * 24 * time.Hour

	recordKey = "query/"  // {id}
	answerKey = "answer/" // {id}, sealed
)

// The states of a query.
const (
	Running   = "running"
	Done      = "done"
	Failed    = "failed"
	Cancelled = "cancelled"
)

// Reply is how far a query has come. Its progress follows from the periods alone.
type Reply struct {
	ID          string `json:"id"`
	State       string `json:"state" enum:"running,done,failed,cancelled"`
	PeriodsRead int    `json:"periods_read"`
	Periods     int    `json:"periods"`
	Problem     string `json:"problem,omitempty" doc:"Why it failed"`

	Rows    []sink.Row   `json:"rows,omitempty"`
	Cost    *report.Cost `json:"cost,omitempty" doc:"What it was charged, once"`
	Warning string       `json:"warning,omitempty"`

	Dataset string `json:"-"`
	Err     error  `json:"-"`
}

// record is what is known of a query besides its answer.
type record struct {
	Owner   string    `json:"owner"`
	Dataset string    `json:"dataset"`
	Request string    `json:"request"` // a digest
	Periods int       `json:"periods"`
	Made    time.Time `json:"made"`
}

// job is a query whose answer is not stored.
type job struct {
	record
	read   int
	err    error
	cancel context.CancelFunc
	ended  chan struct{}
}

// Desk takes queries. It is safe for concurrent use.
type Desk struct {
	engine *engine.Engine
	slots  chan struct{} // each scan uses every core, and holds a table of allowances

	mu   sync.Mutex
	jobs map[string]*job
}

// NewDesk returns a desk, which must be closed before the store is.
func NewDesk(e *engine.Engine) *Desk {
	return &Desk{engine: e, slots: make(chan struct{}, min(runtime.GOMAXPROCS(0), 4)), jobs: map[string]*job{}}
}

// Start starts a query and returns its id. If its owner has used the key before,
// that query stands for it, unless it ended with nothing paid.
func (d *Desk) Start(q engine.Query, key string) (id string, err error) {
	secret := d.engine.Store().TokenKey().Derive("queries")
	id = hex.EncodeToString(secret.Derive(fmt.Sprintf("%q %q", q.By.Name, cmp.Or(key, rand.Text())))[:12])
	r := record{Owner: q.By.Name, Dataset: q.Metric.Dataset.Name, Made: d.engine.Now().UTC()}
	definition, _ := json.Marshal(q.Metric.Definition) // it came as JSON or YAML
	r.Request = hex.EncodeToString(secret.Derive(fmt.Sprint(string(definition), q.Span)))

	d.mu.Lock()
	defer d.mu.Unlock()
	earlier, found, err := d.stored(id)
	if j := d.jobs[id]; j != nil && j.err == nil {
		earlier, found = j.record, true
	}
	switch {
	case err != nil:
		return "", err
	case found && earlier.Request != r.Request:
		return "", engine.ErrKeyReused
	case found:
		return id, nil
	case d.underWay(r.Owner) >= mostEach:
		return "", ErrBusy
	}
	ctx, cancel := context.WithCancel(context.Background())
	j := &job{record: r, cancel: cancel, ended: make(chan struct{})}
	d.jobs[id] = j
	go d.run(ctx, id, j, q)
	return id, nil
}

func (d *Desk) underWay(owner string) (n int) {
	for id, j := range d.jobs {
		if j.err != nil && (d.engine.Now().Sub(j.Made) > time.Hour || len(d.jobs) > 100*mostEach) {
			delete(d.jobs, id)
		} else if j.err == nil && j.Owner == owner {
			n++
		}
	}
	return n
}

func (d *Desk) run(ctx context.Context, id string, j *job, q engine.Query) {
	defer j.cancel()
	var err error
	select {
	case <-ctx.Done():
		err = ctx.Err()
	case d.slots <- struct{}{}:
		_, err = d.engine.Ask(ctx, q, func(read, periods int) {
			d.mu.Lock()
			defer d.mu.Unlock()
			j.read, j.Periods = read, periods
		}, func(b *store.Batch, a engine.Answer) {
			b.AtCommit(func() { // by then the engine is taking events again
				answer, err := json.Marshal(a)
				b.Fail(err)
				b.Seal(answerKey+id, answer, nil)
				b.Put(recordKey+id, j.record)
			})
		})
		<-d.slots
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if j.err = err; err == nil { // only now may its answer be read
		delete(d.jobs, id)
	}
	close(j.ended)
}

func (d *Desk) stored(id string) (r record, found bool, err error) {
	found, err = d.engine.Store().Read(recordKey+id, &r)
	return r, found, err
}

// Wait returns once a query has ended, or ctx has.
func (d *Desk) Wait(ctx context.Context, id string) {
	d.mu.Lock()
	j := d.jobs[id]
	d.mu.Unlock()
	if j != nil {
		select {
		case <-j.ended:
		case <-ctx.Done():
		}
	}
}

// Cancel stops a query, at no cost unless it has already been answered.
func (d *Desk) Cancel(id string) {
	d.mu.Lock()
	j := d.jobs[id]
	d.mu.Unlock()
	if j != nil {
		j.cancel()
		<-j.ended
	}
}

// Close cancels the queries under way.
func (d *Desk) Close() {
	d.mu.Lock()
	ids := slices.Collect(maps.Keys(d.jobs))
	d.mu.Unlock()
	for _, id := range ids {
		d.Cancel(id)
	}
}
