package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
)

// readQueries are what readers ask of one release. START stands for its start, and HALF for half of its cells.
var readQueries = []string{
	"top=10",
	"limit=1",
	"top=10&by=time",
	"top=10&by=pace",
	"limit=1&cursor=START.HALF",
	"group=page:/page/0123",
}

// readers times small answers from a large release beside the same from a small one, and then long trailing sums.
func (b *bench) readers() error {
	large := b.events / 10
	fmt.Printf("A few rows of a release of %d cells, beside one of 1,000, over HTTP\n", large)
	inSmall, err := b.timeReads(1000)
	if err != nil {
		return err
	}
	inLarge, err := b.timeReads(large)
	if err != nil {
		return err
	}
	for i, query := range readQueries {
		got := inLarge[i]
		verdict(fmt.Sprintf("%s, after a start (%.1f ms)", query, got.first*1000), got.first/inSmall[i].first, "x", "<=", 10)
		verdict(fmt.Sprintf("%s, again (%.1f ms)", query, got.again*1000), got.again/inSmall[i].again, "x", "<=", 10)
	}
	return b.trailing()
}

// readTimes is the seconds that a query takes as a service's first, and from then on. Both are medians.
type readTimes struct{ first, again float64 }

func (b *bench) timeReads(cells int) ([]readTimes, error) {
	// Two people are in every cell, and a third in some.
	file, err := b.generate(fmt.Sprintf("cells-%d.jsonl", cells), cells*5/2, func(dst []byte, i int, at time.Time) []byte {
		cell := i % cells
		return appendEvent(dst, uint64(i), uint64(cell/4), at, 100+cell*7919%900)
	})
	if err != nil {
		return nil, err
	}
	const metric = `window: 1d, group_by: [page, ms], measures: [{name: views, kind: count, max_events: 2},
      {name: time, kind: sum, field: ms, min_total: 0, max_total: 1000}, {name: pace, kind: ratio, of: time, to: views}]`
	s, err := b.released(metric, file, dayTo)
	if err != nil {
		return nil, err
	}
	var times []readTimes
	for _, query := range readQueries {
		query = strings.NewReplacer("START", fmt.Sprint(dayStart.Unix()), "HALF", fmt.Sprint(cells/2)).Replace(query)
		took, err := b.timeRead(s, query)
		if err != nil {
			return nil, err
		}
		times = append(times, took)
	}
	return times, nil
}

func (b *bench) timeRead(s *served, query string) (readTimes, error) {
	var firsts, laters []float64
	for range max(b.rounds, 3) {
		if err := b.start(s); err != nil {
			return readTimes{}, err
		}
		for i := range 21 {
			start := time.Now()
			page, err := s.page(query)
			took := time.Since(start).Seconds()
			if err == nil && (len(page.Rows) == 0 || len(page.Rows[0].Values) == 0) {
				err = fmt.Errorf("%s gave no values", query)
			}
			switch {
			case err != nil:
				stop(s.cmd)
				return readTimes{}, err
			case i == 0:
				firsts = append(firsts, took)
			default:
				laters = append(laters, took)
			}
		}
		stop(s.cmd)
	}
	return readTimes{quantile(firsts, 0.5), quantile(laters, 0.5)}, nil
}

// trailing reads every page of 31 days of minutes, as they are and as trailing sums.
func (b *bench) trailing() error {
	const windows, groups = 31 * 24 * 60, 2
	file, err := b.generate("minutes.jsonl", windows*groups*2, func(dst []byte, i int, _ time.Time) []byte {
		return appendEvent(dst, uint64(i), uint64(i%groups), dayStart.Add(time.Duration(i/(groups*2))*time.Minute), 100)
	})
	if err != nil {
		return err
	}
	const metric = "window: 1m, group_by: [page], measures: [{name: views, kind: count, max_events: 2}]"
	s, err := b.released(metric, file, dayStart.AddDate(0, 0, 31).Format(time.DateOnly))
	if err != nil {
		return err
	}
	if err := b.start(s); err != nil {
		return err
	}
	defer stop(s.cmd)
	fmt.Printf("Every page of %d one-minute windows of %d groups\n", windows, groups)
	var plain float64
	for _, reach := range []string{"", "7d", "30d"} {
		start := time.Now()
		var rows int
		query := url.Values{}
		if reach != "" {
			query.Set("trailing", reach)
		}
		for more := true; more; {
			page, err := s.page(query.Encode())
			if err != nil {
				return err
			}
			rows += len(page.Rows)
			query.Set("cursor", page.Next)
			more = page.Next != ""
		}
		if rows != windows*groups {
			return fmt.Errorf("trailing=%s gave %d rows, and not %d", reach, rows, windows*groups)
		}
		if took := time.Since(start).Seconds(); reach == "" {
			plain = took
		} else {
			note(fmt.Sprintf("trailing=%s (%.1f s), beside the windows themselves", reach, took), took/plain, "x")
		}
	}
	return nil
}

// released runs a metric over a file, with so little noise that every group of two people
// shows. It returns the service of that store, which has yet to start and has no live metric.
func (b *bench) released(metric, file, to string) (*served, error) {
	s := &served{api: freeAddress(), ops: freeAddress()}
	dataset := fmt.Sprintf(`data_dir: data
keys: {dir: keys}
listen: %s
ops_listen: %s
datasets:
  - name: web
    person: user
    time: {field: ts}
    k: 1
    budget: {period: 1d, epsilon: 100, delta: 0.01}
    fields: {page: {class: public}, ms: {class: public}}
`, s.api, s.ops)
	var err error
	s.file, err = b.fresh(dataset + "metrics:\n  - {name: read, dataset: web, epsilon: 100, max_cells: 1, " + metric + "}\n")
	if err != nil {
		return nil, err
	}
	if _, _, err := timed(filepath.Join(b.bin, "noisefloor"), "run", "-c", s.file, "--from", dayFrom, "--to", to, "--format", "csv", file); err != nil {
		return nil, err
	}
	return s, os.WriteFile(s.file, []byte(dataset), 0o600)
}

// start starts a service on the store that it has.
func (b *bench) start(s *served) error {
	s.cmd = exec.Command(filepath.Join(b.bin, "noisefloor"), "serve", "-c", s.file)
	s.cmd.Env = append(os.Environ(), "NOISEFLOOR_ADMIN_TOKEN="+token)
	if err := s.cmd.Start(); err != nil {
		return err
	}
	err := until(func() bool { _, err := s.call(http.MethodGet, "/readyz", nil); return err == nil })
	if err != nil {
		stop(s.cmd)
	}
	return err
}

func (s *served) page(query string) (page results.Page, err error) {
	reply, err := s.call(http.MethodGet, "/v1/metrics/read/results?"+query, nil)
	if err != nil {
		return page, err
	}
	err = json.Unmarshal(reply, &page)
	return page, err
}
