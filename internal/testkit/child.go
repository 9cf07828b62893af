package testkit

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/service"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

const roleVariable = "NOISEFLOOR_TEST_ROLE"

// Role is what a test binary can do in place of its tests, as a process that a test can kill.
type Role func(args []string, clock *Clock)

// RunWithRoles is the TestMain of a package that calls [StartChild].
func RunWithRoles(m *testing.M, roles map[string]Role) {
	role := roles[os.Getenv(roleVariable)]
	if role == nil {
		os.Exit(m.Run())
	}
	var clock Clock
	go func() { // the test sends the time, and never leaves a process behind
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			clock.Set(lines.Text())
		}
		os.Exit(1)
	}()
	role(os.Args[1:], &clock)
	os.Exit(0)
}

// ServeRole is serve with a clock and noise that the program has no way to ask
// for. Its arguments are the configuration's path and the time.
func ServeRole(noise mechanism.Noise) Role {
	return func(args []string, clock *Clock) {
		clock.Set(args[1])
		log.Fatal(service.Run(context.Background(), Must(config.Load(args[0])), service.Options{AdminToken: AdminToken, ClockLeaps: true, SkipCatchUp: true, Log: os.Stderr, Engine: engine.Options{Now: clock.Now, Noise: noise}}))
	}
}

// Child is a process in a role.
type Child struct {
	*exec.Cmd
	stdin io.Writer
}

// StartChild starts a process, which is killed when the test ends.
func StartChild(t testing.TB, stderr io.Writer, role string, args ...string) *Child {
	c := &Child{Cmd: exec.Command(os.Args[0], args...)}
	c.Env, c.Stderr, c.stdin = append(os.Environ(), roleVariable+"="+role), stderr, Must(c.StdinPipe())
	Check(t, c.Start())
	t.Cleanup(func() { Kill(c.Cmd) })
	return c
}

// SetClock moves the child's clock, soon.
func (c *Child) SetClock(duration string) { Must(fmt.Fprintln(c.stdin, duration)) }
