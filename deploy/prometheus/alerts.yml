groups:
  - name: streamdedup
    rules:
      - alert: StreamdedupStalled
        expr: >
          time() - streamdedup_last_success_timestamp_seconds > 120
          or absent(streamdedup_last_success_timestamp_seconds)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A worker is stuck or waiting for Redis or Kafka, or none is running.

      # A worker that does not know its lag reports NaN, which `>= 0` leaves out.
      - alert: StreamdedupLagGrowing
        expr: >
          sum(streamdedup_consumer_lag_records >= 0) > 1000
          and deriv(sum(streamdedup_consumer_lag_records >= 0)[10m:1m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Articles arrive faster than the workers judge them.

      - alert: StreamdedupDeadLetters
        expr: sum(increase(streamdedup_dead_letters_total[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Records went to the dead-letter topic; their headers say why.

      - alert: StreamdedupLostWrites
        expr: sum(increase(streamdedup_errors_total{cause="lost-writes"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: Redis has lost writes. The workers' logs say whether all were restored.

      - record: streamdedup:dedup_rate:30m
        expr: >
          sum(rate(streamdedup_articles_total{verdict="duplicate-of"}[30m]))
          / (sum(rate(streamdedup_articles_total[30m])) > 0)

      # Revisions are a share of all articles. The other kinds are shares of the rest, so that a
      # source which revises its articles often does not move them.
      - record: streamdedup:dedup_rate_by_kind:30m
        expr: >
          sum by (kind) (rate(streamdedup_source_duplicates_total{kind="revision"}[30m]))
          / on () group_left () (sum(rate(streamdedup_articles_total[30m])) > 0)
          or
          sum by (kind) (rate(streamdedup_source_duplicates_total{kind!="revision"}[30m]))
          / on () group_left () (
            sum(rate(streamdedup_articles_total[30m]))
            - sum(rate(streamdedup_source_duplicates_total{kind="revision"}[30m])) > 0
          )

      - alert: StreamdedupDedupRateUnusual
        expr: >
          abs(
            streamdedup:dedup_rate_by_kind:30m
            - avg_over_time(streamdedup:dedup_rate_by_kind:30m[1d] offset 1h)
          ) > 0.2
          and on () sum(increase(streamdedup_articles_total[30m])) > 200
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The rate of {{ $labels.kind }}s is over 20 points from the last day's average.

      - alert: StreamdedupRunawayStory
        expr: sum(streamdedup_busiest_story_copies) > 500
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: One story gains over 500 copies in five minutes. Is a source sending an error page?
