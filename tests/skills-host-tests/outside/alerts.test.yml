# For `promtool test rules`.
rule_files:
  - ../../../skills-host/prometheus/alerts.yml

tests:
  - name: red reaches the owner once, across two servers and an upgrade, and ends
    interval: 1m
    input_series:
      - series: 'skills_light{job="j", instance="a", skill="pay", major="1", light="red"}'
        values: 0 1x9 0x9
      - series: 'skills_light{job="j", instance="b", skill="pay", major="1", light="red"}'
        values: 0 1x9 0x9
      - series: 'skills_info{job="j", instance="a", skill="pay", major="1", version="1.0.0", owner="billing"}'
        values: 1x4 stale
      - series: 'skills_info{job="j", instance="b", skill="pay", major="1", version="1.0.0", owner="billing"}'
        values: 1x4 stale
      - series: 'skills_info{job="j", instance="a", skill="pay", major="1", version="1.0.1", owner="billing"}'
        values: _x5 1x15
    alert_rule_test:
      - {alertname: SkillRed, eval_time: 1m}
      - alertname: SkillRed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: j, skill: pay, major: "1", version: 1.0.0, owner: billing, severity: critical}
            exp_annotations: {summary: pay 1.0.0 is red, description: "`passport pay@1` says why. For a fleet, add `--remote`."}
      - alertname: SkillRed
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: j, skill: pay, major: "1", version: 1.0.1, owner: billing, severity: critical}
            exp_annotations: {summary: pay 1.0.1 is red, description: "`passport pay@1` says why. For a fleet, add `--remote`."}
      - {alertname: SkillRed, eval_time: 12m}

  - name: only a yellow that lasts alerts, also without an owner
    interval: 1m
    input_series:
      - series: 'skills_light{job="j", instance="a", skill="pay", major="1", light="yellow"}'
        values: 1x19 0 1x40
      - series: 'skills_info{job="j", instance="a", skill="pay", major="1", version="1.0.0"}'
        values: 1x61
    alert_rule_test:
      - {alertname: SkillYellow, eval_time: 19m}
      - {alertname: SkillYellow, eval_time: 50m}
      - alertname: SkillYellow
        eval_time: 51m
        exp_alerts:
          - exp_labels: {job: j, skill: pay, major: "1", version: 1.0.0, severity: warning}
            exp_annotations:
              summary: pay 1.0.0 has been yellow for 30 minutes
              description: "`passport pay@1` says why. For a fleet, add `--remote`."

  - name: unsettled calls alert until they are settled, also if their skill is gone
    interval: 1m
    input_series:
      - series: 'skills_unsettled_calls{job="j", instance="a", skill="pay", major="1", state="not_undone"}'
        values: 0 2x3 0x5
      - series: 'skills_unsettled_calls{job="j", instance="a", state="in_doubt"}'
        values: 0 1x3 0x5
      - series: 'skills_info{job="j", instance="a", skill="pay", major="1", version="1.0.0", owner="billing"}'
        values: 1x10
    alert_rule_test:
      - alertname: SkillUndoFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: j, skill: pay, major: "1", version: 1.0.0, owner: billing, severity: critical}
            exp_annotations:
              summary: "Calls of pay that are not undone: 2"
              description: "`journal --in-doubt` lists them, with the commands that settle them. For a fleet, add `--remote`."
      - {alertname: SkillWriteInDoubt, eval_time: 1m}
      - alertname: SkillWriteInDoubt
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: j, severity: critical}
            exp_annotations:
              summary: "Calls of an unknown skill that are in doubt: 1"
              description: "`journal --in-doubt` lists them, with the commands that settle them. For a fleet, add `--remote`."
      - {alertname: SkillUndoFailed, eval_time: 5m}
      - {alertname: SkillWriteInDoubt, eval_time: 5m}

  - name: a store that stays down alerts
    interval: 1m
    input_series:
      - series: 'skills_store_up{job="j", instance="a", store="journal"}'
        values: 1 0x10
    alert_rule_test:
      - {alertname: SkillStoreDown, eval_time: 5m}
      - alertname: SkillStoreDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: j, instance: a, store: journal, severity: warning}
            exp_annotations:
              summary: The journal of a does not work
              description: "The other alerts may miss something. The server's log says why."

  - name: a skill without a worker reaches the owner after a minute
    interval: 1m
    input_series:
      - series: 'skills_without_worker{job="j", instance="a", skill="pay", major="1"}'
        values: _ 1x3 stale
      - series: 'skills_info{job="j", instance="a", skill="pay", major="1", version="1.0.0", owner="billing"}'
        values: 1x10
    alert_rule_test:
      - {alertname: SkillWithoutWorker, eval_time: 1m}
      - alertname: SkillWithoutWorker
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: j, skill: pay, major: "1", version: 1.0.0, owner: billing, severity: critical}
            exp_annotations: {summary: No worker serves pay@1, description: "Start one, or end the alert with `fleet retire pay 1 --remote`."}
      - {alertname: SkillWithoutWorker, eval_time: 6m}

  - name: a withdrawn version reaches the owner once, under its own number, until it is retired
    interval: 1m
    input_series:
      - series: 'skills_withdrawn{job="j", instance="a", skill="pay", major="1", version="1.1.0"}'
        values: _ 1x3 stale
      - series: 'skills_withdrawn{job="j", instance="b", skill="pay", major="1", version="1.1.0"}'
        values: _ 1x3 stale
      - series: 'skills_info{job="j", instance="a", skill="pay", major="1", version="1.0.0", owner="billing"}'
        values: 1x10
      - series: 'skills_info{job="j", instance="b", skill="pay", major="1", version="1.0.0", owner="billing"}'
        values: 1x10
    alert_rule_test:
      - {alertname: SkillVersionWithdrawn, eval_time: 0m}
      - alertname: SkillVersionWithdrawn
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: j, skill: pay, major: "1", version: 1.1.0, owner: billing, severity: warning}
            exp_annotations: {summary: pay 1.1.0 is withdrawn, description: "`fleet status pay@1 --remote` says why."}
      - {alertname: SkillVersionWithdrawn, eval_time: 6m}
