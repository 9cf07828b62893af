package ops

import (
	"math"
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
)

// Handler serves /metrics and /status.
func (m *Monitor) Handler(tokens *auth.Tokens) *http.ServeMux {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{m, tokens}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /status", m.serveStatus)
	return mux
}

type collector struct {
	*Monitor
	tokens *auth.Tokens
}

// Describe sends nothing, which makes this an unchecked collector.
func (collector) Describe(chan<- *prometheus.Desc) {}

// emitter sends samples. Labels are names and values in turn.
type emitter chan<- prometheus.Metric

func (e emitter) gauge(name, help string, value float64, labels ...string) {
	e.send(prometheus.GaugeValue, name, help, value, labels)
}

func (e emitter) counter(name, help string, value float64, labels ...string) {
	e.send(prometheus.CounterValue, name, help, value, labels)
}

func (e emitter) send(kind prometheus.ValueType, name, help string, value float64, labels []string) {
	named := prometheus.Labels{}
	for i := 0; i < len(labels); i += 2 {
		named[labels[i]] = labels[i+1]
	}
	e <- prometheus.MustNewConstMetric(prometheus.NewDesc("noisefloor_"+name, help, nil, named), kind, value)
}

func (c collector) Collect(ch chan<- prometheus.Metric) {
	e := emitter(ch)
	for _, name := range c.engine.Config().DatasetNames() {
		d := c.engine.Dataset(name)
		e.budget(d.Budget.Report())
		if loads, waits := d.Loads.Report(); waits {
			e.gauge("files_overdue", "1 while the files of a day have not come, and its grace has passed.", flag(loads.IsOverdue(c.engine.Now())), "dataset", name)
		}
		e.findings(name, d.Drift.Findings(d.Policy()))
		e.counter("dataset_lock_seconds_total", "Time for which the dataset's lock was held. At a rate near 1, more cores would not help.", d.LockTime().Seconds(), "dataset", name)
		e.gauge("policy_version", "The version of the policy in force.", float64(d.Policy().Version), "dataset", name)
	}
	for _, name := range c.engine.Metrics.Names() {
		if m, err := c.engine.Metrics.Report(name); err == nil {
			labels := []string{"dataset", m.Dataset, "metric", name}
			e.gauge("metric_stopped", "1 while the metric cannot pay for its next window, though the breaker is closed.", flag(m.IsStopped()), labels...)
			if !c.engine.Config().ClosesOnLoad(m.Dataset) {
				e.gauge("next_release_timestamp_seconds", "When the metric's next window is due to close.", float64(m.Due().Unix()), labels...)
			}
			e.gauge("last_release_timestamp_seconds", "When the metric's last window was closed; 0 before the first.", float64(c.engine.Releases.LastMade(name)), labels...)
		}
	}
	releases, _ := c.engine.Releases.Newest()
	e.counter("releases_total", "Windows closed, whatever their status.", float64(releases))
	e.gauge("state_bytes", "Memory held by allowances and accumulators.", float64(c.engine.StateBytes()))
	e.gauge("closing_held", "1 while closing waits for noisefloor recover.", flag(c.engine.Held()))
	e.tokens(c.tokens.List())
	for _, credential := range c.Credentials() {
		e.credential(credential, c.engine.Now())
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	e.gauge("input_paused", "1 while any dataset is paused, because memory or disk is short.", flag(c.pauses() != ""))
	for name, err := range c.sinks {
		e.gauge("sink_up", "1 if the sink's last write worked.", flag(err == nil), "sink", name)
	}
	for name, lost := range c.alertsLost {
		e.counter("alerts_lost_total", "Changes of alerts that a receiver refused, or that overflowed its queue.", float64(lost), "sink", name)
	}
	for task, err := range c.tasks {
		e.gauge("chore_failing", "1 while the policy in the file is invalid, or rotating or rewrapping the master key fails.", flag(err != nil), "chore", string(task))
	}
	for name, in := range c.inputs {
		e.input(name, in)
	}
}

func (e emitter) budget(b report.Budget) {
	labels := []string{"dataset", b.Dataset}
	limit := math.Inf(1)
	if b.LifetimeEpsilon != nil {
		limit = *b.LifetimeEpsilon
	}
	exhausts := math.Inf(1)
	if b.ExhaustsAt != nil {
		exhausts = float64(b.ExhaustsAt.Unix())
	}
	e.counter("budget_spent_epsilon_total", "Epsilon spent over the dataset's lifetime.", b.LifetimeEpsilonSpent, labels...)
	e.counter("budget_spent_delta_total", "Delta spent over the dataset's lifetime.", b.LifetimeDeltaSpent, labels...)
	e.counter("budget_spent_rho_total", "Rho spent over the dataset's lifetime, under zCDP.", b.LifetimeRhoSpent, labels...)
	if b.LifetimeShareLeft != nil {
		e.gauge("budget_lifetime_left_ratio", "Under zCDP, the share of the lifetime budget that is left.", *b.LifetimeShareLeft, labels...)
	}
	e.gauge("budget_lifetime_limit_epsilon", "The lifetime budget; +Inf if there is none.", limit, labels...)
	e.gauge("budget_exhaustion_timestamp_seconds", "When the lifetime budget runs out at the present rate; +Inf if never.", exhausts, labels...)
	e.gauge("budget_warning_ratio", "0.8 or 0.95 once that share of a budget is passed; else 0.", float64(b.WarningPast)/100, labels...)
	e.gauge("breaker_open", "1 while the breaker is open.", flag(b.Breaker == string(budget.Open)), labels...)
	if p := b.Period; p != nil {
		for part, epsilon := range map[string]float64{"spent": p.EpsilonSpent, "reserved": p.EpsilonReserved, "free": p.EpsilonFree} {
			e.gauge("budget_period_epsilon", "The budget of the period under way, in parts.", epsilon, "dataset", b.Dataset, "part", part)
		}
		for part, share := range map[string]float64{"spent": p.ShareSpent, "reserved": p.ShareReserved, "free": p.ShareFree} {
			e.gauge("budget_period_ratio", "The shares of the budget of the period under way.", share, "dataset", b.Dataset, "part", part)
		}
	}
}

func (e emitter) input(dataset string, in *input) {
	e.counter("events_total", "Records read.", float64(in.Records), "dataset", dataset)
	e.counter("events_unused_total", "Records that no metric could use.", float64(in.Dropped), "dataset", dataset)
	e.gauge("dataset_paused", "1 while the dataset takes no input, because memory or disk is short.", flag(in.shortage != nil), "dataset", dataset)
	type cause struct{ reason, metric string }
	dropped := map[cause]int64{}
	for _, c := range in.drops.Counts() {
		dropped[cause{c.Reason.Code(), c.Metric}] += c.Events
	}
	for why, events := range dropped {
		e.counter("events_dropped_total", "Events dropped, by reason; metric is empty if all lost them.", float64(events), "dataset", dataset, "reason", why.reason, "metric", why.metric)
	}
	if in.hasSource {
		e.gauge("kafka_up", "1 if the topic could be read when last tried.", flag(in.sourceErr == nil), "dataset", dataset)
		e.gauge("kafka_lag_offsets", "Offsets not yet read.", float64(in.lag), "dataset", dataset)
		e.counter("kafka_lost_offsets_total", "Offsets that Kafka deleted before they were read, or cut from its log afterwards.", float64(in.lost), "dataset", dataset)
	}
	if in.cluster != nil {
		e.cluster(dataset, in.cluster)
	}
}

func (e emitter) cluster(dataset string, c *Cluster) {
	e.gauge("cluster_workers", "Workers in either of the dataset's consumer groups.", float64(len(c.Workers)), "dataset", dataset)
	e.gauge("cluster_increments_lag_offsets", "Offsets of increments that the releaser has yet to read.", float64(c.IncrementsLag), "dataset", dataset)
	for _, step := range []Step{Kafka, Requests, Rekeying, Markers} {
		e.gauge("cluster_waiting", "1 for what a window that is due waits for.", flag(c.WaitingFor == step), "dataset", dataset, "for", string(step))
	}
	for i, s := range c.Shards {
		labels := []string{"dataset", dataset, "shard", strconv.Itoa(i)}
		e.gauge("cluster_shard_owner", "1 for the worker that holds a shard; 0, with no worker, if none does.", flag(s.Worker != ""), append(labels, "worker", s.Worker)...)
		e.gauge("cluster_shard_lag_offsets", "Offsets of re-keyed events that a shard has yet to take.", float64(s.Lag), labels...)
		e.gauge("cluster_shard_state_bytes", "Memory held by a shard's allowances.", float64(s.StateBytes), labels...)
		e.gauge("cluster_shard_awaited", "1 while a window waits for the shard's marker.", flag(s.Awaited), labels...)
	}
}

func flag(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
