package sinks_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/service/sinks"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// shop is a store to which a test adds releases by hand.
type shop struct {
	t      *testing.T
	dir    string
	clock  Clock
	log    Buffer
	store  *store.Store
	engine *engine.Engine
}

func newShop(t *testing.T, sinkSettings string) *shop {
	s := &shop{t: t, dir: t.TempDir()}
	s.clock.Set("23h")
	s.configure(sinkSettings)
	t.Cleanup(func() { Check(t, s.store.Close()) })
	return s
}

func (s *shop) configure(sinkSettings string) {
	c := Must(config.Parse(filepath.Join(s.dir, "noisefloor.yaml"), []byte("sinks: {"+sinkSettings+"}\n"+Shop(Roomy, Hourly))))
	if s.store == nil {
		s.store = Must(store.Open(engine.StoreOptions(c)))
	}
	s.engine = Must(engine.Open(s.store, c, engine.Options{Now: s.clock.Now}))
}

func (s *shop) add(releases ...sink.Release) {
	b := s.store.NewBatch()
	for _, r := range releases {
		s.engine.Releases.Append(b, r, "v1")
	}
	Check(s.t, s.store.Commit(b))
}

// deliver adds releases, and drains the shop's one sink as a run would.
func (s *shop) deliver(releases ...sink.Release) error {
	before, _ := s.engine.Releases.Newest()
	s.add(releases...)
	return sinks.DrainAll(s.t.Context(), s.engine, before, s.logger())[s.engine.Config().Sinks.Names()[0]]
}

func (s *shop) logger() *slog.Logger { return slog.New(slog.NewTextHandler(&s.log, nil)) }

// open returns the shop's one sink, as a service holds it.
func (s *shop) open() *sinks.Sink {
	opened, mistake := sinks.Open(s.engine, s.engine.Config().Sinks.Names()[0], 0, s.logger())
	if mistake != nil {
		s.t.Fatal(mistake)
	}
	s.t.Cleanup(opened.Close)
	return opened
}

func blank(hour int, status sink.Status) sink.Release {
	start := Day.Add(time.Duration(hour) * time.Hour)
	return sink.Release{Metric: "hourly", Dataset: "shop", Start: start, End: start.Add(time.Hour), Status: status}
}

// views returns an hour's release, in which each page has so many views.
func views(hour int, n float64, pages ...string) sink.Release {
	r := blank(hour, sink.Released)
	r.GroupBy = []string{"page"}
	r.Measures = []sink.Measure{{Name: "views", Whole: true, Adds: true}}
	for _, page := range pages {
		r.Cells = append(r.Cells, sink.Cell{Labels: []string{page}, Estimates: []sink.Estimate{{Value: n, Low: n - 1, High: n + 2, Scale: 1e9}}})
	}
	return r
}

func (d database) expect(when string, rows ...string) {
	d.t.Helper()
	Equal(d.t, when, d.rows(), strings.Join(rows, "\n"))
}

// rows returns the table as lines like "9 released /a 5".
func (d database) rows() string {
	d.t.Helper()
	hour := map[string]string{"postgres": "extract(hour FROM window_start)", "clickhouse": "toHour(window_start)"}[d.sink]
	text := d.ask("SELECT " + hour + ", status, labels, value FROM noisefloor_results ORDER BY window_start, value, ordinal")
	return strings.NewReplacer(`{"page": "`, "", `{"page":"`, "", `"}`, "", "|{}|", "", "|", " ").Replace(text)
}

func TestTables(t *testing.T) {
	t.Parallel()
	both := map[string]func(*testing.T, database){
		"each value has a row, with its marks":            testColumns,
		"a window shows the release that the store does":  testReplacing,
		"a line that is cut leaves all or nothing, once":  testCuts,
		"a new or emptied database takes the history":     testHistory,
		"two stores share a table":                        testTwoStores,
		"a restored store takes nothing back":             testRestore,
		"labels stay text":                                testLabels,
		"a user who cannot create needs only the table":   testLimitedUser,
		"a service delivers, and says when it cannot":     testService,
		"what cannot work is explained, without a secret": testMistakes,
	}
	for name, start := range map[string]func(*testing.T) server{"postgres": startPostgres, "clickhouse": startClickHouse} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			for name, test := range both {
				t.Run(name, func(t *testing.T) { test(t, s.newDatabase(t)) })
			}
		})
	}
}

