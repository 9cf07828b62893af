package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// monthly is one way to bound a count by page in windows of a minute.
type monthly struct{ name, accounting, ofMetric, ofMeasure string }

var monthlies = []monthly{
	{"typed, per: period", "basic", "per: period, epsilon: 50, max_cells: 4", ", max_events: 2"},
	{"typed, per: window", "basic", "per: window, epsilon: 8, delta: 1e-6, max_cells: 1", ", max_events: 2"},
	{"learned, per: period", "zcdp", "per: period, share: 0.001", ""},
	{"learned, per: window", "zcdp", "per: window, share: 0.0005", ""},
}

func (m monthly) configuration() string {
	return fmt.Sprintf(`data_dir: data
keys: {dir: keys}
datasets:
  - name: web
    person: user
    time: {field: ts}
    budget: {period: 1d, epsilon: 100000, delta: 0.01, accounting: %s}
    fields: {page: {class: public}}
metrics:
  - {name: views, dataset: web, window: 1m, %s, group_by: [page], measures: [{name: views, kind: count%s}]}
`, m.accounting, m.ofMetric, m.ofMeasure)
}

// month compares the peak memory of a run over 30 days with that of one over 3.
func (b *bench) month() error {
	daily := b.events / 50
	files := map[int]string{}
	for _, days := range []int{3, 30} {
		files[days] = b.path(fmt.Sprintf("days-%d.jsonl", days))
		defer os.RemoveAll(files[days])
		if err := writeDays(files[days], days, daily); err != nil {
			return err
		}
	}
	fmt.Printf("Peak memory of a run in windows of a minute, with %d events a day in no order\n", daily)
	for _, m := range monthlies {
		peaks := map[int]float64{}
		for days, file := range files {
			c, err := b.fresh(m.configuration())
			if err != nil {
				return err
			}
			to := dayStart.AddDate(0, 0, days).Format(time.DateOnly)
			_, peak, err := timed(filepath.Join(b.bin, "noisefloor"), "run", "-c", c, "--from", dayFrom, "--to", to, file)
			if err != nil {
				return err
			}
			peaks[days] = float64(peak) / (1 << 20)
		}
		verdict(fmt.Sprintf("%s: 30 days (%.0f MiB), beside 3", m.name, peaks[30]), peaks[30]/peaks[3], "x", "<=", 3)
	}
	return nil
}

// writeDays writes events at random times. There are few enough pages for some to show in each minute.
func writeDays(path string, days, daily int) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w := newWorkload(10*daily, 20)
	out := bufio.NewWriterSize(f, 1<<20)
	for range days * daily {
		at := dayStart.Add(time.Duration(w.random.IntN(days*86400)) * time.Second)
		_, _ = out.Write(w.next(out.AvailableBuffer(), at)) // Flush reports any failure
	}
	return errors.Join(out.Flush(), f.Close())
}
