package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/window"
)

func TestARangeMayReachTheScopeUnderWayAndNoFurther(t *testing.T) {
	const people = ", epsilon: 1, measures: [{name: n, kind: people}]"
	source := Shop(Roomy, "name: daily, window: 1d"+people, "name: monthly, window: 1mo, per: window"+people, "name: hourly, window: 1h, per: window"+people)
	all := Must(metric.CompileAll(Must(config.Parse("test.yaml", []byte(source)))))
	daily, monthly, hourly, both := all[:1], all[1:2], all[2:], all[:2]
	now := time.Date(2026, 3, 10, 9, 30, 0, 0, time.UTC)

	for _, c := range []struct {
		metrics        []*metric.Metric
		from, to, want string
	}{
		{daily, "03-01", "03-11", ""},
		{daily, "03-01", "03-12", "from 2026-03-11 on, which have not begun; use --from 2026-03-01 --to 2026-03-11"},
		{daily, "03-12", "03-14", "for the period under way, use --from 2026-03-10 --to 2026-03-11"},
		{monthly, "03-01", "04-01", ""},
		{monthly, "03-01", "05-01", "use --from 2026-03-01 --to 2026-04-01"},
		{hourly, "03-10", "03-11", "use --from 2026-03-10 --to 2026-03-10T10:00:00Z"},
		{both, "02-01", "04-01", "use --from 2026-02-01 --to 2026-03-01"},
		{both, "02-01", "03-05", "monthly needs whole; use --from 2026-02-01 --to 2026-03-01"},
		{both, "03-01", "04-01", "for --metric daily, use --from 2026-03-01 --to 2026-03-11"},
	} {
		date := func(day string) int64 { return Must(time.Parse(time.DateOnly, "2026-"+day)).Unix() }
		err := engine.CheckBegun(c.metrics, window.Span{Start: date(c.from), End: date(c.to)}, now)
		if (err == nil) != (c.want == "") || err != nil && !strings.HasSuffix(err.Error(), c.want) {
			t.Errorf("%s to %s: got %v, want %q", c.from, c.to, err, c.want)
		}
	}
}
