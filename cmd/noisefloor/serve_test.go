package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/service"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// process is the program, running.
type process struct {
	*exec.Cmd
	output Buffer
	url    chan string
}

func launch(args ...string) *process { return launchProgram("noisefloor", args...) }

func launchProgram(program string, args ...string) *process {
	p := &process{Cmd: exec.Command(program, args...), url: make(chan string, 1)}
	read, write, err := os.Pipe()
	p.Env, p.Stdout, p.Stderr = append(os.Environ(), "NOISEFLOOR_ADMIN_TOKEN="+AdminToken), Must(write, err), write
	Must(0, p.Start())
	Must(0, write.Close())
	go func() {
		defer read.Close()
		defer close(p.url)
		for lines := bufio.NewScanner(io.TeeReader(read, &p.output)); lines.Scan(); {
			if url := regexp.MustCompile(`http://[\d.:]+`).FindString(lines.Text()); url != "" && len(p.url) == 0 {
				p.url <- url
			}
		}
	}()
	return p
}

// awaitURL returns the API's address, or "" if the process ends first.
func (p *process) awaitURL() string { return <-p.url }

func serve(t *testing.T, dir, configuration string) (*process, Client) {
	t.Helper()
	return connect(t, launch("serve", "-c", WriteFile(t, dir, "noisefloor.yaml", configuration)))
}

// serveWithoutCatchUp is a program that serves the configuration which its argument
// names. Unlike the real one, it does not hold windows back for senders after a restart.
func serveWithoutCatchUp() {
	options := service.Options{AdminToken: AdminToken, SkipCatchUp: true, Log: os.Stderr}
	log.Fatal(service.Run(context.Background(), Must(config.Load(os.Args[1])), options))
}

// connect waits until a process serves, and kills it when the test ends.
func connect(t *testing.T, p *process) (*process, Client) {
	t.Helper()
	t.Cleanup(func() { Kill(p.Cmd) })
	c := Client{T: t, URL: p.awaitURL(), Token: AdminToken}
	if c.URL == "" {
		t.Fatalf("serve ended: %s", &p.output)
	}
	return p, c
}

// One allowance and one charge cover ten years of windows, which stay open for
// as long as the grace is long. Each count has noise less than once in 10^10.
func TestKillDashNineLosesNothingAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	configuration := func(grace string) string {
		return Shop("k: 0, grace: "+grace+", budget: {period: 10y, epsilon: 100}",
			"name: live, window: 1s, epsilon: 100, max_cells: 1, renoise: 0, measures: [{name: views, kind: count, max_events: 2}]")
	}
	var at time.Time
	var acknowledged atomic.Int64
	send := func(c Client) bool {
		n := fmt.Sprint(acknowledged.Load())
		reply, err := c.Try("POST /v1/datasets/shop/events", Event("regular", at, "/")+Crowd(n+"-", 10, at, "/"), "Idempotency-Key", n)
		return err == nil && reply.Status == http.StatusOK && acknowledged.Add(1) > 0
	}
	for round := range int64(4) {
		p, c := serve(t, dir, configuration("1h"))
		if round == 0 {
			at = time.Now()
		}
		var sender sync.WaitGroup
		sender.Go(func() {
			for alive := true; alive; {
				alive = send(c)
			}
		})
		Eventually(t, "some requests", func() bool { return acknowledged.Load() > 20*(round+1) })
		Kill(p.Cmd)
		sender.Wait()
	}
	p, c := serve(t, dir, configuration("1h"))
	Equal(t, "the retry of the last request worked", send(c), true)
	Kill(p.Cmd)

	before := []sink.Row{}
	// The real program makes the first releases, after its 15 seconds' wait for senders.
	// The second start checks that they stand, and need not wait again.
	file := WriteFile(t, dir, "noisefloor.yaml", configuration("0s"))
	for _, command := range [][]string{{"noisefloor", "serve", "-c", file}, {"serve-without-catch-up", file}} {
		p, c = connect(t, launchProgram(command[0], command[1:]...))
		rows := c.AwaitRows("live", max(len(before)+1, int(at.Unix()-c.AwaitRows("live", 1)[0].Start.Unix())+1))
		Equal(t, "the rows from before the kill", rows[:len(before)], before)
		var views float64
		for i, row := range rows {
			views += row.Values["views"].Value
			Equal(t, "a window's start", row.Start, rows[0].Start.Add(time.Duration(i)*time.Second))
		}
		Equal(t, "views", views, float64(10*acknowledged.Load()+2))
		Equal(t, "the epsilon spent", c.Budget().LifetimeEpsilonSpent, 100)
		Kill(p.Cmd)
		before = rows
	}
}

func TestSIGTERMStopsCleanly(t *testing.T) {
	t.Parallel()
	p, c := serve(t, t.TempDir(), Shop(Roomy, Hourly))
	c.Send(Event("ann", time.Now(), "/"))
	Check(t, p.Process.Signal(syscall.SIGTERM))
	Check(t, p.Wait())
	Eventually(t, "the last line", func() bool { return strings.Contains(p.output.String(), "msg=stopped") })
}

func TestTheDemoHidesASmallGroupAndLinksToItsBoard(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	p := launch("demo", "--listen", "127.0.0.1:0")
	defer Kill(p.Cmd)
	for _, pattern := range []string{`Germany +released +\d+ `, `Iceland +suppressed`, `/#/boards/\w+\?token=`} {
		Eventually(t, pattern, func() bool { return regexp.MustCompile(pattern).MatchString(p.output.String()) })
	}
	Check(t, p.Process.Signal(os.Interrupt))
	Check(t, p.Wait())
	Empty(t, "files left behind", Must(os.ReadDir(os.TempDir())))
}

func TestStatusShowsAClusterOfRealProcesses(t *testing.T) {
	t.Parallel()
	dir, b := t.TempDir(), NewBroker(t)
	serve(t, dir, fmt.Sprintf("cluster: {name: %s, shards: 2, secret: a-secret-of-thirty-two-characters}\n", b.Name("nf"))+
		With(Shop("k: 0, grace: 0s, budget: {epsilon: 1000}"+b.Source(""), "name: live, window: 1s, epsilon: 0.001, measures: [{name: n, kind: people}]"),
			"ops_listen: 127.0.0.1:0", "ops_listen: "+FreeAddress()))
	file := filepath.Join(dir, "noisefloor.yaml")
	await := func(pattern string) {
		Eventually(t, "status to show "+pattern, func() bool {
			return regexp.MustCompile(pattern).Match(Must(exec.Command("noisefloor", "status", "-c", file).Output()))
		})
	}
	b.Produce(0, Crowd("a", 3, time.Now(), "/"))
	await(`3 offsets behind.\n.*waits for workers to read the topic.\nNo worker is running`)

	worker := launch("worker", "-c", file, "--name", "first")
	t.Cleanup(func() { Kill(worker.Cmd) })
	await(`shop: 3 records read(?s:.*)first +3 +0,1 `)
	Check(t, worker.Process.Signal(syscall.SIGTERM))
	Check(t, worker.Wait())
	await(`waits for the markers of shards 0, 1`)
}
