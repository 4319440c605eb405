# docs/monitoring.md lists the metrics. The panels that are named here are in the Grafana dashboard.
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
          description: |
            Look at "Errors" for the service that fails, at "Store fullness", and at the last error
            in the worker's log. If Redis is full, raise its maxmemory. If a service is down, bring
            it back: the workers go on by themselves, and the input waits in Kafka meanwhile. If no
            worker is running, its last message says why it stopped.

      # A worker that does not know its lag reports NaN, which `>= 0` leaves out.
      - alert: StreamdedupLagGrowing
        expr: >
          sum(streamdedup_consumer_lag_records >= 0) > 1000
          and deriv(sum(streamdedup_consumer_lag_records >= 0)[10m:1m]) >= 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 1,000 records are waiting, and the workers are not catching up.
          description: |
            If "Throughput" is zero, the workers are waiting for something: look at "Errors" and
            "Store fullness". Otherwise "Time per batch" shows the slow stage. For `fingerprint`,
            add workers, up to one for each partition. For `match`, look at Redis's load and
            distance, and for `publish` or `commit` at the brokers.

      - alert: StreamdedupStoreFilling
        expr: >
          max(streamdedup_store_fullness_ratio >= 0) > 0.85
          or max(streamdedup_store_fullness_ratio >= 0) > 0.5
          and predict_linear(max(streamdedup_store_fullness_ratio >= 0)[1h:1m], 6 * 3600) > 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The store's memory or disk is {{ $value | humanizePercentage }} full.
          description: |
            It is over 85% full, or will be full within six hours, and the workers will then wait.
            Compare "Store size" with "Throughput": a store grows for a whole window after the input
            has risen. Raise Redis's maxmemory or enlarge the disk. To need less, shorten the window
            with `streamdedup upgrade --window`. Never let Redis evict keys, which loses data.

      - record: streamdedup:articles:30m
        expr: sum(increase(streamdedup_articles_total[30m]))

      # A feed that is slow by nature may pause for half an hour, but not for half a day.
      - alert: StreamdedupInputSilent
        expr: >
          (
            streamdedup:articles:30m == 0 and avg_over_time(streamdedup:articles:30m[7d]) > 50
            or max_over_time(streamdedup:articles:30m[12h]) == 0
            and streamdedup:articles:30m offset 12h
          )
          unless sum(streamdedup_consumer_lag_records) != 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No new article has come for at least half an hour, and none is waiting.
          description: |
            Look at "Throughput" and "Errors". With redeliveries only, the producer is sending old
            items again. With dead letters, its format has changed. With neither, it has stopped or
            writes to another topic than the worker's --input-topic: check its crawler and its log.

      - alert: StreamdedupDeadLetters
        expr: sum(increase(streamdedup_dead_letters_total[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Records went to the dead-letter topic.
          description: |
            "Errors" shows the causes. In the dead-letter topic, each record's headers
            streamdedup.detail and streamdedup.origin say what is wrong, and where it came from.
            Mend the producer or give the worker a --field, and then send those records again.

      - alert: StreamdedupLostWrites
        expr: sum(increase(streamdedup_errors_total{cause="lost-writes"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: Redis has lost writes.
          description: |
            The workers make them again from Kafka, and their logs say whether all were restored. If
            they have stopped instead, follow their message, or "When Redis loses data" in
            docs/operations.md. Then find out why Redis restarted, failed over or evicted keys.

      - record: streamdedup:dedup_rate:30m
        expr: >
          sum(increase(streamdedup_articles_total{verdict="duplicate-of"}[30m]))
          / (streamdedup:articles:30m > 0)

      # `increase` misses what a new source has sent before its first scrape, which may be all of
      # it. So a series that is younger than the period, on an older worker, counts as a whole.
      - record: streamdedup:duplicates_by_kind:30m
        expr: >
          sum by (kind) (
            (streamdedup_source_duplicates_total unless streamdedup_source_duplicates_total offset 30m)
            and on (job, instance) streamdedup_redeliveries_total offset 30m
            or increase(streamdedup_source_duplicates_total[30m])
          )

      # Revisions are a share of all articles. The other kinds are shares of the rest, so that a
      # source which revises its articles often does not move them.
      - record: streamdedup:articles_by_kind:30m
        expr: >
          0 * streamdedup:duplicates_by_kind:30m{kind="revision"}
          + on () group_left () streamdedup:articles:30m
          or 0 * streamdedup:duplicates_by_kind:30m + on () group_left () (
            streamdedup:articles:30m - on () streamdedup:duplicates_by_kind:30m{kind="revision"}
          )

      - record: streamdedup:dedup_rate_by_kind:30m
        expr: streamdedup:duplicates_by_kind:30m / (streamdedup:articles_by_kind:30m > 0)

      # A large feed shows a change within half an hour, and a small one needs six hours for that.
      - record: streamdedup:duplicates_found
        labels: { over: 30m }
        expr: streamdedup:duplicates_by_kind:30m
      - record: streamdedup:duplicates_found
        labels: { over: 6h }
        expr: 12 * avg_over_time(streamdedup:duplicates_by_kind:30m[6h])
      - record: streamdedup:articles_judged
        labels: { over: 30m }
        expr: streamdedup:articles_by_kind:30m
      - record: streamdedup:articles_judged
        labels: { over: 6h }
        expr: 12 * avg_over_time(streamdedup:articles_by_kind:30m[6h])
      - record: streamdedup:dedup_rate_by_kind:6h
        expr: >
          sum by (kind) (streamdedup:duplicates_found{over="6h"})
          / (sum by (kind) (streamdedup:articles_judged{over="6h"}) > 0)

      # The usual rate lies between two estimates. An incident pulls the average up for days, and the
      # median gives quiet nights too much weight. Nothing is expected while a rate is between them.
      - record: streamdedup:usual_rate
        labels: { estimate: average }
        expr: >
          sum_over_time(streamdedup:duplicates_by_kind:30m[3d] offset 1h)
          / (sum_over_time(streamdedup:articles_by_kind:30m[3d] offset 1h) > 0)
      - record: streamdedup:usual_rate
        labels: { estimate: median }
        expr: quantile_over_time(0.5, streamdedup:dedup_rate_by_kind:6h[3d] offset 1h)
      - record: streamdedup:duplicates_expected
        expr: >
          streamdedup:articles_judged * on (kind) group_left () min by (kind) (streamdedup:usual_rate)
          > streamdedup:duplicates_found
          or streamdedup:articles_judged * on (kind) group_left () max by (kind) (streamdedup:usual_rate)
          < streamdedup:duplicates_found

      # Chance moves the root of a count by about a half, so 3 is far beyond it. Half a point keeps
      # a very large feed from an alarm over next to nothing.
      - alert: StreamdedupDedupRateUnusual
        expr: >
          max by (kind) (
            streamdedup:duplicates_found / streamdedup:articles_judged
            and (
              streamdedup:duplicates_found > 2 * streamdedup:duplicates_expected
              or streamdedup:duplicates_found < streamdedup:duplicates_expected / 2
              or abs(streamdedup:duplicates_found - streamdedup:duplicates_expected)
              > 0.2 * streamdedup:articles_judged
            )
            and abs(sqrt(streamdedup:duplicates_found) - sqrt(streamdedup:duplicates_expected)) > 3
            and abs(streamdedup:duplicates_found - streamdedup:duplicates_expected)
            > 0.005 * streamdedup:articles_judged
          )
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: >-
            The rate of {{ $labels.kind }}s is {{ $value | humanizePercentage }}, which is far from
            that of the last three days.
          description: |
            If it has risen, the panels by source name the cause, such as a mirror site or a feed
            that is read twice. Choose that source on the desk, and read some of its pairs. If it
            has fallen, look for a large source that has gone from "Articles by source", or that now
            sends only teasers, and for a new namespace, threshold or emptied store. The alert may go
            on for six hours after the cause is gone.

      - record: streamdedup:repeated_bodies:30m
        expr: >
          sum by (source) (
            (
              streamdedup_source_repeated_bodies_total
              unless streamdedup_source_repeated_bodies_total offset 30m
            ) and on (job, instance) streamdedup_redeliveries_total offset 30m
            or increase(streamdedup_source_repeated_bodies_total[30m])
          ) > 0

      - alert: StreamdedupSourceBroken
        expr: >
          (
            streamdedup:repeated_bodies:30m >= 10
            or streamdedup:repeated_bodies:30m
            and sum by (source) (increase(streamdedup_source_repeated_bodies_total[6h])) >= 20
          )
          unless streamdedup:repeated_bodies:30m
          < 0.25 * sum by (source) (increase(streamdedup_source_articles_total[30m]))
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.source }} sends the same text as many different stories.'
          description: |
            Its scraper probably gets a paywall, a consent wall or an error page. Choose the source
            on the desk, sort by "Newest first", and read a few. They stay apart, but their copies
            cannot be found by their text. Mend the scraper, and send them again under the same ids.

      - alert: StreamdedupRunawayStory
        expr: sum(streamdedup_busiest_story_copies) > 500
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: One story gains over 500 copies in five minutes.
          description: |
            The desk's overview lists the stories that spread most, and "All duplicates by source"
            names the senders. If many outlets carry it, it is big news, and there is nothing to do.
            If it is a single source's error page, mend that scraper, and send the articles again.
