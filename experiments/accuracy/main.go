// Accuracy measures the error of the real engine on real and generated events, and
// draws the plots in docs. Run it with make accuracy. docs/accuracy.md gives the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/pprof"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/base/headroom"
)

func main() {
	log.SetFlags(0)
	only := flag.String("only", "dashboard,benchmark", "the parts to run, of dashboard, benchmark, epsilon, scope, averaging, coverage and learned")
	steps := flag.Int("steps", 100, "the benchmark's steps: 100 or 1000")
	docs := flag.String("docs", "docs", "the folder for the plots")
	profile := flag.String("cpuprofile", "", "write a processor profile to this file")
	var d dashboard
	flag.StringVar(&d.folder, "data", os.Getenv("NOISEFLOOR_TEST_DATA"), "dashboard: the folder of the public logs")
	logs := flag.String("logs", "wikipedia,retail,cdnow,web", "dashboard: the logs, by name or as CSV files of person,time,group,value")
	trials := flag.String("trials", strings.Join(allTrials, ","), "dashboard: the trials to run")
	flag.IntVar(&d.people, "people", fullCrowd, "dashboard: the people in a day")
	flag.IntVar(&d.repeats, "repeats", 1, "dashboard: how many times to repeat each trial, with other days and new noise")
	flag.BoolVar(&d.each, "each", false, "dashboard: print each metric's error, coverage and bound; coverage and learned: each case that falls short")
	flag.Parse()
	d.logs = strings.Split(*logs, ",")
	d.trials = strings.Split(*trials, ",")
	headroom.Keep()
	if err := run(strings.Split(*only, ","), &d, *steps, *docs, *profile); err != nil {
		log.Fatal(err)
	}
}

func run(parts []string, d *dashboard, steps int, docs, profile string) error {
	known := map[string]func() error{
		"dashboard": d.measure,
		"benchmark": func() error { return benchmark(steps) },
		"epsilon":   func() error { return draw(docs, "epsilon", epsilonPlot) },
		"scope":     func() error { return draw(docs, "scope", scopePlot) },
		"averaging": func() error { return draw(docs, "averaging", averagingPlot) },
		"coverage":  func() error { return coverageTable(families, d.each) },
		"learned":   func() error { return coverageTable(learnedFamilies, d.each) },
	}
	for _, part := range parts {
		if known[part] == nil {
			return fmt.Errorf("there is no part %q", part)
		}
	}
	if profile != "" {
		f, err := os.Create(profile)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	var failures error
	for _, part := range parts {
		if err := known[part](); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", part, err))
		}
	}
	return failures
}
