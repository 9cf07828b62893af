package alert

import (
	"time"
)

const (
	// Late events come in a burst after each window closes, so they are judged over a stretch that holds several.
	lateStretch = 10 * time.Minute
	lateEvents  = 20
	latePercent = 5

	lateSampleEvery = 10 * time.Second
)

// lateSample is a dataset's counts since the service started.
type lateSample struct {
	at      time.Time
	records int64
	late    map[string]int64 // by metric
}

// lateConditions holds for each metric that has lately lost many events by closing before they came.
func (w *Watcher) lateConditions(dataset string, now time.Time) (found []condition) {
	latest := lateSample{now, w.monitor.Intake(dataset).Records, w.monitor.Late(dataset)}
	samples := w.late[dataset]
	if len(samples) == 0 || now.Before(samples[0].at) {
		samples = []lateSample{{at: now}}
	}
	if now.Sub(samples[len(samples)-1].at) >= lateSampleEvery {
		samples = append(samples, latest)
	}
	isWhole := now.Sub(samples[0].at) >= lateStretch
	for len(samples) > 1 && now.Sub(samples[1].at) >= lateStretch {
		samples = samples[1:]
	}
	w.late[dataset] = samples

	records := latest.records - samples[0].records
	for name, ever := range latest.late {
		late := ever - samples[0].late[name]
		if late >= lateEvents && 100*late > latePercent*records {
			found = append(found, newCondition("EventsLate", warning, map[string]string{"dataset": dataset, "metric": name}, 0,
				"Over %d%% of the events of %s come after the window of %s has closed, so its numbers are too low. Give it a longer grace, or have senders send sooner.",
				latePercent, dataset, name))
		}
	}
	for _, a := range w.Firing { // the counts start again with the service, which must not resolve an alert
		if !isWhole && a.Name == "NoisefloorEventsLate" && a.Labels["dataset"] == dataset {
			found = append(found, condition{alert: a})
		}
	}
	return found
}
