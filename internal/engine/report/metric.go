package report

import (
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// The states of a metric's version.
const (
	Running   = "running"
	Pending   = "pending" // it waits to take over
	Stopped   = "stopped" // its owner's share, or a period that it looks back to, cannot pay for its next window
	Suspended = "suspended"
	Ended     = "ended"
)

// Metric is a registered metric: its newest version that has not ended, with the others under it.
type Metric struct {
	Version
	Earlier []Version `json:"earlier,omitempty" doc:"Its other versions, newest first"`
}

// Version is one definition of a metric.
type Version struct {
	config.Metric
	// Epsilon hides the definition's, which may be left out, so that every reply has one.
	Epsilon float64 `json:"epsilon" example:"1" doc:"The definition's. If there is a share, it is instead what each scope alone amounts to, and is no part of the definition"`

	Number     int        `json:"version"`
	Owner      string     `json:"owner"`
	State      string     `json:"state" enum:"running,pending,stopped,suspended,ended"`
	Registered time.Time  `json:"registered"`
	OpenFrom   *time.Time `json:"open_from,omitempty" doc:"The start of its first window that has not closed"`
	NextDue    *time.Time `json:"next_release,omitempty" doc:"When that window is due to close"`
	Waiting    []Range    `json:"waiting,omitempty" doc:"Under closing: load, the time whose files it still waits for"`
	Until      *time.Time `json:"until,omitempty" doc:"Where its last window ends"`
	Plan       *Plan      `json:"plan,omitempty"`

	OverdueSince *time.Time `json:"overdue_since,omitempty" doc:"When a release or a file was due, if that is over 30 seconds ago and it has not come"`

	StoppedBecause string `json:"stopped_because,omitempty" doc:"Why its windows are marked exhausted, if its state is stopped"`
}

// Definition returns the version's definition, as it could be registered again.
func (v Version) Definition() config.Metric {
	def := v.Metric
	if def.Share == nil {
		def.Epsilon = v.Epsilon
	}
	return def
}

// IsStopped reports whether the version that should be running has stopped. A newer one may be pending.
func (m Metric) IsStopped() bool {
	return m.State == Stopped || slices.ContainsFunc(m.Earlier, func(v Version) bool { return v.State == Stopped })
}

// Due returns when the first open window of any of the metric's versions is due to close.
func (m Metric) Due() time.Time {
	var due time.Time
	for _, v := range append([]Version{m.Version}, m.Earlier...) {
		if v.NextDue != nil && (due.IsZero() || v.NextDue.Before(due)) {
			due = *v.NextDue
		}
	}
	return due
}
