// Plaindp is the benchmark's baseline: the program that one would write in an
// afternoon with encoding/json and Google's dpagg. It counts events by page,
// with each person in at most 4 pages and 2 events in each.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/google/differential-privacy/go/v3/dpagg"
	"github.com/google/differential-privacy/go/v3/noise"
)

const maxCells, maxEvents = 4, 2

func main() {
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(path string) error {
	byPerson, err := read(path)
	if err != nil {
		return err
	}
	type cell struct {
		count     *dpagg.BoundedSumInt64
		selection *dpagg.PreAggSelectPartition
	}
	cells := map[string]*cell{}
	for _, pages := range byPerson {
		for page, events := range pages {
			c := cells[page]
			if c == nil {
				c = &cell{}
				cells[page] = c
				if c.count, err = dpagg.NewBoundedSumInt64(&dpagg.BoundedSumInt64Options{Epsilon: 0.5, MaxPartitionsContributed: maxCells, Upper: maxEvents, Noise: noise.Laplace()}); err != nil {
					return err
				}
				if c.selection, err = dpagg.NewPreAggSelectPartition(&dpagg.PreAggSelectPartitionOptions{Epsilon: 0.5, Delta: 1e-5, MaxPartitionsContributed: maxCells}); err != nil {
					return err
				}
			}
			if err := errors.Join(c.count.Add(events), c.selection.Increment()); err != nil {
				return err
			}
		}
	}
	out := bufio.NewWriter(os.Stdout)
	for page, c := range cells {
		keep, keepErr := c.selection.ShouldKeepPartition()
		count, countErr := c.count.Result()
		if err := errors.Join(keepErr, countErr); err != nil {
			return err
		}
		if keep {
			fmt.Fprintln(out, page, count)
		}
	}
	return out.Flush()
}

func read(path string) (map[string]map[string]int64, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	byPerson := map[string]map[string]int64{}
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		var event struct {
			User, Page string
			TS         time.Time
		}
		if err := json.Unmarshal(lines.Bytes(), &event); err != nil {
			return nil, err
		}
		if byPerson[event.User] == nil {
			byPerson[event.User] = map[string]int64{}
		}
		if pages := byPerson[event.User]; pages[event.Page] > 0 || len(pages) < maxCells {
			pages[event.Page]++
		}
	}
	return byPerson, lines.Err()
}
