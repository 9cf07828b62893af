package query

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// Asked says who asked what. It follows from the request and the clock, never from an event.
type Asked struct {
	Owner     string    `json:"owner"`
	Dataset   string    `json:"dataset"`
	At        time.Time `json:"at"`
	KeptUntil time.Time `json:"kept_until" doc:"When its answer is deleted"`

	Request *Request  `json:"request,omitempty"`
	From    time.Time `json:"from,omitzero" doc:"The range that the request stood for"`
	To      time.Time `json:"to,omitzero" doc:"Not included"`
}

// terms is what was asked, and what that cost. It is stored apart from the answer,
// so that a list need not read any rows.
type terms struct {
	Request Request     `json:"request"`
	From    int64       `json:"from"`
	To      int64       `json:"to"`
	Cost    report.Cost `json:"cost"`
}

func (q Question) terms(cost report.Cost) terms {
	return terms{Request: q.request, From: q.asked.Start, To: q.asked.End, Cost: cost}
}

// entry is a query as it stood at one moment.
type entry struct {
	record
	id     string
	active *terms // nil once its answer is stored
	err    error
}

// entry needs the runner's mu.
func (x *execution) entry(id string) entry {
	return entry{record: x.record, id: id, active: &x.terms, err: x.err}
}

func (e entry) isReadBy(by catalog.Owner) bool { return !by.Analyst || by.Name == e.Owner }

// describe returns all of a query's reply but its answer.
func (r *Runner) describe(e entry) (Reply, error) {
	asked := &Asked{Owner: e.Owner, Dataset: e.Dataset, At: e.Made, KeptUntil: e.Made.Add(KeepAnswersFor)}
	reply := Reply{ID: e.id, State: Done, Periods: e.Periods, Asked: asked, Dataset: e.Dataset, Err: e.err}
	switch {
	case errors.Is(e.err, context.Canceled):
		reply.State = Cancelled
	case e.err != nil:
		reply.State = Failed
	case e.active != nil:
		reply.State = Running
	}

	t := e.active
	if t == nil {
		t = new(terms)
		found, err := r.unseal(askedKey+e.id, t)
		if !found || err != nil {
			return reply, err
		}
	}
	reply.Cost = &t.Cost
	asked.Request = &t.Request
	asked.From = writable(t.From)
	asked.To = writable(t.To)
	return reply, nil
}

// writable returns a time, or none if JSON has no way to write its year.
func writable(seconds int64) time.Time {
	t := time.Unix(seconds, 0).UTC()
	if t.Year() < 1 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}

// entries returns the queries that are wanted, newest first.
func (r *Runner) entries(wanted func(entry) bool) ([]entry, error) {
	// Those under way come first. One that ends meanwhile is then found twice, and never missed.
	byID := map[string]entry{}
	r.mu.Lock()
	for id, x := range r.active {
		byID[id] = x.entry(id)
	}
	r.mu.Unlock()

	err := r.engine.Store.Scan(store.Prefix(recordKey), func(key string, value []byte) error {
		e := entry{id: key[len(recordKey):]}
		_, isActive := byID[e.id]
		isReadable := json.Unmarshal(value, &e.record) == nil // Expire deletes it otherwise
		if isReadable && !isActive {
			byID[e.id] = e
		}
		return nil
	})
	var found []entry
	for _, e := range byID {
		if wanted(e) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b entry) int { return cmp.Or(b.Made.Compare(a.Made), cmp.Compare(a.id, b.id)) })
	return found, err
}

// List returns a page of the queries that someone may read, newest first and without their rows.
func (r *Runner) List(by catalog.Owner, sees func(dataset string) bool, offset, limit int) (page []Reply, more bool, err error) {
	all, err := r.entries(func(e entry) bool { return e.isReadBy(by) && sees(e.Dataset) })
	if err != nil {
		return nil, false, err
	}
	all = all[min(offset, len(all)):]
	page = []Reply{}
	for _, e := range all[:min(limit, len(all))] {
		reply, err := r.describe(e)
		if err != nil {
			return nil, false, err
		}
		page = append(page, reply)
	}
	return page, len(all) > limit, nil
}

// Kept returns the id of the last query in which a question's owner asked the same, and
// that has an answer or will have. It returns "" if there is none.
func (r *Runner) Kept(q Question) (string, error) {
	_, rec := r.identify(q, "")
	same, err := r.entries(func(e entry) bool { return e.Owner == rec.Owner && e.Meaning == rec.Meaning && e.err == nil })
	if len(same) == 0 {
		return "", err
	}
	return same[0].id, err
}

// WriteCSV writes the rows of a query that is done, with their times in a zone.
func (r Reply) WriteCSV(w io.Writer, zone *time.Location) error {
	local := slices.Clone(r.Rows)
	for i := range local {
		row := &local[i]
		row.Start = row.Start.In(zone)
		row.End = row.End.In(zone)
		row.Since = row.Since.In(zone)
	}
	return rows.WriteCSV(w, *r.Columns, local)
}
