package service_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
)

const (
	byPage = Hourly + ", group_by: [page]"
	kFive  = "k: 5, budget: {period: 1d, epsilon: 1000, delta: 0.01}"
)

// fromNine returns the rows of the metric hourly from 09:00 on, once there are n.
func fromNine(s *Service, n int) string {
	s.T.Helper()
	return Brief(s.AwaitRows("hourly", n+1)[1:])
}

func parseRows(lines string) (rows []sink.Row) {
	for line := range strings.Lines(lines) {
		var row sink.Row
		if json.Unmarshal([]byte(line), &row) == nil {
			rows = append(rows, row)
		}
	}
	return rows
}

func TestWindowsCloseWhenTrafficStops(t *testing.T) {
	t.Parallel()
	s := Serve(t, Shop(Roomy, Hourly))
	s.Send(Crowd("a", 3, At("9h"), "/"), Event("next-year", At("9000h"), "/"))
	s.Clock.Set("11h0m10s")
	Equal(t, "the rows", fromNine(s, 2), "09:00 people=3 views=3; 10:00 people=0 views=0")
	s.AwaitSample(`events_dropped_total{dataset="shop",metric="",reason="future"}`, 1)
	s.AwaitSample(`last_release_timestamp_seconds{dataset="shop",metric="hourly"}`, float64(At("11h0m10s").Unix()))
}

// The serving noise has scale 25, so the mean of 1,000 reads has a standard
// deviation of 1.12. Luck takes it 7 from the release less than once in 10^8.
func TestReadsDifferCostNothingAndAverageToTheRelease(t *testing.T) {
	t.Parallel()
	const truth, noise = 20, 300
	s := NewService(t)
	s.Noise = func(mechanism.Draw) int64 { return noise }
	Check(t, s.Start(Shop(Roomy, "name: hourly, window: 1h, epsilon: 0.01, max_cells: 1, measures: [{name: people, kind: people}]")))
	s.Send(Crowd("a", truth, At("9h"), "/"))
	s.Clock.Set("10h1m")
	s.AwaitRows("hourly", 2)

	var mean float64
	answers := map[float64]bool{}
	for range 1000 {
		value := s.Rows("hourly")[1].Values["people"].Value
		mean, answers[value] = mean+value/1000, true
	}
	if math.Abs(mean-(truth+noise)) > 7 || len(answers) < 50 {
		t.Errorf("%d different answers average %.1f; the release is %d and the truth %d", len(answers), mean, truth+noise, truth)
	}
	Equal(t, "the epsilon spent", s.Budget().LifetimeEpsilonSpent, 0.01)
}

func TestARareLabelAndAPersonsIDAppearNowhere(t *testing.T) {
	t.Parallel()
	address := FreeAddress()
	Redis(t, address)
	s := NewService(t)
	s.Noise = nil
	Check(t, s.Start(fmt.Sprintf("sinks: {redis: {url: 'redis://%s'}, file: out.jsonl}\n", address)+Shop(kFive, byPage)))
	seen := map[string]string{}
	seen["the receipt"] = s.Send(
		strings.Repeat(Event("secret-person", At("9h"), "secret-label"), 1000), Crowd("secret-few", 4, At("9h"), "secret-four"),
		Crowd("secret-many", 50, At("9h"), "/common"),
		`{"user":"secret-person","ts":"secret-time"}`+"\n", `{"secret-broken`+"\n", Event("secret-person", At("1h"), "secret-late"),
	).Body
	readFiles := func(when string) {
		Check(t, filepath.WalkDir(s.Dir, func(path string, _ fs.DirEntry, _ error) error {
			data, _ := os.ReadFile(path) // a folder, or a file that has just gone
			seen[path+when] = path + string(data)
			return nil
		}))
	}
	readFiles(" with the window open")

	s.Clock.Set("10h1m")
	cache := redisClient(t, address)
	Eventually(t, "the release in Redis", func() bool { return strings.Contains(latest(cache), "/common") })
	for _, key := range Must(cache.Keys(t.Context(), "*").Result()) {
		seen["Redis "+key] = key + cache.Get(t.Context(), key).Val()
	}
	for _, path := range []string{"metrics/hourly/results", "metrics", "gauges", "datasets/shop/budget"} {
		seen[path] = s.Want(http.StatusOK, "GET /v1/"+path, "").Body
	}
	seen["the operators' metrics"] = s.Metrics()
	s.Stop()
	seen["the log"] = s.Log.String()
	readFiles("")

	Contains(t, seen[filepath.Join(s.Dir, "out.jsonl")], "/common")
	Contains(t, seen["the log"], "bad_time", "malformed", "late")
	for where, text := range seen {
		if strings.Contains(text, "secret-") {
			t.Errorf("a secret is in %s", where)
		}
	}
}

