package formula

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// BenchmarkOperators runs each operator on its worst operands, and reports the time
// over the declared work, which should be below 1.
func BenchmarkOperators(b *testing.B) {
	random := rand.New(rand.NewPCG(9, 10))
	// Text of the greatest length, in an order that the processor cannot predict.
	mixed := func(pieces ...string) string {
		var text strings.Builder
		for text.Len() < testMaxText-4 {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		return text.String()
	}
	var numbers []string
	for i := range 300 {
		numbers = append(numbers, fmt.Sprint(i*7))
	}
	id := "1" + strings.Repeat("7", 307)
	r := record{
		"huge": "1.7e308", "tiny": "3e-320", "near1": "1.0000000000000002", "odd": "-4.6e18", "awkward": "1.2345678901234567e-9",
		"id": id + "1", "id2": id + "2", "yes": "true", "half": strings.Repeat("a", 2048),
		"as": strings.Repeat("a", testMaxText), "as2": strings.Repeat("a", testMaxText), "ab": mixed("a", "b"),
		"sparse": strings.Repeat("abcdefgh", testMaxText/8), "needle": strings.Repeat("a", 2047) + "b",
		"scripts": mixed("a", "é", "Ж", "Ⱥ", "ǅ", "中", "😀"), "far": mixed("中", "ก", "ᚠ", "ꙮ", "あ", "한", "ḁ", "ⴀ"),
		"time": "2999-10-27T01:30:00Z", "spaced": "/" + strings.Repeat("a", 4000) + strings.Repeat("\u00a0", 14) + "?",
		"cased": mixed("é", "Ж", "ǆ", "ω", "ա", "ž"),
	}
	for _, c := range []struct{ name, source string }{
		{"steps", strings.Repeat("!yes || ", 50) + "yes"},
		{"sum", strings.Repeat("tiny + ", 50) + "tiny"},
		{"product", "tiny" + strings.Repeat(" * near1 / near1", 25)},
		{"remainder", "huge % tiny > 0"},
		{"remainder of an id", "id % 1000003 > 0"},
		{"power", "near1 ** (odd / 1000 + 0.3) + near1 ** odd > 0"},
		{"rounding", "round(ceil(floor(int(abs(awkward))))) > 0"},
		{"order of ids", "id <= id2 && min(id, id2) == id"},
		{"derived", "d0 > 0"},
		{"number label", "awkward * 1"},
		{"id label", "-id"},
		{"set of numbers", "id in [" + id + "1, " + strings.Join(numbers, ",") + "]"},
		{"set of texts", "half in ['" + r["half"] + "', '" + strings.Join(numbers[:200], "','") + "']"},
		{"equal text", "as == as2"},
		{"order of text", "lower(as) < as2"},
		{"join", "half + lower(half) == ''"},
		{"trim", "trim('" + strings.Repeat("\u00a0 ", 1300) + "') == ''"},
		{"len", "len(scripts + '') > 0"},
		{"contains, dense", "as contains '" + strings.Repeat("a", 30) + "b'"},
		{"contains, mixed", "ab contains '" + strings.Repeat("ab", 15) + "c'"},
		{"contains, sparse", "sparse contains 'abcdefghabcdefghabcdefghabcdefX'"},
		{"contains, long", "as contains needle"},
		{"contains, long and mixed", "ab contains '" + strings.Repeat("ab", 20) + "'"},
		{"second case", "upper(lower(cased)) == ''"},
		{"composing", "lower(upper('" + strings.Repeat("\u0323\u0301\u0344ǖ\u0f73", 20) + "'))"},
		{"calendar", "year() + month() + day() + weekday()"},
		{"bucket", "bucket(tiny, 0.3) > 0"},
		{"bucket between edges", "bucket(near1, [" + strings.Join(numbers, ",") + "])"},
		{"prefix", "prefix(scripts, 256)"},
		{"host", "host(as)"},
		{"path", "path(spaced)"},
		{"missing", strings.Repeat("(", 20) + "(near1 + 1)" + strings.Repeat(" ?? 0)", 20) + " > 0"},
		{"automaton", "ab matches 'a[ab]{9}c'"},
		{"automaton, scripts", "scripts matches '(?i)bot|crawl'"},
		{"automaton, far classes", `far matches '\\pL\\d'`},
		{"regexp", "ab matches '(a|b)*a([ab]?){40}[ab]{20}c'"},
		{"regexp, classes", `far matches '\\pL{200}\\d|a.{20}b'`},
	} {
		b.Run(c.name, func(b *testing.B) {
			derived := map[string]string{"x": c.source, "d20": "near1"}
			for i := range 20 {
				derived[fmt.Sprint("d", i)] = fmt.Sprintf("d%d + 1", i+1)
			}
			compiler := r.compiler(derived)
			label, err := compiler.Label("x")
			if err != nil {
				b.Fatal(err)
			}
			e := r.event(compiler)

			// The quickest of many short rounds is one that nothing interrupted.
			const round = 20
			quickest := time.Hour
			for b.Loop() {
				start := time.Now()
				for range round {
					e.Begin(e.slots)
					label.Text(e)
				}
				quickest = min(quickest, time.Since(start))
			}
			if e.Fault.Reason != drop.None {
				b.Fatal(e.Fault.Reason)
			}
			measured := float64(quickest) / round
			b.ReportMetric(measured, "ns/op")
			b.ReportMetric(measured/float64(compiler.Work()), "measured/declared")
		})
	}
}
