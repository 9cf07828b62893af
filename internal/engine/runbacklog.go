package engine

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/engine/accumulate"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Files may come in any order, so a run can end no scope until it has read them all. To
// keep its memory from growing with its range, it cuts that into stretches of whole scopes.
// Once a metric's tables have outgrown their room, it takes only the first stretch's events,
// and sets the others aside. While one stretch is drawn, the next few get theirs on other cores.
//
// That changes no result. A scope still has its events in the order of the files, and
// no scope's allowances depend on another's. So it does not matter that the moment
// at which the tables fill follows from everyone's events.

// RunRoom is the memory for a run's allowances and cells, beyond those of the stretches under way.
const RunRoom = 64 << 20

// mostStretches bounds the memory that a backlog needs for its buffers.
const mostStretches = 256

// mostReplays bounds how many stretches of a part take their events at once.
const mostReplays = 3

// runBacklog is the events of one part that wait for their stretch's turn.
type runBacklog struct {
	*ingest.Backlog
	folder string
	first  window.Span   // the stretch whose events never wait
	later  []window.Span // the others

	room      int64
	isFull    bool
	taken     int // events, until then
	measureAt int // how many of those there will be when the tables are next measured

	replays []*replay // that have begun and whose tables the part lacks, oldest first
	begun   int
}

// replay is one stretch that is taking its events. Until it is done, it has that time's tables to itself.
type replay struct {
	window.Span
	allowances *bound.Table
	windows    *accumulate.Windows
	cuts       *cutTally // may be nil
	done       chan error
}

// UseDisk lets a run over files set events aside in a folder, once it holds so many
// bytes. Call it before [Run.Intake], and close the run afterwards.
func (r *Run) UseDisk(folder string, room int64) {
	for _, part := range r.parts {
		// A sliding window's steps share a table, in which their order counts.
		if stretches := part.stretches(); len(stretches) > 1 && part.metric.Slides == 0 {
			part.backlog = &runBacklog{
				Backlog: ingest.NewBacklog(part.metric, stretches[1:], folder),
				folder:  folder,
				first:   stretches[0],
				later:   stretches[1:],
				room:    room / int64(len(r.parts)),
			}
		}
	}
}

// Close frees the disk that the run has used.
func (r *Run) Close() (err error) {
	for _, part := range r.parts {
		if part.backlog != nil {
			err = errors.Join(err, part.backlog.Close())
		}
	}
	return err
}

// stretches cuts the time that the part reads between scopes, into about a day each.
func (p *runPart) stretches() (all []window.Span) {
	const day = 24 * 60 * 60
	length := max(day, (p.reads.End-p.reads.Start)/mostStretches)
	scopes := p.metric.Scopes
	for start := p.reads.Start; start < p.reads.End; {
		end := max(scopes.At(start+length).Start, scopes.At(start).End)
		all = append(all, window.Span{Start: start, End: min(end, p.reads.End)})
		start = end
	}
	return all
}

// setAside puts off the selected events that must wait, and returns the time of those that need not.
func (p *runPart) setAside(b *ingest.Batch, s *ingest.Selection) window.Span {
	l := p.backlog
	if l == nil {
		return p.reads
	}
	if !l.isFull && l.taken >= l.measureAt {
		l.isFull = p.allowances.Bytes()+p.windows.Bytes() > l.room
		// Measuring visits every window and scope, so it is done less and less often.
		const longestWait = 250_000
		l.measureAt = l.taken + min(l.taken/8, longestWait)
	}
	if !l.isFull {
		l.taken += len(s.Rows)
		return p.reads
	}
	l.Add(b, s)
	return l.first
}

// allRead is the readAhead of a part whose input has ended. It first waits for the
// tables to take any events that were set aside, up to the end of the scope.
func (p *runPart) allRead(scope window.Span) (*bound.Table, error) {
	l := p.backlog
	for l != nil && l.isFull {
		for l.begun < len(l.later) && len(l.replays) < min(runtime.GOMAXPROCS(0), mostReplays) {
			p.beginReplay()
		}
		if len(l.replays) == 0 || l.replays[0].Start >= scope.End {
			break
		}
		oldest := l.replays[0]
		l.replays = slices.Delete(l.replays, 0, 1)
		if err := <-oldest.done; err != nil {
			return nil, fmt.Errorf("a long run keeps some events in %s until their turn, and could not: %w; free some disk there, or run a shorter range", l.folder, err)
		}
		p.allowances.TakeBack(oldest.allowances)
		p.windows.TakeBack(oldest.windows)
		p.cuts.join(oldest.cuts)
	}
	return p.allowances, nil
}

func (p *runPart) beginReplay() {
	l := p.backlog
	number := l.begun
	l.begun++
	span := l.later[number]
	r := &replay{Span: span, allowances: p.allowances.Lend(span), windows: p.windows.Lend(span), done: make(chan error, 1)}
	l.replays = append(l.replays, r)

	var receiver bound.Receiver = r.windows
	if p.cuts != nil {
		r.cuts = &cutTally{windows: r.windows, added: make([]float64, p.metric.Width())}
		receiver = r.cuts
	}
	go func() {
		r.done <- l.Replay(number, func(b *ingest.Batch) { r.allowances.Add(b, &b.Selections[0], span, receiver) })
	}()
}
