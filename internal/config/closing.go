package config

import (
	"time"

	"github.com/noisefloor-dp/noisefloor/window"
)

// What closes a dataset's windows.
const (
	ByClock = "clock"
	ByLoad  = "load" // a run that brings their files
)

// ClosesOnLoad reports whether the dataset's windows wait for their files.
func (d *Dataset) ClosesOnLoad() bool { return d.Closing == ByLoad }

// ClosesOnLoad reports whether there is a dataset of that name whose windows wait for their files.
func (c *Config) ClosesOnLoad(dataset string) bool {
	d := c.Dataset(dataset)
	return d != nil && d.ClosesOnLoad()
}

// FileDays returns the stretches for each of which a file is expected: days, or budget periods if those are shorter.
func (d *Dataset) FileDays() window.Grid {
	days := d.PeriodsOrDays()
	if first := days.At(0); first.End-first.Start > 24*60*60 {
		days.Size, _ = window.ParseSize("1d")
	}
	return days
}

// FileGrace returns how long after the end of its day a file may come, before it is overdue.
func (d *Dataset) FileGrace() time.Duration {
	first := d.FileDays().At(0)
	return d.Grace.or(min(12*time.Hour, time.Duration(first.End-first.Start)*time.Second)).Duration
}

func (d *Dataset) checkClosing() *Error {
	switch {
	case d.ClosesOnLoad() && d.Kafka != nil:
		return Errorf("closing", "with load, events come only in files, and a topic's would count beside them; remove kafka, or use a second dataset")
	case d.ClosesOnLoad() && len(d.Exports) > 0:
		return Errorf("exports", "only live events are exported, and closing: load takes files; copy those with noisefloor mask")
	}
	return oneOf("closing", d.Closing, "", ByClock, ByLoad)
}
