package alert

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

const (
	warning  = "warning"
	critical = "critical"

	// A sink gets this long to come back, since it loses nothing meanwhile.
	sinkPatience     = 10 * time.Second
	receiverPatience = time.Minute
	// Drops are judged over this stretch, and only if it has this many records.
	dropsStretch = time.Minute
	dropsRecords = 20
	// A loss is over as soon as it is found, so its alert stands for this long.
	lossStands = time.Hour
)

// condition is trouble that holds now. It fires once it has lasted.
type condition struct {
	alert
	lasts time.Duration
}

func newCondition(name, severity string, labels map[string]string, lasts time.Duration, format string, args ...any) condition {
	a := alert{
		Name:     "Noisefloor" + name,
		Severity: severity,
		Labels:   labels,
		Summary:  fmt.Sprintf(format, args...),
	}
	return condition{alert: a, lasts: lasts}
}

func (w *Watcher) conditions(now time.Time) (found []condition) {
	c := w.engine.Config()
	for _, name := range c.DatasetNames() {
		ledger := w.engine.Dataset(name).Budget.Report()
		found = append(found, budgetConditions(ledger, now.Add(c.Alerts.Forecast.Duration))...)
		found = append(found, w.dropConditions(name, now)...)
		found = append(found, w.lateConditions(name, now)...)
		found = append(found, w.lossConditions(name, now)...)
		if loads, _ := w.engine.Dataset(name).Loads.Report(); loads.IsOverdue(now) {
			found = append(found, newCondition("FilesOverdue", critical, map[string]string{"dataset": name}, 0,
				"%s is waiting for the files %s. Load them with `noisefloor run`, or give them up with its --skip.", name, report.DescribeRanges(loads.Waiting, c.Dataset(name).Time.Zone.Location)))
		}
		if err := w.monitor.Shortage(name); err != nil {
			found = append(found, newCondition("InputPaused", critical, map[string]string{"dataset": name}, 0, "The input of %s is paused: %v.", name, err))
		}
	}
	for _, name := range w.engine.Metrics.Names() {
		m, err := w.engine.Metrics.Report(name)
		if err != nil { // it has just been deleted
			continue
		}
		if m.IsStopped() {
			found = append(found, newCondition("MetricStopped", warning, map[string]string{"dataset": m.Dataset, "metric": name}, 0,
				"The metric %s has stopped, so its windows are marked exhausted. Its owner's share has run out, or a period that it looks back to is full; `noisefloor metric show` says which. Raise that share or the budget, or delete the metric.", name))
		}
		if m.Due().Before(now) && !c.ClosesOnLoad(m.Dataset) { // or else one alert names the files for all its metrics
			found = append(found, newCondition("ReleaseOverdue", critical, map[string]string{"dataset": m.Dataset, "metric": name}, c.Alerts.Overdue.Duration,
				"A release of %s is overdue. Its source may be down or behind, or closing may wait for recover; the log says which.", name))
		}
	}
	for name, err := range w.sinks() {
		if err != nil {
			found = append(found, newCondition("SinkFailing", warning, map[string]string{"sink": name}, sinkPatience,
				"The %s sink is failing. Windows still close, and it catches up when it is back.", name))
		}
	}
	return slices.Concat(found, w.receiverConditions(), w.securityConditions(), w.renewalConditions(now))
}

// receiverConditions tells the other receivers of one that fails. With no other, the alert could reach nobody.
func (w *Watcher) receiverConditions() (found []condition) {
	if len(w.receivers) < 2 {
		return nil
	}
	outcomes := w.monitor.Sinks()
	for _, r := range w.receivers {
		if err, tried := outcomes[r.name]; err != nil || !tried {
			found = append(found, newCondition("SinkFailing", warning, map[string]string{"sink": r.name}, receiverPatience,
				"Alerts do not reach %s, and wait for it. Its address may be wrong or revoked; the log says what it answered.", r.name))
		}
	}
	return found
}

var errUntried = errors.New("not yet tried")

// sinks returns how the last write to each sink went. One that has not been tried
// counts as failing, or a restart would resolve its alert.
func (w *Watcher) sinks() map[string]error {
	sinks := w.monitor.Sinks()
	for _, name := range w.engine.Config().Sinks.Names() {
		if _, tried := sinks[name]; !tried {
			sinks[name] = errUntried
		}
	}
	for _, r := range w.receivers { // these have conditions of their own
		delete(sinks, r.name)
	}
	return sinks
}