// All that differs between the two services is events that no release shows.
func TestAnAnalystCannotTellNoEventsFromTooFew(t *testing.T) {
	t.Parallel()
	var views [2]string
	for i, events := range []string{"\n", Crowd("a", 4, At("9h"), "/") + Event("b", At("1h"), "/") + `{"user":"c"}`} {
		s := Serve(t, Shop(kFive, byPage))
		s.Send(events)
		s.Clock.Set("10h1m")
		s.AwaitRows("hourly", 2)
		analyst := s.As(`{"name":"ann","role":"analyst"}`)
		for _, path := range []string{"metrics/hourly/results", "metrics/hourly", "metrics", "gauges", "datasets", "datasets/shop/budget"} {
			views[i] += analyst.Want(http.StatusOK, "GET /v1/"+path, "").Body
		}
	}
	Equal(t, "what the analyst sees", views[1], views[0])
}

func TestTheFileSinkGetsEachReleaseOnceAcrossRestartsAndFailures(t *testing.T) {
	t.Parallel()
	configuration := "sinks: {file: later/out.jsonl}\n" + Shop(Roomy, Hourly)
	s := Serve(t, configuration)
	s.Send(Event("ann", At("9h"), "/"))
	s.Clock.Set("10h1m")
	s.AwaitRows("hourly", 2)
	s.AwaitSample(`sink_up{sink="file"}`, 0)

	Check(t, os.Mkdir(filepath.Join(s.Dir, "later"), 0o700))
	for i, clock := range []string{"11h1m", "12h1m"} {
		Check(t, s.Start(configuration))
		s.Clock.Set(clock)
		s.AwaitRows("hourly", 3+i)
	}
	s.Stop()
	Equal(t, "the file", Brief(parseRows(string(Must(os.ReadFile(filepath.Join(s.Dir, "later/out.jsonl")))))),
		"08:00 people=0 views=0 partial; 09:00 people=1 views=1; 10:00 people=0 views=0; 11:00 people=0 views=0")
}

func TestInputPausesWhenMemoryIsShortAndNothingIsEvicted(t *testing.T) {
	t.Parallel()
	s := Serve(t, "limits: {max_state: 16KiB}\n"+Shop(Roomy, Hourly))
	s.Send(Crowd("a", 1000, At("9h"), "/"))
	s.AwaitSample("input_paused", 1)
	Equal(t, "Retry-After", s.Want(http.StatusServiceUnavailable, "POST /v1/datasets/shop/events", Event("b", At("9h"), "/")).Header.Get("Retry-After"), "5")

	s.Want(http.StatusServiceUnavailable, "GET /readyz", "")

	s.Clock.Set("10h1m")
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=1000 views=1000 partial")
	s.Want(http.StatusOK, "POST /v1/metrics/hourly/suspend", "")
	s.AwaitSample("input_paused", 0)
}

func TestAClockThatJumpsMakesTheServiceUnready(t *testing.T) {
	t.Parallel()
	s := Serve(t, Shop(Roomy, Hourly))
	s.Want(http.StatusOK, "GET /readyz", "")
	s.Clock.Set("9000h")
	Eventually(t, "the log to say why", func() bool { return strings.Contains(s.Log.String(), "noisefloor recover") })
	s.Want(http.StatusServiceUnavailable, "GET /readyz", "")
	Equal(t, "the epsilon spent", s.Budget().LifetimeEpsilonSpent, 0)

	s.Clock.Set("9h1m")
	s.AwaitRows("hourly", 1)
	s.Want(http.StatusOK, "GET /readyz", "")
}

func TestBeyondLoopbackNeedsTLS(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"\nlisten", "\nops_listen"} {
		err := NewService(t).Start(strings.Replace(Shop(Roomy), setting+": 127.0.0.1", setting+": 0.0.0.0", 1))
		Contains(t, err, setting[1:]+": 0.0.0.0:0 reaches beyond this machine", "behind_proxy")
	}
}

func TestTheAPIServesTLS(t *testing.T) {
	t.Parallel()
	certificate := NewCertificate(t)
	s := Serve(t, fmt.Sprintf("tls: {cert_file: %q, key_file: %q}\n", certificate.CertFile, certificate.KeyFile)+Shop(Roomy))
	s.HTTP = &http.Client{Transport: &http.Transport{TLSClientConfig: certificate.Client}}
	Contains(t, s.URL, "https://")
	s.Want(http.StatusOK, "GET /v1/datasets", "")
}

func TestInputPausesWhenDiskIsShort(t *testing.T) {
	t.Parallel()
	s := Serve(t, "limits: {min_free_disk: 60000GiB}\n"+Shop(Roomy, Hourly))
	Equal(t, "Retry-After", s.Want(http.StatusServiceUnavailable, "POST /v1/datasets/shop/events", Event("ann", At("9h"), "/")).Header.Get("Retry-After"), "5")
	Contains(t, &s.Log, "limits.min_free_disk")
	s.Clock.Set("10h1m")
	Equal(t, "the rows, since windows still close", fromNine(s, 1), "09:00 people=0 views=0 partial")
}
