package config

import (
	"strings"
	"testing"
)

func TestAMistakeInADiscoveryRuleComesWithTheFix(t *testing.T) {
	for setting, want := range map[string]string{
		`rules: [{pattern: a}]`:                      "discovery.rules[0].kind: name what the rule finds",
		`rules: [{kind: none, name: a}]`:             "discovery.rules[0].kind: a rule only adds findings",
		`rules: [{kind: a}]`:                         "discovery.rules[0]: give a regular expression",
		`rules: [{kind: a, name: '('}]`:              "discovery.rules[0].name: error parsing regexp",
		`rules: [{kind: a, pattern: '\d*'}]`:         "discovery.rules[0].pattern: it matches empty text",
		`rules: [{kind: a, name: a, class: publik}]`: `discovery.rules[0].class: "publik" is not known; did you mean "public"?`,
		`overrides: {a.b: emial}`:                    `discovery.overrides.a.b: "emial" is not known; did you mean "email"?`,
	} {
		if _, err := parse("datasets: [{SHOP}]\ndiscovery: {" + setting + "}"); err == nil || !strings.Contains(err.Error(), "n.yaml:2: "+want) {
			t.Errorf("%s:\n got %v\nwant %s", setting, err, want)
		}
	}
}

func TestARulesPatternJoinsTheSearch(t *testing.T) {
	c := mustParse(t, `
datasets: [{SHOP}]
discovery:
  rules: [{kind: staff_id, pattern: '\bE\d{4}\b'}, {kind: badge, name: badge}]
  overrides: {who: staff_id, host: none}
`)
	if got := string(c.Discovery.Finder().Scrub(nil, []byte("E1234 at 192.0.2.1"))); got != "[staff_id] at [ip]" {
		t.Error(got)
	}
}
