package main

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/cli"
)

var keep = flag.String("dir", "", "keep the generated files in this folder")

// BenchmarkRun is the file benchmark in one process, for go test -cpuprofile.
func BenchmarkRun(b *testing.B) {
	for _, events := range []int{1e6, 1e7} {
		for _, metrics := range []int{1, 10} {
			b.Run(fmt.Sprintf("%dM/x%d", events/1e6, metrics), func(b *testing.B) {
				runAgain(b, zipf(events), dayTo, configuration("", "", daily, metrics))
			})
		}
	}
}

// BenchmarkLearned is the same for the part that compares learned bounds with typed ones.
func BenchmarkLearned(b *testing.B) {
	for _, window := range []string{"1d", "1h"} {
		b.Run(window+"/typed", func(b *testing.B) { runAgain(b, zipf(1e7), dayTo, typedBasic.configuration(window)) })
		b.Run(window+"/learned", func(b *testing.B) { runAgain(b, zipf(1e7), dayTo, learned.configuration(window)) })
	}
}

// BenchmarkKinds is the same for each kind of metric.
func BenchmarkKinds(b *testing.B) {
	for _, kind := range kindsOfMetric {
		b.Run(kind.name, func(b *testing.B) { runAgain(b, (*bench).shopFile, shopTo, shopWith(kind.settings)) })
	}
}

func zipf(events int) func(*bench) (string, error) {
	return func(b *bench) (string, error) { return b.zipfFile(events) }
}

// runAgain runs a configuration over the same events, each time from an empty store.
func runAgain(b *testing.B, generate func(*bench) (string, error), to, configuration string) {
	in := bench{dir: *keep, events: 1e7}
	if in.dir == "" {
		in.dir = b.TempDir()
	}
	file, err := generate(&in)
	if err != nil {
		b.Fatal(err)
	}
	stdout, stderr := os.Stdout, os.Stderr
	defer func() { os.Stdout, os.Stderr = stdout, stderr }()
	os.Stdout, _ = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	os.Stderr = os.Stdout
	for b.Loop() {
		c, err := in.fresh(configuration)
		if err != nil || cli.Main([]string{"run", "-c", c, "--from", dayFrom, "--to", to, "--format", "jsonl", file}) != 0 {
			b.Fatal("the run failed", err)
		}
	}
}
