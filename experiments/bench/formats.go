package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// formats times run beside DuckDB on the same events as JSON, CSV and Parquet.
func (b *bench) formats() error {
	const ours, plain, bounded = "noisefloor run", "DuckDB, plain GROUP BY", "DuckDB, the same bounding"
	if _, err := exec.LookPath("duckdb"); err != nil {
		fmt.Println("duckdb is not on PATH, so the formats are left out.")
		return nil //nolint:nilerr // as in the part files
	}
	events, err := b.zipfFile(b.events)
	if err != nil {
		return err
	}
	for _, format := range []struct {
		name, source string
		target       float64
	}{{"JSON", duckJSON, 0.7}, {"CSV", "'%s'", 0.5}, {"Parquet", "'%s'", 0.5}} {
		file := events
		if format.name != "JSON" {
			if file, err = converted(events, strings.ToLower(format.name)); err != nil {
				return err
			}
		}
		fmt.Printf("%gM events as %s, whole process, median of %d\n", float64(b.events)/1e6, format.name, b.rounds)
		t, err := b.race(file, []contender{
			{ours, b.noisefloor(1)}, {plain, duck(duckPlain(format.source))}, {bounded, duck(duckBounded(format.source))},
		})
		if err != nil {
			return err
		}
		verdict("speed beside DuckDB's plain GROUP BY", t[plain]/t[ours], "x", ">=", format.target)
		note("speed beside DuckDB's bounding", t[bounded]/t[ours], "x")
	}
	return nil
}

// converted has DuckDB write all the fields of a JSON file in another format, with
// its default settings, unless that file is there already.
func converted(events, format string) (string, error) {
	path := strings.TrimSuffix(events, "jsonl") + format
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	_, _, err := timed("duckdb", "-c", fmt.Sprintf("COPY (FROM read_json('%s')) TO '%s.part' (FORMAT %s)", events, path, format))
	if err != nil {
		return "", err
	}
	// Or the disk would still be taking it while the programs are timed.
	written, err := os.Open(path + ".part")
	if err != nil {
		return "", err
	}
	return path, errors.Join(written.Sync(), written.Close(), os.Rename(path+".part", path))
}
