package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	token      = "bench"
	eventsPath = "/v1/datasets/web/events"
)

// client keeps a connection for each sender. The default one keeps two, and the service would spend its time accepting more.
var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}

// served is a running noisefloor serve.
type served struct {
	cmd      *exec.Cmd
	api, ops string
	file     string
}

func freeAddress() string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	defer l.Close()
	return l.Addr().String()
}

func (b *bench) serve(top, dataset, window string) (*served, error) {
	return b.serveWith("noisefloor", func(listen string) string { return configuration(listen+top, dataset, window, 1) })
}

// serveWith starts one of the programs in the bin folder, with a configuration that holds the given lines.
func (b *bench) serveWith(program string, configuration func(listen string) string) (*served, error) {
	s := &served{api: freeAddress(), ops: freeAddress()}
	file, err := b.fresh(configuration(fmt.Sprintf("listen: %s\nops_listen: %s\n", s.api, s.ops)))
	if err != nil {
		return nil, err
	}
	s.file = file
	s.cmd = measured(filepath.Join(b.bin, program), "serve", "-c", file)
	s.cmd.Env = append(os.Environ(), "NOISEFLOOR_ADMIN_TOKEN="+token)
	log, err := s.cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(log) // which ends with the program
		ended <- text
	}()
	err = until(func() bool {
		_, err := s.call(http.MethodGet, "/readyz", nil)
		return err == nil || len(ended) > 0
	})
	if len(ended) > 0 {
		err = fmt.Errorf("%s did not start: %s", program, <-ended)
	}
	if err != nil {
		stop(s.cmd)
		return nil, err
	}
	return s, nil
}

func stop(cmd *exec.Cmd) {
	_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
	_ = cmd.Wait()
}

func until(done func() bool) error {
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("gave up waiting")
		}
	}
	return nil
}

func (s *served) call(method, path string, body []byte) ([]byte, error) {
	address := s.api
	if path == "/metrics" || path == "/status" {
		address = s.ops
	}
	request, err := http.NewRequest(method, "http://"+address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s: %s", path, reply)
	}
	return reply, err
}

// eventsRead returns how many records the service has read, or 0 if it cannot say.
func (s *served) eventsRead() float64 { return s.gauge(`noisefloor_events_total{dataset="web"}`) }

// gauge returns one of the service's own metrics, or 0 if it cannot say.
func (s *served) gauge(name string) float64 {
	text, _ := s.call(http.MethodGet, "/metrics", nil)
	for lines := bufio.NewScanner(bytes.NewReader(text)); lines.Scan(); {
		if value, ok := strings.CutPrefix(lines.Text(), name+" "); ok {
			n, _ := strconv.ParseFloat(value, 64)
			return n
		}
	}
	return 0
}

// send posts each body as a request of events, from so many senders at once. It fails
// unless the service has then read so many events.
func (s *served) send(bodies [][]byte, senders, events int) error {
	var next atomic.Int64
	var group errgroup.Group
	for range senders {
		group.Go(func() error {
			for i := next.Add(1) - 1; i < int64(len(bodies)); i = next.Add(1) - 1 {
				if _, err := s.call(http.MethodPost, eventsPath, bodies[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if read := s.eventsRead(); read != float64(events) {
		return fmt.Errorf("the service read %.0f of %d events", read, events)
	}
	return nil
}

// processorTime returns what a program that has ended took of all cores, in seconds.
func processorTime(cmd *exec.Cmd) float64 {
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
}

// bytesWritten returns what a program that has ended wrote to the disk. Linux counts it in blocks.
func bytesWritten(cmd *exec.Cmd) float64 {
	const block = 512
	return block * float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Oublock)
}
