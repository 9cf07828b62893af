package wal

import (
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
)

// Entry is one batch on its way into the log. It takes its place in a commit's cut
// first, and is filled afterwards, outside any lock.
type Entry struct {
	done   sync.WaitGroup
	events int
	pieces []piece
}

// piece is some of a batch's events, as they are logged.
type piece struct {
	data   []byte
	shares []share
}

type share struct {
	metric string
	rows   int
}

// NewEntry returns an empty entry. A commit that has it waits until it is done.
func NewEntry() *Entry {
	e := &Entry{}
	e.done.Add(1)
	return e
}

// Add logs some selections of a batch, each under its metric's name.
func (e *Entry) Add(b *ingest.Batch, selections []ingest.Logged) {
	const perEvent, perSelection = 20, 24
	likely := perEvent*len(b.Events) + perSelection*len(selections) + b.SelectedBytes()/2
	p := piece{data: b.AppendLogged(make([]byte, 0, likely), selections), shares: make([]share, 0, len(selections))}
	for _, s := range selections {
		if s.Rows > 0 {
			p.shares = append(p.shares, share{s.Name, s.Rows})
		}
	}
	if len(p.shares) > 0 {
		e.pieces = append(e.pieces, p)
		e.events += len(b.Events)
	}
}

// Done says that the entry has all its batch.
func (e *Entry) Done() { e.done.Done() }
