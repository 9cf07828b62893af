// The manual's commands and examples, as a reader would type them.
//
// The language of a block of code says what is done with it. A page's sh blocks
// run in order, in one shell. A text block is output that the last sh block
// before it must print. A yaml block must be valid settings.

package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

type codeBlock struct{ language, text string }

// readPage takes a page's path from the top of the repository.
func readPage(page string) string { return string(Must(os.ReadFile("../../" + page))) }

// eachPage runs a subtest for each page that has a block in a language, and
// gives it all of the page's blocks.
func eachPage(t *testing.T, language string, check func(t *testing.T, page string, blocks []codeBlock)) {
	pages := []string{"README.md"}
	Check(t, fs.WalkDir(os.DirFS("../.."), "docs", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			pages = append(pages, path)
		}
		return err
	}))
	fenced := regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	for _, page := range pages {
		var blocks []codeBlock
		for _, match := range fenced.FindAllStringSubmatch(readPage(page), -1) {
			blocks = append(blocks, codeBlock{language: match[1], text: match[2]})
		}
		if slices.ContainsFunc(blocks, func(b codeBlock) bool { return b.language == language }) {
			t.Run(page, func(t *testing.T) { check(t, page, blocks) })
		}
	}
}

// shopOfTheManual is the configuration that the guides take for granted.
const shopOfTheManual = `
data_dir: data
datasets:
  - name: shop
    person: customer
    time: {field: ordered_at}
    budget: {period: 1d, epsilon: 10, delta: 1e-5}
    archive: {keep: 36500d}
    kafka: {brokers: ["127.0.0.1:9092"], topic: orders}
    fields: {country: public, event: public, key: public, quantity: internal, price: internal, latency: internal, card: {class: confidential, mask: fpe}}
metrics:
  - {name: buyers, dataset: shop, window: 1d, epsilon: 1, measures: [{name: buyers, kind: people}]}
`

// allSettingsOf reports whether every key of an example is a setting of T.
func allSettingsOf[T any](example map[string]any) bool {
	unknown := maps.Clone(example)
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		delete(unknown, name)
	}
	return len(unknown) == 0
}

// checkExample puts an example where it belongs in the shop's configuration, and compiles that.
func checkExample(t *testing.T, text string) error {
	var whole, example map[string]any
	Check(t, yaml.Unmarshal([]byte(shopOfTheManual), &whole))
	Check(t, yaml.Unmarshal([]byte(text), &example))
	dataset := whole["datasets"].([]any)[0].(map[string]any)
	switch {
	case allSettingsOf[config.Dataset](example):
		maps.Copy(dataset, example)
	case allSettingsOf[config.Metric](example):
		def := whole["metrics"].([]any)[0].(map[string]any)
		delete(def, "epsilon") // since the example may give a share
		maps.Copy(def, example)
	default:
		maps.Copy(whole, example)
		delete(dataset, "archive") // which a cluster would refuse
	}
	c, err := config.Parse("manual.yaml", Must(json.Marshal(whole)))
	if err != nil {
		return err
	}
	_, err = metric.CompileAll(c)
	return err
}

func TestTheManualsSettingsAreValid(t *testing.T) {
	eachPage(t, "yaml", func(t *testing.T, _ string, blocks []codeBlock) {
		for _, block := range blocks {
			forPrometheus := strings.HasPrefix(block.text, "- job_name")
			if block.language != "yaml" || forPrometheus {
				continue
			}
			if err := checkExample(t, block.text); err != nil {
				t.Errorf("%v, in:\n%s", err, block.text)
			}
		}
	})
}

// shell stands in for a reader's terminal. What would keep running goes to the
// background, on free ports. An HTTP error fails, and so does waiting for too long.
const shell = `set -eo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
curl() { command curl --silent --show-error --fail-with-body "$@"; }
sleep() { [ $SECONDS -lt 120 ] || exit 1; command sleep 0.1; }
make() { :; }
go() { :; }
noisefloor() {
  case $1 in
    serve)
      grep -q '^listen:' "$3" || printf 'listen: %s\nops_listen: %s\n' "$API" "$OPS" >> "$3"
      "$PROGRAM" "$@" 2> serve.log &
      until command curl -sf "$API/readyz"; do kill -0 $! || { cat serve.log; exit 1; }; sleep; done ;;
    worker) "$PROGRAM" "$@" & ;;
    *) "$PROGRAM" "$@" ;;
  esac
}
cp examples/orders.csv .
`