func testColumns(t *testing.T, d database) {
	r := views(9, 0.1+0.7, "/a")
	r.Renoise = 1 // which a table never gets
	r.Partial = true
	r.Measures[0].Bound = &sink.Bound{RunsLow: true, Provisional: true}
	r.Measures = append(r.Measures, sink.Measure{Name: "secret", Hidden: true}, sink.Measure{Name: "people"}, sink.Measure{Name: "absent"})
	r.Cells[0].Estimates = append(r.Cells[0].Estimates, sink.Estimate{Value: 77}, sink.Estimate{Value: 3, Low: 2, High: 4}, sink.Estimate{Absent: true})
	r.Cells = append(r.Cells, sink.Cell{Labels: []string{"/few"}})
	r.Total = new(views(9, 20, ""))
	r.Total.Cells[0].Labels = nil
	sliding := views(10, 5, "/a")
	sliding.Sliding = true
	running := views(11, 6, "/a")
	running.Since = Day
	Check(t, newShop(t, d.settings()).deliver(r, sliding, running, blank(12, sink.Exhausted)))

	const all = "dataset, metric, window_start, window_end, labels, total, status, measure, value, low, high, " +
		"partial, runs_low, provisional, additive, sliding, since, definition, released_at, release_number"
	got := d.ask("SELECT " + all + " FROM noisefloor_results ORDER BY window_start, ordinal")
	got = strings.NewReplacer("2026-03-02 ", "", ":00:00+00", "h", ":00:00", "h", `": "`, `":"`).Replace(got)
	for range 2 { // since neighbours share a bar
		got = strings.NewReplacer("|t|", "|1|", "|f|", "|0|").Replace(got)
	}
	Equal(t, "the table", got, `shop|hourly|09h|10h|{"page":"/a"}|0|released|views|0.8|-0.19999999999999996|2.8|1|1|1|1|0||v1|23h|1
shop|hourly|09h|10h|{"page":"/a"}|0|released|people|3|2|4|1|0|0|0|0||v1|23h|1
shop|hourly|09h|10h|{"page":"/few"}|0|suppressed|||||1|0|0|0|0||v1|23h|1
shop|hourly|09h|10h|{}|1|released|views||||0|0|0|1|0||v1|23h|1
shop|hourly|10h|11h|{"page":"/a"}|0|released|views|5|4|7|0|0|0|0|1||v1|23h|2
shop|hourly|11h|12h|{"page":"/a"}|0|released|views|6|5|8|0|0|0|0|0|00h|v1|23h|3
shop|hourly|12h|13h|{}|0|exhausted|||||0|0|0|0|0||v1|23h|4`)

	const first = " FROM noisefloor_results WHERE release_number = 1 AND measure = 'views'"
	Equal(t, "a plain sum, which must not have the total too", d.ask("SELECT sum(value)"+first), "0.8")
	Equal(t, "the total", d.ask("SELECT total_value, total_low, total_high"+first+" AND total"), "20|19|22")
}

func testReplacing(t *testing.T, d database) {
	s := newShop(t, d.settings())
	Check(t, s.deliver(blank(8, sink.Waiting), blank(9, sink.Waiting), views(10, 5, "/a", "/b")))
	d.expect("at first", "8 waiting", "9 waiting", "10 released /a 5", "10 released /b 5")
	s.clock.Set("22h") // a clock that is set back changes nothing
	Check(t, s.deliver(blank(8, sink.Lost), views(9, 4, "/a"), views(10, 6, "/c"), views(10, 7, "/b")))
	d.expect("after a late load and a second run", "8 lost", "9 released /a 4", "10 released /b 7")
	Check(t, s.deliver(blank(9, sink.Lost), blank(10, sink.Suppressed)))
	d.expect("after a loss", "8 lost", "9 released /a 4", "10 suppressed")
}

