package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"
)

const (
	shopPeople = 1_000_000
	shopDays   = 30
	shopTo     = "2026-04-01" // that many days after dayFrom
)

// kindsOfMetric is the settings of each kind that the part kinds times. The first is the one to compare with.
var kindsOfMetric = []struct{ name, settings string }{
	{"a plain count", "window: 1d, measures: [{name: m, kind: count}]"},
	{"a count with a where", `window: 1d, measures: [{name: m, kind: count, where: event == "buy"}]`},
	{"a ratio", `window: 1d, measures: [{name: a, kind: people}, {name: b, kind: people, where: event == "buy"}, {name: m, kind: ratio, of: b, to: a}]`},
	{"a funnel of three steps", `window: 1d, measures: [{name: m, kind: funnel, within: 1h, steps: [` +
		`{name: a, where: event == "view"}, {name: b, where: event == "cart"}, {name: c, where: event == "buy"}]}]`},
	{"retention after 1 and 7 days", "window: 1d, measures: [{name: m, kind: retention, after: [1d, 7d]}]"},
	{"a count with totals", "window: 1d, totals: true, measures: [{name: m, kind: count}]"},
	{"people in 30 sliding days", "window: 30d, every: 1d, measures: [{name: m, kind: people}]"},
	{"a count in 7 sliding days", "window: 7d, every: 1d, measures: [{name: m, kind: count}]"},
}

func shopWith(settings string) string {
	return `data_dir: data
keys: {dir: keys}
datasets:
  - name: shop
    person: user
    time: {field: ts}
    budget: {period: 1d, epsilon: 1, delta: 1e-5, accounting: zcdp}
    fields: {event: public, platform: public}
metrics:
  - {name: m, dataset: shop, share: 1, group_by: [platform], ` + settings + "}\n"
}

// shopFile has visits of four events each, by a million people over a month.
func (b *bench) shopFile() (string, error) {
	const visit = 4
	random := rand.New(rand.NewPCG(3, 4))
	var person int
	return b.generate(fmt.Sprintf("shop-%d.jsonl", b.events), b.events, func(dst []byte, i int, at time.Time) []byte {
		if i%visit == 0 { // everyone comes once, if there are events enough, and the rest at random
			person = random.IntN(shopPeople)
			if first := i / visit; first%2 == 0 {
				person = first / 2 % shopPeople
			}
		}
		at = dayStart.Add(shopDays * at.Sub(dayStart))
		event := []string{"view", "view", "cart", "buy"}[random.IntN(1+i%visit)]
		return fmt.Appendf(dst, `{"user":"u%08d","ts":"%s","event":"%s","platform":"p%d"}`+"\n", person, at.Format(time.RFC3339), event, person%5)
	})
}

// kinds times each kind of metric in run, and gives its peak memory.
func (b *bench) kinds() error {
	file, err := b.shopFile()
	if err != nil {
		return err
	}
	peaks := map[string]int64{}
	var contenders []contender
	for _, kind := range kindsOfMetric {
		contenders = append(contenders, contender{kind.name, func(file string) (time.Duration, int64, error) {
			c, err := b.fresh(shopWith(kind.settings))
			if err != nil {
				return 0, 0, err
			}
			took, peak, err := timed(filepath.Join(b.bin, "noisefloor"), "run", "-c", c, "--from", dayFrom, "--to", shopTo, "--format", "jsonl", file)
			peaks[kind.name] = max(peaks[kind.name], peak)
			return took, peak, err
		}})
	}

	fmt.Printf("%d events of a million people over %d days, in run, whole process, median of %d\n", b.events, shopDays, b.rounds)
	t, err := b.race(file, contenders)
	if err != nil {
		return err
	}
	plain := kindsOfMetric[0].name
	for _, kind := range kindsOfMetric[1:] {
		verdict("speed of "+kind.name, t[plain]/t[kind.name], "x", ">=", 0.5)
	}
	for _, kind := range kindsOfMetric {
		note("peak memory of "+kind.name, float64(peaks[kind.name])/(1<<20), " MiB")
	}
	return nil
}
