package starter

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// visitors returns a log from 1 January 2024 in which each person comes once, in one of some hours of a day.
func visitors(days, perDay, hours int) string {
	var log strings.Builder
	log.WriteString("user,ts,country,amount\n")
	for n := range days * perDay {
		at := time.Date(2024, 1, 1+n/perDay, n%hours, 0, 0, 0, time.UTC)
		fmt.Fprintf(&log, "%d,%d,%s,9.5\n", n, at.Unix(), []string{"FR", "DE", "ES"}[n%3])
	}
	return log.String()
}

// browsers returns a log in which each of 4,000 visitors a day has two events, and some buy.
func browsers(days, buyers int) string {
	var log strings.Builder
	log.WriteString("user,ts,country,amount\n")
	for n := range days * 4000 {
		at := time.Date(2024, 1, 1+n/4000, n%24, 0, 0, 0, time.UTC).Unix()
		fmt.Fprintf(&log, "%d,%d,FR,\n%[1]d,%[2]d,FR,%d\n", n, at, points(n%4000 < buyers, 9))
	}
	return log.String()
}

func TestADraftsWindowsHoldACrowd(t *testing.T) {
	for name, c := range map[string]struct {
		log, metrics, to string
		thin             bool
	}{
		"a busy day":               {visitors(1, 8000, 4), "daily 0.3, daily_by_country 0.3, hourly 0.3", "2024-01-02", false},
		"few buy":                  {strings.Replace(visitors(1, 8000, 4), ",9.5", ",0", 7800), "daily 0.7, daily_by_country 0.2", "2024-01-02", true},
		"a long log of few buyers": {browsers(20, 100), "daily 0.5, monthly_total 0.4", "2024-02-01", false},
		"half buy":                 {browsers(7, 2000), "daily 0.9", "2024-01-08", false},
		"a busy hour":              {visitors(1, 8000, 1), "daily 0.5, daily_by_country 0.4", "2024-01-02", false},
		"hundreds a day":           {visitors(20, 400, 4), "weekly 0.7, weekly_by_country 0.2", "2024-01-22", false},
		"dozens a day":             {visitors(80, 60, 4), "monthly 0.7, monthly_by_country 0.2", "2024-04-01", false},
		"a few a day":              {visitors(300, 5, 4), "yearly 0.7, yearly_by_country 0.2", "2025-01-01", false},
		"too few":                  {visitors(1, 90, 4), "daily 0.7, daily_by_country 0.2", "2024-01-02", true},
		"beyond the sample":        {visitors(40, 4000, 4), "daily 0.5, daily_by_country 0.4", "2024-02-10", false},
	} {
		draft := Must(Write(strings.NewReader(c.log), "log.csv", Hints{}))
		var metrics []string
		for _, m := range Must(config.Parse("", []byte(draft.YAML))).Metrics {
			metrics = append(metrics, fmt.Sprint(m.Name, " ", *m.Share))
		}
		Equal(t, name, strings.Join(metrics, ", "), c.metrics)
		Equal(t, name+": the range", draft.From+" "+draft.To, "2024-01-01 "+c.to)
		Equal(t, name+": thin", draft.Thin, c.thin)
		Equal(t, name+": a bound", strings.Contains(draft.YAML, "max_"), false)
		Contains(t, draft.YAML, "epsilon: 1, delta: 1e-5, accounting: zcdp")
	}
}
