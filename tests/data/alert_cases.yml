# For `promtool test rules`. Each alert is quiet at first, then fires.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - { series: streamdedup_last_success_timestamp_seconds, values: 0+60x10 600x10 }
      - { series: streamdedup_consumer_lag_records, values: 5000-100x20 3000+500x30 }
      - { series: streamdedup_dead_letters_total, values: 3x15 4x5 }
      - { series: streamdedup_busiest_story_copies, values: 40x10 900x10 }
      - { series: 'streamdedup_errors_total{cause="lost-writes"}', values: 0x15 1x5 }
    alert_rule_test:
      - { eval_time: 10m, alertname: StreamdedupStalled, exp_alerts: [] }
      - eval_time: 18m
        alertname: StreamdedupStalled
        exp_alerts: &stalled
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: A worker is stuck or waiting for Redis or Kafka, or none is running.
      - { eval_time: 45m, alertname: StreamdedupStalled, exp_alerts: *stalled }
      - { eval_time: 19m, alertname: StreamdedupLagGrowing, exp_alerts: [] }
      - eval_time: 45m
        alertname: StreamdedupLagGrowing
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Articles arrive faster than the workers judge them.
      - { eval_time: 14m, alertname: StreamdedupDeadLetters, exp_alerts: [] }
      - eval_time: 18m
        alertname: StreamdedupDeadLetters
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Records went to the dead-letter topic; their headers say why.
      - { eval_time: 14m, alertname: StreamdedupLostWrites, exp_alerts: [] }
      - eval_time: 18m
        alertname: StreamdedupLostWrites
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Redis has lost writes. The workers' logs say whether all were restored.
      - { eval_time: 10m, alertname: StreamdedupRunawayStory, exp_alerts: [] }
      - eval_time: 19m
        alertname: StreamdedupRunawayStory
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: One story gains over 500 copies in five minutes. Is a source sending an error page?

  - interval: 1m
    input_series:
      - { series: 'streamdedup_articles_total{verdict="new-story"}', values: 0+60x240 }
      - { series: 'streamdedup_articles_total{verdict="duplicate-of"}', values: 0+40x180 7200x59 }
      - { series: 'streamdedup_source_duplicates_total{kind="reprint"}', values: 0+40x180 7200x59 }
      - { series: 'streamdedup_source_duplicates_total{kind="revision"}', values: 0x240 }
    alert_rule_test:
      - { eval_time: 170m, alertname: StreamdedupDedupRateUnusual, exp_alerts: [] }
      - eval_time: 235m
        alertname: StreamdedupDedupRateUnusual
        exp_alerts:
          - exp_labels: { severity: warning, kind: reprint }
            exp_annotations:
              summary: The rate of reprints is over 20 points from the last day's average.

  # A source starts to revise its articles, and reprints go on as before.
  - interval: 1m
    input_series:
      - { series: 'streamdedup_articles_total{verdict="new-story"}', values: 0+60x240 }
      - { series: 'streamdedup_articles_total{verdict="duplicate-of"}', values: 0+40x180 7540+340x59 }
      - { series: 'streamdedup_source_duplicates_total{kind="reprint"}', values: 0+40x240 }
      - { series: 'streamdedup_source_duplicates_total{kind="revision"}', values: 0x180 300+300x59 }
    alert_rule_test:
      - eval_time: 235m
        alertname: StreamdedupDedupRateUnusual
        exp_alerts:
          - exp_labels: { severity: warning, kind: revision }
            exp_annotations:
              summary: The rate of revisions is over 20 points from the last day's average.
