package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

const (
	pages   = 10_000
	dayFrom = "2026-03-02"
	dayTo   = "2026-03-03"
)

var dayStart = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// workload draws people and pages from Zipf's law, with P(k) in proportion to (10+k)^-1.1.
type workload struct {
	random        *rand.Rand
	people, pages *rand.Zipf
}

func newWorkload(people, pages int) workload {
	random := rand.New(rand.NewPCG(1, 2))
	return workload{random, rand.NewZipf(random, 1.1, 10, uint64(people-1)), rand.NewZipf(random, 1.1, 10, uint64(pages-1))}
}

func (w workload) next(dst []byte, at time.Time) []byte {
	return appendEvent(dst, w.people.Uint64(), w.pages.Uint64(), at, w.random.IntN(900)+100)
}

// appendEvent appends one line of 92 bytes.
func appendEvent(dst []byte, person, page uint64, at time.Time, ms int) []byte {
	return fmt.Appendf(dst, `{"user":"u%08d","ts":"%s","page":"/page/%04d","ms":%d,"device":"tv"}`+"\n", person, at.UTC().Format(time.RFC3339), page, ms)
}

// generate writes a file of events spread over one day, unless it is there already.
func (b *bench) generate(name string, events int, next func(dst []byte, i int, at time.Time) []byte) (string, error) {
	path := b.path(name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	f, err := os.Create(path + ".part")
	if err != nil {
		return "", err
	}
	out := bufio.NewWriterSize(f, 1<<20)
	for i := range events {
		_, _ = out.Write(next(out.AvailableBuffer(), i, dayStart.Add(24*time.Hour/time.Duration(events)*time.Duration(i)))) // Flush reports any failure
	}
	return path, errors.Join(out.Flush(), f.Sync(), f.Close(), os.Rename(path+".part", path))
}

func (b *bench) zipfFile(events int) (string, error) {
	w := newWorkload(events/10, pages)
	return b.generate(fmt.Sprintf("zipf-%d.jsonl", events), events, func(dst []byte, _ int, at time.Time) []byte { return w.next(dst, at) })
}

// configuration is the benchmark's dataset, with further settings, and so many
// metrics. Each after the first differs from it in its bounds.
func configuration(top, dataset, window string, metrics int) string {
	var b strings.Builder
	fmt.Fprintf(&b, `data_dir: data
keys: {dir: keys}
%s
datasets:
  - name: web
    person: user
    time: {field: ts}
    budget: {period: 1d, epsilon: 1000000, delta: 0.01}
    fields: {page: {class: public}}
    %s
metrics:
`, top, dataset)
	for i := range metrics {
		fmt.Fprintf(&b, "  - {name: views%d, dataset: web, %s, group_by: [page], max_cells: 4, measures: [{name: views, kind: count, max_events: %d}]}\n", i, window, 2+i)
	}
	return b.String()
}

const daily = "window: 1d, epsilon: 1, delta: 1e-5"
