package cluster_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/cluster"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/service"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

func TestDamageInKafkaLosesWindowsAndNeverRefillsAnAllowanceUnpaid(t *testing.T) {
	t.Parallel()
	last := func(records []*kgo.Record) *kgo.Record {
		records = slices.DeleteFunc(records, func(r *kgo.Record) bool { return r.Value == nil })
		return records[len(records)-1]
	}
	for name, damage := range map[string]func(r *rig){
		"a part is deleted": func(r *rig) { r.write(last(ofKind(internal(r.broker, "state"), "part")), nil) },
		"a part is altered": func(r *rig) {
			part := last(ofKind(internal(r.broker, "state"), "part"))
			r.write(part, append(part.Value, 0))
		},
		"a manifest is deleted": func(r *rig) { r.write(last(ofKind(internal(r.broker, "state"), "manifest")), nil) },
		"a manifest goes back": func(r *rig) {
			first := ofKind(internal(r.broker, "state"), "manifest")[0]
			r.write(first, first.Value)
		},
		"the shards' offsets are lost":  func(r *rig) { r.deleteGroup("shards") },
		"the source's offsets are lost": func(r *rig) { r.deleteGroup("rekey") },
		"the events topic is deleted": func(r *rig) {
			r.Stop()
			Must(kadm.NewClient(r.broker.Client()).DeleteTopic(r.t.Context(), r.broker.Name("nf.shop.events")))
			r.deleteGroup("shards") // Kafka, unlike kfake, drops the offsets with the topic
			r.serve()
		},
		"increments are repeated": func(r *rig) {
			again := last(ofKind(internal(r.broker, "increments"), "increments"))
			r.write(again, again.Value)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, stop := started(t, Hourly)
			r.broker.Produce(0, Crowd("a", 50, At("9h"), "/"))
			Equal(t, "before", r.closeThrough("hourly", 9), "09:00 people=50 views=50")
			r.broker.Produce(0, Crowd("a", 50, At("10h"), "/"))
			drain(r.broker)
			stop()

			damage(r)
			r.work("")
			r.broker.Produce(0, Crowd("a", 50, At("10h"), "/"))
			r.awaitLog("are lost. Later ones pay again")
			Contains(t, r.closeThrough("hourly", 10), "10:00 lost")
			r.closeThrough("hourly", 11) // which is lost too if a break showed after 11:00
			r.broker.Produce(0, Crowd("a", 50, At("12h"), "/"))
			Contains(t, r.closeThrough("hourly", 12), "12:00 people=50 views=50")
			Equal(t, "epsilon spent", r.Budget().LifetimeEpsilonSpent, 200)
		})
	}
}

func (r *rig) deleteGroup(name string) {
	Check(r.t, Must(kadm.NewClient(r.broker.Client()).DeleteGroup(r.t.Context(), r.broker.Name("nf.shop."+name))).Err)
}

// release runs another releaser, in a folder, until that stops by itself.
func (r *rig) release(dir string) <-chan error {
	return r.releaseWith(dir, engine.Options{Now: r.Clock.Now})
}

