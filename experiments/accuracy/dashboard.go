package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// dashboard is the benchmark of twelve metrics on a day of a crowd, and its flags.
type dashboard struct {
	folder  string   // of the public logs
	logs    []string // names or files
	trials  []string
	people  int
	repeats int
	each    bool // print each metric's figures too

	misses error
}

var allTrials = []string{"run", "typed", "live", "growth", "sparse"}

// fullCrowd is the size for which the targets hold. No other is judged.
const fullCrowd = 100_000

// The targets, with no bound typed.
var (
	mostError     = map[string]float64{"wikipedia": 0.36, "retail": 0.065}
	leastCoverage = map[string]float64{"wikipedia": 0.55, "retail": 0.85, "cdnow": 0.85, "web": 0.85}
)

const (
	mostLiveRatio   = 1.25 // of a live metric's error on its second day, to that of run
	mostGrowthRatio = 2    // of the error on the second day of tenfold values, to that before
	mostSparseError = 0.5  // of hourly revenue, which is 1 if it is learned as nothing
)

func (d *dashboard) measure() error {
	if d.people < 1 || d.repeats < 1 {
		return errors.New("-people and -repeats must be at least 1")
	}
	for _, trial := range d.trials {
		if !slices.Contains(allTrials, trial) {
			return fmt.Errorf("there is no trial %q; choose from %s", trial, strings.Join(allTrials, ", "))
		}
	}
	fmt.Printf("Twelve metrics share epsilon %v and delta %v, on a day of %d people. Repeats: %d\n", dashboardEpsilon, dashboardDelta, d.people, d.repeats)

	if d.has("run") || d.has("typed") || d.has("live") {
		for _, name := range d.logs {
			l, err := loadLog(name, d.folder)
			if errors.Is(err, errNoData) {
				fmt.Printf("%s is skipped: %v\n", name, err)
				continue
			}
			if err != nil {
				return err
			}
			if err := d.measureLog(name, l); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	if d.has("growth") {
		if err := d.growth(webLog()); err != nil {
			return err
		}
	}
	if d.has("sparse") {
		if err := d.sparse(webLog()); err != nil {
			return err
		}
	}
	return d.misses
}

func (d *dashboard) has(trial string) bool { return slices.Contains(d.trials, trial) }

// require notes a target that is missed.
func (d *dashboard) require(met bool, format string, args ...any) {
	if !met && d.people == fullCrowd {
		d.misses = errors.Join(d.misses, fmt.Errorf(format, args...))
	}
}

// days returns some days of a log's crowd. Each repeat has its own.
func (d *dashboard) days(l *eventLog, repeat, n int) (days []crowd) {
	for day := range n {
		days = append(days, l.crowd(d.people, uint64(repeat)<<8|uint64(day)))
	}
	return days
}

// measureLog releases the same day in each way. Live, that is the second day.
func (d *dashboard) measureLog(name string, l *eventLog) error {
	tiles := tilesOf(kinds...)
	learned := learnedBoard(tiles)
	run := scores{}
	typed := scores{}
	live := []scores{{}, {}}
	for repeat := range d.repeats {
		days := d.days(l, repeat, 2)
		var err error
		if d.has("run") || d.has("live") {
			err = learned.run(days[1], run)
		}
		if err == nil && d.has("typed") {
			err = typedBoard(tiles, days[1]).run(days[1], typed)
		}
		if err == nil && d.has("live") {
			err = learned.serve(days, live)
		}
		if err != nil {
			return err
		}
	}

	printHeading(name)
	d.print("run, typed at the 95th percentile, basic", typed)
	d.print("run, learned, zCDP", run)
	d.print("live, first day", live[0])
	d.print("live, second day", live[1])
	if len(run) > 0 {
		most, hasTarget := mostError[name]
		d.require(!hasTarget || run.error() <= most, "%s: the error is above %v", name, most)
		d.require(run.coverage() >= leastCoverage[name], "%s: under %v of the intervals hold the truth", name, leastCoverage[name])
	}
	if d.has("live") {
		ratio := live[1].error() / run.error()
		fmt.Printf("  the second day has %.2f times the error of run\n", ratio)
		d.require(ratio <= mostLiveRatio, "%s: the second live day has more than %v times the error of run", name, mostLiveRatio)
	}
	printDropped([]string{"typed", "run", "first day", "second day"}, typed, run, live[0], live[1])
	return nil
}

// growth serves the sums for two days, and then for two on which every value is ten times as large.
func (d *dashboard) growth(l *eventLog) error {
	const before = 2
	live := []scores{{}, {}, {}, {}}
	for repeat := range d.repeats {
		days := d.days(l, repeat, len(live))
		for _, c := range days[before:] {
			c.scale(func(int) float64 { return 10 })
		}
		if err := learnedBoard(tilesOf("sum")).serve(days, live); err != nil {
			return err
		}
	}
	printHeading("web, live sums that grow tenfold overnight")
	d.print("the day before", live[before-1])
	d.print("the first day after", live[before])
	d.print("the second day after", live[before+1])
	d.require(live[before+1].error() <= mostGrowthRatio*live[before-1].error(), "values that grow tenfold are not followed within two days")
	return nil
}

// sparse releases the sums of a crowd in which all but one person in fifty have values of 0.
func (d *dashboard) sparse(l *eventLog) error {
	learned := learnedBoard(tilesOf("sum"))
	run := scores{}
	live := []scores{{}, {}}
	for repeat := range d.repeats {
		days := d.days(l, repeat, 2)
		for _, c := range days {
			c.scale(func(person int) float64 {
				if person%50 == 0 {
					return 1
				}
				return 0
			})
		}
		if err := errors.Join(learned.run(days[1], run), learned.serve(days, live)); err != nil {
			return err
		}
	}
	printHeading("web, sums where 2% of people buy")
	d.print("run", run)
	d.print("live, first day", live[0])
	d.print("live, second day", live[1])
	hourly := run.only(tile{"sum", hour, false})
	fmt.Printf("  in run, the hourly sum's error is %.3f\n", hourly.error())
	d.require(hourly.error() <= mostSparseError, "the error of sparse hourly revenue is above %v", mostSparseError)
	return nil
}

func printHeading(what string) {
	fmt.Printf("\n%-44s %7s %7s %7s %7s %7s %10s\n", what, "error", "hidden", "held", "cells", "from", "bound")
}

// print prints a line for some tiles, if they were measured. Its "from" is the
// first window from which the sum by 15 minutes shows.
func (d *dashboard) print(what string, s scores) {
	if len(s) == 0 {
		return
	}
	line := func(what string, s scores, from tile) string {
		first := int(s.only(from).mean(func(t tileScore) float64 { return t.firstShown })) / 60
		return fmt.Sprintf("  %-42s %7.3f %7.3f %6.1f%% %7.0f   %02d:%02d", what, s.error(), s.hidden(), 100*s.coverage(), s.shown()*float64(len(s)), first/60, first%60)
	}
	fmt.Println(line(what, s, tile{"sum", quarterHour, false}))
	for _, t := range tilesOf(kinds...) {
		if d.each && s[t] != nil {
			bound := s.only(t).mean(func(t tileScore) float64 { return t.bound })
			fmt.Printf("%s %10.4g\n", line("    "+t.name(), s.only(t), t), bound)
		}
	}
}

// printDropped shows whether bounding draws a false trend through the day.
func printDropped(names []string, ways ...scores) {
	fmt.Println("  the share that the 15-minute totals lack, in each sixth of the day")
	for _, kind := range kinds {
		for i, s := range ways {
			if len(s) == 0 {
				continue
			}
			fmt.Printf("    %-7s %-11s", kind, names[i])
			for sixth := range sixths {
				dropped := s.only(tile{kind, quarterHour, false}).dropped(sixth)
				if math.IsNaN(dropped) {
					fmt.Printf(" %7s", "-")
				} else {
					fmt.Printf(" %6.1f%%", 100*dropped)
				}
			}
			fmt.Println()
		}
	}
}
