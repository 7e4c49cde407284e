# Prometheus's rules for cosched. cosched-metrics(7) explains each alert.

groups:
  # The dashboard and the alerts read these sums, so that their cost hardly grows with the nodes.
  - name: cosched-sums
    rules:
      - record: job_class:cosched_steps:rate5m
        expr: sum by (job, class) (rate(cosched_class_steps_total[5m]))
      - record: job_class:cosched_rejoins:rate5m
        expr: sum by (job, class) (rate(cosched_class_rejoins_total[5m]))
      - record: job_reason:cosched_refused_steps:rate5m
        expr: sum by (job, reason) (rate(cosched_refused_steps_total[5m]))
      - record: job_class_state:cosched_seconds:rate5m
        expr: sum by (job, class, state) (rate(cosched_class_seconds_total[5m]))
      - record: job_class_cause:cosched_paused_seconds:rate5m
        expr: sum by (job, class, cause) (rate(cosched_class_paused_seconds_total[5m]))
      - record: job_class:cosched_windows:rate5m
        expr: sum by (job, class) (rate(cosched_class_windows_total[5m]))
      - record: job_class:cosched_windows_overflowed:rate5m
        expr: sum by (job, class) (rate(cosched_class_windows_overflowed_total[5m]))
      - record: job_class:cosched_window_seconds:rate5m
        expr: sum by (job, class) (rate(cosched_class_window_seconds_total[5m]))
      - record: job_class:cosched_held_up_seconds:rate5m
        expr: sum by (job, class) (rate(cosched_class_held_up_seconds_total[5m]))
      - record: job_class:cosched_observed_seconds:rate5m
        expr: sum by (job, class) (rate(cosched_class_observed_seconds_total[5m]))
      - record: job_class:cosched_stalled_seconds:rate5m
        expr: sum by (job, class) (rate(cosched_class_stalled_seconds_total[5m]))
      - record: job_class:cosched_rank_seconds:rate5m
        expr: sum by (job, class) (rate(cosched_class_rank_seconds_total[5m]))
      - record: job_class:cosched_taken_seconds:rate5m
        expr: sum by (job, class) (rate(cosched_class_taken_seconds_total[5m]))
      - record: job_kind_cause:cosched_taken_seconds:rate5m
        expr: sum by (job, kind, cause) (rate(cosched_cause_taken_seconds_total[5m]))

  - name: cosched-nodes
    rules:
      - alert: CoschedMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?cosched\\.prom"} > 600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The metrics of cosched on {{ $labels.instance }} are over 10 minutes old."
          description: Run `systemctl status cosched-metrics.timer cosched-metrics.service` there.

      - alert: CoschedDaemonSilent
        expr: cosched_daemon_silent == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "coschedd on {{ $labels.instance }} does not answer, or is of another release."
          description: New steps run without their class. Run `cosched doctor` there.

      - alert: CoschedDaemonDied
        expr: sum without (class) (increase(cosched_class_rejoins_total[30m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "coschedd on {{ $labels.instance }} has died while steps were running."
          description: The steps have rejoined. Look for the cause in that node's log.

      - alert: CoschedClockLost
        expr: cosched_clock_synchronized == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The clock of {{ $labels.instance }} is not good enough to favor a job."
          description: Steps of several nodes are not favored there. Run `cosched doctor` there.

      - alert: CoschedRefusesSteps
        expr: increase(cosched_refused_steps_total{reason=~"node|policy"}[30m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} refuses steps, with the reason \"{{ $labels.reason }}\"."
          description: Its log has the cause of each refusal. Run `cosched doctor` there.

      - alert: CoschedLeftOff
        expr: cosched_off == 1
        for: 1d
        labels:
          severity: info
        annotations:
          summary: "cosched has been switched off on {{ $labels.instance }} for a day."
          description: "`cosched status` there gives the reason, and `cosched on` ends it."

      # In CPUs, and not as a share of the ranks' time: one stalled rank of 384 holds up all.
      - alert: CoschedNoisyCause
        expr: >-
          rate(cosched_cause_taken_seconds_total{kind=~"service|script|process|kernel-thread"}[15m])
          > 0.05
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.cause }} takes {{ $value | humanizePercentage }} of a CPU from the ranks on
            {{ $labels.instance }}.
          description: Mend it, run it less often, or keep it off the jobs' CPUs.

      - alert: CoschedStarvesSystem
        expr: increase(cosched_class_paused_seconds_total{cause="starvation"}[30m]) > 0
        labels:
          severity: warning
        annotations:
          summary: >-
            The class {{ $labels.class }} has made the system's work on {{ $labels.instance }}
            nearly StarvationLimit late.
          description: The node's log names that work. Lower Duty, or name the work in Protect.

      - alert: CoschedWindowsOverflow
        expr: >-
          rate(cosched_class_windows_overflowed_total[15m]) / rate(cosched_class_windows_total[15m])
          > 0.25
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the windows of {{ $labels.class }} on
            {{ $labels.instance }} are too short for the system's work.
          description: Mend the node's chief cause of noise, or lower Duty.

  - name: cosched-classes
    rules:
      - alert: CoschedClassPaused
        expr: >-
          job_class_cause:cosched_paused_seconds:rate5m{cause!~"trial|warm-up|suspended|switched off"}
          / ignoring (cause) group_left
          sum without (state) (job_class_state:cosched_seconds:rate5m)
          > 0.2
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: >-
            The class {{ $labels.class }} is paused for {{ $value | humanizePercentage }} of its
            time, with the cause "{{ $labels.cause }}".
          description: Its steps gain nothing meanwhile. Their users' notices give the remedy.

      - alert: CoschedClassHoldsUpJobs
        expr: >-
          job_class:cosched_held_up_seconds:rate5m
          / sum without (state) (job_class_state:cosched_seconds:rate5m)
          > 0.02
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: >-
            Steps of {{ $labels.class }} wait for {{ $value | humanizePercentage }} of their time
            for work that the class holds up.
          description: "`cosched status` on a node names that work. Name it in Protect."