// Steps that a page assumes its reader to have taken.
const (
	stepUnconfigure = "rm noisefloor.yaml\n"
	stepRun         = "noisefloor run --from 2026-03-02 --to 2026-03-05 orders.csv\n"
	stepServe       = "noisefloor serve -c noisefloor.yaml\n"
	stepSend        = `curl -H "Authorization: Bearer $NOISEFLOOR_ADMIN_TOKEN" --data-binary @orders.csv $API/v1/datasets/shop/events` + "\n"
	stepCluster     = `{ grep -v archive: noisefloor.yaml; echo 'cluster: {secret: {env: NOISEFLOOR_CLUSTER_SECRET}}'; } > edited; mv edited noisefloor.yaml` + "\n"
	stepSamples     = `echo '{"mail":"ann@example.com"}' | gzip > events.jsonl.gz
echo '{"type":"record","name":"O","fields":[{"name":"email","type":"string"}]}' > order.avsc
`
)

var stepsBefore = map[string]string{
	"README.md":                 stepUnconfigure,
	"docs/tutorial.md":          stepUnconfigure,
	"docs/guides/access.md":     stepServe,
	"docs/guides/archive.md":    stepServe,
	"docs/guides/audit.md":      stepRun,
	"docs/guides/backup.md":     stepRun,
	"docs/guides/cluster.md":    stepCluster,
	"docs/guides/discovery.md":  stepSamples,
	"docs/guides/erasure.md":    stepServe + stepSend,
	"docs/guides/files.md":      stepUnconfigure,
	"docs/guides/http.md":       stepServe,
	"docs/guides/keys.md":       stepRun,
	"docs/guides/masking.md":    stepServe,
	"docs/guides/metrics.md":    stepServe,
	"docs/guides/monitoring.md": stepServe,
	"docs/guides/report.md":     stepRun + stepServe,
	"docs/guides/results.md":    stepRun + stepServe,
	"docs/guides/signin.md":     stepServe,
	"docs/reference/api.md":     stepServe,
}

// nextBlock is printed before each sh block, to tell their outputs apart.
const nextBlock = "=== the next block ==="

// runPage runs a page's sh blocks in a folder of their own, against servers of
// their own, and returns what each block printed.
func runPage(t *testing.T, page string, blocks []codeBlock) []string {
	dir := t.TempDir()
	api := FreeAddress()
	ops := FreeAddress()
	broker := NewBroker(t)
	broker.Produce(0, Event("ann", Day, "/"))
	local := strings.NewReplacer(
		"localhost:8750", api,
		"localhost:8751", ops,
		"127.0.0.1:8081", FreeAddress(),
		"127.0.0.1:9092", broker.Addresses[0],
		"topic: orders", "topic: "+broker.Name("orders"),
		"--topic orders", "--topic "+broker.Name("orders"),
		" &\n", "\n", // the shell's noisefloor does that, and waits until the service is ready
	)
	Check(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../../examples")))
	WriteFile(t, dir, "noisefloor.yaml", fmt.Sprintf("listen: %s\nops_listen: %s%s", api, ops, local.Replace(shopOfTheManual)))

	script := shell + stepsBefore[page]
	for _, block := range blocks {
		if block.language == "sh" {
			script += "echo '" + nextBlock + "'\n" + local.Replace(block.text)
		}
	}
	cmd := exec.Command("bash", "-c", script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "HOME="+dir, "XDG_CONFIG_HOME="+dir, "GORACE=atexit_sleep_ms=0",
		"PROGRAM="+Must(exec.LookPath("noisefloor")), "API="+api, "OPS="+ops,
		"NOISEFLOOR_ADMIN_TOKEN="+AdminToken, "NOISEFLOOR_TOKEN=", "NOISEFLOOR_URL=")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v, after:\n%s", err, output[max(0, len(output)-1500):])
	}
	return strings.Split(string(output), nextBlock)[1:]
}

