// The manual's commands and examples, as a reader would type them.

package main

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func eachPage(t *testing.T, language string, check func(t *testing.T, page string, blocks []string)) {
	for _, file := range append(Must(filepath.Glob("../../docs/*.md")), "../../README.md") {
		var blocks []string
		for _, found := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(Must(os.ReadFile(file))), -1) {
			blocks = append(blocks, found[1])
		}
		if page := filepath.Base(file); blocks != nil {
			t.Run(page, func(t *testing.T) { check(t, page, blocks) })
		}
	}
}

// shopOfTheManual is what the pages take for granted.
const shopOfTheManual = `
data_dir: data
datasets:
  - name: shop
    person: customer
    time: {field: ordered_at}
    budget: {period: 1d, epsilon: 10, delta: 1e-5}
    archive: {keep: 36500d}
    kafka: {brokers: ["127.0.0.1:9092"], topic: orders}
    fields: {country: public, key: public, quantity: internal, price: internal, card: {class: confidential, mask: fpe}}
metrics:
  - {name: buyers, dataset: shop, window: 1d, epsilon: 1, measures: [{name: buyers, kind: people}]}
`

func has[T any](setting string) bool {
	return slices.ContainsFunc(reflect.VisibleFields(reflect.TypeFor[T]()), func(f reflect.StructField) bool { return strings.Split(f.Tag.Get("json"), ",")[0] == setting })
}

func TestTheManualsSettingsAreValid(t *testing.T) {
	eachPage(t, "yaml", func(t *testing.T, _ string, blocks []string) {
		for _, block := range slices.DeleteFunc(blocks, func(block string) bool { return strings.HasPrefix(block, "- job_name") }) { // that is Prometheus's
			var whole, part map[string]any
			Check(t, yaml.Unmarshal([]byte(shopOfTheManual), &whole))
			Check(t, yaml.UnmarshalWithOptions([]byte(block), &part, yaml.AllowDuplicateMapKey()))
			dataset := whole["datasets"].([]any)[0].(map[string]any)
			switch keys := slices.Sorted(maps.Keys(part)); {
			case part["window"] != nil:
				maps.Copy(whole["metrics"].([]any)[0].(map[string]any), part)
			case has[config.Dataset](keys[0]):
				maps.Copy(dataset, part)
			case has[config.Config](keys[0]):
				maps.Copy(whole, part)
				delete(dataset, "archive") // which a cluster would refuse
			default:
				whole["sinks"] = map[string]any{"redis": part}
			}
			c, err := config.Parse("manual.yaml", Must(json.Marshal(whole)))
			if err == nil {
				_, err = metric.CompileAll(c)
			}
			if err != nil {
				t.Errorf("%v, in:\n%s", err, block)
			}
		}
	})
}

// shell stands in for a reader's terminals: what would keep running goes to the
// background, on free ports, and an HTTP error fails.
const shell = `set -eo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
curl() { command curl --silent --show-error --fail-with-body "$@"; }
make() { :; }
go() { :; }
noisefloor() {
  case $1 in
    serve) [ -z "$SERVING" ] || return 0; SERVING=1
      grep -q '^listen:' "$3" || printf 'listen: %s\nops_listen: %s\n' "$API" "$OPS" >> "$3"
      "$PROGRAM" "$@" & until command curl -sf "$API/readyz"; do kill -0 $!; done ;;
    worker) "$PROGRAM" "$@" & ;;
    *) "$PROGRAM" "$@" ;;
  esac
}
`

func TestTheManualsCommandsWork(t *testing.T) {
	Program(t, "curl")
	Program(t, "jq")
	const serving = "noisefloor serve -c shop.yaml\n"
	before := map[string]string{
		"api.md":       serving,
		"archive.md":   "echo '{dataset: shop, window: 1d, epsilon: 1, measures: [{name: n, kind: people}]}' > basket.yaml\nnoisefloor run --from 2026-03-02 --to 2026-03-05 orders.csv\n",
		"audit.md":     "noisefloor run --from 2026-03-02 --to 2026-03-05 orders.csv\n",
		"cluster.md":   "echo 'cluster: {secret: {env: NOISEFLOOR_CLUSTER_SECRET}}' > noisefloor.yaml; grep -v archive: shop.yaml >> noisefloor.yaml\n",
		"discovery.md": `echo '{"mail":"ann@example.com"}' | gzip > events.jsonl.gz; echo '{"type":"record","name":"O","fields":[{"name":"email","type":"string"}]}' > order.avsc` + "\n",
		"inputs.md":    "rm noisefloor.yaml\n",
		"masking.md":   serving,

		"getting-started.md": "rm shop.yaml\n", "README.md": "rm shop.yaml\n",
	}
	eachPage(t, "sh", func(t *testing.T, page string, blocks []string) {
		t.Parallel()
		dir, b, api := t.TempDir(), NewBroker(t), FreeAddress()
		b.Produce(0, Event("ann", Day, "/"))
		local := strings.NewReplacer("127.0.0.1:9092", b.Addresses[0], "topic: orders", "topic: "+b.Name("orders"), "--topic orders", "--topic "+b.Name("orders"),
			"localhost:8750", api, " &\n", "\n", "127.0.0.1:8081", FreeAddress())
		Check(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../../examples")))
		WriteFile(t, dir, "shop.yaml", local.Replace(shopOfTheManual))
		cmd := exec.Command("bash", "-c", shell+"cp examples/orders.csv .; cp shop.yaml noisefloor.yaml\n"+before[page]+local.Replace(strings.Join(blocks, "")))
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir, "XDG_CONFIG_HOME="+dir, "GORACE=atexit_sleep_ms=0", "PROGRAM="+Must(exec.LookPath("noisefloor")),
			"API="+api, "OPS="+FreeAddress(), "NOISEFLOOR_ADMIN_TOKEN="+AdminToken)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v, after:\n%s", err, output[max(0, len(output)-1500):])
		}
	})
}
