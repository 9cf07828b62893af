// A store that commit 21d9f47 left in the middle of a day. It must open, whole, in every later one.

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// midScope holds only made-up events, so its keys and tokens are no secret.
//
// The code of commit 21d9f47 wrote it, through that commit's testkit.Service, with no
// noise and a clock set to 2 March 2026. It is never written again. The steps were:
//
//	08:59  A run releases "imported" for 20 and 21 February, with 6 and 7 people.
//	       The service starts with "hourly" and "teams", which is grouped by a token.
//	       An admin raises the shop's budget to (2000, 0.002), and the trial's delta to 0.5.
//	       They issue tokens to "ann" (an analyst with a share of 0.25), "wall" and "former", and revoke the last.
//	       They register "running", "median", "paused", "removed" and, in the trial, "loose" with a delta of 0.1.
//	       Ann registers "tiny", at epsilon 0.001 with 1,000 cells, and "costly", with a slow formula.
//	09:10  5, 6 and 7 people are sent for the three days from 27 February, and a0 to a9 of the
//	       team red for 09:00. A person called "gone" is in all four. The trial gets 8 people.
//	09:30  "gone" is erased.
//	10:01  The windows of 08:00 and 09:00 are released. "paused" is suspended, and "removed" deleted.
//	10:20  For 10:00, a0 to a11 (red, amount 20) send two events each, and b0 to b5 (blue, amount 40) one.
//	       The trial gets 9 people. Ann asks about the three days, with the key "asked".
//	       The service stops, starts once more, and stops.
const midScope = "testdata/released/store-2"

// threeDays is the query that Ann asked.
const threeDays = `{"from":"2026-02-27","to":"2026-03-02","dataset":"shop","window":"1d","epsilon":50,"renoise":0,"measures":[{"name":"people","kind":"people"}]}`

// spentInMidScope is the shop's lifetime epsilon as it was stored.
const spentInMidScope = 800.001

// serveMidScope starts the service on a copy of the store, at the moment at which it stopped.
func serveMidScope(t *testing.T) *Service {
	s := NewService(t)
	Check(t, os.CopyFS(s.Dir, os.DirFS(midScope)))
	s.Clock.Set("10h20m")
	Check(t, s.Start(storedText(s, "noisefloor.yaml")))
	return s
}

func storedText(s *Service, name string) string {
	return string(Must(os.ReadFile(filepath.Join(s.Dir, name))))
}

// withStoredToken returns a client with one of the tokens that the store was written with.
func withStoredToken(s *Service, name string) Client {
	c := s.Client
	c.Token = storedText(s, name+".token")
	return c
}

func teamEvent(user string, at time.Time, team string, amount int) string {
	return fmt.Sprintf(`{"user":%q,"ts":%q,"page":"/","team":%q,"amount":%d}`+"\n", user, at.Format(time.RFC3339), team, amount)
}

func teamCrowd(name string, n int, at time.Time, team string, amount int) string {
	var lines strings.Builder
	for i := range n {
		lines.WriteString(teamEvent(fmt.Sprint(name, i), at, team, amount))
	}
	return lines.String()
}

// cellsOf writes the cells of one window in order, without their labels, which are tokens.
func cellsOf(rows []sink.Row, start time.Time) string {
	var cells []string
	for _, row := range rows {
		if row.Start.Equal(start) {
			row.Group = nil
			cells = append(cells, Brief([]sink.Row{row}))
		}
	}
	slices.Sort(cells)
	return strings.Join(cells, "; ")
}

func askThreeDays(c Client, key string) string {
	reply := c.Want(http.StatusOK, "POST /v1/queries", threeDays, "Idempotency-Key", key)
	return Brief(Decode[struct{ Rows []sink.Row }](reply).Rows)
}

func budgetOfTrial(c Client) report.Budget {
	return Decode[report.Budget](c.Want(http.StatusOK, "GET /v1/datasets/trial/budget", ""))
}

