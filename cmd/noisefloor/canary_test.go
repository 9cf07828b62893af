package main

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hamba/avro/v2"
	"github.com/klauspost/compress/zstd"
	goredis "github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// The scrubber knows the first three by their shape. It cannot know the last, so
// that stays out only if nothing logs it.
var canaries = []string{"canary.ann@example.com", "4012888888881881", "13987654321", "zqxcanary"}

func markedEvents(n int) (lines string) {
	for i := range n {
		lines += fmt.Sprintf(`{"user":"zqxcanary%d","ts":%d,"page":"/","email":%q,"card":%q,"phone":%s,"note":"call %[5]s","name":"zqxcanary","extra":{%[3]q:["zqxcanary"]}}`+"\n",
			i, time.Now().Unix(), canaries[0], canaries[1], canaries[2])
	}
	return lines
}

const badEvents = `{"user":"zqxcanary","ts":"zqxcanary"}` + "\n" + `{"user":"zqxcanary" 4012888888881881` + "\n"

// command runs the program, and returns its standard output and its standard error.
func command(args ...string) (stdout, stderr string) {
	var errs strings.Builder
	cmd := exec.Command("noisefloor", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "NOISEFLOOR_TOKEN="+AdminToken), &errs
	out, _ := cmd.Output() // the caller looks at what it wrote
	return string(out), errs.String()
}

func TestMarkedValuesFromEverySourceAreFoundNowhere(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"record","name":"e","fields":[{"name":"user","type":"string"},{"name":"ts","type":"long"},{"name":"email","type":"string"}]}`
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"schema":%q}`, schema) }))
	defer registry.Close()
	dir, b, redis := t.TempDir(), NewBroker(t), FreeAddress()
	Redis(t, redis)
	first := "log_level: debug\naudit: {kafka: {" + b.Topic("audit") + "}}\n" +
		fmt.Sprintf("sinks: {redis: {url: 'redis://%s'}, file: data/rows.jsonl, kafka: {%s}}\n", redis, b.Topic("results")) +
		With(Shop("grace: 0s, archive: {keep: 1d}, budget: {period: 10y, epsilon: 1000, delta: 0.01}, exports: [{name: x, clearance: internal, topic: "+b.Name("masked")+"}]"+b.Source(", schema_registry: '"+registry.URL+"'"),
			With(Hourly, "1h", "1s", "max_cells: 2", "max_cells: 9")+", group_by: [email, phone, note]"),
			"127.0.0.1:0\nops", FreeAddress()+"\nops",
			"email: confidential", "email: {class: sensitive, mask: token}, card: {class: confidential, mask: fpe}, name: sensitive, "+
				"phone: {class: sensitive, mask: partial}, note: {class: sensitive, mask: scrub}")
	file, places := filepath.Join(dir, "noisefloor.yaml"), map[string]string{}
	say := func(args ...string) {
		stdout, stderr := command(append(args, "-c", file)...)
		places["commands"] += stdout + stderr
	}
	load := func(c Client) {
		csv := fmt.Sprintf("user,ts,email,card,name\nzqxcanary,%d,%s,%s,zqxcanary\nzqxcanary,x\n", time.Now().Unix(), canaries[0], canaries[1])
		for _, body := range []string{markedEvents(30) + badEvents, csv, "zqxcanary,4012888888881881\n", `[{"user":"zqxcanary}]`} {
			places["replies"] += Must(c.Try("POST /v1/datasets/shop/events", body, "Idempotency-Key", "zqxcanary"+rand.Text())).Body
		}
		b.Produce(0, markedEvents(30), badEvents)
		framed := append([]byte{0, 0, 0, 0, 1}, Must(avro.Marshal(avro.MustParse(schema), map[string]any{"user": "zqxcanary", "ts": time.Now().Unix(), "email": canaries[0]}))...)
		Check(t, b.Client().ProduceSync(t.Context(), &kgo.Record{Value: framed}).FirstErr())
		say("send", WriteFile(t, t.TempDir(), "events.jsonl", markedEvents(30)+badEvents))
	}
	const exportedByALoad = 32 + 32 + 31

	p, c := serve(t, dir, first)
	load(c)
	for _, edit := range [][2]string{{"mask: token", "mask: nonsense"}, {"mask: token", "mask: fpe"}} {
		WriteFile(t, dir, "noisefloor.yaml", With(first, edit[:]...))
		Eventually(t, "the reload", func() bool {
			return strings.Contains(p.output.String(), map[bool]string{true: "new policy", false: "old policy"}[edit[1] == "mask: fpe"])
		})
	}
	say("keys", "rotate")
	load(c)
	Kill(p.Cmd)
	places["the log"] = p.output.String()
	places["the store, with its keys"] = unsealed(t, dir)

	p, c = serve(t, dir, first)
	load(c)
	Eventually(t, "a group to show", func() bool { return strings.Contains(Brief(c.Rows("hourly")), "139****4321") })
	cache := goredis.NewClient(&goredis.Options{Addr: redis})
	defer cache.Close()
	Eventually(t, "Redis", func() bool {
		places["Redis"] = fmt.Sprint(cache.MGet(t.Context(), cache.Keys(t.Context(), "*").Val()...))
		return strings.Contains(places["Redis"], "139****4321")
	})
	c.OpsURL = regexp.MustCompile(`metrics=(\S+)/metrics`).FindStringSubmatch(p.output.String())[1]
	places["metrics"], places["results"] = c.Metrics(), Brief(c.Rows("hourly"))
	say("audit", "list", "--format", "jsonl")
	for topic, n := range map[string]int{"masked": 3 * exportedByALoad, "results": 1, "audit": 5} {
		for _, m := range b.Await(topic, n) {
			places[topic] += fmt.Sprintf("%s %s %s\n", m.Key, m.Value, m.Headers)
		}
	}
	Kill(p.Cmd)
	places["the log"] += p.output.String()

	sample := WriteFile(t, t.TempDir(), "events.jsonl", markedEvents(30)+badEvents)
	WriteFile(t, dir, "noisefloor.yaml", With(first, "window: 1s", "window: 10y"))
	say("run", "--from", "2020-01-01", "--to", "2030-01-01", sample)
	say("mask", sample)
	say("discover", sample)
	say("audit", "verify")
	Contains(t, places["commands"], "Charged", "sent 31", "keys.rotate", "is sound", "139****4321")
	Contains(t, places["the log"], "level=DEBUG")
	Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			places[path] = string(Must(os.ReadFile(path)))
		}
		return err
	}))
	for place, text := range places {
		for _, canary := range append(canaries, AdminToken) {
			for _, form := range []string{canary, hex.EncodeToString([]byte(canary)), base64.RawStdEncoding.EncodeToString([]byte(canary[:9]))} {
				if i := strings.Index(text, form); i >= 0 {
					t.Errorf("%s holds %q", place, text[max(0, i-100):i+len(form)])
				}
			}
		}
	}
}

