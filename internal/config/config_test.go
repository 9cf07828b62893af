package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

const shop = "name: shop, person: id, time: ts, budget: {epsilon: 1}"

func parse(source string) (*Config, error) {
	return Parse(filepath.Join("etc", "n.yaml"), []byte(strings.ReplaceAll(source, "SHOP", shop)))
}

func mustParse(t *testing.T, source string) *Config {
	t.Helper()
	c, err := parse(source)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAMistakeComesWithItsFileItsLineAndTheFix(t *testing.T) {
	fixture, err := os.ReadFile("testdata/mistakes.txt")
	if err != nil {
		t.Fatal(err)
	}
	cases := strings.Split(string(fixture), "\n== ")[1:]
	cases = append(cases, // and those that would not show in a fixture:
		"2: this line is not UTF-8; save the file as UTF-8\n#\nlisten: Espa\xf1a",
		"1: not valid YAML: unexpected key name; the line has a no-break space\nlisten:\u00a0a\nkeys:\n  dir: k")
	for _, c := range cases {
		want, source, _ := strings.Cut(c, "\n")
		_, err := parse(source)
		if _, ok := errors.AsType[*Error](err); !ok || !strings.HasPrefix(err.Error(), filepath.Join("etc", "n.yaml")+":"+want) {
			t.Errorf("%s\n got %v\nwant %s", source, err, want)
		}
	}
}

func TestSettingsHaveTheirDefaultsAndAreReadAsTyped(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	c := mustParse(t, `
keys: {dir: ~/keys}
limits: {max_state: 2GiB, keep_releases: 30d, max_cells: 1_000}
sinks: {file: out.jsonl}
datasets:
  - &first {SHOP, max_label: 9, grace: , input: {delimiter: tab}}
  - &base
    name: web
    person: 007
    k: 0
    grace: 0s
    time: {field: [day, clock], zone: Asia/Tokyo, format: "%F %R"}
    budget: {period: 1mo, epsilon: 1e-1}
  - <<: [*base, *first]
    name: app
    time: {field: ts}
metrics:
  - group_by: country
    groups: [NO, 007, [1.50], !!str true]
    where: >-
      a > 0
      && b
`)
	plain, web, app := c.Dataset("shop"), c.Dataset("web"), c.Dataset("app")
	for name, pair := range map[string][2]any{
		"paths":    {[]Path{c.DataDir, c.Sinks.File.Path, c.Keys.Dir}, []Path{"etc/data", "etc/out.jsonl", Path(home + "/keys")}},
		"limits":   {[]any{c.Limits.MaxState, c.Limits.KeepReleases.Hours(), c.Limits.MaxCells}, []any{Bytes(2 << 30), 720.0, 1000}},
		"defaults": {[]any{*plain.K, plain.SendersGrace(), plain.MaxFuture.Duration, plain.Time.Zone.String()}, []any{5, 10 * time.Second, 5 * time.Minute, "UTC"}},
		"zeros":    {[]any{*web.K, web.Grace.Seconds()}, []any{0, 0.0}},
		"input":    {[]any{plain.Input.Delimiter, web.Time.Field, web.Time.Format}, []any{"\t", []string{"day", "clock"}, "%Y-%m-%d %H:%M"}},
		"merged":   {[]any{app.Person.String(), app.Budget.Epsilon, app.Time.Zone.String(), app.MaxLabel}, []any{"007", 0.1, "UTC", 9}},
		"metric":   {c.Metrics[0], Metric{GroupBy: []string{"country"}, Groups: [][]Label{{"NO"}, {"007"}, {"1.50"}, {"true"}}, Where: "a > 0 && b"}},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("%s: got %v, want %v", name, pair[0], pair[1])
		}
	}
}

func TestAFileIsLoadedAsEditorsSaveIt(t *testing.T) {
	source := "---\n# Café\ndatasets:\n  - {" + shop + "}\n"
	utf16 := "\xff\xfe"
	for _, r := range source {
		utf16 += string([]byte{byte(r), 0})
	}
	for _, saved := range []string{"\ufeff" + source, strings.ReplaceAll(source, "\n", "\r\n"), utf16} {
		file := filepath.Join(t.TempDir(), "n.yaml")
		if err := os.WriteFile(file, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if c, err := Load(file); err != nil || c.Dataset("shop") == nil {
			t.Errorf("%q: %v", saved, err)
		}
	}
	if _, err := Load("absent.yaml"); err == nil || !strings.Contains(err.Error(), "noisefloor init") {
		t.Errorf("an absent file gives %v", err)
	}
}

func TestAMetricMayBeWrittenInJSON(t *testing.T) {
	m, err := ParseMetric("m.json", []byte(`{"name":"a","epsilon":1e-1,"delta":null,"groups":[[200]]}`))
	if want := (Metric{Name: "a", Epsilon: 0.1, Groups: [][]Label{{"200"}}}); err != nil || !reflect.DeepEqual(m, want) {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestTheReleaserIsByDefaultAtOpsListen(t *testing.T) {
	for listen, want := range map[string]string{"127.0.0.1:9": "http://127.0.0.1:9", "0.0.0.0:9": "https://127.0.0.1:9"} {
		c := mustParse(t, "ops_listen: "+listen+"\ntls: {cert_file: c, key_file: k}\ncluster: {secret: {env: S}}\ndatasets: [{SHOP, kafka: {brokers: [b], topic: t}}]")
		if c.Cluster.Releaser != want {
			t.Errorf("got %s, want %s", c.Cluster.Releaser, want)
		}
	}
}
