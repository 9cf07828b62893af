// Package wait pauses a loop.
package wait

import (
	"context"
	"time"
)

// For waits for d, and reports whether ctx is still live.
func For(ctx context.Context, d time.Duration) bool { return ForNews(ctx, nil, d) }

// ForNews is [For], but ends early if news is closed.
func ForNews(ctx context.Context, news <-chan struct{}, d time.Duration) bool {
	select {
	case <-news:
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
