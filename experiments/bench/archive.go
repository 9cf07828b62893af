package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// archive times a query over archived events beside a run over the same as JSON.
func (b *bench) archive() error {
	file, err := b.zipfFile(1e7)
	if err != nil {
		return err
	}
	c, err := b.fresh(configuration("", "archive: {keep: 36500d}", daily, 1))
	if err != nil {
		return err
	}
	fmt.Printf("10M archived events, whole process, median of %d\n", b.rounds)
	took, _, err := timed(os.Args[0], "engine", "live", c, file)
	if err != nil {
		return err
	}
	note("archiving them, with one metric and checkpoints", took.Seconds(), " s")
	command := func(args ...string) func(string) (time.Duration, int64, error) {
		return func(string) (time.Duration, int64, error) {
			return timed(filepath.Join(b.bin, "noisefloor"), append(args, "-c", c, "--from", dayFrom, "--to", dayTo, "--format", "jsonl")...)
		}
	}
	const query, run = "noisefloor query", "noisefloor run, over the JSON"
	t, err := b.race(file, []contender{{query, command("query", "--metric", "views0")}, {run, command("run", "--again", file)}})
	if err != nil {
		return err
	}
	verdict("speed of the query beside the run", t[run]/t[query], "x", ">=", 1)
	if took, _, err = timed(filepath.Join(b.bin, "noisefloor"), "erase", "-c", c, "u00000001"); err != nil {
		return err
	}
	note("erasing a person, which rewrites them all", took.Seconds(), " s")
	var size int64
	err = filepath.Walk(filepath.Join(filepath.Dir(c), "data"), func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return err
	})
	note("the store, for each event", float64(size)/1e7, " B")
	return err
}
