// The house rules that are about the shape of the code.

package rules_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/noisefloor-dp/noisefloor/"

// list returns a field of go list, such as Imports or Deps, for each package.
func list(t *testing.T, field string) map[string][]string {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "")) {
		words := strings.Fields(line)
		packages[words[0]] = words[1:]
	}
	return packages
}

// onlyUses fails unless each of the packages exists and uses nothing that is banned.
func onlyUses(t *testing.T, uses map[string][]string, packages string, banned func(string) bool) {
	for name := range strings.FieldsSeq(packages) {
		if uses[name] == nil {
			t.Errorf("there is no package %s", name)
		}
		for _, used := range uses[name] {
			if banned(used) {
				t.Errorf("%s reaches %s", name, used)
			}
		}
	}
}

func TestWhatAnswersReadersCanReachNoEventAllowanceOrAccumulator(t *testing.T) {
	deps := list(t, "Deps")
	const readers = "sink sink/redis sink/kafka sink/file internal/publish/results internal/publish/rows internal/publish/deliver internal/service/dashboard" +
		" internal/publish/paged internal/publish/table internal/publish/table/postgres internal/publish/table/clickhouse"
	harmless := strings.Fields(readers + " internal/base/tails internal/base/wait internal/base/wire")
	onlyUses(t, deps, readers, func(used string) bool {
		_, ours := deps[used]
		return ours && !slices.Contains(harmless, used)
	})
}

func TestTheCoreDoesNoIO(t *testing.T) {
	onlyUses(t, list(t, "Imports"), "window mechanism budget", func(used string) bool {
		root, _, _ := strings.Cut(used, "/")
		return slices.Contains([]string{"os", "io", "net", "log", "syscall", "sink"}, root) || strings.Contains(used, "pebble")
	})
}

func TestRiskyImportsStayInOnePlace(t *testing.T) {
	allowed := map[string]string{
		"github.com/cockroachdb/pebble/v2":                   "internal/store",
		"github.com/google/differential-privacy/go/v3/noise": "experiments/plaindp experiments/bench",
		// Its aggregators hold true values, and draw anew when they are restored.
		"github.com/google/differential-privacy/go/v3/dpagg": "experiments/plaindp",
		"internal/testkit": "",
		// These can be seeded, so they may make serving noise and made-up events only. Package discrete keys ChaCha8 from crypto/rand.
		"math/rand/v2": "sink internal/cli/demo internal/base/discrete internal/testkit experiments/bench experiments/accuracy experiments/agreement",
		"math/rand":    "",
	}
	for name, imports := range list(t, "Imports") {
		for _, used := range imports {
			if users, risky := allowed[used]; risky && !slices.Contains(strings.Fields(users), name) {
				t.Errorf("%s imports %s", name, used)
			}
		}
	}
}

func TestTheTopLevelStaysSmall(t *testing.T) {
	allowed := strings.Fields("cmd window mechanism budget sink experiments internal docs examples go.mod go.sum Makefile README.md bin")
	entries, err := os.ReadDir("../../..")
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".") && !slices.Contains(allowed, e.Name()) {
			t.Errorf("%s does not belong at the top", e.Name())
		}
	}
}
