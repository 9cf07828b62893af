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
	"syscall"
	"time"
)

const token = "bench"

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
	s := &served{api: freeAddress(), ops: freeAddress()}
	file, err := b.fresh(configuration(fmt.Sprintf("listen: %s\nops_listen: %s\n%s", s.api, s.ops, top), dataset, window, 1))
	if err != nil {
		return nil, err
	}
	s.file = file
	s.cmd = exec.Command(filepath.Join(b.bin, "noisefloor"), "serve", "-c", file)
	s.cmd.Env = append(os.Environ(), "NOISEFLOOR_ADMIN_TOKEN="+token)
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	if err := until(func() bool { _, err := s.call(http.MethodGet, "/readyz", nil); return err == nil }); err != nil {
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
	response, err := http.DefaultClient.Do(request)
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
func (s *served) eventsRead() float64 {
	text, _ := s.call(http.MethodGet, "/metrics", nil)
	for lines := bufio.NewScanner(bytes.NewReader(text)); lines.Scan(); {
		if value, ok := strings.CutPrefix(lines.Text(), `noisefloor_events_total{dataset="web"} `); ok {
			n, _ := strconv.ParseFloat(value, 64)
			return n
		}
	}
	return 0
}
