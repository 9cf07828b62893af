package wait_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
)

func TestAWaitEndsAtTheFirstOfItsTimeItsNewsAndItsContext(t *testing.T) {
	for _, c := range []struct {
		name               string
		news, cancel, want time.Duration
		wantLive           bool
	}{
		{name: "time", news: time.Hour, cancel: time.Hour, want: time.Minute, wantLive: true},
		{name: "news", news: time.Second, cancel: time.Hour, want: time.Second, wantLive: true},
		{name: "context", news: time.Hour, cancel: time.Second, want: time.Second},
	} {
		synctest.Test(t, func(t *testing.T) { // on a clock of its own
			ctx, cancel := context.WithTimeout(t.Context(), c.cancel)
			defer cancel()
			news := make(chan struct{})
			time.AfterFunc(c.news, func() { close(news) })

			start := time.Now()
			live := wait.ForNews(ctx, news, time.Minute)
			if took := time.Since(start); took != c.want || live != c.wantLive {
				t.Errorf("%s: it gave %v after %v, want %v after %v", c.name, live, took, c.wantLive, c.want)
			}
		})
	}
}