func testCuts(t *testing.T, d database) {
	s := newShop(t, d.settings())
	Check(t, s.deliver(views(9, 0, "/a", "/b")))
	tries := 0
	// Each try has a release of its own, so that every cut meets a write with work to do.
	try := func(at cut) (arrived bool, err error) {
		tries++
		before := d.rows()
		after := fmt.Sprintf("9 released /a %d\n9 released /%[1]d %[1]d", tries)
		line, wait := cutLine(t, d.address, at)
		s.configure(fmt.Sprintf("%s: {url: %q}", d.sink, d.url(line, d.name)))
		err = s.deliver(views(9, float64(tries), "/a", fmt.Sprint("/", tries)))
		wait()
		got := d.rows()
		if got != after && (got != before || err == nil) {
			t.Fatalf("after the cut %+v, which gave %v, the table has:\n%s", at, err, got)
		}
		s.configure(d.settings())
		Check(t, s.deliver())
		d.expect("after a retry", after)
		return got == after, err
	}
	for n := 2; ; n++ {
		if _, err := try(cut{message: n / 2, half: n%2 == 0}); err == nil {
			break
		}
	}
	last := map[string]string{"postgres": "COMMIT\x00", "clickhouse": "INTO+%60noisefloor_results_releases"}[d.sink]
	if arrived, err := try(cut{reply: last}); !arrived || err == nil {
		t.Errorf("with the last reply lost, the write gave %v, and whether it arrived is %t", err, arrived)
	}
}

func testHistory(t *testing.T, d database) {
	s := newShop(t, "file: results.jsonl")
	var history []sink.Release
	for hour := range 501 { // more than one step
		r := views(hour, 2, "/a")
		r.Metric = "old"
		history = append(history, r)
	}
	s.add(history...)
	expect := func(d database, when, want string) {
		t.Helper()
		s.configure(d.settings())
		Check(t, s.deliver())
		Equal(t, when, d.ask("SELECT count(*), sum(value) FROM noisefloor_results"), want)
	}
	expect(d, "a new sink", "501|1002")
	s.add(views(9, 1, "/a"))
	expect(d.newDatabase(t), "another database", "502|1003")
	expect(d, "the first again, which is behind", "502|1003")
	for _, emptying := range map[string][]string{
		"postgres":   {"TRUNCATE noisefloor_results", "DROP TABLE noisefloor_results"},
		"clickhouse": {"TRUNCATE TABLE noisefloor_results_rows", "DROP TABLE noisefloor_results_releases", "DROP TABLE noisefloor_results"},
	}[d.sink] {
		d.ask(emptying)
		expect(d, emptying, "502|1003")
	}
}

func testTwoStores(t *testing.T, d database) {
	first := newShop(t, d.settings())
	second := newShop(t, d.settings())
	Check(t, first.deliver(views(9, 1, "/a"), views(10, 2, "/a")))
	Check(t, second.deliver(views(9, 3, "/b")))
	Check(t, first.deliver(views(9, 4, "/a")))
	d.expect("both", "9 released /b 3", "9 released /a 4", "10 released /a 2")
	Equal(t, "the second's", d.ask("SELECT value FROM noisefloor_results WHERE store = '"+second.store.ID()+"'"), "3")
}

func testRestore(t *testing.T, d database) {
	s := newShop(t, d.settings())
	Check(t, s.deliver(views(8, 1, "/a"), views(9, 2, "/a")))
	var backup bytes.Buffer
	copied := Must(s.engine.Copy(audit.Operator))
	Check(t, errors.Join(copied.Write(&backup), copied.Close()))
	Check(t, s.deliver(views(9, 3, "/a"), views(10, 4, "/a"), blank(13, sink.Lost), blank(14, sink.Lost), views(11, 5, "/a")))

	options := engine.StoreOptions(s.engine.Config())
	Check(t, s.store.Close())
	Must(store.Restore(options, &backup))
	restored, damage, err := store.OpenDamaged(options)
	Check(t, err)
	s.store = restored
	Must(engine.Recover(restored, damage, s.engine.Config(), engine.Options{Now: s.clock.Now}, false))
	s.configure(d.settings())
	s.clock.Set("24h")
	// These have numbers that the table has seen, and the last a lower one than the release that it replaces.
	Check(t, s.deliver(blank(10, sink.Lost), views(12, 6, "/a"), views(11, 7, "/b")))
	d.expect("after the restore", "8 released /a 1", "9 released /a 3", "10 released /a 4", "11 released /b 7", "12 released /a 6", "13 lost", "14 lost")
}

