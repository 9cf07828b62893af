package deliver

import (
	"context"
	"fmt"
	"time"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// A write's time, before any doubling.
const (
	timeForWrite = 10 * time.Second
	timeForValue = 500 * time.Microsecond
	maxDoublings = 6
)

// patience is how long one sink's writes may take. A release cannot be split, so a
// fixed time would starve a large one, and all that follow it, for ever. The time
// grows with the write's size, and doubles whenever it has run out.
type patience struct{ doublings int }

// try gives a write of so many values its time.
func (p *patience) try(ctx context.Context, values int, write func(context.Context) error) error {
	limit := (timeForWrite + time.Duration(values)*timeForValue) << p.doublings
	deadline := time.Now().Add(limit)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := write(ctx)
	if err == nil {
		p.doublings = 0
		return nil
	}
	// A server that was told the deadline may give up a moment before it.
	if time.Until(deadline) > time.Second {
		return err
	}
	p.doublings = min(p.doublings+1, maxDoublings)
	return fmt.Errorf("gave up after %v: %w", limit.Round(time.Second), err)
}

// values returns about how many numbers some releases hold.
func values(releases ...sink.Release) (n int) {
	for _, r := range releases {
		n += len(r.Cells) * max(len(r.Measures), 1)
	}
	return n
}
