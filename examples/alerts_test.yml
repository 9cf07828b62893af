# promtool test rules examples/alerts_test.yml
# All is well for five minutes, and then everything goes wrong.
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'noisefloor_budget_warning_ratio{dataset="shop"}', values: 0x5 0.8 0.95x5}
      - {series: 'noisefloor_budget_exhaustion_timestamp_seconds{dataset="shop"}', values: 900000x5 80000x5}
      - {series: 'noisefloor_budget_exhaustion_timestamp_seconds{dataset="unlimited"}', values: Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf}
      - {series: 'noisefloor_breaker_open{dataset="shop"}', values: 0x5 1x5}
      - {series: 'noisefloor_next_release_timestamp_seconds{metric="stuck"}', values: 1+60x5 301x5}
      - {series: 'noisefloor_next_release_timestamp_seconds{metric="on_time"}', values: 1+60x11}
      - {series: 'noisefloor_sink_up{sink="redis"}', values: 1x4 0x6}
      - {series: 'noisefloor_events_total{dataset="shop"}', values: 0+100x11}
      - {series: 'noisefloor_events_unused_total{dataset="shop"}', values: 0+40x5 290+90x5}
      - {series: 'noisefloor_dataset_paused{dataset="shop"}', values: 0x5 1x5}
      - {series: 'noisefloor_metric_stopped{metric="sales"}', values: 0x5 1x5}
      - {series: 'noisefloor_kafka_lost_offsets_total{dataset="shop"}', values: 0x5 7x5}
      - {series: 'up{job="noisefloor"}', values: 1x4 0x6}
    alert_rule_test:
      - {alertname: NoisefloorBudgetPast80, eval_time: 5m}
      - alertname: NoisefloorBudgetPast80
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, dataset: shop}
            exp_annotations: {summary: shop has spent over 80% of a budget.}
      - {alertname: NoisefloorBudgetPast95, eval_time: 5m}
      - alertname: NoisefloorBudgetPast95
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, dataset: shop}
            exp_annotations: {summary: shop has spent over 95% of a budget.}
      - {alertname: NoisefloorBudgetExhaustionForecast, eval_time: 5m}
      - alertname: NoisefloorBudgetExhaustionForecast
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, dataset: shop}
            exp_annotations: {summary: The lifetime budget of shop runs out within a day.}
      - {alertname: NoisefloorBreakerOpen, eval_time: 5m}
      - alertname: NoisefloorBreakerOpen
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, dataset: shop}
            exp_annotations: {summary: The breaker of shop is open.}
      - {alertname: NoisefloorReleaseOverdue, eval_time: 5m}
      - alertname: NoisefloorReleaseOverdue
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, metric: stuck}
            exp_annotations: {summary: A release of stuck is overdue.}
      - {alertname: NoisefloorSinkFailing, eval_time: 5m}
      - alertname: NoisefloorSinkFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, sink: redis}
            exp_annotations: {summary: The redis sink is failing.}
      - {alertname: NoisefloorEventsDropped, eval_time: 5m}
      - alertname: NoisefloorEventsDropped
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, dataset: shop}
            exp_annotations: {summary: Most events of shop are being dropped.}
      - {alertname: NoisefloorInputPaused, eval_time: 5m}
      - alertname: NoisefloorInputPaused
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, dataset: shop}
            exp_annotations: {summary: The input of shop is paused because memory or disk is short.}
      - {alertname: NoisefloorMetricStopped, eval_time: 5m}
      - alertname: NoisefloorMetricStopped
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, metric: sales}
            exp_annotations: {summary: "sales cannot pay for its next window, so it has stopped."}
      - {alertname: NoisefloorOffsetsLost, eval_time: 5m}
      - alertname: NoisefloorOffsetsLost
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, dataset: shop}
            exp_annotations: {summary: Kafka has lost events of shop.}
      - {alertname: NoisefloorDown, eval_time: 5m}
      - alertname: NoisefloorDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: noisefloor}
            exp_annotations: {summary: Noisefloor does not answer.}