func testLabels(t *testing.T, d database) {
	same := []string{"", `'); DROP TABLE noisefloor_results; --`, "\"\t\r\n\\.\n", `\u0000\`, "<é\u2028😀>", strings.Repeat("long", 100_000)}
	changed := []string{"a\x00b", "a\xffb"}
	Check(t, newShop(t, d.settings()).deliver(views(9, 1, append(same, changed...)...)))
	var got []string
	for line := range strings.Lines(d.ask("SELECT labels FROM noisefloor_results ORDER BY ordinal")) {
		var labels map[string]string
		Check(t, json.Unmarshal([]byte(line), &labels))
		got = append(got, labels["page"])
	}
	Equal(t, "the labels", got, append(same, "a\ufffdb", "a\ufffdb"))
}

func testLimitedUser(t *testing.T, d database) {
	passwordFile := WriteFile(t, t.TempDir(), "password", password)
	settings := fmt.Sprintf("clickhouse: {url: 'clickhouse://writer@%s/%s', password: {file: %q}}", d.native, d.name, passwordFile)
	if d.sink == "postgres" { // which lets this user in only with TLS
		d.ask("CREATE USER writer PASSWORD '" + password + "'; REVOKE CREATE ON SCHEMA public FROM public")
		settings = fmt.Sprintf("postgres: {url: 'postgres://writer@%s/%s', password: {file: %q}, tls: {ca_file: %q}}", d.address, d.name, passwordFile, d.caFile)
	} else if d.native == "" {
		t.Skip("this needs a server of the test's own")
	}
	s := newShop(t, settings)
	Contains(t, s.deliver(views(9, 1, "/a")), "could not be made")

	Check(t, newShop(t, d.settings()).deliver())
	if d.sink == "postgres" {
		d.ask("GRANT SELECT, INSERT, DELETE ON noisefloor_results TO writer")
	}
	WriteFile(t, filepath.Dir(passwordFile), "password", "secret-but-wrong")
	opened := s.open()
	err := opened.Drain(t.Context())
	Contains(t, err, "password")
	Equal(t, "whether the error has a password", strings.Contains(err.Error(), "secret"), false)

	WriteFile(t, filepath.Dir(passwordFile), "password", password)
	Check(t, opened.Drain(t.Context()))
	Check(t, s.deliver(views(9, 2, "/b")))
	d.expect("with the right password", "9 released /b 2")

	if d.sink == "postgres" {
		s.configure(With(settings, d.caFile, NewCertificate(t).CertFile))
		Contains(t, s.deliver(), "certificate")
	}
}

func testService(t *testing.T, d database) {
	urlFile := WriteFile(t, t.TempDir(), "url", d.url(FreeAddress(), d.name))
	s := Serve(t, fmt.Sprintf("sinks: {%s: {url: {file: %q}, table: shown}}\n", d.sink, urlFile)+Shop(Roomy, Hourly))
	s.Send(Crowd("a", 20, At("9h"), "/"))
	s.Clock.Set("10h1m")
	s.AwaitRows("hourly", 2)
	s.AwaitSample(`sink_up{sink="`+d.sink+`"}`, 0)
	WriteFile(t, filepath.Dir(urlFile), "url", d.url(d.address, d.name))
	s.AwaitSample(`sink_up{sink="`+d.sink+`"}`, 1)
	Equal(t, "the table", d.ask("SELECT measure, value FROM shown WHERE NOT partial ORDER BY measure"), "people|20\nviews|20")
}

func testMistakes(t *testing.T, d database) {
	s := newShop(t, d.settings())
	refuse := func(url, want string) {
		t.Helper()
		s.configure(fmt.Sprintf("%s: {url: %q}", d.sink, url))
		err := s.deliver()
		Contains(t, err, want)
		if strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("the error has a part of the password: %v", err)
		}
	}
	for _, stray := range []string{"secret%zz", "1/secret", "secret/secret"} {
		refuse(fmt.Sprintf("%s://127.0.0.1:%s@%s/%s", d.sink, stray, d.address, d.name), "percent-encode")
	}
	refuse("mysql://writer:secret@"+d.address, "the url must be like")
	if d.sink == "postgres" {
		d.ask("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
		refuse(d.url(d.address, "latin"), "encoding is LATIN1")
		return
	}
	refuse(d.url(d.address, d.name)+"?sslmode=secret", "only the parameters")
	d.ask("CREATE TABLE noisefloor_results (n UInt8) ENGINE = Memory")
	refuse(d.url(d.address, d.name), "some other table")
	if d.native != "" {
		mapped, wait := cutLine(t, d.native, cut{})
		refuse("clickhouse://"+mapped, "native protocol")
		wait()
	}
}
