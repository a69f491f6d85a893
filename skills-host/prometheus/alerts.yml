# Alert rules for the metrics of `serve --http`. List this file under `rule_files` in
# prometheus.yml, and have Alertmanager route by the label `owner`.
#
# Servers that share a history or a journal report the same, so each rule gives one alert for a job.
groups:
  - name: skills
    rules:
      - alert: SkillRed
        expr: |
          max by (job, skill, major, version, owner) (
            skills_light{light="red"}
              * on (job, instance, skill, major) group_left (version, owner) skills_info
          ) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.skill }} {{ $labels.version }} is red"
          description: "`passport {{ $labels.skill }}@{{ $labels.major }}` says why. For a fleet, add `--remote`."

      - alert: SkillYellow
        expr: |
          max by (job, skill, major, version, owner) (
            skills_light{light="yellow"}
              * on (job, instance, skill, major) group_left (version, owner) skills_info
          ) > 0
        # Longer than the default window, so that one short burst of errors passes.
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.skill }} {{ $labels.version }} has been yellow for 30 minutes"
          description: "`passport {{ $labels.skill }}@{{ $labels.major }}` says why. For a fleet, add `--remote`."

      # A version may be withdrawn after too few calls to change the skill's light.
      - alert: SkillVersionWithdrawn
        expr: |
          max by (job, skill, major, version, owner) (
            skills_withdrawn * on (job, instance, skill, major) group_left (owner) skills_info
          ) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.skill }} {{ $labels.version }} is withdrawn"
          description: "`fleet status {{ $labels.skill }}@{{ $labels.major }} --remote` says why."

      # The skill is red too, and this names the cause.
      - alert: SkillWithoutWorker
        expr: |
          max by (job, skill, major, version, owner) (
            skills_without_worker
              * on (job, instance, skill, major) group_left (version, owner) skills_info
          ) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "No worker serves {{ $labels.skill }}@{{ $labels.major }}"
          description: "Start one, or end the alert with `fleet retire {{ $labels.skill }} {{ $labels.major }} --remote`."

      # Here and below, the series without a skill has the calls whose skills are gone.
      - alert: SkillUndoFailed
        expr: |
          max by (job, skill, major, version, owner) (
            skills_unsettled_calls{state="not_undone"}
              * on (job, instance, skill, major) group_left (version, owner) skills_info
            or skills_unsettled_calls{state="not_undone", skill=""}
          ) > 0
        labels:
          severity: critical
        annotations:
          summary: "Calls of {{ or $labels.skill \"an unknown skill\" }} that are not undone: {{ $value }}"
          description: "`journal --in-doubt` lists them, with the commands that settle them. For a fleet, add `--remote`."

      - alert: SkillWriteInDoubt
        expr: |
          max by (job, skill, major, version, owner) (
            skills_unsettled_calls{state="in_doubt"}
              * on (job, instance, skill, major) group_left (version, owner) skills_info
            or skills_unsettled_calls{state="in_doubt", skill=""}
          ) > 0
        # A write that is only late takes itself off the list.
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Calls of {{ or $labels.skill \"an unknown skill\" }} that are in doubt: {{ $value }}"
          description: "`journal --in-doubt` lists them, with the commands that settle them. For a fleet, add `--remote`."

      - alert: SkillStoreDown
        expr: skills_store_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.store }} of {{ $labels.instance }} does not work"
          description: "The other alerts may miss something. The server's log says why."
