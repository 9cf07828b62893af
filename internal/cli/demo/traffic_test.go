package demo

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// The demo tells its user that Iceland stays suppressed. That rests on the
// traffic and the configuration agreeing.
func TestOnlyIcelandHasFewerCustomersThanK(t *testing.T) {
	c := testkit.Must(config.Parse(filepath.Join(t.TempDir(), "demo.yaml"), []byte(configuration)))
	k := *c.Dataset("shop").K

	// Each other country sends over 50 events from 10,000 customers or more, so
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
