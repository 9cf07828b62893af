package ops

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// CheckRoom asks the engine, and what is known of any workers, whether memory or disk is short.
func (m *Monitor) CheckRoom() {
	shortages := m.engine.Shortages()
	maxState := int64(m.engine.Config().Limits.MaxState)
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, in := range m.inputs {
		err := cmp.Or(shortages[name], in.cluster.shortage(maxState))
		if err != nil && in.shortage == nil {
			m.log.Error("input is paused", "dataset", name, "why", err)
		} else if err == nil && in.shortage != nil {
			m.log.Info("input goes on", "dataset", name)
		}
		in.shortage = err
	}
}

// Shortage returns why a dataset's input is paused, as of the last [Monitor.CheckRoom].
func (m *Monitor) Shortage(dataset string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.inputs[dataset].shortage
}

// pauses names each paused dataset with its reason, or is empty. The caller holds the lock.
func (m *Monitor) pauses() string {
	var reasons []string
	for _, name := range slices.Sorted(maps.Keys(m.inputs)) {
		if err := m.inputs[name].shortage; err != nil {
			reasons = append(reasons, fmt.Sprintf("%s: %v", name, err))
		}
	}
	return strings.Join(reasons, ". ")
}