func (r *rig) releaseWith(dir string, options engine.Options) <-chan error {
	c := Must(config.Parse(filepath.Join(dir, "noisefloor.yaml"), []byte(r.configuration)))
	if dir != r.Dir {
		c.OpsListen = "127.0.0.1:0"
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() {
		defer close(done)
		done <- service.Run(ctx, c, service.Options{AdminToken: AdminToken, ClockLeaps: true, SkipCatchUp: true, Engine: options})
	}()
	r.t.Cleanup(func() {
		cancel()
		<-done
	})
	return done
}

func (r *rig) copyStore() string {
	dir := r.t.TempDir()
	Check(r.t, os.CopyFS(dir, os.DirFS(r.Dir)))
	return dir
}

func TestASecondReleaserIsFencedAndSaysSo(t *testing.T) {
	r, _ := started(t, Hourly)
	r.broker.Produce(0, Crowd("a", 10, At("9h"), "/"))
	Contains(t, <-r.release(t.TempDir()), "this releaser is fenced", "another store")

	r.Stop()
	stale := r.copyStore()
	r.serve()
	Equal(t, "the first one's rows", r.closeThrough("hourly", 9), "09:00 people=10 views=10")
	Contains(t, <-r.release(stale), "this releaser is fenced", "a copy of this store")
	Contains(t, r.closeThrough("hourly", 10), "10:00 people=0")
}

func TestOfTwoCopiesOfAStoreOnlyOneGoesOn(t *testing.T) {
	r := newRig(t, Hourly)
	r.serve()
	r.Stop()
	one, other := r.release(r.copyStore()), r.release(r.copyStore())
	second := 0
	tick := func() { second += 5; r.Clock.Set(fmt.Sprint("9h", second%3000, "s")) }
	Eventually(t, "one to stop", func() bool { tick(); return len(one)+len(other) > 0 })
	select {
	case err := <-one:
		Contains(t, err, "this releaser is fenced")
	case err := <-other:
		Contains(t, err, "this releaser is fenced")
		other = one
	}
	claims := len(internal(r.broker, "control"))
	Eventually(t, "the other to claim again", func() bool { tick(); return len(internal(r.broker, "control")) > claims })
	Equal(t, "errors of the other", len(other), 0)
}

func TestAWorkerThatDiffersIsRefused(t *testing.T) {
	r := newRig(t, Hourly)
	r.serve()
	for _, c := range [][3]string{
		{"person: user", "person: email", "this worker's person is email, and the releaser's is user"},
		{"person: user", "person: user, placeholder_ids: [kiosk]", "this worker's placeholder_ids is kiosk"},
		{"shards: 4", "shards: 5", "this worker's cluster.shards is 5"},
		{"field: ts", "field: ts, zone: Asia/Tokyo", "this worker's time is"},
		{secret, secret + "!", "cluster.secret"},
		{secret, "short", "32 characters or more"},
		{"shop", "till", "has no cluster that reads till"},
	} {
		Contains(t, r.tryWork(t.Context(), With(r.configuration, c[0], c[1]), "odd", ""), c[2])
	}
	Contains(t, r.tryWork(t.Context(), Shop(Roomy), "odd", ""), "a worker needs a cluster")
}

func TestKeysAreOnlyForWhoeverHasTheSecret(t *testing.T) {
	r := newRig(t, Hourly)
	r.serve()
	for _, token := range []string{"", AdminToken, secret} {
		Equal(t, "the body", Client{T: t, URL: r.OpsURL, Token: token}.Want(http.StatusUnauthorized, "GET /cluster/keys/shop/x", "").Body, "")
	}
	keys := Must(cluster.FetchKeys(t.Context(), parse(r.configuration)))
	Equal(t, "keys for today and tomorrow", len(keys.Hours), 2)
	Eventually(t, "the audit log", func() bool {
		return slices.Contains([]string{"worker keys.share refused; worker keys.share done", "worker keys.share done; worker keys.share refused"}, r.Audited("action=keys.share"))
	})
}

func TestTheSecretCanBeReplacedInItsFile(t *testing.T) {
	r := newRig(t, Hourly)
	file := WriteFile(t, r.Dir, "secret", secret)
	old := r.configuration
	r.configuration = With(old, secret, "{file: '"+file+"'}")
	r.serve()
	WriteFile(t, r.Dir, "secret", "too short")
	Must(cluster.FetchKeys(t.Context(), parse(old)))

	WriteFile(t, r.Dir, "secret", "a new one, "+secret)
	Must(cluster.FetchKeys(t.Context(), parse(r.configuration)))
	_, err := cluster.FetchKeys(t.Context(), parse(old))
	Contains(t, err, "refuses it")
}

func TestInternalTopicsAreCheckedAtStartUp(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		topic      string
		partitions int32
		settings   map[string]*string
		want       string
	}{
		{"events", 3, nil, "it has 3 partitions, and needs 4"},
		{"state", 4, nil, "set that to compact"},
		{"increments", 4, map[string]*string{"retention.ms": new("-1")}, "without bound"},
		{"control", 1, map[string]*string{"cleanup.policy": new("compact"), "max.message.bytes": new("100000")}, "max.message.bytes"},
	} {
		t.Run(c.topic, func(t *testing.T) {
			r := newRig(t, Hourly)
			Must(kadm.NewClient(r.broker.Client()).CreateTopic(t.Context(), c.partitions, -1, c.settings, r.broker.Name("nf.shop."+c.topic)))
			Contains(t, <-r.release(r.Dir), "nf.shop."+c.topic, c.want)
		})
	}
}

