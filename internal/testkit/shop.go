package testkit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// Roomy is dataset settings whose budget refuses little and whose k hides little.
const Roomy = "k: 0, budget: {period: 1d, epsilon: 1000, delta: 0.01}"

// Hourly is the settings of a metric that counts people and their first three events.
const Hourly = "name: hourly, window: 1h, epsilon: 100, max_cells: 2, renoise: 0, " +
	"measures: [{name: people, kind: people}, {name: views, kind: count, max_events: 3}]"

// Shop returns a configuration with one dataset, shop. The settings of that and
// of each metric are in YAML's flow style, without their braces. Unless they say
// otherwise, every window closes ten seconds after its end.
func Shop(dataset string, metrics ...string) string {
	if !strings.Contains(dataset, "grace:") {
		dataset = "grace: 10s, " + dataset
	}
	text := `data_dir: data
keys: {dir: keys}
listen: 127.0.0.1:0
ops_listen: 127.0.0.1:0
datasets:
  - {name: shop, person: user, time: {field: ts}, fields: {page: public, amount: internal, email: confidential}, ` + dataset + "}\nmetrics:\n"
	for _, m := range metrics {
		text += "  - {dataset: shop, " + m + "}\n"
	}
	return text
}

// Event returns one event of the shop, as a line of JSON.
func Event(user string, at time.Time, page string) string {
	return fmt.Sprintf(`{"user":%q,"ts":%q,"page":%q,"amount":10,"email":"%[1]s@example.com"}`+"\n", user, at.UTC().Format(time.RFC3339), page)
}

// Crowd returns an event for each of n people, whose ids start with name.
func Crowd(name string, n int, at time.Time, page string) string {
	var lines strings.Builder
	for i := range n {
		lines.WriteString(Event(fmt.Sprint(name, i), at, page))
	}
	return lines.String()
}

// NoNoise lets a test see exactly what was added up.
func NoNoise(mechanism.Draw) int64 { return 0 }

// Brief writes rows as tests expect them, as in "09:00 /home people=3; 10:00 lost".
func Brief(rows []sink.Row) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		words := append([]string{row.Start.Format("15:04")}, slices.Sorted(maps.Values(row.Group))...)
		for _, name := range slices.Sorted(maps.Keys(row.Values)) {
			words = append(words, fmt.Sprint(name, "=", row.Values[name].Value))
		}
		if row.Status != sink.Released {
			words = append(words, string(row.Status))
		}
		if row.Partial {
			words = append(words, "partial")
		}
		lines[i] = strings.Join(words, " ")
	}
	return strings.Join(lines, "; ")
}

// With returns settings with some text replaced.
func With(settings string, oldNew ...string) string {
	return strings.NewReplacer(oldNew...).Replace(settings)
}
