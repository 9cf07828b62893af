package report

import (
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// The states of a metric's version.
const (
	Running   = "running"
	Pending   = "pending" // it waits to take over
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
	Number     int        `json:"version"`
	Owner      string     `json:"owner"`
	State      string     `json:"state" enum:"running,pending,suspended,ended"`
	Registered time.Time  `json:"registered"`
	OpenFrom   *time.Time `json:"open_from,omitempty" doc:"The start of its first window that has not closed"`
	NextDue    *time.Time `json:"next_release,omitempty" doc:"When that window is due to close"`
	Until      *time.Time `json:"until,omitempty" doc:"Where its last window ends"`
	Plan       *Plan      `json:"plan,omitempty"`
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