func TestAReleaserThatWasFencedWhileItWaitedDrawsNothing(t *testing.T) {
	r := newRig(t, Hourly)
	var draws atomic.Int64
	r.Clock.Set("9h")
	first := r.releaseWith(r.Dir, engine.Options{Now: r.Clock.Now, Noise: func(mechanism.Draw) int64 { return draws.Add(1) }})
	Must(cluster.FetchKeys(t.Context(), parse(r.configuration)))
	r.OpsURL = parse(r.configuration).Cluster.Releaser
	r.AwaitSample(`cluster_waiting{dataset="shop",for="markers"}`, 0)
	r.Clock.Set("10h1m")
	r.AwaitSample(`cluster_waiting{dataset="shop",for="markers"}`, 1)

	claims := len(internal(r.broker, "control"))
	r.releaseWith(r.copyStore(), engine.Options{Now: func() time.Time { return At("9h") }})
	Eventually(t, "the copy's claim", func() bool { return len(internal(r.broker, "control")) > claims })
	r.work(cluster.Shards)
	Contains(t, <-first, "this releaser is fenced")
	Equal(t, "draws", draws.Load(), 0)
}

func TestACopyFromJustBeforeAReleaseCannotDrawItAgain(t *testing.T) {
	r := newRig(t, Hourly)
	var copied string
	var claims atomic.Int64
	r.Noise = func(mechanism.Draw) int64 {
		if copied == "" {
			copied = r.copyStore()
			claims.Store(int64(len(internal(r.broker, "control"))))
		}
		return 0
	}
	r.Clock.Set("9h")
	r.serve()
	r.work("")
	r.closeThrough("hourly", 9)
	Eventually(t, "a claim, though the clock stands still", func() bool { return int64(len(internal(r.broker, "control"))) > claims.Load() })
	r.Stop()
	Contains(t, <-r.release(copied), "this releaser is fenced")
}

func TestAWorkerWithOtherRulesForTheZoneLosesWindows(t *testing.T) {
	r := newRig(t, Hourly, "name: each, window: 1h, per: window, epsilon: 1, measures: [{name: n, kind: people}]")
	r.serve()
	c := parse(r.configuration)
	c.Datasets[0].Time.Zone.Location = time.FixedZone("UTC", 3600) // its day ends an hour sooner
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		_ = service.Work(ctx, c, service.WorkerOptions{WorkerOptions: cluster.WorkerOptions{Name: "odd", Log: slog.New(slog.DiscardHandler), Now: r.Clock.Now}})
	}()
	r.Clock.Set("9h1m")
	r.broker.Produce(0, Crowd("a", 5, At("9h"), "/"))
	r.awaitLog("the same time zone database")
	Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 lost")
}

func TestARunningWorkerOutlastsAProxyThatHasNoReleaser(t *testing.T) {
	r := newRig(t, Hourly)
	r.serve()
	var asked atomic.Int64
	forward := httputil.NewSingleHostReverseProxy(Must(url.Parse(r.OpsURL)))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if asked.Add(1) == 2 {
			http.NotFound(w, request)
			return
		}
		forward.ServeHTTP(w, request)
	}))
	t.Cleanup(proxy.Close)
	r.configuration = With(r.configuration, "shards: 4", "shards: 4, releaser: "+proxy.URL)
	r.work("")
	Eventually(t, "its first keys", func() bool { return asked.Load() > 0 && len(status(r.Client).Cluster.Workers) > 0 })
	r.register(`"name":"new","window":"1h"`) // for which it must ask again
	r.broker.Produce(0, Crowd("a", 5, At("9h"), "/"))
	Equal(t, "the rows", r.closeThrough("new", 9), "09:00 people=5")
	Contains(t, &r.Log, "fetching keys works again")
}

func TestRememberedIDsCountTowardsAnAnalystsMemory(t *testing.T) {
	t.Parallel()
	b := NewBroker(t)
	// Over 1,500 windows are open at once, and in a cluster each may hold 12 KB of one person's ids.
	const metric = `{"name":"fine","dataset":"shop","window":"1s","per":"window","epsilon":0.001,"max_cells":1,"measures":[{"name":"people","kind":"people"}]}`
	register := func(configuration string) Reply {
		limited := "limits: {max_state: 1GiB}\n" + With(configuration, Roomy, Roomy+", event_id: id, max_future: 25m")
		return Must(Serve(t, limited).As(`{"name":"ann","role":"analyst"}`).Try("POST /v1/metrics", metric))
	}
	Equal(t, "the status on one machine", register(Shop(Roomy)).Status, http.StatusCreated)
	Contains(t, register(clustered(b, "")).Body, "over the analyst's limit on memory")
}