func TestAllOfAReleasedStoreReads(t *testing.T) {
	s := serveMidScope(t)
	viewer := withStoredToken(s, "viewer")
	for name, want := range map[string]string{
		"hourly":   "08:00 suppressed partial; 09:00 people=10 views=10",
		"running":  "08:00 suppressed partial; 09:00 people=10 partial",
		"median":   "08:00 suppressed partial; 09:00 amount=10.5",
		"paused":   "08:00 suppressed partial; 09:00 people=10",
		"removed":  "08:00 suppressed partial; 09:00 people=10",
		"tiny":     "08:00 suppressed partial; 09:00 suppressed",
		"costly":   "08:00 suppressed partial; 09:00 people=10",
		"loose":    "08:00 suppressed partial; 09:00 people=8",
		"imported": "00:00 people=6; 00:00 people=7",
	} {
		Equal(t, "the releases of "+name, Brief(viewer.Rows(name)), want)
	}
	Equal(t, "the releases of teams", cellsOf(viewer.Rows("teams"), At("9h")), "09:00 people=10")

	var states []string
	for _, m := range Decode[struct{ Metrics []report.Metric }](viewer.Want(http.StatusOK, "GET /v1/metrics", "")).Metrics {
		states = append(states, fmt.Sprintf("%s v%d %s %s", m.Name, m.Number, m.Owner, m.State))
	}
	Equal(t, "the metrics", strings.Join(states, "; "), "costly v1 ann running; hourly v1 configuration running; loose v1 admin running; "+
		"median v1 admin running; paused v1 admin suspended; running v1 admin running; teams v1 configuration running; tiny v1 ann running")

	ledger := viewer.Budget()
	Equal(t, "epsilon spent", ledger.LifetimeEpsilonSpent, spentInMidScope)
	Equal(t, "the periods charged", len(ledger.Periods), 6)
	Equal(t, "the raised epsilon", ledger.Period.Epsilon, 2000)
	Equal(t, "the raised delta", ledger.Period.Delta, 0.002)
	Equal(t, "the trial's delta", *budgetOfTrial(viewer).LifetimeDelta, 0.5)

	withStoredToken(s, "revoked").Want(http.StatusUnauthorized, "GET /v1/whoami", "")
	Equal(t, "the audit log's erasures", s.Audited("action=erasure"), "admin erasure done")
	Equal(t, "its budget changes", s.Audited("action=budget.change"), "admin budget.change done; admin budget.change done")
	Empty(t, "its problems", Decode[audit.Verdict](s.Want(http.StatusOK, "GET /v1/audit/verify", "")).Problems)
}

func TestAReleasedStoreKeepsItsAnswersItsArchiveAndItsShares(t *testing.T) {
	s := serveMidScope(t)
	ann := withStoredToken(s, "analyst")
	// The erased person's events of ended days are anonymised, and count within their own day.
	const days = "00:00 people=6; 00:00 people=7; 00:00 people=8"
	Equal(t, "the stored answer", askThreeDays(ann, "asked"), days)
	Equal(t, "epsilon spent after it", s.Budget().LifetimeEpsilonSpent, spentInMidScope)
	Equal(t, "the archive", askThreeDays(s.Client, "anew"), days)
	Equal(t, "epsilon spent after that", s.Budget().LifetimeEpsilonSpent, 950.001)

	// Ann's share is 500 a day. Her query holds 50 of each of those days.
	Equal(t, "her share", Decode[struct{ Share float64 }](ann.Want(http.StatusOK, "GET /v1/whoami", "")).Share, 0.25)
	const sixWindows = `{"name":"more","dataset":"shop","window":"4h","per":"window","epsilon":80,"measures":[{"name":"people","kind":"people"}]}`
	ann.Want(http.StatusConflict, "POST /v1/metrics", sixWindows)
	s.Want(http.StatusCreated, "POST /v1/metrics", sixWindows)
}