func TestTheManualsCommandsWork(t *testing.T) {
	t.Parallel() // The tutorial waits for a window to close.
	Program(t, "curl")
	Program(t, "jq")
	eachPage(t, "sh", func(t *testing.T, page string, blocks []codeBlock) {
		t.Parallel()
		outputs := runPage(t, page, blocks)
		var printed string
		for _, block := range blocks {
			switch block.language {
			case "sh":
				printed = outputs[0]
				outputs = outputs[1:]
			case "text":
				if line := firstLineLacking(block.text, printed); line != "" {
					t.Errorf("the page shows\n%s\nbut its commands printed\n%s", line, printed)
				}
			}
		}
	})
}

// firstLineLacking returns the first shown line that was not printed, in its
// order, or "" if all were. A page may leave lines out, and marks that with "...".
func firstLineLacking(shown, printed string) string {
	rest := strings.Split(printed, "\n")
	for line := range strings.Lines(shown) {
		line = strings.TrimSpace(line)
		if line == "" || line == "..." {
			continue
		}
		at := slices.IndexFunc(rest, func(other string) bool { return sameButForNoise(line, other) })
		if at < 0 {
			return line
		}
		rest = rest[at+1:]
	}
	return ""
}

// A noisyNumber has the margin of its 95% interval.
type noisyNumber struct {
	value, margin float64
	lopsided      bool // as it is under a learned bound
}

var (
	numberInTable = regexp.MustCompile(`([\d.]+) (?:±([\d.]+)|\((-?[\d.]+) to ([\d.]+)\))(?: \*)?`)
	numberInJSON  = regexp.MustCompile(`"value":([\d.]+),"low":([\d.]+),"high":([\d.]+)`)
)

// splitNoise returns a line's noisy numbers, and the rest of it with single spaces.
func splitNoise(line string) (numbers []noisyNumber, rest string) {
	parse := func(text string) float64 { return Must(strconv.ParseFloat(text, 64)) }
	for _, match := range numberInTable.FindAllStringSubmatch(line, -1) {
		n := noisyNumber{value: parse(match[1])}
		if match[2] != "" {
			n.margin = parse(match[2])
		} else {
			n.margin = (parse(match[4]) - parse(match[3])) / 2
			n.lopsided = true
		}
		numbers = append(numbers, n)
	}
	for _, match := range numberInJSON.FindAllStringSubmatch(line, -1) {
		width := parse(match[3]) - parse(match[2])
		numbers = append(numbers, noisyNumber{value: parse(match[1]), margin: width / 2})
	}
	rest = numberInTable.ReplaceAllString(line, "±")
	rest = numberInJSON.ReplaceAllString(rest, "±")
	return numbers, strings.Join(strings.Fields(rest), " ")
}

// sameButForNoise lets a value lie nine margins from the one that is shown, which
// is within two of the truth. Seven margins are over 18 Laplace scales, so the
// manual's sixty values fail by luck less than once in a million runs. A margin
// follows from a bound, so where that is learned it need only be of the same order.
// One learned from a small crowd is five times the usual about once in a thousand runs.
func sameButForNoise(shown, printed string) bool {
	want, shownRest := splitNoise(shown)
	got, printedRest := splitNoise(printed)
	return shownRest == printedRest && slices.EqualFunc(want, got, func(want, got noisyNumber) bool {
		wider := max(got.margin, want.margin)
		times := 6.0
		if want.lopsided {
			times = 50
		}
		return math.Abs(got.value-want.value) <= 9*wider && wider <= times*min(got.margin, want.margin)
	})
}

func TestShownOutputMayDifferOnlyByNoise(t *testing.T) {
	const shown = "start  people\n...\nFR     134 ±3\n"
	for printed, lacking := range map[string]string{
		"start people\nDE 88 ±3\nFR 129 ±3":   "",
		"start people\nFR 129 (126 to 136) *": "",
		"start people\nFR 200 ±3":             "FR     134 ±3",
		"start people\nFR 134 ±30":            "FR     134 ±3",
		"start people\nDE 134 ±3":             "FR     134 ±3",
		"FR 134 ±3\nstart people":             "FR     134 ±3",
		"start buyers\nFR 134 ±3":             "start  people",
	} {
		Equal(t, "what is lacking from "+printed, firstLineLacking(shown, printed), lacking)
	}
}

