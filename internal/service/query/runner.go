// Package query runs paid queries, in the foreground or the background, and keeps
// their answers so that asking again is free.
//
// A query is paid for before it reads, and cancelling refunds nothing. Its answer
// is stored before anyone can read it, so a retry under the same key never gets
// a second draw of noise for one charge. Nothing that its owner can see or time
// tells how far reading has come.
package query

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// ErrBusy means that an owner has too many queries under way.
var ErrBusy = errors.New("you have 100 queries under way; wait for one to end, or cancel one")

// KeepAnswersFor is how long a query's answer is stored.
const KeepAnswersFor = 7 * 24 * time.Hour

const (
	maxPerOwner = 100 // queries under way

	// A query that ended with no answer is remembered in memory only, for this
	// long, and only while the runner holds no more than maxRemembered in all.
	keepFailuresFor = time.Hour
	maxRemembered   = 100 * maxPerOwner

	recordKey = "query/"  // {id}
	askedKey  = "asked/"  // {id}, sealed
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

	Definition *config.Metric `json:"definition,omitempty" doc:"If it was SQL, what that became. It has the order of the groups and the values"`

	Asked   *Asked        `json:"asked,omitempty" doc:"Who asked what, and when"`
	Columns *rows.Columns `json:"columns,omitempty" doc:"The order of the rows' groups and values"`

	Dataset string `json:"-"`
	Err     error  `json:"-"`
}

// record is what is known of a query besides its answer.
type record struct {
	Owner   string    `json:"owner"`
	Dataset string    `json:"dataset"`
	Request string    `json:"request"`           // a digest
	Meaning string    `json:"meaning,omitempty"` // a digest that leaves out the name and the description
	Periods int       `json:"periods"`
	Made    time.Time `json:"made"`
}

// execution is a query that is paid for, and whose answer is not stored.
type execution struct {
	record
	terms  terms
	cancel context.CancelFunc

	// The runner's mu guards the rest.
	//
	// Its owner is told that it has ended once err is set or its answer is
	// stored. A cancelled one may be reading still.
	err     error
	storing bool // it is too late to cancel
	ended   chan struct{}
}

// Runner pays for queries, runs them and stores their answers. It is safe for concurrent use.
type Runner struct {
	engine  *engine.Engine
	slots   chan struct{} // each scan uses every core, and holds a table of allowances
	running sync.WaitGroup

	// starting is held from looking a key up to paying, so that a key pays once. It comes before mu.
	starting sync.Mutex
	mu       sync.Mutex
	active   map[string]*execution // by id
}

// NewRunner returns a runner, which must be closed before the store is.
func NewRunner(e *engine.Engine) *Runner {
	return &Runner{
		engine: e,
		slots:  make(chan struct{}, min(runtime.GOMAXPROCS(0), 4)),
		active: map[string]*execution{},
	}
}

// Start pays for a query, starts it and returns its id. If its owner has used the
// key before, that query stands for it, unless it ended with no answer.
func (r *Runner) Start(q Question, key string) (id string, err error) {
	id, rec := r.identify(q, key)

	r.starting.Lock()
	defer r.starting.Unlock()
	isNew, err := r.isNew(id, rec)
	if err != nil || !isNew {
		return id, err
	}
	paid, err := r.engine.Dataset(q.Metric.Dataset.Name).Queries.PayFor(q.Query)
	if err != nil {
		return "", err
	}
	rec.Periods = paid.Cost.Periods
	ctx, cancel := context.WithCancel(context.Background())
	x := &execution{record: rec, terms: q.terms(paid.Cost), cancel: cancel, ended: make(chan struct{})}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.active[id] = x
	r.running.Go(func() { r.run(ctx, id, x, q, paid) })
	return id, nil
}

