// Audit attacks the whole engine with neighbouring inputs, and bounds from below
// the epsilon or the rho that it really has. Run it with make audit. docs/evidence.md gives the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// audit is how hard to try.
type audit struct {
	pairs int     // of neighbouring inputs, for a scenario of ordinary effort
	near  float64 // the share of its claim that the bound for a plain count must reach
	only  string  // a part of the names of the scenarios to try, with their bugs; empty for all
	short bool    // leave out the slow scenarios and bugs
	noise mechanism.Noise
	out   io.Writer
}

func main() {
	log.SetFlags(0)
	a := audit{near: 0.9, noise: mechanism.Secure, out: os.Stdout}
	flag.IntVar(&a.pairs, "pairs", 24_000, "how many pairs of inputs each scenario gets; a plain count gets more")
	flag.StringVar(&a.only, "only", "", "try only the scenarios whose names hold this, and their bugs")
	flag.Parse()
	triesScenario := slices.ContainsFunc(scenarios(), func(s scenario) bool { return a.tries(s.name) })
	triesTiming := slices.ContainsFunc(soundTimings, func(t timing) bool { return a.tries(t.name) })
	if !triesScenario && !triesTiming {
		log.Fatalf("no scenario has %q in its name", a.only)
	}
	if err := errors.Join(a.checkClaims(), a.catchBugs()); err != nil {
		log.Fatal(err)
	}
}

func (a audit) tries(scenario string) bool { return strings.Contains(scenario, a.only) }

func (a audit) print(name string, f finding, verdict string) {
	unit := "epsilon"
	if f.inRho {
		unit = "rho"
	}
	fmt.Fprintf(a.out, "  %-58s %7d pairs  claim %4.2f, %-7.2g %7s >= %5.2f  %s\n", name, f.pairs, f.loss, f.delta, unit, f.bound, verdict)
}

// checkClaims fails if the engine leaks more than its ledger charged, or the attack has no teeth.
func (a audit) checkClaims() (failed error) {
	fmt.Fprintln(a.out, "The engine as it is")
	for _, s := range scenarios() {
		if !a.tries(s.name) || s.slow && a.short {
			continue
		}
		f, err := a.attack(s, bug{}, int(s.effort*float64(a.pairs)))
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		failed = errors.Join(failed, a.judgeClaim(s.name, f))
	}
	for _, t := range soundTimings {
		if !a.tries(t.name) {
			continue
		}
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
	case f.bound > f.loss:
		a.print(name, f, "LEAKS")
		return fmt.Errorf("%s leaks more than was charged", name)
	// One guess shows only about two thirds of the rho of Gaussian noise, however many pairs it has.
	case name == plainCount && f.bound < a.near*f.loss, name == plainRho && f.bound < a.near/2*f.loss:
		a.print(name, f, "TOO FAR")
		return fmt.Errorf("the attack does not come near the claim for %s", name)
	}
	a.print(name, f, "holds")
	return nil
}

// catchBugs fails unless the same attack finds each planted bug.
func (a audit) catchBugs() (failed error) {
	fmt.Fprintln(a.out, "With a bug planted")
	all := scenarios()
	for _, b := range bugs {
		if !a.tries(b.scenario) || b.slow && a.short {
			continue
		}
		s := all[slices.IndexFunc(all, func(s scenario) bool { return s.name == b.scenario })]
		pairs := max(b.pairs, a.pairs/2)
		if s.apart { // whose copies are slow
			pairs = b.pairs
		}
		f, err := a.attack(s, b, pairs)
		if err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
		failed = errors.Join(failed, a.judgeBug(b.name, f))
	}
	if !a.tries(soundTimings[1].name) { // which has that bug
		return failed
	}
	f, err := a.attackTiming(timingBug)
	if err != nil {
		return fmt.Errorf("%s: %w", timingBug.name, err)
	}
	return errors.Join(failed, a.judgeBug(timingBug.name, f))
}

func (a audit) judgeBug(name string, f finding) error {
	if f.bound <= f.loss {
		a.print(name, f, "MISSED")
		return fmt.Errorf("the audit misses %s", name)
	}
	a.print(name, f, "caught")
	return nil
}
