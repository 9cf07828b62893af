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
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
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

// Reply is a query's state. It tells nothing of how far reading has come, since
// that would time each period.
type Reply struct {
	ID      string `json:"id"`
	State   string `json:"state" enum:"running,done,failed,cancelled"`
	Periods int    `json:"periods" doc:"How many periods it was charged to"`
	Problem string `json:"problem,omitempty" doc:"Why it failed"`

	Rows    []sink.Row   `json:"rows,omitempty"`
	Cost    *report.Cost `json:"cost,omitempty" doc:"What it was charged, once, before it read anything"`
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

// job is a query that is paid for, and whose answer is not stored.
type job struct {
	record
	cost   report.Cost
	cancel context.CancelFunc

	// Its owner is told that it has ended once err is set or its answer is
	// stored. A cancelled one may be reading still.
	err     error
	storing bool // it is too late to cancel
	ended   chan struct{}
}

// Desk takes queries. It is safe for concurrent use.
type Desk struct {
	engine  *engine.Engine
	slots   chan struct{} // each scan uses every core, and holds a table of allowances
	running sync.WaitGroup

	// starting is held from looking a key up to paying, so that a key pays once. It comes before mu.
	starting sync.Mutex
	mu       sync.Mutex
	jobs     map[string]*job
}

// NewDesk returns a desk, which must be closed before the store is.
func NewDesk(e *engine.Engine) *Desk {
	return &Desk{engine: e, slots: make(chan struct{}, min(runtime.GOMAXPROCS(0), 4)), jobs: map[string]*job{}}
}

// Start pays for a query, starts it and returns its id. If its owner has used the
// key before, that query stands for it, unless it ended with no answer.
func (d *Desk) Start(q engine.Query, key string) (id string, err error) {
	secret := d.engine.Store().TokenKey().Derive("queries")
	id = hex.EncodeToString(secret.Derive(fmt.Sprintf("%q %q", q.By.Name, cmp.Or(key, rand.Text())))[:12])
	r := record{Owner: q.By.Name, Dataset: q.Metric.Dataset.Name, Made: d.engine.Now().UTC()}
	definition, _ := json.Marshal(q.Metric.Definition) // it came as JSON or YAML
	r.Request = hex.EncodeToString(secret.Derive(fmt.Sprint(string(definition), q.Span)))

	d.starting.Lock()
	defer d.starting.Unlock()
	isNew, err := d.isNew(id, r)
	if err != nil || !isNew {
		return id, err
	}
	paid, err := d.engine.PayFor(q)
	if err != nil {
		return "", err
	}
	r.Periods = paid.Cost.Periods
	ctx, cancel := context.WithCancel(context.Background())
	j := &job{record: r, cost: paid.Cost, cancel: cancel, ended: make(chan struct{})}

	d.mu.Lock()
	defer d.mu.Unlock()
	d.jobs[id] = j
	d.running.Go(func() { d.run(ctx, id, j, paid) })
	return id, nil
}

// isNew reports whether a query must be paid for and run.
func (d *Desk) isNew(id string, r record) (bool, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	earlier, found, err := d.stored(id)
	if j := d.jobs[id]; j != nil && j.err == nil {
		earlier, found = j.record, true
	}
	switch {
	case err != nil:
		return false, err
	case found && earlier.Request != r.Request:
		return false, engine.ErrKeyReused
	case !found && d.underWay(r.Owner) >= mostEach:
		return false, ErrBusy
	}
	return !found, nil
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

func (d *Desk) run(ctx context.Context, id string, j *job, q *engine.PaidQuery) {
	defer j.cancel()
	answer, err := d.answer(ctx, q)

	d.mu.Lock()
	cancelled := j.err != nil
	j.storing = true
	d.mu.Unlock()
	if cancelled {
		return
	}
	if err == nil {
		err = d.store(id, j.record, answer)
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	j.err = err
	if err == nil { // only now may its answer be read
		delete(d.jobs, id)
	}
	close(j.ended)
}

// answer keeps a slot until the query's pace has passed, or the start of the
// next query would tell when this one finished reading.
func (d *Desk) answer(ctx context.Context, q *engine.PaidQuery) (engine.Answer, error) {
	select {
	case <-ctx.Done():
		q.Abandon()
		return engine.Answer{}, ctx.Err()
	case d.slots <- struct{}{}:
	}
	defer func() { <-d.slots }()
	return q.Answer(ctx)
}

func (d *Desk) store(id string, r record, a engine.Answer) error {
	answer, err := json.Marshal(a)
	if err != nil {
		return err
	}
	b := d.engine.Store().NewBatch()
	b.Seal(answerKey+id, answer, nil)
	b.Put(recordKey+id, r)
	return d.engine.Store().Commit(b)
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

// Cancel stops a query, and refunds nothing. It does not wait for reading to
// stop, since that would tell where it had got to.
func (d *Desk) Cancel(id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	j := d.jobs[id]
	if j == nil || j.err != nil || j.storing {
		return
	}
	j.cancel()
	j.err = context.Canceled
	close(j.ended)
}

// Close cancels the queries under way, and waits for them to stop. After
// [engine.Engine.StopScans] they do so at once, and otherwise at their pace.
func (d *Desk) Close() {
	d.starting.Lock()
	defer d.starting.Unlock()
	d.mu.Lock()
	ids := slices.Collect(maps.Keys(d.jobs))
	d.mu.Unlock()
	for _, id := range ids {
		d.Cancel(id)
	}
	d.running.Wait()
}
