package alert

import "slices"

// Alert is an alert as an admin reads it.
type Alert alert

// Alerts is the trouble that holds now, and the latest that is over. Each is newest first.
type Alerts struct {
	Firing   []Alert `json:"firing"`
	Resolved []Alert `json:"resolved"`
}

// List returns the alerts that a reader may see. One that concerns the whole service has the dataset "".
func (w *Watcher) List(sees func(dataset string) bool) Alerts {
	visible := func(all []alert) []Alert {
		some := []Alert{}
		for _, a := range all {
			if sees(a.Labels["dataset"]) {
				some = append(some, Alert(a))
			}
		}
		return some
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	list := Alerts{Firing: visible(w.firing()), Resolved: visible(w.Resolved)}
	slices.SortStableFunc(list.Firing, func(a, b Alert) int { return b.Since.Compare(a.Since) })
	slices.Reverse(list.Resolved)
	return list
}
