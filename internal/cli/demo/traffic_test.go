package demo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// The demo tells its user that Iceland stays suppressed. That rests on the
// traffic and the configuration agreeing.
func TestOnlyIcelandHasFewerCustomersThanK(t *testing.T) {
	c := testkit.Must(config.Parse(filepath.Join(t.TempDir(), "demo.yaml"), []byte(configuration)))
	k := *c.Dataset("shop").K

	// Each other country sends over 20 events from 100 million customers, so
	// the chance that fewer than 5 of them differ is below 1e-100.
	customers := map[string]map[int]bool{}
	for line := range bytes.Lines(appendTraffic(nil, testkit.Day, time.Second)) {
		var event struct {
			Customer int
			Country  string
		}
		testkit.Check(t, json.Unmarshal(line, &event))
		if customers[event.Country] == nil {
			customers[event.Country] = map[int]bool{}
		}
		customers[event.Country][event.Customer] = true
	}

	var belowK []string
	for country, seen := range customers {
		if len(seen) < k {
			belowK = append(belowK, country)
		}
	}
	testkit.Equal(t, "the countries", len(customers), 5)
	testkit.Equal(t, "the countries below k", belowK, []string{"Iceland"})
}

func TestTheShopStillSellsAnHourAndADayLater(t *testing.T) {
	// Longer windows spare the test a day's worth of releases. A charge is for a period, so they cost the same.
	longer := strings.NewReplacer("window: 2s", "window: 10m", "window: 5s", "window: 10m", "grace: 500ms", "grace: 500ms\n    max_catchup: 2d")
	shopAlone := regexp.MustCompile(`(?s)  - name: visits.*?\n\n`).ReplaceAllString(longer.Replace(configuration), "")
	s := testkit.Serve(t, "listen: 127.0.0.1:0\n"+shopAlone)
	for _, hour := range []int{10, 33} {
		start := testkit.Day.Add(time.Duration(hour) * time.Hour)
		s.Clock.Set(fmt.Sprint(hour, "h"))
		s.Send(string(appendTraffic(nil, start, 5*time.Second)))
		s.Clock.Set(fmt.Sprint(hour, "h10m1s"))
		testkit.Eventually(t, "a release with shoppers", func() bool {
			return slices.ContainsFunc(s.Rows("sales"), func(row sink.Row) bool {
				return row.Start.Equal(start) && row.Group["country"] == "Germany" && row.Status == sink.Released
			})
		})
		testkit.Equal(t, "the breaker", s.Budget().Breaker, "closed")
	}
}