// helps holds each command's help, since two tests read them all and each costs a process.
var helps sync.Map

// helpOf returns what a command prints for --help.
func helpOf(command ...string) string {
	name := strings.Join(command, " ")
	if help, ok := helps.Load(name); ok {
		return help.(string)
	}
	cmd := exec.Command("noisefloor", slices.Concat(command, []string{"--help"})...)
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	help := string(Must(cmd.Output()))
	helps.Store(name, help)
	return help
}

// paragraphOfHelp returns the lines under a title of --help, such as "Flags".
func paragraphOfHelp(help, title string) []string {
	_, after, _ := strings.Cut(help, "\n"+title+":\n")
	paragraph, _, _ := strings.Cut(after, "\n\n")
	return slices.Collect(strings.Lines(paragraph))
}

// linesFromHelp returns the lines that the reference must have for a command
// and those under it: each one's name, its usage and a row for each flag.
func linesFromHelp(command ...string) (lines []string) {
	help := helpOf(command...)
	if len(command) > 0 {
		heading := strings.Repeat("#", len(command)+1) + " noisefloor " + strings.Join(command, " ")
		usage := strings.TrimSpace(paragraphOfHelp(help, "Usage")[0])
		lines = append(lines, heading, usage)
		for _, line := range paragraphOfHelp(help, "Flags") {
			flag, meaning, _ := strings.Cut(strings.TrimSpace(line), "  ")
			if flag != "-h, --help" {
				lines = append(lines, fmt.Sprintf("| `%s` | %s |", strings.ReplaceAll(flag, "|", `\|`), strings.TrimSpace(meaning)))
			}
		}
	}
	for _, line := range paragraphOfHelp(help, "Available Commands") {
		name := strings.Fields(line)[0]
		if name != "help" && name != "completion" { // which every Cobra program has
			lines = append(lines, linesFromHelp(slices.Concat(command, []string{name})...)...)
		}
	}
	return lines
}

func TestTheReferenceOfCommandsAgreesWithHelp(t *testing.T) {
	t.Parallel()
	want := linesFromHelp()
	got := regexp.MustCompile("(?m)^(##+ |noisefloor |\\| `).*").FindAllString(readPage("docs/reference/commands.md"), -1)
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("the page has\n%s\nwhere --help gives\n%s", got[i], want[i])
		}
	}
	Equal(t, "the number of headings, usages and flags", len(got), len(want))
}

// The record of the released settings is held to the program by its own test.
func TestTheReferenceNamesEverySetting(t *testing.T) {
	reference := readPage("docs/reference/settings.md") + readPage("docs/reference/metrics.md") + readPage("docs/reference/masks.md")
	for _, path := range strings.Fields(string(Must(os.ReadFile("testdata/released/settings.txt")))) {
		name := path[strings.LastIndex(path, ".")+1:]
		asSetting := regexp.MustCompile("[`.{]" + name + "[`.:]")
		if !asSetting.MatchString(reference) {
			t.Errorf("the reference does not name the setting %s", path)
		}
	}
}

func TestTheReferenceListsEveryRoute(t *testing.T) {
	type openAPI struct{ Paths map[string]map[string]any }
	described := Decode[openAPI](Serve(t, Shop(Roomy)).Want(http.StatusOK, "GET /openapi.json", ""))
	var want []string
	for path, methods := range described.Paths {
		for method := range methods {
			want = append(want, "`"+strings.ToUpper(method)+" "+path+"`")
		}
	}
	got := regexp.MustCompile("`(GET|POST|PUT|PATCH|DELETE) /.*?`").FindAllString(readPage("docs/reference/api.md"), -1)
	slices.Sort(want)
	slices.Sort(got)
	Equal(t, "the routes", slices.Compact(got), want)
}