// identify returns a query's id and its record. The id follows from the owner and
// the key, so a retry finds the first attempt, and nobody finds another owner's.
func (r *Runner) identify(q Question, key string) (string, record) {
	if key == "" {
		key = rand.Text()
	}
	secret := r.engine.Store.TokenKey().Derive("queries")
	id := secret.Derive(fmt.Sprintf("%q %q", q.By.Name, key))[:12]

	digest := secret.Derive(q.identity)
	return hex.EncodeToString(id), record{
		Owner:   q.By.Name,
		Dataset: q.Metric.Dataset.Name,
		Request: hex.EncodeToString(digest),
		Meaning: hex.EncodeToString(secret.Derive(q.meaning)),
		Made:    r.engine.Now().UTC(),
	}
}

// isNew reports whether a query must be paid for and run.
func (r *Runner) isNew(id string, rec record) (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	earlier, found, err := r.stored(id)
	if x := r.active[id]; x != nil && x.err == nil {
		earlier = x.record
		found = true
	}
	if err != nil {
		return false, err
	}
	if found {
		if earlier.Request != rec.Request {
			return false, engine.ErrKeyReused
		}
		return false, nil
	}
	r.forgetOldFailures()
	if r.underWay(rec.Owner) >= maxPerOwner {
		return false, ErrBusy
	}
	return true, nil
}

// forgetOldFailures bounds the memory that failed and cancelled queries hold. The caller holds mu.
func (r *Runner) forgetOldFailures() {
	for id, x := range r.active {
		if x.err == nil {
			continue
		}
		if r.engine.Now().Sub(x.Made) > keepFailuresFor || len(r.active) > maxRemembered {
			delete(r.active, id)
		}
	}
}

// underWay counts an owner's queries that have not ended. The caller holds mu.
func (r *Runner) underWay(owner string) (n int) {
	for _, x := range r.active {
		if x.err == nil && x.Owner == owner {
			n++
		}
	}
	return n
}

// run works out a query's answer and stores it. Either it or Cancel closes
// x.ended, never both: whichever first sets x.storing or x.err under mu.
func (r *Runner) run(ctx context.Context, id string, x *execution, q Question, paid *engine.PaidQuery) {
	defer x.cancel()
	answer, err := r.answer(ctx, paid)

	r.mu.Lock()
	cancelled := x.err != nil
	x.storing = true
	r.mu.Unlock()
	if cancelled {
		return
	}
	if err == nil {
		err = r.store(id, x, q.finish(answer))
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	x.err = err
	if err == nil { // only now may its answer be read
		delete(r.active, id)
	}
	close(x.ended)
}

// answer keeps a slot until the query's pace has passed, or the start of the
// next query would tell when this one finished reading.
func (r *Runner) answer(ctx context.Context, q *engine.PaidQuery) (engine.Answer, error) {
	select {
	case <-ctx.Done():
		q.Abandon()
		return engine.Answer{}, ctx.Err()
	case r.slots <- struct{}{}:
	}
	defer func() { <-r.slots }()
	return q.Answer(ctx)
}

// Wait returns once a query has ended, or ctx has.
func (r *Runner) Wait(ctx context.Context, id string) {
	r.mu.Lock()
	x := r.active[id]
	r.mu.Unlock()
	if x != nil {
		select {
		case <-x.ended:
		case <-ctx.Done():
		}
	}
}

// Cancel stops a query, and refunds nothing. It does not wait for reading to
// stop, since that would tell where it had got to.
func (r *Runner) Cancel(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	x := r.active[id]
	if x == nil || x.err != nil || x.storing {
		return
	}
	x.cancel()
	x.err = context.Canceled
	close(x.ended)
}

// Close cancels the queries under way, and waits for them to stop. After
// [engine.Engine.StopScans] they do so at once, and otherwise at their pace.
func (r *Runner) Close() {
	r.starting.Lock()
	defer r.starting.Unlock()
	r.mu.Lock()
	ids := slices.Collect(maps.Keys(r.active))
	r.mu.Unlock()
	for _, id := range ids {
		r.Cancel(id)
	}
	r.running.Wait()
}
