package alert_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// matches returns each different match of a pattern's groups in a text, in order.
func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, strings.Join(match[1:], " "))
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// contentOf returns the files that fit a pattern, but for Go's tests.
func contentOf(pattern string) string {
	var all strings.Builder
	for _, file := range Must(filepath.Glob(pattern)) {
		if !strings.HasSuffix(file, "_test.go") {
			all.Write(Must(os.ReadFile(file)))
		}
	}
	return all.String()
}

func TestTheBuiltInAlertsTheRulesAndTheReferenceAgree(t *testing.T) {
	t.Parallel()
	source := contentOf("*.go")
	Empty(t, "alerts whose names this test cannot read", matches(`newCondition\(([^"n].*)`, source))
	// A service cannot say that it is down.
	builtIn := source + `newCondition("Down", critical`
	rules := contentOf("../../../examples/alerts.yml")
	Equal(t, "the rules and their severities",
		matches(`(?s)alert: Noisefloor(\w+).*?severity: (\w+)`, rules), matches(`newCondition\("(\w+)", (\w+)`, builtIn))

	reference := contentOf("../../../docs/reference/monitoring.md")
	alerts, _, _ := strings.Cut(reference, "## Prometheus metrics")
	firstColumn := strings.Join(matches(`(?m)^\| ([^|]+)\|`, alerts), "")
	Equal(t, "the reference's alerts", matches("`(\\w+)`", firstColumn), matches(`newCondition\("(\w+)"`, source))
	Equal(t, "the rules that are seen to fire",
		matches(`(?m)^ +- alertname: (\w+)`, contentOf("../../../examples/alerts_test.yml")), matches(`alert: (\w+)`, rules))

	served := contentOf("../ops/*.go")
	for _, metric := range matches(`noisefloor_(\w+)`, rules) {
		if !strings.Contains(served, `("`+metric+`"`) || !strings.Contains(reference, "`"+metric+"`") {
			t.Errorf("a rule uses %s, which is not served or is not in the reference", metric)
		}
	}
}
