package engine

import (
	"errors"
)

// Why a dataset's input is paused.
var (
	errNoMemory = errors.New("open windows hold more than limits.max_state, and this dataset's hold more than their share; raise it, or suspend a metric")
	errNoDisk   = errors.New("the disk has less free than limits.min_free_disk; free some")
)

// StateBytes returns the memory that open scopes and windows hold, those of
// queries and backfills included.
func (e *Engine) StateBytes() int64 {
	_, live := e.liveBytes()
	return live + e.scans.bytes.Load()
}

// liveBytes returns the memory of live metrics, for each dataset that has any and in all.
func (e *Engine) liveBytes() (byDataset map[string]int64, total int64) {
	byDataset = map[string]int64{}
	for _, d := range e.datasets {
		if bytes := d.bytes(); bytes > 0 {
			byDataset[d.Name] = bytes
			total += bytes
		}
	}
	e.scans.liveBytes.Store(total)
	return byDataset, total
}

func (d *Dataset) bytes() (total int64) {
	d.bounding.RLock()
	defer d.bounding.RUnlock()
	total = d.lanes.Bytes(d.allowances())
	for _, l := range d.live {
		total += l.windowBytes()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return total + d.repeats.bytes()
}

// Shortages returns, for each dataset whose input should pause, why. Nothing is
// ever evicted to make room, since that would let some people's events affect others'.
//
// Once max_state is passed, only the datasets that hold more than an equal share
// of it pause. There is always one. Queries pause nobody: they give way to input.
func (e *Engine) Shortages() map[string]error {
	limits := e.Config().Limits
	shortages := map[string]error{}
	if free, known := e.Store.FreeDisk(); known && free < uint64(limits.MinFreeDisk) {
		for _, d := range e.datasets {
			shortages[d.Name] = errNoDisk
		}
	}
	byDataset, total := e.liveBytes()
	if total <= int64(limits.MaxState) {
		return shortages
	}
	share := int64(limits.MaxState) / int64(len(byDataset))
	for name, bytes := range byDataset {
		if bytes > share {
			shortages[name] = errNoMemory
		}
	}
	return shortages
}
