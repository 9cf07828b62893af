package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

const shards = 16

// site is a releaser, a worker that re-keys, and workers that hold shards.
type site struct {
	*served
	name     string
	rekeyer  *exec.Cmd
	holders  []*exec.Cmd
	restored atomic.Int64
}

// Write takes the workers' logs.
func (s *site) Write(p []byte) (int, error) {
	s.restored.Add(int64(bytes.Count(p, []byte("a shard is restored"))))
	return len(p), nil
}

func (s *site) state() (d ops.DatasetStatus) {
	var status ops.Status
	if text, err := s.call(http.MethodGet, "/status", nil); err == nil && json.Unmarshal(text, &status) == nil {
		d = status.Datasets[0]
	}
	if d.Cluster == nil {
		d.Cluster = &ops.Cluster{}
	}
	return d
}

func (s *site) stop() {
	for _, cmd := range append(s.holders, s.rekeyer, s.cmd) {
		if cmd != nil {
			stop(cmd)
		}
	}
}

// readTopic starts a cluster, and returns once it has taken every event.
func (b *bench) readTopic(broker string, holders int) (s *site, err error) {
	s = &site{name: fmt.Sprint("of", holders)}
	block := fmt.Sprintf("cluster: {name: %s, shards: %d, secret: only-for-a-benchmark-on-loopback}", s.name, shards)
	if s.served, err = b.serve(block, fmt.Sprintf("kafka: {brokers: [%q], topic: events}", broker), daily); err != nil {
		return nil, err
	}
	work := func(role string) *exec.Cmd {
		cmd := measured(filepath.Join(b.bin, "noisefloor"), "worker", "-c", s.file, "--only", role)
		cmd.Stderr = s
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			return nil
		}
		return cmd
	}
	await := func(done func(ops.DatasetStatus) bool) {
		if err == nil {
			err = until(func() bool {
				time.Sleep(200 * time.Millisecond)
				return done(s.state())
			})
		}
	}
	for range holders {
		s.holders = append(s.holders, work("shards"))
	}
	await(func(d ops.DatasetStatus) bool {
		return len(d.Cluster.Workers) == holders && !slices.ContainsFunc(d.Cluster.Workers, func(w ops.Worker) bool { return w.Shards != shards/holders })
	})
	s.rekeyer = work("rekey")
	await(func(d ops.DatasetStatus) bool {
		return d.Records == kafkaEvents && d.Lag+d.Cluster.IncrementsLag == 0 && !slices.ContainsFunc(d.Cluster.Shards, func(s ops.Shard) bool { return s.Lag > 0 })
	})
	if err != nil {
		s.stop()
	}
	return s, err
}

func (b *bench) cluster() error {
	if err := b.clusterCosts(); err != nil {
		return err
	}
	broker, address, err := startBroker("wide")
	if err != nil {
		return err
	}
	defer stop(broker)
	fmt.Printf("A cluster of %d shards, with %dM people of two cells each\n", shards, kafkaEvents/2_000_000)
	for _, holders := range []int{1, 2, 4} {
		if err := b.clusterMemory(address, holders); err != nil {
			return err
		}
	}
	return nil
}

// clusterCosts measures each role's processor time and each topic's bytes.
func (b *bench) clusterCosts() error {
	broker, address, err := startBroker()
	if err != nil {
		return err
	}
	defer stop(broker)
	alone, err := b.serve("", fmt.Sprintf("kafka: {brokers: [%q], topic: events}", address), daily)
	if err != nil {
		return err
	}
	err = until(func() bool {
		time.Sleep(200 * time.Millisecond)
		return alone.eventsRead() >= kafkaEvents
	})
	stop(alone.cmd)
	if err != nil {
		return err
	}
	s, err := b.readTopic(address, 1)
	if err != nil {
		return err
	}
	s.stop()
	fmt.Printf("%dM events through a cluster of %d shards, for each event\n", kafkaEvents/1_000_000, shards)
	cpu := func(cmd *exec.Cmd) float64 {
		return float64(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()) / kafkaEvents
	}
	note("CPU of serve with no cluster", cpu(alone.cmd), " ns")
	note("CPU of re-keying", cpu(s.rekeyer), " ns")
	note("CPU of the shards", cpu(s.holders[0]), " ns")
	note("CPU of the releaser", cpu(s.cmd), " ns")
	note("CPU of all three, beside no cluster", (cpu(s.rekeyer)+cpu(s.holders[0])+cpu(s.cmd))/cpu(alone.cmd), "x")
	return s.noteBytes(address)
}

func (s *site) noteBytes(broker string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker))
	if err != nil {
		return err
	}
	defer client.Close()
	dirs, err := kadm.NewClient(client).DescribeAllLogDirs(context.Background(), nil)
	sizes := map[string]int64{}
	dirs.Each(func(d kadm.DescribedLogDir) {
		d.Topics.Each(func(p kadm.DescribedLogDirPartition) { sizes[p.Topic] += p.Size })
	})
	for _, topic := range []string{"events", "state", "increments"} {
		note("bytes into the internal topic "+topic, float64(sizes[s.name+".web."+topic])/kafkaEvents, " B")
	}
	return err
}

// clusterMemory measures the workers' memory, and then how soon the others have the shards of one that goes.
func (b *bench) clusterMemory(broker string, holders int) error {
	s, err := b.readTopic(broker, holders)
	if err != nil {
		return err
	}
	defer s.stop()
	var state int64
	for _, w := range s.state().Cluster.Workers {
		state = max(state, w.StateBytes)
	}
	leaver := s.holders[0]
	how := map[int]syscall.Signal{1: syscall.SIGTERM, 2: syscall.SIGKILL, 4: syscall.SIGTERM}[holders]
	before := s.restored.Load()
	start := time.Now()
	if err := leaver.Process.Signal(how); err != nil {
		return err
	}
	_ = leaver.Wait() // it may have been killed
	note(fmt.Sprintf("one worker of %d: allowances", holders), float64(state)/(1<<20), " MiB")
	note("  its peak memory", float64(peakOf(leaver))/(1<<20), " MiB")
	if holders == 1 {
		stop(s.cmd)
		note("  CPU of the releaser, for each event", float64(s.cmd.ProcessState.UserTime()+s.cmd.ProcessState.SystemTime())/kafkaEvents, " ns")
		return s.noteBytes(broker)
	}

	// A shard is restored when it has something to take, as it has once a metric is registered.
	if _, err := s.call(http.MethodPost, "/v1/metrics", []byte(`{"name":"all","dataset":"web","window":"1d","epsilon":1,"measures":[{"name":"people","kind":"people"}]}`)); err != nil {
		return err
	}
	err = until(func() bool { return s.restored.Load() >= before+int64(shards/holders) })
	note(fmt.Sprintf("  %v, until the others hold its %d shards", how, shards/holders), time.Since(start).Seconds(), " s")
	return err
}
