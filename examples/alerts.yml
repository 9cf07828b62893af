# Prometheus alert rules for the metrics on Noisefloor's ops_listen port. They
# match the built-in alerts, so use one or the other for all but the last.
groups:
  - name: noisefloor
    rules:
      - alert: NoisefloorBudgetPast80
        expr: noisefloor_budget_warning_ratio >= 0.8
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.dataset }} has spent over 80% of a budget."}

      - alert: NoisefloorBudgetPast95
        expr: noisefloor_budget_warning_ratio >= 0.95
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.dataset }} has spent over 95% of a budget."}

      - alert: NoisefloorBudgetExhaustionForecast
        expr: noisefloor_budget_exhaustion_timestamp_seconds - time() < 24 * 3600
        labels: {severity: warning}
        annotations: {summary: "The lifetime budget of {{ $labels.dataset }} runs out within a day."}

      - alert: NoisefloorBreakerOpen
        expr: noisefloor_breaker_open == 1
        labels: {severity: critical}
        annotations: {summary: "The breaker of {{ $labels.dataset }} is open."}

      - alert: NoisefloorReleaseOverdue
        # Against the time of the scrape, since short windows close between scrapes.
        expr: timestamp(noisefloor_next_release_timestamp_seconds) - noisefloor_next_release_timestamp_seconds > 30
        labels: {severity: critical}
        annotations: {summary: "A release of {{ $labels.metric }} is overdue."}

      - alert: NoisefloorFilesOverdue
        expr: noisefloor_files_overdue == 1
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.dataset }} is waiting for files that should have come."}

      - alert: NoisefloorMetricStopped
        expr: noisefloor_metric_stopped == 1
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.metric }} cannot pay for its next window, so it has stopped."}

      - alert: NoisefloorSinkFailing
        expr: noisefloor_sink_up == 0
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.sink }} sink is failing."}

      - alert: NoisefloorEventsDropped
        expr: rate(noisefloor_events_unused_total[5m]) > rate(noisefloor_events_total[5m]) / 2
        labels: {severity: warning}
        annotations: {summary: "Most events of {{ $labels.dataset }} are being dropped."}

      - alert: NoisefloorEventsLate
        # A metric's series begins with its first late events, which increase() alone would miss.
        expr: >-
          (
            (noisefloor_events_dropped_total{reason="late"} unless noisefloor_events_dropped_total offset 10m)
              and ignoring (reason, metric) noisefloor_events_total offset 10m
            or increase(noisefloor_events_dropped_total{reason="late"}[10m])
          ) >= 20
          > ignoring (reason, metric) group_left increase(noisefloor_events_total[10m]) * 0.05
        labels: {severity: warning}
        annotations: {summary: "Many events come too late for {{ $labels.metric }}, so its numbers are too low."}

      - alert: NoisefloorInputPaused
        expr: noisefloor_dataset_paused == 1
        labels: {severity: critical}
        annotations: {summary: "The input of {{ $labels.dataset }} is paused because memory or disk is short."}

      - alert: NoisefloorOffsetsLost
        # Offsets are most often found missing at a start, before the first scrape.
        expr: >-
          increase(noisefloor_kafka_lost_offsets_total[1h]) > 0
          or (noisefloor_kafka_lost_offsets_total > 0 and on (instance) time() - process_start_time_seconds < 3600)
        labels: {severity: critical}
        annotations: {summary: "Kafka has lost events of {{ $labels.dataset }}."}

      - alert: NoisefloorPolicyInvalid
        expr: noisefloor_chore_failing{chore="policy_reload"} == 1
        labels: {severity: critical}
        annotations: {summary: "The configuration file is invalid, so the old policy stays in force."}

      - alert: NoisefloorNewField
        expr: noisefloor_new_fields > 0
        labels: {severity: warning}
        annotations: {summary: "Events of {{ $labels.dataset }} have a field with no class. The log names it."}

      - alert: NoisefloorPersonalDataInPublicField
        expr: noisefloor_public_fields_with_personal_data > 0
        labels: {severity: critical}
        annotations: {summary: "A public field of {{ $labels.dataset }} holds personal values. The log names it."}

      - alert: NoisefloorTokenSuspended
        expr: noisefloor_tokens_suspended > 0
        labels: {severity: critical}
        annotations: {summary: "A token is suspended. Look at the audit log, then revoke it."}

      - alert: NoisefloorKeyRotationFailing
        expr: noisefloor_chore_failing{chore="key_rotation"} == 1
        labels: {severity: warning}
        annotations: {summary: "The master key is due to be rotated, and that fails."}

      - alert: NoisefloorKeyRewrapFailing
        expr: noisefloor_chore_failing{chore="key_rewrap"} == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The master key cannot be rewrapped, so do not raise min_decryption_version."}

      - alert: NoisefloorRenewalFailing
        expr: noisefloor_renewal_failing == 1
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "The renewal of {{ $labels.setting }} is failing."}

      - alert: NoisefloorCredentialExpiring
        expr: noisefloor_credential_expiring == 1
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.setting }} nears its end, or is past it."}

      - alert: NoisefloorDown
        expr: up{job="noisefloor"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: Noisefloor does not answer.}
