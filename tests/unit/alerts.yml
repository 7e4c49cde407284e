# For `promtool test rules`. In each case one node or class has the fault, and another just has not.

rule_files: [../../etc/monitoring/rules.yml]
evaluation_interval: 5m

tests:
  - interval: 1m
    input_series:
      - series: node_textfile_mtime_seconds{instance="n1", file="/texts/cosched.prom"}
        values: 0x30
      - series: node_textfile_mtime_seconds{instance="n1", file="/texts/apt.prom"}
        values: 0x30
      - series: node_textfile_mtime_seconds{instance="n2", file="/texts/cosched.prom"}
        values: 0+60x30
    alert_rule_test:
      - {alertname: CoschedMetricsStale, eval_time: 10m}
      - alertname: CoschedMetricsStale
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: n1, file: /texts/cosched.prom, severity: warning}
            exp_annotations:
              summary: The metrics of cosched on n1 are over 10 minutes old.
              description: Run `systemctl status cosched-metrics.timer cosched-metrics.service` there.

  - interval: 1m
    input_series:
      - series: cosched_daemon_silent{instance="n1"}
        values: 1x20
      - series: cosched_daemon_silent{instance="n2"}
        values: 1x6 0x13
    alert_rule_test:
      - {alertname: CoschedDaemonSilent, eval_time: 5m}
      - alertname: CoschedDaemonSilent
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: n1, severity: warning}
            exp_annotations:
              summary: coschedd on n1 does not answer, or is of another release.
              description: New steps run without their class. Run `cosched doctor` there.

  - interval: 1m
    input_series:
      - series: cosched_class_rejoins_total{instance="n1", class="a"}
        values: 0x7 1x60
      - series: cosched_class_rejoins_total{instance="n1", class="b"}
        values: 0x7 3x60
      - series: cosched_class_rejoins_total{instance="rebooted", class="a"}
        values: 5x7 0x60
    alert_rule_test:
      - {alertname: CoschedDaemonDied, eval_time: 5m}
      - alertname: CoschedDaemonDied
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: n1, severity: warning}
            exp_annotations:
              summary: coschedd on n1 has died while steps were running.
              description: The steps have rejoined. Look for the cause in that node's log.
      - {alertname: CoschedDaemonDied, eval_time: 45m}

  - interval: 1m
    input_series:
      - series: cosched_clock_synchronized{instance="n1"}
        values: 0x20
      - series: cosched_clock_synchronized{instance="n2"}
        values: 0x6 1x13
    alert_rule_test:
      - {alertname: CoschedClockLost, eval_time: 5m}
      - alertname: CoschedClockLost
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: n1, severity: warning}
            exp_annotations:
              summary: The clock of n1 is not good enough to favor a job.
              description: Steps of several nodes are not favored there. Run `cosched doctor` there.

  - interval: 1m
    input_series:
      - series: cosched_refused_steps_total{instance="n1", reason="node"}
        values: 0x7 1x60
      - series: cosched_refused_steps_total{instance="n1", reason="request"}
        values: 0+1x60
    alert_rule_test:
      - {alertname: CoschedRefusesSteps, eval_time: 5m}
      - alertname: CoschedRefusesSteps
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: n1, reason: node, severity: warning}
            exp_annotations:
              summary: n1 refuses steps, with the reason "node".
              description: Its log has the cause of each refusal. Run `cosched doctor` there.
      - {alertname: CoschedRefusesSteps, eval_time: 45m}

  - interval: 5m
    input_series:
      - series: cosched_off{instance="n1"}
        values: 1x300
      - series: cosched_off{instance="n2"}
        values: 1x100 0 1x200
    alert_rule_test:
      - {alertname: CoschedLeftOff, eval_time: 23h}
      - alertname: CoschedLeftOff
        eval_time: 25h
        exp_alerts:
          - exp_labels: {instance: n1, severity: info}
            exp_annotations:
              summary: cosched has been switched off on n1 for a day.
              description: "`cosched status` there gives the reason, and `cosched on` ends it."

  - interval: 1m
    input_series:
      - series: cosched_cause_taken_seconds_total{instance="n1", kind="script", cause="nhc"}
        values: 0+6x60
      - series: cosched_cause_taken_seconds_total{instance="n2", kind="script", cause="nhc"}
        values: 0+2.5x60
      - series: cosched_cause_taken_seconds_total{instance="n2", kind="tick", cause="timer tick"}
        values: 0+60x60
    alert_rule_test:
      - {alertname: CoschedNoisyCause, eval_time: 30m}
      - alertname: CoschedNoisyCause
        eval_time: 50m
        exp_alerts:
          - exp_labels: {instance: n1, kind: script, cause: nhc, severity: warning}
            exp_annotations:
              summary: nhc takes 10% of a CPU from the ranks on n1.
              description: Mend it, run it less often, or keep it off the jobs' CPUs.

  - interval: 1m
    input_series:
      - series: cosched_class_paused_seconds_total{instance="n1", class="a", cause="starvation"}
        values: 0x7 2x60
      - series: cosched_class_paused_seconds_total{instance="n2", class="a", cause="trial"}
        values: 0+30x60
    alert_rule_test:
      - {alertname: CoschedStarvesSystem, eval_time: 5m}
      - alertname: CoschedStarvesSystem
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: n1, class: a, cause: starvation, severity: warning}
            exp_annotations:
              summary: The class a has made the system's work on n1 nearly StarvationLimit late.
              description: The node's log names that work. Lower Duty, or name the work in Protect.
      - {alertname: CoschedStarvesSystem, eval_time: 45m}

  - interval: 1m
    input_series:
      - series: cosched_class_windows_total{instance="n1", class="a"}
        values: 0+60x60
      - series: cosched_class_windows_overflowed_total{instance="n1", class="a"}
        values: 0+30x60
      - series: cosched_class_windows_total{instance="n2", class="a"}
        values: 0+60x60
      - series: cosched_class_windows_overflowed_total{instance="n2", class="a"}
        values: 0+12x60
      - series: cosched_class_windows_total{instance="n2", class="watch"}
        values: 0+0x60
      - series: cosched_class_windows_overflowed_total{instance="n2", class="watch"}
        values: 0+0x60
    alert_rule_test:
      - {alertname: CoschedWindowsOverflow, eval_time: 30m}
      - alertname: CoschedWindowsOverflow
        eval_time: 50m
        exp_alerts:
          - exp_labels: {instance: n1, class: a, severity: warning}
            exp_annotations:
              summary: 50% of the windows of a on n1 are too short for the system's work.
              description: Mend the node's chief cause of noise, or lower Duty.

  - interval: 1m
    input_series:
      - series: cosched_class_seconds_total{instance="n1", class="a", state="paused"}
        values: 0+60x80
      - series: cosched_class_seconds_total{instance="n2", class="a", state="favored"}
        values: 0+60x80
      - series: cosched_class_paused_seconds_total{instance="n1", class="a", cause="crowding"}
        values: 0+60x80
      - series: cosched_class_seconds_total{instance="n3", class="b", state="paused"}
        values: 0+40x80
      - series: cosched_class_seconds_total{instance="n3", class="b", state="favored"}
        values: 0+20x80
      - series: cosched_class_paused_seconds_total{instance="n3", class="b", cause="trial"}
        values: 0+30x80
      - series: cosched_class_paused_seconds_total{instance="n3", class="b", cause="crowding"}
        values: 0+10x80
    alert_rule_test:
      - {alertname: CoschedClassPaused, eval_time: 55m}
      - alertname: CoschedClassPaused
        eval_time: 75m
        exp_alerts:
          - exp_labels: {class: a, cause: crowding, severity: warning}
            exp_annotations:
              summary: The class a is paused for 50% of its time, with the cause "crowding".
              description: Its steps gain nothing meanwhile. Their users' notices give the remedy.

  - interval: 1m
    input_series:
      - series: cosched_class_seconds_total{instance="n1", class="a", state="favored"}
        values: 0+54x80
      - series: cosched_class_seconds_total{instance="n1", class="a", state="unfavored"}
        values: 0+6x80
      - series: cosched_class_held_up_seconds_total{instance="n1", class="a"}
        values: 0+3x80
      - series: cosched_class_seconds_total{instance="n2", class="b", state="favored"}
        values: 0+60x80
      - series: cosched_class_held_up_seconds_total{instance="n2", class="b"}
        values: 0+1x80
    alert_rule_test:
      - {alertname: CoschedClassHoldsUpJobs, eval_time: 55m}
      - alertname: CoschedClassHoldsUpJobs
        eval_time: 75m
        exp_alerts:
          - exp_labels: {class: a, severity: warning}
            exp_annotations:
              summary: Steps of a wait for 5% of their time for work that the class holds up.
              description: "`cosched status` on a node names that work. Name it in Protect."
