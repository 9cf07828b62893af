package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const duckJSON = `read_json('%s', format = 'newline_delimited', columns = {user: 'VARCHAR', ts: 'TIMESTAMP', page: 'VARCHAR'})`

func duckPlain(source string) string {
	return `SELECT page, count(*) FROM ` + source + ` GROUP BY page`
}

// duckBounded counts each person's first four pages, with at most two events in each.
func duckBounded(source string) string {
	return `SELECT page, count(*), sum(least(events, 2)) FROM (
		SELECT user, page, count(*) AS events, row_number() OVER (PARTITION BY user ORDER BY min(ts)) AS nth
		FROM ` + source + ` WHERE ts >= '` + dayFrom + `' AND ts < '` + dayTo + `' GROUP BY user, page) WHERE nth <= 4 GROUP BY page`
}

// contender is one program's run over a file.
type contender struct {
	name string
	run  func(file string) (time.Duration, int64, error)
}

func (b *bench) noisefloor(metrics int) func(string) (time.Duration, int64, error) {
	return func(file string) (time.Duration, int64, error) {
		c, err := b.fresh(configuration("", "", daily, metrics))
		if err != nil {
			return 0, 0, err
		}
		return timed(filepath.Join(b.bin, "noisefloor"), "run", "-c", c, "--from", dayFrom, "--to", dayTo, "--format", "jsonl", file)
	}
}

func (b *bench) engine(mode string) func(string) (time.Duration, int64, error) {
	return func(file string) (time.Duration, int64, error) {
		c, err := b.fresh(configuration("", "", daily, 1))
		if err != nil {
			return 0, 0, err
		}
		return timed(os.Args[0], "engine", mode, c, file)
	}
}

func duck(query string) func(string) (time.Duration, int64, error) {
	return func(file string) (time.Duration, int64, error) {
		return timed("duckdb", "-csv", "-c", fmt.Sprintf(query, file))
	}
}

// race times the contenders in turn, round after round, and returns their median seconds.
func (b *bench) race(file string, contenders []contender) (map[string]float64, error) {
	times := map[string][]float64{}
	for range b.rounds {
		for _, c := range contenders {
			took, _, err := c.run(file)
			if err != nil {
				return nil, err
			}
			times[c.name] = append(times[c.name], took.Seconds())
		}
	}
	medians := map[string]float64{}
	for _, c := range contenders {
		medians[c.name] = quantile(times[c.name], 0.5)
		note(c.name, medians[c.name], " s")
	}
	return medians, nil
}

func (b *bench) files() error {
	const (
		ours, ten           = "noisefloor run", "noisefloor run, ten metrics"
		bounded, plain      = "DuckDB, the same bounding", "DuckDB, plain GROUP BY"
		naive               = "encoding/json and dpagg"
		sealed, unprotected = "the engine, with a checkpoint", "the same with no-op sealing and tokens"
	)
	contenders := []contender{
		{ours, b.noisefloor(1)}, {ten, b.noisefloor(10)}, {sealed, b.engine("real")}, {unprotected, b.engine("noop")},
		{naive, func(file string) (time.Duration, int64, error) { return timed(filepath.Join(b.bin, "plaindp"), file) }},
	}
	if _, err := exec.LookPath("duckdb"); err == nil {
		contenders = append(contenders, contender{bounded, duck(duckBounded(duckJSON))}, contender{plain, duck(duckPlain(duckJSON))})
	} else {
		fmt.Println("duckdb is not on PATH, so it is left out.")
	}

	var smaller float64
	for _, events := range []int{1e6, 1e7} {
		file, err := b.zipfFile(events)
		if err != nil {
			return err
		}
		fmt.Printf("%dM events from a file, whole process, median of %d\n", events/1e6, b.rounds)
		t, err := b.race(file, contenders)
		if err != nil {
			return err
		}
		if t[bounded] > 0 {
			verdict("speed beside DuckDB's bounding", t[bounded]/t[ours], "x", ">=", 1)
			note("speed beside DuckDB's plain GROUP BY", t[plain]/t[ours], "x")
		}
		verdict("speed beside encoding/json and dpagg", t[naive]/t[ours], "x", ">=", 8)
		verdict("cost of sealing and tokens", 100*(t[sealed]/t[unprotected]-1), "%", "<=", 10)
		if smaller > 0 {
			verdict("time for ten metrics, beside one", t[ten]/t[ours], "x", "<=", 4)
			verdict("time for ten times the events", t[ours]/smaller, "x", "<=", 13)
		}
		smaller = t[ours]
	}
	return nil
}

func (b *bench) memory() error {
	const people = 10_000_000
	file, err := b.generate("wide.jsonl", 4*people, func(dst []byte, i int, at time.Time) []byte {
		return appendEvent(dst, uint64(i%people), uint64((i%people+i/people*2503)%pages), at, 100)
	})
	if err != nil {
		return err
	}
	fmt.Println("Ten million people with four cells each")
	for _, c := range []contender{{"run", b.noisefloor(1)}, {"with checkpoints", b.engine("live")}} {
		took, peak, err := c.run(file)
		if err != nil {
			return err
		}
		verdict(fmt.Sprintf("peak memory, %s (%.0f s)", c.name, took.Seconds()), float64(peak)/(1<<30), " GiB", "<=", 2)
	}
	return nil
}
