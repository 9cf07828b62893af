// Bench measures Noisefloor beside other programs in one go, and prints ratios.
// Run it with make bench. docs/figures.md gives the method.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"
)

// bench is where the programs and the generated files are.
type bench struct {
	bin, dir string
	rounds   int
	events   int // of the parts formats, learned, kinds and month
}

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		if err := roles[os.Args[1]](os.Args[2:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	var b bench
	flag.StringVar(&b.bin, "bin", "bin", "the folder with noisefloor and plaindp")
	flag.StringVar(&b.dir, "dir", "", "keep the generated files in this folder, and use them again")
	flag.IntVar(&b.rounds, "rounds", 5, "how often to time each program")
	flag.IntVar(&b.events, "events", 1e7, "how many events the parts formats, learned, kinds and month have; it also scales readers and erasure")
	only := flag.String("only", "files,formats,dashboard,learned,kinds,memory,month,cluster,checkpoint,cells,requests,kafka,latency,masking,archive,readers,erasure", "the parts to run")
	flag.Parse()
	if err := b.run(strings.Split(*only, ",")); err != nil {
		log.Fatal(err)
	}
}

// roles are what the benchmark runs as a process of its own.
var roles = map[string]func(args []string) error{"engine": runEngine, "day": runDay, "broker": runBroker, "synced": runSynced}

func (b *bench) run(parts []string) (err error) {
	if b.dir == "" {
		if b.dir, err = os.MkdirTemp("", "noisefloor-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	}
	known := map[string]func() error{"files": b.files, "formats": b.formats, "dashboard": b.dashboard, "requests": b.requests, "learned": b.learned, "kinds": b.kinds, "memory": b.memory, "month": b.month, "checkpoint": b.checkpoint, "cells": b.cells, "kafka": b.kafka, "latency": b.latency, "masking": b.masking, "archive": b.archive, "readers": b.readers, "erasure": b.erasure, "cluster": b.cluster}
	for _, part := range parts {
		if known[part] == nil {
			return fmt.Errorf("there is no part %q", part)
		}
		if err := known[part](); err != nil {
			return fmt.Errorf("%s: %w", part, err)
		}
	}
	return nil
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// fresh writes a configuration in an empty folder, and returns its path.
func (b *bench) fresh(configuration string) (string, error) {
	dir := b.path("project")
	file := filepath.Join(dir, "noisefloor.yaml")
	return file, errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700), os.WriteFile(file, []byte(configuration), 0o600))
}

// timed runs a program to its end, and returns its wall time and peak memory.
func timed(name string, args ...string) (time.Duration, int64, error) {
	var stderr strings.Builder
	cmd := measured(name, args...)
	cmd.Stderr = &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return 0, 0, fmt.Errorf("%s: %w: %s", name, err, stderr.String())
	}
	return time.Since(start), peakOf(cmd), nil
}

// measured returns a command whose peak memory can be asked for. Linux starts a child's
// peak at its parent's, so this process first gives back its garbage and forgets its own.
func measured(name string, args ...string) *exec.Cmd {
	if runtime.GOOS == "linux" {
		debug.FreeOSMemory()
		const resetPeak = "5" // see proc(5)
		if err := os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0o600); err != nil {
			log.Fatal(err)
		}
	}
	return exec.Command(name, args...)
}

// peakOf returns the most memory that a [measured] program held, once it has ended.
func peakOf(cmd *exec.Cmd) int64 {
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		peak *= 1024
	}
	return peak
}

func quantile[T cmp.Ordered](values []T, q float64) T {
	slices.Sort(values)
	return values[min(len(values)-1, int(q*float64(len(values))))]
}

// verdict prints a figure beside its target.
func verdict(what string, figure float64, unit, relation string, target float64) {
	outcome := "met"
	if relation == ">=" && figure < target || relation == "<=" && figure > target {
		outcome = "MISSED"
	}
	fmt.Printf("  %-58s %8.2f%-4s target %s %v: %s\n", what, figure, unit, relation, target, outcome)
}

func note(what string, figure float64, unit string) {
	fmt.Printf("  %-58s %8.2f%s\n", what, figure, unit)
}