// unsealed returns all that a store's keys can open.
func unsealed(t *testing.T, dir string) string {
	s := Must(store.Open(store.Options{Dir: dir + "/data", KeysDir: dir + "/keys"}))
	defer s.Close()
	unzip := Must(zstd.NewReader(nil))
	defer unzip.Close()
	var all strings.Builder
	Check(t, s.Scan(store.Prefix(""), func(key string, value []byte) error {
		plain, _ := s.Unseal(key, value) // not every record is sealed
		unzipped, _ := unzip.DecodeAll(plain, nil)
		fmt.Fprintf(&all, "%s %s %s %s\n", key, value, plain, unzipped)
		return nil
	}))
	return all.String()
}

func TestMaskAndAnExportGiveIdenticalRecords(t *testing.T) {
	t.Parallel()
	dir, b := t.TempDir(), NewBroker(t)
	_, c := serve(t, dir, With(Shop(Roomy+b.Source(", key_secret: pepper")+", exports: [{name: x, topic: "+b.Name("masked")+", where: 'page == \"/\"'}]"),
		"email: confidential", "email: {class: sensitive, mask: token}, card: {class: confidential, mask: fpe}, note: {class: sensitive, mask: scrub}"))
	events := markedEvents(20) + badEvents + Event("ann", At("9h"), "/other") + `{"page":"/","note":"<b>é\n\u0000","n":[1.50,null,{}]}`
	file, sample := dir+"/noisefloor.yaml", WriteFile(t, dir, "events.jsonl", events)
	masked, _ := command("mask", "-c", file, "--export", "x", sample)
	want := slices.Sorted(slices.Values(strings.Split(strings.TrimSpace(strings.Repeat(masked, 2)), "\n")))

	c.Send(events)
	command("send", "-c", file, sample)
	var got []string
	for _, m := range b.Await("masked", 42) {
		got = append(got, string(m.Value))
	}
	Equal(t, "the records", slices.Sorted(slices.Values(got)), want)
	for _, m := range b.Await("orders", 23) {
		if text := string(m.Key) + string(m.Value); strings.Contains(text, "canary") || len(m.Key) != 32 {
			t.Errorf("the broker has %q", text)
		}
	}
}
