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
				runAgain(b, events, configuration("", "", daily, metrics))
			})
		}
	}
}

// BenchmarkLearned is the same for the part that compares learned bounds with typed ones.
func BenchmarkLearned(b *testing.B) {
	for _, window := range []string{"1d", "1h"} {
		b.Run(window+"/typed", func(b *testing.B) { runAgain(b, 1e7, typedBasic.configuration(window)) })
		b.Run(window+"/learned", func(b *testing.B) { runAgain(b, 1e7, learned.configuration(window)) })
	}
}

// runAgain runs a configuration over the same events, each time from an empty store.
func runAgain(b *testing.B, events int, configuration string) {
	in := bench{dir: *keep}
	if in.dir == "" {
		in.dir = b.TempDir()
	}
	file, err := in.zipfFile(events)
	if err != nil {
		b.Fatal(err)
	}
	stdout, stderr := os.Stdout, os.Stderr
	defer func() { os.Stdout, os.Stderr = stdout, stderr }()
	os.Stdout, _ = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	os.Stderr = os.Stdout
	for b.Loop() {
		c, err := in.fresh(configuration)
		if err != nil || cli.Main([]string{"run", "-c", c, "--from", dayFrom, "--to", dayTo, "--format", "jsonl", file}) != 0 {
			b.Fatal("the run failed", err)
		}
	}
}
