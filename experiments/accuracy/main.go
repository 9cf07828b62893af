// Accuracy measures the error of the real engine on generated events, and draws
// the plots in docs. Run it with make accuracy. docs/accuracy.md gives the method.
package main

import (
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
	only := flag.String("only", "benchmark", "the parts to run, of benchmark, epsilon, scope, averaging and coverage")
	steps := flag.Int("steps", 100, "the benchmark's steps: 100 or 1000")
	docs := flag.String("docs", "docs", "the folder for the plots")
	profile := flag.String("cpuprofile", "", "write a processor profile to this file")
	flag.Parse()
	headroom.Keep()
	if err := run(strings.Split(*only, ","), *steps, *docs, *profile); err != nil {
		log.Fatal(err)
	}
}

func run(parts []string, steps int, docs, profile string) error {
	known := map[string]func() error{
		"benchmark": func() error { return benchmark(steps) },
		"epsilon":   func() error { return draw(docs, "epsilon", epsilonPlot) },
		"scope":     func() error { return draw(docs, "scope", scopePlot) },
		"averaging": func() error { return draw(docs, "averaging", averagingPlot) },
		"coverage":  coverageTable,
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
	for _, part := range parts {
		if err := known[part](); err != nil {
			return fmt.Errorf("%s: %w", part, err)
		}
	}
	return nil
}