func TestTheOpenScopesOfAReleasedStoreGoOn(t *testing.T) {
	s := serveMidScope(t)
	s.Send(
		strings.Repeat(teamEvent("a0", At("10h"), "red", 20), 5), // one more of these counts
		teamEvent("gone", At("10h"), "red", 20),                  // still blocked
		teamCrowd("c", 2, At("10h"), "blue", 40),                 // they join the stored cell
	)
	s.Clock.Set("11h5m")
	// The store last noted at 10:01 that the service ran, so the 19 minutes since count as an outage.
	for name, want := range map[string]string{
		"hourly":  "10:00 people=20 views=33 partial",
		"teams":   "10:00 people=12 partial; 10:00 people=8 partial",
		"running": "10:00 people=20 partial",
		"median":  "10:00 amount=20.833 partial", // the tenth of 20 values, 12 of which are in the bin from 20 to 21
		"paused":  "10:00 lost",
		"tiny":    "10:00 suppressed partial",
		"costly":  "10:00 people=20 partial",
		"loose":   "10:00 people=9 partial",
	} {
		Equal(t, "the open window of "+name, cellsOf(s.AwaitRows(name, 3), At("10h")), want)
	}

	// a0 to a9 have used both of their cells. a10 and a11 have one left, and four people are new.
	s.Send(teamCrowd("a", 16, At("11h"), "red", 20))
	s.Clock.Set("12h5m")
	Equal(t, "the next window of hourly", cellsOf(s.AwaitRows("hourly", 4), At("11h")), "11:00 people=6 views=6")
	Equal(t, "the next window of teams", cellsOf(s.AwaitRows("teams", 5), At("11h")), "11:00 people=6")
	Equal(t, "the running total", cellsOf(s.AwaitRows("running", 4), At("11h")), "11:00 people=24 partial")
	Equal(t, "epsilon spent, with the day paid for already", s.Budget().LifetimeEpsilonSpent, spentInMidScope)

	// The next day is a new scope, which the six running metrics pay for.
	s.Clock.Set("25h5m")
	for _, name := range []string{"hourly", "running", "median", "tiny", "costly"} {
		s.AwaitRows(name, 17)
	}
	s.AwaitRows("teams", 18)
	Equal(t, "epsilon spent on the next day", s.Budget().Period.EpsilonSpent, 450.001)
}

func TestTheLabelsOfAReleasedStoreTakeTheirOwnTokensWithTheNextScope(t *testing.T) {
	s := serveMidScope(t)
	redAt := func(start string) string {
		for _, row := range s.Rows("teams") {
			if row.Start.Equal(At(start)) && row.Values["people"].Value >= 10 {
				return row.Group["team"]
			}
		}
		return ""
	}
	s.Clock.Set("24h5m")
	s.Send(teamCrowd("a", 20, At("24h"), "red", 20))
	Check(t, s.Start(storedText(s, "noisefloor.yaml")))
	s.Clock.Set("25h5m")
	Eventually(t, "the next day's first window", func() bool { return redAt("24h") != "" })

	stored, open, next := redAt("9h"), redAt("10h"), redAt("24h")
	if stored == "" || open != stored || next == stored {
		t.Errorf("the stored label is %q, that of the open scope %q, and that of the next %q", stored, open, next)
	}
}

func TestAReleasedLedgerWithTooLargeADeltaCanOnlyComeDown(t *testing.T) {
	s := serveMidScope(t)
	const change = "POST /v1/datasets/trial/budget/raise"
	s.Want(http.StatusOK, change, `{"epsilon":200}`)
	Equal(t, "delta after a raise", *budgetOfTrial(s.Client).LifetimeDelta, 0.5)
	s.Want(http.StatusUnprocessableEntity, change, `{"delta":0.6}`)

	plan := s.Want(http.StatusOK, "POST /v1/plan", `{"name":"new","dataset":"trial","window":"1h","epsilon":20,"measures":[{"name":"people","kind":"people"}]}`)
	Equal(t, "a new metric's delta", Decode[report.Quote](plan).Delta, 0.01)
}
