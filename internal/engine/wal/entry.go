package wal

import (
	"slices"
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
)

// Entry is one batch on its way into the log. Its zero value is empty.
type Entry struct {
	events int // the most that one metric has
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

// Events returns how many events it adds to the log's length.
func (e *Entry) Events() int { return e.events }

// scratches has room in which to encode a piece, whose size is not known beforehand.
var scratches = sync.Pool{New: func() any { return new([]byte) }}

// Add logs some selections of a batch, each under its metric's name.
func (e *Entry) Add(b *ingest.Batch, selections []ingest.Logged) {
	scratch := scratches.Get().(*[]byte)
	*scratch = b.AppendLogged((*scratch)[:0], selections)
	p := piece{data: slices.Clone(*scratch), shares: make([]share, 0, len(selections))}
	if cap(*scratch) <= mostKept {
		scratches.Put(scratch)
	}
	most := 0
	for _, s := range selections {
		most = max(most, s.Rows)
		if s.Rows > 0 {
			p.shares = append(p.shares, share{s.Name, s.Rows})
		}
	}
	if len(p.shares) > 0 {
		e.pieces = append(e.pieces, p)
		e.events += most
	}
}
