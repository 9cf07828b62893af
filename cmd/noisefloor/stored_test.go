// Stores that releases have written. Each must open, whole, in every later one.

package main

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// formatOne holds only made-up events, so its keys are no secret.
const formatOne = "testdata/released/store-1"

const (
	running  = `{"name":"running","dataset":"shop","window":"1h","cumulative":true,"noise":"gaussian","epsilon":100,"max_cells":1,"renoise":0,"measures":[{"name":"people","kind":"people"}]}`
	question = `{"from":"2026-03-02","to":"2026-03-03","dataset":"shop","window":"1d","epsilon":50,"measures":[{"name":"people","kind":"people"}]}`
)

var storedShop = Shop(Roomy+", archive: {keep: 10d}", Hourly)

func ask(c Client, key string) string {
	return Brief(Decode[struct{ Rows []sink.Row }](c.Want(http.StatusOK, "POST /v1/queries", question, "Idempotency-Key", key)).Rows)
}

// writeStore leaves a store in mid-scope, with one of everything. Its windows' noise is 1000.
func writeStore(t *testing.T, to string) {
	s := NewService(t)
	s.Noise = func(d mechanism.Draw) int64 {
		if d.Running {
			return 0
		}
		return 1000
	}
	Check(t, s.Start(storedShop))
	s.Want(http.StatusCreated, "POST /v1/metrics", running)
	WriteFile(t, s.Dir, "viewer.token", s.As(`{"name":"wall","role":"viewer"}`).Token)
	s.Clock.Set("9h30m")
	s.Send(Crowd("a", 10, At("9h"), "/"), Event("gone", At("9h"), "/"))
	s.Want(http.StatusOK, "POST /v1/datasets/shop/erasures", `{"persons":["gone"]}`)
	s.Clock.Set("10h1m")
	s.AwaitRows("hourly", 2)
	s.Want(http.StatusOK, "POST /v1/datasets/shop/events", strings.Repeat(Crowd("a", 12, At("10h"), "/"), 2), "Idempotency-Key", "sent")
	ask(s.Client, "asked")
	s.Want(http.StatusOK, "POST /v1/keys/rotate", "")
	s.AwaitRewrap()
	s.Stop()
	WriteFile(t, s.Dir, "noisefloor.yaml", storedShop)
	Check(t, os.CopyFS(to, os.DirFS(s.Dir)))
}

func TestAStoreOfFormatOneOpensWhole(t *testing.T) {
	if _, err := os.Stat(formatOne); errors.Is(err, fs.ErrNotExist) && *record {
		writeStore(t, formatOne)
	}
	s := NewService(t)
	Check(t, os.CopyFS(s.Dir, os.DirFS(formatOne)))
	file := filepath.Join(s.Dir, "noisefloor.yaml")
	s.Clock.Set("10h2m")
	Check(t, s.Start(string(Must(os.ReadFile(file)))))
	Equal(t, "epsilon spent", s.Budget().LifetimeEpsilonSpent, 250)
	Equal(t, "the stored answer", ask(s.Client, "asked"), "00:00 people=1012 partial")

	s.Want(http.StatusOK, "POST /v1/datasets/shop/events", strings.Repeat(Crowd("a", 12, At("10h"), "/"), 2), "Idempotency-Key", "sent")
	s.Send(Event("gone", At("10h"), "/"), strings.Repeat(Event("a0", At("10h"), "/"), 5))
	s.Clock.Set("11h1m")
	s.Send(Crowd("a", 13, At("11h"), "/"))
	s.Clock.Set("12h5m")

	viewer := s.Client
	viewer.Token = string(Must(os.ReadFile(filepath.Join(s.Dir, "viewer.token"))))
	Equal(t, "releases, accumulators and allowances", Brief(viewer.AwaitRows("hourly", 4)),
		"08:00 people=1000 views=1000 partial; 09:00 people=1010 views=1010; 10:00 people=1012 views=1025; 11:00 people=3 views=3")
	Equal(t, "the running total", Brief(viewer.AwaitRows("running", 4)[1:]), "09:00 people=10 partial; 10:00 people=12 partial; 11:00 people=13 partial")
	Equal(t, "the archive", ask(s.Client, "anew"), "00:00 people=13 partial")
	Equal(t, "epsilon spent", s.Budget().LifetimeEpsilonSpent, 300)
	Equal(t, "the audit log", s.Audited("action=erasure"), "admin erasure done")
	Empty(t, "its problems", Decode[audit.Verdict](s.Want(http.StatusOK, "GET /v1/audit/verify", "")).Problems)
}
