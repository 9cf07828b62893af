package alert

import (
	"fmt"
	"net/http"
	"testing"
	"time"
)

func TestRetryAfterIsSecondsOrADateAndIsBounded(t *testing.T) {
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	date := func(d time.Duration) string { return now.Add(d).Format(http.TimeFormat) }
	for _, c := range []struct {
		retryAfter, date string
		want             time.Duration
	}{
		{"30", "", 30 * time.Second},
		{"86400", "", longestPause},
		{"99999999999999999999999", "", longestPause},
		{"-5", "", 0},
		{"soon", "", 0},
		{date(time.Minute), "", time.Minute},
		{date(-time.Minute), "", 0},
		{date(48 * time.Hour), "", longestPause},
		{date(61 * time.Minute), date(time.Hour), time.Minute},
	} {
		err := &refusal{status: http.StatusTooManyRequests, header: http.Header{"Retry-After": {c.retryAfter}, "Date": {c.date}}}
		if got := pauseAfter(err, now); got != c.want {
			t.Errorf("%q gives %v, not %v", c.retryAfter, got, c.want)
		}
	}
}

func TestSlackGetsNoMarkupFromAnAlert(t *testing.T) {
	body := forSlack(alert{Summary: `a field "<!channel> & <http://a|b>"`}, sender{instance: "eu", isNamed: true})[0]
	const want = `{[FIRING] a field "&lt;!channel&gt; &amp; &lt;http://a|b&gt;" (eu) firing eu `
	if got := fmt.Sprint(body); got[:len(want)] != want {
		t.Errorf("got %s", got)
	}
}
