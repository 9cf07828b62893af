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

  - interval: 1m
    input_series:
      - {series: 'noisefloor_chore_failing{chore="policy_reload"}', values: 0x5 1x20}
      - {series: 'noisefloor_new_fields{dataset="shop"}', values: 0x5 1x20}
      - {series: 'noisefloor_public_fields_with_personal_data{dataset="shop"}', values: 0x5 1x20}
      - {series: 'noisefloor_tokens_suspended', values: 0x5 1x20}
      - {series: 'noisefloor_chore_failing{chore="key_rotation"}', values: 0x5 1x20}
      - {series: 'noisefloor_chore_failing{chore="key_rewrap"}', values: 0x5 1x20}
      - {series: 'noisefloor_renewal_failing{setting="tls.cert_file"}', values: 0x5 1x20}
      - {series: 'noisefloor_credential_expiring{setting="tls.cert_file"}', values: 0x5 1x20}
      - {series: 'noisefloor_files_overdue{dataset="shop"}', values: 0x5 1x20}
    alert_rule_test:
      - {alertname: NoisefloorPolicyInvalid, eval_time: 5m}
      - alertname: NoisefloorPolicyInvalid
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, chore: policy_reload}
            exp_annotations: {summary: "The configuration file is invalid, so the old policy stays in force."}
      - {alertname: NoisefloorNewField, eval_time: 5m}
      - alertname: NoisefloorNewField
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, dataset: shop}
            exp_annotations: {summary: "Events of shop have a field with no class. The log names it."}
      - {alertname: NoisefloorPersonalDataInPublicField, eval_time: 5m}
      - alertname: NoisefloorPersonalDataInPublicField
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, dataset: shop}
            exp_annotations: {summary: "A public field of shop holds personal values. The log names it."}
      - {alertname: NoisefloorTokenSuspended, eval_time: 5m}
      - alertname: NoisefloorTokenSuspended
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "A token is suspended. Look at the audit log, then revoke it."}
      - {alertname: NoisefloorKeyRotationFailing, eval_time: 5m}
      - alertname: NoisefloorKeyRotationFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, chore: key_rotation}
            exp_annotations: {summary: "The master key is due to be rotated, and that fails."}
      - {alertname: NoisefloorKeyRewrapFailing, eval_time: 20m}
      - alertname: NoisefloorKeyRewrapFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, chore: key_rewrap}
            exp_annotations: {summary: "The master key cannot be rewrapped, so do not raise min_decryption_version."}
      - {alertname: NoisefloorRenewalFailing, eval_time: 5m}
      - alertname: NoisefloorRenewalFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, setting: tls.cert_file}
            exp_annotations: {summary: "The renewal of tls.cert_file is failing."}
      - {alertname: NoisefloorCredentialExpiring, eval_time: 5m}
      - alertname: NoisefloorCredentialExpiring
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, setting: tls.cert_file}
            exp_annotations: {summary: "tls.cert_file nears its end, or is past it."}
      - {alertname: NoisefloorFilesOverdue, eval_time: 5m}
      - alertname: NoisefloorFilesOverdue
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, dataset: shop}
            exp_annotations: {summary: "shop is waiting for files that should have come."}

  # Of 1,000 events a minute, one metric loses 10%, one 1%, and one 900 in its first burst.
  - interval: 1m
    input_series:
      - {series: 'noisefloor_events_total{dataset="shop"}', values: 0+1000x40}
      - {series: 'noisefloor_events_dropped_total{dataset="shop",reason="late",metric="steady"}', values: 0x11 100+100x28}
      - {series: 'noisefloor_events_dropped_total{dataset="shop",reason="late",metric="few"}', values: 0+10x40}
      - {series: 'noisefloor_events_dropped_total{dataset="shop",reason="late",metric="burst"}', values: _x22 900x18}
      - {series: 'noisefloor_events_dropped_total{dataset="shop",reason="malformed"}', values: 0+400x40}
    alert_rule_test:
      - {alertname: NoisefloorEventsLate, eval_time: 11m}
      - alertname: NoisefloorEventsLate
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, dataset: shop, reason: late, metric: steady}
            exp_annotations: {summary: "Many events come too late for steady, so its numbers are too low."}
          - exp_labels: {severity: warning, dataset: shop, reason: late, metric: burst}
            exp_annotations: {summary: "Many events come too late for burst, so its numbers are too low."}
