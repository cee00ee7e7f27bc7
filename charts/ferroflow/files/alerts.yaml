groups:
  - name: ferroflow
    rules:
      - alert: FerroflowDeadLetters
        expr: sum by (stream_name, step) (increase(ferroflow_records_total{outcome="dead_lettered"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream_name }}: {{ $labels.step }} is making dead letters"
          description: Each one is on the step's error topic, with the reason in x-exception-message.
      - alert: FerroflowMissedRecords
        expr: sum by (stream_name, topic) (max_over_time(ferroflow_missed_records_total[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.stream_name }}: records of {{ $labels.topic }} were deleted before they were read"
          description: The log gives the partitions and the counts. Give the topic a longer retention. A restart clears this alert.
      - alert: FerroflowFallingBehind
        expr: >-
          sum by (stream_name, topic) (ferroflow_lag) > 10000
          and sum by (stream_name, topic) (deriv(ferroflow_lag[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream_name }} is falling behind on {{ $labels.topic }}"
          description: Add replicas, up to the topic's partition count, or give the app more CPU.
      # A transaction's marker counts as an offset, so a small lag can stand for no record.
      - alert: FerroflowStalled
        expr: >-
          sum by (stream_name, application_name) (ferroflow_lag) > 100
          unless sum by (stream_name, application_name) (rate(ferroflow_records_total[5m])) > 0
          unless sum by (stream_name, application_name) (rate(ferroflow_restored_records_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.stream_name }}: {{ $labels.application_name }} has input and reads none"
          description: See its log, and whether its binding is paused.
      - alert: FerroflowRecoveringOften
        expr: sum by (stream_name, application_name) (increase(ferroflow_recoveries_total[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream_name }}: {{ $labels.application_name }} keeps going back to its last commit"
          description: Its log gives each cause. The usual ones are broker outages and timed-out transactions.
      - alert: FerroflowSlowRestore
        expr: sum by (stream_name, step) (ferroflow_restore_remaining) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream_name }}: {{ $labels.step }} has been restoring state for 15 minutes"
          description: Check that the brokers compact its changelog topic.
      # An instance that stands by reports an old time, or 0.
      - alert: FerroflowGdeltStale
        expr: time() - max by (stream_name, step) (ferroflow_gdelt_newest_article_timestamp_seconds) > 10800
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream_name }}: the newest article from GDELT is over 3 hours old"
          description: The index has stalled, the API refuses every request, or the query matches little. The source catches up by itself.
      - alert: FerroflowGdeltGap
        expr: sum by (stream_name, step) (increase(ferroflow_gdelt_gaps_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream_name }}: not all articles can be had from GDELT"
          description: The log gives each window. Narrow the query, or split it over several streams.
