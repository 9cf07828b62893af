package main

import (
	"context"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/headroom"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/window"
)

// live is the engine as serve runs it, with a clock that stands until it is moved.
type live struct {
	*engine.Engine
	store  *store.Store
	router *ingest.Router
	now    atomic.Int64 // in Unix seconds
}

func (l *live) clock() time.Time { return time.Unix(l.now.Load(), 0) }

// dayEnd is the last second of the day.
var dayEnd = dayStart.Add(24*time.Hour - time.Second)

func startLive(file string, at time.Time, noop bool, changes ...func(*engine.Options)) (*live, error) {
	c, err := config.Load(file)
	if err != nil {
		return nil, err
	}
	metrics, err := metric.CompileAll(c)
	if err != nil {
		return nil, err
	}
	l := &live{}
	l.now.Store(at.Unix())
	where := engine.StoreOptions(c)
	options := engine.Options{Now: l.clock}
	if noop {
		where.Sealer = func([]byte) (cipher.AEAD, error) { return noSealing{}, nil }
		options.Tokeniser = func(keyring.Secret, string) mask.Tokeniser { return noTokens{} }
	}
	for _, change := range changes {
		change(&options)
	}
	if l.store, err = store.Open(where); err != nil {
		return nil, err
	}
	if l.Engine, err = engine.Open(l.store, c, options); err != nil {
		return nil, err
	}
	if err := l.Start(metrics); err != nil {
		return nil, err
	}
	l.router = l.Dataset("web").Router()
	return l, nil
}

// runEngine takes a file through a live engine, checkpoints it and closes the
// day. In the mode "live" it checkpoints every second as well.
func runEngine(args []string) error {
	mode := args[0]
	configFile := args[1]
	file := args[2]
	if mode == "live" {
		headroom.Keep()
	}
	l, err := startLive(configFile, dayEnd, mode == "noop")
	if err != nil {
		return err
	}
	synced := time.Now()
	add := func(b *ingest.Batch) {
		l.Dataset("web").Add(b)
		if mode == "live" && time.Since(synced) > time.Second {
			_ = l.Dataset("web").TrimLog() // a failure comes back from the next one
			synced = time.Now()
		}
	}
	err = ingest.Files{Names: []string{file}}.Feed(context.Background(), l.router.Into(add))
	err = errors.Join(err, l.Dataset("web").Sync())
	l.now.Add(60)
	return errors.Join(err, l.Dataset("web").CloseDue(l.clock()), l.store.Close())
}

// checkpoint compares the same change to a small table and to a large one.
func (b *bench) checkpoint() error {
	const changed = 10_000
	fmt.Printf("A checkpoint of %d changed people, median of 21\n", changed)
	var took []float64
	for _, held := range []int{100_000, 5_000_000} {
		file, err := b.fresh(configuration("", "", daily, 1))
		if err != nil {
			return err
		}
		l, err := startLive(file, dayEnd, false)
		if err != nil {
			return err
		}
		l.visit(0, held, 1, 0)
		var times []float64
		for round := range 22 {
			start := time.Now()
			if err := l.Checkpoint(); err != nil {
				return err
			}
			times = append(times, time.Since(start).Seconds()*1000)
			l.visit(round%(held/changed), held, held/changed, uint64(1+round/(held/changed)))
		}
		took = append(took, quantile(times[1:], 0.5))
		note(fmt.Sprintf("with %d people held", held), took[len(took)-1], " ms")
		if err := l.store.Close(); err != nil {
			return err
		}
	}
	note("time with fifty times the people held", took[1]/took[0], "x")
	return nil
}

// visit gives a page one event from each of some people.
func (l *live) visit(from, to, step int, page uint64) {
	parser := decode.NewJSONParser(l.router.Options().Paths)
	worker := l.router.NewWorker(parser, decode.JSON, "")
	batch := l.router.NewBatch()
	for person := from; person < to; person += step {
		worker.Route("", []decode.Record{{Data: appendEvent(nil, uint64(person), page, dayStart, 100)}}, batch)
		if len(batch.Events) == 4096 || person+step >= to {
			l.Dataset("web").Add(batch)
			batch.Reset()
		}
	}
}

type noSealing struct{}

func (noSealing) NonceSize() int                                { return 0 }
func (noSealing) Overhead() int                                 { return 0 }
func (noSealing) Seal(dst, _, plain, _ []byte) []byte           { return append(dst, plain...) }
func (noSealing) Open(dst, _, sealed, _ []byte) ([]byte, error) { return append(dst, sealed...), nil }

// noTokens does the least that a table can work with: it spreads the last eight
// bytes, which tell this workload's ids and pages apart.
type noTokens struct{}

func spread(text []byte) uint64 {
	x := binary.LittleEndian.Uint64(text[len(text)-8:]) * 0x9e3779b97f4a7c15
	return (x ^ x>>32) * 0x9e3779b97f4a7c15
}

func (noTokens) Person(id []byte) window.Person { return window.Person{Hi: spread(id)} }
func (noTokens) Group(key []byte) uint64        { return spread(key) }
func (noTokens) Value(text []byte) [2]uint64    { return [2]uint64{spread(text), 0} }
