// Audit attacks the whole engine with neighbouring inputs, and bounds from below
// the epsilon that it really has. Run it with make audit. docs/evidence.md gives the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// audit is how hard to try.
type audit struct {
	pairs int     // of neighbouring inputs, for a scenario of ordinary effort
	near  float64 // the share of its claim that the bound for a plain count must reach
	noise mechanism.Noise
	out   io.Writer
}

func main() {
	log.SetFlags(0)
	a := audit{near: 0.9, noise: mechanism.Secure, out: os.Stdout}
	flag.IntVar(&a.pairs, "pairs", 24_000, "how many pairs of inputs each scenario gets; a plain count gets more")
	flag.Parse()
	if err := errors.Join(a.checkClaims(), a.catchBugs()); err != nil {
		log.Fatal(err)
	}
}

func (a audit) print(name string, f finding, verdict string) {
	fmt.Fprintf(a.out, "  %-46s %7d pairs  claim %4.2f, %-7.2g epsilon >= %5.2f  %s\n", name, f.pairs, f.epsilon, f.delta, f.bound, verdict)
}

// checkClaims fails if the engine leaks more than its ledger charged, or the attack has no teeth.
func (a audit) checkClaims() (failed error) {
	fmt.Fprintln(a.out, "The engine as it is")
	for _, s := range scenarios() {
		f, err := a.attack(s, bug{}, int(s.effort*float64(a.pairs)))
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		failed = errors.Join(failed, a.judgeClaim(s.name, f))
	}
	for _, t := range soundTimings {
		f, err := a.attackTiming(t)
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		failed = errors.Join(failed, a.judgeClaim(t.name, f))
	}
	return failed
}

func (a audit) judgeClaim(name string, f finding) error {
	switch {
	case f.bound > f.epsilon:
		a.print(name, f, "LEAKS")
		return fmt.Errorf("%s leaks more than was charged", name)
	case name == plainCount && f.bound < a.near*f.epsilon:
		a.print(name, f, "TOO FAR")
		return errors.New("the attack does not come near the claim for a plain count")
	}
	a.print(name, f, "holds")
	return nil
}

// catchBugs fails unless the same attack finds each planted bug.
func (a audit) catchBugs() (failed error) {
	fmt.Fprintln(a.out, "With a bug planted")
	all := scenarios()
	for _, b := range bugs {
		s := all[slices.IndexFunc(all, func(s scenario) bool { return s.name == b.scenario })]
		f, err := a.attack(s, b, max(b.pairs, a.pairs/2))
		if err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
		failed = errors.Join(failed, a.judgeBug(b.name, f))
	}
	f, err := a.attackTiming(timingBug)
	if err != nil {
		return fmt.Errorf("%s: %w", timingBug.name, err)
	}
	return errors.Join(failed, a.judgeBug(timingBug.name, f))
}

func (a audit) judgeBug(name string, f finding) error {
	if f.bound <= f.epsilon {
		a.print(name, f, "MISSED")
		return fmt.Errorf("the audit misses %s", name)
	}
	a.print(name, f, "caught")
	return nil
}
