package ops

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
)

// Status is how far each dataset has been read, and what its next window waits for.
type Status struct {
	Datasets []DatasetStatus `json:"datasets"`
	Paused   string          `json:"paused,omitempty"` // the datasets whose input is, and why
	Held     bool            `json:"held"`             // closing waits for recover
}

// DatasetStatus is one dataset's part of a [Status].
type DatasetStatus struct {
	Name    string     `json:"name"`
	Records int64      `json:"records"` // since the service started
	Due     *time.Time `json:"next_window_due,omitempty"`
	Waiting string     `json:"waiting,omitempty"` // the ranges whose files have not come
	Topic   string     `json:"topic,omitempty"`
	Lag     int64      `json:"lag"` // offsets of the topic not yet read
	Trouble string     `json:"trouble,omitempty"`
	Cluster *Cluster   `json:"cluster,omitempty"`
}

// Cluster is a dataset's workers and shards.
type Cluster struct {
	WaitingFor    Step     `json:"waiting_for,omitempty"`
	IncrementsLag int64    `json:"increments_lag"`
	Workers       []Worker `json:"workers"`
	Shards        []Shard  `json:"shards"`
}

// Step is what a window that is due can wait for.
type Step string

// The steps, in their order.
const (
	Kafka    Step = "kafka"
	Requests Step = "requests"
	Rekeying Step = "rekeying"
	Markers  Step = "markers"
)

// Worker is one process's share of a dataset.
type Worker struct {
	Name       string `json:"name"`
	Partitions int    `json:"partitions"` // of the dataset's topic
	Shards     int    `json:"shards"`
	StateBytes int64  `json:"state_bytes"`
}

// Shard is where one shard stands.
type Shard struct {
	Worker     string `json:"worker"`
	Lag        int64  `json:"lag"`
	StateBytes int64  `json:"state_bytes"`
	Awaited    bool   `json:"awaited"` // a window waits for its marker
}

// shortage names a worker that holds more than limit bytes. A nil cluster has none.
func (c *Cluster) shortage(limit int64) error {
	if c == nil {
		return nil
	}
	for _, w := range c.Workers {
		if w.StateBytes > limit {
			return fmt.Errorf("the worker %s holds more than limits.max_state; add a worker, raise it, or suspend a metric", w.Name)
		}
	}
	return nil
}

// ClusterState records a dataset's cluster, which must not be changed afterwards.
func (m *Monitor) ClusterState(dataset string, c *Cluster) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inputs[dataset].cluster = c
}

func (m *Monitor) serveStatus(w http.ResponseWriter, _ *http.Request) {
	status := Status{Held: m.engine.Held()}
	m.mu.Lock()
	status.Paused = m.pauses()
	m.mu.Unlock()
	for _, d := range m.engine.Config().Datasets {
		m.mu.Lock()
		in := m.inputs[d.Name]
		s := DatasetStatus{Name: d.Name, Records: in.Records, Lag: in.lag, Cluster: in.cluster}
		if in.sourceErr != nil { // a library's words reach only the log, which is scrubbed
			s.Trouble = "Kafka cannot be read; the log says why"
		}
		m.mu.Unlock()
		if loads, waits := m.engine.Dataset(d.Name).Loads.Report(); waits {
			s.Waiting = report.DescribeRanges(loads.Waiting, d.Time.Zone.Location)
		} else if due, ok := m.engine.Dataset(d.Name).NextDue(); ok {
			s.Due = new(due.UTC())
		}
		if d.Kafka != nil {
			s.Topic = d.Kafka.Subscription()
		}
		status.Datasets = append(status.Datasets, s)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(status) // the client has gone
}
