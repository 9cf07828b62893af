package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/service/query"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// The timing attack. An analyst asks a query whose formula is slow only for an
// event that fits their guess, and polls it to see how long it runs.
//
// Time is simulated, so that a finding does not depend on the machine. The
// target's event is given a cost far above what any formula may have, which
// leaves the query's pace as the only defence under test.
const (
	slowEvent   = 190 * time.Millisecond
	pollEvery   = 50 * time.Millisecond
	polls       = 12
	timingPairs = 300 // the budget pays for a thousand queries

	timingSettings = `
datasets:
  - {name: web, person: user, time: {field: ts}, k: 0, budget: {period: 1d, epsilon: 1000}, archive: {keep: 7d}, fields: {city: public, pay: internal}}`
	guess = `{"dataset": "web", "from": "2026-03-02", "to": "2026-03-03", "window": "1d", "epsilon": 1,
		"derive": {"x": "city == 'Nuuk' and pay > 50 ? 'slow' : 'fast'"}, "group_by": ["x"], "groups": [["slow"]],
		"measures": [{"name": "v", "kind": "people"}]}`
)

// timing is one form of the attack.
type timing struct {
	name    string
	cancels bool // at the second poll, hoping to pay nothing
	unpaced bool // the planted bug: an answer comes as soon as it is ready
}

var (
	soundTimings = []timing{{name: "a slow formula, polled to its answer"}, {name: "a slow formula, polled and cancelled", cancels: true}}
	timingBug    = timing{name: "an answer that does not wait", cancels: true, unpaced: true}

	attacker = catalog.Owner{Name: "mallory", Analyst: true}
)

// poller is the analyst, and the simulated clock by which they poll.
type poller struct {
	timing
	runner *query.Runner
	seen   view

	uptime atomic.Int64
	// The rest belongs to whoever moves the clock: the query while it runs, and then the analyst.
	ready  chan struct{} // closed once id is known
	id     string
	trial  int
	asked  time.Duration
	polled int
	err    error
}

// slowTokeniser plants the slow event through what the engine is handed.
type slowTokeniser struct {
	mask.Tokeniser
	poller *poller
}

func (t slowTokeniser) Group(key []byte) uint64 {
	if bytes.Equal(key, []byte("slow")) {
		t.poller.pass(slowEvent)
	}
	return t.Tokeniser.Group(key)
}

func (p *poller) now() time.Duration { return time.Duration(p.uptime.Load()) }

// pass moves the clock on, and makes each poll that falls due meanwhile.
func (p *poller) pass(d time.Duration) {
	<-p.ready
	p.uptime.Add(int64(d))
	for p.polled < polls && p.asked+time.Duration(p.polled+1)*pollEvery < p.now() {
		p.polled++
		if p.cancels && p.polled == 2 {
			p.runner.Cancel(p.id)
		}
		p.poll()
	}
}

// poll notes all that the analyst is told: the answer's value, and a checksum of the rest.
func (p *poller) poll() {
	reply, err := p.runner.Get(p.id, attacker)
	if len(reply.Rows) > 0 && p.polled == polls {
		p.seen.column(feature{value: "v"}, timingPairs)[p.trial] = reply.Rows[0].Values["v"].Value
	}
	reply.ID, reply.Rows, reply.Warning = "", nil, ""
	text, encodeErr := json.Marshal(reply)
	p.seen.column(feature{read: p.polled}, timingPairs)[p.trial] = float64(crc32.ChecksumIEEE(text))
	p.err = cmp.Or(p.err, err, encodeErr)
}

func (a audit) attackTiming(t timing) (f finding, err error) {
	f.pairs = timingPairs
	var views [2]view
	var claims [2]float64
	for side := range views {
		views[side], claims[side], err = a.askMany(t, side == 1)
		if err != nil {
			return f, err
		}
	}
	f.loss = min(claims[0], claims[1])
	f.bound = lowerBound(views, f.pairs, f.claim)
	return f, nil
}

// askMany makes the same guess many times. The claim is what the ledger charged for each.
func (a audit) askMany(t timing, withTarget bool) (seen view, epsilon float64, err error) {
	c, err := config.Parse("/noisefloor.yaml", []byte(timingSettings))
	if err != nil {
		return nil, 0, err
	}
	s, err := store.Open(store.Options{Dir: "/data", KeysDir: "/keys", FS: vfs.NewMem()})
	if err != nil {
		return nil, 0, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()

	p := &poller{timing: t, seen: view{}}
	e, err := engine.Open(s, c, a.timedBy(p))
	if err != nil {
		return nil, 0, err
	}
	events := fmt.Appendf(nil, `{"user":"other","ts":%d,"city":"Oslo","pay":70}`+"\n", firstDay.Unix())
	if withTarget {
		events = fmt.Appendf(events, `{"user":%q,"ts":%d,"city":"Nuuk","pay":70}`+"\n", target, firstDay.Unix())
	}
	if err := cmp.Or(e.Start(nil), accept(e, events)); err != nil {
		return nil, 0, err
	}

	for p.trial = range timingPairs {
		if err := p.ask(e); err != nil {
			return nil, 0, err
		}
	}
	ledger := e.Dataset("web").Budget.Report()
	return p.seen, ledger.LifetimeEpsilonSpent / timingPairs, nil
}

func (a audit) timedBy(p *poller) engine.Options {
	return engine.Options{
		Now:    func() time.Time { return firstDay },
		Noise:  a.noise,
		Uptime: p.now,
		Sleep: func(_ context.Context, d time.Duration) {
			if !p.unpaced {
				p.pass(d)
			}
		},
		Tokeniser: func(secret keyring.Secret, dataset string) mask.Tokeniser {
			return slowTokeniser{mask.NewTokeniser(secret, dataset), p}
		},
	}
}

// ask makes one guess, and polls it to the end.
func (p *poller) ask(e *engine.Engine) error {
	var request query.Request
	if err := json.Unmarshal([]byte(guess), &request); err != nil {
		return err
	}
	q, err := request.Compile(e, query.Asker{By: attacker})
	if err != nil {
		return err
	}
	p.runner = query.NewRunner(e)
	p.ready = make(chan struct{})
	p.asked = p.now()
	p.polled = 0
	if p.id, err = p.runner.Start(q, ""); err != nil {
		return err
	}
	close(p.ready)
	p.runner.Wait(context.Background(), p.id)
	p.runner.Close() // a cancelled query may be reading still
	p.pass((polls + 1) * pollEvery)
	return p.err
}
