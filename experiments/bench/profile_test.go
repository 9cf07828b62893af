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
	in := bench{dir: *keep}
	if in.dir == "" {
		in.dir = b.TempDir()
	}
	for _, events := range []int{1e6, 1e7} {
		for _, metrics := range []int{1, 10} {
			b.Run(fmt.Sprintf("%dM/x%d", events/1e6, metrics), func(b *testing.B) {
				file, err := in.zipfFile(events)
				if err != nil {
					b.Fatal(err)
				}
				stdout, stderr := os.Stdout, os.Stderr
				defer func() { os.Stdout, os.Stderr = stdout, stderr }()
				os.Stdout, _ = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
				os.Stderr = os.Stdout
				for b.Loop() {
					c, err := in.fresh(configuration("", "", daily, metrics))
					if err != nil || cli.Main([]string{"run", "-c", c, "--from", dayFrom, "--to", dayTo, "--format", "jsonl", file}) != 0 {
						b.Fatal("the run failed", err)
					}
				}
			})
		}
	}
}
