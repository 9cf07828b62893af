package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// The test binary stands in for the program, under its name on the PATH.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"noisefloor": main, "serve-without-catch-up": serveWithoutCatchUp})
}

// The scripts use epsilon 100, at which a count has any noise less than once in
// 10^10 draws.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", Must(filepath.Abs("../../examples")))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("DECODE", Must(filepath.Abs("../../internal/ingest/decode/parquetfile/testdata")))
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("XDG_CONFIG_HOME", filepath.Join(env.WorkDir, "config"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "serve": serveInScript, "post": post, "stop-serving": stopServing},
	})
}

// exits runs the program and checks its exit code: exits CODE ARGS...
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err, failed := ts.Exec("noisefloor", args[1:]...).(interface{ ExitCode() int }); failed {
		code = err.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d", code)
	}
}

// serveInScript serves a configuration, on a free port, until the script ends: serve FILE
func serveInScript(ts *testscript.TestScript, _ bool, args []string) {
	address, file := FreeAddress(), ts.MkAbs(args[0])
	ts.Check(os.WriteFile(file, []byte("ops_listen: 127.0.0.1:0\nlisten: "+address+"\n"+ts.ReadFile(file)), 0o600))
	p := launch("serve", "-c", file)
	ts.Defer(func() { Kill(p.Cmd) })
	if p.awaitURL() == "" {
		ts.Fatalf("serve ended: %s", &p.output)
	}
	ts.Setenv("NOISEFLOOR_TOKEN", AdminToken)
	ts.Setenv("ADDRESS", address)
	serving.Store(address, p)
}

var serving sync.Map // each script's process, by its address

func stopServing(ts *testscript.TestScript, _ bool, _ []string) {
	p, _ := serving.Load(ts.Getenv("ADDRESS"))
	Kill(p.(*process).Cmd)
}

// post sends a file of events: post DATASET FILE
func post(ts *testscript.TestScript, _ bool, args []string) {
	reply, err := Client{URL: "http://" + ts.Getenv("ADDRESS"), Token: AdminToken}.Try("POST /v1/datasets/"+args[0]+"/events", ts.ReadFile(args[1]))
	if ts.Check(err); reply.Status != http.StatusOK {
		ts.Fatalf("%s", reply.Body)
	}
}