func budgetConditions(b report.Budget, horizon time.Time) (found []condition) {
	labels := map[string]string{"dataset": b.Dataset}
	which := map[string]string{string(budget.CauseLifetime): "lifetime budget", string(budget.CausePeriod): "unreserved budget for this period"}
	const spent = "%s has spent over %d%% of its %s."
	cause := which[b.WarningCause] + report.OfDelta(b.WarningForDelta)
	if b.WarningPast >= 80 {
		found = append(found, newCondition("BudgetPast80", warning, labels, 0, spent, b.Dataset, 80, cause))
	}
	if b.WarningPast >= 95 {
		found = append(found, newCondition("BudgetPast95", warning, labels, 0, spent, b.Dataset, 95, cause))
	}
	if b.ExhaustsAt != nil && !b.ExhaustsAt.After(horizon) {
		found = append(found, newCondition("BudgetExhaustionForecast", warning, labels, 0,
			"The lifetime budget%s of %s is forecast to run out at %s. Raise it, or delete a metric.", report.OfDelta(b.ExhaustsDelta), b.Dataset, b.ExhaustsAt.Format(time.RFC3339)))
	}
	if b.Breaker == string(budget.Open) {
		why := fmt.Sprintf("its %s budget%s ran out, so windows are marked exhausted. Raise the budget%[2]s", b.BreakerCause, report.OfDelta(b.BreakerForDelta))
		if b.BreakerCause == string(budget.CauseTripped) {
			why = "an admin tripped it. It takes no events until it is reset"
		}
		found = append(found, newCondition("BreakerOpen", critical, labels, 0, "The breaker of %s is open: %s.", b.Dataset, why))
	}
	return found
}

// lossConditions holds for a while after Kafka has lost some of a dataset's offsets.
func (w *Watcher) lossConditions(dataset string, now time.Time) []condition {
	c := newCondition("OffsetsLost", critical, map[string]string{"dataset": dataset}, 0,
		"Kafka has lost events of %s, so its releases may be incomplete. The log says what was lost.", dataset)
	last := w.monitor.LastLoss(dataset)
	if last.IsZero() {
		// The monitor forgets at a restart, which must not resolve the alert.
		last = w.Firing[c.key()].Since
	}
	if now.Sub(last) >= lossStands {
		return nil
	}
	return []condition{c}
}

type intakeSample struct {
	ops.Intake
	at time.Time
}

// sampleIntake notes a dataset's counts, at most once a second, and returns how they
// have grown over about dropsStretch. whole is false until the samples span that long.
func (w *Watcher) sampleIntake(dataset string, now time.Time) (recent ops.Intake, whole bool) {
	samples := w.intake[dataset]
	latest := w.monitor.Intake(dataset)
	if len(samples) == 0 || now.Before(samples[0].at) {
		samples = []intakeSample{{at: now}}
	}
	if now.Sub(samples[len(samples)-1].at) >= time.Second {
		samples = append(samples, intakeSample{latest, now})
	}
	whole = now.Sub(samples[0].at) >= dropsStretch
	for len(samples) > 1 && now.Sub(samples[1].at) >= dropsStretch {
		samples = samples[1:]
	}
	w.intake[dataset] = samples

	recent.Records = latest.Records - samples[0].Records
	recent.Dropped = latest.Dropped - samples[0].Dropped
	return recent, whole
}

// dropConditions holds while most of a dataset's recent records are dropped.
func (w *Watcher) dropConditions(dataset string, now time.Time) []condition {
	recent, whole := w.sampleIntake(dataset, now)
	c := newCondition("EventsDropped", warning, map[string]string{"dataset": dataset}, 0, "Most events of %s are being dropped. The log gives the reasons.", dataset)
	switch {
	case recent.Records < dropsRecords && !whole:
		// It is too soon after the start to say. A condition that never
		// lasts long enough fires no alert, and resolves none.
		c.lasts = math.MaxInt64
	case recent.Records < dropsRecords || 2*recent.Dropped <= recent.Records:
		return nil
	}
	return []condition{c}
}
