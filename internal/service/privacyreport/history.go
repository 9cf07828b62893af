package privacyreport

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// erasuresShown is how many erasures the page lists.
const erasuresShown = 25

// history is what the audit log tells of erasures and of retention.
type history struct {
	LogIsSound bool
	Erasures   []erasure             // the latest, newest first
	Earliest   *time.Time            // of those that are left out
	Retained   map[string]*time.Time // when retention last ran, by dataset
}

// erasure is a receipt without its counts, which are exact.
type erasure struct {
	At                   time.Time
	Dataset, By, Receipt string
}

func historyOf(log *audit.Log) (history, error) {
	erasures, err := carriedOut(log, "erasure")
	if err != nil {
		return history{}, err
	}
	retentions, err := carriedOut(log, "retention")
	if err != nil {
		return history{}, err
	}
	verdict, err := log.Verify()
	if err != nil {
		return history{}, err
	}

	h := history{LogIsSound: len(verdict.Problems) == 0, Retained: map[string]*time.Time{}}
	for _, r := range retentions {
		h.Retained[r.Dataset] = &r.Time
	}
	if len(erasures) > erasuresShown {
		h.Earliest = &erasures[0].Time
		erasures = erasures[len(erasures)-erasuresShown:]
	}
	for _, r := range slices.Backward(erasures) {
		h.Erasures = append(h.Erasures, erasure{At: r.Time, Dataset: r.Dataset, By: r.Principal, Receipt: r.Target})
	}
	return h, nil
}

// carriedOut returns the records of an action whose receipt is not of a dry run, oldest first.
func carriedOut(log *audit.Log, action string) ([]audit.Record, error) {
	records, err := log.List(audit.Filter{Action: action, Result: audit.Done}, func(string) bool { return true })
	return slices.DeleteFunc(records, func(r audit.Record) bool {
		var receipt report.Receipt
		return json.Unmarshal([]byte(r.Detail), &receipt) != nil || receipt.DryRun
	}), err
}
